"""Small questions about Rust syntax nodes."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from archscan.extract.syntax import text_of, unescaped

# Calls whose result stands for their one argument, and methods whose result stands for their receiver.
WRAPPERS = frozenset(
    {"Ok", "Some", "String.from", "Box.pin", "Arc.clone", "Rc.clone", "Cow.Borrowed", "Cow.Owned"}
    | {f"{kind}.new" for kind in ("Box", "Arc", "Rc", "Mutex", "RwLock", "RefCell")}
)
UNWRAPS = frozenset({"unwrap", "expect"})
CONVERSIONS = frozenset(
    {"clone", "cloned", "copied", "to_owned", "into", "into_owned", "as_ref", "as_mut", "as_deref", "as_str"}
    | {"as_slice", "as_path", "to_path_buf", "to_vec", "borrow", "borrow_mut"}
)
OPTION_ADAPTERS = frozenset({"ok_or", "ok_or_else"})
ERROR_ADAPTERS = frozenset({"map_err", "context", "with_context", "wrap_err", "wrap_err_with", "inspect_err"})

_TEST_ATTRIBUTE = re.compile(r"(?:\w+::)*(?:test|rstest|test_case|bench)(?:\(|$)")
_CFG_TOKENS = re.compile(r'\w+="[^"]*"|\w+\(|\w+|\)').findall
_LIFETIME = re.compile(r"'\w+\s*,?\s*|\bmut\s+")
_SLICE = re.compile(r"\[([^][;]*)(?:;[^]]*)?\]")


def string_value(node: Node, source: bytes) -> str:
    text = text_of(node, source).lstrip("bc")
    return text[1:].strip("#")[1:-1] if text.startswith("r") else unescaped(re.sub(r"(?<=\\\n)\s+", "", text[1:-1]))


def is_variant(chain: str) -> bool:
    """By Rust's naming rules: `Mode.Ask`, but neither `Mode.new`, `Mode.ALL` nor `config.Mode`."""
    *_, owner, name = "", *chain.split(".")
    return (
        owner[:1].isupper() and name[:1].isupper() and (len(name) == 1 or not name.isupper()) and owner.isidentifier()
    )


def attributes_of(item: Node, source: bytes) -> Iterator[str]:
    """What stands in each `#[...]` above an item, nearest first."""
    before = item.prev_named_sibling
    while before is not None and (before.is_extra or before.type == "attribute_item"):
        if not before.is_extra:
            yield text_of(before, source)[2:-1].strip()
        before = before.prev_named_sibling


def marks_test(attribute: str) -> bool:
    """Whether an attribute keeps its item out of every build but a test's."""
    compact = "".join(attribute.split())
    if not compact.startswith("cfg("):
        return _TEST_ATTRIBUTE.match(compact) is not None
    groups: list[tuple[str, list[bool]]] = [("", [])]
    for token in _CFG_TOKENS(compact):
        if token.endswith("("):
            groups.append((token, []))
        elif token != ")":
            groups[-1][1].append(token == "test")
        elif len(groups) > 1:
            operator, needs = groups.pop()
            groups[-1][1].append(operator != "not(" and any(needs) and (operator != "any(" or all(needs)))
    return any(groups[0][1])


def annotation(text: str) -> str:
    """A type as the flow engine reads it: dots for `::`, `[]T` for a slice, and no lifetime or error type."""
    if text.isidentifier():
        return text
    text = _SLICE.sub(r"[]\1", _LIFETIME.sub("", " ".join(text.split()))).replace("::", ".")
    start = text.find("Result<")
    depth = 0
    for offset in range(start + len("Result<"), len(text)) if start >= 0 else ():
        depth += (text[offset] in "<(") - (text[offset] in ">)")
        if depth < 0:
            break
        if depth == 0 and text[offset] == ",":
            return text[:offset] + ">" * (text.count("<", 0, offset) - text.count(">", 0, offset))
    return text


def split_tokens(tree: Node) -> list[list[Node]]:
    """The tokens between a macro's brackets, in groups."""
    groups: list[list[Node]] = [[]]
    for token in tree.children[1:-1]:
        if token.type == ",":
            groups.append([])
        elif not token.is_extra:
            groups[-1].append(token)
    return [group for group in groups if group]
