"""The meaning of the nodes that graphs/rust/outline.scm captures."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, Signature, parts_of
from archscan.extract.rust import masking
from archscan.extract.rust.bindings import RustBindings
from archscan.extract.rust.imports import ImportReader
from archscan.extract.rust.lowering import RustLowering
from archscan.extract.rust.nodes import WRAPPERS, attributes_of, is_variant, marks_test
from archscan.extract.syntax import Nesting
from archscan.model.facts import Import, Parameter

_HANDLES = re.compile(rb"(?:(?:else\s+)?if\s+let\s+)?Err\s*\(").match
_ATTRIBUTE_NAME = re.compile(r"[\w:]*")
_WORD = re.compile(r"\w+")
# The standard library supplies these, and they only hand a value on.
_NO_METHODS = (b".clone", b".to_owned", b".to_string", b".into", b".as_ref", b".unwrap", b".expect", b".map_err")
_NO_CALLS = frozenset(f"{name.replace('.', '::')}".encode() for name in WRAPPERS | {"Err"})


class RustFrontEnd(RustBindings):
    lowering = RustLowering

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        return masking.parse(parser, self.source)

    def refine(self, root: Node, captures: Captures) -> None:
        for name in ("function", "class", "impl", "call", "binding", "branch", "handler", "path", "let", "if", "match"):
            captures.setdefault(name, [])
        functions = [node for node in captures["function"] if node.type != "closure_expression"]
        self._functions = Nesting(functions)
        self.impls = Nesting([*captures["impl"], *(node for node in captures["class"] if node.type == "trait_item")])
        captures["test"] = list(self._tests(captures.pop("attribute", [])))
        self._imports = ImportReader(self.source, captures.get("module", []), self._functions, captures["test"])
        self._add_calls(captures)
        self._add_branches(captures)
        self._add_bindings(captures, functions)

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

    def _add_calls(self, captures: Captures) -> None:
        calls = captures["call"]
        for node in captures.pop("invocation", ()):
            callee = node.child(0)
            if callee is None or (text := self.source[callee.start_byte : callee.end_byte]) in _NO_CALLS:
                continue
            if (
                text != b"Self"
                and not text.endswith(_NO_METHODS)
                and not (b"::" in text[-60:] and is_variant(text[-120:].decode("utf-8", "replace").replace("::", ".")))
            ):
                calls.append(callee)
        pending = [node.children[-1] for node in captures.pop("macro", ())]
        calls += pending
        while pending:
            tokens = pending.pop().children
            for before, token in pairwise(tokens):
                if token.type == "token_tree":
                    pending.append(token)
                    named = before.type in ("identifier", "!") and not self.text(before)[:1].isupper()
                    if named and before.end_byte == token.start_byte and self.source[token.start_byte] == ord("("):
                        calls.append(token)
                elif token.type == "::" and not self.source.endswith(b":", 0, before.start_byte):
                    captures["path"].append(before)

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

    def _add_bindings(self, captures: Captures, functions: list[Node]) -> None:
        self._names: dict[int, str] = {}
        for node in captures["let"]:
            value, pattern = node.child_by_field_name("value"), node.child_by_field_name("pattern")
            if value and pattern and value.type == "closure_expression" and pattern.type == "identifier":
                self._names[value.id] = self.text(pattern)
        bindings = captures["binding"]
        bindings += captures["let"] + captures["match"]
        bindings += (n for n in captures["function"] if n.type == "closure_expression" and n.id not in self._names)
        holders = (*functions, *(node for node in captures["class"] if node.type != "trait_item"))
        bindings += filter(None, (node.child_by_field_name("body") for node in holders))
        defined = {self.text(node.child_by_field_name("name")) for node in captures["class"]}
        tests = Nesting(captures["test"])
        self._traits: dict[str, list[str]] = {}
        for node in sorted(captures["impl"], key=lambda node: node.start_byte):
            if trait := node.child_by_field_name("trait"):
                owner = self.own_type(node.start_byte)
                if owner in defined and not tests.around(node.start_byte):
                    self._traits.setdefault(owner, []).append(self.chain(trait))
                else:
                    bindings.append(node)

    def imports(self, captures: Captures) -> Iterable[Import]:
        return self._imports.read(captures)

    def signature(self, node: Node) -> Signature | None:
        field = node.child_by_field_name
        is_closure = node.type == "closure_expression"
        name = self._names.get(node.id) if is_closure else self.text(field("name"))
        if not name:
            return None
        holder, outer = self.impls.around(node.start_byte), self._functions.around(node.start_byte - 1)
        is_method = holder and not is_closure and not (outer and outer.start_byte > holder.start_byte)
        owner = (self.own_type(node.start_byte) if holder.type == "impl_item" else None) if holder and is_method else ""
        bounds, receiver, parameters = self._bounds(node), "", list[Parameter]()
        for part in parts_of(field("parameters")):
            pattern = self.text(part.child_by_field_name("pattern") or part)
            if part.type == "self_parameter" or pattern == "self":
                receiver = "self"
            elif part.type != "attribute_item":
                declared = self.type_of(part.child_by_field_name("type"))
                declared = _WORD.sub(lambda word: bounds.get(word[0], word[0]), declared) if bounds else declared
                parameters.append(Parameter(pattern if pattern.isidentifier() else f"#{len(parameters)}", declared))
        name_node = field("name")
        return Signature(
            name,
            field("body"),
            tuple(parameters),
            self.type_of(field("return_type")),
            self._decorators(node),
            is_async=b"async" in self.source[node.start_byte : name_node.start_byte] if name_node else False,
            receiver=receiver,
            owner=owner,
        )

    def _bounds(self, function: Node) -> dict[str, str]:
        """What each type parameter is known to implement."""
        clauses = (part for part in function.named_children if part.type in ("type_parameters", "where_clause"))
        return {
            self.text(part.named_child(0)): "impl " + self.type_of(bounds).lstrip(": ")
            for clause in clauses
            for part in clause.named_children
            if (bounds := part.child_by_field_name("bounds"))
        }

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
