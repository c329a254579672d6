"""The spellings of "is this path inside that root?"."""

from typing import NamedTuple

from archscan.flow.code import last_name
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.rules.queries import Harness, terms
from archscan.rules.reading import pattern, strings_in, table, text_of
from archscan.rules.tracing import PathText


class Comparison(NamedTuple):
    subject: set[str]  # The facts of the path, as `PathText` gives them.
    by_prefix: bool = False  # Of the text, with no separator to end the root's name.
    true_inside: bool = True
    names_a_root: bool = True


class Comparisons:
    def __init__(self, harness: Harness, routine: Routine) -> None:
        self._harness = harness
        self._routine = routine
        self._idioms = table("weak-path-check")

    def at(self, node: b.Node) -> Comparison | None:
        match node:
            case b.Call():
                return self._of_call(last_name(node.callee), _operands(node))
            case b.Operation(operator="==" | "!=", operands=(left, right)):
                found = self._of_equality(left, right) or self._of_equality(right, left)
            case b.Operation(operator="in" | "not in", operands=(left, right)):
                found = self._of_membership(left, right)
            case _:
                return None
        return found and found._replace(true_inside=node.operator in ("==", "in"))

    def _facts(self, node: b.Node) -> set[str]:
        return PathText(self._harness.sketch).facts(self._routine, node)

    def _origin(self, node: b.Node) -> b.Node:
        return [node, *self._harness.assigned(self._routine, node)][-1]

    def _says(self, node: b.Node, kind: str) -> bool:
        return not terms(node, strings=False).isdisjoint(self._idioms[kind])

    def _of_call(self, name: str, operands: tuple[b.Node, ...]) -> Comparison | None:
        idioms = self._idioms
        if len(operands) != 2 or name not in (*idioms["by-prefix"], *idioms["by-component"], *idioms["raises-outside"]):
            return None
        subject = self._facts(operands[0])
        if "relative" in subject:
            climbs = any(text.startswith("..") for text in strings_in(operands[1])) or "pardir" in terms(operands[1])
            return Comparison(subject, true_inside=False) if climbs else None
        if name not in idioms["by-prefix"]:
            return Comparison(subject)
        found = self._of_text(*operands)
        # Rust spells the test of a string and of a path alike.
        return (
            found._replace(by_prefix=False)
            if found and name in idioms["by-component"] and "text" not in subject
            else found
        )

    def _of_text(self, path: b.Node, root: b.Node) -> Comparison | None:
        """A test of text, which counts only if both sides look like paths."""
        subject, base, says = self._facts(path), self._facts(root), self._says
        is_path = "path" in subject
        if says(self._origin(path), "address-words"):
            return None
        if (literal := text_of(root)) is not None:
            is_absolute = is_path and pattern(r"/\w[\w./-]+").fullmatch(literal)
            return Comparison(subject, not literal.endswith("/")) if is_absolute else None
        names_a_root = says(root, "root-words") or (is_path and says(self._origin(root), "root-words"))
        if is_path:
            is_folder = names_a_root or "path" in base or (terms(root, strings=False) and not says(root, "other-words"))
        else:
            is_other = says(path, "other-words") or says(root, "other-words")
            is_folder = (
                (names_a_root or "path" in base) and ("separator" in base or says(path, "path-words")) and not is_other
            )
        # A prefix that was made elsewhere may well end in a separator.
        may_end = "separator" in base or ("path" not in base and says(root, "prefix-words"))
        return Comparison(subject, not may_end, True, names_a_root) if is_folder else None

    def _of_equality(self, left: b.Node, right: b.Node) -> Comparison | None:
        idioms = self._idioms
        match self._origin(left):
            case b.Call(callee=b.Name(name="str" | "Path"), arguments=(b.Call() as inner,)):
                return self._of_equality(inner, right)
            case b.Slice(base=b.Attribute(name="parts", base=path), start=None):
                return Comparison(self._facts(path))
            case b.Slice(base=path, start=None, stop=b.Call(callee=b.Name(name="len"))) if "parts" not in terms(path):
                return self._of_text(path, right)
            case b.Call() as call if last_name(call.callee) in idioms["finds"] and len(both := _operands(call)) == 2:
                return self._of_text(*both) if getattr(right, "value", None) == 0 else None
            case b.Call(callee=callee, arguments=(b.Items(items=pair),)) if last_name(callee) in idioms["common"]:
                others = [item for item in pair if _spelling(item) != _spelling(right)]
                by_prefix = idioms["common"][last_name(callee)] == "text" and "separator" not in self._facts(right)
                return Comparison(self._facts(others[0]), by_prefix) if len(others) == 1 else None
        return None

    def _of_membership(self, left: b.Node, right: b.Node) -> Comparison | None:
        for part in b.walk(right):
            if type(part) is b.Attribute and part.name == "parents":
                return Comparison(self._facts(part.base))
        found = (
            self._of_text(right, left) if type(left) is not b.Const and {"path", "text"} <= self._facts(right) else None
        )
        return found and found._replace(by_prefix=True)


def _operands(call: b.Call) -> tuple[b.Node, ...]:
    """The same for `a.has(b)` and `strings.Has(a, b)`."""
    callee = call.callee
    is_method = isinstance(callee, b.Attribute) and b.chain(callee.base) != "strings"
    return (callee.base, *call.arguments) if isinstance(callee, b.Attribute) and is_method else call.arguments


def _spelling(node: b.Node) -> set[str]:
    """So that `str(root)` and `root` are the same."""
    return terms(node, strings=False) - {"os", "path", "str", "fspath", "abspath", "realpath", "normcase", "resolve"}
