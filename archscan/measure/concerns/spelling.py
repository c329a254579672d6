"""Writes a body's nodes back as spelled text, the same for every language."""

from collections.abc import Iterable

from archscan.measure.concerns.phrases import words
from archscan.model import body as b

_LONGEST_TEXT = 240
_LARGE = 500
_MARKERS: dict[type, str] = {
    b.Return: " $return",
    b.Raise: " $raise",
    b.Yield: " $yield",
    b.Delete: " $delete",
    b.Text: " $format",
    b.Loop: " $loop",
}
_BRACKETS: dict[type, tuple[str, str]] = {b.Items: (" [", " ]"), b.Table: (" {", " }"), b.Comprehension: (" [", " ]")}


def parts_of(node: b.Node) -> list[b.Node]:
    parts: list[b.Node] = []
    b.push_parts(node, parts)
    return parts[::-1]


class Speller:
    def __init__(self) -> None:
        self._spelled: dict[int, str] = {}

    def all(self, nodes: Iterable[b.Node | None]) -> str:
        return " ,".join([self.one(node) for node in nodes if node is not None])

    def one(self, node: b.Node) -> str:
        if type(node) is b.Name:
            return words(node.name)
        if id(node) not in self._spelled:
            self._spelled[id(node)] = self._spell(node)
        return self._spelled[id(node)]

    def callee(self, call: b.Call) -> str:
        """Without earlier calls of the same chain, and with only as much of the arguments as tells idioms apart."""
        text, node = "", call.callee
        while type(node) is b.Attribute:
            text, node = f" .{words(node.name)}{text}", node.base
        root = words(node.name) if type(node) is b.Name else ' "' if type(node) is b.Const else ""
        first = call.arguments[0] if call.arguments else None
        if type(first) is b.Const and type(first.value) is int:
            return f"{root}{text} (" + (" $last" if first.value < 0 else self.one(first))
        return f"{root}{text} (" + " )" * (first is None)

    def _spell(self, node: b.Node) -> str:
        match node:
            case b.Attribute():
                return f"{self.one(node.base)} .{words(node.name)}"
            case b.Const():
                return _constant(node.value)
            case b.Call():
                return f"{self.one(node.callee)} ({self.all((*node.arguments, *node.keywords))} )"
            case b.Operation():
                lead = f" {node.operator}" if len(node.operands) == 1 else ""
                return lead + f" {node.operator}".join(map(self.one, node.operands))
            case b.Index():
                return f"{self.one(node.base)} [{self.one(node.index)} ]"
            case b.Slice():
                return f"{self.one(node.base)}{cut_markers(node)} [{self.all((node.start, node.stop))} ]"
            case b.Pair():
                return f"{self.key(node)} ={self.one(node.value)}"
            case b.Assign():
                return f"{self.all(node.targets)} ={self.one(node.value)}"
            case b.Jump():
                return f" ${node.kind}"
        opening, closing = _BRACKETS.get(type(node), (_MARKERS.get(type(node), ""), ""))
        return opening + self.all(parts_of(node)) + closing

    def key(self, pair: b.Pair) -> str:
        return words(str(pair.key.value)) if type(pair.key) is b.Const else self.all([pair.key])


def _constant(value: str | float | None) -> str:
    if not isinstance(value, str):
        return " $none" if value is None else _number(value)
    sign = " ~" if value.startswith("~") else " . ." if value.startswith(("..", "…")) or value.endswith("...") else ""
    return f' "{sign}{words(value[:_LONGEST_TEXT])} "'


def _number(value: float) -> str:
    """Python refuses to write out a number of thousands of digits."""
    return (f" {value}".lower() if abs(value) < 1e30 else "") + (" $large" if abs(value) >= _LARGE else "")


def cut_markers(node: b.Slice) -> str:
    """`$front` loses the start and `$back` the end. `$skip` and `$trim` lose only an element or two."""
    start = node.start.value if type(node.start) is b.Const else "?" if node.start else 0
    stop = node.stop.value if type(node.stop) is b.Const else "?" if node.stop else None
    front = "" if start == 0 else " $skip" if start in (1, 2, 3) else " $last" if start == -1 else " $front"
    return front + ("" if stop is None else " $trim" if stop in (1, 2, -1, -2) else " $back")
