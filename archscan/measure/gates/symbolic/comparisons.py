"""Equality, membership and types. This is where a tool's name, or an argument that may be one, picks its code."""

import re
from pathlib import PurePosixPath

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.attributes import Attributes, declared
from archscan.measure.gates.symbolic.state import ancestors_of
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, REST, Either, Unknown, Value
from archscan.measure.gates.vocabulary import last_name, says, words_of

COMMON_PATH = "?.commonpath()"
_USER_COMMAND = re.compile(r"[/!][a-z-]* ?").fullmatch
_PLAIN = frozenset({str, int, float, bool, type(None), PurePosixPath, range})
_JSON_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
}
_TYPE_NAMES: dict[type, set[str]] = {
    str: {"str", "Sequence", "Iterable"},
    bool: {"bool", "int"},
    int: {"int"},
    float: {"float"},
    tuple: {"tuple", "Sequence", "Iterable"},
    type(None): {"NoneType"},
    PurePosixPath: {"Path", "PurePath", "PathLike"},
    v.Dict: {"dict", "Dict", "Mapping", "MutableMapping"},
    v.List: {"list", "List", "Sequence", "Iterable"},
    v.Class: {"type", "Callable"},
    v.Function: {"Callable", "FunctionType"},
    v.Bound: {"Callable", "MethodType"},
    v.Partial: {"Callable", "partial"},
    v.Pending: {"Awaitable", "Coroutine", "CoroutineType"},
    v.Stream: {"Generator", "GeneratorType", "Iterator", "Iterable", "AsyncGenerator", "AsyncIterator"},
}


