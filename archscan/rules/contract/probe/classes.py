"""Makes classes and data classes."""

import abc
import ast
import re
from collections import namedtuple
from dataclasses import replace
from itertools import pairwise

from archscan.rules.contract.probe.objects import in_classes, truth
from archscan.rules.contract.probe.state import MISSING, Run
from archscan.rules.contract.probe.values import (
    DATA,
    UNKNOWN,
    Box,
    Class,
    Field,
    Foreign,
    Frame,
    Function,
    Instance,
    Outside,
    Value,
    described,
)

_ADD_NOTHING = (Outside("typing.Generic"), Outside("typing.Protocol"))


def define_class(run: Run, frame: Frame, node: ast.ClassDef, bases: list[Value], keywords: dict[str, Value]) -> Value:
    kind = Class(node=node, path=frame.module.path, **run.now())
    kind.lineage = [kind]
    inside = Frame(module=frame.module, parent=frame, target=kind, **run.now())
    run.semantics.block(run, inside, node.body)
    for member in kind.names.values():
        if isinstance(member, Function) and member.closure is inside:
            for function in filter(None, (member, member.setter)):
                function.owner = kind
    metaclass = keywords.get("metaclass")
    if any(isinstance(base, Outside) and base.name.startswith("enum.") for base in bases):
        return DATA if kind.is_open else Outside(members=frozenset(kind.names))
    if bases == [Outside("typing.NamedTuple")]:
        kind.shadow = type(node.name, (namedtuple("Record", ()),), {})
        record = make_data_class(run, kind, {"frozen": True})
        kind.names = dict.fromkeys(kind.fields or (), DATA) | kind.names
        return record
    if metaclass not in (None, Outside("abc.ABCMeta")):
        return run.lose_track()
    shadows = [
        b.shadow if isinstance(b, Class) else b if isinstance(b, type) else Foreign
        for b in bases
        if b not in _ADD_NOTHING
    ]
    ancestors = {each.shadow: each for base in bases if isinstance(base, Class) for each in base.lineage}
    try:
        kind.shadow = type(node.name, tuple(dict.fromkeys([*shadows, *([abc.ABC] if metaclass else [])])), {})
    except TypeError:
        return run.lose_track()
    kind.lineage += (ancestors[shadow] for shadow in kind.shadow.__mro__ if shadow in ancestors)
    if UNKNOWN in bases or in_classes(run, kind.lineage[1:], "__init_subclass__") is not MISSING:
        kind.is_open = True
        run.lose_track()
    return kind


def field_of(keywords: dict[str, Value]) -> Field:
    return Field(
        default=keywords.get("default"),
        factory=keywords.get("default_factory"),
        is_required=keywords.keys().isdisjoint(("default", "default_factory")),
        is_parameter=keywords.get("init") is not False,
        is_keyword_only=keywords.get("kw_only") is True,
    )


def make_data_class(run: Run, kind: Value, options: dict[str, Value]) -> Value:
    if not isinstance(kind, Class) or issubclass(kind.shadow, Foreign) or options.get("init") is False:
        return run.lose_track()
    fields = {name: field for base in reversed(kind.lineage) for name, field in (base.fields or {}).items()}
    is_keyword_only = truth(run, options.get("kw_only")) is not False
    for statement in kind.node.body:
        if not isinstance(statement, ast.AnnAssign) or not isinstance(statement.target, ast.Name):
            continue
        name, annotation = statement.target.id, ast.unparse(statement.annotation)
        if "InitVar" in annotation:
            return run.lose_track()
        is_keyword_only |= "KW_ONLY" in annotation
        if not re.search("ClassVar|KW_ONLY", annotation):
            field = _field(run, kind, name)
            fields[name] = replace(field, is_keyword_only=field.is_keyword_only or is_keyword_only)
    ordered = [(name, f.is_required) for name, f in fields.items() if f.is_parameter and not f.is_keyword_only]
    for (_, was_required), (name, is_required) in pairwise(ordered):
        if is_required and not was_required:
            run.fail(TypeError, f"the field {name} has no default, but follows one that has", "Move it up.")
    kind.fields, kind.is_frozen = fields, options.get("frozen") is True
    if options.get("slots") is True:
        kind.names["__slots__"] = run.box(tuple, list(fields))
    return kind


def _field(run: Run, kind: Class, name: str) -> Field:
    given = in_classes(run, kind.lineage, name)
    if isinstance(given, Field):
        kind.names.pop(name, None)
        if not given.is_required and given.factory is None:
            kind.names[name] = given.default
        return given
    if isinstance(given, Box) and given.kind in (list, dict, set):
        run.fail(
            ValueError, f"the field {name} has {described(given)} as its default", "Use field(default_factory=...)."
        )
    return Field(UNKNOWN if isinstance(given, Function | Instance) else given, is_required=given is MISSING)
