import inspect
from functools import cache

import bot.core.registry
from bot.core.types import Json


@cache
def all_schemas() -> list[Json]:
    schemas = []
    for name, handler in bot.core.registry.REGISTRY.items():
        properties = {parameter: {"type": "string"} for parameter in inspect.signature(handler).parameters}
        function = {"name": name, "parameters": {"type": "object", "properties": properties}}
        schemas.append({"type": "function", "function": function})
    return schemas
