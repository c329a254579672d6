from collections.abc import Callable

import bot.core.schemas
from bot.core.types import Handler

REGISTRY: dict[str, Handler] = {}


def tool(name: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        REGISTRY[name] = handler
        bot.core.schemas.all_schemas.cache_clear()
        return handler

    return register
