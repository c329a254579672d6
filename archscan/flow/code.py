"""One function's body, indexed for questions that run against the flow: what binds a name, who stores a field."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import Struct

from archscan.extract.languages import Language
from archscan.flow.models import methods
from archscan.link.entities import Routine, Type
from archscan.model import body as b

# Operations that no language spells as a call.
EACH, ENTER = "$each", "$enter"

Guards = tuple[tuple[b.Node, bool], ...]
Live = dict[str, tuple["Binding", ...]]


class Statement(Struct, eq=False):
    """A call, store or result, with the tests that stand before it."""

    code: Code
    node: b.Node
    guards: Guards = ()
    in_loop: bool = False
    holder: b.Node | None = None  # What is stored into.
    key: b.Node | None = None


class Binding(Struct, eq=False):
    name: str
    statement: Statement | None  # Its node is the value. None for a parameter.


def last_name(node: b.Node | None) -> str:
    return node.name if isinstance(node, b.Name | b.Attribute) else ""


def outer_holder(chain: str) -> str:
    """An entry of a table goes by the table's name."""
    return chain.removesuffix(".setdefault()").rstrip("[]")


def holder_name(chain: str) -> str:
    return outer_holder(chain).rpartition(".")[2]


def is_empty_container(node: b.Node) -> bool:
    return (type(node) is b.Items and not node.items) or (type(node) is b.Table and not node.pairs)


def operation(name: str, operand: b.Node) -> b.Call:
    return b.Call(operand.line, b.Name(operand.line, name), (operand,))


class Code:
    """A function, a lambda, a class's body or a file's top level."""

    def __init__(
        self, routine: Routine, lower: Callable[[], b.Body | b.Lambda | None], parent: Code | None, language: Language
    ) -> None:
        self.routine = routine  # Itself, or the nearest one around it.
        self._lower = lower
        self.parent = parent
        self.language = language
        self.is_routine = parent is None or parent.routine is not routine
        self.kind: Type | None = None  # The class whose body this is.
        self.receiver = routine.outline.receiver if self.is_routine else ""
        self._lambdas: dict[int, Code] = {}

    @cached_property
    def body(self) -> b.Body | b.Lambda:
        return self._lower() or b.Body(self.routine.outline.line, (), (), ())

    @cached_property
    def is_readable(self) -> bool:
        return bool(self.body.statements) or self._lower() is not None

    def of_lambda(self, node: b.Lambda) -> Code:
        if id(node) not in self._lambdas:
            self._lambdas[id(node)] = Code(self.routine, lambda: node, self, self.language)
        return self._lambdas[id(node)]

    @cached_property
    def index(self) -> Index:
        return Index(self)

    @cached_property
    def family(self) -> list[Code]:
        """Itself and the lambdas inside it."""
        return [self, *(code for inner in self.index.lambdas for code in inner.family)]

    def __repr__(self) -> str:
        return f"{self.routine!r}@{self.body.line}"


