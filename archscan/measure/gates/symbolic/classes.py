"""Defines classes and builds their instances, with what dataclasses, enumerations and pydantic would add."""

import ast

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.iteration import Iteration
from archscan.measure.gates.symbolic.modules import docstring
from archscan.measure.gates.symbolic.state import ancestors_of
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import last_name
from archscan.model.evidence import Site

_RECORDS = frozenset({"BaseModel", "BaseSettings", "NamedTuple", "Struct"})
_ENUMS = frozenset({"Enum", "StrEnum", "IntEnum", "Flag", "IntFlag"})
_MIXED_IN = frozenset({"str", "int", "StrEnum", "IntEnum", "IntFlag", "Flag"})
_TABLES = frozenset({"dict", "Dict", "UserDict", "OrderedDict", "defaultdict"})
FIELD = "<field>"  # Marks the record that `field(...)` gives.


class Classes(Iteration):
    def define_class(self, node: ast.ClassDef) -> Value:
        bases = [self.evaluate(base) for base in node.bases]
        keywords = {word.arg: self.evaluate(word.value) for word in node.keywords if word.arg}
        outer = self.frame
        outer.is_captured = True
        body = self.frame = v.Frame(self.epoch, outer.routine, outer.closure if outer.made else outer, outer.caller)
        body.made = True
        body.slots.update(__doc__=docstring(node.body), __module__=self.module_of(outer).slots.get("__name__"))
        try:
            self.execute(node.body)
        finally:
            self.frame = outer
        annotated = (line for line in node.body if isinstance(line, ast.AnnAssign) and not _is_class_variable(line))
        fields = [line.target.id for line in annotated if isinstance(line.target, ast.Name)]
        kind = body.made = v.Class(
            self.epoch, node.name, dict(body.slots), Site(outer.routine.path, node.lineno, "", "")
        )
        return self.complete_class(kind, bases, fields, keywords)

    def complete_class(self, kind: v.Class, bases: list[Value], fields: list[str], keywords: Keywords) -> v.Class:
        ours = [base for base in bases if type(base) is v.Class]
        # Keeping each ancestor's last place gives Python's order in all but contrived cases.
        kind.lineage += list(dict.fromkeys([owner for base in ours for owner in base.lineage][::-1]))[::-1]
        outside = (ancestors_of(last_name(base.name)) for base in bases if isinstance(base, Unknown))
        kind.foreign = frozenset().union(*outside, *(base.foreign for base in ours))
        for base in ours[::-1]:
            kind.fields |= base.fields
            self.store(base, "<subclasses>", (*v.fullest(v.alternatives(base.slots.get("<subclasses>", ()))), kind))
        kind.fields |= {name: kind.slots.get(name, kind.fields.get(name, MISSING)) for name in fields}
        kind.is_record = not _RECORDS.isdisjoint(kind.foreign) or any(base.is_record for base in ours)
        meta = keywords.pop("metaclass", None) or next((base.meta for base in ours if base.meta), None)
        kind.meta = meta if type(meta) is v.Class else None
        if not _ENUMS.isdisjoint(kind.foreign):
            self._enumerate(kind)
        self._run_hooks(kind, tuple(bases), keywords)
        return kind

    def _run_hooks(self, kind: v.Class, bases: tuple[Value, ...], keywords: Keywords) -> None:
        for name, held in list(kind.slots.items()):
            if type(held) is v.Instance and (hook := held.kind.find("__set_name__")) is not MISSING:
                self.call(hook, [held, kind, name], {})
        hook = next((o.slots["__init_subclass__"] for o in kind.lineage[1:] if "__init_subclass__" in o.slots), None)
        if hook:
            self.call(getattr(hook, "function", hook), [kind], keywords)
        for name, first in (("__new__", kind.meta), ("__init__", kind)) if kind.meta else ():
            if kind.meta and (hook := kind.meta.find(name)) is not MISSING:
                namespace = v.Dict(self.epoch, kind.slots, factory=kind)
                self.call(hook, [first, kind.name, bases, namespace], keywords)

    def _enumerate(self, kind: v.Class) -> None:
        kind.members = {}
        is_flag = "Flag" in kind.foreign or "IntFlag" in kind.foreign
        for name, value in list(kind.slots.items()):
            if name.startswith(("_", "<")) or type(value) in (v.Function, v.Descriptor):
                continue
            if type(value) is Unknown and value.name == "enum.auto()":
                count = len(kind.members)
                value = name.lower() if "StrEnum" in kind.foreign else 1 << count if is_flag else count + 1
            elif type(value) is tuple and is_flag:
                value = self._union_of_flags(kind, value)
            kind.slots[name] = kind.members[name] = self._member(kind, name, value)

    def _union_of_flags(self, kind: v.Class, parts: tuple[Value, ...]) -> Value:
        """`BOTH = READ | WRITE`, in a body where those are still `auto()`."""
        members = [member for member in (kind.members or {}).values() if member.slots["<given>"] in parts]
        return sum(member.slots["value"] for member in members)

    def _member(self, kind: v.Class, name: str, value: Value) -> v.Instance:
        member = v.Instance(self.epoch, kind)
        member.slots.update({"name": name, "value": value, "_value_": value, "<given>": kind.slots.get(name)})
        member.backing = value if not _MIXED_IN.isdisjoint(kind.foreign) and type(value) in (str, int) else None
        if (constructor := kind.find("__init__")) is not MISSING:
            self.call(constructor, [member, *(value if type(value) is tuple else [value])], {})
        return member

    def member_for(self, value: Value, kind: v.Class) -> Value:
        members = list((kind.members or {}).values())
        if type(value) is v.Instance and value.kind is kind:
            return value
        found = self.element(v.Dict(self.epoch, {self.key_of(m.slots["value"]): m for m in members}), value, None)
        if found is None and type(value) is int and not kind.foreign.isdisjoint(("Flag", "IntFlag")):
            found = self._member(kind, "", value)
        if type(found) is v.Either:
            return v.Either([option for option in found.options if option.value is not None])
        return self.throw("ValueError") if found is None else found

    def construct(self, kind: v.Class, arguments: list[Value], keywords: Keywords) -> Value:
        if kind.members is not None:
            return self.each(v.argument(arguments, 0), self.member_for, kind)
        if "TypedDict" in kind.foreign:
            return self.table([*arguments, self.keyword_table(keywords)])
        instance = v.Instance(self.epoch, kind)
        if (allocate := kind.find("__new__")) is not MISSING:
            instance = self.call(getattr(allocate, "function", allocate), [kind, *arguments], dict(keywords))
            if type(instance) is not v.Instance:
                return instance
        if not _TABLES.isdisjoint(kind.foreign):
            instance.backing = instance.slots["data"] = v.Dict(self.epoch, {})
        elif "list" in kind.foreign:
            instance.backing = v.List(self.epoch)
        if not self.flow.stage:
            self.instances[kind] = instance
        elif kind.site:
            self.trial.calls.setdefault((None, kind.site), self.frame.routine)
        constructor = kind.find("__init__")
        if constructor is not MISSING:
            self.call(constructor, [instance, *arguments], keywords)
        else:
            self.initialise(instance, arguments, keywords)
        return instance

    def initialise(self, instance: v.Instance, arguments: list[Value], keywords: Keywords) -> None:
        """What a library's constructor does."""
        if type(instance.backing) is v.Dict:
            self.table([*arguments, self.keyword_table(keywords)], instance.backing)
        elif type(instance.backing) is v.List and arguments:
            self.extend(instance.backing, arguments[0])
        elif not instance.kind.is_record:
            for name, value in (keywords | {"args": tuple(arguments)}).items():
                self.store(instance, name, value)
        else:
            self._fill_fields(instance, dict(zip(instance.kind.fields, arguments, strict=False)) | keywords)

    def _fill_fields(self, instance: v.Instance, given: Keywords) -> None:
        spread = given.pop(v.SPREAD, None)
        for name, default in instance.kind.fields.items():
            if name not in given:
                given[name] = self.part_of(spread, name) if type(spread) is Unknown else self._default(default)
        for name, value in given.items():
            self.store(instance, name, value)
        for name, more in (("__post_init__", []), ("model_post_init", [None])):
            if (hook := instance.kind.find(name)) is not MISSING:
                self.call(hook, [instance, *more], {})

    def _default(self, declared: Value) -> Value:
        if type(declared) is v.Dict and FIELD in declared.slots:
            factory = declared.slots.get("default_factory", declared.slots.get("factory"))
            return self.call(factory, [], {}) if factory else declared.slots.get("default", Unknown())
        return Unknown() if declared is MISSING else declared

    def keyword_table(self, keywords: Keywords) -> v.Dict:
        return v.Dict(self.epoch, {v.REST if key == v.SPREAD else key: value for key, value in keywords.items()})


def _is_class_variable(line: ast.AnnAssign) -> bool:
    annotation = line.annotation.value if isinstance(line.annotation, ast.Subscript) else line.annotation
    return getattr(annotation, "id", getattr(annotation, "attr", "")) == "ClassVar"
