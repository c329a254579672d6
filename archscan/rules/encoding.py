"""Text that is read or written in whatever encoding the machine prefers."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tree_sitter import Node

from archscan.extract.languages import load_object
from archscan.extract.parsed import InspectedFile
from archscan.flow.atoms import MODEL
from archscan.flow.models import words_of
from archscan.link.analysis import Analysis
from archscan.link.entities import External, Routine
from archscan.model import body as b
from archscan.model.facts import Mark
from archscan.model.findings import Severity
from archscan.model.scan import Scan
from archscan.rules.python.path_objects import PathObjects
from archscan.rules.queries import Harness, calls_matching, harness_of, terms
from archscan.rules.reading import imported_names, last_name, nodes_of, pattern, qualified, text_of
from archscan.rules.rule import Hit, rule, table

MARK = "lint.encoding"


def mark_text_calls(file: InspectedFile) -> Iterator[Mark]:
    """The values of a mark are the mode and the library function's full name, which is empty for a method."""
    idioms = table("missing-encoding").get(file.language.family)
    if not idioms:
        return
    functions, methods = idioms["functions"], idioms["methods"]
    aliases = imported_names(file.facts)
    names = {*methods, *map(last_name, functions), *(alias for alias, name in aliases.items() if name in functions)}
    endings = tuple(names)
    lowering = load_object(idioms["lowering"])(file.source, {})
    for index, function in enumerate(file.facts.functions):
        called = {last_name(callee) for callee, _ in function.calls if callee.endswith(endings)} & names
        for node in (node for name in sorted(called) for node in _calls_named(file, index, name)):
            # Only the call is lowered, at a fraction of the cost of its function's body.
            call = lowering.value(node)
            if isinstance(call, b.Call) and (callee := b.chain(call.callee), call.line) in function.calls:
                named = functions.get(qualified(callee, aliases))
                shape = named or ("." in callee and methods.get(last_name(callee)))
                if shape and (mode := _text_mode(call, shape, _scope(file, index))):
                    yield Mark(MARK, index, call.line, callee, (mode, qualified(callee, aliases) if named else ""))


def _scope(file: InspectedFile, index: int) -> Iterator[b.Node]:
    """A function's own nodes, and the constants of its module."""
    yield from nodes_of(file, index)
    for node in nodes_of(file, 0) if index else ():
        if isinstance(node, b.Assign) and all(b.chain(target).isupper() for target in node.targets):
            yield node


def _calls_named(file: InspectedFile, index: int, name: str) -> Iterator[Node]:
    function = file.facts.functions[index]
    for found in re.compile(re.escape(name.encode()) + rb"\s*\(").finditer(file.code, function.start, function.end):
        if re.match(rb"\w", file.code[found.start() - 1 : found.start()]):
            continue
        if node := file.root.named_descendant_for_byte_range(*found.span()):
            yield node


def _argument(call: b.Call, name: str, position: int | None) -> b.Node | None:
    given = position is not None and position < len(call.arguments)
    return call.keyword(name) or (call.arguments[position or 0] if given else None)


def _text_mode(call: b.Call, shape: dict[str, Any], scope: Iterable[b.Node]) -> str | None:
    """The mode of a call that surely handles text and surely has no encoding."""
    if any(isinstance(node, b.Spread) for node in call.arguments) or any(pair.key is None for pair in call.keywords):
        return None
    encoding = _argument(call, "encoding", shape.get("encoding"))
    if encoding is not None and not (isinstance(encoding, b.Const) and encoding.value is None):
        return None
    if not all(any(_is_on(call.keyword(name)) for name in names) for names in shape.get("needs", ())):
        return None
    given = _argument(call, "mode", shape["mode"]) if "mode" in shape else None
    modes = [shape["default"]] if given is None else _possible_texts(given, [] if text_of(given) else list(scope))
    is_text = pattern(r"[rwax+]*t[rwax+]*" if shape.get("binary-unless-t") else r"[rwaxt+]{1,3}").fullmatch
    return modes[0] if modes and all(mode and is_text(mode) for mode in modes) else None


