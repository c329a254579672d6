"""The chat-completions client."""

import json
import urllib.error
import urllib.request
from typing import Any

from .errors import TransientModelError, classify, with_retries

Message = dict[str, Any]


class ModelClient:
    def __init__(self, base_url: str, model: str) -> None:
        self.url = base_url.rstrip("/") + "/chat/completions"
        self.model = model

    def complete(self, messages: list[Message], tools: list[dict[str, Any]] | None = None) -> Message:
        payload: dict[str, Any] = {"model": self.model, "messages": messages}
        if tools:
            payload["tools"] = tools
        return with_retries(lambda: self._post(payload))

    def _post(self, payload: dict[str, Any]) -> Message:
        request = urllib.request.Request(self.url, json.dumps(payload).encode(), {"Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                message: Message = json.load(response)["choices"][0]["message"]
        except urllib.error.HTTPError as error:
            raise classify(error.code, error.read().decode(errors="replace")) from error
        except OSError as error:
            raise TransientModelError(f"cannot reach {self.url}: {error}") from error
        return message
