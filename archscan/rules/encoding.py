"""Text that is read or written in whatever encoding the machine prefers."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tree_sitter import Node

from archscan.extract.languages import load_object
from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.link.entities import External, Routine
from archscan.model import body as b
from archscan.model.facts import Mark
from archscan.model.scan import Scan
from archscan.rules.reading import imported_names, last_name, nodes_of, pattern, qualified, text_of, words
from archscan.rules.rule import Hit, rule, table

MARK = "lint.encoding"


def mark_text_calls(file: InspectedFile) -> Iterator[Mark]:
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
                    form = "function" if named else "path" if _opens_made_path(file, index, callee) else "method"
                    yield Mark(MARK, index, call.line, callee, (mode, form))


def _scope(file: InspectedFile, index: int) -> Iterator[b.Node]:
    """A function's own nodes, and the constants of its module."""
    yield from nodes_of(file, index)
    for node in nodes_of(file, 0) if index else ():
        if isinstance(node, b.Assign) and all(b.chain(target).isupper() for target in node.targets):
            yield node


def _opens_made_path(file: InspectedFile, index: int, callee: str) -> bool:
    """Type inference loses a path that came from `a / b` or from listing a folder."""
    receiver, _, method = callee.rpartition(".")
    if method != "open":
        return False
    code = file.function_code(index) if receiver.isidentifier() and not receiver.isupper() else file.code
    made = table("missing-encoding")[file.language.family]["made-path"].replace("NAME", re.escape(receiver))
    return re.search(made, code.decode("utf-8", "replace")) is not None


def _calls_named(file: InspectedFile, index: int, name: str) -> Iterator[Node]:
    function = file.facts.functions[index]
    for found in re.compile(re.escape(name.encode()) + rb"\s*\(").finditer(file.code, function.start, function.end):
        if re.match(rb"\w", file.code[found.start() - 1 : found.start()]):
            continue
        node = file.root.named_descendant_for_byte_range(*found.span())
        if node and node.type in file.language.chains.calls:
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
    if "needs" in shape and call.keyword(shape["needs"]) is None:
        return None
    given = _argument(call, "mode", shape["mode"]) if "mode" in shape else None
    modes = [shape["default"]] if given is None else _possible_texts(given, [] if text_of(given) else list(scope))
    is_text = pattern(r"[rwax+]*t[rwax+]*" if shape.get("binary-unless-t") else r"[rwaxt+]{1,3}").fullmatch
    return modes[0] if modes and all(mode and is_text(mode) for mode in modes) else None


def _possible_texts(node: b.Node, scope: list[b.Node]) -> list[str | None]:
    if isinstance(node, b.Choice):
        return _possible_texts(node.then, scope) + _possible_texts(node.otherwise, scope)
    if isinstance(node, b.Name) and not any(isinstance(a, b.Argument) and a.name == node.name for a in scope):
        assigned = (a for a in scope if isinstance(a, b.Assign) and node.name in map(b.chain, a.targets))
        return [text for assignment in assigned for text in _possible_texts(assignment.value, [])] or [None]
    return [text_of(node)]


@rule("missing-encoding", "warning")
def missing_encoding(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A text file is opened, read or written with no encoding.

    Why it matters: Python then uses the machine's locale. On Windows, the first emoji or CJK character in a
    model's reply raises UnicodeEncodeError, and a UTF-8 file is misread.

    What to do: pass `encoding="utf-8"`. `archscan fix` does so.

    Not flagged: binary modes, a mode or `**options` that is only known at run time, and other things named `open`.
    """
    for routine, mark in analysis.marks(MARK):
        if is_file_call(analysis, routine, mark):
            writes = not set(mark.values[0]).isdisjoint("wax+")
            message = f"{last_name(mark.detail)}() {'writes' if writes else 'reads'} text with no encoding"
            yield Hit(routine.path, mark.line, message, 'Pass encoding="utf-8", or run `archscan fix`.', weight=writes)


def is_file_call(analysis: Analysis, routine: Routine, mark: Mark) -> bool:
    callee, (mode, form) = mark.detail, mark.values
    if form == "path":
        return True
    found = analysis.inference.chain(routine, callee)
    if not all(isinstance(entity, External) for entity in found):
        return False
    idioms = table("missing-encoding")[analysis.language(routine.path).family]
    known = [entity.name for entity in found if isinstance(entity, External)]
    if form == "function":
        return any(name in idioms["functions"] for name in known)
    receiver, _, method = callee.rpartition(".")
    if any(pattern(idioms["path-types"]).search(name) for name in known):
        return True
    if any(pattern(idioms["other-types"]).search(name.rpartition(".")[0]) for name in known):
        return False
    if any(_is_other_path(resolution.external, idioms) for _, resolution in analysis.imports.of_file[routine.path]):
        return False
    # Of an unknown type: `a / b` has no name, and otherwise the name or the method must speak of a file.
    named_as_path = receiver == "?" or not set(words(last_name(receiver))[-1:]).isdisjoint(idioms["path-words"])
    if method in analysis.symbols.methods_named:
        return named_as_path
    return named_as_path or method != "open" or mode != "r"


def _is_other_path(name: str | None, idioms: dict[str, Any]) -> bool:
    """A library's own path class may well default to UTF-8."""
    return name is not None and name.endswith("Path") and not pattern(idioms["path-types"]).search(name)
