"""What a lowered body calls, hands on and binds. Questions about the whole tree read this, and decode few bodies."""

import re
from collections.abc import Iterable
from operator import itemgetter

from archscan.extract.lowering import Lowering
from archscan.model import body as b
from archscan.model.facts import LITERAL, RETURNED, Binding, Parameter

# Methods that call a function with each element, and calls that give the elements of their first argument.
_VISITS = frozenset(
    {"map", "flatMap", "forEach", "filter", "find", "findLast", "findIndex", "some", "every"}
    | {"flat_map", "filter_map", "for_each", "any", "all", "position", "retain"}
)
_RELISTS = frozenset({"Object.values", "Object.entries", "Array.from", "Set", "Map", "append"})
_IS_DOTTED = re.compile(r"[\w$.]+").fullmatch
_FIRST = itemgetter(0)


class Uses:
    """Of one function, class or top level."""

    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        self._calls: dict[int, tuple[int, str]] = {}  # By the node's id, since lowering repeats some nodes.
        self._bindings: list[tuple[int, Binding]] = []
        self._kept: list[b.Node] = []  # So that no id is used twice.
        self.references: set[str] = set()
        self.parameters: tuple[Parameter, ...] = ()

    def calls(self) -> tuple[tuple[str, int], ...]:
        return tuple([(callee, line) for line, callee in sorted(self._calls.values())])

    def bindings(self) -> tuple[Binding, ...]:
        return tuple(dict.fromkeys([binding for _, binding in sorted(self._bindings, key=_FIRST)]))

    def read(self, body: b.Body) -> None:
        """The body that was lowered last."""
        declared = self._lowering.declared
        self.parameters = tuple([Parameter(p.name, declared.pop((p.line, p.name), "")) for p in body.parameters])
        self.add(body.statements, gives_results=True)
        self.add(self._lowering.dropped)
        self._bindings[:0] = [(line, Binding(name, "", text)) for (line, name), text in declared.items()]

    def take_calls(self, inner: "Uses") -> None:
        self._calls |= inner._calls
        self.references |= inner.references

    def add(self, nodes: Iterable[b.Node], *, gives_results: bool = False) -> None:
        stack = list(nodes)[::-1]
        self._kept += stack
        while stack:
            node = stack.pop()
            if type(node) is b.Name or type(node) is b.Const:
                continue
            if type(node) is b.Attribute:
                stack.append(node.base)
            elif type(node) is b.Call:
                self._call(node)
                stack += node.keywords
                stack += node.arguments
                stack.append(node.callee)
            elif type(node) is b.Pair:
                self._hand_on((node.value,))
                stack += (node.value, node.key) if node.key else (node.value,)
            elif type(node) is b.Assign:
                for target in node.targets:
                    self._assign(target, node.value)
                stack += (node.value, *(t for t in node.targets if not isinstance(t, b.Items | b.Table)))
            elif type(node) is b.Lambda:
                self.add((*node.parameters, *node.statements))
            else:
                first = len(stack)
                b.push_parts(node, stack)
                if type(node) is b.Items or type(node) is b.Opaque:
                    self._hand_on(stack[first:])
                elif type(node) is b.Return and node.value and gives_results:
                    self._return(node.value)
                elif (type(node) is b.Loop or type(node) is b.Clause) and node.target and node.source:
                    self._unpack(stack.pop(), _chain(_contents(node.source)) + "[]")
                elif type(node) is b.Catch and node.name:
                    for kind in node.caught or ("?",):
                        self._bind(node.line, node.name, kind + "()")

    def _call(self, node: b.Call) -> None:
        callee = node.callee
        if type(callee) is not b.Lambda and self._lowering.is_written(node, chain := _chain(callee)):
            self._calls[id(node)] = node.line, chain
        self._hand_on(node.arguments)
        if type(callee) is b.Attribute and (callee.name in _VISITS or callee.name == "then"):
            for function in node.arguments[:1]:
                for given in function.parameters[:1] if type(function) is b.Lambda else ():
                    self._bind(given.line, given.name, _chain(_contents(callee.base)) + "[]" * (callee.name != "then"))

    def _hand_on(self, values: Iterable[b.Node]) -> None:
        for value in values:
            if type(value) is b.Name:
                self.references.add(value.name)
            elif type(value) is b.Attribute and _IS_DOTTED(chain := b.chain(value)):
                self.references.add(chain)

    def _bind(self, line: int, target: str, value: str) -> None:
        if target != RETURNED or value != LITERAL:
            self._bindings.append((line, Binding(target, value, self._lowering.declared.pop((line, target), ""))))

    def _return(self, value: b.Node) -> None:
        for result in value.items[:1] if type(value) is b.Items and self._lowering.has_several_results else (value,):
            self._values(value.line, RETURNED, result)

    def _assign(self, target: b.Node, value: b.Node) -> None:
        if not isinstance(target, b.Items | b.Table):
            self._values(target.line, _target(target), value)
        elif type(target) is b.Items and type(value) is b.Items and len(target.items) == len(value.items):
            for part, given in zip(target.items, value.items, strict=True):
                self._assign(part, given)
        elif type(target) is b.Items and self._lowering.has_several_results:
            for position, part in enumerate(target.items):
                self._unpack(part, "?" if position else _chain(value))
        else:
            self._unpack(target, _chain(value))

    def _unpack(self, target: b.Node, value: str) -> None:
        if type(target) is b.Items:
            for part in target.items:
                self._unpack(part, value.removesuffix("[]") + "[]")
        elif type(target) is b.Table:
            for pair in target.pairs:
                self._unpack(pair.value, f"{value}.{pair.key.value}" if type(pair.key) is b.Const else value)
        else:
            self._bind(target.line, _target(target), value)

    def _values(self, line: int, name: str, start: b.Node) -> None:
        """Each alternative of a value, and as `name[]` the named things anywhere in a container."""
        pending = [(name, start)]
        for target, value in pending:
            if type(value) is b.Choice:
                pending += ((target, value.then), (target, value.otherwise))
            elif type(value) is b.Operation and value.operator in ("or", "and"):
                pending += ((target, operand) for operand in value.operands)
            elif type(value) is not b.FunctionValue:  # That has an outline under this name.
                if target is name or isinstance(value, b.Name | b.Attribute | b.Call):
                    self._bind(line, target, _chain(_contents(value)))
                elif type(value) is b.Spread and (spread := _chain(value.value))[0] not in "?#":
                    self._bind(line, target, spread + "[]")
                pending += [(name + "[]", element) for element in _elements(value)]


