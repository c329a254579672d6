"""What a program loads from its own tree as it runs: data files, and modules that it finds by walking a folder."""

from __future__ import annotations

import json
import posixpath
import tomllib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from archscan.flow.atoms import Call, Frame, Value
from archscan.flow.models import says
from archscan.flow.program import Program
from archscan.link.resolver import Namespace
from archscan.link.symbols import Variable
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.values import Solver

_LARGEST_DATA_FILE = 200_000
_MOST_NODES = 20_000  # YAML's aliases can make a short file enormous.
_DATA_FILES = (".json", ".toml", ".yaml", ".yml")


def _mentioned(solver: Solver, node: b.Node, frame: Frame, depth: int = 3) -> Iterator[b.Node]:
    """The parts of an expression, and of those that its variables were made from."""
    for part in b.walk(node):
        yield part
        if type(part) is not b.Name or not depth:
            continue
        scope, bindings = solver.bindings(part, frame)
        if scope is None:
            symbol = solver.program.symbols.top_level(frame.code.routine.path, part.name)
            if isinstance(symbol, Variable):
                scope = solver.free(solver.program.code(symbol.scope))
                bindings = scope.code.index.bindings.get(symbol.name, [])
        for binding in bindings if scope else ():
            assert scope
            if binding.statement:
                yield from _mentioned(solver, binding.statement.node, scope, depth - 1)
                continue
            default = next((p.default for p in scope.code.body.parameters if p.name == binding.name), None)
            if default and scope.outer:
                yield from _mentioned(solver, default, scope.outer, depth - 1)
            for given in solver.arguments(scope).get(binding.name, ()):
                if isinstance(given, str):
                    yield b.Const(part.line, given)
                elif (inner := getattr(given, "node", None)) and (caller := getattr(given, "frame", None)):
                    yield from _mentioned(solver, inner, caller, depth - 1)


def _texts(solver: Solver, node: b.Node, frame: Frame) -> list[str]:
    parts = _mentioned(solver, node, frame.shadow or frame)
    return [part.value for part in parts if type(part) is b.Const and isinstance(part.value, str)]


def data_file(solver: Solver, call: Call) -> Value | None:
    """The contents of a file that the tree ships, if the call parses one."""
    program = solver.program
    names = [text.rpartition("/")[2] for text in _texts(solver, call.node, call.frame) if text.endswith(_DATA_FILES)]
    for path in (path for name in names for path in program.files_named.get(name, ())):
        if node := solver.once(("data", path), lambda path=path: literal_of(program, path, call.node.line)):  # type: ignore[misc]
            return solver.solve(node, solver.free(program.top(call.frame.code.routine.path)))
    return None


def literal_of(program: Program, path: str, line: int) -> b.Node | None:
    tree, budget = program.analysis.tree, iter(range(_MOST_NODES))
    text = tree.read_text(path) if tree.files[path].size <= _LARGEST_DATA_FILE else None

    def literal(data: Any) -> b.Node:
        if next(budget, None) is None:
            raise ValueError(path)
        if isinstance(data, dict):
            return b.Table(
                line, tuple(b.Pair(line, literal(key), setting(str(key), held)) for key, held in data.items())
            )
        if isinstance(data, list):
            return b.Items(line, tuple(map(literal, data)))
        return b.Const(line, data if isinstance(data, str | int | float | None) else str(data))

    def setting(key: str, data: Any) -> b.Node:
        """The user may have edited a mode or a switch."""
        is_switch = isinstance(data, str | bool) and (says(key, "granting") or says(key, "mode"))
        return b.Choice(line, b.Opaque(line), literal(data), b.Opaque(line)) if is_switch else literal(data)

    try:
        return literal(_parsed(path, text)) if text else None
    except (ValueError, RecursionError):
        return None


def _parsed(path: str, text: str) -> Any:
    if not path.endswith((".yaml", ".yml")):
        return json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(path) from error


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0].removesuffix("/__init__")


def dotted_name(path: str, variable: str) -> str:
    return (_stem(path) if variable == "__name__" else posixpath.dirname(path)).replace("/", ".")


def modules_named(program: Program, names: list[str]) -> list[Namespace]:
    endings = tuple("/" + name.strip("./").replace(".", "/") for name in names if name.strip("./"))
    paths = [path for path in program.symbols.routines if f"/{_stem(path)}".endswith(endings)] if endings else []
    return [program.symbols.imports.namespace_of(path) for path in paths if program.symbols.routines[path]]


def plug_ins(solver: Solver, call: Call) -> list[Namespace]:
    """The modules of the folder that a loader names, or else of those at and below the loader's own."""
    program, frame = solver.program, call.frame.shadow or call.frame
    path = frame.code.routine.path
    parts = [part for statement in frame.code.index.all_calls() for part in b.walk(statement.node)]
    words = {word for text in _texts(solver, call.node, frame) for word in text.replace("/", ".").split(".")}
    words |= {name for p in parts if type(p) is b.Attribute and p.name == "__path__" for name in b.chain(p).split(".")}
    modules = [other for other, routines in program.symbols.routines.items() if routines and other != path]
    modules = [other for other in modules if other not in program.set_aside and not other.endswith("/__init__.py")]
    named = [other for other in modules if posixpath.basename(posixpath.dirname(other)) in words - {""}]
    near = [other for other in modules if other.startswith(posixpath.dirname(path) + "/")]
    return [program.symbols.imports.namespace_of(other) for other in named or near]
