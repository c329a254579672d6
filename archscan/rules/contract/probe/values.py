"""What a name can hold. Constants, paths and built-in classes stand for themselves."""

from __future__ import annotations

import ast
import types
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

Value = Any
CONSTANTS = (str, bytes, int, float, complex, types.NoneType, types.EllipsisType, PurePosixPath)


class Unknown:
    """Anything, even the candidate's own code."""


class Foreign:
    """Stands for a base class from a library."""


@dataclass(frozen=True)
class Outside:
    """A library's object by its dotted name, or data whose class is at most known."""

    name: str = ""
    kind: type | None = None
    members: frozenset[str] = frozenset()  # Of an enumeration.


UNKNOWN, DATA, TEXT = Unknown(), Outside(), Outside(kind=str)
NOT_CODE = Outside("?.attribute")  # What an object may have been given by a computed name, if anything.


@dataclass(eq=False, kw_only=True)
class Mutable:
    region: object  # Where it was made. A change from any other region may or may not happen.
    epoch: int  # Code that could not be followed may have changed it since.
    is_open: bool = False  # It may hold more, or less, than is listed.


@dataclass(eq=False, kw_only=True)
class Box(Mutable):
    """A built-in container. A sequence is keyed by position."""

    kind: type
    items: dict[Value, Value]


@dataclass(eq=False, kw_only=True)
class Scope(Mutable):
    names: dict[str, Value] = field(default_factory=dict)
    written: dict[str, int] = field(default_factory=dict)  # The epoch of each name's last assignment.


@dataclass(eq=False, kw_only=True)
class Module(Scope):
    name: str
    path: str  # Empty for a namespace package.
    folders: list[str]  # Where its submodules lie.
    is_loading: bool = True
    reads_annotations: bool = True
    is_rewritten: bool = False  # Newer syntax was taken out of it.


@dataclass(eq=False, kw_only=True)
class Frame(Scope):
    module: Module
    parent: Frame | None = None
    function: Function | None = None
    target: Scope | None = None  # The module or class whose body this runs.
    outer: dict[str, Scope] = field(default_factory=dict)  # Where its `global` and `nonlocal` names live.
    results: list[Value] = field(default_factory=list)  # What it may have returned already.
    may_have_jumped: bool = False


@dataclass(eq=False, kw_only=True)
class Function(Scope):
    name: str
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    closure: Frame
    defaults: dict[str, Value]
    owner: Class | None = None
    role: str = ""  # The standard decorator that it has, such as `property`.
    setter: Function | None = None
    is_abstract: bool = False


@dataclass(frozen=True)
class Field:
    """Of a data class."""

    default: Value = None
    factory: Value = None
    is_required: bool = False
    is_parameter: bool = True
    is_keyword_only: bool = False


@dataclass(eq=False, kw_only=True)
class Class(Scope):
    node: ast.ClassDef
    path: str
    shadow: type = object  # An empty real class with the same ancestry, from which Python works out the order.
    lineage: list[Class] = field(default_factory=list)
    fields: dict[str, Field] | None = None
    is_frozen: bool = False


@dataclass(eq=False, kw_only=True)
class Instance(Scope):
    kind: Class
    has_any_data: bool = False  # It was given attributes by computed names, none of them a function.
    sites: dict[str, tuple[str, int]] = field(default_factory=dict)  # Of each attribute's last assignment.


@dataclass(frozen=True)
class Method:
    receiver: Value
    function: Function | str  # A name, for a built-in class's.


@dataclass(frozen=True)
class Super:
    receiver: Value
    after: Class


def is_constant(value: Value) -> bool:
    return isinstance(value, CONSTANTS)


def holds_code(value: Value, depth: int = 3) -> bool:
    if isinstance(value, Box):
        return not depth or any(holds_code(item, depth - 1) for item in value.items.values())
    return isinstance(value, Unknown | Scope | Method | Super)


def blurred(*values: Value) -> Value:
    """Something made from these."""
    return UNKNOWN if any(map(holds_code, values)) else DATA


def class_of(value: Value) -> type | None:
    if isinstance(value, Instance):
        return value.kind.shadow
    if isinstance(value, Box | Outside):
        return value.kind
    if isinstance(value, Function | Method):
        return types.FunctionType
    if isinstance(value, Class | type):
        return type
    return type(value) if is_constant(value) else None


def joined(first: Value, *others: Value) -> Value:
    """One of these."""
    if all(other is first or (type(other) is type(first) and other == first) for other in others):
        return first
    values = (first, *others)
    if len({class_of(value) for value in values}) > 1 or isinstance(first, Scope | Method | Unknown | type):
        return blurred(*values)
    boxes = [value for value in values if isinstance(value, Box)]
    if not boxes:
        return blurred(*values) if class_of(first) is None else Outside(kind=class_of(first))
    for box in boxes:
        box.is_open = True  # A change through the joined value reaches one of them.
    content = blurred(*(item for box in boxes for item in box.items.values()))
    return Box(kind=boxes[0].kind, items={DATA: content}, region=None, epoch=0, is_open=True)


def described(value: Value) -> str:
    kind = class_of(value)
    return "None" if value is None else f"a {kind.__name__.replace('PurePosix', '')}" if kind else "a value"
