"""The meaning of the nodes that graphs/javascript and graphs/typescript capture."""

import re
from collections.abc import Iterable, Iterator

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature
from archscan.extract.syntax import enclosing, parts_of
from archscan.extract.typescript.imports import ImportReader
from archscan.extract.typescript.lowering import TypeScriptLowering
from archscan.extract.typescript.masking import IMPORTED_TYPE, parse_masked
from archscan.extract.typescript.nodes import (
    DEFAULT,
    EXPORTS_OBJECTS,
    FIELDS,
    FUNCTION_VALUES,
    Source,
    decorators_of,
    field_name,
    holder_of,
)
from archscan.model.facts import Import

_COMMONJS = re.compile(rb"(?:module\.exports(?:\.[\w$]+)?|exports\.[\w$]+)\s*=").match

_CONSTRUCTORS = frozenset({"class", "class_declaration", "abstract_class_declaration", "function_declaration"})
_NAMED_FUNCTIONS = frozenset({"function_declaration", "generator_function_declaration", "method_definition"})
_UNNAMED_OBJECT = "<object>"


class TypeScriptFrontEnd(FrontEnd, Source):
    lowering = TypeScriptLowering

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        return parse_masked(parser, self.source)

    def refine(self, root: Node, captures: Captures) -> None:
        for node in captures.pop("call", ()):
            start, end = (node.child_by_field_name("function") or node).byte_range
            if end - start <= len("require") and self.source[start:end] in (b"require", b"import"):
                captures.setdefault("load", []).append(node)
            elif self.source.endswith((b".catch", b".then"), start, end):
                given = parts_of(node.child_by_field_name("arguments"))
                if len(given) == (1 if self.source.endswith(b".catch", start, end) else 2):
                    captures.setdefault("handler", []).append(node)
        if b"import(" in self.source:
            captures["masked import"] = list(self._masked_imports(root))
        captures["commonjs"] = [n for n in captures.pop("assignment", ()) if _COMMONJS(self.source, n.start_byte)]

    def _masked_imports(self, root: Node) -> Iterator[Node]:
        """Each `import("m")` in a type that was made to look like a name."""
        for found in re.finditer(IMPORTED_TYPE, self.source):
            node = root.named_descendant_for_byte_range(found.start(), found.start() + 1)
            if node is not None and node.type.endswith("identifier"):
                yield node

    def imports(self, captures: Captures) -> Iterable[Import]:
        reader = ImportReader(self.source)
        yield from reader.read(captures)
        if self.language.name == "javascript":  # The compiler ignores JSDoc's types in TypeScript.
            yield from reader.in_jsdoc(captures)

    def signature(self, node: Node) -> Signature | None:
        name, owner, receiver = self._identity(node)
        if not name:
            return None
        words = {child.type for child in node.children}
        return Signature(
            name=name,
            body=node.child_by_field_name("body"),
            returns=self.annotation(node.child_by_field_name("return_type")),
            decorators=self._method_decorators(node, name, words) if "method" in node.type else (),
            is_async="async" in words,
            receiver=receiver,
            owner=owner,
        )

    def _identity(self, node: Node) -> tuple[str, str | None, str]:
        """The name, owner and receiver. No name: a callback, an overload or a member of an unnamed type."""
        kind, written = node.type, self.key(node.child_by_field_name("name"))
        if kind in FUNCTION_VALUES:
            name, owner = _given_name(self, node)
            in_class = bool(name) and (holder := holder_of(node)) is not None and holder.type in FIELDS
            has_this = in_class or (owner is not None and kind != "arrow_function")
            return written if written and name in ("", "default") else name, owner, "this" if has_this else ""
        if "method" not in kind:
            return written, None, ""
        if kind == "method_signature" and not _is_named_type_member(node):
            return "", None, ""
        parent = node.parent
        return written, _object_name(self, parent) if parent and parent.type == "object" else None, "this"

    def _method_decorators(self, node: Node, name: str, words: set[str]) -> tuple[str, ...]:
        """Those written, then keywords under the names that other languages spell as decorators."""
        implied = {"get": "get" in words, f"{name}.setter": "set" in words, "abstractmethod": "signature" in node.type}
        return (*self._decorators(node), *(decorator for decorator, applies in implied.items() if applies))

    def _decorators(self, node: Node) -> tuple[str, ...]:
        return tuple(map(self.chain, decorators_of(node))) if b"@" in self.source else ()

    def class_header(self, node: Node) -> ClassHeader | None:
        kind, name = node.type, self.text(node.child_by_field_name("name"))
        if kind == "type_alias_declaration":
            value = node.child_by_field_name("value")
            return ClassHeader(name, is_interface=True) if value and value.type == "object_type" else None
        if kind == "class":
            given = _given_name(self, node)[0]
            name = (name if given == "default" else given) or name or given or "<class>"
        bases = tuple(self.chain(base) for base in _heritage(node))
        return ClassHeader(name, bases, self._decorators(node), is_interface=kind == "interface_declaration")