def _is_on(value: b.Node | None) -> bool:
    if isinstance(value, b.Const):
        return bool(value.value)
    return value is not None and last_name(b.chain(value)) not in ("DEVNULL", "STDOUT")


def _possible_texts(node: b.Node, scope: list[b.Node]) -> list[str | None]:
    if isinstance(node, b.Choice):
        return _possible_texts(node.then, scope) + _possible_texts(node.otherwise, scope)
    if isinstance(node, b.Name) and not any(isinstance(a, b.Argument) and a.name == node.name for a in scope):
        assigned = (a for a in scope if isinstance(a, b.Assign) and node.name in map(b.chain, a.targets))
        return [text for assignment in assigned for text in _possible_texts(assignment.value, [])] or [None]
    return [text_of(node)]


@rule("missing-encoding", "warning")
def missing_encoding(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A text file, or the output of a subprocess in text mode, is read or written with no encoding.

    It is a warning where the model chooses the file or the command, or a conversation is written unescaped, and
    otherwise a note.

    Why it matters: Python then uses the machine's locale. On Windows, the first emoji or CJK character in a
    model's reply raises UnicodeEncodeError, and UTF-8 text is misread.

    What to do: pass `encoding="utf-8"`. `archscan fix` does so for files.

    Not flagged: binary modes, a mode or `**options` that is only known at run time, and a method named `open`,
    `read_text` or `write_text` of anything that is not shown to be a path.
    """
    harness = harness_of(analysis, scan)
    files = (effect for effect in harness.effects if effect.event.kind != "process" and effect.event.origin & MODEL)
    chosen = {(routine.path, event.site.line) for _, event, routine in (*files, *harness.commands)}
    for routine, mark in text_calls(analysis):
        (mode, function), name = mark.values, last_name(mark.detail)
        is_exposed = (routine.path, mark.line) in chosen if scan.tools else harness.sketch.is_handler(routine)
        writes = not set(mode).isdisjoint("wax+")
        severity: Severity | None = (
            None if is_exposed or (writes and _writes_talk(harness, routine, mark.line)) else "note"
        )
        if function.startswith("subprocess."):
            message = f"{name}() exchanges text with a process, with no encoding"
            yield Hit(routine.path, mark.line, message, 'Pass encoding="utf-8", errors="replace".', severity=severity)
        else:
            message = f"{name}() {'writes' if writes else 'reads'} text with no encoding"
            yield Hit(
                routine.path,
                mark.line,
                message,
                'Pass encoding="utf-8", or run `archscan fix`.',
                severity=severity,
                weight=writes,
            )


def _writes_talk(harness: Harness, routine: Routine, line: int) -> bool:
    """`json` escapes whatever is not ASCII, unless it is told not to."""
    said = terms([n for n in harness.nodes(routine) if n.line == line and isinstance(n, b.Call | b.With)]).union(
        words_of(routine.name)
    )
    is_escaped = calls_matching(routine, r"^json\.dump") and "ascii" not in said
    return not is_escaped and not said.isdisjoint(table("missing-encoding")["talk"])


def text_calls(analysis: Analysis) -> Iterator[tuple[Routine, Mark]]:
    """The marks whose call is shown to be the library's own, whatever else has its name."""
    paths = PathObjects(analysis)
    for routine, mark in analysis.marks(MARK):
        if not (function := mark.values[1]):
            is_shown = paths.is_called_on_path(routine, mark.detail, mark.line)
        elif (found := analysis.symbols.lookup_dotted(routine, mark.detail)) is None:
            # The built-in, unless `import *` from a library such as `os` has replaced it.
            pairs = analysis.imports.of_file[routine.path]
            is_shown = function == "open" and not any(each.name == "*" and to.external for each, to in pairs)
        else:
            is_shown = isinstance(found, External) and found.name == function
        if is_shown:
            yield routine, mark
