"""Rust's `mod` and `use` declarations, and the paths that reach into a module without either.

`Import.used` holds the inline modules around each, outermost first.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from archscan.extract.front_end import Captures
from archscan.extract.rust.nodes import attributes_of
from archscan.extract.syntax import Nesting, line_of, parts_of, text_of
from archscan.model.facts import Import
from archscan.model.scan import EdgeKind

ROOT_ONLY = ""  # The `name` of an import that only gives a path's first segment its meaning, and is no edge.
STANDARD = frozenset({"std", "core", "alloc"})

_FOR_TESTS, _INLINE = "#[cfg(test)] ", " {}"
_MODULE_PATH = re.compile(rb"(?:::)?(?:(?:r#)?[a-z_]\w*::)+(?:r#)?\w+")
_PATH_ATTRIBUTE = re.compile(r'\bpath\s*=\s*r?#*"([^"]*)"')


class Declaration(NamedTuple):
    """An import of kind `contains`, taken apart. The name `self` declares the file itself to be a test."""

    name: str
    path: str | None
    inline: bool
    for_tests: bool

    @classmethod
    def of(cls, imported: Import) -> "Declaration":
        spelled = imported.module
        name = spelled.removeprefix(_FOR_TESTS).removesuffix(_INLINE)
        return cls(name, imported.name, spelled.endswith(_INLINE), spelled.startswith(_FOR_TESTS))


class ImportReader:
    def __init__(self, source: bytes, modules: list[Node], functions: Nesting, tests: list[Node]) -> None:
        self._source = source
        self._modules = modules
        self._inline = Nesting(body for node in modules if (body := node.child_by_field_name("body")))
        self._functions = functions
        self._tests = Nesting(tests)
        self._all_tests = any(node.type == "source_file" for node in tests)
        self._scopes: dict[int, tuple[str, ...]] = {}

    def read(self, captures: Captures) -> list[Import]:
        found = [imported for node in self._modules for imported in self._module(node)]
        found += [Import(_FOR_TESTS + "self", None, "", 1, "contains")] if self._all_tests else []
        for node in captures.get("import", ()):
            kind: EdgeKind = "lazy" if self._functions.around(node.start_byte) else "load"
            guarded = self._is_conditional(node)
            for segments, alias in self._leaves(node):
                name = segments.pop() if len(segments) > 1 else None
                found.append(Import("::".join(segments), name, alias, line_of(node), kind, guarded, self._scope(node)))
        return found + list(self._paths(captures, {imported.alias for imported in found}))

    def _name(self, node: Node | None) -> str:
        return text_of(node, self._source).removeprefix("r#")

    def _scope(self, node: Node) -> tuple[str, ...]:
        body = self._inline.around(node.start_byte)
        if body is None:
            return ()
        if body.id not in self._scopes and (module := body.parent):
            self._scopes[body.id] = (*self._scope(module), self._name(module.child_by_field_name("name")))
        return self._scopes[body.id]

    def _is_conditional(self, node: Node) -> bool:
        """Under a `cfg`, what an item names may be absent from every build that we can see."""
        start = node.start_byte
        above = attributes_of(node, self._source) if b"cfg" in self._source[max(start - 300, 0) : start] else ()
        if any(attribute.startswith("cfg") for attribute in above):
            return True
        body = self._inline.around(start)
        return bool(body and body.parent and self._is_conditional(body.parent))

    def _module(self, node: Node) -> Iterator[Import]:
        name, attributes = self._name(node.child_by_field_name("name")), list(attributes_of(node, self._source))
        spelled = _FOR_TESTS * bool(self._tests.around(node.start_byte)) + name
        spelled += _INLINE if node.child_by_field_name("body") else ""
        conditional = self._is_conditional(node)
        relevant = (attribute for attribute in attributes if attribute.startswith(("path", "cfg_attr")))
        paths: list[str | None] = [path for attribute in relevant for path in _PATH_ATTRIBUTE.findall(attribute)]
        if not any(attribute.startswith("path") for attribute in attributes):
            paths.append(None)
        for path in paths:
            yield Import(spelled, path, name, line_of(node), "contains", conditional, self._scope(node))

    def _leaves(self, declaration: Node) -> Iterator[tuple[list[str], str]]:
        """Each path that a declaration spells, with the name that it binds. A leading `::` is an empty segment."""
        if declaration.type == "extern_crate_declaration":
            name, alias = (self._name(declaration.child_by_field_name(field)) for field in ("name", "alias"))
            yield ["crate"] if name == "self" else ["", name], alias or name
            return
        pending: list[tuple[list[str], Node]] = [([], node) for node in parts_of(declaration)[-1:]]
        while pending:
            prefix, node = pending.pop()
            if node.type == "use_list":
                pending += ((prefix, part) for part in reversed(parts_of(node)))
            elif node.type == "scoped_use_list":
                pending.append((prefix + self._segments(node.child_by_field_name("path")), node.named_children[-1]))
            else:
                segments = prefix + self._segments(node.child_by_field_name("path") if "_as_" in node.type else node)
                if len(segments) > 1 and segments[-1] == "self":
                    segments.pop()
                alias = self._name(node.child_by_field_name("alias")) or segments[-1]
                yield segments, "" if alias in ("*", "_") else alias

    def _segments(self, path: Node | None) -> list[str]:
        return [segment.strip().removeprefix("r#") for segment in text_of(path, self._source).split("::")]

    def _paths(self, captures: Captures, bound: set[str]) -> Iterator[Import]:
        source, declarations = self._source, Nesting(captures.get("import", ()))
        seen: set[tuple[bytes, tuple[str, ...]]] = set()
        for node in sorted(captures.get("path", ()), key=lambda node: node.start_byte):
            start = node.start_byte
            found = _MODULE_PATH.match(source, start)
            if not found or declarations.around(start) or source.endswith(b"(in ", 0, start):
                continue
            scope = self._scope(node)
            if (found[0], scope) in seen or found[0].partition(b":")[0].decode() in STANDARD:
                continue
            seen.add((found[0], scope))
            module, _, name = found[0].decode().replace("r#", "").rpartition("::")
            function = self._functions.around(start)
            body = function.child_by_field_name("body") if function else None
            kind: EdgeKind = "lazy" if body and start >= body.start_byte else "type"
            # Any statement can be under a `cfg`, so such a path is never reported as missing.
            yield Import(module, name, "", line_of(node), kind, True, scope)
            root = module.lstrip(":").partition(":")[0]
            if root not in bound and root != "self":
                bound.add(root)
                yield Import(root, ROOT_ONLY, root, line_of(node), kind, used=scope)
