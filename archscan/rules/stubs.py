"""Functions that were named but never written."""

from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.flow.models import words_of
from archscan.flow.program import Program
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine, Type
from archscan.model import body as b
from archscan.model.facts import LITERAL, RETURNED, Function, Mark
from archscan.model.findings import Severity
from archscan.rules.queries import Harness
from archscan.rules.reading import last_name, pattern, strings_in, table
from archscan.rules.rule import Hit, rule

_MARK = "lint.stub"
_SAYS = {
    "empty": "has an empty body",
    "raises": "only raises that it is not implemented",
    "canned": "only gives a canned answer",
    "constant": "only returns a constant, with a note that work is left",
}


def mark_stubs(file: InspectedFile) -> Iterator[Mark]:
    idioms = table("stub")
    for index, function in enumerate(file.facts.functions):
        if not index or function.complexity > 1 or len(function.calls) > idioms["most-calls"]:
            continue
        if not all(pattern(idioms["idle-calls"]).search(callee) for callee, _ in function.calls):
            continue
        if _uses_state(function) or not (body := file.body(index)):
            continue
        remarks = _remarks(file, function)
        admits = bool(pattern(idioms["work-left"]).search(remarks)) and " handled by " not in remarks
        if (kind := _kind(function, body, remarks, admits=admits)) and _has_body(file, index):
            said = " ".join(strings_in(body.statements))
            is_command = _is_command(function.name)
            may_be_hook = kind == "empty" and not is_command and not _promises_work(function, remarks)
            excuses = (idioms[key] for key in ("deliberate", "optional")[: 1 + may_be_hook])
            # A command that is offered and then refuses is unfinished, whatever reason it gives its user.
            told = f"{_remarks_above(file, function)} {remarks} {'' if is_command else said}".lower()
            excused = any(pattern(excuse).search(told) for excuse in excuses)
            if may_be_hook and file.language.family in idioms["empty-is-idiom"]:
                is_main = "_".join(words_of(function.name)) in idioms["main-verbs"]
                excused = excused or bool(remarks.strip()) or not (is_main or function.qualname == function.name)
            stance = "admits" if admits else "excused" if excused else ""
            yield Mark(_MARK, index, function.line, kind, (stance,))


def _uses_state(function: Function) -> bool:
    own = {bound.target for bound in function.bindings if bound.value == LITERAL} | {table("stub")["declines"]}
    return any(
        "." in bound.target or (bound.target == RETURNED and "(" not in bound.value and bound.value not in own)
        for bound in function.bindings
    )


def _promises_work(function: Function, remarks: str) -> bool:
    """In `load_plugins`, "Load optional plugins" tells what is missing, and excuses nothing."""
    return function.qualname == function.name and words_of(remarks)[:1] == words_of(function.name)[:1]


def _has_body(file: InspectedFile, index: int) -> bool:
    """A declaration has none, and neither has one that exists only for a type checker or as a fallback."""
    function = file.facts.functions[index]
    node = file.root.named_descendant_for_byte_range(function.start, function.end)
    if node is None or node.has_error or not (node.child_by_field_name("body") or node.child_by_field_name("value")):
        return False
    while node is not None and node.type not in table("stub")["conditional-nodes"]:
        node = node.parent
    return node is None


def _remarks(file: InspectedFile, function: Function) -> str:
    """Its comments and docstring, to the end of its last line."""
    end = file.source.find(b"\n", function.end) % (len(file.source) + 1)
    source, code = file.source[function.start : end], file.code[function.start : end]
    if source == code:
        return ""
    return bytes(byte if kept == 32 else 32 for byte, kept in zip(source, code, strict=True)).decode("utf-8", "replace")


def _remarks_above(file: InspectedFile, function: Function) -> str:
    """The comment that ends on the line before it."""
    end = start = file.source.rfind(b"\n", 0, function.start) + 1
    while start:
        before = file.source.rfind(b"\n", 0, start - 1) + 1
        if not file.source[before:start].lstrip().startswith((b"#", b"/", b"*")) or file.code[before:start].strip():
            break
        start = before
    return file.source[start:end].decode("utf-8", "replace")


