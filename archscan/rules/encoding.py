"""Text that is read or written in whatever encoding the machine prefers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from archscan.flow.atoms import MODEL
from archscan.flow.destinations import destinations
from archscan.flow.origins import origins
from archscan.flow.sketch import Sketch
from archscan.link.entities import External, Routine
from archscan.model import body as b
from archscan.model.findings import Severity
from archscan.rules.python.manifests import leaves_out_windows
from archscan.rules.queries import Harness, calls_matching, terms, title_words
from archscan.rules.reading import last_name, nodes_of, pattern, table, text_of
from archscan.rules.rule import Hit, rule
from archscan.rules.tracing import PathObject

_PLAIN_IMPORT = ("import ", "from ")


class PlainText(NamedTuple):
    """A library's call that surely handles text, and surely has no encoding."""

    routine: Routine
    call: b.Call
    function: str  # Its full name; empty for a path's method.
    shape: dict[str, Any]
    mode: str


@rule("missing-encoding", "warning")
def missing_encoding(harness: Harness) -> Iterator[Hit]:
    """A text file, or the output of a subprocess in text mode, is read or written with no encoding.

    In a harness it is a warning where the model chooses the file or the command, or the text comes from the
    conversation or goes into it. It is a note elsewhere, where `errors` keeps a read from failing, and where the text
    is likely to be ASCII: a constant, a credential, a system or ignore file, and JSON, TOML or YAML unless the module
    writes it unescaped. Files are notes too in a project whose classifiers leave out Windows, or that needs a module
    such as `termios`.

    Why it matters: Python then uses the machine's locale. On Windows, the first emoji or CJK character in a
    model's reply raises UnicodeEncodeError, and UTF-8 text is misread.

    What to do: pass `encoding="utf-8"`. `archscan fix` does so for files.

    Not flagged: binary modes, a mode or `**options` that is only known at run time, and a method named `open`,
    `read_text` or `write_text` of anything that is not shown to be a path.
    """
    files = (effect for effect in harness.effects if effect.event.kind != "process" and effect.event.origin & MODEL)
    chosen = {(event.site.path, event.site.line) for _, event, _ in (*harness.commands, *files)}
    # There the locale is UTF-8, though a process can still print bytes that are not.
    is_posix = leaves_out_windows(harness.analysis.tree) or _needs_posix(harness)
    for routine, call, function, _, mode in text_calls(harness.sketch):
        writes = not set(mode).isdisjoint("wax+")
        is_grave = (routine.path, call.line) in chosen if harness.scan.tools else harness.sketch.is_handler(routine)
        if function.startswith("subprocess."):
            does, remedy = "exchanges text with a process,", 'Pass encoding="utf-8", errors="replace".'
        else:
            does, remedy = f"{'writes' if writes else 'reads'} text", 'Pass encoding="utf-8", or run `archscan fix`.'
            is_grave = not is_posix and _may_be_unicode(harness, routine, call, is_chosen=is_grave, writes=writes)
        message = f"{last_name(b.chain(call.callee))}() {does} with no encoding"
        severity: Severity | None = None if is_grave and (writes or not _is_on(call.keyword("errors"))) else "note"
        yield Hit(routine.path, call.line, message, remedy, severity=severity, weight=writes)


def _needs_posix(harness: Harness) -> bool:
    """Whether a module that is always loaded imports one that Windows lacks. An indented import may be optional."""
    analysis, lacking = harness.analysis, table("missing-encoding")["posix-modules"]
    lines = (
        (path, each.line) for path, facts in analysis.facts.items() for each in facts.imports if each.module in lacking
    )
    users = {path for path, line in lines if harness.line(path, line).startswith(_PLAIN_IMPORT)}
    into = [edge for edge in analysis.edges if edge.target in users and edge.kind != "type"]
    optional = {edge.target for edge in into if not harness.line(edge.source, edge.line).startswith(_PLAIN_IMPORT)}
    return any(edge.target not in optional for edge in into)


