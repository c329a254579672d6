import json
import time
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


class Provider:
    def __init__(self, base_url: str) -> None:
        self.endpoint = f"{base_url}/chat/completions"

    def reply(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> Any:
        body = json.dumps({"model": "default", "messages": messages, "tools": tools}).encode()
        failures = 0
        while True:
            try:
                with urlopen(Request(self.endpoint, body, {"Content-Type": "application/json"})) as response:
                    return json.load(response)["choices"][0]["message"]
            except HTTPError as error:
                failures += 1
                if error.code < 500 or failures == 3:
                    raise
                time.sleep(0.05 * failures)
