from bot.core.types import Json


def tool_message(call: Json, content: str) -> Json:
    return {"role": "tool", "tool_call_id": call["id"], "content": content}
