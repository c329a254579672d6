"""Who calls whom in the whole tree. Every edge is exact or guessed, and what could not be followed is counted.

The solver answers one question well, at a price that not every call can pay. This goes by names, declared types and
assignments alone, and reads no body.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from archscan.flow.models import keys, methods
from archscan.flow.program import Program, holds_many, owner_of
from archscan.link.analysis import Analysis
from archscan.link.entities import External, Routine, Type
from archscan.link.resolver import Namespace
from archscan.link.symbols import Symbol, Variable
from archscan.model.facts import LITERAL, RETURNED, Binding
from archscan.model.scan import CallSummary

Certainty = Literal["exact", "guessed", "external", "unresolved"]
_STEPS = re.compile(r"\(\)|\[\]|[^.(\[]+").findall
_TYPE_NAMES = re.compile(r"[^\W\d][\w.]*").findall
_ANY_TYPE = frozenset({"Any", "any", "object", "unknown", "interface", "T", "TypeAlias"})
# Library functions whose result is whatever they were given.
_PASSES_ON = frozenset({"getattr", "cast", "copy", "deepcopy", "replace", "partial", "result", "wait_for", "run"})
_MOST_GUESSES = 4
_MOST_IN_FAMILY = 50
_MOST_VALUES = 200
_DEEPEST = 60


class CallEdge(Struct, frozen=True):
    caller: Routine
    target: Routine
    line: int
    exact: bool  # Otherwise one of several candidates, a match by name, a decorator or a callback.


class _Instance(NamedTuple):
    kind: Type
    is_exact: bool = False  # Of this very class, so that no override applies.


class _Many(NamedTuple):
    """A container of these, or a container's method that gives them."""

    elements: _Values


_Value = Routine | Type | _Instance | _Many | External | Namespace
_Values = tuple[_Value, ...]  # None at all means unknown.
_Bound = tuple[Routine, Binding]


def calls_of(analysis: Analysis) -> CallGraph:
    return analysis.shared(CallGraph)


