"""Resolves Rust paths in each crate's tree of modules: the edge goes to the deepest module that a path names."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from archscan.extract.rust.imports import ROOT_ONLY, Declaration
from archscan.link.manifests import join
from archscan.link.resolver import Namespace, Resolution, Resolver
from archscan.link.rust_crates import Cargo, Package
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree

_ENDINGS = (".rs", "/mod.rs")
_OWN_FOLDER = ("mod.rs", "lib.rs", "main.rs")

_LONGEST_DETOUR = 40  # Re-exports and globs followed in one lookup.


@dataclass(slots=True, eq=False)
class Module:
    file: str
    folder: str  # Where the files of its submodules lie.
    parent: Module | None
    package: Package | None
    inline: tuple[str, ...] = ()  # Its place within the file.
    children: dict[str, list[Module]] = field(default_factory=dict)  # Several, where `cfg` picks one.
    aliases: dict[str, Import] = field(default_factory=dict)
    globs: list[Import] = field(default_factory=list)

    def root(self) -> Module:
        module = self
        while module.parent:
            module = module.parent
        return module


class ModuleTree:
    """A file that several crates declare belongs to the first, which is the library if there is one."""

    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts], cargo: Cargo) -> None:
        self._tree = tree
        self._files = tree.files
        self._facts = facts
        self._cargo = cargo
        self.modules: dict[tuple[str, tuple[str, ...]], Module] = {}
        self.declared: dict[tuple[str, Import], Module] = {}
        self.absent: set[tuple[str, Import]] = set()  # Declarations of files that do not exist.
        self._roots: list[str] = []
        packages = cargo.packages.values()
        for root, package in (*((p.library, p) for p in packages), *((r, p) for p in packages for r in p.roots)):
            if root and root in tree.files:
                self._roots.append(root)
                self._grow(Module(root, posixpath.dirname(root), None, package))
        self._crates = set(self._roots)
        # What no crate reaches is placed by convention, parents first.
        rest = [path for path, file in facts.items() if file.language == "rust"]
        for path in sorted(rest, key=lambda path: (_own_folder(path).count("/"), len(_own_folder(path)), path)):
            if (path, ()) not in self.modules:
                self._roots.append(path)
                self._adopt(path)

    def probe(self, parent: Module, name: str) -> Module | None:
        """The submodule that a declaration we cannot see, in a macro or a generated file, would find."""
        file = next((path for ending in _ENDINGS if (path := join(parent.folder, name + ending)) in self._files), None)
        return self._grow(Module(file, _own_folder(file), parent, parent.package)) if file else None

    def is_whole(self, module: Module) -> bool:
        """Whether the root of its crate is known to lie in the tree, which may be only a subfolder."""
        root = module.root().file
        return root in self._crates or posixpath.basename(root) in _OWN_FOLDER[1:]

    def test_files(self) -> set[str]:
        """The files that are only reached through `#[cfg(test)]`."""
        reached: set[str] = set()
        pending = self._roots[:]
        while pending:
            path = pending.pop()
            declared = [(found, Declaration.of(found)) for found in self._imports(path) if found.kind == "contains"]
            if path not in reached and not any(declaration.name == "self" for _, declaration in declared):
                reached.add(path)
                targets = (self.declared.get((path, found)) for found, parts in declared if not parts.for_tests)
                pending += (target.file for target in targets if target)
        tested = {module.file for module in self.declared.values()}.union(self._roots)
        return {path for path in tested - reached if path in self._facts}

    def _imports(self, path: str) -> tuple[Import, ...]:
        return self._facts[path].imports if path in self._facts else ()

    def _adopt(self, path: str) -> Module:
        folder = self._cargo.folder_of(path)
        package = self._cargo.packages[folder] if folder is not None else None
        above = posixpath.dirname(_own_folder(path))
        candidates = (*(join(above, name) for name in _OWN_FOLDER), above + ".rs")
        holder = next((other for other in candidates if other in self._files and other != path), None)
        if holder is None or posixpath.basename(path) in _OWN_FOLDER[1:] or not _own_folder(path):
            has_folder = os.path.isdir(self._tree.location(_own_folder(path)))
            return self._grow(Module(path, _own_folder(path) if has_folder else posixpath.dirname(path), None, package))
        parent = self.modules.get((holder, ())) or self._adopt(holder)
        return self._grow(Module(path, _own_folder(path), parent, package))

    def _grow(self, start: Module) -> Module:
        if known := self.modules.get((start.file, ())):
            return known
        self.modules[start.file, ()] = start
        pending = [start]
        while pending:
            top = pending.pop()
            for imported in sorted(self._imports(top.file), key=lambda found: len(found.used)):
                module = self.modules.get((top.file, imported.used), top)
                if imported.kind == "contains":
                    pending += self._declare(module, imported)
                elif imported.name == "*":
                    module.globs.append(imported)
                elif imported.alias and imported.name != ROOT_ONLY:
                    module.aliases.setdefault(imported.alias, imported)
        return start

    def _declare(self, parent: Module, imported: Import) -> list[Module]:
        """Adds a submodule, and returns it if its file is yet to be read."""
        name, path, inline, for_tests = Declaration.of(imported)
        base = parent.folder if parent.inline or path is None else posixpath.dirname(parent.file)
        if inline:
            child = Module(parent.file, join(base, path or name), parent, parent.package, (*parent.inline, name))
        else:
            candidates = [join(base, path)] if path else [join(base, name + ending) for ending in _ENDINGS]
            file = next((candidate for candidate in candidates if candidate in self._files), None)
            if file is None:
                # A link, or a file outside the tree, is not listed but exists.
                if not for_tests and not any(os.path.exists(self._tree.location(other)) for other in candidates):
                    self.absent.add((parent.file, imported))
                return []
            child = Module(file, posixpath.dirname(file) if path else join(base, name), parent, parent.package)
        known = self.modules.setdefault((child.file, child.inline), child)
        parent.children.setdefault(name, []).append(known)
        self.declared[parent.file, imported] = known
        return [child] if known is child and not inline else []


def _own_folder(path: str) -> str:
    return posixpath.dirname(path) if posixpath.basename(path) in _OWN_FOLDER else path.removesuffix(".rs")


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
