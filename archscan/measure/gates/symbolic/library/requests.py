"""Recognises a request to a model, and reads the tools on offer out of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library.registry import Machine
from archscan.measure.gates.symbolic.values import Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import last_name, names, says

_MOST_PARTS = 60
_MOST_TOLD = 2000
_OVER_HTTP = ("post", "request", "urlopen")
_WORDS = re.compile(r"[A-Za-z][\w-]*").findall
_WRAPPERS = ("function", "toolSpec", "function_declarations", "functionDeclarations", "tools")


class Offer(NamedTuple):
    dialect: str  # Of the provider's API, which the form of the declaration shows.
    schema: Value = None


class Request(NamedTuple):
    fields: dict[str, Value]
    is_raw: bool  # It goes over HTTP rather than through a provider's library.
    address: str = ""  # The fixed texts around its body.
    is_opaque: bool = False  # The client is of no known kind, and so is its reply.

    @property
    def is_for_ollama(self) -> bool:
        """It streams bare lines of JSON, unless told not to."""
        return "/api/chat" in self.address and "/api/chat/" not in self.address

    @property
    def streams(self) -> bool:
        return self.fields.get("stream", self.is_for_ollama or "alt=sse" in self.address) is True


def request_in(m: Machine, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Request | None:
    """The fields may be keywords, or lie in a body that was encoded and wrapped on its way here."""
    name = last_name(callee.name)
    if name not in names("sending") and not ("tools" in keywords and "messages" in keywords and not name[:1].isupper()):
        return None
    is_direct = not names("conversation").isdisjoint(keywords)
    fields: dict[str, Value] = {}
    pending: list[Value] = [m.keyword_table(keywords), *arguments, callee]
    for part in pending:
        inner = v.alternatives(part) if type(part) is v.Either else []
        if type(part) is v.Dict:
            fields = {key: held for key, held in part.slots.items() if type(key) is str} | fields
            inner = [held for key, held in part.slots.items() if key not in names("conversation") and key != "tools"]
        elif type(part) is Unknown and part.given:
            maker, given, named = part.given
            inner = [maker, *given, m.keyword_table(named)]
            if last_name(maker.name) == "bind_tools":
                fields |= {"tools": v.argument(given, 0), "messages": v.argument(arguments, 0)}
        elif type(part) is Unknown:
            inner = [part.base]
        pending += inner[: max(_MOST_PARTS - len(pending), 0)]
    if name.startswith("send_message") and "model" in fields:
        fields |= {"contents": v.argument(arguments, 0, keywords, "message")}
    is_direct = is_direct or name in ("invoke", "ainvoke") or name.startswith(("send_message", "generate_content"))
    if names("conversation").isdisjoint(fields) or not (fields.keys() & {"model", "modelId", "tools", "messages"}):
        return None
    address = " ".join(part if type(part) is str else part.text for part in pending if type(part) in (str, Unknown))
    return Request(fields | ({"stream": True} if "stream" in name else {}), not is_direct, address)


def opaque_request(m: Machine, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Request | None:
    """A call that may go to a model: one of something that the tree was handed, or a post of its own form."""
    name = last_name(callee.name)
    is_usual = name in names("sending") or says(name, "model_call") or "tools" in keywords
    is_plausible = is_usual or not (m.analysis.calls.is_common(name) or says(name, "reporting"))
    is_handed_in = callee.name.startswith("?") and not callee.origin and is_plausible
    if not (name in _OVER_HTTP or is_handed_in) or not (arguments or keywords):
        return None
    return Request(keywords | {v.MORE: tuple(arguments)}, is_raw=False, is_opaque=True)


def words_told(fields: dict[str, Value]) -> set[str]:
    """Every word and name in a request."""
    texts: set[str] = set()
    pending = list(fields.values())
    for part in pending:
        if type(part) is str:
            texts.add(part)
        elif type(part) is Unknown:
            texts.add(part.text)
            if part.given and len(pending) < _MOST_TOLD:
                pending += [part.given[0].base, *part.given[1], *part.given[2].values()]
        elif type(part) is v.Function:
            texts.add(part.routine.name)
        elif len(pending) < _MOST_TOLD:
            is_table = type(part) in (v.Dict, v.Instance)
            pending += [*part.slots, *part.slots.values()] if is_table else v.parts_of(part)
    return texts.union(*map(_WORDS, texts))


def offers_in(m: Machine, request: Request) -> dict[str, Offer]:
    if request.is_opaque:
        return {}
    if "tools" in request.fields:
        offers = dict(_tools_in(m, request.fields["tools"], 4))
        is_gemini = "contents" in request.fields
        return (
            {name: one._replace(dialect="functionDeclarations") for name, one in offers.items()}
            if is_gemini
            else offers
        )
    return {name: one._replace(dialect="functions") for name, one in _tools_in(m, request.fields.get("functions"), 4)}


def _tools_in(m: Machine, schema: Value, depth: int) -> Iterator[tuple[str, Offer]]:
    kind = type(schema)
    m.spend()
    if kind is v.Either or kind is tuple or kind is v.List:
        for part in v.parts_of(schema):
            yield from _tools_in(m, part, depth)
    elif kind is Unknown and schema.given and depth:
        _, arguments, keywords = schema.given
        named = dict(_tools_in(m, m.keyword_table(keywords), depth - 1))
        yield from named.items() or _tools_in(m, (*arguments[:1], keywords.get("callable")), depth - 1)
    elif kind is v.Dict or kind is v.Instance:
        name = m.plain(schema.slots.get("name") if kind is v.Dict else m.attribute(schema, "name"))
        if type(name) is str:
            dialect = (
                "messages" if "input_schema" in schema.slots else "responses" if "type" in schema.slots else "chat"
            )
            yield name, Offer(dialect, schema.slots.get("input_schema", schema.slots.get("parameters")))
        for key in _WRAPPERS if depth and type(name) is not str else ():
            yield from (
                (name, offer._replace(dialect=key)) for name, offer in _tools_in(m, schema.slots.get(key), depth - 1)
            )
    elif kind in (v.Function, v.Bound, v.Class) and type(name := m.attribute(schema, "__name__")) is str:
        yield name, Offer("function")


def answers(request: Request, call: str) -> bool:
    """Whether the conversation ends in the result of the call with this id."""
    conversation = tuple(request.fields[key] for key in sorted(names("conversation")) if key in request.fields)
    pending: list[Value] = [conversation]
    for part in pending:
        if type(part) is v.Dict:
            ids = [part.slots[key] for key in names("result_of") if key in part.slots]
            if call in ids or (not ids and part.slots.get("role") == "tool"):
                return True
            pending += [part.slots.get("content"), part.slots.get("toolResult")]
        elif len(pending) < 10 * _MOST_PARTS:
            pending += v.parts_of(part)
    return False
