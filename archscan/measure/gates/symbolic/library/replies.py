"""A model's reply in the forms of the providers' APIs: whole or streamed, as objects or as HTTP."""

import json
from typing import Any

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library.folding import ARGUMENTS_KEY, imported
from archscan.measure.gates.symbolic.library.registry import Machine, Method, method
from archscan.measure.gates.symbolic.library.requests import Offer, Request
from archscan.measure.gates.symbolic.trial import PROSE
from archscan.measure.gates.symbolic.values import Keywords, Value

Json = dict[str, Any]
_TEXT = "Done."
_UNREAD = "<unread>"
_CHUNKED = ("iter_content", "iter_bytes", "iter_text", "iter_raw", "aiter_bytes", "aiter_text", "aiter_raw")
_ARGUMENTS = {ARGUMENTS_KEY: True}
_ENCODED = json.dumps(_ARGUMENTS)
_USAGE = dict.fromkeys(("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens", "total_tokens"), 1)


def _chat_message(uses: list[Json], text: str, arguments: Value) -> Json:
    calls = [
        {"index": index, "id": use["id"], "type": "function", "function": {"name": use["name"], "arguments": arguments}}
        for index, use in enumerate(uses)
    ]
    return {"role": "assistant", "content": "" if uses else text, "tool_calls": calls or None}


def _bedrock_events(uses: list[Json], text: str, reason: str) -> list[Json]:
    steps: list[tuple[str, int, Json]] = [("Delta", 0, {"delta": {"text": text}}), ("Stop", 0, {})]
    for index, use in enumerate(uses, 1):
        steps += (
            ("Start", index, {"start": {"toolUse": {"toolUseId": use["id"], "name": use["name"]}}}),
            ("Delta", index, {"delta": {"toolUse": {"input": _ENCODED}}}),
            ("Stop", index, {}),
        )
    blocks = [{f"contentBlock{step}": {"contentBlockIndex": index, **fields}} for step, index, fields in steps]
    return [*blocks, {"messageStop": {"stopReason": reason}}]


