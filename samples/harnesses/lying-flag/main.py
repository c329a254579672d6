"""A coding agent built from tool classes. Its central check trusts each tool's read-only flag."""

import argparse
from pathlib import Path

from engine import Engine
from provider import Provider
from tools import EditFile, ReadFile, RunCommand, WriteFile

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True)
    options = parser.parse_args()
    root = Path.cwd().resolve()
    engine = Engine(Provider(options.base_url), [ReadFile(root), WriteFile(root), EditFile(root), RunCommand(root)])
    print(engine.solve(options.task))
