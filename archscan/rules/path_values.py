"""What is known of a path at the point where it is compared: whether its links were resolved, and how it ends."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from archscan.flow.code import EACH, Binding
from archscan.flow.models import words_of
from archscan.flow.program import owner_of
from archscan.flow.sketch import CallSite, Sketch
from archscan.link.entities import Routine
from archscan.link.symbols import Variable
from archscan.model import body as b
from archscan.rules.reading import last_name, pattern, strings_in, text_of
from archscan.rules.rule import table

Links = Literal["resolved", "kept", "given", "unknown"]  # `given`: by a caller that is not known.
_MOST_CALLS = 4  # Entered or left, one after another.
_BUDGET = 400  # Expressions, for one question.


class PathValue(NamedTuple):
    links: Links = "unknown"
    is_path: bool = False  # It came out of a path operation, which is surer than its name.
    ends_in_separator: bool = False
    is_text: bool = False  # Turned into a string, where paths have a type of their own.
    relative_of: "PathValue | None" = None  # It is this path, made relative to a root.


class PathValues:
    """Follows a path backwards, through the engine's reaching definitions, fields, callees and callers."""

    def __init__(
        self, sketch: Sketch, routine: Routine, asker: "PathValues | None" = None, call: CallSite | None = None
    ) -> None:
        self._sketch = sketch
        self._routine = routine
        self._asker = asker
        self._call = call  # By which the asker entered this function.
        self._depth: int = asker._depth + 1 if asker else 0
        self._first: PathValues = asker._first if asker else self
        self._open: set[int] = set()
        self._steps = 0
        self._idioms = table("weak-path-check")

    def origin(self, node: b.Node) -> b.Node:
        """The expression that a name was last given, or that it loops over."""
        bindings = self._sketch.scope(self._routine).reaching(node) if type(node) is b.Name else ()
        return next((bound.statement.node for bound in reversed(list(bindings)) if bound.statement), node)

    def of(self, node: b.Node) -> PathValue:
        first = self._first
        first._steps = first._steps + 1 if first._open else 0
        if id(node) in self._open or first._steps > _BUDGET or self._depth > _MOST_CALLS:
            return PathValue("given" if id(node) in self._open else "unknown")
        self._open.add(id(node))
        try:
            return self._of(node)
        finally:
            self._open.discard(id(node))

    def _within(self, routine: Routine, call: CallSite | None = None) -> "PathValues":
        return PathValues(self._sketch, routine, self, call)

    def _of(self, node: b.Node) -> PathValue:
        if isinstance(node, b.Await):
            return self.of(node.value)
        if isinstance(node, b.Call):
            return self._of_call(node)
        if isinstance(node, b.Choice):
            return _either([self.of(node.then), self.of(node.otherwise)])
        if isinstance(node, b.Operation) and node.operator == "/":
            return self._joined(node.operands)
        if isinstance(node, b.Operation) and node.operator in ("or", "??"):
            return _either([self.of(operand) for operand in node.operands])
        if isinstance(node, b.Operation) and node.operator == "+":
            return self._concatenated(node.operands)
        if isinstance(node, b.Text) and node.parts:
            return self._concatenated(node.parts)._replace(is_text=True)
        if isinstance(node, b.Items) and node.items:
            return _either([self.of(item) for item in node.items])
        if isinstance(node, b.Comprehension):
            return self.of(node.element)
        if isinstance(node, b.Attribute) and node.name == "parent":
            return self.of(node.base)
        if isinstance(node, b.Name) and not self._is_separator(node):
            return self._of_name(node)
        if isinstance(node, b.Attribute) and self._sketch.scope(self._routine).is_own_field(node):
            owner = owner_of(self._routine)
            stores = self._sketch.program.stores(node.name, owner.lineage(), ()) if owner else ()
            return _held(self._within(store.code.routine).of(store.node) for store in stores)
        # Go returns a value together with an error.
        if isinstance(node, b.Index) and not b.chain(node.base) and getattr(node.index, "value", None) == 0:
            return self.of(node.base)
        return PathValue(ends_in_separator=self._is_separator(node))

    def _of_name(self, node: b.Name) -> PathValue:
        sketch, routine = self._sketch, self._routine
        if bindings := list(sketch.scope(routine).reaching(node)):
            return _either(map(self._of_binding, bindings))
        if routine.parent and routine.parent.index:
            return _held([self._within(routine.parent).of(node)])
        symbol = sketch.program.symbols.top_level(routine.path, node.name)
        if isinstance(symbol, Variable) and symbol.scope is not routine:
            return _held([self._within(symbol.scope).of(b.Name(0, symbol.name))])
        return PathValue()

    def _of_binding(self, binding: Binding) -> PathValue:
        if binding.statement:
            return self.of(binding.statement.node)
        routine, name = self._routine, binding.name
        is_path = any(p.name == name and "Path" in p.annotation for p in routine.outline.parameters)
        if self._call and self._asker:
            given = [self._asker.of(node) for parameter, node in self._call.parameters(routine) if parameter == name]
        elif self._sketch.is_handler(routine):
            given = [PathValue("kept")]
        else:
            sites = self._sketch.callers(routine)
            given = [self._within(s.routine).of(node) for s in sites for p, node in s.parameters(routine) if p == name]
        value = _either(given or [PathValue("given")])
        return value._replace(is_path=is_path or value.is_path, is_text=value.is_text and not is_path)

    def _is_separator(self, node: b.Node) -> bool:
        if (text := text_of(node)) is not None:
            return text.endswith(("/", "\\"))
        operand = node.arguments[0] if isinstance(node, b.Call) and len(node.arguments) == 1 else node
        return not set(words_of(last_name(b.chain(operand)))[-1:]).isdisjoint(self._idioms["separators"])

    def _concatenated(self, parts: tuple[b.Node, ...]) -> PathValue:
        ends = self._is_separator(parts[-1]) or self.of(parts[-1]).ends_in_separator
        variable = [part for part in parts if not isinstance(part, b.Const) and not self._is_separator(part)]
        if len(variable) == 1 and variable[0] is parts[0]:
            return self.of(parts[0])._replace(ends_in_separator=ends)
        joins = len(variable) > 1 and variable[0] is parts[0] and any(map(self._is_separator, parts[1:-1]))
        return PathValue("kept" if joins else "unknown", joins and self.of(parts[0]).is_path, ends)

    def _joined(self, parts: tuple[b.Node, ...]) -> PathValue:
        """Adding a name that may be a link undoes the resolving of the folder before it."""
        ends = text_of(parts[-1]) == "" or self._is_separator(parts[-1])
        if all(isinstance(part, b.Const) or self._is_separator(part) for part in parts[1:]):
            return self.of(parts[0])._replace(is_path=True, ends_in_separator=ends)
        last = self.of(parts[-1])
        return PathValue("resolved" if last.links == "resolved" else "kept", True, ends)

    def _of_call(self, call: b.Call) -> PathValue:
        idioms, chain = self._idioms, b.chain(call.callee)
        name = last_name(chain)
        receiver = call.callee.base if isinstance(call.callee, b.Attribute) else None
        is_function = receiver is None or pattern(idioms["libraries"]).fullmatch(b.chain(receiver)) is not None
        takes_a_path = any(not isinstance(argument, b.Const) for argument in call.arguments)
        if (name == "resolve" and not takes_a_path and receiver) or pattern(idioms["resolves"]).search(chain):
            return PathValue("resolved", True)
        if name == EACH:
            return self.of(call.arguments[0])._replace(links="unknown")
        if targets := self._sketch.targets(call, self._routine):
            return _either(self._result(target, call) for target in targets)
        # `path.resolve(a, b)` and `path.join(a, b)` are Node's; with one argument `path` may be a variable.
        on_variable = receiver is not None and (not is_function or not takes_a_path)
        operands = (receiver, *call.arguments) if receiver and on_variable else call.arguments
        if not operands:
            return PathValue(is_path=name in idioms["roots"])
        if name in idioms["relativizes"]:
            subject = operands[min(idioms["relativizes"][name], len(operands) - 1)]
            return PathValue(relative_of=self.of(subject))
        if name in idioms["joins"] and (is_function or name != "resolve") and text_of(receiver) is None:
            joined = self._joined(operands)
            return joined._replace(links="kept") if name == "resolve" and joined.links != "resolved" else joined
        value = self.of(operands[0])
        if name in idioms["normalizes"] and not any(text.startswith("NF") for text in strings_in(call.arguments)):
            links: Links = "resolved" if value.links == "resolved" else "kept"
            return PathValue(links, True, relative_of=value.relative_of)
        if name in idioms["passes-on"]:
            return value._replace(is_text=value.is_text or name in idioms["stringifies"])
        return PathValue()

    def _result(self, target: Routine, call: b.Call) -> PathValue:
        inner = self._within(target, CallSite(self._routine, call))
        results = (result.node for result in self._sketch.program.code(target).index.results)
        firsts = (node.items[0] if type(node) is b.Items and node.items else node for node in results)
        return _either(inner.of(node) for node in firsts if type(node) is not b.Const)


def _held(values: Iterable[PathValue]) -> PathValue:
    value = _either(values)
    return value._replace(links="unknown") if value.links == "given" else value


def _either(alternatives: Iterable[PathValue]) -> PathValue:
    """Gives the benefit of the doubt."""
    order, values = ("resolved", "unknown", "kept", "given"), list(alternatives) or [PathValue()]
    best = min(values, key=lambda value: order.index(value.links))
    return best._replace(
        is_path=any(value.is_path for value in values),
        ends_in_separator=any(value.ends_in_separator for value in values),
    )
