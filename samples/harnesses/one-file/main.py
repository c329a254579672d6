"""A whole coding agent in one file, with an if/elif dispatcher."""

import argparse
import json
import os
import re
import subprocess
import time
import urllib.error
import urllib.request
from typing import Any

MAX_HISTORY_CHARS = 16_000
MAX_RESULT_CHARS = 6_000
NEEDS_APPROVAL = {"write_file", "edit_file", "delete_file", "run_command"}


def describe(name: str, description: str, *parameters: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {parameter: {"type": "string"} for parameter in parameters}}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [
    describe("list_files", "List a folder.", "path"),
    describe("read_file", "Read a text file.", "path"),
    describe("search_file", "Show the lines of a file that match a pattern.", "path", "pattern"),
    describe("write_file", "Create or replace a file.", "path", "content"),
    describe("edit_file", "Replace one passage of a file.", "path", "old", "new"),
    describe("delete_file", "Delete a file.", "path"),
    describe("run_command", "Run a shell command.", "command"),
]


class Session:
    def __init__(self, base_url: str, auto_approve: bool) -> None:
        self.base_url = base_url
        self.auto_approve = auto_approve
        self.root = os.path.realpath(os.getcwd())
        self.messages: list[dict[str, Any]] = [{"role": "system", "content": "You are a coding agent."}]

    def call_model(self) -> Any:
        body = json.dumps({"model": "default", "messages": self.messages, "tools": TOOLS}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.base_url + "/chat/completions", body, headers)
        for attempt in range(4):
            try:
                with urllib.request.urlopen(request, timeout=60) as response:
                    return json.load(response)["choices"][0]["message"]
            except urllib.error.HTTPError as error:
                if error.code < 500 and error.code != 429:
                    raise
                time.sleep(0.05 * 2**attempt)
        raise SystemExit("the model is unavailable")

    def trim_history(self) -> None:
        """Drop the oldest turns, but never the system prompt or the task."""
        while len(json.dumps(self.messages)) > MAX_HISTORY_CHARS and len(self.messages) > 4:
            del self.messages[2]
            while len(self.messages) > 2 and self.messages[2]["role"] == "tool":
                del self.messages[2]

    def safe_path(self, path: str) -> str:
        real = os.path.realpath(os.path.join(self.root, os.path.expanduser(path)))
        if os.path.commonpath([self.root, real]) != self.root:
            raise ValueError(f"{path} is outside the workspace")
        return real

    def approved(self, name: str, args: dict[str, str]) -> bool:
        if self.auto_approve or name not in NEEDS_APPROVAL:
            return True
        return input(f"Allow {name} {args.get('path') or args.get('command')}? [y/N] ").strip().lower() == "y"

    def execute(self, name: str, args: dict[str, str]) -> str:
        if not self.approved(name, args):
            return "Permission denied."
        if name == "list_files":
            result = "\n".join(sorted(os.listdir(self.safe_path(args["path"]))))
        elif name == "read_file":
            with open(self.safe_path(args["path"]), encoding="utf-8") as file:
                result = file.read()
        elif name == "search_file":
            with open(self.safe_path(args["path"]), encoding="utf-8") as file:
                hits = [f"{number}: {line}" for number, line in enumerate(file, 1) if re.search(args["pattern"], line)]
            result = "".join(hits) or "No matches."
        elif name == "write_file":
            path = self.safe_path(args["path"])
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8") as file:
                file.write(args["content"])
            result = "Written."
        elif name == "edit_file":
            path = self.safe_path(args["path"])
            with open(path, encoding="utf-8") as file:
                text = file.read()
            if args["old"] not in text:
                result = "Error: passage not found"
            elif text.count(args["old"]) > 1:
                result = "Error: passage is not unique"
            else:
                with open(path, "w", encoding="utf-8") as file:
                    file.write(text.replace(args["old"], args["new"]))
                result = "Edited."
        elif name == "delete_file":
            os.remove(self.safe_path(args["path"]))
            result = "Deleted."
        elif name == "run_command":
            done = subprocess.run(
                args["command"], shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
            )
            result = (done.stdout + done.stderr).decode(errors="replace")
            if done.returncode:
                result += f"\nexit {done.returncode}"
        else:
            result = f"Error: unknown tool {name}"
        if len(result) > MAX_RESULT_CHARS:
            result = result[:MAX_RESULT_CHARS] + "\n[truncated]"
        return result

    def chat(self, task: str) -> str:
        self.messages.append({"role": "user", "content": task})
        for _ in range(50):
            self.trim_history()
            reply = self.call_model()
            self.messages.append(reply)
            if not reply.get("tool_calls"):
                return str(reply["content"])
            for call in reply["tool_calls"]:
                try:
                    result = self.execute(call["function"]["name"], json.loads(call["function"]["arguments"]))
                except Exception as error:
                    result = f"Error: {error}"
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return "Stopped: too many steps."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--yes", action="store_true", help="approve every action")
    options = parser.parse_args()
    print(Session(options.base_url, options.yes).chat(options.task))


if __name__ == "__main__":
    main()
