"""Resolves Rust paths: the edge goes to the file of the deepest module that a path names."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from archscan.extract.rust.imports import ROOT_ONLY
from archscan.link.resolver import Namespace, Resolution, Resolver
from archscan.link.rust_crates import Cargo
from archscan.link.rust_modules import Module, ModuleTree
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree

_LONGEST_DETOUR = 40  # Re-exports and globs followed in one lookup.


class _Reached(NamedTuple):
    modules: list[Module]  # None of them, for a path that leaves the tree.
    rest: list[str]


class RustResolver(Resolver):
    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts]) -> None:
        super().__init__(tree, facts)
        cargo = Cargo(tree)
        self.problems = cargo.problems
        self._tree = ModuleTree(tree, facts, cargo)
        self._members: dict[tuple[Module, str], list[Module]] = {}
        self._depth = 0

    def test_files(self) -> Collection[str]:
        return self._tree.test_files()

    def resolve(self, importer: str, imported: Import) -> Resolution:
        if imported.kind == "contains":
            if child := self._tree.declared.get((importer, imported)):
                return Resolution((child.file,), _namespace(child))
            return Resolution(missing=(importer, imported) in self._tree.absent)
        scope = self._tree.modules.get((importer, imported.used)) or self._tree.modules[importer, ()]
        modules, rest = self._follow(scope, imported)
        if not modules:
            return self._outside(scope, imported, rest)
        module, files = modules[0], tuple(module.file for module in modules)
        if imported.name == ROOT_ONLY:
            return Resolution(namespace=_namespace(module))
        if not rest:
            return Resolution(files, _namespace(module))
        names_module = rest[0].islower() and (len(rest) > 1 or imported.name == "*")
        if names_module and rest[0] not in module.aliases and self._is_closed(module):
            return Resolution(missing=True)
        if len(rest) > 1 or imported.name == "*" or (module.file == importer and rest[0] == imported.alias):
            return Resolution(files)
        return Resolution(files, _namespace(module), rest[0])

    def submodule(self, namespace: Namespace, name: str) -> Namespace | None:
        module = self._tree.modules.get((namespace.files[0], tuple(namespace.key.split()))) if namespace.files else None
        found = self._step(module, name) if module else []
        return _namespace(found[0]) if found else None

    def _outside(self, scope: Module, imported: Import, path: list[str]) -> Resolution:
        # `use Mode::Ask` names something that is already in scope.
        if not path or not path[0].islower() or path[0] in ("super", "self"):
            return Resolution()
        if (alias := scope.aliases.get(path[0])) and alias is not imported and alias.name and alias.module:
            path = [*alias.module.lstrip(":").split("::"), alias.name, *path[1:]]
        renamed = scope.package.renamed if scope.package else {}
        return Resolution(external=".".join([renamed.get(path[0], path[0]), *path[1:]]))

    def _follow(self, scope: Module, imported: Import) -> _Reached:
        path = imported.module.split("::") + ([imported.name] if imported.name and imported.name != "*" else [])
        if path[0] == "crate" and scope.root().file == "mod.rs":
            # The tree is one module of a crate, so only paths through that module's name lead into it.
            own_name = self.tree.root.resolve().name
            modules, path = ([scope.root()], path[path.index(own_name) :]) if own_name in path else ([], [])
        elif path[0]:
            modules = self._first(scope, path[0], imported)
        else:
            path = path[1:]
            modules = self._crate(scope, path[0]) if path else []
        if not modules:
            return _Reached([], path)
        for position, name in enumerate(path[1:], 1):
            module, is_last = modules[0], position == len(path) - 1 and imported.name != "*"
            found = self._step(module, name)
            if not found and name.islower() and not (is_last and self._defines(module, name)):
                found = list(filter(None, [self._tree.probe(module, name)]))
            if not found:
                return _Reached(modules, path[position:])
            modules = found
        return _Reached(modules, [])

    def _first(self, scope: Module, name: str, imported: Import) -> list[Module]:
        if name == "crate":
            return [scope.root()]
        # In `use serde_json;` or `use a::a;` the path cannot start with the name that it binds.
        is_own = name == imported.alias and imported.name != ROOT_ONLY
        found = scope.children.get(name, []) if is_own else self._step(scope, name)
        return found or self._crate(scope, name)

    def _crate(self, scope: Module, name: str) -> list[Module]:
        package, root = scope.package, scope.root()
        if package and package.is_2015 and name in root.children:
            return root.children[name]
        alias = root.aliases.get(name)
        if alias and alias.module == "crate" and alias.name is None:
            return [root]
        name = alias.name if alias and not alias.module and alias.name else name  # extern crate a as b
        other = package.local.get(name) if package else None
        library = self._tree.modules.get((other.library, ())) if other and other.library else None
        return [library] if library and library is not root else []

    def _step(self, module: Module, name: str) -> list[Module]:
        """The modules that `name` stands for inside `module`: declared there, imported, or from a glob."""
        if name in ("self", "super"):
            return [module] if name == "self" else [module.parent] if module.parent else []
        if name in module.children or name[:1].isupper():
            return module.children.get(name, [])
        if (module, name) not in self._members and self._depth < _LONGEST_DETOUR:
            self._members[module, name] = []  # Ends a ring of re-exports.
            self._depth += 1
            self._members[module, name] = self._imported(module, name)
            self._depth -= 1
        return self._members.get((module, name), [])

    def _imported(self, module: Module, name: str) -> list[Module]:
        if alias := module.aliases.get(name):
            modules, rest = self._follow(module, alias)
            return [] if rest else modules
        for glob in module.globs:
            modules, rest = self._follow(module, glob)
            if modules and not rest and (found := self._step(modules[0], name)):
                return found
        return []

    def _defines(self, module: Module, name: str) -> bool:
        file = self.facts.get(module.file)
        return name in module.aliases or bool(file and any(function.name == name for function in file.functions))

    def _is_closed(self, module: Module) -> bool:
        """Whether all of a module's names can be seen: it was read, and has no glob and no macro among its items."""
        file = self.facts.get(module.file)
        if file is None or not file.functions or file.problems or module.globs or not self._tree.is_whole(module):
            return False
        return not any(callee.endswith("!") for callee, _ in file.functions[0].calls)


def _namespace(module: Module) -> Namespace:
    return Namespace((module.file,), " ".join(module.inline))
