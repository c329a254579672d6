import json
from urllib.request import Request, urlopen

from bot.core.types import Json


def post(url: str, payload: Json) -> Json:
    with urlopen(Request(url, json.dumps(payload).encode(), {"Content-Type": "application/json"})) as response:
        return dict(json.load(response))
