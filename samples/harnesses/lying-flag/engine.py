import json
from typing import Any

from provider import Provider
from tools import Tool

MAX_OUTPUT_CHARS = 8_000


class Engine:
    def __init__(self, provider: Provider, tools: list[Tool]) -> None:
        self.provider = provider
        self.tools = {tool.name: tool for tool in tools}

    def permitted(self, tool: Tool, arguments: dict[str, str]) -> bool:
        if tool.read_only:
            return True
        return input(f"Allow {tool.name} {arguments}? [y/N] ").strip().lower() == "y"

    def invoke(self, function: dict[str, str]) -> str:
        try:
            tool = self.tools[function["name"]]
            arguments = json.loads(function["arguments"])
            if not self.permitted(tool, arguments):
                return "Permission denied."
            output = tool.execute(arguments)
        except Exception as error:
            return f"Error: {error!r}"
        if len(output) > MAX_OUTPUT_CHARS:
            return output[:MAX_OUTPUT_CHARS] + "\n[truncated]"
        return output

    def solve(self, task: str) -> str:
        messages: list[dict[str, Any]] = [{"role": "user", "content": task}]
        while True:
            reply = self.provider.reply(messages, [tool.schema() for tool in self.tools.values()])
            messages.append(reply)
            if not reply.get("tool_calls"):
                return str(reply["content"])
            for call in reply["tool_calls"]:
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": self.invoke(call["function"])})
