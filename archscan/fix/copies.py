"""One copy of a helper, with what each of its free names means in its own module."""

import ast
import builtins
import posixpath
import re
from collections.abc import Hashable
from typing import NamedTuple

from archscan.fix.outline import ImportedName, Statement, Unsafe, annotations_of, is_immutable
from archscan.fix.workspace import Workspace
from archscan.link.resolver import Resolution
from archscan.model.facts import Import

_OWN_NAMESPACE = ("globals", "eval", "exec", "__import__")
_IMPLICIT = ("__name__", "__file__", "__package__", "__doc__", "__spec__", "__loader__", "__path__")
_FRAME_READERS = re.compile(r"\b(_getframe|currentframe|f_globals|__globals__)\b")


class Need(NamedTuple):
    """What a free name stands for."""

    meaning: Hashable  # Equal between modules exactly where the name may be shared.
    statements: tuple[Statement, ...] = ()  # Those that bind it; none for a built-in.


class Copy:
    """Raises `Unsafe` if this copy must stay where it is."""

    def __init__(self, workspace: Workspace, path: str, name: str) -> None:
        self.workspace = workspace
        self.path = path
        self.name = name
        self.text = workspace.text(path)
        self.outline = workspace.outline(path)
        self.statement, function = self._definition()
        self.docstring = ast.get_docstring(function)
        header = (*getattr(function, "type_params", ()), function.args, function.returns)
        body = function.body[self.docstring is not None :]
        self.shape = type(function).__name__, name, *(ast.dump(part) if part else "" for part in (*header, *body))
        nodes, typed = list(ast.walk(function)), {part for each in annotations_of(function) for part in ast.walk(each)}
        self.imports_relatively = any(isinstance(node, ast.ImportFrom) and node.level for node in nodes)
        self._run_time_names = {node.id for node in nodes if isinstance(node, ast.Name) and node not in typed}
        self.needs: dict[str, Need] = {}
        pending = sorted(self.statement.reads - {name})
        for free in pending:
            need = self.needs[free] = self._need(free)
            constants = (statement for statement in need.statements if statement.kind == "constant")
            pending += sorted({read for constant in constants for read in constant.reads} - set(pending))
        self._check_use()

    def _definition(self) -> tuple[Statement, ast.FunctionDef | ast.AsyncFunctionDef]:
        binders = self.outline.binders[self.name]
        if len(binders) > 1 or self.name in self.outline.rebound:
            raise Unsafe("its module binds that name more than once")
        if not binders or not isinstance(function := binders[0].node, ast.FunctionDef | ast.AsyncFunctionDef):
            raise Unsafe("it is defined under a condition")
        if reason := hazard(binders[0]):
            raise Unsafe(reason)
        if self.name.startswith("__") and self.name.endswith("__"):
            raise Unsafe("Python calls it on behalf of its own module")
        if self.outline.imports("*"):
            raise Unsafe("its module has `import *`, so what its names mean is unknown")
        if setter := self.workspace.usage.setter_of(self.path, self.name, by_name_only=True):
            raise Unsafe(f"{setter} may replace it in this module")
        earlier = (s for s in self.outline.readers[self.name] if s.line < binders[0].line and s.kind != "function")
        if hasattr(builtins, self.name) and any(earlier):
            raise Unsafe("code above it uses the built-in of the same name")
        return binders[0], function

    def _need(self, name: str) -> Need:
        binders = tuple(self.outline.binders[name])
        if name in _IMPLICIT or (name in _OWN_NAMESPACE and not binders):
            raise Unsafe(f"it uses `{name}`, which differs from module to module")
        if name in self.outline.rebound:
            raise Unsafe(f"it uses `{name}`, which its module rebinds")
        # Code that sets whatever names it is given overrides the tree's own values, not its libraries.
        imports = [self.resolve(imported).external for _, imported in self.imports_of(name)]
        is_own = sum(map(bool, imports)) < len(binders)
        if setter := self.workspace.usage.setter_of(self.path, name, by_name_only=not is_own):
            raise Unsafe(f"it uses `{name}`, which {setter} may replace in this module")
        if is_own and (writer := self._namespace_writer()):
            raise Unsafe(f"it uses `{name}`, which its module may rebind through {writer}()")
        if not binders:
            if not hasattr(builtins, name):
                raise Unsafe(f"it uses `{name}`, which its module does not define")
            return Need(("builtin", name))
        if all(statement.imports for statement in binders):
            return Need(self._imported_meaning(name), binders)
        if len(binders) > 1 or (
            binders[0].kind == "other" and not isinstance(binders[0].node, ast.Assign | ast.AnnAssign)
        ):
            raise Unsafe(f"it uses `{name}`, which is bound under a condition or more than once")
        if binders[0].kind == "constant":
            return Need(("constant", ast.dump(binders[0].node)), binders)
        return Need(("member", self.path, name), binders)

    def _namespace_writer(self) -> str | None:
        readers = self.outline.readers
        at_top = (name for name in ("exec", "vars", "locals") if any(each.kind == "other" for each in readers[name]))
        return "globals" if readers["globals"] else next(at_top, None)

    def _imported_meaning(self, name: str) -> Hashable:
        meanings: set[Hashable] = set()
        for statement, imported in self.imports_of(name):
            if statement.kind == "type import" and name in self._run_time_names:
                raise Unsafe(f"it uses `{name}` at run time, which is imported only for type checking")
            if statement.line > self.statement.line:
                raise Unsafe(f"it uses `{name}`, which is imported further down")
            found = self.resolve(imported)
            if found.missing or (found.external or "").startswith("."):
                raise Unsafe(f"it uses `{name}`, whose import cannot be resolved")
            if found.namespace is None:
                meanings.add(("external", found.external))
            elif found.member is None:
                meanings.add(("module", found.namespace.key))
            else:
                meanings.add(self._member_meaning(found.files[0] if found.files else "", found.member))
        if len(meanings) > 1:
            raise Unsafe(f"it uses `{name}`, which is imported from two places")
        return meanings.pop()

    def _member_meaning(self, path: str, member: str) -> Hashable:
        text = self.workspace.python_texts.get(path, "")
        is_rebound = "global " in text and re.search(rf"\bglobal [\w, ]*\b{re.escape(member)}\b", text)
        if is_rebound or self.workspace.usage.setter_of(path, member, by_name_only=not member.isupper()):
            raise Unsafe(f"it uses `{member}`, whose value depends on when {path} is imported")
        return ("member", path, member)

    def _check_use(self) -> None:
        if self.name in self.outline.with_attributes:
            raise Unsafe("its module uses its attributes, which the copies would come to share")
        if not self.outline.is_used(self.name, (self.statement,)):
            filters = self.workspace.files_matching(r"\.__module__\s*[!=]=|[!=]=\s*\w+\.__module__")
            if filters:
                raise Unsafe(f"nothing in its module calls it, and {filters[0]} picks functions by their module")

    def imports_of(self, name: str) -> list[tuple[Statement, ImportedName]]:
        return [(each, found) for each in self.outline.binders[name] for found in each.imports if found.bound == name]

    def resolve(self, imported: ImportedName) -> Resolution:
        written = Import(imported.module, imported.name, imported.alias or imported.name or imported.module, 1)
        return self.workspace.analysis.imports.resolver(self.path).resolve(self.path, written)

    def is_exported(self, name: str) -> bool:
        """Whether other files, or lookups by name, may expect this module to have `name`."""
        if self.path.endswith("__init__.py") or name in self.outline.strings or self.outline.is_used("globals"):
            return True
        usage = self.workspace.usage
        is_constant = any(statement.kind == "constant" for statement in self.outline.binders[name])
        return usage.may_read(self.path, name) or (is_constant and usage.is_value(self.path))

    @property
    def identity(self) -> Hashable:
        """Equal between copies that can stand in for one another."""
        return (
            self.shape,
            tuple(sorted((name, repr(need.meaning)) for name, need in self.needs.items())),
            posixpath.dirname(self.path) if self.imports_relatively else None,
            # A function that is handed on may have its docstring read, as a tool's is.
            self.docstring if self.is_handed_on else None,
        )

    @property
    def is_handed_on(self) -> bool:
        return self.name in self.outline.handed_on or not self.outline.is_used(self.name, (self.statement,))


def hazard(statement: Statement) -> str:
    """Why one shared copy of a function might behave differently; empty if there is no such reason."""
    if not isinstance(node := statement.node, ast.FunctionDef | ast.AsyncFunctionDef):
        return ""
    if node.decorator_list:
        return "it is decorated, and a decorator may register each copy or keep a cache for it"
    if any(isinstance(part, ast.Global) for part in ast.walk(node)):
        return "it changes its own module's state with `global`"
    if not all(is_immutable(each, names=True) for each in (*node.args.defaults, *node.args.kw_defaults) if each):
        return "it has a mutable or computed default value, which the copies would come to share"
    if _FRAME_READERS.search(ast.unparse(node)):
        return "it looks at the frame that it runs in"
    return "its syntax is newer than the Python that runs archscan" if statement.is_newer else ""
