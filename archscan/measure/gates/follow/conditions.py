"""Splits the way at a test, and says what each side has passed."""

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Flow, Point, Stopped
from archscan.measure.gates.follow.machine import Outcome
from archscan.measure.gates.follow.settings import SettingTests, Sides
from archscan.measure.gates.vocabulary import says, words_of
from archscan.model import body as b

_NEGATED = {"!=": "==", "not in": "in"}
_TRUTH_METHOD = "__bool__"


class Conditions(SettingTests):
    def test(self, node: b.Node) -> tuple[Point | None, Point | None]:
        """The points at which the test is true and false; None for a side that cannot be."""
        if isinstance(node, b.Operation):
            if node.operator == "not" and node.operands:
                return self.test(node.operands[0])[::-1]
            if node.operator in _NEGATED:
                return self.test(b.Operation(node.line, _NEGATED[node.operator], node.operands))[::-1]
            if node.operator in ("and", "or"):
                return self._short_circuit(node)
        try:
            subject = _subject(node)
            held = self.frame.variables.get(subject or "")
            if subject and isinstance(held, v.Either):
                return self._narrow(node, subject, held)
            found = len(self.run.found)
            yes, no = self.branch_on(self.evaluate(node), node)
        except Stopped:
            return None, None
        return yes and self._on_match(node, yes[1], len(self.run.found) > found), no and no[1]

    def _short_circuit(self, node: b.Operation) -> tuple[Point | None, Point | None]:
        stops_on = int(node.operator == "and")
        stopped: list[Point | None] = []
        going: Point | None = self.point()
        by_tool = False
        for operand in node.operands:
            if going:
                self.resume(going)
                sides = self.test(operand)
                if stops_on and by_tool:
                    sides = (sides[0] and self._unless_listed(operand, sides[0], going), sides[1])
                by_tool = sides[0] is not None and sides[1] is None and sides[0].flow.firm
                stop, going = sides[stops_on], sides[1 - stops_on]
                # Where the tool's own constants end the test, that way asks least of the settings.
                is_own = not stops_on and going is None and stop is not None and stop.flow.firm
                stopped = [stop] if is_own else [*stopped, stop]
        return (going, self.meet(stopped)) if stops_on else (self.meet(stopped), going)

    def _unless_listed(self, node: b.Node, point: Point, before: Point) -> Point:
        """In `own_flag and not listed_to_ask`, the flag allows the call; the list is only an optional exception."""
        is_negated = isinstance(node, b.Operation) and node.operator in ("not", "not in")
        if not is_negated or "ask" not in words_of(self.spelling(node)):
            return point
        added = set(point.flow.sides).difference(before.flow.sides)
        return point._replace(flow=point.flow._replace(void=point.flow.void | added, firm=True))

    def _narrow(self, node: b.Node, name: str, held: v.Either) -> tuple[Point | None, Point | None]:
        """Try each option of a variable, so that later tests see only those that are left."""
        start = self.point()
        results: list[v.Option] = []
        kept: Sides = ([], [])
        for option in held.options:
            self.resume(start)
            self.frame.variables[name] = option.value
            result = self.evaluate(node)
            results.append(option._replace(value=result))
            for side, options in zip(kept, self._by_truth(result), strict=True):
                side += [option] * bool(options)
        self.resume(start)
        is_ruling = any(says(v.text_of(option.value) or "", "ruling") for option in held.options)
        sides = self.branch_on(v.either(results, policy=held.policy or is_ruling), node)
        yes, no = (
            side and Point(side[1].flow, side[1].variables | {name: v.either(options, policy=held.policy)})
            for side, options in zip(sides, kept, strict=True)
        )
        return yes, no

    def _on_match(self, node: b.Node, point: Point, names_a_tool: bool) -> Point:
        """Code under `name == "write"` is that tool's; after `tool.name == name`, `tool` is the chosen one."""
        if self.is_aside or not isinstance(node, b.Operation) or point.flow.dispatcher:
            return point
        if holder := self._searched_by_name(node):
            return point._replace(variables=point.variables | {holder: v.ENTRY})
        routine, tool = self.frame.routine, self.run.tool
        may_serve = tool is None or tool.value is None or self.run.lenient
        if names_a_tool and may_serve and self.spine.may_serve(routine):
            self.tool_depth = len(self.stack)
            self.line = node.line
            return point._replace(flow=point.flow._replace(dispatcher=self.here("picks the tool's code by its name")))
        return point

    def _searched_by_name(self, node: b.Operation) -> str | None:
        """The loop variable whose field a test compares with the chosen name."""
        if node.operator != "==" or len(node.operands) != 2 or self.reach.is_policy(self.frame.routine):
            return None
        for field, other in (node.operands, node.operands[::-1]):
            holder = _subject(field.callee if isinstance(field, b.Call) else field) or ""
            source = self.frame.sources.get(holder)
            is_other = isinstance(source, v.Unknown) and (says(source.name, "calling") or says(source.name, "setting"))
            if source is None or is_other or isinstance(field, b.Name) or _subject(other) in (None, holder):
                continue
            if isinstance(self.evaluate(other), v.Chosen):
                if isinstance(source, v.Items) and self.run.tool is None:
                    self._note_listed(source, holder, field)
                return holder
        return None

    def _note_listed(self, tools: v.Items, holder: str, name_field: b.Node) -> None:
        variables = self.frame.variables
        for item in tools.items:
            self.frame.variables = variables | {holder: item}
            if name := v.text_of(self.evaluate(name_field)):
                self.run.found.append((name, item, self.here("searches the tools by name")))
        self.frame.variables = variables

    def _by_truth(self, value: v.Value) -> Sides:
        yes: list[v.Option] = []
        no: list[v.Option] = []
        for option in v.options_of(value):
            held = option.value
            if isinstance(held, v.Object) and (method := held.type.method(_TRUTH_METHOD)):
                held = self.follow(v.Function(method, receiver=held), [], {})
                for side, inner in zip((yes, no), self._by_truth(held), strict=True):
                    side += (option._replace(passed=option.passed.add(part.passed)) for part in inner)
            elif isinstance(held, v.Answer):
                yes.append(option._replace(passed=option.passed.add(v.Passed(held.site))))
                no.append(option)
            else:
                truth = _truth(held)
                yes += [option] * (truth is not False)
                no += [option] * (truth is not True)
        return yes, no

    def branch_on(self, value: v.Value, node: b.Node) -> tuple[Outcome | None, Outcome | None]:
        sides = self._by_truth(value)
        self.line = node.line
        flows = (self.flow, self.flow)
        self.telling += _is_telling(value)
        # A path test is a check, rather than one made for display, if the tool's own way depends on it.
        is_near_tool = self.in_tool and not self.run.uses and len(self.helpers()) < 2
        if is_near_tool and not says(self.frame.routine.name, "displaying"):
            self.run.path_checks += (site for option in v.options_of(value) for _, site in option.passed.inside)
        if sides[0] and sides[1]:
            flows = self.undecided(value, node, sides)
        elif isinstance(value, v.Const) and value.own:
            flows = (self.decided_by_tool(node),) * 2
        policy = isinstance(value, v.Either) and value.policy
        yes, no = (
            (v.either(options, policy=policy), self._after(flow, options)) if options else None
            for options, flow in zip(sides, flows, strict=True)
        )
        return yes, no

    def _after(self, flow: Flow, options: list[v.Option]) -> Point:
        shared = v.shared_by(options)
        return Point(
            flow if shared is v.NOTHING else flow._replace(passed=flow.passed.add(shared)), self.frame.variables
        )

    def recalled(self, node: b.Node) -> v.Value:
        """The value of an expression, with what an earlier test of the same setting showed."""
        if isinstance(node, b.Operation) and self.frame.settings and self.spelling(node) in self.frame.settings:
            return self.evaluate(b.Operation(node.line, "not", (b.Operation(node.line, "not", (node,)),)))
        return self.evaluate(node)


