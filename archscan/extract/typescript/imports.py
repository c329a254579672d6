"""Imports and re-exports, with when each one runs.

An export under another name is recorded as an import from the file itself, so that
`export default run` and `export { run as start }` resolve like any other alias.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace
from tree_sitter import Node

from archscan.extract.front_end import Captures
from archscan.extract.syntax import first_part, line_of, parts_of
from archscan.extract.typescript.nodes import (
    DEFAULT,
    EXPORTS_OBJECTS,
    FIELDS,
    FUNCTION_VALUES,
    REQUIRED,
    THIS_FILE,
    WHOLE_EXPORT,
    WRAPPERS,
    Source,
    has_token,
    module_alias,
    unwrapped,
)
from archscan.model.facts import COMPUTED, Import
from archscan.model.scan import EdgeKind

_RUN_LATER = FUNCTION_VALUES | {"function_declaration", "generator_function_declaration", "method_definition"}
_TYPES = frozenset(
    {"type_annotation", "type_query", "type_alias_declaration", "type_arguments", "type_parameters"}
    | {"interface_declaration", "implements_clause", "ambient_declaration"}
)
_TYPE_PATHS = ("nested_type_identifier", "type_query")
_NOT_USES = ("property_identifier", "string_fragment", "jsx_text")
_FOR_TYPES = re.compile(rb"(?:import|export)\s+type\b\s*(?!,|=|from\s*['\"]|\s)").match
_QUOTED = re.compile(rb"""["']([^"'\n]+)""")
_REFERENCE = re.compile(rb"""^///\s*<reference\s+path\s*=\s*["']([^"'\n]+)""", re.MULTILINE)
_COMPUTED_PATH = re.compile(r"""[`"']([^`"'$]*/)[^`"'$/]*(?:\$\{|["']\s*\+)""")
# An `@import` tag, or `import()` in the braces of another tag. Prose and examples have neither shape.
_JSDOC_TAG = re.compile(rb"""@import\s[^"'@]*?\bfrom\s*["']([^"'\n]+)|@(?!example|link|see)\w+\s*\{[^@]*\}""")
_JSDOC_TYPE = re.compile(rb"""\bimport\(\s*["']([^"'\n]+)""")


class ImportReader(Source):
    def __init__(self, source: bytes) -> None:
        self.source = source

    def read(self, captures: Captures) -> Iterator[Import]:
        for node in captures.get("import", ()):
            yield from self._import(node)
        for node in captures.get("export", ()):
            yield from self._export(node)
        for node in captures.get("load", ()):
            yield from self._load(node)
        for node in captures.get("masked import", ()):
            if found := _QUOTED.search(self.source, node.start_byte):
                yield Import(found[1].decode("utf-8", "replace"), None, "", line_of(node), "type")
        for node in captures.get("commonjs", ()):
            yield from self._commonjs_export(node)
        for node in captures.get("comment", ()) if b"<reference" in self.source else ():
            if found := _REFERENCE.match(self.source[node.start_byte : node.end_byte]):
                path = found[1].decode("utf-8", "replace")
                yield Import(path if path.startswith(".") else f"./{path}", None, "", line_of(node), "type")

    def in_jsdoc(self, captures: Captures) -> Iterator[Import]:
        """Marked as guarded, since the program runs without them."""
        for node in captures.get("comment", ()):
            if self.source.startswith(b"/**", node.start_byte):
                for tag in _JSDOC_TAG.finditer(self.source, *node.byte_range):
                    line = line_of(node) + self.source.count(b"\n", node.start_byte, tag.start())
                    for module in [tag[1]] if tag[1] else _JSDOC_TYPE.findall(tag[0]):
                        yield Import(module.decode("utf-8", "replace"), None, "", line, "type", guarded=True)

    def _kind(self, statement: Node) -> EdgeKind:
        declared = statement.start_point[1] and self._setting(statement)[0] == "type"
        return "type" if declared or _FOR_TYPES(self.source, statement.start_byte) else "load"

    def _import(self, node: Node) -> Iterator[Import]:
        line, parts = line_of(node), parts_of(node)
        if node.type == "internal_module":
            # The members of a namespace are read as the file's own, so its name stands for the file.
            yield from (Import(THIS_FILE, None, name, line) for name in self.text(parts[0]).split("."))
        if node.type != "import_statement" or not parts:
            return
        kind, clause = self._kind(node), parts[0]
        module = self.string(node.child_by_field_name("source") or clause.child_by_field_name("source"))
        if not module:
            return
        found: list[Import] = []
        for part in parts_of(clause) if clause.type != "string" else ():
            if part.type == "named_imports":
                found += self._specifiers(part, module, line, kind)
            elif part.type == "namespace_import":
                found.append(Import(module, None, self.text(first_part(part)), line, kind))
            elif part.type == "identifier":
                name, used = (DEFAULT, ()) if clause.type == "import_clause" else (None, REQUIRED)
                found.append(Import(module, name, self.text(part), line, kind, used=used))
        for item in found:
            is_erased = item.kind == "load" and self._only_names_types(item.alias, node)
            yield replace(item, kind="type") if is_erased else item
        if not found:
            yield Import(module, None, "", line, kind)

    def _only_names_types(self, alias: str, statement: Node) -> bool:
        """The compiler erases such an import, so it loads nothing."""
        name, root = alias.encode(), statement.parent
        if root is None or not name:
            return False
        is_used, at = False, self.source.find(name)
        while at >= 0:
            end = at + len(name)
            is_part = self.source[at - 1 : at].isalnum() or self.source[end : end + 1].isalnum()
            if not is_part and not statement.start_byte <= at < statement.end_byte:
                use = root.named_descendant_for_byte_range(at, end)
                if use is not None and use.byte_range == (at, end) and use.type not in _NOT_USES:
                    if use.type != "type_identifier" and not (use.parent and use.parent.type in _TYPE_PATHS):
                        return False
                    is_used = True
            at = self.source.find(name, end)
        return is_used

    def _specifiers(self, listed: Node, module: str, line: int, kind: EdgeKind) -> Iterator[Import]:
        for specifier in parts_of(listed):
            if name := specifier.child_by_field_name("name"):
                taken, alias = self.key(name), self.key(specifier.child_by_field_name("alias"))
                for_types = specifier.start_byte < name.start_byte
                yield Import(module, taken, alias or taken, line, "type" if for_types else kind)

    def _export(self, node: Node) -> Iterator[Import]:
        line = line_of(node)
        if declaration := node.child_by_field_name("declaration"):
            if b"default" in self.source[node.start_byte : declaration.start_byte] and has_token(node, "default"):
                yield from _second_name(self.text(declaration.child_by_field_name("name")), DEFAULT, line)
            return
        module, kind, clause = self.string(node.child_by_field_name("source")), self._kind(node), first_part(node)
        if clause is None:
            return
        if clause.type == "export_clause":
            found = list(self._specifiers(clause, module or THIS_FILE, line, kind))
            if module:
                yield from found or [Import(module, None, "", line, kind)]
            else:
                yield from (item for item in found if item.name != item.alias)
        elif module and clause.type == "namespace_export":
            yield Import(module, None, self.key(clause.children[-1]), line, kind)
        elif module:
            yield Import(module, "*", "", line, kind)
        elif has_token(node, "="):
            yield from self._whole_export(unwrapped(clause), line)
        elif value := node.child_by_field_name("value"):
            yield from _second_name(self._own_name(unwrapped(value)), DEFAULT, line)

    def _own_name(self, value: Node) -> str:
        return self.text(value if value.type == "identifier" else value.child_by_field_name("name"))

    def _whole_export(self, value: Node, line: int) -> Iterator[Import]:
        if value.type != "object":
            if not self.loading_call(value):
                yield Import(THIS_FILE, self._own_name(value) or DEFAULT, WHOLE_EXPORT, line)
            return
        for pair in parts_of(value):
            if pair.type == "pair" and (given := pair.child_by_field_name("value")) and given.type == "identifier":
                yield from _second_name(self.text(given), self.key(pair.named_children[0]), line)

    def _commonjs_export(self, assignment: Node) -> Iterator[Import]:
        target, value = self.text(assignment.named_children[0]), unwrapped(parts_of(assignment)[-1])
        while value.type == "assignment_expression":
            value = unwrapped(parts_of(value)[-1])
        if target == "module.exports":
            yield from self._whole_export(value, line_of(assignment))
        elif value.type == "identifier":
            yield from _second_name(self.text(value), target.rpartition(".")[2], line_of(assignment))

    def _load(self, call: Node) -> Iterator[Import]:
        """A `require()` or `import()`."""
        module = self.loaded_module(call)
        if module is None:
            if computed := _COMPUTED_PATH.match(self.text(first_part(call.child_by_field_name("arguments")))):
                yield Import(computed[1], COMPUTED, "", line_of(call), "lazy")
            return
        value, holder = call, call.parent
        while holder and holder.parent and self._passes_module_on(holder, call):
            value, holder = holder, holder.parent
        loading = self.loading_call(value)
        kind, guarded = self._setting(call)
        if loading is None and kind == "load":
            kind = "lazy"  # Nothing waits for it.
        guarded = guarded or (loading is None and b".catch" in self.source[call.end_byte : call.end_byte + 200])
        names = list(self._names_given(holder, loading[1])) if loading and holder else []
        used = REQUIRED if self.source.startswith(b"require", call.start_byte) else ()
        for name, alias in names or [(None, module_alias(module))]:
            yield Import(module, name, alias, line_of(call), kind, guarded, used)

    def _passes_module_on(self, holder: Node, call: Node) -> bool:
        if holder.type == "member_expression":
            return (found := self.loading_call(holder)) is not None and found[0] == call
        return holder.type in WRAPPERS or holder.type == "await_expression"

    def _names_given(self, holder: Node, member: str | None) -> Iterator[tuple[str | None, str]]:
        """What is taken from a loaded module, and its local name."""
        target, kind = holder.named_children[0], holder.type
        if kind == "variable_declarator" and target.type == "identifier":
            yield member, self.text(target)
        elif kind == "variable_declarator":
            for part in parts_of(target):
                local = part.child_by_field_name("value") or part
                alias = self.text(local.child_by_field_name("left") or local)
                name = self.key(part.child_by_field_name("key")) or alias
                yield f"{member}.{name}" if member else name, alias
        elif kind == "assignment_expression":
            owner, _, name = self.text(target).rpartition(".")
            if (owner, name) == ("module", "exports"):
                yield from [(member, WHOLE_EXPORT)] + ([] if member else [("*", "")])
            elif owner in EXPORTS_OBJECTS:
                yield member, name
        elif kind in ("pair", "spread_element") and self.is_exports_object(holder.parent):
            yield (member, self.key(target)) if kind == "pair" else ("*", "")

    def _setting(self, node: Node) -> tuple[EdgeKind, bool]:
        """When the import runs, and whether its failure is handled."""
        lazy = guarded = False
        child, parent = node, node.parent
        while parent is not None:
            kind = parent.type
            if kind in _TYPES or (kind in ("as_expression", "satisfies_expression") and child != parent.children[0]):
                return "type", False
            if kind in _RUN_LATER or (kind in FIELDS and not has_token(parent, "static")):
                lazy = True
            elif kind == "try_statement" and not lazy and child.type == "statement_block":
                guarded = guarded or parent.child_by_field_name("handler") is not None
            child, parent = parent, parent.parent
        return "lazy" if lazy else "load", guarded


def _second_name(name: str, alias: str, line: int) -> Iterator[Import]:
    if name and name != alias:
        yield Import(THIS_FILE, name, alias, line)
