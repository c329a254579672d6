import bot.tools  # noqa: F401  Importing the tools registers them.
from bot.core.dispatch import dispatch
from bot.core.types import Json
from bot.llm.client import complete
from bot.llm.messages import tool_message


def run(base_url: str, task: str) -> str:
    messages: list[Json] = [{"role": "user", "content": task}]
    while True:
        reply = complete(base_url, messages)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return str(reply["content"])
        messages += [tool_message(call, dispatch(call)) for call in reply["tool_calls"]]
