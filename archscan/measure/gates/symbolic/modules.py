"""Imports. A module's top level is followed when it is first imported, as Python would run it."""

import ast
from abc import abstractmethod

from archscan.link.entities import Routine
from archscan.link.resolver import Namespace, Resolution
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.branching import Branching
from archscan.measure.gates.symbolic.syntax import statements_of
from archscan.measure.gates.symbolic.values import MISSING, Value
from archscan.model.facts import Import

TREE = "/<tree>"  # Where the scanned files are taken to lie.


class Modules(Branching):
    def __init__(self, reach: Reach) -> None:
        super().__init__(reach)
        self.loaded = v.Dict(0, {})
        self._syntax: dict[str, list[ast.stmt]] = {}
        self._by_line: dict[str, dict[int, Routine]] = {}

    @abstractmethod
    def library_value(self, name: str) -> Value:
        """What a name from outside the tree stands for."""

    def syntax(self, path: str) -> list[ast.stmt]:
        if path not in self._syntax:
            self._syntax[path] = statements_of(self.analysis, path)
        return self._syntax[path]

    def routine_at(self, line: int) -> Routine:
        path = self.frame.routine.path
        if path not in self._by_line:
            self._by_line[path] = {one.outline.line: one for one in self.analysis.symbols.routines[path][1:]}
        return self._by_line[path].get(line, self.frame.routine)

    def namespace_of(self, path: str) -> Namespace:
        return Namespace((path,), path.removesuffix(".py").removesuffix("__init__").rstrip("/"))

    def load(self, namespace: Namespace, *, as_main: bool = False) -> Value:
        key = namespace.key
        parent, _, name = key.rpartition("/")
        if (
            key
            and key not in self.loaded.slots
            and (package := f"{parent}/__init__.py".lstrip("/")) in self.analysis.facts
        ):
            self.load(self.namespace_of(package))
        if not as_main and key in self.loaded.slots:
            return v.alternatives(self.loaded.slots[key])[0]
        path = next((path for path in namespace.files if path in self.analysis.facts), None)
        statements = self.syntax(path) if path else []
        routine = self.analysis.symbols.routines[path][0] if path else self.frame.routine
        module = v.Module(self.epoch, routine, None, self.frame)
        module.namespace, module.is_captured = namespace, True
        dotted = key.removeprefix("src/").replace("/", ".")
        is_package = path != f"{key}.py"
        module.slots.update(
            __name__="__main__" if as_main else dotted or name,
            __package__=dotted if is_package else dotted.rpartition(".")[0],
            __file__=f"{TREE}/{path}",
            __path__=(f"{TREE}/{key}",),
            __doc__=docstring(statements),
        )
        if not as_main:
            self.store(self.loaded, key, module)
        outer, self.frame = self.frame, module
        try:
            self.execute(statements)
        finally:
            self.frame = outer
        return module

    def module_member(self, module: v.Module, name: str) -> Value:
        if name in module.slots:
            return self.narrowed(module.slots[name])
        below = self.analysis.imports.submodule(module.namespace, name)
        if below:
            return self.load(below)
        supplier = module.slots.get("__getattr__")
        return self.call(supplier, [name], {}) if supplier and not name.startswith("__") else MISSING

    def _resolve(self, module: str, name: str | None = None, alias: str = "") -> Resolution:
        path = self.frame.routine.path
        return self.analysis.imports.resolver(path).resolve(path, Import(module, name, alias, self.frame.line))

    def import_module(self, dotted: str) -> Value:
        found = self._resolve(dotted).namespace
        if found is None and not dotted.startswith("."):
            stems = (stem.replace(".", "/") for stem in (dotted, f"src.{dotted}"))
            paths = (path for stem in stems for path in (f"{stem}.py", f"{stem}/__init__.py"))
            found = next((self.namespace_of(path) for path in paths if path in self.analysis.facts), None)
        return self.load(found) if found else self.library(dotted)

    def import_names(self, node: ast.Import) -> dict[str, Value]:
        names = {}
        for alias in node.names:
            top = alias.name.partition(".")[0]
            module = self.import_module(alias.name)
            names[alias.asname or top] = module if alias.asname or top == alias.name else self.import_module(top)
        return names

    def import_from(self, node: ast.ImportFrom) -> dict[str, Value]:
        dotted = "." * node.level + (node.module or "")
        names: dict[str, Value] = {}
        for alias in node.names:
            found = self._resolve(dotted, alias.name, alias.name)
            value = self.load(found.namespace) if found.namespace else self.library_value(f"{dotted}.{alias.name}")
            if alias.name == "*":
                public = value.slots.items() if found.namespace else ()
                names |= {name: held for name, held in public if not name.startswith("_")}
            else:
                value = self.module_member(value, found.member) if found.namespace and found.member else value
                names[alias.asname or alias.name] = v.Unknown(f"?.{alias.name}") if value is MISSING else value
        return names


def docstring(statements: list[ast.stmt]) -> str | None:
    first = statements[0] if statements else None
    if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant) and isinstance(first.value.value, str):
        return first.value.value
    return None
