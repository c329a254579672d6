"""The values of attributes, and how a dispatcher's variables are recognised as the model's call."""

from msgspec.structs import replace

from archscan.link.entities import Routine, Type
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.names import Names, loosened
from archscan.measure.gates.vocabulary import last_name, names, says
from archscan.model import body as b


class Members(Names):
    def member(self, base: v.Value, name: str) -> v.Value:
        if isinstance(base, v.Unknown):
            return self.part_of(base, name, f"{base.name[-80:]}.{name}")
        if isinstance(base, v.Object) and name == "__class__":
            return v.Class(base.type)
        if isinstance(base, v.Object):
            is_own_name = name == "name" and not says(base.type.name, "calling")
            return self._field(base, name) if is_own_name else self.seeded(self._field(base, name), name)
        if isinstance(base, v.Chosen):
            return self._tool_member(name)
        if isinstance(base, v.Handler):
            return self._held_member(base.value, name)
        if isinstance(base, v.Either):
            present = (option for option in base.options if option.value is not v.NONE)
            return v.either((o._replace(value=self.member(o.value, name)) for o in present), policy=base.policy)
        if isinstance(base, v.Class) and name in ("__name__", "__subclasses__"):
            subclasses = v.Items(tuple(map(v.Class, base.type.subclasses)))
            return v.Const(base.type.name) if name == "__name__" else v.Partial(v.Unknown("list"), (subclasses,), {})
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
            return v.Const(base.value[:], base.own) if isinstance(base.value, v.Member) else base
        return v.blend([base], f"?.{name}")

    def part_of(self, whole: v.Unknown, key: str, name: str) -> v.Value:
        origin = key if whole.origin == v.WHOLE else whole.origin
        return self.seeded(v.Unknown(name, origin, whole.resolver, whole.policy), key, self.holder)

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
        is_on_the_way = routine in self.spine or routine in self.reach.readers or routine in self.dispatching
        if says(f"{b.chain(holder) if holder else ''} {value.name}", "matching"):
            return False  # The tool that a rule is about.
        if holder is None or says(last_name(value.name), "tool"):
            return is_on_the_way or self.reach.is_policy(routine)
        spelled = b.chain(holder)
        if says(last_name(spelled), "not_a_tool") and not says(spelled, "tool"):
            return False
        if says(f"{spelled} {value.name}", "calling"):
            return True
        is_taken_apart = routine in self.reach.readers and spelled.partition(".")[0] in self.frame.sources
        return is_on_the_way and (is_taken_apart or says(spelled, "tool") or self.spine.is_short)

    def _tool_member(self, name: str) -> v.Value:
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
            changes = not instance.fresh and isinstance(value, v.Const) and name in self.reassigned
            is_empty_list = isinstance(value, v.Items) and not value.items
            return self._subscribed(instance.type, name) if is_empty_list else v.UNKNOWN if changes else loosened(value)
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
        if len(set(setters)) == 1 and (not self.in_tool or says(name, "tool") or self.spine.is_short):
            value = self.once((setters[0], "field", name), setters[0], lambda: self._set_once(setters[0], name))
            if not isinstance(value, v.Const | v.Unknown):
                return value
        return v.Unknown(f"?.{name}")

    def _set_once(self, method: Routine, name: str) -> v.Value:
        nodes = self.assignments(method).get(f"{method.outline.receiver}.{name}", ())
        value = loosened(self.evaluate(nodes[0])) if len(nodes) == 1 else v.UNKNOWN
        return self._subscribed(method.owner, name) if value is v.UNKNOWN and method.owner else value

    def _subscribed(self, kind: Type, name: str) -> v.Value:
        """The functions that a method such as `subscribe(listener)` is given for a list of listeners."""
        adders = (
            method
            for method in kind.methods.values()
            if len(method.outline.parameters) == 1
            and any(chain == f"{method.outline.receiver}.{name}.append" for chain, _ in method.outline.calls)
        )
        given = v.leaves(self.passed_in(adder, adder.outline.parameters[0].name) for adder in adders)
        is_known = given and all(isinstance(value, v.Function) for value in given)
        return v.Items(tuple(given), complete=False) if is_known else v.Unknown(f"?.{name}")

    def _class_member(self, kind: Type, name: str, receiver: v.Value) -> v.Value | None:
        for owner in kind.lineage():
            if method := owner.methods.get(name):
                return self._method(method, receiver)
            if any(binding.target == name and binding.value for binding in owner.outline.fields):
                return bound(self._class_constant(owner, name), receiver)
        return None

    def _class_constant(self, owner: Type, name: str) -> v.Value:
        binding = next(binding for binding in owner.outline.fields if binding.target == name and binding.value)
        bases = " ".join(base for kind in owner.lineage() for base in kind.external_bases)
        if binding.constant is not None:
            return v.Const(v.Member(binding.constant) if bases in ("enum.Enum", "Enum") else binding.constant)
        if "Flag" in bases:
            return v.Const(frozenset({name} - {"NONE"}))
        if "Enum" in bases and "IntEnum" not in bases:
            return v.Const(v.Member(name.lower()) if bases in ("enum.Enum", "Enum") else name.lower())

        def compute() -> v.Value:
            self.frame.variables.update({key: v.Function(method) for key, method in owner.methods.items()})
            value = loosened(self.evaluate(self.assignments(owner).get(name, [b.Opaque(0)])[-1]))
            return v.Const(name.lower()) if "Enum" in bases and not isinstance(value, v.Const) else value

        return self.once((owner, name), owner.parent, compute)

    def _method(self, method: Routine, receiver: v.Value) -> v.Value:
        if "classmethod" in method.outline.decorators and isinstance(receiver, v.Object):
            receiver = v.Class(receiver.type)
        elif isinstance(receiver, v.Class) and "classmethod" not in method.outline.decorators:
            return self.function(method)
        function = self.function(method)
        value = bound(function, receiver) if method.outline.receiver else function
        return self.call(value, [], {}) if self.analysis.inference.is_getter(method) else value


def bound(value: v.Value, receiver: v.Value) -> v.Value:
    if not isinstance(value, v.Function) or value.receiver is not None or value.literal:
        return value
    if value.routine.outline.receiver:
        return replace(value, receiver=receiver)
    # A decorator's wrapper takes the object as its first argument.
    return v.Partial(value, (receiver,), {}) if value.closure and isinstance(receiver, v.Object) else value


def _owned(value: v.Value) -> v.Value:
    return v.Const(value.value, own=True) if isinstance(value, v.Const) else value
