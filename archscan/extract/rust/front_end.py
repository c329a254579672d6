"""The meaning of the nodes that graphs/rust/outline.scm captures."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature
from archscan.extract.rust import masking
from archscan.extract.rust.imports import ImportReader
from archscan.extract.rust.lowering import RustLowering
from archscan.extract.rust.nodes import attributes_of, marks_test
from archscan.extract.syntax import Nesting, parts_of
from archscan.model.facts import Import

_HANDLES = re.compile(rb"(?:(?:else\s+)?if\s+let\s+)?Err\s*\(").match
_ATTRIBUTE_NAME = re.compile(r"[\w:]*")


class RustFrontEnd(FrontEnd):
    lowering = RustLowering
    expressions: RustLowering

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        return masking.parse(parser, self.source)

    def refine(self, root: Node, captures: Captures) -> None:
        for name in ("function", "class", "impl", "branch", "handler", "path", "let", "if", "match"):
            captures.setdefault(name, [])
        functions = [node for node in captures["function"] if node.type != "closure_expression"]
        self._functions = Nesting(functions)
        self._impls = Nesting([*captures["impl"], *(node for node in captures["class"] if node.type == "trait_item")])
        captures["test"] = list(self._tests(captures.pop("attribute", [])))
        self._imports = ImportReader(self.source, captures.get("module", []), self._functions, captures["test"])
        captures["path"] += self._paths_in_macros(captures.pop("macro", []))
        self._add_branches(captures)
        self._names = dict(self._closure_names(captures["let"]))
        self._traits: dict[str, list[str]] = {}
        tests = Nesting(captures["test"])
        for node in sorted(captures["impl"], key=lambda node: node.start_byte):
            if (trait := node.child_by_field_name("trait")) and not tests.around(node.start_byte):
                self._traits.setdefault(self.own_type(node.start_byte), []).append(self.chain(trait))

    def _tests(self, attributes: list[Node]) -> Iterator[Node]:
        for attribute in attributes:
            text = self.text(attribute)
            if ("test" not in text and "bench" not in text) or not marks_test(text.partition("[")[2][:-1]):
                continue
            holder = attribute.parent
            if holder is not None and (
                attribute.type == "inner_attribute_item" or holder.type.endswith(("_arm", "izer"))
            ):
                yield (holder.parent if holder.type == "declaration_list" else None) or holder
                continue
            first = item = attribute
            while (before := first.prev_named_sibling) and (before.is_extra or before.type == "attribute_item"):
                yield (first := before)
            while (item.is_extra or item.type == "attribute_item") and (after := item.next_named_sibling):
                yield item
                item = after
            yield item
            if (comma := item.next_sibling) and comma.type == ",":
                yield comma

    def _paths_in_macros(self, macros: list[Node]) -> Iterator[Node]:
        pending = [node.children[-1] for node in macros]
        for tree in pending:
            for before, token in pairwise(tree.children):
                if token.type == "token_tree":
                    pending.append(token)
                elif token.type == "::" and not self.source.endswith(b":", 0, before.start_byte):
                    yield before

    def _add_branches(self, captures: Captures) -> None:
        branches, handlers = captures["branch"], captures["handler"]
        branches += (node.children[-1] for node in handlers)
        branches += captures["if"]
        handlers += (node for node in captures["if"] if _HANDLES(self.source, node.start_byte))
        for node in captures["let"]:
            if node.child_by_field_name("alternative"):
                branches.append(node)
                handlers += [node] if self.text(node.child_by_field_name("pattern")).startswith("Ok(") else []
        for node in captures["match"]:
            arms = parts_of(node.child_by_field_name("body"))
            branches += arms[1:]
            handlers += (arm for arm in arms if _HANDLES(self.source, arm.start_byte))

    def own_type(self, offset: int) -> str:
        block = self._impls.around(offset)
        if block is None:
            return ""
        kind = block.child_by_field_name("type") or block.child_by_field_name("name")
        while kind and kind.type in ("reference_type", "generic_type", "dynamic_type", "pointer_type"):
            kind = kind.child_by_field_name("type") or kind.child_by_field_name("trait")
        # What is implemented for every type with a trait belongs to that trait.
        header = self.source[block.start_byte : (block.child_by_field_name("body") or block).start_byte].decode()
        bound = re.search(rf"[<,\s]{re.escape(self.text(kind))}: *([\w:]+)", header)
        return (bound[1] if bound else self.text(kind)).replace("::", ".")

    def _closure_names(self, declarations: list[Node]) -> Iterator[tuple[int, str]]:
        for node in declarations:
            value, pattern = node.child_by_field_name("value"), node.child_by_field_name("pattern")
            if value and pattern and value.type == "closure_expression" and pattern.type == "identifier":
                yield value.id, self.text(pattern)

    def imports(self, captures: Captures) -> Iterable[Import]:
        return self._imports.read(captures)

    def signature(self, node: Node) -> Signature | None:
        field = node.child_by_field_name
        is_closure = node.type == "closure_expression"
        name = self._names.get(node.id) if is_closure else self.text(field("name"))
        if not name:
            return None
        holder, outer = self._impls.around(node.start_byte), self._functions.around(node.start_byte - 1)
        is_method = holder and not is_closure and not (outer and outer.start_byte > holder.start_byte)
        owner = (self.own_type(node.start_byte) if holder.type == "impl_item" else None) if holder and is_method else ""
        listed = parts_of(field("parameters"))
        has_self = any(
            p.type == "self_parameter" or self.text(p.child_by_field_name("pattern")) == "self" for p in listed
        )
        name_node = field("name")
        return Signature(
            name,
            field("body"),
            self.expressions.type_of(field("return_type")),
            self._decorators(node),
            is_async=b"async" in self.source[node.start_byte : name_node.start_byte] if name_node else False,
            receiver="self" if has_self else "",
            owner=owner,
        )

    def _decorators(self, item: Node) -> tuple[str, ...]:
        above = self.source[max(item.start_byte - 200, 0) : item.start_byte]
        if b"]" not in above:
            return ()
        names = (_ATTRIBUTE_NAME.findall(attribute)[0] for attribute in attributes_of(item, self.source))
        return tuple(name.replace("::", ".") for name in names if name)[::-1]

    def class_header(self, node: Node) -> ClassHeader:
        name = self.text(node.child_by_field_name("name"))
        inherited = (self.chain(part) for part in parts_of(node.child_by_field_name("bounds")))
        derives = (text[7:-1] for text in attributes_of(node, self.source) if text.startswith("derive("))
        # A derived error type is one as much as a handwritten one; other derives say nothing about design.
        errors = (word.strip().replace("::", ".") for text in derives for word in text.split(","))
        bases = (*inherited, *self._traits.get(name, ()), *(word for word in errors if word.endswith("Error")))
        return ClassHeader(name, tuple(dict.fromkeys(base for base in bases if base != "?")), self._decorators(node))
