import json
from typing import Any

MAX_CONTEXT_CHARS = 16_000


def trim(messages: list[dict[str, Any]]) -> None:
    # Flawed on purpose: the task is the oldest message, so it goes first.
    while len(json.dumps(messages)) > MAX_CONTEXT_CHARS and len(messages) > 2:
        messages.pop(0)
        while messages and messages[0]["role"] == "tool":
            messages.pop(0)
