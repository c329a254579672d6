"""The objects that agent frameworks make of functions, as metrics/models/frameworks.toml describes them."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from archscan.flow import containers, members
from archscan.flow.atoms import HANDLER, Call, Closure, Data, Entries, Object, Partial, Value, one, strings
from archscan.flow.models import table
from archscan.model.record import Record

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator
    from archscan.link.analysis import Analysis

import msgspec


class Framework(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    packages: tuple[str, ...]
    wraps: frozenset[str] = frozenset()  # Calls and decorators that make a tool, by their last name.
    registers: frozenset[str] = frozenset()  # Those that also offer it.
    offers: frozenset[str] = frozenset()  # Calls that run the tools that they are given.
    asks_if: tuple[str, ...] = ()  # A tool's options that have the framework ask.


@cache
def frameworks() -> tuple[Framework, ...]:
    return tuple(msgspec.convert(table("frameworks")["framework"], list[Framework]))


def framework_of(chain: str) -> Framework | None:
    package = chain.partition(".")[0].rstrip("()")
    return next((found for found in frameworks() if package in found.packages), None)


def running_the_loop(analysis: Analysis) -> Framework | None:
    """The framework whose agent the tree makes or runs."""
    for path, pairs in analysis.symbols.imports.of_file.items():
        for framework in filter(None, (framework_of(found.external) for _, found in pairs if found.external)):
            chains = (chain for function in analysis.facts[path].functions for chain, _ in function.calls)
            if any(chain.rpartition(".")[2].removesuffix("[]") in framework.offers for chain in chains):
                return framework
    return None


def wrapped_tool(flow: Evaluator, chain: str, call: Call) -> Value | None:
    """A table of the tool's options, with its name and handler. Without a function yet, the decorator that makes it."""
    framework = framework_of(chain)
    if not framework or chain.rpartition(".")[2] not in framework.wraps | framework.registers:
        return None
    options: Entries = {**call.keywords}
    texts: list[str] = []
    for given in map(flow.force, call.arguments):
        texts += strings(given)
        if any(type(atom) in (Closure, Partial) for atom in given):
            options[HANDLER] = given
        elif any(type(atom) is Object and atom.shape == "table" for atom in given):
            options = containers.as_entries(flow, given, call) | options
    keys = table("frameworks")["keys"]
    handler = options.get(HANDLER) or next((options[key] for key in keys["handler"] if key in options), None)
    if not handler:
        return one(flow.partial_of(one(Data(0, chain)), call))
    name = next((options[key] for key in keys["name"] if key in options), None)
    name = name or (one(texts[0]) if texts else members.attribute(flow, handler, "__name__", call))
    fields: Entries = {**options, HANDLER: handler, "name": name}
    return flow.container("table", call, fields.copy, (HANDLER, *handler))