def _may_be_unicode(harness: Harness, routine: Routine, call: b.Call, *, is_chosen: bool, writes: bool) -> bool:
    idioms, sketch = table("missing-encoding"), harness.sketch
    is_whole = last_name(b.chain(call.callee)) == "write_text"
    if is_whole and call.arguments and (constant := text_of(call.arguments[0])) is not None:
        return not constant.isascii()
    if not terms([call.callee, *call.arguments[: not is_whole]]).isdisjoint(idioms["ascii-files"]):
        return False
    data = calls_matching(routine, idioms["data"])
    if call.line in data or (data and not is_chosen):
        # These libraries escape whatever is not ASCII, unless they are told not to.
        fellows = [routine] if writes else harness.analysis.symbols.routines[routine.path]
        if not any(harness.terms(fellow) & {"ascii", "unicode"} for fellow in fellows):
            return False
        is_chosen = writes
    if is_chosen or (not harness.scan.tools and harness.scan.summary.loc < idioms["fewest-lines"]):
        return True
    if not (title_words(routine) | terms(call)).isdisjoint(idioms["conversation"]):
        return True
    if not writes:
        return sketch.is_handler(routine) or any(
            end in idioms["read-into"] for end, _ in destinations(sketch, routine, call)
        )
    outer = list(harness.enclosing(routine, call))[1:2]
    # A file that a `with` opens is written only within it.
    nodes = b.walk(outer) if b.With in map(type, outer) else harness.nodes(routine)
    outputs = [call] if is_whole else [node for node in nodes if type(node) is b.Call and "write" in terms(node.callee)]
    texts = (output.arguments[0] for output in outputs if output.arguments)
    return any(start in idioms["written-from"] for start, _ in origins(sketch, routine, *texts))


def text_calls(sketch: Sketch) -> Iterator[PlainText]:
    analysis, idioms = sketch.program.analysis, table("missing-encoding")
    usual = {*idioms["methods"], *map(last_name, idioms["functions"])}
    for path, facts in analysis.facts.items():
        names = usual | {each.alias for each in facts.imports if each.name in usual}
        for routine in analysis.symbols.routines[path] if facts.language == "python" else ():
            chains = (chain for chain, _ in routine.outline.calls if chain.rpartition(".")[2] in names)
            known = {chain: found for chain in chains if (found := _library_call(sketch, routine, chain))}
            for call in nodes_of(analysis.bodies(path), routine.index) if known else ():
                if type(call) is b.Call and (found := known.get(b.chain(call.callee))):
                    function, shape = found
                    mode = _text_mode(sketch, routine, call, shape)
                    if mode and (function or _is_on_path(sketch, routine, call)):
                        yield PlainText(routine, call, function, shape, mode)


def _library_call(sketch: Sketch, routine: Routine, chain: str) -> tuple[str, dict[str, Any]] | None:
    idioms, symbols = table("missing-encoding"), sketch.program.symbols
    found = symbols.lookup_dotted(routine, chain)
    function = found.name if isinstance(found, External) else ""
    # The built-in, unless `import *` from a library such as `os` has replaced it.
    if chain == "open" and found is None:
        pairs = symbols.imports.of_file[routine.path]
        function = "" if any(each.name == "*" and to.external for each, to in pairs) else chain
    if function in idioms["functions"]:
        return function, idioms["functions"][function]
    return ("", idioms["methods"][name]) if "." in chain and (name := last_name(chain)) in idioms["methods"] else None


def _is_on_path(sketch: Sketch, routine: Routine, call: b.Call) -> bool:
    return type(call.callee) is b.Attribute and PathObject(sketch).facts(routine, call.callee.base) == {"path"}


def _argument(call: b.Call, name: str, shape: dict[str, Any]) -> b.Node | None:
    return call.keyword(name) or next(iter(call.arguments[shape.get(name, len(call.arguments)) :]), None)


def _text_mode(sketch: Sketch, routine: Routine, call: b.Call, shape: dict[str, Any]) -> str | None:
    if b.Spread in map(type, call.arguments) or any(pair.key is None for pair in call.keywords):
        return None
    needs = (any(_is_on(call.keyword(name)) for name in names) for names in shape.get("needs", ()))
    if _is_on(_argument(call, "encoding", shape)) or not all(needs):
        return None
    given = _argument(call, "mode", shape) if "mode" in shape else None
    modes = [shape["default"]] if given is None else _possible_texts(sketch, routine, given)
    is_text = pattern(r"[rwax+]*t[rwax+]*" if shape.get("binary-unless-t") else r"[rwaxt+]{1,3}").fullmatch
    return modes[0] if all(mode and is_text(mode) for mode in modes) else None


def _is_on(value: b.Node | None) -> bool:
    if type(value) is b.Const:
        return bool(value.value)
    return value is not None and last_name(b.chain(value)) not in ("DEVNULL", "STDOUT")


def _possible_texts(sketch: Sketch, routine: Routine, node: b.Node) -> list[str | None]:
    """Of a constant, a choice of constants, or a local variable or a module's constant that was given such."""
    values: list[b.Node | None] = [node]
    if type(node) is b.Name:
        scope = sketch.scope(sketch.program.top(routine.path).routine if node.name.isupper() else routine)
        values = [bound.statement.node if bound.statement else None for bound in scope.reaching(node)] or values
    return [text_of(each) for v in values for each in ((v.then, v.otherwise) if type(v) is b.Choice else [v])]
