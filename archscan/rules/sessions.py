"""Saved sessions that a crash can destroy."""

from collections.abc import Iterator
from typing import TypeGuard

from archscan.flow.code import last_name
from archscan.flow.models import words_of
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.rules.queries import Harness, calls_matching, terms, title_words
from archscan.rules.reading import pattern, table, text_of
from archscan.rules.rule import Hit, rule

_MODES = {"w", "wb", "wt", "w+"}


@rule("non-atomic-write", "warning", whole_tree=True)
def non_atomic_write(harness: Harness) -> Iterator[Hit]:
    """Session state that is read back later is overwritten in place.

    Why it matters: opening the file empties it. A crash, a full disk or Ctrl-C before the write ends loses the whole
    session, and not only its last turn.

    What to do: write a temporary file in the same folder, and rename it over the old one.

    Not flagged: appending, a file's first creation, exports, settings, caches, and state that nothing parses again.
    """
    idioms = table("non-atomic-write")
    routines = [routine for routine in harness.analysis.symbols.all_routines() if routine.index]
    writers = (routine for routine in routines if calls_matching(routine, idioms["overwrites"]))
    reported = set()
    # One finding for a file, at the function that is named for saving the session if there is one.
    for routine in sorted(writers, key=lambda routine: not _saves_session(routine) or "create" in routine.name):
        if calls_matching(routine, idioms["renames"]):
            continue
        if routine.path in reported or not (call := _saving_call(harness, routine)):
            continue
        readers = (r for r in routines if r is not routine and calls_matching(r, idioms["parses"]))
        related = (r for r in readers if r.path == routine.path or not title_words(r).isdisjoint(idioms["sessions"]))
        if reader := min(related, key=lambda r: (r.path != routine.path, "load" not in r.name.lower()), default=None):
            reported.add(routine.path)
            yield Hit(
                routine.path,
                call.line,
                f"{routine.name}() overwrites the saved session in place, so an interrupted write destroys it",
                "Write a temporary file in the same folder, then rename it over the old one.",
                (reader.site("reads it back", calls_matching(reader, idioms["parses"])[0]),),
            )


def _saving_call(harness: Harness, routine: Routine) -> b.Call | None:
    """In a function that saves a session, or in the helper through which one does."""
    idioms, named = table("non-atomic-write"), set(words_of(routine.name))
    savers = [caller for caller in harness.near([routine], 1, upward=True)[1:] if _saves_session(caller)]
    if (named.isdisjoint(idioms["savers"]) and not savers) or not named.isdisjoint(idioms["others"]):
        return None
    if not any(calls_matching(r, idioms["serializes"]) for r in (*harness.near([routine], 1), *savers)):
        return None
    if harness.sketch.is_handler(routine):
        return None
    nodes = harness.nodes(routine)
    is_named = not title_words(routine).isdisjoint(idioms["sessions"])
    is_named |= not harness.terms(routine).isdisjoint(("messages", "conversation"))
    if "history" in title_words(routine):  # It may be that of typed lines, or of a file's versions.
        is_named |= pattern(idioms["of-messages"]).search(harness.text(routine.path)) is not None
    given = {parameter.name for parameter in routine.outline.parameters} if savers else set()
    for call, path in filter(None, map(_overwriting, nodes)):
        made = [node.value for node in nodes if type(node) is b.Assign and b.chain(path) in map(b.chain, node.targets)]
        place = terms([path, *made])
        tests = [node.test for node in harness.enclosing(routine, call) if type(node) is b.Branch]
        tests += (node.test for node in nodes if _returns_if(node, f"{b.chain(path)}.exists"))
        if terms(path) & set(idioms["others"]) or {"tmp", "temp"} & place or {"exist", "exists"} & terms(tests):
            continue
        is_given = any(type(node) is b.Name and node.name in given for node in b.walk(path))
        if is_named or is_given or not place.isdisjoint(idioms["sessions"]):
            return call
    return None


def _returns_if(node: b.Node, test: str) -> TypeGuard[b.Branch]:
    """Whether it is a branch that leaves the function if that call holds."""
    if type(node) is not b.Branch or b.Return not in map(type, node.statements):
        return False
    first = node.test.operands[0] if type(node.test) is b.Operation and node.test.operator == "and" else node.test
    return b.chain(first) == f"{test}()"


def _saves_session(routine: Routine) -> bool:
    idioms, said = table("non-atomic-write"), set(words_of(routine.outline.qualname))
    is_named = not said.isdisjoint(idioms["sessions"]) and not said.isdisjoint(idioms["savers"])
    return is_named and said.isdisjoint(idioms["others"]) and not calls_matching(routine, idioms["renames"])


def _overwriting(call: b.Node) -> tuple[b.Call, b.Node] | None:
    """The call and its path, if it empties a file."""
    if type(call) is not b.Call or not pattern(table("non-atomic-write")["overwrites"]).search(b.chain(call.callee)):
        return None
    name, first = last_name(call.callee), next(iter(call.arguments), None)
    modes = map(text_of, (*call.arguments[:2], call.keyword("mode")))
    if name == "open" and _MODES.isdisjoint(modes) and "trunc" not in terms(call.arguments):
        return None
    is_method = name in ("write_text", "write_bytes") or first is None or text_of(first) in _MODES
    path = call.callee.base if is_method and type(call.callee) is b.Attribute else first
    return (call, path) if path else None
