"""Keep the conversation inside the model's window."""

import json

from .model import Message, ModelClient

TOKEN_LIMIT = 4_000
MAX_OUTPUT_CHARS = 6_000
SUMMARY_PROMPT = "Summarize this conversation. Keep every fact that the rest of the task may need."


def estimate_tokens(messages: list[Message]) -> int:
    return len(json.dumps(messages)) // 4


def clip_output(output: str) -> str:
    if len(output) <= MAX_OUTPUT_CHARS:
        return output
    return f"{output[:MAX_OUTPUT_CHARS]}\n[{len(output) - MAX_OUTPUT_CHARS} characters left out]"


class History:
    def __init__(self, system_prompt: str, task: str) -> None:
        self.messages: list[Message] = [{"role": "system", "content": system_prompt}, {"role": "user", "content": task}]

    def add_reply(self, reply: Message) -> None:
        self.messages.append(reply)

    def add_result(self, call_id: str, output: str) -> None:
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": clip_output(output)})

    def compact(self, client: ModelClient) -> None:
        """Replace what lies between the task and the latest turn with a summary."""
        if estimate_tokens(self.messages) <= TOKEN_LIMIT:
            return
        # Cutting at a reply keeps each tool result with the call that it answers.
        latest = max((i for i, message in enumerate(self.messages) if message["role"] == "assistant"), default=0)
        older = self.messages[2:latest]
        if not older:
            return
        summary = client.complete([{"role": "user", "content": f"{SUMMARY_PROMPT}\n\n{json.dumps(older)}"}])
        self.messages[2:latest] = [{"role": "user", "content": f"Summary so far: {summary['content']}"}]
