"""Python names that nothing defines, as pyflakes finds them."""

import ast
import re
import warnings
from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.model.errors import suggestion
from archscan.model.facts import Mark
from archscan.rules.python.features import downgraded, features_of
from archscan.rules.python.manifests import target_version
from archscan.rules.queries import Harness
from archscan.rules.rule import Hit, rule
from archscan.rules.suppression import joined

MARK = "lint.undefined"
_GIVEN = "lint.builtin"
# Built-ins of a later Python than the one that may run archscan.
_NEWER = ("PythonFinalizationError", "ImportCycleError", "frozendict", "sentinel")
_MAKES_NAMES = rb"\bglobals\(\)\s*(\.(update|setdefault)\(|\[.*\]\s*=[^=])|\bexec\(.*\bglobals\(\)|(?m:^exec\()"
_GIVES_BUILTIN = rb"""builtins\.(\w+)\s*=[^=]|setattr\(\s*builtins,\s*["'](\w+)|gettext\.(?:\w+\(.*\)\.)?install\("""
_UNSET, _ONLY_A_TYPE, _ANNOTATION = "unset", "type", "annotation"
_LAZY_ANNOTATIONS = 14  # From this Python on, no annotation runs with its definition.


def mark_undefined(file: InspectedFile) -> Iterator[Mark]:
    if file.language.family != "python":
        return
    for given in re.finditer(_GIVES_BUILTIN, file.code):
        yield Mark(_GIVEN, 0, 1, (given[1] or given[2] or b"_").decode())
    if re.search(_MAKES_NAMES, file.code):
        return
    from pyflakes import checker, messages

    try:
        module, known = _parsed(file)
        found = checker.Checker(module, file.facts.path, builtins=[*_NEWER, *known], withDoctest=False).messages
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # The first is for `syntax-error` to report.
    faults = [each for each in found if isinstance(each, messages.UndefinedName | messages.UndefinedLocal)]
    kinds = _kinds_of_place(module) if faults else {}
    carried = set(_carried_by_loops(module)) if faults else set()
    for fault in faults:
        if (fault.lineno, fault.col) in carried:
            continue
        kind = _UNSET if isinstance(fault, messages.UndefinedLocal) else kinds.get((fault.lineno, fault.col), "")
        yield Mark(MARK, 0, fault.lineno, fault.message_args[0], (kind,))


def _parsed(file: InspectedFile) -> tuple[ast.Module, list[str]]:
    """Syntax that is too new for this Python is rewritten, which drops the names that it binds."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(file.source.decode()), []
        except SyntaxError:
            features = features_of(file.source, file.root)
            binding = (edit for each in features if "type" in each.name for edit in each.edits)
            dropped = b" ".join(file.source[edit.start : edit.end] for edit in binding)
            module = ast.parse(downgraded(file.source, features).decode())
    # A `type` statement has become `_ = value`, whose value must still be read late.
    for node in ast.walk(module):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "_":
            node.value = ast.copy_location(ast.Lambda(ast.arguments([], [], None, [], [], None, []), node.value), node)
    return module, re.findall(r"\w+", dropped.decode())


def _carried_by_loops(module: ast.Module) -> Iterator[tuple[int, int]]:
    """The reads of what a loop sets further down, behind a flag that it sets too. pyflakes sees only the first pass."""
    for loop in (node for node in ast.walk(module) if isinstance(node, ast.For | ast.AsyncFor | ast.While)):
        inside = [node for statement in loop.body for node in ast.walk(statement)]
        names = [node for node in inside if isinstance(node, ast.Name)]
        last_set = {name.id: name.lineno for name in names if isinstance(name.ctx, ast.Store)}
        later = {id(name): name for name in names if last_set.get(name.id, 0) > name.lineno}
        for branch in inside:
            if isinstance(branch, ast.If) and not later.keys().isdisjoint(map(id, ast.walk(branch.test))):
                reads = (later.get(id(node)) for part in (*branch.body, *branch.orelse) for node in ast.walk(part))
                yield from ((read.lineno, read.col_offset) for read in reads if read)


def _kinds_of_place(module: ast.Module) -> dict[tuple[int, int], str]:
    """The places in annotations and under `if TYPE_CHECKING:`, by whether Python evaluates them."""
    futures = (node for node in module.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    is_postponed = any(alias.name == "annotations" for node in futures for alias in node.names)
    annotations: list[ast.AST] = []
    idle: list[ast.AST] = []
    for node in ast.walk(module):
        annotations += filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None)))
        if isinstance(node, ast.Constant):
            idle.append(node)
        elif isinstance(node, ast.If) and isinstance(node.test, ast.Name | ast.Attribute):
            idle += node.body if ast.unparse(node.test).endswith("TYPE_CHECKING") else ()
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            idle += (each.annotation for each in ast.walk(node) if isinstance(each, ast.AnnAssign))
    return {
        (node.lineno, node.col_offset): kind
        for kind, roots in ((_ONLY_A_TYPE if is_postponed else _ANNOTATION, annotations), (_ONLY_A_TYPE, idle))
        for root in roots
        for node in ast.walk(root)
        if isinstance(node, ast.expr)
    }


@rule("undefined-name", "error")
def undefined_name(harness: Harness) -> Iterator[Hit]:
    """Python code uses a name that is not defined, or a local variable before it is set.

    A file gets one finding for each name, which is a note in an annotation that never runs. pyflakes does the check,
    which a plain scan skips.

    Why it matters: the line raises NameError. Behind a catch-all, a tool can fail on every call and nobody sees why.

    What to do: import or define the name, or correct its spelling.

    Not flagged: a name under a handler for NameError, one that an earlier pass of a loop may have set or that the tree
    adds to `builtins`, and a file that has `import *` or makes names through `globals()`.
    """
    return joined(harness.analysis, "undefined-name", _uses(harness.analysis), "uses it too")


def _uses(analysis: Analysis) -> Iterator[Hit]:
    given = {mark.detail for _, mark in analysis.marks(_GIVEN)}
    seen = set()
    for routine, mark in sorted(analysis.marks(MARK), key=lambda pair: (pair[1].values, pair[1].line)):
        path, name, (kind,) = routine.path, mark.detail, mark.values
        if name in given or (kind == _ONLY_A_TYPE and (path, name) in seen):
            continue
        if kind == _ANNOTATION and (target_version(analysis, path) or 0) >= _LAZY_ANNOTATIONS:
            continue
        seen.add((path, name))
        if kind == _UNSET:
            remedy = "Declare it `global` or `nonlocal`, or give the local variable another name."
            yield Hit(path, mark.line, f"`{name}` is read before this function sets its own `{name}`", remedy)
        elif kind == _ONLY_A_TYPE:
            message = f"the type `{name}` is not defined"
            yield Hit(path, mark.line, message, _remedy(analysis, path, name), severity="note")
        else:
            yield Hit(path, mark.line, f"`{name}` is not defined", _remedy(analysis, path, name))


def _remedy(analysis: Analysis, path: str, name: str) -> str:
    for other, facts in analysis.facts.items():
        if other != path and facts.language == "python" and facts.functions:
            if name in analysis.symbols.routines[other][0].defines:
                return f"Import it from {other}."
            if any(imported.alias == name for imported in facts.imports):
                return f"Import it, as {other} does."
    return suggestion(name, analysis.symbols.routines[path][0].defines, "Import or define it.")