class Index:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.parameters = {name: Binding(name, None) for name in (code.receiver, *_names(code.body)) if name}
        self.bindings: dict[str, list[Binding]] = {name: [found] for name, found in self.parameters.items()}
        self.rebindings: dict[str, list[Binding]] = defaultdict(list)  # Of names from a scope around it.
        self.reaching: dict[int, tuple[Binding, ...]] = {}  # For each read of a local name, by the node's id.
        self.wrapped: dict[int, list[Binding]] = {}  # Those of them that wrap what an earlier round of a loop made.
        self.targets: dict[int, list[Binding]] = {}  # For each loop or clause, the binding of its element.
        self.stores: dict[str, list[Statement]] = defaultdict(list)  # By field.
        self.changes: dict[str, list[Statement]] = defaultdict(list)  # Of containers, by the name that holds them.
        self.calls: dict[str, list[Statement]] = defaultdict(list)  # By the callee's last name.
        self.results: list[Statement] = []
        self.yields: list[Statement] = []
        self.lambdas: list[Code] = []
        self._live: Live = {name: (found,) for name, found in self.parameters.items()}
        self._reads: list[b.Name] = []
        self._guards: Guards = ()
        self._loops = 0
        self._block(code.body.statements)

    def all_calls(self) -> Iterator[Statement]:
        return (statement for statements in self.calls.values() for statement in statements)

    def _at(self, node: b.Node, holder: b.Node | None = None, key: b.Node | None = None) -> Statement:
        return Statement(self._code, node, self._guards, self._loops > 0, holder, key)

    def _block(self, statements: tuple[b.Node, ...]) -> None:
        guards = self._guards
        for node in statements:
            if type(node) is b.If:
                self._if(node)
            elif type(node) is b.Loop:
                self._loop(node)
            elif type(node) is b.Try:
                self._try(node)
            elif type(node) is b.With:
                for manager in node.managers:
                    self._expression(manager.value)
                    for target in manager.targets:
                        self._bind(target, operation(ENTER, manager.value))
                self._block(node.statements)
            else:
                self._expression(node)
        self._guards = guards

    def _if(self, node: b.If) -> None:
        outer = passed = self._guards
        ends: list[Live] = []
        for branch in node.branches:
            self._expression(branch.test)
            before, self._live, self._guards = self._live, dict(self._live), (*passed, (branch.test, True))
            self._block(branch.statements)
            last = branch.statements[-1] if branch.statements else None
            ends += [] if isinstance(last, b.Return | b.Raise) else [self._live]
            outer += ((branch.test, False),) * isinstance(last, b.Return | b.Raise | b.Jump)
            self._live, self._guards = before, (passed := (*passed[-_MOST_GUARDS:], (branch.test, False)))
        self._block(node.otherwise)
        self._join(*ends)
        self._guards = outer[-_MOST_GUARDS:]

    def _loop(self, node: b.Loop) -> None:
        if node.source is not None:
            self._expression(node.source)
        before, first_read = dict(self._live), len(self._reads)
        self._loops += 1
        if node.target is not None and node.source is not None:
            self.targets[id(node)] = self._bind(node.target, operation(EACH, node.source))
        if node.test is not None:
            self._expression(node.test)
        self._block(node.statements)
        self._loops -= 1
        # What the body binds reaches its own start on the next round.
        for read in self._reads[first_read:]:
            reaching, entering = self.reaching[id(read)], before.get(read.name)
            if entering and entering[0] in reaching:
                self.reaching[id(read)] = tuple(dict.fromkeys(reaching + self._live[read.name]))
                earlier = self.reaching[id(read)][len(reaching) :]
                self.wrapped.setdefault(id(read), [binding for binding in earlier if _wraps(binding, read)])
        self._join(before)
        self._block(node.otherwise)

    def _try(self, node: b.Try) -> None:
        before = dict(self._live)
        self._block(node.statements)
        self._block(node.otherwise)
        for catch in node.catches:
            passed = dict(self._live)
            self._join(before)
            if catch.name:
                self._bind(b.Name(catch.line, catch.name), b.Opaque(catch.line))
            self._block(catch.statements)
            if catch.statements and isinstance(catch.statements[-1], b.Return | b.Raise | b.Jump):
                self._live = passed
            else:
                self._join(passed)
        self._block(node.final)

    def _join(self, *others: Live) -> None:
        live = self._live
        for other in others:
            for name, bindings in other.items():
                if (ours := live.get(name, ())) is not bindings:
                    live[name] = tuple(dict.fromkeys(ours + bindings))

    def _expression(self, start: b.Node) -> None:
        stack = [start]
        while stack:
            node = stack.pop()
            if type(node) is b.Name:
                if node.name in self._live:
                    self.reaching[id(node)] = self._live[node.name]
                    self._reads.append(node)
            elif type(node) is b.Attribute:
                stack.append(node.base)
            elif type(node) is b.Assign:
                self._expression(node.value)
                for target in node.targets:
                    self._bind(target, node.value, rebinds=node.rebinds)
            elif type(node) is b.Lambda:
                self.lambdas.append(self._code.of_lambda(node))
            elif type(node) is b.Comprehension:
                self._comprehension(node)
            elif type(node) is not b.Const:
                if type(node) is b.Call:
                    self._call(node)
                elif type(node) is b.Return:
                    self.results.append(self._at(node.value or b.Const(node.line, None)))
                elif type(node) is b.Yield and node.value is not None:
                    self.yields.append(
                        self._at(operation(EACH, given) if type(given := node.value) is b.Spread else given)
                    )
                b.push_parts(node, stack)

    def _comprehension(self, node: b.Comprehension) -> None:
        before, guards = dict(self._live), self._guards
        self._loops += 1
        for clause in node.clauses:
            self._expression(clause.source)
            self.targets[id(clause)] = self._bind(clause.target, operation(EACH, clause.source))
            for test in clause.conditions:
                self._expression(test)
                self._guards += ((test, True),)
        self._expression(node.element)
        self._loops -= 1
        self._live, self._guards = self._live | before, guards

    def _call(self, node: b.Call) -> None:
        callee, name = node.callee, last_name(node.callee)
        self.calls[name or (last_name(callee.callee) + "()" if type(callee) is b.Call else "")].append(self._at(node))
        if type(callee) is b.Attribute and name in methods("changes"):
            self.changes[holder_name(b.chain(callee.base))].append(self._at(node, callee.base))
        elif name == "setattr" and len(node.arguments) == 3:
            holder, key, value = node.arguments
            self.stores[str(key.value) if type(key) is b.Const else ""].append(self._at(value, holder, key))

    def _bind(self, target: b.Node, value: b.Node, *, rebinds: bool = False) -> list[Binding]:
        """Gives the binding that holds the whole value, if there is one."""
        line = target.line
        if type(target) is b.Name:
            binding = Binding(target.name, self._at(value))
            if rebinds and target.name not in self.bindings and self._code.parent:
                self.rebindings[target.name].append(binding)
            else:
                self.bindings.setdefault(target.name, []).append(binding)
                self._live[target.name] = (binding,)
            return [binding]
        if type(target) is b.Attribute:
            self._expression(target.base)
            self.stores[target.name].append(self._at(value, target.base))
        elif type(target) is b.Index:
            self._expression(target)
            self.changes[holder_name(b.chain(target.base))].append(self._at(value, target.base, target.index))
        elif type(target) is b.Spread:
            self._bind(target.value, b.Opaque(line))
        elif isinstance(target, b.Items | b.Table):
            whole, name = Binding("", self._at(value)), b.Name(line, "")
            self.reaching[id(name)] = (whole,)
            for part, read in parts_of_pattern(target, name):
                self._bind(part, read, rebinds=rebinds)
            return [whole]
        return []


