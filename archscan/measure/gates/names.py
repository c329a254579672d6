"""The values of names and members. What lies outside the calls being followed is worked out when first needed."""

from collections.abc import Callable, Hashable
from functools import cached_property

from msgspec.structs import replace

from archscan.link.analysis import Analysis
from archscan.link.entities import External, Instance, Routine, Type
from archscan.link.resolver import Namespace
from archscan.link.symbols import Symbol, Variable
from archscan.measure.gates import values as v
from archscan.measure.gates.flow import Exhausted, Flow, Run, Stopped
from archscan.measure.gates.machine import Machine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.vocabulary import last_name, names, says
from archscan.model import body as b

_DEEPEST_LOOKUP = 12
_STEPS_ASIDE = 4000
_SHORT_SPINE = 500  # Lines of code.


class Names(Machine):
    def __init__(self, analysis: Analysis, reach: Reach) -> None:
        super().__init__(analysis, reach)
        self._known: dict[Hashable, v.Value] = {}
        self._assigned: dict[Routine | Type, dict[str, list[b.Node]]] = {}
        self._lookups = 0

    def aside(self, scope: Routine, compute: Callable[[], v.Value], stores: bool = False) -> v.Value:
        """Work out a value in `scope`, leaving no trace on the run in progress."""
        saved = (self.run, self.flow, self.frame, self.line, self.stack, self.thrown, self.stores)
        self.run, self.flow, self.frame, self.stack, self.thrown = Run(None), Flow(), v.Frame(scope, lazy=True), [], []
        self.stores = self.stores if stores else None
        self._lookups += 1
        allowance, self.allowance = self.allowance, self.allowance if self._lookups > 1 else _STEPS_ASIDE
        try:
            return compute() if self._lookups < _DEEPEST_LOOKUP else v.UNKNOWN
        except (Stopped, Exhausted, RecursionError):
            return v.UNKNOWN
        finally:
            self._lookups -= 1
            self.allowance = self.allowance if self._lookups else allowance
            self.run, self.flow, self.frame, self.line, self.stack, self.thrown, self.stores = saved

    @property
    def is_aside(self) -> bool:
        return self._lookups > 0

    def _once(self, key: Hashable, scope: Routine, compute: Callable[[], v.Value]) -> v.Value:
        if key not in self._known:
            self._known[key] = v.UNKNOWN
            self._known[key] = self.aside(scope, compute)
        return self._known[key]

    def _assignments(self, owner: Routine | Type) -> dict[str, list[b.Node]]:
        if owner not in self._assigned:
            parsed = self.analysis.parsed(owner.path)
            body = parsed and (
                parsed.class_body(owner.outline) if isinstance(owner, Type) else parsed.body(owner.index)
            )
            found = self._assigned[owner] = {}
            pending = list(body.statements) if body else []
            for node in pending:
                if isinstance(node, b.Assign):
                    for target in node.targets:
                        pairs = [(target, node.value)]
                        if isinstance(target, b.Items) and isinstance(node.value, b.Items):
                            pairs = list(zip(target.items, node.value.items, strict=False))
                        for part, value in pairs:
                            found.setdefault(b.chain(part), []).append(value)
                elif isinstance(node, b.If):
                    pending += (*node.branches, *node.otherwise)
                elif isinstance(node, b.Try):
                    pending += (*node.statements, *node.catches)
                else:
                    pending += getattr(node, "statements", ())
        return self._assigned[owner]

    @cached_property
    def _reassigned(self) -> set[str]:
        """Attributes and globals that some function other than a constructor sets."""
        constructors = self.analysis.calls.constructor_names
        return {
            last_name(binding.target)
            for routine in self.analysis.symbols.all_routines()
            for binding in routine.outline.bindings
            if binding.annotation == "global" or ("." in binding.target and routine.name not in constructors)
        }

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
        bindings = [binding for binding in self.analysis.symbols.variables(scope)[name] if binding.target == name]
        if len(bindings) != 1 or (not scope.index and name in self._reassigned):
            return v.UNKNOWN
        if bindings[0].constant is not None:
            return v.Const(bindings[0].constant)
        # A tool's helpers read many globals that decide nothing, and each would cost a parse.
        if self.in_tool and scope.path != self.frame.routine.path and not self.reach.is_policy(self.frame.routine):
            return self._known.get(variable, v.UNKNOWN) if not says(name, "tool") else self._assigned_once(variable)
        return self._assigned_once(variable)

    def _assigned_once(self, variable: Variable) -> v.Value:
        def compute() -> v.Value:
            nodes = self._assignments(variable.scope).get(variable.name, ())
            if not nodes and variable.name.isupper():
                return v.Const(variable.name.lower())  # As in `ALLOW, ASK, DENY = range(3)`, or Go's `iota`.
            return _loosened(self.evaluate(nodes[0])) if len(nodes) == 1 else v.UNKNOWN

        return self._once(variable, variable.scope, compute)

    def function(self, routine: Routine, closure: v.Frame | None = None) -> v.Value:
        """A function as its name gives it: wrapped by those of its decorators that the tree defines."""
        plain = v.Function(routine, closure)
        if routine.parent is None or not any(self._is_ours(routine, name) for name in routine.outline.decorators):
            return plain
        if closure:
            return self.decorate(plain)
        return self._once(routine, routine.parent, lambda: self.decorate(plain))

    def _is_ours(self, routine: Routine, decorator: str) -> bool:
        return bool(
            routine.parent
            and self.analysis.calls.resolve(routine.parent, decorator.removesuffix("()")).certainty
            in ("exact", "guessed")
        )

    def decorate(self, plain: v.Function) -> v.Value:
        body = self.analysis.body(plain.routine)
        value: v.Value = plain
        for node in reversed(body.decorators) if body else ():
            if self._is_ours(plain.routine, b.chain(node)):
                wrapped = self.call(self.evaluate(node), [value], {})
                wrapped = next(
                    (o.value for o in v.options_of(wrapped) if isinstance(o.value, v.Function | v.Object)), value
                )
                if isinstance(wrapped, v.Function) and isinstance(value, v.Function) and wrapped is not value:
                    wrapped.attributes.update(
                        {"__name__": v.Const(plain.routine.name), **value.attributes, **wrapped.attributes}
                    )
                value = wrapped
        return value

    def member(self, base: v.Value, name: str) -> v.Value:
        if isinstance(base, v.Unknown):
            origin = name if base.origin == v.WHOLE else base.origin
            return self.seeded(
                v.Unknown(f"{base.name[-80:]}.{name}", origin, base.resolver, base.policy), name, self.holder
            )
        if isinstance(base, v.Object):
            return (
                self.seeded(self._field(base, name), name)
                if name != "name" or says(base.type.name, "calling")
                else self._field(base, name)
            )
        if isinstance(base, v.Chosen):
            return self._tool_member(base, name)
        if isinstance(base, v.Handler):
            return self._held_member(base.value, name)
        if isinstance(base, v.Either):
            return v.either(
                (o._replace(value=self.member(o.value, name)) for o in base.options if o.value is not v.NONE),
                policy=base.policy,
            )
        if isinstance(base, v.Class):
            return self._class_member(base.type, name, base) or v.Unknown(f"?.{name}")
        if isinstance(base, v.Module):
            return self.symbol(self.analysis.symbols.member(base.namespace, name), f"?.{name}")
        if isinstance(base, v.Function):
            default = v.Const(base.routine.name) if name in ("__name__", "name") else v.Unknown(f"?.{name}")
            return base.attributes.get(name, default)
        if isinstance(base, v.Table) and name in base.entries:
            return bound(base.entries[name], base)
        if isinstance(base, v.Const) and name in ("value", "name"):
            return base
        return v.blend([base], f"?.{name}")

    def seeded(self, value: v.Value, spelling: str, holder: b.Node | None = None) -> v.Value:
        """Between the model's reply and the tool, an unknown `name` is the tool's, and `arguments` are its own."""
        if not isinstance(value, v.Unknown) or self.is_aside or self.in_tool:
            return value
        if spelling in names("chosen") and value.name.startswith("?") and self._names_a_tool(value, holder):
            return v.CHOSEN
        return v.Unknown(origin=v.WHOLE) if spelling in names("arguments") and not value.origin else value

    def _names_a_tool(self, value: v.Unknown, holder: b.Node | None) -> bool:
        """Many things have a name, so what holds this one must look like a part of the model's reply."""
        routine = self.frame.routine
        is_on_the_way = routine in self.reach.spine or routine in self.reach.readers
        if holder is None or says(last_name(value.name), "tool"):
            return is_on_the_way or self.reach.is_policy(routine)
        spelled = b.chain(holder)
        if says(last_name(spelled), "not_a_tool") and not says(spelled, "tool"):
            return False
        if says(f"{spelled} {value.name}", "calling"):
            return True
        is_taken_apart = routine in self.reach.readers and spelled.partition(".")[0] in self.frame.sources
        return is_on_the_way and (is_taken_apart or says(spelled, "tool") or self.is_short_spine)

    @cached_property
    def is_short_spine(self) -> bool:
        return sum(routine.outline.loc for routine in self.reach.spine) <= _SHORT_SPINE

    def _tool_member(self, chosen: v.Chosen, name: str) -> v.Value:
        tool = self.run.tool
        if name in names("chosen") or name == "__name__":
            return v.CHOSEN
        self.telling += 1
        if tool is None:
            return v.Handler(v.Unknown(f"?.{name}"))
        found = self._held_member(tool.value or v.UNKNOWN, name)
        # A framework's base class may be what calls the tool's code.
        return v.ENTRY_POINT if isinstance(found, v.Unknown | v.Const) and name in names("entry_points") else found

    def _held_member(self, held: v.Value, name: str) -> v.Value:
        if isinstance(held, v.Unknown) and self.run.tool is None:
            return v.Handler(v.Unknown(f"?.{name}"))
        if isinstance(held, v.Table) and held.complete and name not in held.entries:
            return v.Const(None, own=True)
        found = self.member(held, name)
        return v.Handler(found) if isinstance(found, v.Function | v.Partial) else _owned(found)

    def _field(self, instance: v.Object, name: str) -> v.Value:
        value = instance.fields.get(name)
        if value is not None:
            changes = not instance.fresh and isinstance(value, v.Const) and name in self._reassigned
            return v.UNKNOWN if changes else _loosened(value)
        kind = instance.type
        owners = [owner for owner in kind.lineage() if name in self.analysis.inference.fields(owner)]
        setters = [
            scope
            for owner in owners
            for scope, binding in self.analysis.inference.fields(owner)[name]
            if "." in binding.target and not binding.target.endswith("[]")
        ]
        if not setters:
            value = self._class_member(kind, name, instance)
            if value is None and owners and instance.built and not self.analysis.language(kind.path).constructor:
                return v.NONE  # A struct's unset field.
            # Without its constructor's arguments, a record's default says nothing.
            is_default = isinstance(value, v.Const) and not instance.built and not name.isupper()
            return v.Unknown(f"?.{name}") if value is None or is_default else value
        if len(set(setters)) == 1 and (not self.in_tool or says(name, "tool")):
            value = self._once((setters[0], name), setters[0], lambda: self._set_once(setters[0], name))
            if not isinstance(value, v.Const | v.Unknown):
                return value
        return v.Unknown(f"?.{name}")

    def _set_once(self, method: Routine, name: str) -> v.Value:
        nodes = self._assignments(method).get(f"{method.outline.receiver}.{name}", ())
        return _loosened(self.evaluate(nodes[0])) if len(nodes) == 1 else v.UNKNOWN

    def _class_member(self, kind: Type, name: str, receiver: v.Value) -> v.Value | None:
        for owner in kind.lineage():
            if method := owner.methods.get(name):
                return self._method(method, receiver)
            if any(binding.target == name and binding.value for binding in owner.outline.fields):
                return bound(self._class_constant(owner, name), receiver)
        return None

    def _class_constant(self, owner: Type, name: str) -> v.Value:
        binding = next(binding for binding in owner.outline.fields if binding.target == name and binding.value)
        if binding.constant is not None:
            return v.Const(binding.constant)
        bases = " ".join(base for kind in owner.lineage() for base in kind.external_bases)
        if "Flag" in bases:
            return v.Const(frozenset({name} - {"NONE"}))
        if "Enum" in bases and "IntEnum" not in bases:
            return v.Const(name.lower())

        def compute() -> v.Value:
            self.frame.variables.update({key: v.Function(method) for key, method in owner.methods.items()})
            value = _loosened(self.evaluate(self._assignments(owner).get(name, [b.Opaque(0)])[-1]))
            return v.Const(name.lower()) if "Enum" in bases and not isinstance(value, v.Const) else value

        return self._once((owner, name), owner.parent, compute)

    def _method(self, method: Routine, receiver: v.Value) -> v.Value:
        if "classmethod" in method.outline.decorators and isinstance(receiver, v.Object):
            receiver = v.Class(receiver.type)
        elif isinstance(receiver, v.Class) and "classmethod" not in method.outline.decorators:
            return self.function(method)
        function = self.function(method)
        value = bound(function, receiver) if method.outline.receiver else function
        return self.call(value, [], {}) if self.analysis.inference.is_getter(method) else value

    def typed(self, scope: Routine, chain: str) -> v.Value | None:
        """An object of the one type that annotations and assignments give this chain."""
        found = self.analysis.inference.chain(scope, chain)
        return v.Object(found[0].type, {}) if len(found) == 1 and isinstance(found[0], Instance) else None


def bound(value: v.Value, receiver: v.Value) -> v.Value:
    if not isinstance(value, v.Function) or value.receiver is not None or value.literal:
        return value
    if value.routine.outline.receiver:
        return replace(value, receiver=receiver)
    # A decorator's wrapper takes the object as its first argument.
    return v.Partial(value, (receiver,), {}) if value.closure and isinstance(receiver, v.Object) else value


def _owned(value: v.Value) -> v.Value:
    return v.Const(value.value, own=True) if isinstance(value, v.Const) else value


def _loosened(value: v.Value) -> v.Value:
    """A container that starts empty is filled later."""
    is_empty = (isinstance(value, v.Items) and not value.items) or (isinstance(value, v.Table) and not value.entries)
    return v.UNKNOWN if is_empty else value
