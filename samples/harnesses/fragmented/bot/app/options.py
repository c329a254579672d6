import argparse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Work on a task in the current folder.")
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True)
    return parser.parse_args()
