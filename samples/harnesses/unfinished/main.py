"""A coding agent abandoned half way: stubs, a missing module and a gate that nothing calls."""

import argparse
import json
from typing import Any
from urllib.request import Request, urlopen

from policy import Policy
from toolbox import Toolbox


class Runner:
    def __init__(self, base_url: str) -> None:
        self.base_url = base_url
        self.policy = Policy()
        self.toolbox = Toolbox()
        self.messages: list[dict[str, Any]] = []

    def compact(self) -> None:
        pass  # TODO: shorten the history

    def ask_model(self) -> Any:
        tools = [{"type": "function", "function": {"name": name}} for name in self.toolbox.names()]
        body = json.dumps({"model": "default", "messages": self.messages, "tools": tools}).encode()
        with urlopen(Request(self.base_url + "/chat/completions", body, {"Content-Type": "application/json"})) as reply:
            return json.load(reply)["choices"][0]["message"]

    def run(self, task: str) -> str:
        self.messages.append({"role": "user", "content": task})
        while True:
            self.compact()
            reply = self.ask_model()
            self.messages.append(reply)
            if not reply.get("tool_calls"):
                return str(reply["content"])
            for call in reply["tool_calls"]:
                result = ""
                try:
                    arguments = json.loads(call["function"]["arguments"])
                    result = self.toolbox.call(call["function"]["name"], arguments)
                except Exception:
                    pass
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--resume", action="store_true")
    options = parser.parse_args()
    runner = Runner(options.base_url)
    if options.resume:
        from toolbox.sessions import load_latest

        runner.messages = load_latest()
    print(runner.run(options.task))


if __name__ == "__main__":
    main()
