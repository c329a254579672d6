"""Splits the way at a test, and says whether each side may go without a question that the other asks."""

import ast
from collections.abc import Callable
from functools import lru_cache

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.state import State, Way
from archscan.measure.gates.symbolic.trial import Decision, Stop
from archscan.measure.gates.symbolic.values import ITEMS, REST, Either, Unknown, Value
from archscan.measure.gates.vocabulary import names, says

Sides = bool | tuple[Way, Way]  # The outcome if it is certain; otherwise the ways on which it is true and false.
_PLAIN = frozenset({str, int, float, bool, type(None), tuple, range})
_ANYTHING: tuple[frozenset[Value], frozenset[Value]] = (frozenset(), frozenset())  # What it may be, and may not.


class Branching(State):
    def truth(self, value: Value) -> Value:
        """True, False, an unknown value, or options of these."""
        kind = type(value)
        if kind in _PLAIN:
            return bool(value)
        if kind is Unknown:
            return True if value.is_true else self._recalled(value)
        if kind is Either:
            return self.each(value, self.truth)
        if kind is v.List:
            if REST in value.slots or (self.may_have_changed(value) and not value.slots[ITEMS]):
                return self.kept_state([value])
            return value.kind == "iterator" or self.truth(value.slots[ITEMS])
        if kind is v.Dict:
            if len(value.slots) > (REST in value.slots):
                return True
            return self.kept_state([value]) if value.slots or self.may_have_changed(value) else False
        if kind is v.Instance:
            for name in ("__bool__", "__len__"):
                if (method := value.kind.find(name)) is not v.MISSING:
                    return self.truth(self.call(method, [value], {}))
            return value.backing is None or self.truth(value.backing)
        if kind is v.Library:
            return self.flow.known.get(value, value) if value.tag else True
        return value.is_text if kind is v.Refusal else True

    def may_have_changed(self, holder: v.Holder) -> bool:
        return self.trial.script.is_loose and holder.born < self.turn_began and self.is_in_tool()

    def is_in_tool(self) -> bool:
        routine = self.frame.routine
        return self.flow.stage > 0 and routine not in self.shared and not self.reach.is_policy(routine)

    def kept_state(self, parts: list[Value]) -> Value:
        """Stands for whatever a container may hold."""
        found = v.blend(parts)
        found.tag = found.tag or (v.COMPUTED if found.origin else v.SETTING)
        return found

    def _recalled(self, value: Unknown) -> Value:
        known = self.flow.known
        if value.fact is None:
            return known.get(value, value)
        subject, constants, is_among = value.fact
        possible, ruled_out = known.get((subject,), _ANYTHING)
        if constants <= ruled_out or (possible and constants.isdisjoint(possible)):
            return not is_among
        return is_among if possible and possible <= constants else value

    def test(self, node: ast.expr) -> Sides:
        if type(node) is ast.BoolOp:
            return self._short_circuit(node)
        if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
            sides = self.test(node.operand)
            return not sides if isinstance(sides, bool) else sides[::-1]
        value = self.evaluate(node)
        if self.trial.script.is_lenient and self.flow.stage and self._may_refuse(node):
            self.trial.rule = self.trial.rule or self.frame.routine.site("allows it by a rule or mode", node.lineno)
            value = Unknown(tag=v.SETTING)
        return value if value is True or value is False else self.split(value, node)

    def _may_refuse(self, test: ast.expr) -> bool:
        routine = self.frame.routine
        is_before_tool = routine not in self.reach.routes or self.trial.script.is_whole
        is_ruling = is_before_tool and (own_flag(test) or _excuse_by_spelling(test) >= v.SPARES)
        return (bool(is_ruling) and not self.reach.is_provider(routine)) or self.reach.is_policy(routine)

    def _short_circuit(self, node: ast.BoolOp) -> Sides:
        stops_on = type(node.op) is ast.Or
        stopped: list[Way] = []
        for operand in node.values:
            try:
                sides = self.test(operand)
            except Stop:
                self.merge(stopped)
                return stops_on
            if sides is stops_on:
                if stopped:
                    self.note_own_flag(operand)
                    self.merge([*stopped, self.way()])
                return stops_on
            if not isinstance(sides, bool):
                stopped.append(sides[not stops_on])
                self.resume(sides[stops_on])
        if not stopped:
            return not stops_on
        going = self.way()
        self.merge(stopped)
        return (self.way(), going) if stops_on else (going, self.way())

    def note_own_flag(self, test: ast.expr) -> None:
        """A test that the tool's own constants decided ends the check, so an earlier one spared nobody a question."""
        if self.flow.stage and (flag := own_flag(test)):
            self.trial.own_allows.append(self.frame.routine.site(f"decides by the tool's own {flag}", test.lineno))
            trail = self.flow.trail
            if trail is not self.frame.trail:
                self.flow = self.flow._replace(trail=Decision(trail, trail.depth + 1, 0, v.NEVER, is_own=True))

    def fork(self, *excuses: int) -> list[Way]:
        """A way for each excuse, from the present point."""
        change, flow, _ = self.way()
        trail, number = flow.trail, self.fresh()
        return [
            Way(change, flow._replace(trail=Decision(trail, trail.depth + 1, number, excuse))) for excuse in excuses
        ]

    def split(self, value: Value, node: ast.AST | None = None) -> Sides:
        truth = self.truth(value)
        if truth is True or truth is False:
            return truth
        if type(truth) is Either:
            return self._split_options(truth, node)
        excuse = self._excuse(truth, node)
        yes, no = self.fork(excuse, excuse)
        if truth is v.UNKNOWN:
            return yes, no
        return _knowing(yes, truth, outcome=True), _knowing(no, truth, outcome=False)

    def _split_options(self, truth: Either, node: ast.AST | None) -> Sides:
        sides = [[option for option in truth.options if option.value is not other] for other in (False, True)]
        if not (sides[0] and sides[1]):
            return bool(sides[0])
        if self.flow.stage and not self.trial.uses and not says(self.frame.routine.name, "displaying"):
            self.trial.path_checks += (site for option in truth.options for _, site in option.inside)
        excuses = [min(o.excuse or self._excuse(o.value, node) for o in options) for options in sides]
        yes, no = (self._narrow(*side, truth) for side in zip(self.fork(*excuses), sides, strict=True))
        return yes, no

    def _narrow(self, way: Way, options: list[v.Option], among: Either) -> Way:
        kept = {option.key for option in options}
        known = way.flow.known | {option.key: False for option in among.options if option.key not in kept}
        known.update((-taken, False) for taken in frozenset.intersection(*(option.ways for option in options)))
        shared = tuple(pair for pair in options[0].inside if all(pair[0] in dict(o.inside) for o in options))
        inside = tuple(dict(shared + way.flow.inside).items())
        return Way(way.change, way.flow._replace(known=known, inside=inside))

    def _excuse(self, value: Value, node: ast.AST | None) -> int:
        """Settings and rules may spare a question. The disk and a flag that the model sets may not."""
        if not self.flow.stage:
            return v.UNSURE
        if isinstance(value, Unknown):
            if value.tag == v.DISK or (value.origin and not value.tag and value.origin not in names("commands")):
                return v.NEVER
            if value.tag == v.SETTING:
                return v.BY_SETTING
        # In code that acts, a test picks what to do; elsewhere it is part of a check.
        if self.frame.routine not in self.reach.routes or self.reach.is_policy(self.frame.routine):
            return v.SPARES
        return v.UNSURE if node is None else _excuse_by_spelling(node)

    def is_empty_by_default(self, value: Value) -> bool:
        """A list of the user's, such as their rules, as a check reads it."""
        is_setting = isinstance(value, Unknown) and value.tag == v.SETTING and not value.origin
        is_check = self.flow.stage and (self.frame.routine not in self.reach.routes or not self.is_in_tool())
        if is_setting and is_check:
            self.trial.rule = self.trial.rule or self.here("allows it by a rule or mode")
        return bool(is_setting and is_check) and not self.trial.script.is_lenient

    def across(self, value: Value, step: Callable[..., Value], *more: Value) -> Value:
        """For what may act or ask: each option gets a way of its own."""
        value = self.narrowed(value)
        if type(value) is not Either:
            return step(value, *more)
        ways = self.fork(*(option.excuse for option in value.options))
        return self.merge(
            [
                ended
                for way, option in zip(ways, value.options, strict=True)
                for ended in self.attempt(self._narrow(way, [option], value), step, option.value, *more)
            ]
        )

    def choose(self, sides: Sides, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        if isinstance(sides, bool):
            return then() if sides else otherwise()
        return self.merge(self.attempt(sides[0], then) + self.attempt(sides[1], otherwise))


def _knowing(way: Way, value: Unknown, *, outcome: bool) -> Way:
    known = dict(way.flow.known)
    if value.fact is None:
        known[value] = outcome
    else:
        subject, constants, is_among = value.fact
        possible, ruled_out = known.get((subject,), _ANYTHING)
        if outcome is is_among:
            known[subject,] = (possible & constants or constants) - ruled_out, ruled_out
        else:
            known[subject,] = possible - constants, ruled_out | constants
    return Way(way.change, way.flow._replace(known=known))


def _names(node: ast.AST) -> list[str]:
    parts = ast.walk(node)
    return [part.id if isinstance(part, ast.Name) else part.attr for part in parts if isinstance(part, _NAMED)]


_NAMED = (ast.Name, ast.Attribute)


@lru_cache(maxsize=2000)
def _excuse_by_spelling(node: ast.AST) -> int:
    """By its words, or by looking an argument up in a named list. A tool's own `mode` is no setting."""
    spelled = " ".join(name for name in _names(node) if name != "mode")
    if says(spelled, "setting") or says(spelled, "permission"):
        return v.BY_SETTING
    is_lookup = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn)
    return v.SPARES if is_lookup and isinstance(getattr(node, "comparators", [None])[0], _NAMED) else v.UNSURE


@lru_cache(maxsize=2000)
def own_flag(test: ast.expr) -> str | None:
    """The name of the flag by which a tool exempts itself, if the test reads one."""
    for part in ast.walk(test):
        sides = map(ast.unparse, part.comparators) if isinstance(part, ast.Compare) else ()
        if isinstance(part, ast.Compare) and any(side != "None" and says(side, "reading") for side in sides):
            return next(iter(_names(part.left)), None)
    return next((name for name in _names(test) if says(name, "exempting")), None)
