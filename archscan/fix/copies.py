"""One copy of a helper, with what each of its free names means in its own module."""

import builtins
import posixpath
import re
from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

from archscan.fix.outline import Function, ImportedName, Outline, Statement, Unsafe
from archscan.fix.workspace import Workspace
from archscan.link.resolver import Resolution
from archscan.model.facts import Import

_OWN_NAMESPACE = ("globals", "eval", "exec", "__import__")
_IMPLICIT = ("__name__", "__file__", "__package__", "__doc__", "__spec__", "__loader__", "__path__")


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
        self.outline: Outline = workspace.outline(path)
        self.statement, self.function = self._definition()
        self.needs: dict[str, Need] = {}
        pending = sorted(self.statement.reads - {name})
        for free in pending:
            need = self.needs[free] = self._need(free)
            constants = (statement for statement in need.statements if statement.kind == "constant")
            pending += sorted({read for constant in constants for read in constant.reads} - set(pending))
        self._check_use()

    def _definition(self) -> tuple[Statement, Function]:
        binders = self.outline.binders(self.name)
        if len(binders) > 1 or self.name in self.outline.rebound:
            raise Unsafe("its module binds that name more than once")
        if not binders or binders[0].function is None:
            raise Unsafe("it is defined under a condition")
        if binders[0].function.hazard:
            raise Unsafe(binders[0].function.hazard)
        if self.name.startswith("__") and self.name.endswith("__"):
            raise Unsafe("Python calls it on behalf of its own module")
        if self.outline.has_star_import:
            raise Unsafe("its module has `import *`, so what its names mean is unknown")
        earlier = (s for s in self.outline.statements if s.line < binders[0].line and s.kind != "function")
        if hasattr(builtins, self.name) and any(self.name in statement.reads for statement in earlier):
            raise Unsafe("code above it uses the built-in of the same name")
        return binders[0], binders[0].function

    def _need(self, name: str) -> Need:
        binders = tuple(self.outline.binders(name))
        if name in _IMPLICIT or (name in _OWN_NAMESPACE and not binders):
            raise Unsafe(f"it uses `{name}`, which differs from module to module")
        if name in self.outline.rebound:
            raise Unsafe(f"it uses `{name}`, which its module rebinds")
        if patcher := self.patcher_of(name):
            raise Unsafe(f"it uses `{name}`, which {patcher} replaces in this module")
        if not binders:
            if not hasattr(builtins, name):
                raise Unsafe(f"it uses `{name}`, which its module does not define")
            return Need(("builtin", name))
        if all(statement.imports for statement in binders):
            return Need(self._imported_meaning(name), binders)
        if len(binders) > 1 or (binders[0].kind == "other" and self._is_compound(binders[0])):
            raise Unsafe(f"it uses `{name}`, which is bound under a condition or more than once")
        if binders[0].kind == "constant":
            return Need(("constant", binders[0].value), binders)
        return Need(("member", self.path, name), binders)

    def _is_compound(self, statement: Statement) -> bool:
        line = self.text.replace("\r\n", "\n").split("\n")[statement.line - 1 : statement.line]
        return re.match(r"(if|try|with|for|while|match)\b", "".join(line)) is not None

    def _imported_meaning(self, name: str) -> Hashable:
        meanings: set[Hashable] = set()
        for statement, imported in self.imports_of(name):
            if statement.kind == "type import" and name not in self.function.only_in_annotations:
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
        if re.search(rf"\bglobal [\w, ]*\b{re.escape(member)}\b", self.workspace.python_texts.get(path, "")):
            raise Unsafe(f"it uses `{member}`, whose value depends on when {path} is imported")
        return ("member", path, member)

    def _check_use(self) -> None:
        if self.name in self.outline.with_attributes:
            raise Unsafe("its module uses its attributes, which the copies would come to share")
        if not self.is_used(self.name, (self.statement,)):
            filters = next(self.workspace.files_matching(r"\.__module__\s*[!=]=|[!=]=\s*\w+\.__module__"), None)
            if filters:
                raise Unsafe(f"nothing in its module calls it, and {filters} picks functions by their module")

    def imports_of(self, name: str) -> list[tuple[Statement, ImportedName]]:
        return [pair for pair in self.outline.imported() if pair[1].bound == name]

    def resolve(self, imported: ImportedName) -> Resolution:
        written = Import(imported.module, imported.name, imported.alias or imported.name or imported.module, 1)
        return self.workspace.analysis.imports.resolver(self.path).resolve(self.path, written)

    def is_used(self, name: str, without: tuple[Statement, ...]) -> bool:
        return any(name in statement.reads for statement in self.outline.statements if statement not in without)

    def is_exported(self, name: str) -> bool:
        """Whether other files, or lookups by name, may expect this module to have `name`."""
        if self.path.endswith("__init__.py") or name in self.outline.strings or self.is_used("globals", ()):
            return True
        word = re.escape(name)
        return any(
            re.search(rf"\b{module}\.{word}\b|\b{module}\s*,\s*[\"']{word}[\"']", text)
            or re.search(rf"\b{module}\s+import\s+(\([^)]*|(\\\r?\n|.)*)(\b{word}\b|\*)", text)
            for _, text, module in self._outside_names
            if name in text or "import *" in text
        )

    def patcher_of(self, name: str) -> str | None:
        """A file, usually a test, that sets `name` on this module."""
        word = re.escape(name)
        for path, text, module in self._outside_names:
            is_named = any(mark + name in text for mark in ".'\"")
            if is_named and re.search(rf"\b{module}(\.{word}(\s*[-+|]?=(?!=)|[\"'])|\s*,\s*[\"']{word}[\"'])", text):
                return path
        return None

    @cached_property
    def _outside_names(self) -> list[tuple[str, str, str]]:
        """Each other file that names this module, with a pattern for what it calls it."""
        stem = posixpath.basename(self.path.removesuffix(".py").removesuffix("/__init__"))
        found = []
        for path, text in self.workspace.python_texts.items():
            if path != self.path and stem in text:
                word = re.escape(stem)
                aliases = re.findall(rf"{word}\s+as\s+(\w+)", text)
                if "import_module(" in text:
                    aliases += re.findall(rf"\b(\w+) = [\w.]*import_module\(.*\b{word}[\"']", text)
                found.append((path, text, "(?:" + "|".join([word, *aliases]) + ")"))
        return found

    @property
    def identity(self) -> Hashable:
        """Equal between copies that can stand in for one another."""
        function = self.function
        return (
            function.shape,
            tuple(sorted((name, repr(need.meaning)) for name, need in self.needs.items())),
            posixpath.dirname(self.path) if function.imports_relatively else None,
            # A function that is handed on may have its docstring read, as a tool's is.
            function.docstring if self.is_handed_on else None,
        )

    @property
    def is_handed_on(self) -> bool:
        return self.name in self.outline.handed_on or not self.is_used(self.name, (self.statement,))
