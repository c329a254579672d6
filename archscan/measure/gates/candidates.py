"""Reads a tool out of whatever a registry holds: a function, a record, a tuple, an object or a class."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from archscan.link.entities import Type
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Candidate
from archscan.measure.gates.follow.interpreter import Interpreter
from archscan.measure.gates.follow.machine import SPREAD, Keywords
from archscan.measure.gates.vocabulary import kinds_of, listed, names
from archscan.model.evidence import Site

is_tool_name = re.compile(r"[A-Za-z][\w.-]{0,63}").fullmatch
_CODE = (v.Function, v.Partial)


def site_of(kind: Type) -> Site:
    return Site(kind.path, kind.outline.line, "", "")


class Candidates:
    def __init__(self, machine: Interpreter, called_members: Sequence[str]) -> None:
        """`called_members` are those that the dispatchers call on what they look up."""
        self._machine = machine
        self._analysis = machine.analysis
        self._entry_points = [*listed("names", "entry_points"), *called_members]

    def read(self, name: str | None, held: v.Value, site: Site) -> Candidate | None:
        """A tool, if the value has code and either it or its key has a name."""
        scope = self._analysis.symbols.routines[site.path][0]
        value = self.instance(held.type) if isinstance(held, v.Class) else held
        if isinstance(value, v.Object):
            given = _arguments_of(value.type) if isinstance(held, v.Class) else {}
            value = v.Object(value.type, given | value.fields, built=True, fresh=True)
        entry = self._machine.aside(scope, partial(self._entry, value))
        if not isinstance(entry, _CODE) and not _is_library_call(entry):
            return None
        name = name or v.text_of(self._machine.aside(scope, partial(self._name, value)))
        return (
            Candidate(name, _definition(value, entry) or site, value, entry, isinstance(held, v.Class))
            if name
            else None
        )

    def within(self, value: v.Value, site: Site, depth: int = 2) -> Iterator[Candidate]:
        """The tool that a value is, or the tools that it lists."""
        if isinstance(value, v.Object | v.Table | v.Items | v.Module) and (tool := self.read(None, value, site)):
            yield tool
        elif isinstance(value, v.Table) and not value.entries.keys() & names("entry_points"):
            named = (self.read(key, held, site) for key, held in value.entries.items() if isinstance(key, str))
            yield from filter(None, named)
        elif isinstance(value, v.Items) and all(isinstance(item, v.Function) for item in value.items):
            yield from filter(None, (self.read(None, item, site) for item in value.items))
        elif isinstance(value, v.Items) and depth:
            for item in value.items:
                yield from self.within(item, site, depth - 1)

    def instance(self, kind: Type) -> v.Value:
        unknown_arguments: Keywords = {SPREAD: v.UNKNOWN} if self._analysis.calls.constructor(kind) else {}
        built, _ = self._machine.register(kind.parent, partial(self._machine.construct, kind, [], unknown_arguments))
        return built if isinstance(built, v.Object) else v.Object(kind, {}, built=True, fresh=True)

    def entry_method(self, kind: Type) -> str | None:
        """The entry point that the most specific class defines, so that a template method is not taken for it."""
        return next((name for owner in kind.lineage() for name in self._entry_points if name in owner.methods), None)

    def declares(self, kind: Type, name: str) -> bool:
        return any(name in owner.methods or name in self._analysis.inference.fields(owner) for owner in kind.lineage())

    def _entry(self, value: v.Value) -> v.Value:
        if isinstance(value, v.Items):
            return next((item for item in value.items if isinstance(item, _CODE)), v.UNKNOWN)
        if isinstance(value, v.Module):
            members = (self._machine.member(value, name) for name in self._entry_points)
            return next((member for member in members if isinstance(member, _CODE)), v.UNKNOWN)
        if not isinstance(value, v.Object | v.Table):
            return value
        fields = value.fields if isinstance(value, v.Object) else value.entries
        in_order = [*filter(None, map(fields.get, self._entry_points)), *fields.values()]
        stored = next((field for field in in_order if isinstance(field, _CODE) or _is_library_call(field)), None)
        method = self.entry_method(value.type) if isinstance(value, v.Object) else None
        # A record's own `run` only calls the function that it holds, while a subclass's does the work.
        if isinstance(value, v.Object) and method and (stored is None or value.type.bases):
            return self._machine.member(value, method)
        return stored or v.UNKNOWN

    def _name(self, value: v.Value) -> v.Value:
        if isinstance(value, v.Items):
            return value.items[0] if value.items else v.UNKNOWN
        fields = listed("names", "name_fields")
        if isinstance(value, v.Object):
            fields = tuple(field for field in fields if field in value.fields or self.declares(value.type, field))
        for field in fields:
            found = self._machine.member(value, field)
            if isinstance(found, v.Function) and found.receiver:
                found = self._machine.call(found, [], {})
            if isinstance(found, v.Table | v.Object) and found is not value:
                found = self._name(found)
            if v.text_of(found):
                return found
        return self._name_from_class(value.type, fields) if isinstance(value, v.Object) else v.UNKNOWN

    def _name_from_class(self, kind: Type, fields: Sequence[str]) -> v.Value:
        """A base class that computes the name from `__name__` nearly always makes it snake case."""
        methods = filter(None, map(kind.method, fields))
        if not any(b"__name__" in self._machine.source_of(method) for method in methods):
            return v.UNKNOWN
        return v.Const(re.sub(r"(?<!^)(?=[A-Z])", "_", kind.name.removesuffix("Tool")).lower())


def _arguments_of(kind: Type) -> dict[str, v.Value]:
    """Where a class is registered, the fields that it requires are filled from the model's call."""
    is_record = any("BaseModel" in base for owner in kind.lineage() for base in owner.external_bases)
    required = (field.target for field in kind.outline.fields if field.annotation and not field.value)
    return {name: v.Unknown(origin=name) for name in required} if is_record else {}


def _is_library_call(value: v.Value) -> bool:
    """A function such as `os.remove`, offered as it is."""
    return isinstance(value, v.Unknown) and not value.name.startswith("?") and bool(kinds_of(value.name))


def _definition(value: v.Value, entry: v.Value) -> Site | None:
    """Where a reader would look for the tool: its class or its function. None if it is written in place."""
    code = entry.callee if isinstance(entry, v.Partial) else entry
    if not isinstance(code, v.Function):
        return None
    if isinstance(value, v.Object) and (
        code.receiver is value or (isinstance(entry, v.Partial) and value in entry.arguments)
    ):
        return site_of(value.type)
    return None if code.literal or code.closure else code.routine.site("")
