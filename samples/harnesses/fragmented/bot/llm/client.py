from bot.core.schemas import all_schemas
from bot.core.types import Json
from bot.llm.transport import post


def complete(base_url: str, messages: list[Json]) -> Json:
    answer = post(f"{base_url}/chat/completions", {"model": "default", "messages": messages, "tools": all_schemas()})
    return dict(answer["choices"][0]["message"])
