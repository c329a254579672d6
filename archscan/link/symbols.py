"""The definitions of a tree, and which one a name means in a given place."""

from collections.abc import Mapping
from typing import NamedTuple

from archscan.link.entities import External, Routine, Type
from archscan.link.imports import Imports
from archscan.link.resolver import Namespace, Resolution
from archscan.model.facts import RETURNED, Binding, FileFacts

_MOST_HOPS = 50  # Through re-exports, each of which takes some of the stack.


class Variable(NamedTuple):
    scope: Routine
    name: str


Symbol = Routine | Type | Variable | Namespace | External


class Symbols:
    def __init__(self, facts: Mapping[str, FileFacts], imports: Imports) -> None:
        self.imports = imports
        self.routines: dict[str, list[Routine]] = {}  # By file, in the order of its facts.
        self.types: list[Type] = []
        self.methods_named: dict[str, list[Routine]] = {}
        self.loose_methods: dict[str, list[Routine]] = {}  # By name: those of no class, as in an object literal.
        self._variables: dict[Routine, dict[str, list[Binding]]] = {}
        self._aliases: dict[str, dict[str, Resolution]] = {}
        self._globals: dict[tuple[str, str], Symbol | None] = {}
        self._hops = 0
        for file in facts.values():
            self._define(file)
        self._all = [routine for routines in self.routines.values() for routine in routines]
        for routine in self._all:
            if routine.outline.owner and routine.owner is None:
                self._attach(routine, self.lookup_dotted(self.routines[routine.path][0], routine.outline.owner))
                if routine.owner is None:
                    self.loose_methods.setdefault(routine.name, []).append(routine)
        for kind in self.types:
            self._inherit(kind)
        for routines in filter(None, self.routines.values()):
            self._implement_elsewhere(routines[0])
        for interface in (kind for kind in self.types if kind.outline.is_interface and kind.methods):
            self._find_implementations(interface)

    def all_routines(self) -> list[Routine]:
        return self._all

    def _define(self, file: FileFacts) -> None:
        routines = self.routines[file.path] = []
        for index, outline in enumerate(file.functions):
            routines.append(Routine(file.path, index, outline, routines[outline.parent] if index else None))
        types = {}
        for header in file.classes:
            kind = types[header.qualname] = Type(file.path, header, routines[header.parent])
            kind.parent.defines[header.name] = kind
            self.types.append(kind)
        for routine in routines:
            if routine.outline.owner:
                self._attach(routine, types.get(routine.outline.owner))
            elif routine.parent:
                routine.parent.defines[routine.name] = routine

    def _attach(self, routine: Routine, owner: Symbol | None) -> None:
        if isinstance(owner, Type):
            routine.owner = owner
            # A property's setter must not hide its getter.
            if not any(name.endswith((".setter", ".deleter")) for name in routine.outline.decorators):
                owner.methods[routine.name] = routine
            self.methods_named.setdefault(routine.name, []).append(routine)

    def _inherit(self, kind: Type) -> None:
        for name in kind.outline.bases:
            base = self.lookup_dotted(kind.parent, name)
            if isinstance(base, Type) and base is not kind:
                kind.bases.append(base)
                base.subclasses.append(kind)
            else:
                kind.external_bases.append(base.name if isinstance(base, External) else name)

    def _implement_elsewhere(self, top: Routine) -> None:
        """Rust's `impl Trait for Type`, which may lie away from the type's own file, declares `Type.impl`."""
        for binding in (binding for binding in top.outline.bindings if binding.target.endswith(".impl")):
            kind = self.lookup_dotted(top, binding.target.removesuffix(".impl"))
            base = self.lookup_dotted(top, binding.annotation)
            if isinstance(kind, Type) and isinstance(base, Type) and base not in (kind, *kind.bases):
                kind.bases.append(base)
                base.subclasses.append(kind)

    def _find_implementations(self, interface: Type) -> None:
        rarest = min(interface.methods, key=lambda name: len(self.methods_named[name]))
        for method in self.methods_named[rarest]:
            kind = method.owner
            fits = kind and not kind.outline.is_interface and all(map(kind.method, interface.methods))
            if kind and fits and kind not in interface.subclasses:
                interface.subclasses.append(kind)

    def variables(self, scope: Routine) -> dict[str, list[Binding]]:
        """The parameters and plain names that `scope` binds, with the bindings of each and of its elements."""
        found = self._variables.get(scope)
        if found is None:
            outline = scope.outline
            found = {p.name: [Binding(p.name, "", p.annotation)] for p in outline.parameters}
            later = []
            for binding in outline.bindings:
                target = binding.target
                if binding.annotation == "global" or "[" in target:
                    later.append(binding)
                elif "." not in target:
                    found.setdefault(target, []).append(binding)
            for binding in later:
                if binding.annotation == "global":
                    found.pop(binding.target, None)
                elif (name := binding.target.removesuffix("[]")) in found or name == RETURNED:
                    found.setdefault(name, []).append(binding)
            self._variables[scope] = found
        return found

    def lookup(self, scope: Routine, name: str) -> Symbol | None:
        """None for a name that nothing in the tree binds, which is usually a built-in."""
        while scope.parent is not None:
            if name in scope.defines:
                return scope.defines[name]
            if name == scope.outline.receiver or name in (self._variables.get(scope) or self.variables(scope)):
                return Variable(scope, name)
            scope = scope.parent
        return self.top_level(scope.path, name)

    def lookup_dotted(self, scope: Routine, dotted: str) -> Symbol | None:
        first, *rest = dotted.split(".")
        found = self.lookup(scope, first)
        for name in rest:
            if isinstance(found, External):
                found = External(f"{found.name}.{name}")
            elif isinstance(found, Type):
                inner = found.parent.defines.get(name)
                found = found.method(name) or (inner if isinstance(inner, Type) else None)
            else:
                found = self.member(found, name) if isinstance(found, Namespace) else None
        return found

    def member(self, namespace: Namespace, name: str) -> Symbol | None:
        for path in namespace.files:
            if path in self.routines and (found := self.top_level(path, name)) is not None:
                return found
        return self.imports.submodule(namespace, name)

    def top_level(self, path: str, name: str) -> Symbol | None:
        key = (path, name)
        if key not in self._globals:
            if self._hops == _MOST_HOPS:
                return None
            self._globals[key] = None  # Ends a ring of re-exports.
            self._hops += 1
            try:
                self._globals[key] = self._find_top_level(path, name)
            finally:
                self._hops -= 1
        return self._globals[key]

    def is_imported(self, path: str, name: str) -> bool:
        return any(imported.alias == name for imported, _ in self.imports.of_file[path])

    def _own(self, path: str, name: str) -> Symbol | None:
        if not (routines := self.routines.get(path)):
            return None
        top = routines[0]
        return top.defines.get(name) or (Variable(top, name) if name in self.variables(top) else None)

    def _find_top_level(self, path: str, name: str) -> Symbol | None:
        own = self._own(path, name)
        if own is not None and not isinstance(own, Variable):
            return own
        if path not in self._aliases:
            pairs = sorted(self.imports.of_file[path], key=lambda pair: (pair[0].kind == "load", -pair[0].line))
            self._aliases[path] = {found.alias or imported.alias.partition(".")[0]: found for imported, found in pairs}
        # An import beats the `x = None` of its own fallback.
        if resolution := self._aliases[path].get(name):
            if resolution.namespace is None:
                return External(resolution.external) if resolution.external else own
            return self.member(resolution.namespace, resolution.member) if resolution.member else resolution.namespace
        if own is not None:
            return own
        for sibling in self.imports.resolver(path).siblings(path):
            if (found := self._own(sibling, name)) is not None:
                return found
        for imported, resolution in self.imports.of_file[path]:
            starred = resolution.namespace if imported.name == "*" and not imported.alias else None
            if starred and (found := self.member(starred, name)) is not None:
                return found
        return None