def _heritage(node: Node) -> Iterator[Node]:
    """What a class or interface extends, then what it implements."""
    for part in node.named_children:
        if part.type in ("class_heritage", "extends_type_clause"):
            for clause in parts_of(part):
                listed = parts_of(clause) if clause.type.endswith("_clause") else [clause]
                yield from (base for base in listed if base.type != "type_arguments")


def _is_named_type_member(member: Node) -> bool:
    body = member.parent
    if body is None or body.type == "interface_body":
        return body is not None
    return body.parent is not None and body.parent.type == "type_alias_declaration"


def _given_name(reader: Source, node: Node) -> tuple[str, str | None]:
    """The name, empty for a callback, and the owner as `Signature` has it."""
    holder = holder_of(node)
    if holder is None:
        return "", None
    kind = holder.type
    if kind == "variable_declarator":
        return reader.text(holder.named_children[0]), None
    if kind in FIELDS:
        return reader.key(field_name(holder)), None
    if kind == "pair":
        return reader.key(holder.named_children[0]), _object_name(reader, holder.parent)
    if kind == "export_statement":
        return DEFAULT, None
    if kind == "assignment_expression":
        return _assigned_name(reader, holder.named_children[0])
    return "", None


def _assigned_name(reader: Source, target: Node) -> tuple[str, str | None]:
    if target.type not in ("identifier", "member_expression"):
        return "", None
    owner, _, name = "".join(reader.text(target).split()).rpartition(".")
    if (owner, name) == ("module", "exports"):
        return DEFAULT, None
    if not owner or owner in EXPORTS_OBJECTS:
        return name, None
    if owner == "this":
        kind = enclosing(target, _CONSTRUCTORS)
        return name, reader.text(kind and kind.child_by_field_name("name")) or _UNNAMED_OBJECT
    owner = owner.removesuffix(".prototype")
    return name, owner if owner.replace(".", "").replace("$", "_").isidentifier() else _UNNAMED_OBJECT


def _object_name(reader: Source, literal: Node | None) -> str | None:
    """What owns the methods of an object literal. None for `module.exports`, whose methods are the file's own."""
    if reader.is_exports_object(literal):
        return None
    node, suffix = literal, ""
    while node is not None:
        kind = node.type
        if kind == "variable_declarator" and node.named_children[0].type == "identifier":
            return reader.text(node.named_children[0]) + suffix
        if kind in FIELDS:
            return reader.key(field_name(node)) + suffix
        if kind in _NAMED_FUNCTIONS:
            return f"{reader.key(node.child_by_field_name('name'))}(){suffix}"
        if kind == "export_statement":
            return DEFAULT + suffix
        if kind == "pair" and reader.is_exports_object(node.parent):
            return reader.key(node.named_children[0]) + suffix
        if kind == "assignment_expression":
            owner, _, name = reader.text(node.named_children[0]).rpartition(".")
            if owner in EXPORTS_OBJECTS:
                return name + suffix
        if kind == "pair":
            suffix = f".{reader.key(node.named_children[0])}{suffix}"
        elif kind == "array":
            suffix = "[]" + suffix
        elif kind in ("arrow_function", "function_expression"):
            suffix = "()" + suffix
        node = node.parent
    return _UNNAMED_OBJECT
