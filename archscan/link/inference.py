"""Works out what a chain can stand for, from annotations and assignments, in any order of statements."""

import re
from collections.abc import Callable, Hashable, Iterable

from archscan.link.entities import ContainerMethod, Entity, External, Instance, Many, Routine, Type
from archscan.link.resolver import Namespace
from archscan.link.symbols import Symbol, Symbols, Variable
from archscan.model.data import load_toml
from archscan.model.facts import LITERAL, RETURNED, Binding

Entities = tuple[Entity, ...]

_STEPS = re.compile(r"\(\)|\[\]|[^.(\[]+").findall
_TYPE_NAMES = re.compile(r"[^\W\d][\w.]*").findall
_LITERAL = External(LITERAL)
_MOST_ENTITIES = 200
_DEEPEST = 60


class Inference:
    """An empty answer means unknown."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._words = {name: frozenset(words) for name, words in load_toml("graphs", "calls.toml").items()}
        self._known: dict[Hashable, Entities] = {}
        self._fields: dict[Type, dict[str, list[tuple[Routine, Binding]]]] = {}
        self._depth = 0

    def chain(self, scope: Routine, chain: str) -> Entities:
        if chain.isidentifier() or chain == LITERAL:
            return self._name(scope, chain)
        first, *steps = _STEPS(chain) or ["?"]
        if first == "super" and steps[:1] == ["()"]:
            owner = self.owner(scope)
            found: Entities = tuple(Instance(base, exact=True) for base in owner.bases) if owner else ()
            found, steps = found or (External("super()"),), steps[1:]
        elif steps and steps[0] in self.symbols.loose_methods and (own := self._object_methods(scope, first, steps[0])):
            found, steps = own, steps[1:]
        else:
            found = self._name(scope, first)
        for step in steps:
            if len(found) == 1:
                found = self._step(found[0], step)
            elif found:
                found = _distinct(result for entity in found for result in self._step(entity, step))
        return found

    def _object_methods(self, scope: Routine, name: str, method: str) -> Entities:
        """The methods written in the object literal that a variable holds."""
        symbol = self.symbols.lookup(scope, name)
        if not isinstance(symbol, Variable):
            return ()
        methods = self.symbols.loose_methods[method]
        return tuple(m for m in methods if m.parent is symbol.scope and m.outline.owner == symbol.name)

    def owner(self, scope: Routine | None) -> Type | None:
        while scope and not scope.owner:
            scope = scope.parent
        return scope.owner if scope else None

    def _remembered(self, key: Hashable, compute: Callable[[], Iterable[Entity]]) -> Entities:
        found = self._known.get(key)
        if found is None:
            if self._depth > _DEEPEST:
                return ()
            self._known[key] = ()  # A value defined through itself adds nothing.
            self._depth += 1
            found = self._known[key] = _distinct(compute())
            self._depth -= 1
        return found

    def _name(self, scope: Routine, name: str) -> Entities:
        if name == "?":
            return ()
        symbol = None if name == LITERAL else self.symbols.lookup(scope, name)
        if symbol is None:
            return (External(name),)
        return self.entities(symbol) if isinstance(symbol, Variable) else (symbol,)

    def entities(self, symbol: Symbol | None) -> Entities:
        if not isinstance(symbol, Variable):
            return () if symbol is None else (symbol,)
        scope, name = symbol
        if name == scope.outline.receiver:
            is_class = "classmethod" in scope.outline.decorators
            return () if scope.owner is None else (scope.owner if is_class else Instance(scope.owner),)
        return self._remembered(symbol, lambda: self._bound([(scope, b) for b in self.symbols.variables(scope)[name]]))

    def _bound(self, bindings: Iterable[tuple[Routine, Binding]]) -> Entities:
        declared: list[Entity] = []
        assigned: list[Entity] = []
        elements: list[Entity] = []
        for scope, binding in bindings:
            if binding.annotation:
                declared += self.annotation(scope, binding.annotation)
            if binding.value:
                (elements if binding.target.endswith("[]") else assigned).extend(self.chain(scope, binding.value))
        if declared and any(not isinstance(entity, External) for entity in declared):
            return tuple(declared)
        if elements and (ours := _distinct(entity for entity in elements if not isinstance(entity, External))):
            return (Many(ours),)
        # `x = None` before the real value says nothing about it.
        return tuple([entity for entity in assigned if entity != _LITERAL] or declared or assigned)

    def annotation(self, scope: Routine, text: str) -> Entities:
        """The values that a declared type allows."""
        if "Self" in text and (owner := self.owner(scope)) and "Self" in _TYPE_NAMES(text):
            return (Instance(owner),)
        top = self.symbols.routines[scope.path][0]
        return self._remembered((top, "type", text), lambda: self._read_annotation(top, text))

    def _read_annotation(self, scope: Routine, text: str) -> Entities:
        names = _TYPE_NAMES(text)
        words = {name.rpartition(".")[2] for name in names}
        if words & self._words["function_types"] or "=>" in text:
            return ()
        found: list[Entity] = []
        for name in names:
            symbol = self.symbols.lookup_dotted(scope, name)
            if isinstance(symbol, Type):
                found.append(symbol if words & self._words["class_types"] else Instance(symbol))
            elif isinstance(symbol, Variable) and symbol.scope.parent is None:
                for alias in self.symbols.variables(symbol.scope)[symbol.name]:
                    found += self.annotation(symbol.scope, alias.annotation or alias.value)
        if ours := tuple(entity for entity in found if not isinstance(entity, External)):
            return (Many(ours),) if words & self._words["container_types"] or "[]" in text else ours
        first = next((name for name in names if name.rpartition(".")[2] not in self._words["transparent_types"]), None)
        if first is None or first.rpartition(".")[2] in self._words["unknown_types"]:
            return ()
        symbol = self.symbols.lookup_dotted(scope, first)
        if isinstance(symbol, Variable):
            return ()
        return (External(f"{symbol.name if isinstance(symbol, External) else first}()"),)

    def _step(self, entity: Entity, step: str) -> Entities:
        if isinstance(entity, External):
            if step == "[]" or (step == "()" and entity.name.rpartition(".")[2] in self._words["passes_values_on"]):
                return ()
            return (External(entity.name[-100:] + (step if step == "()" else "." + step)),)
        if isinstance(entity, Many):
            if step == "[]":
                return entity.elements
            return () if step == "()" else self._container_method(entity, step)
        if step == "()":
            return self.result(entity)
        if step == "[]":
            return (entity,) if isinstance(entity, Type) else ()
        return self.member(entity, step)

    def _container_method(self, container: Many, name: str) -> Entities:
        # An object literal such as `{ run, stop }` holds functions under their own names.
        if named := tuple(e for e in container.elements if isinstance(e, Routine) and e.name == name):
            return named
        if name in self._words["element_methods"]:
            return (ContainerMethod(container.elements),)
        return (
            (ContainerMethod((container,)),) if name in self._words["view_methods"] else (External(f"list().{name}"),)
        )

    def result(self, callee: Entity) -> Entities:
        """What calling it gives."""
        if isinstance(callee, ContainerMethod):
            return callee.results
        if isinstance(callee, Type):
            return (Instance(callee, exact=True),)
        if isinstance(callee, Instance):
            return _distinct(value for method in self.member(callee, "__call__") for value in self.result(method))
        if not isinstance(callee, Routine):
            return ()
        return self._remembered((callee, RETURNED), lambda: self._returned(callee))

    def _returned(self, callee: Routine) -> Entities:
        bindings = [Binding(RETURNED, "", callee.outline.returns), *self.symbols.variables(callee).get(RETURNED, ())]
        return self._bound([(callee, binding) for binding in bindings])

    def member(self, entity: Entity, name: str) -> Entities:
        if isinstance(entity, Namespace):
            if name.endswith("*"):
                tops = (top for path in entity.files for top in self.symbols.routines.get(path, [])[:1])
                return tuple(found for top in tops for key, found in top.defines.items() if key.startswith(name[:-1]))
            return self.entities(self.symbols.member(entity, name))
        if isinstance(entity, Type):
            entity = Instance(entity, exact=True)
        if not isinstance(entity, Instance):
            return ()
        instance = entity
        return self._remembered((instance, name), lambda: self._type_member(instance, name))

    def _type_member(self, instance: Instance, name: str) -> Iterable[Entity]:
        kind = instance.type
        lineage, below = kind.lineage(), [] if instance.exact else kind.descendants()
        if name.endswith("*"):
            return (m for t in (*lineage, *below) for key, m in t.methods.items() if key.startswith(name[:-1]))
        methods = [method for method in (kind.method(name), *(t.methods.get(name) for t in below)) if method]
        if methods and kind.outline.is_interface:
            methods += self.symbols.loose_methods.get(name, ())
        if methods:
            return (
                value for method in methods for value in (self.result(method) if self.is_getter(method) else [method])
            )
        if bindings := [pair for t in lineage for pair in self.fields(t).get(name, ())]:
            return self._bound(bindings)
        if isinstance(inner := kind.parent.defines.get(name), Type):
            return (inner,)
        # A mixin uses what its siblings in a subclass define.
        if borrowed := [method for t in below if (method := t.method(name))]:
            return borrowed
        return [External(f"{base}().{name}") for t in lineage for base in t.external_bases][:1]

    def is_getter(self, method: Routine) -> bool:
        return any(name.rpartition(".")[2] in self._words["getter_decorators"] for name in method.outline.decorators)

    def fields(self, kind: Type) -> dict[str, list[tuple[Routine, Binding]]]:
        """What the class body and its own methods assign to each attribute, with the scope of each assignment."""
        if kind not in self._fields:
            found = self._fields[kind] = {}
            for binding in kind.outline.fields:
                found.setdefault(binding.target.removesuffix("[]"), []).append((kind.parent, binding))
            for method in kind.methods.values():
                for binding in method.outline.bindings:
                    receiver, _, name = binding.target.partition(".")
                    if receiver == method.outline.receiver and name:
                        found.setdefault(name.removesuffix("[]"), []).append((method, binding))
        return self._fields[kind]


def _distinct(entities: Iterable[Entity]) -> Entities:
    return tuple(dict.fromkeys(entities))[:_MOST_ENTITIES]