def _kind(function: Function, body: b.Body, remarks: str, *, admits: bool) -> str | None:
    idioms = table("stub")
    statements = [node for node in body.statements if not _discards(node)]
    must_answer = admits or (function.name in idioms["main-verbs"] and len(function.parameters) > 0)
    if not statements or (len(statements) == 1 and _returns_nothing(statements[0]) and must_answer):
        return "empty"
    nodes = list(b.walk(statements))
    if any(isinstance(node, b.Loop | b.If | b.Yield | b.FunctionValue | b.With) for node in nodes):
        return None
    if any(type(target) is not b.Name for node in nodes if isinstance(node, b.Assign) for target in node.targets):
        return None
    if any(isinstance(node, b.Operation) and node.operator not in ("+", "%") for node in nodes):
        return None
    named = {node.name for node in nodes if isinstance(node, b.Name | b.Attribute)}
    if not named.isdisjoint(idioms["raises"]):
        return "raises"
    if idioms["declines"] in named:
        is_operator = function.name.startswith("_") or not set(words_of(function.name)).isdisjoint(idioms["operators"])
        return None if is_operator else "canned"
    said = [text.lower().strip() for text in strings_in(tuple(statements)) if len(text) <= idioms["longest-answer"]]
    is_prose = not set(words_of(function.name)).isdisjoint(idioms["prose-words"])
    if not is_prose and any(pattern(idioms["canned"]).search(text) for text in said):
        return "raises" if isinstance(statements[-1], b.Raise) else "canned"
    if any(isinstance(node, b.Raise) for node in nodes) or not all(map(_is_constant, statements)):
        return None
    if _is_command(function.name) and len(statements) == 1:
        claims = any(pattern(idioms["claims-success"]).search(text) for text in said)
        if claims or _returns_nothing(statements[0]):
            return "canned" if claims else "empty"
    # A bare TODO beside a real value asks for a better one.
    return "constant" if admits and (not any(said) or len(words_of(remarks)) > 1) else None


def _discards(node: b.Node) -> bool:
    """`del x` and `_ = x` only quiet a linter."""
    if isinstance(node, b.Delete):
        return all(isinstance(target, b.Name) for target in node.targets)
    return isinstance(node, b.Assign) and [b.chain(target) for target in node.targets] == ["_"]


def _returns_nothing(node: b.Node) -> bool:
    value = node.value if isinstance(node, b.Return) else node
    return value is None or (isinstance(value, b.Const) and value.value is None)


def _is_constant(statement: b.Node) -> bool:
    """It uses no value but the functions that it calls."""
    nodes = list(b.walk(statement))
    callees = {id(part) for node in nodes if isinstance(node, b.Call) for part in b.walk(node.callee)}
    return not any(isinstance(node, b.Name) and id(node) not in callees for node in nodes)


@rule("stub", "error")
def stub(harness: Harness) -> Iterator[Hit]:
    """A function's body is empty, only raises "not implemented", or only gives a canned answer.

    It is an error in a tool or a command, and in an unfinished function that other code calls. It is a note in a
    leftover that nothing calls, and in a method that declines its part of an interface.

    Why it matters: the feature looks present, and does nothing when it is used.

    What to do: write the function, or remove it with whatever offers it. If doing nothing is the intent, say so in
    its docstring or a comment ("no-op", "optional hook").

    Not flagged: abstract methods, protocols and interfaces, overloads, base methods that a subclass overrides,
    optional hooks such as `on_start` and `close`, null objects, command groups, and fallbacks for a failed import.
    """
    analysis = harness.analysis
    for routine, mark in analysis.marks(_MARK):
        (stance,) = mark.values
        if analysis.facts[routine.path].problems or _is_declaration(analysis, routine) or stance == "excused":
            continue
        if stance != "admits" and mark.detail == "empty" and _is_optional(harness.sketch.program, routine):
            continue

        message = f"{routine.outline.qualname}() {_SAYS[mark.detail]}"
        weight = len(harness.graph.callers(routine))
        severity: Severity | None = (
            None if _is_offered(harness, routine) or _is_relied_on(harness, routine, mark) else "note"
        )
        remedy = "Write it, or remove it with whatever offers it."
        yield Hit(routine.path, mark.line, message, remedy, severity=severity, weight=weight)


