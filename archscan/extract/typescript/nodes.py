"""Small questions about TypeScript and JavaScript syntax nodes."""

import re

from tree_sitter import Node

from archscan.extract.syntax import Reader, first_part, parts_of, unescaped

DEFAULT = "default"
WHOLE_EXPORT = "export="  # What `module.exports` or `export =` was given.
EXPORTS_OBJECTS = ("exports", "module.exports")
REQUIRED = ("require",)  # What an import made with `require` has as `used`, since packages can map it elsewhere.
THIS_FILE = ""  # The module of an import that gives one of the file's own names a second name.

FUNCTION_VALUES = frozenset({"arrow_function", "function_expression", "generator_function"})
FIELDS = frozenset({"public_field_definition", "field_definition"})
PATTERNS = frozenset({"object_pattern", "array_pattern"})
WRAPPERS = frozenset(
    {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression", "type_assertion"}
    | {"instantiation_expression"}
)


class Source(Reader):
    def string(self, node: Node | None) -> str | None:
        """The value of a string literal with nothing put into it."""
        if node is None or node.type not in ("string", "template_string"):
            return None
        if node.type != "string" and any(part.type == "template_substitution" for part in node.named_children):
            return None
        return unescaped(self.text(node)[1:-1])

    def key(self, node: Node | None) -> str:
        """The name of a member, which may be quoted. A computed one is spelled by its last word."""
        if node is not None and node.type == "computed_property_name":
            node = first_part(node)
            return self.string(node) or "".join(re.findall(r"[\w$]+", self.text(node))[-1:])
        return self.text(node) if (quoted := self.string(node)) is None else quoted

    def annotation(self, node: Node | None) -> str:
        """A declared type. One that spells out an object's members is not the type of any of them."""
        text = self.text(node).lstrip(": \n")
        return "boolean" if node and node.type == "type_predicate_annotation" else "object" if "{" in text else text

    def loaded_module(self, node: Node | None) -> str | None:
        """The module that a literal `require()` or `import()` names."""
        if node is None or node.type != "call_expression":
            return None
        if self.text(node.child_by_field_name("function")) not in ("require", "import"):
            return None
        return self.string(first_part(node.child_by_field_name("arguments"))) or None

    def loading_call(self, value: Node | None) -> tuple[Node, str | None] | None:
        """The call in `require("m")` or `await import("m")`, with the member taken from it, if any."""
        if value is None or self.source.find(b"(", value.start_byte, value.start_byte + 20) < 0:
            return None
        node, member, awaited = unwrapped(value), None, False
        if node.type == "member_expression":
            member = self.text(node.child_by_field_name("property"))
            node = unwrapped(node.named_children[0])
        if node.type == "await_expression":
            node, awaited = unwrapped(first_part(node) or node), True
        if self.loaded_module(node) and (awaited or self.source.startswith(b"require", node.start_byte)):
            return node, member
        return None

    def is_exports_object(self, literal: Node | None) -> bool:
        holder = holder_of(literal) if literal else None
        if holder is None or holder.type != "assignment_expression":
            return False
        return self.text(holder.child_by_field_name("left")) == "module.exports"

    def stand_in(self, call: Node) -> Node | None:
        """The value that `f.bind(this)`, `promisify(f)` or `Object.freeze(x)` acts as."""
        callee = call.child_by_field_name("function")
        if callee is None or not self.source.endswith((b".bind", b"promisify", b"Object.freeze"), 0, callee.end_byte):
            return None
        arguments = parts_of(call.child_by_field_name("arguments"))
        if len(arguments) != 1:
            return None
        if self.source.endswith(b".bind", 0, callee.end_byte):
            is_method = arguments[0].type == "this" or self.text(callee).startswith(self.text(arguments[0]) + ".")
            return callee.child_by_field_name("object") if is_method else None
        return arguments[0]


def module_alias(module: str) -> str:
    """A made-up name for a module that is used where it is loaded, as in `require("fs").rmSync(path)`."""
    return "$" + re.sub(r"\W", "_", module)


def unwrapped(node: Node) -> Node:
    """The expression without brackets and type assertions."""
    while node.type in WRAPPERS and (parts := parts_of(node)):
        node = parts[-1 if node.type == "type_assertion" else 0]
    return node


def holder_of(node: Node) -> Node | None:
    """The nearest node around an expression that is not a bracket or a type assertion."""
    parent = node.parent
    while parent is not None and parent.type in WRAPPERS:
        parent = parent.parent
    return parent


def has_token(node: Node, token: str) -> bool:
    return any(child.type == token for child in node.children)


def field_name(field: Node) -> Node | None:
    return field.child_by_field_name("name") or field.child_by_field_name("property")


def decorators_of(node: Node) -> list[Node]:
    """A decorator may be a child of what it decorates, or stand before it or before its `export`."""
    found = node.children_by_field_name("decorator")
    before = node.prev_named_sibling
    while before is not None and before.type in ("decorator", "comment"):
        if before.type == "decorator":
            found.insert(0, before)
        before = before.prev_named_sibling
    return [part for decorator in found for part in parts_of(decorator)]
