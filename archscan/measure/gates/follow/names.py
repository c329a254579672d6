"""The values of names. What lies outside the calls being followed is worked out when first needed."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, partial

from archscan.link.entities import External, Instance, Routine, Type
from archscan.link.resolver import Namespace
from archscan.link.symbols import Symbol, Variable
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Exhausted, Flow, Run, Stopped
from archscan.measure.gates.follow.machine import Machine, Store
from archscan.measure.gates.spine import Spine
from archscan.measure.gates.vocabulary import last_name, says
from archscan.model import body as b

_DEEPEST_LOOKUP = 12
_MOST_CALLERS = 4
_STEPS_ASIDE = 4000


class Names(Machine):
    def __init__(self, spine: Spine) -> None:
        super().__init__(spine)
        self._known: dict[Hashable, v.Value] = {}
        self._assigned: dict[Routine | Type, dict[str, list[b.Node]]] = {}
        self._calls_by_line: dict[Routine, dict[int, list[b.Call]]] = {}
        self._lookups = 0

    def aside(self, scope: Routine, compute: Callable[[], v.Value], stores: list[Store] | None = None) -> v.Value:
        """Work out a value in `scope`, leaving no trace on the run in progress."""
        saved = (self.run, self.flow, self.frame, self.line, self.stack, self.thrown, self.stores)
        self.run, self.flow, self.frame, self.stack, self.thrown = Run(None), Flow(), v.Frame(scope), [], []
        allowance, self.stores = self.allowance, stores
        self.allowance = allowance if self._lookups else _STEPS_ASIDE
        self._lookups += 1
        try:
            return compute() if self._lookups < _DEEPEST_LOOKUP else v.UNKNOWN
        except (Stopped, Exhausted, RecursionError):
            return v.UNKNOWN
        finally:
            self._lookups -= 1
            self.allowance = self.allowance if self._lookups else allowance
            self.run, self.flow, self.frame, self.line, self.stack, self.thrown, self.stores = saved

    def register(self, scope: Routine, compute: Callable[[], v.Value]) -> tuple[v.Value, list[Store]]:
        """Work out a value that sets a tool up, and say what was put into containers on the way."""
        stores: list[Store] = []
        return self.aside(scope, compute, stores), stores

    @property
    def is_aside(self) -> bool:
        return self._lookups > 0

    def once(self, key: Hashable, scope: Routine, compute: Callable[[], v.Value]) -> v.Value:
        if key not in self._known:
            self._known[key] = v.UNKNOWN
            self._known[key] = self.aside(scope, compute)
        return self._known[key]

    def assignments(self, owner: Routine | Type) -> dict[str, list[b.Node]]:
        """The expressions that a function or class assigns to each chain."""
        if owner not in self._assigned:
            if isinstance(owner, Routine):
                body = self.analysis.body(owner)
            else:
                body = parsed.class_body(owner.outline) if (parsed := self.analysis.parsed(owner.path)) else None
            found = self._assigned[owner] = {}
            for target, value in _assigned_in(body.statements if body else ()):
                found.setdefault(b.chain(target), []).append(value)
        return self._assigned[owner]

    @cached_property
    def reassigned(self) -> set[str]:
        """Attributes and globals that some function other than a constructor sets."""
        constructors = self.analysis.calls.constructor_names
        return {
            last_name(binding.target)
            for routine in self.analysis.symbols.all_routines()
            for binding in routine.outline.bindings
            if binding.annotation == "global" or ("." in binding.target and routine.name not in constructors)
        }

    @cached_property
    def updated(self) -> set[str]:
        """Tables that some function writes to."""
        outlines = [routine.outline for routine in self.analysis.symbols.all_routines() if routine.index]
        written = {binding.target[:-2] for one in outlines for binding in one.bindings if binding.target.endswith("[]")}
        written.update(chain[:-7] for one in outlines for chain, _ in one.calls if chain.endswith(".update"))
        return set(map(last_name, written))

    def name(self, name: str) -> v.Value:
        frame: v.Frame | None = self.frame
        while frame:
            if name in frame.variables:
                return frame.variables[name]
            frame = frame.closure
        return self.symbol(self.analysis.symbols.lookup(self.frame.routine, name), name)

    def symbol(self, symbol: Symbol | None, name: str) -> v.Value:
        if isinstance(symbol, Routine):
            return self.function(symbol)
        if isinstance(symbol, Type):
            return v.Class(symbol)
        if isinstance(symbol, Namespace):
            return v.Module(symbol)
        if isinstance(symbol, Variable):
            return self._variable(symbol)
        if symbol is None and self.analysis.symbols.is_imported(self.frame.routine.path, name):
            return v.UNKNOWN
        return v.Unknown(symbol.name if isinstance(symbol, External) else name)

    def _variable(self, variable: Variable) -> v.Value:
        scope, name = variable
        if name == scope.outline.receiver:
            return v.Object(scope.owner, {}) if scope.owner else v.UNKNOWN
        if any(parameter.name == name for parameter in scope.outline.parameters):
            return self.passed_in(scope, name)
        bindings = [binding for binding in self.analysis.symbols.variables(scope)[name] if binding.target == name]
        if len(bindings) != 1 or (not scope.index and name in self.reassigned):
            return v.UNKNOWN
        if bindings[0].constant is not None:
            return v.Const(bindings[0].constant)
        is_far = self.in_tool and scope.path != self.frame.routine.path
        # A tool's helpers read many globals that decide nothing, and each would cost a parse.
        if is_far and not self.spine.is_short and not self.reach.is_policy(self.frame.routine):
            return self._assigned_once(variable) if says(name, "tool") or says(name, "setting") else v.UNKNOWN
        value = self._assigned_once(variable)
        if isinstance(value, v.Table) and name in self.updated and not any(map(v.code_of, v.leaves([value]))):
            return v.Unknown(f"?.{name}")  # It holds only defaults.
        return value

    def _calls_at(self, routine: Routine, line: int) -> list[b.Call]:
        if routine not in self._calls_by_line:
            body, found = self.analysis.body(routine), self._calls_by_line.setdefault(routine, {})
            for node in b.walk(body.statements if body else ()):
                if isinstance(node, b.Call):
                    found.setdefault(node.line, []).append(node)
        return self._calls_by_line[routine].get(line, [])

    def passed_in(self, routine: Routine, parameter: str) -> v.Value:
        """The functions, objects and tables that the callers give for a parameter, if all of them can be worked out."""
        edges = [edge for edge in self.analysis.calls.callers(routine) if edge.caller is not routine]
        # Whoever answers for the user stays unknown: one caller's stand-in says nothing of the others'.
        if not self.spine.is_short or len(edges) > _MOST_CALLERS or says(parameter, "asking"):
            return v.UNKNOWN
        if says(parameter, "for_the_model") and not says(parameter, "tool"):
            return v.UNKNOWN
        given = [
            self.once((edge.caller, id(node)), edge.caller, partial(self.evaluate, node))
            for edge in edges
            for node in _arguments_for(self._calls_at(edge.caller, edge.line), routine, parameter)
        ]
        is_code = given and all(
            isinstance(value, v.Function | v.Partial | v.Object | v.Table | v.Items) for value in given
        )
        return loosened(v.any_of(given)) if is_code else v.UNKNOWN

    def _assigned_once(self, variable: Variable) -> v.Value:
        def compute() -> v.Value:
            nodes = self.assignments(variable.scope).get(variable.name, ())
            if not nodes and variable.name.isupper():
                return v.Const(variable.name.lower())  # As in `ALLOW, ASK, DENY = range(3)`, or Go's `iota`.
            return loosened(self.evaluate(nodes[0])) if len(nodes) == 1 else v.UNKNOWN

        return self.once(variable, variable.scope, compute)

    def function(self, routine: Routine, closure: v.Frame | None = None) -> v.Value:
        """A function as its name gives it: wrapped by those of its decorators that the tree defines."""
        plain = v.Function(routine, closure)
        if closure and any(name.endswith("wraps()") for name in routine.outline.decorators):
            wrapped = next((held for held in closure.variables.values() if isinstance(held, v.Function)), None)
            plain.attributes.update({"__name__": self.member(wrapped, "__name__")} if wrapped else {})
        if routine.parent is None or not any(self._is_ours(routine, name) for name in routine.outline.decorators):
            return plain
        if closure:
            return self.decorate(plain)
        return self.once(routine, routine.parent, lambda: self.decorate(plain))

    def _is_ours(self, routine: Routine, decorator: str) -> bool:
        resolved = self.analysis.calls.resolve(routine.parent or routine, decorator.removesuffix("()"))
        return resolved.certainty in ("exact", "guessed")

    def decorate(self, plain: v.Function) -> v.Value:
        body = self.analysis.body(plain.routine)
        value: v.Value = plain
        for node in reversed(body.decorators) if body else ():
            if self._is_ours(plain.routine, b.chain(node)):
                results = (option.value for option in v.options_of(self.call(self.evaluate(node), [value], {})))
                wrapped = next((result for result in results if isinstance(result, v.Function | v.Object)), value)
                if isinstance(wrapped, v.Function) and isinstance(value, v.Function):
                    # As `functools.wraps` does.
                    inherited = {"__name__": v.Const(plain.routine.name)} | value.attributes
                    wrapped.attributes.update(inherited | wrapped.attributes)
                value = wrapped
        return value

    def is_typed(self, name: str) -> bool:
        """Whether a variable is declared to hold one of the tree's own classes."""
        return any(isinstance(entity, Instance) for entity in self.analysis.inference.chain(self.frame.routine, name))


