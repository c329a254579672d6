"""Graphs of nodes, in which the question may be put by a node before the one that runs the tools."""

from collections import defaultdict
from collections.abc import Iterator

from archscan.flow import containers
from archscan.flow.atoms import ANY, REPLY, Atom, Call, Closure, Data, Object, Value, one, strings, unknown
from archscan.flow.code import last_name
from archscan.flow.conditions import FALSE, TRUE, Condition
from archscan.flow.frameworks import Framework
from archscan.flow.models import keys, table
from archscan.link.entities import Routine
from archscan.measure.tools.frameworks.agents import Agents, Part
from archscan.measure.tools.frameworks.driver import Driver
from archscan.model import body as b


class Graph:
    def __init__(self, agents: Agents, known: Framework, made: Call) -> None:
        self.known, self.made, self._agents, solver = known, made, agents, agents.solver
        self.nodes: dict[str, Value] = {}
        self._edges: dict[str, list[str]] = defaultdict(list)
        self._routers: dict[str, list[tuple[Value, Value]]] = defaultdict(list)  # With the table of their results.
        for call in self._calls("node"):
            first, action = solver.force(call.argument(0, "node")), solver.force(call.argument(1, "action"))
            named = strings(first) or [a.code.routine.name if type(a) is Closure else "tools" for a in first]
            self.nodes |= dict.fromkeys(named, action or first)
        for call in self._calls("edge"):
            for source in strings(solver.force(call.argument(0, "start_key"))):
                self._edges[source] += strings(solver.force(call.argument(1, "end_key")))
        for call in self._calls("router"):
            for source in strings(solver.force(call.argument(0, "source"))):
                self._routers[source].append((solver.force(call.argument(1, "path")), call.argument(2, "path_map")))
        self._compiled = [Part("", agents.options(known, "", call), call) for call in self._calls("compile")]

    def _calls(self, kind: str) -> Iterator[Call]:
        for call in (c for name in table("frameworks")["graph"][kind] for c in self._agents.calls(self.known, name)):
            if any(made.node is self.made.node for made in self._agents.within(self._agents.receiver(call))):
                yield call

    def functions(self, node: str) -> list[Closure]:
        found = self.nodes[node]
        for atom in [atom for atom in found if type(atom) is Object and atom.kind]:
            found = found | self._agents.solver.member(atom, "__call__", self.made)
        held = (inner for atom in found for inner in self._agents.solver.force(getattr(atom, "callee", one(atom))))
        return [atom for atom in held if type(atom) is Closure]

    def passing(self, driver: Driver, node: str) -> Condition:
        """The condition of getting from the model's reply to a node. Only the node just before it can ask."""
        logic, blank, ways = driver.diagrams, dict(driver.state), list[Condition]()
        for before in self._before(node):
            earlier = [] if self._asks_model(before) else [n for n in self._before(before) if n != node]
            for first in earlier or [""]:
                driver.state = dict(blank)
                reached = self._step(driver, first, before, may_ask=False) if first else TRUE
                ways.append(reached and logic.both(reached, self._step(driver, before, node, may_ask=True)))
        return logic.both(driver.any_of(ways) or TRUE, self._pause(driver, node, "pause_before"))

    def _before(self, node: str) -> list[str]:
        def may_lead(source: str) -> bool:
            routed = [self._targets(router, paths) for router, paths in self._routers[source]]
            jumps = any(node in _texts(function) and "goto" in _texts(function) for function in self.functions(source))
            return node in self._edges[source] or jumps or any(node in found or not found for found in routed)

        return [source for source in self.nodes if source != node and may_lead(source)]

    def _targets(self, router: Value, paths: Value) -> set[str]:
        """Empty if they are not known."""
        solver = self._agents.solver
        found = strings(solver.force(containers.elements(solver, paths, self.made, "values")))
        spelled = (text for atom in router if type(atom) is Closure for text in _texts(atom))
        return set(found) or {text for text in spelled if text in self.nodes}

    def _asks_model(self, node: str) -> bool:
        solver = self._agents.solver
        return any(f.code.routine in (*solver.program.requesters, *solver.clients) for f in self.functions(node))

    def _pause(self, driver: Driver, node: str, kind: str) -> Condition:
        for part in self._compiled:
            if node in self._agents.texts(part, table("frameworks")["graph"][kind]):
                return driver.question(part.at, f"pauses the graph at {node}")
        return TRUE

    def _step(self, driver: Driver, source: str, target: str, *, may_ask: bool) -> Condition:
        logic, result, returns = driver.diagrams, one(None), TRUE
        driver.asked, driver.is_gate = FALSE, may_ask
        for function in [] if self._asks_model(source) else self.functions(source)[:1]:
            result, returns = driver.drive(function, ("state", "other"))
        asked = driver.asked
        fields = containers.as_entries(driver, result, driver.at)
        fields |= containers.as_entries(driver, fields.get("update", {}), driver.at)
        written = {
            key: value for key, value in fields.items() if isinstance(key, str) and key not in ("messages", "goto")
        }
        for key, value in written.items():
            driver.state[key] = driver.union(
                value, driver.guard(unknown(), logic.negate(driver.any_of(value.values())))
            )
        goes = self._leads_to(driver, fields.get("goto", {}), {}, target)
        goes = TRUE if target in self._edges[source] else goes
        for router, paths in self._routers[source]:
            for atom in router:
                picked = driver.drive(atom, ("state", "other"))[0] if type(atom) is Closure else unknown()
                goes = logic.either(goes, self._leads_to(driver, picked, paths, target))
        passes = logic.both(returns, goes)
        if not may_ask:
            return TRUE if logic.may_guard(passes) else passes
        if not logic.may_guard(passes) and self._may_stop(source, target, set(written)):
            passes = logic.both(passes, driver.if_asked(asked, result))
        for kind in ("pause_before", "pause_after")[self._asks_model(source) :]:
            passes = logic.both(passes, self._pause(driver, source, kind))
        return passes

    def _may_stop(self, source: str, target: str, written: set[str]) -> bool:
        """Whether a refusal can keep the tools from running: by a router, by taking calls out, or by a field."""
        routers = [atom for router, _ in self._routers[source] for atom in router]
        if routers and target not in self._edges[source]:
            return any(type(atom) is not Closure or {"messages", *written} & _texts(atom) for atom in routers)
        if any(written & _texts(function) for function in self.functions(target)):
            return True
        nodes = [node for function in self.functions(source) for node in b.walk(function.code.body.statements)]
        stored = {
            last_name(place)
            for node in nodes
            if type(node) is b.Assign
            for place in node.targets
            if type(place) is b.Attribute
        }
        given = {getattr(pair.key, "value", None) for node in nodes if type(node) is b.Call for pair in node.keywords}
        return not keys("tool_calls").isdisjoint(stored | given)

    def _leads_to(self, driver: Driver, picked: Value, paths: Value, target: str) -> Condition:
        routes = containers.as_entries(
            driver, {a: c for a, c in driver.force(paths).items() if _is_table(a)}, driver.at
        )
        labels = [label for label, held in routes.items() if target in driver.force(held)] or [target]

        def leads(atom: Atom) -> Condition:
            if type(atom) is Data:  # A library's constant is the end of the graph.
                return (
                    driver.decide(atom, driver.at) if atom.origin & REPLY else int(not atom.chain or "(" in atom.chain)
                )
            return int(type(atom) is Object or atom in labels or ANY in labels)

        return driver.any_of(driver.diagrams.both(c, leads(atom)) for atom, c in driver.force(picked).items())

    def node_of(self, routine: Routine) -> str | None:
        """The node whose own loop over the calls this is."""
        program = self._agents.solver.program
        own = {function.code.routine: node for node in self.nodes for function in self.functions(node)}
        return own.get(routine) or next((n for r, n in own.items() if program.is_called_from(routine, [r])), None)


def _is_table(atom: Atom) -> bool:
    return type(atom) is Object and atom.shape == "table"


def _texts(function: Closure) -> set[str]:
    """The strings and names that it spells."""
    nodes = b.walk(function.code.body.statements)
    return {str(node.value) if type(node) is b.Const else last_name(node) for node in nodes}
