"""Assignments, unpacking, and additions to containers."""

from functools import partial

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.invocation import Invocation
from archscan.measure.gates.vocabulary import names
from archscan.model import body as b

MOST_ITEMS = 80


class Assignment(Invocation):
    def assignment(self, node: b.Assign) -> v.Value:
        value = self.evaluate(node.value)
        # `tool = registry.get("x")` is the harness's own choice, not the model's.
        given = node.value.arguments if isinstance(node.value, b.Call) else ()
        is_fixed = len(given) == 1 and isinstance(given[0], b.Const) and given[0].value not in names("chosen")
        for target in node.targets:
            if is_fixed and isinstance(target, b.Name):
                self.frame.variables[target.name] = value
            else:
                self.assign(target, value)
        return value

    def assign(self, target: b.Node, value: v.Value) -> None:
        if isinstance(target, b.Name):
            is_plain = target.name in ("name", "Name") and self.frame.routine not in self.reach.readers
            self.frame.variables[target.name] = value if is_plain else self.seeded(value, target.name)
        elif isinstance(target, b.Items):
            for position, item in enumerate(target.items):
                self.assign(item, self.each(value, partial(self._part, position)))
        elif isinstance(target, b.Table):
            for pair in target.pairs:
                key = pair.key.value if isinstance(pair.key, b.Const) else None
                self.assign(pair.value, self.member(value, key) if isinstance(key, str) else value)
        elif isinstance(target, b.Attribute):
            self._set_attribute(self.evaluate(target.base), target.name, value)
            # A reply that is kept on an object is known for the rest of this call, like a variable.
            if any(isinstance(o.value, v.Answer) or o.passed.approval for o in v.options_of(value)):
                self.frame.variables[b.chain(target)] = value
            else:
                self.frame.variables.pop(b.chain(target), None)
        elif isinstance(target, b.Index):
            self._set_element(target.base, self.evaluate(target.index), value)

    def _part(self, position: int, whole: v.Value) -> v.Value:
        if isinstance(whole, v.Items) and whole.complete:
            return whole.items[position] if position < len(whole.items) else v.UNKNOWN
        if isinstance(whole, v.Handler) and isinstance(whole.value, v.Items):
            return self.element(whole, v.Const(position), "")
        if isinstance(whole, v.Handler | v.Chosen):
            # A lookup in Go gives the entry and whether it exists.
            held = self.run.tool.value if self.run.tool and isinstance(whole, v.Chosen) else None
            return self.element(whole, v.Const(position), "") if isinstance(held, v.Items) else whole
        if isinstance(whole, v.Const):
            return whole if position == 0 else v.Const(whole.value is not None, whole.own)
        return v.blend([whole]) if position == 0 or not isinstance(whole, v.Answer) else v.UNKNOWN

    def _set_attribute(self, base: v.Value, name: str, value: v.Value) -> None:
        if isinstance(base, v.Function):
            base.attributes[name] = value
        elif isinstance(base, v.Object):
            # The tool's own object is shared between runs, so only its constructor may change it.
            is_private = base.fresh and not (self.run.tool and self.run.tool.value is base)
            if is_private or (base.built and self.frame.routine.name in self.analysis.calls.constructor_names):
                base.fields[name] = value

    def _set_element(self, container: b.Node, key: v.Value, value: v.Value) -> None:
        if self.stores is not None:
            self.stores.append((b.chain(container), key, value))
        if isinstance(container, b.Name) and isinstance(table := self.frame.variables.get(container.name), v.Table):
            self.frame.variables[container.name] = v.with_entry(table, key, value)

    def add_to(self, container: b.Node, method: str, arguments: list[v.Value]) -> None:
        if self.stores is not None:
            self.stores.append((b.chain(container), arguments[0] if len(arguments) > 1 else None, arguments[-1]))
        known = self.frame.variables.get(container.name) if isinstance(container, b.Name) else None
        lists = [option.value for option in v.options_of(known) if isinstance(option.value, v.Items)] if known else []
        if lists and isinstance(container, b.Name):
            added = arguments[-1].items if method == "extend" and isinstance(arguments[-1], v.Items) else arguments[-1:]
            marked = (v.either([v.Option(item, self.flow.settled())]) for item in added)
            longest = max(lists, key=lambda found: len(found.items))
            self.frame.variables[container.name] = v.Items((*longest.items, *marked)[:MOST_ITEMS], complete=False)

    def take(self, target: b.Node, element: v.Value) -> None:
        """Bind a loop's variable. A list that was filled only after approval holds only approved calls."""
        options = v.options_of(element)
        self.flow = self.flow._replace(passed=self.flow.passed.add(v.shared_by(options)))
        self.assign(target, options[0].value if len(options) == 1 else element)
