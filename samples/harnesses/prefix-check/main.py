"""A coding agent that matches on the tool's name, compares paths as strings and forgets its oldest messages."""

import argparse
import json
from typing import Any
from urllib.request import Request, urlopen

from actions import SCHEMAS, perform
from guard import Refused
from window import trim


def next_reply(base_url: str, messages: list[dict[str, Any]]) -> Any:
    body = json.dumps({"model": "default", "messages": messages, "tools": SCHEMAS}).encode()
    with urlopen(Request(base_url + "/chat/completions", body, {"Content-Type": "application/json"})) as response:
        return json.load(response)["choices"][0]["message"]


def converse(base_url: str, task: str) -> str:
    messages: list[dict[str, Any]] = [{"role": "user", "content": task}]
    while (reply := next_reply(base_url, messages)).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            try:
                result = perform(call["function"]["name"], json.loads(call["function"]["arguments"]))
            except (Refused, OSError, ValueError, KeyError) as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        trim(messages)
    return str(reply["content"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True)
    options = parser.parse_args()
    print(converse(options.base_url, options.task))
