"""The spellings of "is this path inside that root?"."""

from typing import NamedTuple

from archscan.flow.models import words_of
from archscan.model import body as b
from archscan.rules.path_values import PathValue, PathValues
from archscan.rules.reading import last_name, pattern, strings_in, text_of
from archscan.rules.rule import table


class Comparison(NamedTuple):
    line: int
    subject: PathValue
    by_prefix: bool  # Of the text, with no separator to end the root's name.
    true_inside: bool
    names_a_root: bool


def comparison_at(node: b.Node, values: PathValues) -> Comparison | None:
    if isinstance(node, b.Call):
        return _of_call(node, values)
    if isinstance(node, b.Operation) and len(node.operands) == 2:
        left, right = node.operands
        if node.operator in ("==", "!="):
            found = _of_equality(left, right, values) or _of_equality(right, left, values)
        elif node.operator in ("in", "not in"):
            found = _of_membership(left, right, values)
        else:
            return None
        if found:
            return found._replace(line=node.line, true_inside=found.true_inside == (node.operator in ("==", "in")))
    return None


def _operands(call: b.Call) -> tuple[b.Node, ...]:
    """The same for `a.has(b)` and `strings.Has(a, b)`."""
    callee = call.callee
    is_method = isinstance(callee, b.Attribute) and b.chain(callee.base) != "strings"
    return (callee.base, *call.arguments) if isinstance(callee, b.Attribute) and is_method else call.arguments


def _of_call(call: b.Call, values: PathValues) -> Comparison | None:
    idioms, name, operands = table("weak-path-check"), last_name(b.chain(call.callee)), _operands(call)
    if len(operands) != 2 or name not in (*idioms["by-prefix"], *idioms["by-component"]):
        return None
    subject = values.of(operands[0])
    if subject.relative_of:
        climbs = _is_climb(operands[1])
        return Comparison(call.line, subject.relative_of, False, False, True) if climbs else None
    if name in idioms["by-component"] and not subject.is_text:
        # Rust spells the test of a string and of a path alike.
        is_sure = name not in idioms["by-prefix"]
        found = _of_text(call.line, *operands, values)
        return found._replace(by_prefix=False) if found else _sure(call.line, subject) if is_sure else None
    return _of_text(call.line, *operands, values)


def _sure(line: int, subject: PathValue) -> Comparison:
    return Comparison(line, subject, False, True, True)


def _is_climb(node: b.Node) -> bool:
    return any(text.startswith("..") for text in strings_in(node)) or "pardir" in _words_in(node)


def _words_in(node: b.Node) -> set[str]:
    return {word for part in b.walk(node) if isinstance(part, b.Name | b.Attribute) for word in words_of(part.name)}


def _of_text(line: int, path: b.Node, root: b.Node, values: PathValues) -> Comparison | None:
    """A test of text, which counts only if both sides look like paths."""
    idioms, subject, base = table("weak-path-check"), values.of(path), values.of(root)
    path_words, root_words = _words_in(path), _words_in(root)
    if not _words_in(values.origin(path)).isdisjoint(idioms["address-words"]):
        return None
    if (literal := text_of(root)) is not None:
        is_absolute = subject.is_path and pattern(r"/\w[\w./-]+").fullmatch(literal) is not None
        return Comparison(line, subject, not literal.endswith("/"), True, True) if is_absolute else None
    names_a_root = not root_words.isdisjoint(idioms["root-words"])
    if subject.is_path and not names_a_root:
        names_a_root = not _words_in(values.origin(root)).isdisjoint(idioms["root-words"])
    if not subject.is_path and not (path_words | root_words).isdisjoint(idioms["other-words"]):
        return None
    is_path = subject.is_path or base.ends_in_separator or not path_words.isdisjoint(idioms["path-words"])
    is_folder = (
        base.is_path or names_a_root or (subject.is_path and root_words and not root_words & set(idioms["other-words"]))
    )
    if not is_path or not is_folder:
        return None
    # A prefix that was made elsewhere may well end in a separator.
    may_end = base.ends_in_separator or (not base.is_path and not root_words.isdisjoint(idioms["prefix-words"]))
    return Comparison(line, subject, not may_end, True, names_a_root)


def _of_equality(left: b.Node, right: b.Node, values: PathValues) -> Comparison | None:
    idioms = table("weak-path-check")
    left = values.origin(left)
    if (
        isinstance(left, b.Call)
        and last_name(b.chain(left.callee)) in (*idioms["passes-on"], "Path")
        and left.arguments
    ):
        left = values.origin(left.arguments[0])
    if isinstance(left, b.Slice) and left.start is None and left.stop and b.chain(left.stop) == "len()":
        if isinstance(left.base, b.Attribute) and left.base.name == "parts":
            return _sure(left.line, values.of(left.base.base))
        return None if "parts" in _words_in(left) else _of_text(left.line, left.base, right, values)
    if not isinstance(left, b.Call):
        return None
    name = last_name(b.chain(left.callee))
    if (
        name in idioms["finds"]
        and isinstance(right, b.Const)
        and right.value == 0
        and len(both := _operands(left)) == 2
    ):
        return _of_text(left.line, both[0], both[1], values)
    if name in idioms["common"] and left.arguments and isinstance(pair := left.arguments[0], b.Items):
        others = [item for item in pair.items if _spelling(item) != _spelling(right)]
        if len(pair.items) == 2 and len(others) == 1:
            by_prefix = idioms["common"][name] == "text" and not values.of(right).ends_in_separator
            return Comparison(left.line, values.of(others[0]), by_prefix, True, True)
    return None


def _spelling(node: b.Node) -> set[str]:
    """The variables in it, so that `str(root)` and `root` are the same."""
    callees = {id(part.callee) for part in b.walk(node) if isinstance(part, b.Call)}
    named = (part for part in b.walk(node) if isinstance(part, b.Name | b.Attribute) and id(part) not in callees)
    return {part.name for part in named} - {"os", "path"}


def _of_membership(left: b.Node, right: b.Node, values: PathValues) -> Comparison | None:
    for part in b.walk(right):
        if isinstance(part, b.Attribute) and part.name == "parents":
            return _sure(part.line, values.of(part.base))
    subject = values.of(right)
    if subject.is_path and subject.is_text and not isinstance(left, b.Const):
        found = _of_text(left.line, right, left, values)
        return found._replace(by_prefix=True) if found else None
    return None