class Comparisons(Attributes):
    def plain(self, value: Value) -> Value:
        """What it equals and hashes as: a member of a string enumeration is that string."""
        return value.backing if type(value) is v.Instance and type(value.backing) in (str, int) else value

    def is_user_command(self, text: Value) -> bool:
        """Such as `/clear`. What the user types before the first request is a task."""
        return not self.flow.stage and type(text) is str and _USER_COMMAND(text) is not None

    def note_selection(self, name: Value) -> None:
        script = self.trial.script
        if self.flow.stage and name in (script.tool, script.inner):
            self.trial.selections.append(self.stack())

    def names_tool(self, unknown: Unknown, constant: Value) -> bool | None:
        """Whether the model's argument is this name of a tool. Each such name gets a trial of its own."""
        if type(constant) is not str:
            return None
        if not unknown.origin:  # The model calls only what its script says, though a user's rule may name any tool.
            return False if self.flow.stage and constant in self.offered and unknown.tag != v.SETTING else None
        if unknown.origin == v.INNER:
            self.trial.lets_model_pick |= constant in self.offered
            return None
        name = constant.removeprefix(unknown.text.partition("\0")[0])
        if (name not in self.offered and not self.reads_prose) or (name == constant and unknown.text):
            return None
        self.trial.named.setdefault(name, unknown)
        self.trial.namings += 1
        if name not in self.offered:
            return None
        if name == self.trial.script.inner:
            self.note_selection(name)
        return name == self.trial.script.inner

    def equals(self, left: Value, right: Value) -> Value:
        one, other = type(left), type(right)
        if one in _PLAIN and other in _PLAIN:
            if left != right:
                return False
            if one is str:
                self.note_selection(left)
            return True
        if left is right:
            return True
        if one is Either or other is Either:
            return self.each(left, lambda first: self.each(right, lambda second: self.equals(first, second)))
        if one is v.Refusal or other is v.Refusal:
            return self.is_refusal(*((left, right) if one is v.Refusal else (right, left)))
        if one is Unknown or other is Unknown:
            return self._may_equal(*((left, right) if one is Unknown else (right, left)))
        if one is v.Instance or other is v.Instance:
            return self._instance_equals(*((left, right) if one is v.Instance else (right, left)))
        if one is other is v.List:
            left, right, one, other = left.slots[ITEMS], right.slots[ITEMS], tuple, tuple
            if type(left) is Either or type(right) is Either:
                return self.equals(left, right)
        if one is other is v.Dict:
            return v.blend([left, right]) if left.slots and right.slots else not (left.slots or right.slots)
        if one is other and one in (tuple, v.Bound):
            self.spend(len(left))
            return len(left) == len(right) and self.all_of(list(map(self.equals, left, right)))
        return v.blend([left, right]) if v.Library in (one, other) and one is not other else False

    def _may_equal(self, unknown: Unknown, other: Value) -> Value:
        constant = self.plain(other)
        if constant is None or constant == "":
            if unknown.is_true or self.flow.known.get(unknown) or (unknown.origin == v.WHOLE and not unknown.base):
                return False
        elif (is_named := self.names_tool(unknown, constant)) is not None:
            return is_named
        elif self.is_user_command(constant):
            return False
        elif type(constant) is str and constant.startswith("__") and constant.endswith("__"):
            return False  # The harness's own marker, which no file or argument spells.
        is_root = type(other) is PurePosixPath or (type(other) in (str, Unknown) and not v.from_model([other]))
        if unknown.origin and is_root and (unknown.name == COMMON_PATH or (unknown.resolver and other != "")):
            return self.containment(unknown)
        result = v.blend([unknown, other])
        if type(constant) not in (bool, type(None)):
            result.tag = result.tag or v.COMPUTED
        if type(constant) is not Unknown and unknown is not v.UNKNOWN:
            result.fact = (unknown, frozenset([constant]), True)
        return result

    def _instance_equals(self, instance: v.Instance, other: Value) -> Value:
        if (method := instance.kind.find("__eq__")) is not MISSING:
            return self.call(method, [instance, other], {})
        if instance.backing is not None:
            return self.equals(instance.backing, other.backing if type(other) is v.Instance else other)
        if type(other) is not v.Instance or other.kind is not instance.kind or not instance.kind.is_record:
            return False
        return self.all_of([self.equals(instance.slots.get(key), other.slots.get(key)) for key in instance.kind.fields])

    def is_refusal(self, refusal: v.Refusal, other: Value) -> bool:
        """Whether this is how the harness spells the user's no."""
        if type(other) is v.Instance:
            spelled = f"{other.slots.get('name', '')} {other.slots.get('value', '')}"
        else:
            spelled = other.name if isinstance(other, Unknown) else "" if other is None else str(other)
        return says(spelled, "refusing") and words_of(spelled).isdisjoint(("y", "yes"))

    def all_of(self, truths: list[Value]) -> Value:
        open_ones = [truth for truth in truths if truth is not True]
        if any(truth is False for truth in open_ones):
            return False
        return True if not open_ones else open_ones[0] if len(open_ones) == 1 else v.blend(open_ones)

    def negated(self, value: Value) -> Value:
        truth = self.truth(value)
        if type(truth) is Either:
            return self.each(truth, self.negated)
        if type(truth) is bool:
            return not truth
        result = v.blend([truth])
        result.fact = truth.fact and (truth.fact[0], truth.fact[1], not truth.fact[2])
        return result

    def containment(self, path: Unknown, *, inside_if: bool = True) -> Value:
        inside = ((path.origin or v.WHOLE, self.here("tests that the path lies inside a root")),)
        return Either([v.Option(inside_if, self.fresh(), inside, v.BY_PLACE), v.Option(not inside_if, self.fresh())])

    def contains(self, container: Value, item: Value) -> Value:
        kind = type(container)
        if kind is Either or type(item) is Either:
            return self.each(item, lambda one: self.each(container, lambda other: self.contains(other, one)))
        if kind is v.Instance:
            return self._instance_contains(container, item)
        if kind is v.Model and "__contains__" in container.methods:
            return container.methods["__contains__"](self, container, [item], {})
        if kind is v.Refusal:
            return self.is_refusal(container, item)
        if kind is str:
            if type(item) is v.Refusal:
                return "y" not in container.lower()
            return item in container if type(item := self.plain(item)) is str else _listed([item])
        if kind is v.Class and container.members is not None:
            container, kind = tuple(container.members.values()), tuple
        if kind is v.Dict or kind is v.List:
            found = self._among(container.known() if kind is v.Dict else container.slots[ITEMS], item)
            is_open = (REST in container.slots and kind is v.Dict) or self._may_have_gained(container)
            return self.kept_state([container.slots.get(REST), item]) if found is False and is_open else found
        if kind is tuple or kind is range:
            return self._among(container[:100], item)
        if kind is Unknown and container.origin and container.name.endswith(".parents"):
            return self.containment(container)
        if kind is Unknown and type(item) is str and (names := declared(container)):
            required = v.leaves([container.schema.slots.get("required")])
            return item in required or (item in names and self.part_of(container, ("in", item)))
        if kind is Unknown and container.origin == v.WHOLE and container.name == "?arguments":
            return self.part_of(container, ("in", item)) if type(item) is str else v.blend([container])
        return not self.is_empty_by_default(container) and _listed([container, item])

    def _may_have_gained(self, container: v.List | v.Dict) -> bool:
        is_empty = not (container.slots if type(container) is v.Dict else container.slots[ITEMS])
        return is_empty and self.may_have_changed(container)

    def _among(self, members: Value, item: Value) -> Value:
        if type(members) is Either:
            return self.each(members, self._among, item)
        if type(item) is str and item in members:
            self.note_selection(item)
            return True
        open_ones = []
        self.spend(len(members) // 8)
        for member in members:
            truth = False if type(member) is type(item) is str else self.truth(self.equals(member, item))
            if truth is True:
                return True
            open_ones += [truth] if truth is not False else []
        if len(open_ones) == 1 and type(open_ones[0]) is Either:
            return open_ones[0]
        if open_ones and type(item) is Unknown and item is not v.UNKNOWN and all(type(m) is str for m in members):
            result = _listed([item])
            result.fact = (item, frozenset(members), True)
            return result
        return bool(open_ones) and _listed([item, *open_ones])

    def _instance_contains(self, instance: v.Instance, item: Value) -> Value:
        if (method := instance.kind.find("__contains__")) is not MISSING:
            return self.call(method, [instance, item], {})
        if instance.backing is not None and type(instance.backing) is not int:
            return self.contains(instance.backing, item)
        bits: list[Value] = [getattr(flag, "slots", {}).get("value") for flag in (instance, item)]
        return bits[0] & bits[1] == bits[1] if all(type(one) is int for one in bits) else _listed([item])

    def is_instance(self, value: Value, kinds: Value) -> Value:
        if type(value) is Either:
            return self.each(value, self.is_instance, kinds)
        wanted = v.leaves([kinds])
        names = {last_name(kind.name) for kind in wanted if isinstance(kind, Unknown)}
        if type(value) is v.Refusal:
            names |= {kind.name for kind in wanted if type(kind) is v.Class}
            return "str" in names if value.is_text else any(name == "bool" or says(name, "refusing") for name in names)
        if isinstance(value, Unknown):
            if value.origin == v.WHOLE and value.base is None and value.name == "?arguments":
                return not names.isdisjoint(_TYPE_NAMES[v.Dict])
            stated = value.schema.slots.get("type") if type(value.schema) is v.Dict else None
            if type(stated) is str and stated in _JSON_TYPES and names.issubset(_JSON_TYPES.values()):
                return _JSON_TYPES[stated] in names
            return self.part_of(value, ("type", *map(id, wanted))) if type(value) is Unknown else v.UNKNOWN
        if type(value) is v.Instance:
            return self.is_subclass(value.kind, kinds)
        if type(value) is v.List and value.kind == "set":
            return not names.isdisjoint(("set", "frozenset", "Iterable"))
        if type(value) is v.Dict and value.is_record and type(tag := value.slots.get("type")) is str:
            names |= {"dict" for name in names if words_of(tag) <= words_of(name)}
        return not names.isdisjoint(_TYPE_NAMES.get(type(value), ()))

    def is_subclass(self, kind: Value, kinds: Value) -> Value:
        if type(kind) is not v.Class:
            names = ancestors_of(kind.name) if type(kind) is v.Library else None
            return v.UNKNOWN if names is None else any(getattr(k, "name", "") in names for k in v.leaves([kinds]))
        for wanted in v.leaves([kinds]):
            if type(wanted) is v.Class:
                demanded = [name for name, held in wanted.slots.items() if type(held) is v.Function]
                is_protocol = "Protocol" in wanted.foreign and len(wanted.lineage) == 1 and demanded
                if wanted in kind.lineage or (is_protocol and MISSING not in map(kind.find, demanded)):
                    return True
            elif isinstance(wanted, Unknown) and last_name(wanted.name) in kind.foreign | {"object"}:
                return True
        return False


def _listed(parts: list[Value]) -> Value:
    """The result of looking for something in a list that the harness or its user keeps."""
    result = v.blend(parts)
    result.tag = result.tag if result.tag in (v.SETTING, v.DISK) else v.COMPUTED
    return result
