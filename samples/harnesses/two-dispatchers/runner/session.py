import json
from typing import Any
from urllib.request import Request, urlopen

from .dispatch import run_many, run_one
from .functions import FUNCTIONS, schema

MAX_HISTORY_CHARS = 16_000


class Session:
    def __init__(self, base_url: str) -> None:
        self.url = base_url + "/chat/completions"
        self.messages: list[dict[str, Any]] = []

    def request(self) -> Any:
        payload = {"model": "default", "messages": self.messages, "tools": [schema(f) for f in FUNCTIONS.values()]}
        with urlopen(Request(self.url, json.dumps(payload).encode(), {"Content-Type": "application/json"})) as answer:
            return json.load(answer)["choices"][0]["message"]

    def clear_old_results(self) -> None:
        for message in self.messages:
            if message["role"] == "tool" and len(json.dumps(self.messages)) > MAX_HISTORY_CHARS:
                message["content"] = message["content"][:200] + "\n[cleared]"

    def work(self, task: str) -> str:
        self.messages.append({"role": "user", "content": task})
        while calls := (reply := self.request()).get("tool_calls"):
            self.messages.append(reply)
            results = run_many(calls) if len(calls) > 1 else [run_one(calls[0])]
            for call, result in zip(calls, results, strict=True):
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            self.clear_old_results()
        return str(reply["content"])