def _is_offered(harness: Harness, routine: Routine) -> bool:
    outline = routine.outline
    if any(tool.path == routine.path and outline.line <= tool.line <= outline.end_line for tool in harness.scan.tools):
        return True
    roles = {word for name in outline.decorators for word in words_of(name)}
    roles.update(words_of(outline.owner)[-1:] if routine.name.lower() in table("stub")["main-verbs"] else ())
    is_display = routine.owner is not None and "tool" in words_of(routine.name)  # As `view.tool_result()` is.
    program, owner = harness.sketch.program, routine.owner
    is_unused = (
        owner and owner.bases and not (owner.subclasses or program.calling(owner.name) or program.passing(owner.name))
    )
    return (_is_command(routine.name) and not is_display and not is_unused) or not roles.isdisjoint(
        table("stub")["offered-as"]
    )


def _is_relied_on(harness: Harness, routine: Routine, mark: Mark) -> bool:
    """An empty body that admits nothing may be meant, and so may a refusal of one method of an interface."""
    owner = routine.owner
    if "admits" not in mark.values and (mark.detail == "empty" or (owner and (owner.bases or owner.external_bases))):
        return False
    return any(edge.exact for edge in harness.graph.callers(routine))


def _is_declaration(analysis: Analysis, routine: Routine) -> bool:
    idioms, owner = table("stub"), routine.owner
    aliases = {imported.alias: imported.name for imported in analysis.facts[routine.path].imports}
    decorators = (aliases.get(name) or name for name in routine.outline.decorators)
    if any(map(pattern(idioms["declaring-decorators"]).search, decorators)):
        return True
    if last_name(routine.outline.returns) in idioms["never-returns"]:
        return True
    if owner is None:
        return False
    if owner.outline.is_interface or any(last_name(base) in idioms["interfaces"] for base in owner.external_bases):
        return True
    below = owner.descendants()
    if any(_replaces(kind, routine) for kind in below):
        return True
    # A base with no subclass here is there for other code to extend.
    return not below and not owner.bases and pattern(idioms["base-classes"]).search(owner.name) is not None


def _replaces(kind: Type, routine: Routine) -> bool:
    """A subclass can also get the name from another base, or replace a property with a plain value."""
    if any(field.target == routine.name for field in kind.outline.fields):
        return True
    return any(base.methods.get(routine.name, routine) is not routine for base in kind.lineage())


def _is_optional(program: Program, routine: Routine) -> bool:
    """Whether doing nothing can be a whole implementation."""
    idioms, owner = table("stub"), routine.owner
    name = "_".join(words_of(routine.name))
    if routine.name == "_" or pattern(idioms["no-op-names"]).search(name):
        return True
    if _is_command(routine.name):
        return False
    is_hook = pattern(idioms["hooks"]).search(name) is not None or routine.name.startswith("__")
    # It stands in for one that another platform, or another class, has a use for.
    namesakes = program.symbols.methods_named if owner else program.functions_named
    files = program.analysis.facts if owner else program.symbols.imports.resolver(routine.path).siblings(routine.path)
    has_namesake = name not in idioms["main-verbs"] and any(
        other.path in files and other.outline.digest != routine.outline.digest and not other.outline.decorators
        for other in namesakes.get(routine.name, ())
    )
    if owner is None:
        is_nested = routine.parent is not None and routine.parent.index > 0
        return is_hook or has_namesake or (is_nested and not routine.outline.decorators)
    if (is_hook and routine.name != "__call__") or not set(words_of(owner.name)).isdisjoint(idioms["null-objects"]):
        return True
    if has_namesake or any(decorator.endswith((".setter", ".deleter")) for decorator in routine.outline.decorators):
        return True
    inherited = next((base.methods[routine.name] for base in owner.lineage()[1:] if routine.name in base.methods), None)
    if inherited is not None:
        # Emptying a method that was optional, or that worked, is a choice.
        is_abstract = any("abstract" in decorator for decorator in inherited.outline.decorators)
        return not (
            is_abstract or _only_raises(inherited) or (inherited.owner and inherited.owner.outline.is_interface)
        )
    outside = {last_name(base) for kind in owner.lineage() for base in kind.external_bases}
    return bool(outside - set(idioms["plain-bases"])) or bool(owner.subclasses) or "ABC" in outside


def _is_command(name: str) -> bool:
    return pattern(table("stub")["commands"]).search(name) is not None


def _only_raises(routine: Routine) -> bool:
    return any(last_name(callee) in table("stub")["raises"] for callee, _ in routine.outline.calls)
