"""Saved sessions that a crash can destroy."""

from collections.abc import Iterator

from archscan.flow.code import last_name
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.scan import Scan
from archscan.rules.queries import Harness, calls_matching, harness_of, terms, title_words
from archscan.rules.reading import pattern, text_of, words
from archscan.rules.rule import Hit, rule, table

_MODES = ("w", "wb", "wt", "w+")


@rule("non-atomic-write", "warning", whole_tree=True)
def non_atomic_write(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """Session state that is read back later is overwritten in place.

    Why it matters: opening the file empties it. A crash, a full disk or Ctrl-C before the write ends loses the whole
    session, and not only its last turn.

    What to do: write a temporary file in the same folder, and rename it over the old one.

    Not flagged: appending, a file's first creation, exports, settings, caches, and state that nothing parses again.
    """
    idioms, harness = table("non-atomic-write"), harness_of(analysis, scan)
    routines = [routine for routine in analysis.symbols.all_routines() if routine.index]
    reported = set()
    for routine in routines:
        if not calls_matching(routine, idioms["overwrites"]) or calls_matching(routine, idioms["renames"]):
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
    idioms = table("non-atomic-write")
    named = set(words(routine.name))
    if named.isdisjoint(idioms["savers"]) or not named.isdisjoint(idioms["others"]):
        return None
    if not any(calls_matching(r, idioms["serializes"]) for r in harness.near([routine], 1)):
        return None
    if harness.sketch.is_handler(routine):
        return None
    is_named = not title_words(routine).isdisjoint(idioms["sessions"])
    if "history" in title_words(routine):  # It may be that of typed lines, or of a file's versions.
        is_named = is_named or pattern(idioms["of-messages"]).search(harness.text(routine.path)) is not None
    callers = (set(words(caller.outline.qualname)) for caller in harness.near([routine], 1, upward=True)[1:])
    is_helper = any(said.intersection(idioms["sessions"]) and said.intersection(idioms["savers"]) for said in callers)
    nodes = list(harness.nodes(routine))
    holds_messages = not terms(nodes).isdisjoint(("messages", "conversation"))
    for call in (node for node in nodes if type(node) is b.Call and _overwrites(node)):
        is_method = (
            last_name(call.callee) in ("write_text", "write_bytes")
            or text_of(next(iter(call.arguments), None)) in _MODES
        )
        path = call.callee if is_method or not call.arguments else call.arguments[0]
        path = path.base if path is call.callee and type(path) is b.Attribute else path
        made = [node.value for node in nodes if type(node) is b.Assign and b.chain(path) in map(b.chain, node.targets)]
        place = terms([path, *made])
        tests = [node.test for node in harness.enclosing(routine, call) if type(node) is b.Branch]
        if (
            not terms(path).isdisjoint(idioms["others"])
            or {"tmp", "temp"} & place
            or {"exist", "exists"} & terms(tests)
        ):
            continue
        is_given = not routine.owner and any(p.name == b.chain(path) for p in routine.outline.parameters)
        if is_named or holds_messages or not place.isdisjoint(idioms["sessions"]) or (is_helper and is_given):
            return call
    return None


def _overwrites(call: b.Call) -> bool:
    if not pattern(table("non-atomic-write")["overwrites"]).search(b.chain(call.callee)):
        return False
    if last_name(call.callee) != "open":
        return bool(call.arguments)
    return any(text_of(mode) in _MODES for mode in (*call.arguments[:2], call.keyword("mode")))
