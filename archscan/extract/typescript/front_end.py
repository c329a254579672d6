"""The meaning of the nodes that graphs/javascript and graphs/typescript capture."""

import re
from collections.abc import Iterable, Iterator

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature
from archscan.extract.syntax import parts_of
from archscan.extract.typescript.imports import ImportReader
from archscan.extract.typescript.lowering import TypeScriptLowering
from archscan.extract.typescript.masking import IMPORTED_TYPE, parse_masked
from archscan.extract.typescript.names import given_name, object_name
from archscan.extract.typescript.nodes import (
    FIELDS,
    FUNCTION_VALUES,
    Source,
    decorators_of,
    holder_of,
)
from archscan.model.facts import Import

_COMMONJS = re.compile(rb"(?:module\.exports(?:\.[\w$]+)?|exports\.[\w$]+)\s*=").match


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
            name, owner = given_name(self, node)
            in_class = bool(name) and (holder := holder_of(node)) is not None and holder.type in FIELDS
            has_this = in_class or (owner is not None and kind != "arrow_function")
            return written if written and name in ("", "default") else name, owner, "this" if has_this else ""
        if "method" not in kind:
            return written, None, ""
        if kind == "method_signature" and not _is_named_type_member(node):
            return "", None, ""
        parent = node.parent
        return written, object_name(self, parent) if parent and parent.type == "object" else None, "this"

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
            given = given_name(self, node)[0]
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
