"""Whether an expression is surely a `pathlib` path, by what is assigned, returned, passed and declared."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from archscan.link.analysis import Analysis
from archscan.link.entities import External, Routine, Type
from archscan.link.symbols import Symbol, Variable
from archscan.model import body as b
from archscan.rules.reading import last_name, nodes_of
from archscan.rules.rule import table

# A `Type` stands for its instances. Strings and None have no kind: no file call works on them, with or without a fix.
Kinds = frozenset[Type | Literal["path", "paths", "unknown"]]
_NOTHING: Kinds = frozenset()
_PATH: Kinds = frozenset({"path"})
_PATHS: Kinds = frozenset({"paths"})
_UNKNOWN: Kinds = frozenset({"unknown"})
_DEEPEST = 25
_MOST_STEPS = 2000  # For one question.


class PathObjects:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._symbols = analysis.symbols
        self._idioms = table("missing-encoding")["python"]["paths"]
        self._nodes: dict[Routine, list[b.Node]] = {}
        self._open: set[tuple[Routine, b.Node]] = set()
        self._steps = 0

    def is_called_on_path(self, routine: Routine, callee: str, line: int) -> bool:
        """Whether each call of the chain `callee` on this line is a method of a path."""
        self._steps = 0
        methods = (call.callee for call in self._calls(routine, callee) if call.line == line)
        return _union(self._kinds(routine, m.base) for m in methods if isinstance(m, b.Attribute)) == _PATH

    def _own_nodes(self, routine: Routine) -> list[b.Node]:
        if routine not in self._nodes:
            self._nodes[routine] = list(nodes_of(self._analysis.bodies(routine.path), routine.index))
        return self._nodes[routine]

    def _calls(self, routine: Routine, callee: str) -> list[b.Call]:
        return [
            node for node in self._own_nodes(routine) if isinstance(node, b.Call) and b.chain(node.callee) == callee
        ]

    def _kinds(self, routine: Routine, node: b.Node | None) -> Kinds:
        if node is None or isinstance(node, b.Const | b.Text) or (routine, node) in self._open:
            return _NOTHING
        self._steps += 1
        if len(self._open) == _DEEPEST or self._steps > _MOST_STEPS:
            return _UNKNOWN
        self._open.add((routine, node))
        found = self._evaluated(routine, node)
        self._open.remove((routine, node))
        return found

    def _evaluated(self, routine: Routine, node: b.Node) -> Kinds:
        match node:
            case b.Operation(operator="/"):  # What comes of it and has a file's methods takes an encoding.
                return _UNKNOWN if "__truediv__" in self._symbols.methods_named else _PATH
            case b.Operation(operator="or" | "and"):
                return _union(self._kinds(routine, operand) for operand in node.operands)
            case b.Choice():
                return self._kinds(routine, node.then) | self._kinds(routine, node.otherwise)
            case b.Await():
                return self._kinds(routine, node.value)
            case b.Items():
                return _collection(_union(self._kinds(routine, item) for item in node.items))
            case b.Comprehension():
                return _collection(self._kinds(routine, node.element))
            case b.Index():
                return _element(self._kinds(routine, node.base))
            case b.Slice():
                return self._kinds(routine, node.base)
            case b.Call():
                return self._result(routine, node)
            case b.Name() | b.Attribute() if isinstance(found := self._symbol(routine, node), Variable):
                return self._variable(found, node.line if found.scope is routine else 0)
            case b.Attribute():
                return _union(
                    self._member(kind, node.name, is_called=False) for kind in self._kinds(routine, node.base)
                )
        return _UNKNOWN

    def _symbol(self, routine: Routine, node: b.Node) -> Symbol | None:
        return self._symbols.lookup_dotted(routine, b.chain(node))

    def _is_path_class(self, found: Symbol | None) -> bool:
        return isinstance(found, External) and re.fullmatch(self._idioms["made-by"], found.name) is not None

    def _result(self, routine: Routine, call: b.Call) -> Kinds:
        found = self._symbol(routine, call.callee)
        if self._is_path_class(found):
            return _PATH
        if isinstance(found, Type):
            return frozenset({found})
        if isinstance(found, Routine):
            return self._returned(found)
        if isinstance(method := call.callee, b.Attribute):
            return _union(self._member(kind, method.name, is_called=True) for kind in self._kinds(routine, method.base))
        copies = found is None and b.chain(call.callee) in ("sorted", "list", "tuple", "set", "reversed")
        return self._kinds(routine, call.arguments[0]) if copies and call.arguments else _UNKNOWN

    def _member(self, kind: Type | str, name: str, *, is_called: bool) -> Kinds:
        if not isinstance(kind, Type):
            gives = {True: ("methods", "listings"), False: ("attributes", "sequences")}[is_called]
            one, many = (kind == "path" and name in self._idioms[key] for key in gives)
            return _PATH if one else _PATHS if many else _UNKNOWN
        family = [*kind.lineage(), *kind.descendants()]
        if methods := [each.methods[name] for each in family if name in each.methods]:
            is_property = all(any("property" in chain for chain in each.outline.decorators) for each in methods)
            return _union(map(self._returned, methods)) if is_called != is_property else _UNKNOWN
        found = [] if is_called else [kinds for each in family for kinds in self._field(each, name)]
        return _union(found) if found else _UNKNOWN

    def _field(self, owner: Type, name: str) -> Iterator[Kinds]:
        for field in (field for field in owner.outline.fields if field.target == name):
            if field.annotation:  # A record's field is set by whoever makes one.
                yield self._declared(owner.parent, field.annotation) or _UNKNOWN
            else:
                yield from self._assigned(owner.parent, name)
        for method in owner.methods.values():
            target = f"{method.outline.receiver}.{name}"
            for annotation in {binding.annotation for binding in method.outline.bindings if binding.target == target}:
                yield self._declared(method, annotation) or _union(self._assigned(method, target))

    def _returned(self, routine: Routine) -> Kinds:
        if declared := self._declared(routine, routine.outline.returns):
            return declared
        nodes = self._own_nodes(routine)
        is_wrapped = any(not re.search("property|method|cache", chain) for chain in routine.outline.decorators)
        if is_wrapped or not nodes or any(isinstance(node, b.Yield) for node in nodes):
            return _UNKNOWN
        return _union(self._kinds(routine, node.value) for node in nodes if isinstance(node, b.Return))

    def _declared(self, scope: Routine, annotation: str) -> Kinds:
        """Nothing unless the annotation allows only paths, collections of them, or classes of the tree."""
        names = re.findall(r"\w[\w.]*", annotation)
        found = _NOTHING
        for name in (name for name in names if last_name(name) not in self._idioms["no-kind"]):
            symbol = self._symbols.lookup_dotted(scope, name)
            if self._is_path_class(symbol):
                found |= _PATH
            elif isinstance(symbol, Type):
                found |= {symbol}
            elif last_name(name).lower() not in self._idioms["collections"]:
                return _NOTHING
        is_collection = any(last_name(name).lower() in self._idioms["collections"] for name in names)
        return _collection(found) if is_collection else found

    def _variable(self, variable: Variable, line: int) -> Kinds:
        scope, name = variable
        if scope.owner and name == scope.outline.receiver:
            return frozenset({scope.owner})
        bindings = self._symbols.variables(scope).get(name, ())
        if declared := _union(self._declared(scope, each.annotation) for each in bindings if each.target == name):
            return declared
        found = _union(self._assigned(scope, name))
        if not scope.index:
            routines = self._symbols.routines[scope.path]
            setters = (
                r for r in routines if any((e.target, e.annotation) == (name, "global") for e in r.outline.bindings)
            )
            return found | _union(kinds for setter in setters for kinds in self._assigned(setter, name))
        body = self._analysis.body(scope)
        if body is None:
            return _UNKNOWN
        # After `path = Path(path)`, the parameter's own value is gone.
        above = (node for node in body.statements if isinstance(node, b.Assign) and node.line < line)
        if any(b.chain(target) == name for node in above for target in node.targets):
            return found
        places = (place for place, parameter in enumerate(body.parameters) if parameter.name == name)
        return found | _union(kinds for place in places for kinds in self._passed(scope, body.parameters, place))

    def _assigned(self, scope: Routine, target: str) -> Iterator[Kinds]:
        for node in self._own_nodes(scope):
            if isinstance(node, b.Assign):
                for each in node.targets:
                    if b.chain(each) == target:
                        yield self._kinds(scope, node.value)
                    elif _unpacks_into(each, target):
                        yield _UNKNOWN
            elif isinstance(node, b.Loop | b.Clause) and node.target:
                if b.chain(node.target) == target:
                    yield _element(self._kinds(scope, node.source))
                elif _unpacks_into(node.target, target):
                    yield _UNKNOWN
            elif isinstance(node, b.Lambda) and any(parameter.name == target for parameter in node.parameters):
                yield _UNKNOWN
            elif isinstance(node, b.Call) and b.chain(node.callee) in (f"{target}.append", f"{target}.add"):
                yield _collection(_union(self._kinds(scope, argument) for argument in node.arguments))
            elif isinstance(node, b.Call) and b.chain(node.callee) in (f"{target}.extend", f"{target}.insert"):
                yield self._kinds(scope, node.arguments[0]) if len(node.arguments) == 1 else _UNKNOWN

    def _passed(self, routine: Routine, parameters: tuple[b.Argument, ...], place: int) -> Iterator[Kinds]:
        """What every call of that name passes. A function that is handed on can be given anything."""
        name = routine.owner.name if routine.owner and routine.name == "__init__" else routine.name
        callers, parameter = self._callers[name], parameters[place]
        is_plain = not any(each.gathers for each in parameters[: place + 1]) and not routine.outline.decorators
        if not callers or not is_plain or name in self._handed_on or (routine.owner and routine.owner.subclasses):
            yield _UNKNOWN
            return
        for caller, callee in callers:
            for call in self._calls(caller, callee):
                if any(isinstance(each, b.Spread) for each in call.arguments) or not all(p.key for p in call.keywords):
                    yield _UNKNOWN
                elif given := call.keyword(parameter.name) or next(iter(call.arguments[place:]), None):
                    yield self._kinds(caller, given)
                else:
                    yield self._kinds(routine.parent or routine, parameter.default)

    @cached_property
    def _callers(self) -> dict[str, set[tuple[Routine, str]]]:
        found = defaultdict(set)
        for routine in self._symbols.all_routines():
            for callee, _ in routine.outline.calls:
                found[last_name(callee)].add((routine, callee))
        return found

    @cached_property
    def _handed_on(self) -> set[str]:
        """With the names that are imported under another."""
        routines, files = self._symbols.all_routines(), self._analysis.facts.values()
        names = {last_name(chain) for routine in routines for chain in routine.outline.references}
        names |= {last_name(e.value) for r in routines for e in r.outline.bindings if not e.value.endswith("()")}
        return names | {each.name for file in files for each in file.imports if each.name and each.alias != each.name}


def _union(parts: Iterable[Kinds]) -> Kinds:
    found = _NOTHING
    for part in parts:
        if "unknown" in part:
            return _UNKNOWN
        found |= part
    return found


def _collection(elements: Kinds) -> Kinds:
    return _PATHS if elements == _PATH else _UNKNOWN if elements else _NOTHING


def _element(collection: Kinds) -> Kinds:
    return _PATH if collection == _PATHS else _UNKNOWN


def _unpacks_into(pattern: b.Node, target: str) -> bool:
    return isinstance(pattern, b.Items) and any(b.chain(part) == target for part in b.walk(pattern.items))
