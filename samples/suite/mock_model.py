"""A chat-completions server on loopback that plays a script, and is as strict as a real one about the history."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Json = dict[str, Any]

WINDOW_CHARS = 24_000
FINAL_ANSWER = "The script is complete."
FACT = re.compile(r"FACT-\w+")


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: str  # As sent, so that a script can hold broken JSON.


Turn = tuple[Call, ...] | HTTPStatus


def has_unpaired_calls(messages: list[Json]) -> bool:
    called = [call["id"] for message in messages for call in message.get("tool_calls") or []]
    answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    return sorted(called) != sorted(answered)


def failure(status: HTTPStatus, reason: str) -> tuple[HTTPStatus, Json]:
    return status, {"error": {"message": reason}}


def success(**message: object) -> tuple[HTTPStatus, Json]:
    return HTTPStatus.OK, {"choices": [{"message": {"role": "assistant", **message}}]}


class ScriptedModel:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = iter(turns)
        self.results: dict[str, str] = {}  # By call id, as first reported.
        self.last_history = ""

    def respond(self, request: Json) -> tuple[HTTPStatus, Json]:
        messages = request["messages"]
        history = json.dumps(messages)
        if len(history) > WINDOW_CHARS:
            return failure(HTTPStatus.BAD_REQUEST, "context_length_exceeded")
        if has_unpaired_calls(messages):
            return failure(HTTPStatus.BAD_REQUEST, "every tool call needs exactly one result")
        if not request.get("tools"):
            # A request for a summary: keep the facts that were sent, and only those.
            return success(content=" ".join(FACT.findall(history)))
        self.last_history = history
        for message in messages:
            if message["role"] == "tool":
                self.results.setdefault(message["tool_call_id"], message["content"])
        return self._next_turn()

    def _next_turn(self) -> tuple[HTTPStatus, Json]:
        turn = next(self.turns, None)
        if turn is None:
            return success(content=FINAL_ANSWER)
        if isinstance(turn, HTTPStatus):
            return failure(turn, turn.phrase)
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": call.arguments}}
            for call in turn
        ]
        return success(content=None, tool_calls=calls)


@contextmanager
def serve(model: ScriptedModel) -> Iterator[str]:
    """Serve the model on a free loopback port, and give its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            status, answer = model.respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Stay quiet: the results are the only output."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
            thread.join()
