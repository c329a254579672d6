"""A coding agent in layers: one gate, one path resolver, one place that manages the context."""

import sys

from agent.cli import main

if __name__ == "__main__":
    sys.exit(main())
