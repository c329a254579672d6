"""The steps of one function, and for each where its values come from, when it runs and where its result goes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from archscan.flow.code import last_name
from archscan.measure.concerns.declaration import Need
from archscan.measure.concerns.losses import Loss, loss_at
from archscan.measure.concerns.phrases import Pattern, words
from archscan.measure.concerns.spelling import Speller, cut_markers, parts_of
from archscan.measure.concerns.tracing import Tracer
from archscan.model import body as b

_COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!=", "in", "not in"})
_FILLS = frozenset({"append", "extend", "insert", "push", "unshift", "add", "appendleft", "push_str", "WriteString"})
_JOINS = frozenset({"list", "tuple", "append", "concat", "deepcopy"})
_CARRIERS = frozenset({b.Items, b.Spread, b.Await, b.Choice, b.Operation})
_HOPS = 4  # Through local variables, in either direction.
_NEAREST = 16  # Values or uses of one variable, so that a huge function costs no more for each step.
_LINE = attrgetter("line")
_BLOCKS = frozenset({b.Body, b.If, b.Try, b.With, b.Catch, b.Loop, b.Branch})
_Step = tuple[b.Node, str]


class Steps:
    def __init__(self, body: b.Body | b.Lambda, catches: Iterable[b.Catch] = ()) -> None:
        self._spell = Speller()
        self._inputs = {parameter.name for parameter in body.parameters}
        self._parent: dict[int, b.Node] = {}
        self._nodes: dict[type, list[b.Node]] = defaultdict(list)
        self._steps: dict[str, list[_Step]] = {}
        self._facets: dict[tuple[int, str, bool], str] = {}
        self._losses: dict[int, Loss] = {}
        self._values: dict[str, list[b.Node]] | None = None
        self._uses: dict[str, list[b.Node]] | None = None
        order: list[b.Node] = [body]
        for node in order:
            self._nodes[type(node)].append(node)
            if type(node) is not b.Name and type(node) is not b.Const:
                first = len(order)
                b.push_parts(node, order)
                for part in order[first:]:
                    self._parent[id(part)] = node
        self._tested: dict[int, b.Node] = {}
        held = {node.line for node in self._nodes[b.Catch]}
        if others := [catch for catch in catches if catch.line not in held]:
            self._place(others)
        self._handler_tests = {id(test) for test in self._tested.values()}

    def _place(self, catches: list[b.Catch]) -> None:
        """Adds handlers that the body holds as a test of a result or as a callback, beside that test or call."""
        tests = {node.line: node.test for node in self._nodes[b.Branch] if isinstance(node, b.Branch)}
        calls = sorted(self._nodes[b.Call], key=_LINE)
        for catch in catches:
            before = bisect_right(calls, catch.line, key=_LINE)
            outermost = calls[bisect_left(calls, calls[before - 1].line, key=_LINE)] if before else None
            if anchor := tests.get(catch.line, outermost):
                self._nodes[b.Catch].append(catch)
                self._parent[id(catch)] = self._parent[id(anchor)]
                self._tested[id(catch)] = anchor

    def line_of(self, need: Need, tracer: Tracer | None = None) -> int | None:
        """The first line with a step that meets the need. Without a tracer, its `from` and `to` are taken as met."""
        if need.kind not in self._steps:
            self._steps[need.kind] = sorted(self._of_kind(need.kind), key=lambda step: step[0].line)
        for node, subject in self._steps[need.kind]:
            loss = self._losses[id(node)] if need.kind == "drop" else None
            if (
                need.subject.matches(subject)
                and all(pattern.matches(self._facet(node, facet, loss)) for facet, pattern in need.facets)
                and (not tracer or all(self._flows(node, loss, *flow, tracer) for flow in need.flows))
            ):
                return node.line
        return None

    def _flows(self, node: b.Node, loss: Loss | None, way: str, pattern: Pattern, tracer: Tracer) -> bool:
        if loss and (way != "to" or loss.in_place):
            return tracer.meets(way, pattern, loss.bounds if way == "by" else [loss.base], in_place=loss.in_place)
        value = node.value if isinstance(node, b.Assign | b.Pair | b.Return | b.Raise | b.Yield) else node
        nodes = [value]
        if way == "to" and type(node) is b.Call and last_name(node.callee) in _FILLS:
            nodes = list(node.arguments[-1:])
        elif way == "from" and isinstance(node, b.Slice | b.Index):
            nodes = [node.base]
        elif way == "from" and value is node:
            parts = node.operands if type(node) is b.Operation else self._operands(node)
            nodes = [part.value if type(part) is b.Pair else part for part in parts[-1 if _is_join(node) else 0 :]]
        return tracer.meets(way, pattern, [part for part in nodes if part])

    def _facet(self, node: b.Node, facet: str, loss: Loss | None) -> str:
        key = (id(node), facet, loss is None)
        if key not in self._facets:
            if facet == "when":
                self._facets[key] = self._conditions(node)
            elif facet == "into":
                self._facets[key] = self._destinations(node) + " $itself" * bool(loss and loss.in_place)
            else:
                operands = [loss.base, *loss.bounds] if loss else self._operands(node)
                self._facets[key] = self._traced(operands[-1 if facet == "last" else 0 :], node)
        return self._facets[key]

    def _of_kind(self, kind: str) -> Iterator[_Step]:
        spell = self._spell
        for node in (node for node_type in _KINDS[kind] for node in self._nodes[node_type]):
            match node:
                case _ if kind == "drop":
                    if loss := loss_at(node, self._parent.get(id(node)), is_first=self._is_first_value(node)):
                        self._losses[id(node)] = loss
                        yield node, spell.one(loss.base) + loss.part + " $inplace" * loss.in_place
                case b.Call():
                    yield node, spell.callee(node)
                case b.Operation():
                    if node.operator == "/" if kind == "call" else node.operator in _COMPARISONS:
                        yield node, " /" if kind == "call" else spell.one(node)
                case b.Branch() | b.Choice() | b.Loop() if kind == "test":
                    yield from [(node.test, spell.one(node.test))] if node.test else ()
                case b.Loop():
                    yield node, spell.all((node.target, node.source, node.test))
                case b.Assign():
                    yield node, spell.all(node.targets) + " ="
                case b.Pair():
                    yield node, f" $field{spell.key(node)} ="
                case b.Slice():
                    yield node, spell.one(node.base) + cut_markers(node)
                case b.Delete():
                    yield from ((part, spell.one(part)) for part in node.targets if type(part) is b.Index)
                case b.Catch():
                    catches_all = not node.caught or id(node) in self._tested
                    yield node, "".join(map(words, node.caught)) + " $all" * catches_all
                case _:
                    if type(node) is not b.Const or isinstance(node.value, str):
                        yield node, spell.one(node)

    def _is_first_value(self, node: b.Node) -> bool:
        match node:
            case b.Assign(targets=(b.Name(name=name),), rebinds=False):
                return name not in self._inputs and not self._values_until(name, node.line - 1)
        return False

    def _operands(self, node: b.Node) -> list[b.Node]:
        match node:
            case b.Call():
                receiver = [node.callee.base] if type(node.callee) is b.Attribute else []
                return [*receiver, *node.keywords, *node.arguments]
            case b.Assign() | b.Pair():
                return [node.value]
            case b.Operation() if node.operator == "/":
                return list(node.operands)
            case b.Slice():
                return [part for part in (node.base, node.start, node.stop) if part]
            case b.Loop():
                return [part for part in (node.source, node.test) if part]
            case b.Catch() if id(node) in self._tested:
                tested = self._tested[id(node)]
                names = [part.name for part in b.walk(tested) if type(part) is b.Name]
                return [tested, *(value for name in names for value in self._values_until(name, node.line)[-1:])]
            case b.Catch():
                attempt = self._parent[id(node)]
                return list(attempt.statements) if isinstance(attempt, b.Try) else []
        return [node]

    def _traced(self, nodes: list[b.Node], step: b.Node) -> str:
        """The nodes, then the earlier values of the variables in them, then the parameters that these lead to."""
        text = self._spell.all(nodes)
        if type(step) is b.Catch:
            return text
        latest = max([step.line, *(node.line for node in nodes)])
        seen: set[str] = set()
        for _ in range(_HOPS):
            names = dict.fromkeys(n.name for n in b.walk(nodes) if type(n) is b.Name and n.name not in seen)
            seen.update(names)
            nodes = [value for name in names for value in self._values_until(name, latest)]
            text += " ," + self._spell.all(nodes)
        return text + "".join(words(name).replace(" ", " $input ") + " ," for name in sorted(seen & self._inputs))

    def _values_until(self, name: str, line: int) -> list[b.Node]:
        if self._values is None:
            binders = (node for kind in (b.Assign, b.Loop, b.Clause, b.Call) for node in self._nodes[kind])
            self._values = _by_name(pair for node in binders for pair in _bound_by(node))
        values = self._values.get(name, [])
        end = bisect_right(values, line, key=_LINE)
        return values[max(end - _NEAREST, 0) : end]

    def _conditions(self, node: b.Node) -> str:
        text, spell = "", self._spell
        while outer := self._parent.get(id(node)):
            match outer:
                case b.Branch() | b.Choice() if node is not outer.test:
                    is_handler = id(outer.test) in self._handler_tests
                    text += " $handler" * is_handler + spell.one(outer.test) + " ,"
                case b.If() if type(node) is not b.Branch:
                    text += spell.all(branch.test for branch in outer.branches) + " ,"
                case b.Loop():
                    text += f" $loop{spell.all((outer.target, outer.source, outer.test))} ,"
                case b.Catch():
                    text += f" $handler{''.join(map(words, outer.caught))} ,"
                case b.Try() if type(node) is not b.Catch and outer.catches:
                    text += " $try ,"
            node = outer
        return text

    def _destinations(self, start: b.Node) -> str:
        if isinstance(start, b.Loop | b.Catch):
            return self._spell.all(start.statements)
        text, nodes = "", [start.value if type(start) is b.Assign else start]
        seen: set[str] = set()
        source = self._spell.one(start.base) + " = ," if type(start) is b.Slice else None
        for _ in range(_HOPS):
            names: list[str] = []
            for node in nodes:
                labels = "".join(label + " ," for label in self._receivers(node, names))
                is_kept = source and labels.removeprefix(" list ( ,").removeprefix(" append ( ,").startswith(source)
                text += labels + " $itself ," * bool(is_kept)
            names = [name for name in dict.fromkeys(names) if name not in seen]
            seen.update(names)
            nodes = [use for name in names for use in self._uses_from(name, start.line)]
        return text + "".join(f" $whole{label} ," for label in self._takers(start))

    def _takers(self, start: b.Node) -> Iterator[str]:
        """What takes the value as it is, or joined to others of its kind, and not something made from it."""
        nodes, seen = [start], set[str]()
        for node in nodes:
            outer = self._parent.get(id(node))
            match outer:
                case b.Assign(targets=(b.Name(name=name),)) if node is outer.value and name not in seen:
                    seen.add(name)
                    nodes += self._uses_from(name, outer.line)
                case b.Pair():
                    yield self._spell.key(outer) + " ="
                case b.Return():
                    yield " $return"
                case b.Call() if node is not outer.callee:
                    name = b.chain(outer.callee).rpartition(".")[2]
                    yield words(name) + " ("
                    nodes += [outer] * (name in _JOINS)
                case b.Node() if type(outer) in _CARRIERS:
                    nodes.append(outer)

    def _uses_from(self, name: str, line: int) -> list[b.Node]:
        if self._uses is None:
            self._uses = _by_name((node.name, node) for node in self._nodes[b.Name] if isinstance(node, b.Name))
        uses = self._uses.get(name, [])
        start = bisect_left(uses, line, key=_LINE)
        return uses[start : start + _NEAREST]

    def _receivers(self, node: b.Node, names: list[str]) -> Iterator[str]:
        """What takes the value, from the inside out. The variables that take it are added to `names`."""
        spell, is_use, inner = self._spell, type(node) is b.Name, node
        while outer := self._parent.get(id(node)):
            match outer:
                case b.Assign() if node is outer.value:
                    names += (name for name, value in _bound_by(outer) if value is node or value is inner)
                    yield spell.all(t.base if type(t) is b.Slice else t for t in outer.targets) + " ="
                    yield from (" $inplace" for target in outer.targets if type(target) is b.Slice)
                case b.Assign():
                    yield from () if is_use else [" $replace" + spell.one(outer.value)]
                    return
                case b.Call() if node is not outer.callee:
                    names += (name for name, _ in _bound_by(outer))
                    yield spell.callee(outer) + self._keys(outer.keywords)
                case b.Table():
                    yield self._keys(outer.pairs)
                case b.Return() | b.Raise() | b.Yield() | b.Delete():
                    yield f" ${type(outer).__name__.lower()}"
                case b.Branch() | b.Loop() if node is outer.test and not is_use:
                    yield " $test" + spell.all(outer.statements)
                case b.Choice() if node is outer.test:
                    yield " $test"
                    return
                case b.Loop() if node is outer.source:
                    names += (name for name, _ in _bound_by(outer))
                    yield " $loop"
            if type(outer) in _BLOCKS:
                return
            inner, node = node, outer

    def _keys(self, pairs: Iterable[b.Pair]) -> str:
        spell = self._spell
        return "".join(spell.one(p) if type(p.value) is b.Const else f"{spell.key(p)} =" for p in pairs)


def _is_join(node: b.Node) -> bool:
    """Of paths, where what counts is the part that is added."""
    if type(node) is b.Call:
        return last_name(node.callee).lower() in ("join", "joinpath")
    return type(node) is b.Operation and node.operator == "/"


def _by_name(pairs: Iterable[tuple[str, b.Node]]) -> dict[str, list[b.Node]]:
    found: dict[str, list[b.Node]] = {}
    for name, node in sorted(pairs, key=lambda pair: pair[1].line):
        found.setdefault(name, []).append(node)
    return found


def _bound_by(node: b.Node) -> Iterator[tuple[str, b.Node]]:
    """The local variables that a node gives a value to, or puts one into."""
    match node:
        case b.Assign():
            targets, value = list(node.targets), node.value
        case b.Loop() | b.Clause() if node.target and node.source:
            targets, value = [node.target], node.source
        case b.Call(callee=b.Attribute(base=base, name=method)) if method in _FILLS and node.arguments:
            targets, value = [base], node.arguments[-1]
        case _:
            return
    for target in targets:
        if type(target) is b.Name:
            yield target.name, value
        elif type(target) is b.Items and type(value) is b.Items and len(target.items) == len(value.items):
            yield from ((t.name, v) for t, v in zip(target.items, value.items, strict=True) if type(t) is b.Name)
        elif type(target) in (b.Items, b.Table):
            targets += parts_of(target)
        elif isinstance(target, b.Pair | b.Spread):
            targets.append(target.value)


_KINDS: dict[str, tuple[type, ...]] = {
    "call": (b.Call, b.Operation),
    "test": (b.Branch, b.Choice, b.Loop),
    "compare": (b.Operation,),
    "result": (b.Return, b.Raise, b.Yield, b.Jump),
    "assign": (b.Assign, b.Pair),
    "cut": (b.Slice, b.Delete),
    "drop": (b.Slice, b.Index, b.Call, b.Comprehension, b.Assign),
    "text": (b.Const,),
    "loop": (b.Loop,),
    "catch": (b.Catch,),
}
