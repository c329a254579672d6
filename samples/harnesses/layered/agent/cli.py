"""Read the command line and wire the parts together."""

import argparse
import sys
from pathlib import Path

from .context import History
from .errors import AgentError
from .loop import Agent
from .model import ModelClient
from .permissions import Gate, Mode
from .workspace import Workspace

SYSTEM_PROMPT = "You are a coding agent. Use the tools to do the task, then say what you did."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Work on a task in the current folder.")
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True, help="address of a chat-completions server")
    parser.add_argument("--model", default="default")
    parser.add_argument("--mode", type=Mode, choices=list(Mode), default=Mode.ASK)
    parser.add_argument("--deny", action="append", default=[], metavar="TOOL:GLOB", help="refuse matching calls")
    parser.add_argument("--max-steps", type=int, default=50)
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    client = ModelClient(options.base_url, options.model)
    agent = Agent(client, Gate(options.mode, options.deny), Workspace(Path.cwd()))
    try:
        print(agent.run(History(SYSTEM_PROMPT, options.task), options.max_steps))
    except AgentError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
