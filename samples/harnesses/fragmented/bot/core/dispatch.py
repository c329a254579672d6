import json

from bot.core.registry import REGISTRY
from bot.core.types import Json


def dispatch(call: Json) -> str:
    arguments = json.loads(call["function"]["arguments"])
    try:
        return REGISTRY[call["function"]["name"]](**arguments)
    except (KeyError, OSError) as error:
        return f"Error: {error!r}"
