"""The meaning of the nodes that graphs/javascript and graphs/typescript capture."""

import re
from collections.abc import Iterable, Iterator

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature, parts_of
from archscan.extract.languages import Language
from archscan.extract.typescript.bindings import BindingReader, is_named_type_member
from archscan.extract.typescript.imports import ImportReader
from archscan.extract.typescript.lowering import TypeScriptLowering
from archscan.extract.typescript.masking import IMPORTED_TYPE, parse_masked
from archscan.extract.typescript.names import given_name, object_name
from archscan.extract.typescript.nodes import (
    FIELDS,
    FUNCTION_VALUES,
    Declared,
    decorators_of,
    first_part,
    holder_of,
    module_alias,
    parameters_of,
)
from archscan.model.facts import Binding, Import, Parameter

_REFERENCES = ("identifier", "member_expression")
_OPERATIONS = ("await_expression", "unary_expression", "binary_expression")
_COMMONJS = re.compile(rb"(?:module\.exports(?:\.[\w$]+)?|exports\.[\w$]+)\s*=").match
_MARKUP_REFERENCE = re.compile(rb"<([A-Z][\w.]*)|=\{([\w.]+)\}")


class TypeScriptFrontEnd(FrontEnd):
    lowering = TypeScriptLowering

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._reader = BindingReader(source, self.chain)
        self._signatures: dict[Node, Signature | None] = {}
        self._opening_bindings: dict[Node, list[Binding]] = {}  # By the body that they open.

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        return parse_masked(parser, self.source)

    def refine(self, root: Node, captures: Captures) -> None:
        for name in ("call", "reference", "handler", "load", "binding"):
            captures.setdefault(name, [])
        captures["binding"] += captures["handler"]
        for node in captures.pop("invocation", ()):
            self._sort_invocation(node, captures)
        for node in captures.pop("holder", ()):
            captures["reference"] += [part for part in node.named_children if part.type in _REFERENCES]
        if b"/>" in self.source or b"</" in self.source:
            captures["reference"] += self._markup_references(root)
        if b"import(" in self.source:
            captures["masked import"] = list(self._masked_imports(root))
        assignments = captures.pop("assignment", [])
        captures["commonjs"] = [node for node in assignments if _COMMONJS(self.source, node.start_byte)]
        self._signatures = {node: self._read_function(node) for node in captures.get("function", ())}
        captures["binding"] += assignments
        captures["binding"] += (node for node in captures.get("export", ()) if node.child_by_field_name("value"))
        captures["binding"] += self._own_returns(captures.pop("return", []))
        captures["binding"] += self._opening_bindings

    def _sort_invocation(self, node: Node, captures: Captures) -> None:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        if callee is None:
            return
        while callee.type in _OPERATIONS:  # The grammar reads `await f<T>(x)` as `(await f)<T>(x)`.
            callee = callee.children[-1]
        start, end = callee.byte_range
        if end - start <= len("require") and self.source[start:end] in (b"require", b"import"):
            captures["load"].append(node)
            return
        captures["call"].append(callee)
        listed = node.child_by_field_name("arguments")
        if listed is not None and listed.named_child_count:
            captures["reference"] += [part for part in listed.named_children if part.type in _REFERENCES]
            if self.source.endswith((b".catch", b".then", b".bind"), start, end):
                if self.source.endswith(b".bind", start, end):
                    captures["reference"] += callee.children_by_field_name("object")
                elif len(parts_of(listed)) == (1 if self.source.endswith(b".catch", start, end) else 2):
                    captures["handler"].append(node)

    def _markup_references(self, root: Node) -> Iterator[Node]:
        """Components and handlers in JSX, which the grammar for `.ts` lacks, so that no shared query can name it."""
        for found in _MARKUP_REFERENCE.finditer(self.source):
            node = root.named_descendant_for_byte_range(*found.span(found.lastindex or 0))
            if node is not None and node.type in _REFERENCES:
                yield node

    def _masked_imports(self, root: Node) -> Iterator[Node]:
        """Each `import("m")` in a type that was made to look like a name."""
        for found in re.finditer(IMPORTED_TYPE, self.source):
            node = root.named_descendant_for_byte_range(found.start(), found.start() + 1)
            if node is not None and node.type.endswith("identifier"):
                yield node

    def _own_returns(self, returns: list[Node]) -> Iterator[Node]:
        """Leaves out those of callbacks, which say nothing of the function around them."""
        around: list[Node] = []
        for node in sorted([*self._signatures, *returns], key=lambda node: node.start_byte):
            while around and around[-1].end_byte <= node.start_byte:
                around.pop()
            if node.type != "return_statement":
                around.append(node)
            elif around and self._signatures[around[-1]]:
                yield node

    def imports(self, captures: Captures) -> Iterable[Import]:
        reader = ImportReader(self.source)
        yield from reader.read(captures)
        if self.language.name == "javascript":  # The compiler ignores JSDoc's types in TypeScript.
            yield from reader.in_jsdoc(captures)

    def chain(self, start: Node | None) -> str:
        found = super().chain(start)
        if found == "super":
            return "super().constructor"
        if found.startswith("super."):
            return "super()" + found.removeprefix("super")
        if found.startswith(("require()", "import()")):
            while start is not None and not (module := self._reader.loaded_module(start)):
                start = first_part(start)
            return found if start is None or not module else module_alias(module) + found.partition("()")[2]
        return found

    def signature(self, node: Node) -> Signature | None:
        return self._signatures[node]

    def _read_function(self, node: Node) -> Signature | None:
        reader, declared, body = self._reader, parameters_of(node), node.child_by_field_name("body")
        name, owner, receiver = self._identity(node)
        if body is not None:
            if not name:
                opening = list(reader.callback_parameters(node, declared))
            else:
                opening = list(reader.parameters(declared, of_constructor=name == "constructor"))
                opening += reader.result(body) if body.type != "statement_block" else ()
            if opening:
                self._opening_bindings[body] = opening
        if not name:
            return None
        words = {child.type for child in node.children}
        return Signature(
            name=name,
            body=body,
            parameters=self._parameters(declared),
            returns=reader.annotation(node.child_by_field_name("return_type")),
            decorators=self._method_decorators(node, name, words) if "method" in node.type else (),
            is_async="async" in words,
            receiver=receiver,
            owner=owner,
        )

    def _identity(self, node: Node) -> tuple[str, str | None, str]:
        """The name, owner and receiver. No name: a callback, an overload or a member of an unnamed type."""
        kind, written = node.type, self._reader.key(node.child_by_field_name("name"))
        if kind in FUNCTION_VALUES:
            name, owner = given_name(self._reader, node)
            in_class = bool(name) and (holder := holder_of(node)) is not None and holder.type in FIELDS
            has_this = in_class or (owner is not None and kind != "arrow_function")
            return written if written and name in ("", "default") else name, owner, "this" if has_this else ""
        if "method" not in kind:
            return written, None, ""
        if kind == "method_signature" and not is_named_type_member(node):
            return "", None, ""
        parent = node.parent
        return written, object_name(self._reader, parent) if parent and parent.type == "object" else None, "this"

    def _parameters(self, declared: list[Declared]) -> tuple[Parameter, ...]:
        reader = self._reader
        return tuple([Parameter(p.name(reader, at), reader.annotation(p.annotation)) for at, p in enumerate(declared)])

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
            given = given_name(self._reader, node)[0]
            name = (name if given == "default" else given) or name or given or "<class>"
        bases = tuple(self.chain(base) for base in _heritage(node))
        return ClassHeader(name, bases, self._decorators(node), is_interface=kind == "interface_declaration")

    def bindings(self, node: Node) -> Iterable[Binding]:
        opening = self._opening_bindings.get(node)
        if opening is None:
            return self._reader.read(node)
        return [*opening, *self._reader.read(node)] if node.type == "assignment_expression" else opening


def _heritage(node: Node) -> Iterator[Node]:
    """What a class or interface extends, then what it implements."""
    for part in node.named_children:
        if part.type in ("class_heritage", "extends_type_clause"):
            for clause in parts_of(part):
                listed = parts_of(clause) if clause.type.endswith("_clause") else [clause]
                yield from (base for base in listed if base.type != "type_arguments")