def loosened(value: v.Value) -> v.Value:
    """A container that starts empty is filled later."""
    is_empty = (isinstance(value, v.Items) and not value.items) or (isinstance(value, v.Table) and not value.entries)
    return v.UNKNOWN if is_empty else value


def _assigned_in(statements: Iterable[b.Node]) -> Iterator[tuple[b.Node, b.Node]]:
    pending = list(statements)
    for node in pending:
        if isinstance(node, b.Assign):
            for target in node.targets:
                if isinstance(target, b.Items) and isinstance(node.value, b.Items):
                    yield from zip(target.items, node.value.items, strict=False)
                else:
                    yield target, node.value
        elif isinstance(node, b.If):
            pending += (*node.branches, *node.otherwise)
        elif isinstance(node, b.Try):
            pending += (*node.statements, *node.catches)
        elif isinstance(node, b.Branch | b.Catch | b.Loop | b.With):
            pending += node.statements


def _arguments_for(calls: list[b.Call], routine: Routine, parameter: str) -> Iterator[b.Node]:
    """What those that call `routine` give for the parameter."""
    position = [declared.name for declared in routine.outline.parameters].index(parameter)
    spellings = (routine.name, routine.owner.name if routine.owner else "")
    for node in calls:
        if last_name(b.chain(node.callee)) in spellings:
            yield from filter(None, [node.keyword(parameter), *node.arguments[position : position + 1]])
