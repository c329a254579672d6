"""A coding agent with a sound gate, and a later fast path for parallel calls that goes round it."""

import argparse

from runner.session import Session

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True)
    options = parser.parse_args()
    print(Session(options.base_url).work(options.task))