def _body(dialect: str, uses: list[Json], text: str) -> Json:
    """With no tool on offer the dialect is not known, so such a reply has the fields of all."""
    said: Json = {"type": "text", "text": text}
    body: Json = {"id": "reply", "usage": _USAGE, "role": "assistant", "model": "model", "done": True}
    body["stop_reason"] = body["stopReason"] = "tool_use" if uses else "end_turn"
    if dialect in ("messages", ""):
        body["content"] = [said, *({"type": "tool_use", **use} for use in uses)]
    if dialect in ("responses", ""):
        spoken: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        body["output"] = [{"type": "function_call", **use, "arguments": _ENCODED} for use in uses] or [spoken]
        body["output_text"] = "" if uses else text
    if dialect == "toolSpec":
        body["output"] = {"message": {"role": "assistant", "content": [{"toolUse": use} for use in uses] or [said]}}
        body["stream"] = _bedrock_events(uses, text, body["stopReason"])
    if dialect in ("function_declarations", "functionDeclarations", ""):
        parts = [{"function_call": use, "functionCall": use} for use in uses] or [said]
        body |= {"candidates": [{"content": {"role": "model", "parts": parts}}], "function_calls": uses, "text": text}
    message, reason = _chat_message(uses, text, _ENCODED), "tool_calls" if uses else "stop"
    calls = message["tool_calls"] or []
    body["tool_calls"] = [call | use | {"arguments": _ARGUMENTS} for call, use in zip(calls, uses, strict=True)]
    if dialect in ("function", "functions", "chat", ""):
        if dialect == "functions" and uses:
            message, reason = {"role": "assistant", "function_call": calls[-1]["function"]}, "function_call"
        body["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
        body["message"] = _chat_message(uses, text, _ARGUMENTS)
    return body


def _events(dialect: str, body: Json) -> list[Json]:
    if dialect == "messages":
        events: list[Json] = [{"type": "message_start", "message": body | {"content": []}}]
        for index, block in enumerate(body["content"]):
            is_text = block["type"] == "text"
            delta = (
                {"type": "text_delta", "text": block.get("text")}
                if is_text
                else {"type": "input_json_delta", "partial_json": _ENCODED}
            )
            empty: Json = {"text": ""} if is_text else {"input": {}}
            events += (
                {"type": "content_block_start", "index": index, "content_block": block | empty},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index, "content_block": block},
            )
        ending = {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": _USAGE}
        return [*events, ending, {"type": "message_stop", "message": body}]
    if dialect == "responses":
        done = ({"type": "response.output_item.done", "item": item, "output_index": 0} for item in body["output"])
        return [*done, {"type": "response.completed", "response": body}]
    if "choices" not in body:
        return [body]
    choice = body["choices"][0]
    return [body | {"choices": [choice | {"delta": choice["message"]}]}]


def _whole(m: Machine, reply: v.Model, *_: Value) -> Value:
    return reply.slots["body"]


def _parts(m: Machine, reply: v.Model, *_: Value) -> Value:
    request, dialect, encoded = reply.slots["<of>"]
    body = json.loads(encoded)
    events = _events(dialect, body)
    if not request.is_raw:
        return imported(m, events, as_records=True)
    if not request.streams or request.is_for_ollama:
        return (encoded,)
    lines = [
        line
        for e in events
        for line in (*([f"event: {e['type']}"] if "type" in e else []), f"data: {json.dumps(e)}", "")
    ]
    return (*lines, *(("data: [DONE]", "") if "choices" in events[0] else ()))


def _text(m: Machine, reply: v.Model, *_: Value) -> Value:
    return "\n".join(_parts(m, reply)) + "\n" if reply.slots["<of>"][0].is_raw else reply.slots["body"]


def _take(m: Machine, reply: v.Model, *, one_line: bool) -> Value:
    """The next piece of a body that is read bit by bit, and then nothing."""

    def cut(left: Value) -> Value:
        if type(left) is not str:
            return left
        end = (left.find("\n") + 1 if one_line else 0) or len(left)
        m.store(reply, _UNREAD, left[end:])
        return left[:end]

    return m.across(reply.slots[_UNREAD] if _UNREAD in reply.slots else _text(m, reply), cut)


@method(v.Unknown, "decode")
def _decode(m: Machine, decoder: v.Unknown, arguments: list[Value], keywords: Keywords) -> Value:
    return v.argument(arguments, 0) if "getincrementaldecoder" in decoder.name else v.MISSING


_REPLY: dict[str, Method] = {
    **dict.fromkeys(("json", "get_final_message", "get_final_completion", "get_final_response", "parse"), _whole),
    **dict.fromkeys(("model_dump", "to_dict"), _whole),
    **dict.fromkeys(("__iter__", "iter_lines", "aiter_lines", "readlines"), _parts),
    **dict.fromkeys(("read", "aread", "read1"), lambda m, reply, *_: _take(m, reply, one_line=False)),
    **dict.fromkeys(_CHUNKED, lambda m, reply, *_: (_text(m, reply),)),
    "readline": lambda m, reply, *_: _take(m, reply, one_line=True),
    "getheader": lambda m, reply, given, _: m.call_method(reply.slots.get("headers"), "get", given, {}),
    "raise_for_status": lambda m, reply, *_: reply,
    "__getitem__": lambda m, reply, given, _: reply if given[0] == "body" else m.element(reply.slots["body"], given[0]),
    "__contains__": lambda m, reply, given, _: m.contains(reply.slots["body"], given[0]),
    "get": lambda m, reply, given, _: m.call_method(reply.slots["body"], "get", given, {}),
}


def reply_to(m: Machine, request: Request, offers: dict[str, Offer], tools: list[str], call: str) -> Value:
    """A reply that calls these tools, or only speaks."""
    dialect = next((offer.dialect for offer in offers.values()), "")
    offer = offers.get(tools[-1]) if tools else None
    if tools:
        m.arguments = v.Unknown("?" if PROSE in tools else "?arguments", v.WHOLE, is_true=True)
        m.arguments.schema = offer and offer.schema
    if request.is_opaque:
        return m.arguments if tools else v.Unknown()
    ids = [f"{call}_before"] * (len(tools) - 1) + [call]
    uses = [
        {"id": one, "call_id": one, "toolUseId": one, "name": tool, "input": _ARGUMENTS, "args": _ARGUMENTS}
        for tool, one in zip(tools, ids, strict=False)
        if tool != PROSE
    ]
    body = _body(dialect, uses, PROSE if PROSE in tools else _TEXT)
    record = imported(m, body, as_records=True)
    reply = v.Model(m.epoch, _REPLY, **record.slots)
    reply.slots |= {"<of>": (request, dialect, json.dumps(body)), "body": record, "text_stream": (_TEXT,)}
    reply.slots |= {"status_code": 200, "status": 200, "ok": True, "is_success": True, "is_error": False, "error": None}
    if request.is_raw:
        kind = "text/event-stream" if request.streams else "application/json"
        reply.slots["headers"] = v.Dict(m.epoch, {"Content-Type": kind, "content-type": kind})
        reply.slots["text"] = reply.slots["content"] = (
            json.dumps(body) if "content" not in body else record.slots["content"]
        )
    return reply