def _target(node: b.Node) -> str:
    return b.chain(node.value if type(node) is b.Spread else node) + "[]" * (type(node) is b.Slice)


def _relists(node: b.Call) -> bool:
    return bool(node.arguments) and b.chain(node.callee) in _RELISTS


def _contents(node: b.Node) -> b.Node:
    return node.arguments[0] if type(node) is b.Call and _relists(node) else node


def _elements(node: b.Node) -> Iterable[b.Node]:
    if type(node) is b.Items:
        return node.items
    if type(node) is b.Table:
        return [pair.value if pair.key else b.Spread(pair.line, pair.value) for pair in node.pairs]
    if type(node) is b.Comprehension:
        return (node.element.value if type(node.element) is b.Pair else node.element,)
    if type(node) is b.Call and _relists(node):
        return (*_elements(node.arguments[0]), *node.arguments[1:])
    return ()


def _chain(node: b.Node) -> str:
    """With `getattr(self, "do_" + name)` spelled `self.do_*`."""
    found = b.chain(node)
    if not found.startswith("getattr()"):
        return found
    call = next(n for n in b.walk(node) if type(n) is b.Call and type(n.callee) is b.Name)
    for name in call.arguments[1:2]:
        start = name.parts[0] if type(name) is b.Text else name.operands[0] if type(name) is b.Operation else name
        if type(start) is b.Const and isinstance(start.value, str) and start.value.isidentifier():
            member = start.value + "*" * (start is not name)
            return f"{b.chain(call.arguments[0])}.{member}{found.removeprefix('getattr()')}"
    return found