def _wraps(binding: Binding, read: b.Name) -> bool:
    """As in `handler = wrap(layer, handler)`."""
    call = binding.statement and binding.statement.node
    if type(call) is not b.Call or last_name(call.callee) in methods("changes"):
        return False
    return any(given is read for given in (*call.arguments, *(pair.value for pair in call.keywords)))


def positions(pattern: b.Items) -> Iterator[tuple[int, b.Node]]:
    """Those after a starred target count from the end."""
    shift = 0
    for position, part in enumerate(pattern.items):
        yield position - shift, part
        shift = len(pattern.items) if type(part) is b.Spread else shift


def parts_of_pattern(pattern: b.Items | b.Table, whole: b.Node) -> Iterator[tuple[b.Node, b.Node]]:
    """Each target in a pattern, with the expression that reads its part."""
    line = pattern.line
    if isinstance(pattern, b.Items):
        yield from ((part, b.Index(line, whole, b.Const(line, at))) for at, part in positions(pattern))
        return
    for pair in pattern.pairs:
        key = pair.key
        yield pair.value, b.Attribute(line, whole, str(key.value)) if isinstance(key, b.Const) else whole


def _names(body: b.Body | b.Lambda) -> Iterator[str]:
    return (parameter.name for parameter in body.parameters)


_MOST_GUARDS = 6