class CallGraph:
    def __init__(self, analysis: Analysis) -> None:
        self._program, self._symbols = analysis.shared(Program), analysis.symbols
        self._known: dict[Hashable, _Values] = {}
        self._depth = 0
        self._callees: dict[Routine, list[CallEdge]] = {}
        self._callers: dict[Routine, list[CallEdge]] = {}
        tally: Counter[str] = Counter()
        for routine in self._symbols.all_routines():
            edges = self._callees[routine] = [*self._calls(routine, tally), *self._hand_overs(routine)]
            for edge in edges:
                self._callers.setdefault(edge.target, []).append(edge)
        self.summary = CallSummary(**tally)

    def callees(self, routine: Routine) -> list[CallEdge]:
        return self._callees[routine]

    def callers(self, routine: Routine) -> list[CallEdge]:
        return self._callers.get(routine, [])

    def resolve(self, scope: Routine, chain: str) -> tuple[Certainty, tuple[Routine, ...]]:
        receiver, dot, name = chain.rpartition(".")
        if dot and name not in self._member_names and name[-1:] not in "])*":
            return "external", ()
        values = self.values(scope, chain)
        if targets := tuple(dict.fromkeys(target for value in values for target in self._run_by(value))):
            return "exact" if len(values) == 1 and not chain.endswith(("[]", "*")) else "guessed", targets
        if any(isinstance(value, Type) for value in values):
            return "exact", ()
        if any(isinstance(value, External | _Many) for value in values):
            return "external", ()
        guesses = self._guess(receiver.rpartition(".")[2], name) if dot else ()
        return "guessed" if guesses else "unresolved", guesses

    def _calls(self, routine: Routine, tally: Counter[str]) -> Iterator[CallEdge]:
        resolved = {chain: self.resolve(routine, chain) for chain in dict(routine.outline.calls)}
        for chain, line in routine.outline.calls:
            certainty, targets = resolved[chain]
            tally[certainty] += 1
            for target in targets:
                yield CallEdge(routine, target, line, certainty == "exact")

    def _hand_overs(self, routine: Routine) -> Iterator[CallEdge]:
        """Functions that it passes on or is wrapped by, which are probably called."""
        outline = routine.outline
        chains = [chain for chain in outline.references if chain.rpartition(".")[2] in self._program.function_names]
        chains += (chain.removesuffix("()") for chain in outline.decorators)
        values = (value for chain in chains for value in self.values(routine, chain))
        return (CallEdge(routine, value, outline.line, exact=False) for value in values if isinstance(value, Routine))

    def _run_by(self, value: _Value) -> list[Routine]:
        called = self._member(value, "__call__") if isinstance(value, _Instance) else (value,)
        routines = (self._program.constructor(found) if isinstance(found, Type) else found for found in called)
        return [routine for routine in routines if isinstance(routine, Routine)]

    def _guess(self, holder: str, method: str) -> tuple[Routine, ...]:
        """The method of a class that the holder is named for, or else all of its name if they are few or related."""
        named = self._symbols.methods_named.get(method, [])
        kinds = self._types_by_holder.get(_plain(holder), [])[:_MOST_GUESSES]
        if found := tuple(dict.fromkeys(filter(None, (kind.method(method) for kind in kinds)))):
            return found
        found = (*named[:_MOST_IN_FAMILY], *self._symbols.loose_methods.get(method, ()))[:_MOST_IN_FAMILY]
        is_likely = len(found) <= _MOST_GUESSES or len({r.owner.lineage()[-1] for r in found if r.owner}) == 1
        return found if is_likely and method not in methods("common") else ()

    @cached_property
    def _types_by_holder(self) -> dict[str, list[Type]]:
        """An untyped `session.workspace` is probably a `Workspace`, or what some class keeps under that name."""
        named = {f"{kind.name}()": kind for kind in self._symbols.types}
        found: dict[str, list[Type]] = defaultdict(list)
        for kind in self._symbols.types:
            found[_plain(kind.name)].append(kind)
        for (_, field), bindings in self._fields.items():
            found[_plain(field)] += (named[bound.value] for _, bound in bindings if bound.value in named)
        return found

    @cached_property
    def _member_names(self) -> set[str]:
        """A member that nothing in the tree defines or assigns cannot be the tree's."""
        symbols = self._symbols
        bound = (b.target for r in symbols.all_routines() for b in r.outline.bindings if not r.index or "." in b.target)
        return self._program.function_names.union(
            (kind.name for kind in symbols.types),
            (name for _, name in self._fields),
            (target.rpartition(".")[2] for target in bound),
            (imported.alias for pairs in symbols.imports.of_file.values() for imported, _ in pairs if imported.name),
        )

    @cached_property
    def _fields(self) -> dict[tuple[Type, str], list[_Bound]]:
        """What a class's body and its own methods assign to each attribute."""
        found: dict[tuple[Type, str], list[_Bound]] = defaultdict(list)
        for kind in self._symbols.types:
            for binding in kind.outline.fields:
                found[kind, binding.target.removesuffix("[]")].append((kind.parent, binding))
            for method in kind.methods.values():
                for binding in method.outline.bindings:
                    receiver, _, name = binding.target.partition(".")
                    if name and receiver == method.outline.receiver:
                        found[kind, name.removesuffix("[]")].append((method, binding))
        return found

    def values(self, scope: Routine, chain: str) -> _Values:
        first, *steps = _STEPS(chain) or ["?"]
        found: _Values
        if first == "super" and steps[:1] == ["()"]:
            bases = owner.bases if (owner := owner_of(scope)) else ()
            found, steps = tuple(_Instance(base, True) for base in bases) or (External("super()"),), steps[1:]
        elif (symbol := self._symbols.lookup(scope, first)) is None:
            found = () if first == "?" else (External(first),)
        elif steps and isinstance(symbol, Variable) and (found := self._object_methods(symbol, steps[0])):
            steps = steps[1:]
        else:
            found = self._of_symbol(symbol)
        for step in steps:
            found = self._step(found[0], step) if len(found) == 1 else self._each(found, step)
        return found

    def _object_methods(self, variable: Variable, name: str) -> _Values:
        """Those written in the object literal that the variable holds."""
        named = self._symbols.loose_methods.get(name, ())
        return tuple(method for method in named if (method.parent, method.outline.owner) == variable)

    def _remembered(self, key: Hashable, compute: Callable[[], Iterable[_Value]]) -> _Values:
        if key not in self._known and self._depth <= _DEEPEST:
            self._known[key] = ()  # A value defined through itself adds nothing.
            self._depth += 1
            self._known[key] = _distinct(compute())
            self._depth -= 1
        return self._known.get(key, ())

    def _of_symbol(self, symbol: Symbol | None) -> _Values:
        if not isinstance(symbol, Variable):
            return () if symbol is None else (symbol,)
        scope, name = symbol
        if name == scope.outline.receiver:
            is_class = "classmethod" in scope.outline.decorators
            return () if scope.owner is None else (scope.owner if is_class else _Instance(scope.owner),)
        bindings = self._symbols.variables(scope).get(name, [])
        if name == RETURNED:
            bindings = [Binding(RETURNED, "", scope.outline.returns), *bindings]
        return self._remembered(symbol, lambda: self._bound((scope, binding) for binding in bindings))

    def _bound(self, bindings: Iterable[_Bound]) -> list[_Value]:
        declared: list[_Value] = []
        assigned: list[_Value] = []
        elements: list[_Value] = []
        for scope, binding in bindings:
            if binding.annotation:
                declared += self._declared(scope, binding.annotation)
            if binding.value:
                (elements if binding.target.endswith("[]") else assigned).extend(self.values(scope, binding.value))
        if any(not isinstance(value, External) for value in declared):
            return declared
        if ours := _distinct(value for value in elements if not isinstance(value, External)):
            return [_Many(ours)]
        # `x = None` before the real value says nothing about it.
        return [value for value in assigned if value != External(LITERAL)] or declared or assigned

    def _declared(self, scope: Routine, annotation: str) -> _Values:
        names = [name.rpartition(".")[2] for name in _TYPE_NAMES(annotation)]
        if "Self" in names and (owner := owner_of(scope)):
            return (_Instance(owner),)
        if ours := tuple(map(_Instance, self._program.declared(scope.path, annotation)[0])):
            return (_Many(ours),) if holds_many(annotation) else ours
        first = next((name for name in names if name not in keys("transparent_types")), "Any")
        is_vague = first in _ANY_TYPE or "=>" in annotation or not keys("function_types").isdisjoint(names)
        return () if is_vague or isinstance(self._symbols.lookup(scope, first), Variable) else (External(f"{first}()"),)

    def _each(self, values: _Values, step: str) -> _Values:
        return _distinct(found for value in values for found in self._step(value, step))

    def _step(self, value: _Value, step: str) -> _Values:
        if isinstance(value, External):
            name = value.name.rpartition(".")[2]
            gives_any = name in _PASSES_ON or name in methods("reads_entry") or name in methods("runs_argument")
            if step == "[]" or (step == "()" and gives_any):
                return ()
            return (External(value.name[-100:] + (step if step == "()" else "." + step)),)
        if isinstance(value, _Many):
            return value.elements if step in ("[]", "()") else _container_member(value, step)
        if step == "[]":
            return (value,) if isinstance(value, Type) else ()
        if step != "()":
            return self._member(value, step)
        if isinstance(value, _Instance):
            return self._remembered((value, step), lambda: self._each(self._member(value, "__call__"), step))
        if isinstance(value, Routine):
            return self._of_symbol(Variable(value, RETURNED))
        return (_Instance(value, True),) if isinstance(value, Type) else ()

    def _member(self, holder: _Value, name: str) -> _Values:
        """A name that ends in `*` stands for all that start so."""
        if isinstance(holder, Namespace):
            if not name.endswith("*"):
                return self._of_symbol(self._symbols.member(holder, name))
            tops = (top for path in holder.files for top in self._symbols.routines.get(path, [])[:1])
            return tuple(found for top in tops for key, found in top.defines.items() if key.startswith(name[:-1]))
        instance = _Instance(holder, True) if isinstance(holder, Type) else holder
        if not isinstance(instance, _Instance):
            return ()
        return self._remembered((instance, name), lambda: self._class_member(*instance, name))

    def _class_member(self, kind: Type, is_exact: bool, name: str) -> Iterable[_Value]:
        lineage, below = kind.lineage(), [] if is_exact else kind.descendants()
        if name.endswith("*"):
            return (m for k in (*lineage, *below) for key, m in k.methods.items() if key.startswith(name[:-1]))
        if found := [method for method in (kind.method(name), *(k.methods.get(name) for k in below)) if method]:
            found += self._symbols.loose_methods.get(name, ()) if kind.outline.is_interface else ()
            return (value for method in found for value in (self._step(method, "()") if _gets(method) else [method]))
        if bindings := [bound for k in lineage for bound in self._fields.get((k, name), ())]:
            return self._bound(bindings)
        if isinstance(inner := kind.parent.defines.get(name), Type):
            return (inner,)
        if not kind.external_bases and (name in methods("keeps_contents") or name in methods("gives_value_or")):
            return (_Many((_Instance(kind, is_exact),)),)  # Of a wrapper that its declared type looks through.
        # A mixin uses what its siblings in a subclass define.
        borrowed = [method for k in below if (method := k.method(name))]
        return borrowed or [External(f"{base}().{name}") for k in lineage for base in k.external_bases][:1]


def _container_member(container: _Many, name: str) -> _Values:
    # An object literal such as `{ run, stop }` holds functions under their own names.
    if named := tuple(value for value in container.elements if isinstance(value, Routine) and value.name == name):
        return named
    if name in methods("reads_entry") or name in methods("finds"):
        return (container,)
    is_view = name == "filter" or any(name in methods(k) for k in ("lists_values", "lists_pairs", "keeps_contents"))
    return (_Many((container,)) if is_view else External(f"list().{name}"),)


def _gets(method: Routine) -> bool:
    return any(name.rpartition(".")[2] in methods("getters") for name in method.outline.decorators)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _distinct(values: Iterable[_Value]) -> _Values:
    return tuple(dict.fromkeys(values))[:_MOST_VALUES]
