"""Reading and writing attributes."""

import ast
import re
from abc import abstractmethod
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.modules import Modules, docstring
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import last_name, says

_PATH_PARTS = frozenset({"parent", "name", "stem", "suffix", "parts", "anchor"})
_BUILT_IN: dict[type, type] = {v.List: list, v.Dict: dict}
_OTHER_LIST_METHODS = frozenset(dir(set)) | {"popleft", "appendleft", "extendleft"}


class Super(NamedTuple):
    owner: v.Class
    receiver: Value


def declared(arguments: Unknown) -> dict[Value, Value]:
    """The schema of each of the model's arguments; empty if the request does not list them."""
    listed = arguments.schema.slots.get("properties") if type(arguments.schema) is v.Dict else None
    return listed.slots if type(listed) is v.Dict and v.REST not in listed.slots else {}


class Attributes(Modules):
    @abstractmethod
    def call_method(self, base: Value, name: str, arguments: list[Value], keywords: Keywords) -> Value:
        """A method of a built-in value."""

    def attribute(self, base: Value, name: str) -> Value:
        """One that seems absent is unknown, since the analysis may have missed where it was set."""
        if type(base) is v.Either:
            present = [option for option in base.options if option.value is not None]
            return self.each(v.Either(present) if present else None, self.attribute, name)
        found = self.member(base, name)
        if found is not MISSING:
            return found
        if type(base) is v.Dict and base.is_record:
            return None
        unknown = Unknown(f"?.{name}")
        unknown.base = base
        return unknown

    def member(self, base: Value, name: str) -> Value:
        kind = type(base)
        if kind is v.Instance:
            return self._of_instance(base, name)
        if (kind is Unknown or kind is v.Library) and (base, name) in self.set_outside.slots:
            return self.set_outside.slots[base, name]
        if kind is Unknown:
            return self.part_of(base, name, f"{base.name[-60:]}.{name}")
        if kind is v.Library:
            dotted = f"{base.name}.{name}"
            return last_name(base.name) if name == "__name__" else self.library_value(dotted)
        if kind is v.Module:
            found = self.module_member(base, name)
            return Unknown(f"?.{name}") if found is None and self.trial.script.is_loose and self.is_in_tool() else found
        if kind is v.Class:
            return self._of_class(base, name)
        if kind is v.Function:
            return base.slots[name] if name in base.slots else self._of_function(base, name)
        if kind is v.Bound:
            return base[name == "__self__"] if name in ("__self__", "__func__") else self.member(base.function, name)
        if kind is Super:
            return self._of_ancestor(base, name)
        if kind is v.Refusal:
            return self._of_refusal(base, name)
        return self._of_built_in(base, name)

    def part_of(self, whole: Unknown, key: Value, name: str = "?") -> Value:
        if whole.parts is None:
            whole.parts = {}
        elif key in whole.parts:
            return whole.parts[key]
        # In prose the arguments lie anywhere in the reply, so the last key names one.
        is_keyed = self.reads_prose and whole.origin not in (None, v.INNER) and name.endswith(("?", "[]"))
        is_argument = (whole.origin == v.WHOLE or is_keyed) and type(key) is str
        part = Unknown(name, key if is_argument else whole.origin, whole.tag)
        part.base, part.resolver = whole, whole.resolver
        part.schema = declared(whole).get(key) if whole.schema else None
        if whole is not v.UNKNOWN:
            whole.parts[key] = part
        return part

    def _of_instance(self, instance: v.Instance, name: str) -> Value:
        found = instance.slots.get(name, MISSING)
        if found is not MISSING:
            if (self.trial.has_waited or self.may_have_changed(instance)) and name in self.reassigned:
                return self.any_of([found, Unknown(f"?.{name}", tag=v.SETTING)], v.SPARES)
            return self.narrowed(found)
        found = instance.kind.find(name)
        if found is not MISSING:
            return self.bound(found, instance, name)
        if name in ("__class__", "__dict__"):
            return instance.kind if name == "__class__" else v.Dict(instance.born, instance.slots)
        if instance.backing is not None and (found := self.member(instance.backing, name)) is not MISSING:
            return found
        fallback = instance.kind.find("__getattr__")
        return MISSING if fallback is MISSING else self.call(fallback, [instance, name], {})

    @cached_property
    def reassigned(self) -> set[str]:
        """Attributes and globals that some function other than a constructor sets."""
        return {
            last_name(binding.target)
            for routine in self.analysis.symbols.all_routines()
            for binding in routine.outline.bindings
            if binding.annotation == "global" or ("." in binding.target and routine.name != "__init__")
        }

    def bound(self, found: Value, receiver: Value, name: str) -> Value:
        """A member of a class, as an instance or the class itself gives it."""
        kind, is_class = type(found), type(receiver) is v.Class
        if kind is v.Function:
            return found if is_class else v.Bound(found, receiver)
        if kind is v.Descriptor:
            if found.kind == "staticmethod":
                return found.function
            if found.kind == "classmethod":
                return v.Bound(found.function, receiver if is_class else receiver.kind)
            if is_class or found.kind == "method":
                return found if is_class else v.Bound(found.function, receiver)
            value = self.call(found.function, [receiver], {})
            if found.kind == "cached_property":
                self.store(receiver, name, value)
            return value
        if kind is v.Instance and (getter := found.kind.find("__get__")) is not MISSING:
            return self.call(getter, [found, *((None, receiver) if is_class else (receiver, receiver.kind))], {})
        return found

    def _of_class(self, kind: v.Class, name: str) -> Value:
        found = kind.find(name)
        if found is not MISSING:
            return self.bound(found, kind, name)
        if name in ("__name__", "__qualname__"):
            return kind.name
        if name == "__subclasses__":
            return v.Native(lambda *_: v.List(self.epoch, kind.slots.get("<subclasses>", ())))
        if name in ("__mro__", "__bases__"):
            return tuple(kind.lineage[name == "__bases__" :])
        if name in ("__dict__", "__members__"):
            held = kind.slots if name == "__dict__" else kind.members or {}
            return v.Dict(self.epoch, {key: value for key, value in held.items() if str(key).isidentifier()})
        found = kind.meta.find(name) if kind.meta else MISSING
        return v.Bound(found, kind) if type(found) is v.Function else found

    def _of_function(self, function: v.Function, name: str) -> Value:
        node = function.node
        if name in ("__name__", "__qualname__"):
            return "<lambda>" if isinstance(node, ast.Lambda) else node.name
        if name == "__doc__":
            return None if isinstance(node, ast.Lambda) else docstring(node.body)
        if name == "__module__":
            return self.module_of(function.home).slots["__name__"]
        return v.Dict(function.born, function.slots) if name == "__dict__" else MISSING

    def module_of(self, frame: v.Frame) -> v.Frame:
        while frame.closure:
            frame = frame.closure
        return frame

    def _of_ancestor(self, view: Super, name: str) -> Value:
        owner, receiver = view
        lineage = receiver.kind.lineage if type(receiver) is v.Instance else getattr(receiver, "lineage", [])
        for later in lineage[lineage.index(owner) + 1 :] if owner in lineage else owner.lineage[1:]:
            if name in later.slots:
                found = later.slots[name]
                is_hook = name == "__init_subclass__" or (owner not in lineage and name != "__new__")
                return (
                    v.Bound(found, receiver)
                    if is_hook and type(found) is v.Function
                    else self.bound(found, receiver, name)
                )
        return v.Native(partial(self.call_method, view, name))

    def _of_refusal(self, refusal: v.Refusal, name: str) -> Value:
        if says(name, "refusing"):
            return True
        return v.Native(partial(self.call_method, refusal, name)) if hasattr(str, name) or name == "get" else refusal

    def _of_built_in(self, base: Value, name: str) -> Value:
        kind = type(base)
        if kind is v.Model or kind is v.Partial or (kind is v.Dict and base.is_record):
            if name in base.slots:
                return base.slots[name]
            if kind is v.Partial:
                return base.callee if name == "func" else MISSING
            if kind is v.Model:
                return v.Native(partial(base.methods[name], self, base)) if name in base.methods else MISSING
            if name in ("model_dump", "to_dict", "dict"):
                return v.Native(lambda *_: base)
        if kind is PurePosixPath:
            if name == "parents":
                return tuple(base.parents)
            return getattr(base, name) if name in _PATH_PARTS else v.Native(partial(self.call_method, base, name))
        if kind is v.Descriptor and name == "setter":
            return v.Native(lambda given, _: v.Descriptor(base.kind, base.function, v.argument(given, 0)))
        if kind is v.Descriptor:
            return base.function if name in ("__func__", "fget") else self.member(base.function, name)
        is_method = kind in (str, tuple, re.Pattern, re.Match, v.List, v.Dict) and hasattr(
            _BUILT_IN.get(kind, kind), name
        )
        if is_method or kind is v.Stream or (kind is v.List and name in _OTHER_LIST_METHODS) or name == "decode":
            return v.Native(partial(self.call_method, base, name))
        return MISSING

    def set_attribute(self, base: Value, name: str, value: Value) -> None:
        for target in v.alternatives(self.narrowed(base)):
            declared = target.kind.find(name) if type(target) is v.Instance else None
            if type(declared) is v.Descriptor and declared.setter:
                self.call(declared.setter, [target, value], {})
            elif isinstance(target, v.Holder):
                self.store(target, name, value)
            elif isinstance(target, Unknown) and target is not v.UNKNOWN:
                self.store(self.set_outside, (target, name), value)
