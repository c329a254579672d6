"""Spells Rust expressions as chains, and says what each pattern and declaration binds."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from archscan.extract.front_end import MOST_LINKS, FrontEnd, parts_of
from archscan.extract.rust.nodes import (
    CONVERSIONS,
    ERROR_ADAPTERS,
    STRINGS,
    UNWRAPS,
    WRAPPERS,
    annotation,
    is_variant,
    string_value,
)
from archscan.extract.syntax import LONGEST_CONSTANT, Nesting
from archscan.model.facts import LITERAL, RETURNED, Binding

_HANDS_ON = CONVERSIONS | UNWRAPS | ERROR_ADAPTERS | {"lock", "ok", "ok_or", "ok_or_else", "unwrap_or_default"}
_SKIPPED_CALL = re.compile(rf"\.(?:{'|'.join(sorted(_HANDS_ON))})\(\)")
_CALLED_PATH = re.compile(rb"(?:\w+(?:::|\.))*\w+!?(?= ?$)")
_PLAIN = re.compile(rb"[A-Za-z_]\w*(?:(?:::|\.)\w+)*!?").fullmatch
_ITERATES = re.compile(r"\.(?:\w*iter\w*|values\w*|drain|retain|sort\w*)\b")
_SELF = re.compile(r"\bSelf\b")


class RustBindings(FrontEnd):
    impls: Nesting  # And traits: whatever gives `Self` its meaning.

    def own_type(self, offset: int) -> str:
        block = self.impls.around(offset)
        if block is None:
            return ""
        kind = block.child_by_field_name("type") or block.child_by_field_name("name")
        while kind and kind.type in ("reference_type", "generic_type", "dynamic_type", "pointer_type"):
            kind = kind.child_by_field_name("type") or kind.child_by_field_name("trait")
        return self.text(kind).replace("::", ".")

    def type_of(self, node: Node | None) -> str:
        text = annotation(self.text(node))
        return _SELF.sub(lambda _: self.own_type(node.start_byte) or "Self", text) if node and "Self" in text else text

    def chain(self, start: Node | None) -> str:
        node, suffix = start, ""
        syntax = self.language.chains
        links = iter(range(MOST_LINKS))
        while node is not None and not _PLAIN(self.source, node.start_byte, node.end_byte):
            if next(links, None) is None:
                return "?" + suffix
            kind = node.type
            if fields := syntax.members.get(kind):
                name, node = self.text(node.child_by_field_name(fields[1])), node.child_by_field_name(fields[0])
                if node is None:
                    return name + suffix
                suffix = f".{name}{suffix}"
            elif field := syntax.calls.get(kind):
                callee = node.child_by_field_name(field)
                wraps = self.text(callee).replace("::", ".") in WRAPPERS if callee and _is_short(callee) else False
                if wraps and (arguments := parts_of(node.child_by_field_name("arguments"))):
                    node = arguments[0]
                else:
                    node, suffix = callee, ("!()" if field == "macro" else "()") + suffix
            elif kind == "index_expression":
                node, index = node.named_children[0], node.named_children[-1]
                suffix = suffix if index.type == "range_expression" else "[]" + suffix
            elif kind in syntax.wrappers or kind == "reference_expression":
                node = node.named_children[-1 if kind == "reference_expression" else 0]
            elif kind == "token_tree":
                return self._called_before(node)
            else:
                return (
                    self.text(node) if kind in syntax.names else LITERAL if kind in syntax.literals else "?"
                ) + suffix
        if node is None:
            return "?" + suffix
        if node.type in syntax.literals:
            return LITERAL + suffix
        return _SKIPPED_CALL.sub("", self._dotted(self.text(node), node.start_byte).removesuffix(".await") + suffix)

    def _dotted(self, path: str, offset: int) -> str:
        if path.startswith("Self") and path[4:5] in ":" and (owner := self.own_type(offset)):
            path = owner + path[4:]
        return path.removeprefix("self::").replace("::", ".").replace(".await.", ".")

    def _called_before(self, arguments: Node) -> str:
        """Among a macro's raw tokens, a call is known by its brackets."""
        found = _CALLED_PATH.search(self.source, max(arguments.start_byte - 120, 0), arguments.start_byte)
        if not found:
            return "?"
        unnamed = "?." if self.source.endswith(b".", 0, found.start()) else ""
        return unnamed + self._dotted(found[0].decode(), arguments.start_byte)

    def bindings(self, node: Node) -> Iterator[Binding]:
        kind, field = node.type, node.child_by_field_name
        if kind in ("let_declaration", "let_condition", "assignment_expression"):
            target, value = field("pattern") or field("left"), field("value") or field("right")
            if target is None or target.type.endswith("_pattern") or target.type == "_":
                yield from self._pattern(target, self._value(value))
            elif not (value and value.type == "closure_expression" and kind == "let_declaration"):
                yield from self._values(self.chain(target), value, self.type_of(field("type")))
        elif kind == "match_expression":
            subject = self._value(field("value"))
            for arm in parts_of(field("body")):
                pattern = arm.child_by_field_name("pattern")
                yield from self._pattern(pattern.child(0) if pattern else None, subject)
        elif kind == "for_expression":
            yield from self._pattern(field("pattern"), self._value(field("value")).removesuffix(".enumerate()") + "[]")
        elif kind == "closure_expression":
            yield from self._closure(node)
        elif kind == "block":
            yield from self._function_body(node)
        elif kind == "impl_item":
            yield Binding(f"{self.own_type(node.start_byte)}.impl", self.chain(field("trait")))
        elif kind in ("const_item", "static_item", "type_item"):
            holder = self.impls.around(node.start_byte)
            is_member = holder is not None and holder.type == "impl_item" and node.parent == holder.children[-1]
            name = (self.own_type(node.start_byte) + "." if is_member else "") + self.text(field("name"))
            yield from self._values(name, field("value"), self.type_of(field("type")))
        else:
            yield from self._fields(node, "")

    def _value(self, node: Node | None) -> str:
        found = self.chain(node)
        return found.rpartition(".")[0] + "()" if is_variant(found) else found

    def _values(self, name: str, value: Node | None, declared: str) -> Iterator[Binding]:
        found = self._value(value) if value else ""
        constant = None
        if value is not None and found.startswith(LITERAL):
            literal = value
            while literal.type in ("call_expression", "field_expression", "reference_expression"):
                literal = literal.named_children[0]
            if literal.type in STRINGS and found in (LITERAL, LITERAL + ".to_string()"):
                found, constant = LITERAL, string_value(literal, self.source)
            elif literal.type == "array_expression":
                elements = map(self._value, parts_of(literal))
                yield from (Binding(name + "[]", element) for element in elements if element[0] not in "?#")
        short = constant if constant is not None and len(constant) <= LONGEST_CONSTANT else None
        yield Binding(name, LITERAL if found == "None" else found, declared, short)

    def _pattern(self, start: Node | None, subject: str) -> Iterator[Binding]:
        pending = [(start, subject)] if start else []
        while pending:
            node, value = pending.pop()
            kind = node.type
            if kind in ("identifier", "shorthand_field_identifier"):
                if not (name := self.text(node))[:1].isupper():
                    yield Binding(name, value)
            elif kind in ("tuple_struct_pattern", "struct_pattern"):
                owner, *parts = parts_of(node)
                path = self.chain(owner)
                prefix = f"{path}:" if is_variant(path) else f"{path}."
                for position, part in enumerate(parts):
                    member = self.text(part.child_by_field_name("name")) or str(position)
                    inner = value if path in ("Ok", "Some") else "?" if path == "Err" else prefix + member
                    pending.append((parts_of(part)[-1] if part.type == "field_pattern" else part, inner))
            elif kind.endswith("_pattern"):
                pending += ((part, value + "[]" if kind == "slice_pattern" else value) for part in parts_of(node))

    def _closure(self, node: Node) -> Iterator[Binding]:
        """An anonymous closure's parameters, which usually stand for the receiver or its elements."""
        parameters = parts_of(node.child_by_field_name("parameters"))
        arguments = node.parent if parameters else None
        call = arguments.parent if arguments and arguments.type == "arguments" else None
        callee = self.chain(call.named_child(0)) if call else ""
        receiver, _, method = callee.rpartition(".")
        if receiver and _ITERATES.search(callee):
            value = receiver + "[]"
        else:
            value = receiver if receiver and method in ("map", "and_then", "is_some_and", "filter") else "?"
        for part in parameters:
            yield from self._parameter(part) if part.type == "parameter" else self._pattern(part, value)

    def _parameter(self, node: Node) -> Iterator[Binding]:
        declared = self.type_of(node.child_by_field_name("type"))
        for found in self._pattern(node.child_by_field_name("pattern"), ""):
            yield found if found.value else Binding(found.target, "", declared)

    def _function_body(self, block: Node) -> Iterator[Binding]:
        """The parameters that are taken apart, and the result."""
        for part in parts_of(block.parent.child_by_field_name("parameters") if block.parent else None):
            if part.type == "parameter" and any(child.type.endswith("_pattern") for child in part.named_children):
                yield from self._parameter(part)
        for last in parts_of(block)[-1:]:
            yield from (found for found in self._values(RETURNED, last, "") if found.value[:1] not in "?#")

    def _fields(self, listed: Node, prefix: str) -> Iterator[Binding]:
        """A variant's fields are named `Variant:field`, which keeps each one step of a chain."""
        if listed.type == "ordered_field_declaration_list":
            for position, kind in enumerate(listed.children_by_field_name("type")):
                yield Binding(f"{prefix}{position}", "", self.type_of(kind))
        for part in parts_of(listed):
            name = self.text(part.child_by_field_name("name"))
            if part.type == "field_declaration":
                yield Binding(prefix + name, "", self.type_of(part.child_by_field_name("type")))
            elif part.type == "enum_variant":
                yield Binding(name, LITERAL)
                if payload := part.child_by_field_name("body"):
                    yield from self._fields(payload, name + ":")


def _is_short(node: Node) -> bool:
    return node.end_byte - node.start_byte < 16
