"""Tools that a harness tells apart by a tag in the model's text, with a pattern for each."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from archscan.flow.atoms import ARGUMENT, MODEL, PRESENT, Call, Chosen, Data, Value, one, origin_of, strings
from archscan.flow.models import keys, methods

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

MATCH = Data(MODEL | ARGUMENT | PRESENT, "", "$tag")  # What the called tool's own pattern finds.
# As in <write>, <tool name="write">, [WRITE:, WRITE:, /write and a fence that is marked write.
_TAG = re.compile(
    r"""(?:\(\?[a-z]+\))?\^?(?:<(?:tool|action)\W[^>]*?['"]|<|\\\[|/|```|(?=[A-Z_]{3,}:))([A-Za-z][\w-]+)"""
).match


def patterns(walker: Walker, callee: Data, receiver: Value, call: Call) -> Value | None:
    """The result of compiling or applying a pattern with a tag. None for any other call."""
    name = callee.chain.rpartition(".")[2] or callee.key
    if name not in methods("finds_pattern") or walker.hold:
        return None
    if not origin_of(receiver, *call.given()) & MODEL:
        return None
    texts = strings(walker.force(call.argument(0))) or _compiled(receiver)
    tags = [found[1] for found in map(_TAG, texts) if found and found[1].lower() not in keys("not_tags")]
    if len(tags) != 1:
        return None
    selection = walker.selection
    walker.lookups.selected(Chosen(selection.name), tags, {}, call)
    selection.dependence += 1
    is_own = selection.name in tags
    if name in ("findall", "finditer", "matchAll"):
        return walker.container("list", call, lambda: {0: one(MATCH)} if is_own else {})
    return one(MATCH if is_own else None)


def _compiled(receiver: Value) -> list[str]:
    """A compiled pattern is known by its text."""
    return [atom.key for atom in receiver if type(atom) is Data and atom.chain == "re.compile()"]
