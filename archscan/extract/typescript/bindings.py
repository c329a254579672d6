"""The values that declarations, assignments and parameters give to names."""

from collections.abc import Callable, Iterator

from tree_sitter import Node

from archscan.extract.front_end import parts_of
from archscan.extract.syntax import LONGEST_CONSTANT
from archscan.extract.typescript.nodes import (
    DEFAULT,
    EXPORTS_OBJECTS,
    FUNCTION_VALUES,
    PATTERNS,
    Declared,
    Source,
    field_name,
    first_part,
    unwrapped,
)
from archscan.model.facts import LITERAL, RETURNED, Binding

_ELEMENTS = frozenset(
    {"identifier", "shorthand_property_identifier", "member_expression", "call_expression", "new_expression"}
)
_VISITS_ELEMENTS = frozenset({"map", "flatMap", "forEach", "filter", "find", "findLast", "findIndex", "some", "every"})
_LISTS_VALUES = ("Object.values", "Array.from", "Set")


class BindingReader(Source):
    def __init__(self, source: bytes, chain: Callable[[Node | None], str]) -> None:
        self.source = source
        self.chain = chain

    def annotation(self, node: Node | None) -> str:
        """A declared type. One that spells out an object's members is not the type of any of them."""
        if node is None:
            return ""
        text = self.text(node).lstrip(": \n")
        return "boolean" if node.type == "type_predicate_annotation" else "object" if "{" in text else text

    def read(self, node: Node) -> Iterator[Binding]:
        kind, field = node.type, node.child_by_field_name
        if kind == "variable_declarator":
            if not self.loading_call(value := field("value")):
                yield from self._bind(node.named_children[0], value, self.annotation(field("type")))
        elif kind == "assignment_expression":
            yield from self._assignment(node)
        elif kind == "return_statement":
            yield from self.result(first_part(node))
        elif kind == "for_in_statement":
            over_keys = self.text(field("operator")) == "in"
            yield from self._unpack(field("left"), LITERAL if over_keys else self._listed(field("right")) + "[]")
        elif kind == "catch_clause":
            yield from self._unpack(field("parameter"), "")
        elif kind == "export_statement":
            if (value := field("value")) and value.type != "identifier":
                yield from self._values(DEFAULT, value, "")
        elif kind == "enum_body":
            for member in parts_of(node):
                constant = self.string(member.child_by_field_name("value"))
                yield Binding(self.key(member.child_by_field_name("name") or member), LITERAL, "", constant)
        elif kind == "type_alias_declaration":
            # `type Mode = z.infer<typeof Mode>` shares its name with a value, and must not describe it.
            if "typeof" not in (text := self.annotation(field("value"))) and text != "object":
                yield Binding(self.text(field("name")), "", text)
        elif kind != "property_signature" or is_named_type_member(node):
            name, annotation = self.key(field_name(node)), self.annotation(field("type"))
            value = field("value")
            yield from self._values(name, value, annotation) if value else [Binding(name, "", annotation)]

    def result(self, value: Node | None) -> Iterator[Binding]:
        if value is not None and value.type != "object":
            yield from (binding for binding in self._values(RETURNED, value, "") if binding.value != LITERAL)

    def parameters(self, declared: list[Declared], *, of_constructor: bool) -> Iterator[Binding]:
        """What a function's parameters bind beyond their own names."""
        for position, parameter in enumerate(declared):
            if parameter.target.type in PATTERNS:
                yield from self._unpack(parameter.target, parameter.name(self, position))
            elif of_constructor and parameter.is_property():
                name = self.text(parameter.target)
                yield Binding(f"this.{name}", name, self.annotation(parameter.annotation))

    def callback_parameters(self, callback: Node, declared: list[Declared]) -> Iterator[Binding]:
        """A callback is part of the function around it, whose variables its parameters become."""
        for position, parameter in enumerate(declared):
            value = "" if position else self._given_to(callback)
            if parameter.target.type in PATTERNS:
                yield from self._unpack(parameter.target, value)
            else:
                yield Binding(self.text(parameter.target), value, self.annotation(parameter.annotation))

    def _given_to(self, callback: Node) -> str:
        listed = callback.parent
        call = listed.parent if listed is not None and listed.type == "arguments" else None
        callee = call.child_by_field_name("function") if call else None
        if callee is None or callee.type != "member_expression":
            return ""
        method, base = self.text(callee.child_by_field_name("property")), callee.child_by_field_name("object")
        return self._listed(base) + "[]" if method in _VISITS_ELEMENTS else self.chain(base) if method == "then" else ""

    def _listed(self, node: Node | None) -> str:
        """The container behind `Object.values(tools)` and the like."""
        found = self.chain(node)
        if node is not None and found.removesuffix("()") in (*_LISTS_VALUES, "Object.entries"):
            return self.chain(first_part(node.child_by_field_name("arguments")))
        return found

    def _assignment(self, node: Node) -> Iterator[Binding]:
        target, value = node.named_children[0], node.child_by_field_name("right")
        while value is not None and value.type == "assignment_expression":
            value = value.child_by_field_name("right")
        owner, _, name = self.chain(target).rpartition(".")
        if value is None or (owner not in EXPORTS_OBJECTS and (owner, name) != ("module", "exports")):
            yield from self._bind(target, value, "")
        elif value.type == "object" and owner == "module":
            for pair in parts_of(value):
                if (given := pair.child_by_field_name("value")) and given.type != "identifier":
                    yield from self._values(self.key(pair.named_children[0]), given, "")
        elif value.type != "identifier":
            yield from self._values(DEFAULT if owner == "module" else name, value, "")

    def _bind(self, target: Node, value: Node | None, annotation: str) -> Iterator[Binding]:
        if target.type in PATTERNS:
            yield from self._unpack(target, self.chain(value))
        elif value is None:
            yield Binding(self.chain(target), "", annotation)
        else:
            yield from self._values(self.chain(target), value, annotation)

    def _unpack(self, pattern: Node | None, whole: str) -> Iterator[Binding]:
        pending = [(pattern, whole)]
        while pending:
            target, value = pending.pop()
            if target is None:
                continue
            if target.type == "object_pattern":
                for part in parts_of(target):
                    key = self.key(part.child_by_field_name("key") or part.child_by_field_name("left") or part)
                    member = value if part.type == "rest_pattern" else value and f"{value}.{key}"
                    pending.append((part.child_by_field_name("value") or part, member))
            elif target.type == "array_pattern":
                pending += ((part, value and value.removesuffix("[]") + "[]") for part in parts_of(target))
            elif target.type.endswith(("assignment_pattern", "rest_pattern")):
                pending.append((first_part(target), value))
            else:
                yield Binding(self.text(target) if target.child_count == 0 else self.chain(target), value)

    def _values(self, name: str, start: Node, annotation: str) -> Iterator[Binding]:
        if start.type == "as_expression" and not annotation:
            parts = parts_of(start)
            annotation = self.annotation(parts[1]) if len(parts) > 1 else ""
        pending = [(name, start)]
        while pending:
            target, value = pending.pop()
            value = unwrapped(value)
            kind = value.type
            if kind in FUNCTION_VALUES or kind == "class":
                continue  # It has an outline under this name.
            if alternatives := self._alternatives(value):
                pending += ((target, part) for part in reversed(alternatives))
                continue
            if target is name:
                constant = self.string(value) if value.end_byte - value.start_byte <= LONGEST_CONSTANT + 2 else None
                yield Binding(target, self.chain(value), annotation or self._constructed_type(value), constant)
            elif kind in _ELEMENTS:
                yield Binding(target, self.chain(value))
            elif kind == "spread_element" and (spread := self.chain(value))[0] not in "?#":
                yield Binding(target, spread + "[]")
            if kind in ("array", "object"):
                pending += ((name + "[]", part.child_by_field_name("value") or part) for part in value.named_children)
            elif kind == "new_expression" and self.chain(value) in ("Map()", "Set()"):
                pending += (
                    (name + "[]", part)
                    for part in parts_of(value.child_by_field_name("arguments"))
                    if part.type == "array"
                )

    def _alternatives(self, value: Node) -> list[Node]:
        kind = value.type
        if kind == "ternary_expression":
            return parts_of(value)[1:]
        if kind == "binary_expression" and self.text(value.child_by_field_name("operator")) in ("||", "??", "&&"):
            return parts_of(value)
        return [stand_in] if kind == "call_expression" and (stand_in := self.stand_in(value)) else []

    def _constructed_type(self, value: Node) -> str:
        """`new Map<string, Tool>()` declares its elements."""
        listed = value.child_by_field_name("type_arguments") if value.type == "new_expression" else None
        name = self.text(value.child_by_field_name("constructor")) if listed else ""
        return name + text if name in ("Map", "Set", "Array") and "{" not in (text := self.text(listed)) else ""


def is_named_type_member(member: Node) -> bool:
    body = member.parent
    if body is None or body.type == "interface_body":
        return body is not None
    return body.parent is not None and body.parent.type == "type_alias_declaration"
