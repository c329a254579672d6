"""Binds a call's arguments to parameters, and marks those that come from the model."""

from collections.abc import Sequence

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.machine import SPREAD, Keywords
from archscan.measure.gates.follow.relevance import Relevance
from archscan.measure.gates.vocabulary import names
from archscan.model import body as b


class Parameters(Relevance):
    def bind(
        self, function: v.Function, parameters: Sequence[b.Argument], arguments: list[v.Value], keywords: Keywords
    ) -> None:
        variables, receiver = self.frame.variables, function.routine.outline.receiver
        if receiver and not function.literal:
            variables[receiver] = function.receiver or (arguments.pop(0) if arguments else self.name(receiver))
        entry = self.run.tool.entry if self.in_tool and self.run.tool else None
        is_entry = function is entry or (not function.literal and self.in_tool and self.is_entry(function.routine))
        # Where the dispatcher was seen to pass the model's arguments, whatever else it passes is its own.
        is_entry = is_entry and v.from_model([*arguments, *keywords.values()]) is None
        is_first = self.in_tool and len(self.stack) == self.tool_depth + 1
        for parameter in parameters:
            value = self._argument(parameter, arguments, keywords)
            if isinstance(value, v.Unknown):
                value = (
                    self._from_the_model(value, parameter.name, is_entry=is_entry)
                    if is_entry or is_first
                    else self._passed_down(value, parameter.name)
                )
            variables[parameter.name] = value

    def _argument(self, parameter: b.Argument, arguments: list[v.Value], keywords: Keywords) -> v.Value:
        """Takes what it uses out of `arguments`."""
        name, spread = parameter.name, keywords.get(SPREAD)
        if parameter.gathers == "positional":
            gathered = v.Items(tuple(arguments), complete=spread is None)
            arguments.clear()
            return gathered if gathered.items or spread is None else spread
        if parameter.gathers == "keywords":
            return spread or v.Table({key: held for key, held in keywords.items() if key not in self.frame.variables})
        if arguments or name in keywords:
            return arguments.pop(0) if arguments else keywords[name]
        if isinstance(spread, v.Unknown) and spread.origin == v.WHOLE and name not in names("arguments"):
            return v.Unknown(origin=name)
        return spread or (self.evaluate(parameter.default) if parameter.default else v.UNKNOWN)

    def _from_the_model(self, value: v.Unknown, name: str, *, is_entry: bool) -> v.Value:
        """A tool's parameters are the model's, except those that hand it the harness."""
        if name in names("context"):
            return v.UNKNOWN
        if not value.origin and name in names("arguments"):
            return v.Unknown(origin=v.WHOLE)
        return v.Unknown(origin=name) if is_entry and not value.origin and not self.is_typed(name) else value

    def _passed_down(self, value: v.Unknown, name: str) -> v.Value:
        is_start = len(self.stack) == (self.nested_at or 1)
        return (
            self.seeded(value, name)
            if is_start or (self.frame.routine in self.spine and name.lower() != "name")
            else value
        )
