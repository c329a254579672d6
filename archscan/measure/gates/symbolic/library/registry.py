"""The tables of models. A model that gives `MISSING` leaves the call to the general rules."""

from collections.abc import Callable
from typing import TypeAlias

from archscan.measure.gates.symbolic.generators import Generators
from archscan.measure.gates.symbolic.values import Keywords, Value

Machine: TypeAlias = Generators
Function = Callable[[Machine, list[Value], Keywords], Value]
Method = Callable[[Machine, Value, list[Value], Keywords], Value]

FUNCTIONS: dict[str, Function] = {}  # By dotted name.
METHODS: dict[type, dict[str, Method]] = {}  # By the type of the receiver.


def function(names: str) -> Callable[[Function], Function]:
    def register(model: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(names.split(), model))
        return model

    return register


def method(kind: type, names: str) -> Callable[[Method], Method]:
    def register(model: Method) -> Method:
        METHODS.setdefault(kind, {}).update(dict.fromkeys(names.split(), model))
        return model

    return register
