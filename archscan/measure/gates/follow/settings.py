"""Tells a test of the user's settings from any other, since only a setting may spare the user a question."""

from collections.abc import Iterator

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.expressions import Expressions
from archscan.measure.gates.follow.flow import Flow
from archscan.measure.gates.vocabulary import says
from archscan.model import body as b

Sides = tuple[list[v.Option], list[v.Option]]  # The options for which a test is true, and false.


class SettingTests(Expressions):
    def decided_by_tool(self, node: b.Node) -> Flow:
        if self.reach.is_policy(self.frame.routine) or says(self.spelling(node), "exempting"):
            tested = node.operands[0] if isinstance(node, b.Operation) else node
            flag = b.chain(tested).rpartition(".")[2].strip("?#") or "constants"
            self.run.own_allows.append(self.here(f"decides by the tool's own {flag}"))
        return self.flow._replace(
            void=self.flow.void.union(side for side in self.flow.sides if side.optional), firm=True
        )

    def undecided(self, value: v.Value, node: b.Node, sides: Sides) -> tuple[Flow, Flow]:
        """The flows on the two sides of a test that could go either way."""
        if self.is_aside or self.flow.passed.approval:
            return self.flow, self.flow
        spelling = self.spelling(node)
        # A verdict that was reached elsewhere is told apart by its options, not by how the test is spelled.
        is_verdict = isinstance(value, v.Answer) or all(isinstance(o.value, v.Const) for o in v.options_of(value))
        is_about_leave = self.reach.is_policy(self.frame.routine) or says(spelling, "permission")
        is_ruling = is_about_leave and not any(o.passed.approval for o in sides[0] + sides[1])
        if not _follows_settings(value) and not (
            is_ruling if is_verdict else self._reads_settings(value, node, spelling)
        ):
            return self.flow, self.flow
        is_plain = isinstance(node, b.Attribute | b.Operation) and not is_verdict
        is_rule = isinstance(node, b.Call) and says(spelling, "matching")
        optional = is_rule or (not is_verdict and not (is_plain and says(spelling, "strict")))
        flows = self.split_on_settings(spelling if is_plain else "", optional=optional)
        yes, no = (
            flow._replace(void=flow.void | {flow.sides[-1]}, firm=True) if any(o.firm for o in options) else flow
            for options, flow in zip(sides, flows, strict=True)
        )
        if not is_verdict and self._grants(value, node, spelling):
            yes = yes._replace(passed=yes.passed.add(v.Passed(grant=self.here("allows it by a rule or mode"))))
        return yes, no

    def _grants(self, value: v.Value, node: b.Node, spelling: str) -> bool:
        """Whether a true result is an entry on an allow-list, rather than the absence of an objection."""
        is_lookup = (isinstance(node, b.Operation) and node.operator == "in") or not v.from_model([value])
        is_listed = says(spelling, "granting") or (is_lookup and self.reach.is_policy(self.frame.routine))
        return is_listed and not says(spelling, "denying")

    def _reads_settings(self, value: v.Value, node: b.Node, spelling: str) -> bool:
        if says(spelling, "setting") or says(spelling, "permission"):
            return True
        if says(spelling, "disk"):
            return False
        if self.reach.is_policy(self.frame.routine):
            return True
        # Near a check, a test of what the harness keeps, rather than of the call, is a setting.
        if self.frame.routine not in self.reach.near_a_check or not isinstance(value, v.Unknown):
            return False
        if isinstance(node, b.Operation) and node.operator == "in":
            container = node.operands[1]
            return isinstance(container, b.Attribute | b.Name) and not v.from_model([self.evaluate(container)])
        return not value.origin and isinstance(node, b.Attribute)

    def spelling(self, node: b.Node) -> str:
        return " ".join(self._words(node))

    def _words(self, node: b.Node) -> Iterator[str]:
        """The names and strings in a test, except those of the model's own arguments: it cannot grant itself leave."""
        pending = [node]
        for part in pending:
            if isinstance(part, b.Operation | b.Items):
                pending += part.operands if isinstance(part, b.Operation) else part.items
            elif not self._is_an_argument(part):
                for inner in b.walk(part):
                    if isinstance(inner, b.Name | b.Attribute | b.Const):
                        yield str(inner.value) if isinstance(inner, b.Const) else inner.name

    def _is_an_argument(self, node: b.Node) -> bool:
        held = self.frame.variables.get(b.chain(node).partition(".")[0].rstrip("[]")) if self.in_tool else None
        return isinstance(held, v.Unknown) and bool(held.origin) and not held.policy and "()" not in held.name


def _follows_settings(value: v.Value) -> bool:
    """While probing, a flag of the unknown tool stands in for a setting."""
    parts = (value, *v.leaves([value]))
    return any(
        isinstance(part, v.Handler) or (isinstance(part, v.Unknown | v.Either) and part.policy) for part in parts
    )
