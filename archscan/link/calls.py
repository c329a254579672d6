"""The call graph. Every edge is exact or guessed, and what could not be followed is counted."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from archscan.extract.languages import languages
from archscan.link.entities import ContainerMethod, Entity, External, Instance, Routine, Type
from archscan.link.inference import Inference
from archscan.link.symbols import Symbols
from archscan.model.data import load_toml
from archscan.model.scan import CallSummary

Certainty = Literal["exact", "guessed", "external", "unresolved"]
_MOST_GUESSES = 4


class Callee(Struct, frozen=True):
    certainty: Certainty
    targets: tuple[Routine, ...] = ()


class CallEdge(Struct, frozen=True):
    caller: Routine
    target: Routine
    line: int
    exact: bool  # Otherwise one of several candidates, a match by name, a decorator or a callback.


_EXTERNAL, _UNRESOLVED = Callee("external"), Callee("unresolved")


class CallGraph:
    def __init__(self, symbols: Symbols, inference: Inference) -> None:
        self._symbols = symbols
        self._inference = inference
        self._common = frozenset(load_toml("graphs", "calls.toml")["common_methods"])
        self.constructor_names = [language.constructor for language in languages().values() if language.constructor]
        self._callees: dict[Routine, list[CallEdge]] = {}
        self._callers: dict[Routine, list[CallEdge]] = {}
        routines = symbols.all_routines()
        self._function_names = {routine.name for routine in routines}
        # A member that nothing in the tree defines or assigns cannot be the tree's.
        self._member_names = self._function_names | {kind.name for kind in symbols.types}
        self._member_names.update(binding.target for kind in symbols.types for binding in kind.outline.fields)
        self._member_names.update(
            binding.target.rpartition(".")[2]
            for routine in routines
            for binding in routine.outline.bindings
            if not routine.index or "." in binding.target
        )
        self._member_names.update(i.alias for pairs in symbols.imports.of_file.values() for i, _ in pairs if i.name)
        tally = {"exact": 0, "guessed": 0, "external": 0, "unresolved": 0}
        for routine in routines:
            edges = self._callees[routine] = [*self._calls(routine, tally), *self._hand_overs(routine)]
            for edge in edges:
                self._callers.setdefault(edge.target, []).append(edge)
        self.summary = CallSummary(**tally)

    def callees(self, routine: Routine) -> list[CallEdge]:
        return self._callees[routine]

    def callers(self, routine: Routine) -> list[CallEdge]:
        return self._callers.get(routine, [])

    def _calls(self, routine: Routine, tally: dict[str, int]) -> Iterator[CallEdge]:
        seen: dict[str, Callee] = {}
        for chain, line in routine.outline.calls:
            callee = seen.get(chain)
            if callee is None:
                callee = seen[chain] = self.resolve(routine, chain)
            tally[callee.certainty] += 1
            for target in callee.targets:
                yield CallEdge(routine, target, line, callee.certainty == "exact")

    def _hand_overs(self, routine: Routine) -> Iterator[CallEdge]:
        """Functions that it passes on or is wrapped by, which are probably called."""
        outline = routine.outline
        chains = [chain for chain in outline.references if chain.rpartition(".")[2] in self._function_names]
        chains += (chain.removesuffix("()") for chain in outline.decorators)
        for chain in chains:
            for entity in self._inference.chain(routine, chain):
                if isinstance(entity, Routine):
                    yield CallEdge(routine, entity, outline.line, exact=False)

    def resolve(self, scope: Routine, chain: str) -> Callee:
        receiver, dot, name = chain.rpartition(".")
        if dot and name not in self._member_names and name[-1:] not in "])*":
            return _EXTERNAL
        entities = self._inference.chain(scope, chain)
        if len(entities) == 1 and type(entities[0]) is External:
            return _EXTERNAL
        if targets := tuple(dict.fromkeys(self._targets(entities))):
            is_exact = len(entities) == 1 and not chain.endswith(("[]", "*"))
            return Callee("exact" if is_exact else "guessed", targets)
        if any(isinstance(entity, Type) for entity in entities):
            return Callee("exact")
        if any(isinstance(entity, External | ContainerMethod) for entity in entities):
            return _EXTERNAL
        guesses = (self._by_receiver_name(receiver, name) or self.guess(name)) if dot else ()
        return Callee("guessed", guesses) if guesses else _UNRESOLVED

    def _by_receiver_name(self, receiver: str, method: str) -> tuple[Routine, ...]:
        """An untyped `session.workspace` is probably a `Workspace`, or what some class keeps under that name."""
        held = receiver.rpartition(".")[2].lstrip("_")
        kinds = self._types_by_holder.get(held.replace("_", "").lower(), ())
        return tuple(dict.fromkeys(filter(None, (kind.method(method) for kind in kinds[:_MOST_GUESSES]))))

    @cached_property
    def _types_by_holder(self) -> dict[str, list[Type]]:
        found: dict[str, list[Type]] = {}
        named = {kind.name: kind for kind in self._symbols.types}
        for kind in self._symbols.types:
            found.setdefault(kind.name.lower(), []).append(kind)
            constructor = self.constructor(kind)
            for binding in constructor.outline.bindings if constructor else ():
                if "." in binding.target and (built := named.get(binding.value.removesuffix("()"))):
                    found.setdefault(binding.target.rpartition(".")[2].replace("_", "").lower(), []).append(built)
        return found

    def guess(self, method: str) -> tuple[Routine, ...]:
        """The methods of this name, if there are few or they all belong to one family of classes."""
        if method in self._common:
            return ()
        found = (*self._symbols.methods_named.get(method, ()), *self._symbols.loose_methods.get(method, ()))
        if len(found) <= _MOST_GUESSES:
            return found
        roots = {routine.owner.lineage()[-1] for routine in found[:50] if routine.owner}
        return found[:50] if len(roots) == 1 else ()

    def constructor(self, kind: Type) -> Routine | None:
        return next(filter(None, map(kind.method, self.constructor_names)), None)

    def defines(self, name: str) -> bool:
        return name in self._function_names

    def _targets(self, entities: Iterable[Entity]) -> Iterator[Routine]:
        for entity in entities:
            if isinstance(entity, Routine):
                yield entity
            elif isinstance(entity, Type):
                yield from filter(None, [self.constructor(entity)])
            elif isinstance(entity, Instance):
                yield from (m for m in self._inference.member(entity, "__call__") if isinstance(m, Routine))