def _is_telling(value: v.Value) -> bool:
    if isinstance(value, v.Either):
        return value.policy or any(o.passed != v.NOTHING or _is_telling(o.value) for o in value.options)
    return isinstance(value, v.Answer | v.Handler | v.Pending)


def _truth(value: v.Value) -> bool | None:
    if isinstance(value, v.Const):
        return bool(value.value)
    if isinstance(value, v.Items):
        return True if value.items and value.complete else None
    if isinstance(value, v.Table):
        return True if value.entries else None
    if isinstance(value, v.Object) and not value.built:
        return None
    if isinstance(value, v.Handler):
        return _truth(value.value)
    return None if isinstance(value, v.Unknown) and not value.is_true else True


def _subject(node: b.Node) -> str | None:
    """The variable that a test without side effects is about."""
    while True:
        if isinstance(node, b.Name):
            return node.name
        if isinstance(node, b.Attribute | b.Index):
            node = node.base
        elif (
            isinstance(node, b.Operation)
            and node.operator in ("==", "in")
            and not any(isinstance(part, b.Call | b.Await | b.Assign) for part in node.operands[1:])
        ):
            node = node.operands[0]
        elif isinstance(node, b.Call) and b.chain(node.callee) == "isinstance" and node.arguments:
            node = node.arguments[0]
        else:
            return None
