"""Walks each tool that a framework runs, behind what each of its agents asks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from archscan.flow.atoms import ARGUMENT, HANDLER, MODEL, Atom, Call, Closure, Object, Value, one, unknown
from archscan.flow.cells import Effort
from archscan.flow.code import last_name
from archscan.flow.conditions import TRUE, Condition, Exposure
from archscan.flow.frameworks import Framework, Hook, is_code, names
from archscan.flow.loops import Loops
from archscan.flow.walk import NO_TOOL, Hold, Walk
from archscan.measure.tools.called import Called
from archscan.measure.tools.frameworks.agents import Agent, Agents, Given, Part, is_same, site_of
from archscan.measure.tools.frameworks.approvals import Approvals
from archscan.measure.tools.frameworks.driver import RUNS_AGENT, Driver
from archscan.measure.tools.frameworks.graphs import Graph
from archscan.measure.tools.offers import Offer
from archscan.model import body as b
from archscan.model.evidence import Site

_NO_FRAMEWORK = Framework(name="", packages=())
Runner = Agent | Graph


class Frameworks:
    def __init__(self, loops: Loops) -> None:
        self._loops, self._solver, self._logic = loops, loops.solver, loops.setting.diagrams
        self._agents = agents = Agents(loops.solver)
        with loops.solver.cells.trying(Effort.REGISTRY):
            agents.find()
            made = (
                (known, call) for known in agents.used for name in known.graphs for call in agents.calls(known, name)
            )
            self._graphs = [Graph(agents, known, call) for known, call in made]
        self._approvals = Approvals(loops, agents)
        self._handled: dict[tuple[Atom, ...], Driver] = {}
        self._walks: dict[Runner, list[Walk]] = defaultdict(list)
        self._children: dict[Walk, list[tuple[Condition, Runner]]] = {}
        self._nested = {graph: list(self._run_by_nodes(graph)) for graph in self._graphs}

    def has_tools(self) -> bool:
        return any(agent.tools for agent in self._agents.found if agent.part.name or agent.framework.registers)

    def has_nameless_tools(self) -> bool:
        return self._agents.has_nameless

    def add_to(self, tools: dict[str, Called], own: set[str], offered: Iterable[Offer]) -> None:
        """`own` are the tools whose code the tree's own loops were seen to run."""
        agents = self._agents.found
        self._loops.setting.names.update(tool.name for agent in agents for tool in agent.tools)
        for name in {tool.name for agent in agents for tool in agent.tools} - own:
            tools.pop(name, None)
        for graph in self._graphs:
            for called in tools.values():
                called.walks = [self._in_graph(graph, walk) for walk in called.walks]
        sites: dict[str, Site] = {}
        for agent in (agent for agent in agents if agent.part.name or not own or agent.framework.registers):
            for tool in {(tool.name, *tool.handler): tool for tool in agent.tools}.values():
                if agent.part.name or tool.name not in own:
                    sites.setdefault(tool.name, tool.site)
                    self._walks[agent] += self._walk(agent, tool)
        for offer in (offer for offer in offered if offer.name not in tools and offer.name not in sites):
            tools[offer.name] = self._alone(offer)
        run_by_tools = {
            agent for found in self._children.values() for _, child in found for agent in self._below(child)
        }
        for agent in agents:
            for walk in self._walks[agent]:
                if agent in run_by_tools or not self._is_mode(agent, walk):
                    called = tools.setdefault(walk.tool, Called(walk.tool, sites[walk.tool]))
                    called.walks.append(walk)
                    called.delegated += self._delegated(walk, {agent})
        for known in self._agents.used:
            for hook in known.dispatchers if not own else ():  # Otherwise it only serves the loop's tools to others.
                tools.update((called.name, called) for called in self._dispatched(known, hook))

    def _alone(self, offer: Offer) -> Called:
        """A tool that a request offers with its code, which the client then runs."""
        solver, tool = self._solver, offer.tool
        handler = (
            solver.force(solver.entries(tool).get(HANDLER, {})) if type(tool) is Object and not tool.kind else one(tool)
        )
        code = next((atom.code for atom in handler if type(atom) is Closure), None)
        if code is None:
            return Called(offer.name, offer.site)
        given = Given(offer.name, Call(code.body, solver.free(code.parent or code)), handler)
        return self.by_itself(given)

    def by_itself(self, tool: Given) -> Called:
        walks = self._walk(Agent(_NO_FRAMEWORK, Part("", {}, tool.at)), tool) if tool.handler else []
        return Called(tool.name, tool.site, walks)

    def _walk(self, agent: Agent, tool: Given) -> list[Walk]:
        gate, known = self._approvals.driver(agent.framework, tool.name, agent.part.at), agent.framework
        passes = self._logic.both(self._approvals.passing(gate, agent, tool), self._by_graphs(gate, agent))
        if not passes and tool.effect:
            return []
        if not passes:  # It is always refused, for want of something that was not followed.
            gate.walk.unfollowed.append(site_of(agent.part.at, "refuses every call"))
        driver = self._handler(known, tool)
        walk = self._behind(driver.walk, passes or TRUE, gate.walk)
        runs = [(e.condition, driver.ran[e.call]) for e in walk.events if e.site.why == RUNS_AGENT and e.call]
        runs += [(passes, one(tool.child))] if tool.child else []
        self._children[walk] = [(condition, child) for condition, value in runs for child in self._runners(value)]
        lost = (e for e in walk.events if e.site.why == RUNS_AGENT and e.call and self._is_lost(driver.ran[e.call]))
        why = "runs an agent whose tools were not found"
        walk.events += [replace(event, kind="doubt", site=replace(event.site, why=why)) for event in lost]
        return [walk]

    def _handler(self, known: Framework, tool: Given) -> Driver:
        key = (tool.name, tool.effect, *tool.handler)
        if key not in self._handled:
            driver = self._handled[key] = self._approvals.driver(known, tool.name, tool.at, Hold.HANDLER)
            functions = [atom for atom in tool.handler if is_code(atom)]
            for atom in (atom for atom in tool.handler if type(atom) is Object and atom.kind):
                own = (name for name in known.methods if atom.kind and atom.kind.method(name))
                functions += (found for name in own for found in self._solver.member(atom, name, tool.at))
            for function in functions:
                driver.drive(function)
            if functions or tool.effect or tool.child:
                driver.walk.handlers.append((Hold.HANDLER, tool.site))
            driver.walk.root = next((a.code.routine for a in functions if type(a) is Closure), driver.walk.root)
            if tool.effect.endswith(("process", "file")) and driver.top:
                driver.top.condition = driver.question(tool.at, "asks by itself") if "asks" in tool.effect else TRUE
                is_fixed = tool.effect.startswith("fixed")
                about = {} if is_fixed else unknown(MODEL | ARGUMENT * tool.effect.endswith("process"))
                why = f"offers the framework's own {tool.name}"
                driver.recorder.record("file" if tool.effect.endswith("file") else "process", tool.at, why, about)
        return self._handled[key]

    def _behind(self, walk: Walk, passes: Condition, gate: Walk) -> Walk:
        both = self._logic.both
        events = [replace(e, condition=both(passes, e.condition), inner=both(passes, e.inner)) for e in walk.events]
        return replace(
            walk,
            events=events,
            questions=gate.questions + walk.questions,
            unfollowed=gate.unfollowed + walk.unfollowed,
            own_tests=gate.own_tests + walk.own_tests,
        )

    def _is_mode(self, agent: Agent, walk: Walk) -> bool:
        """Whether the same statement also makes an agent that asks, so that the user picks between them."""
        exposure = self._logic.exposure

        def is_open(seen: Walk) -> bool:
            return any(exposure(event.condition) is Exposure.OPEN for event in seen.events)

        twins = (other for other in self._agents.found if other.part.at.node is agent.part.at.node)
        return is_open(walk) and any(w.tool == walk.tool and not is_open(w) for a in twins for w in self._walks[a])

    # Graphs.

    def _run_by_nodes(self, graph: Graph) -> Iterator[tuple[str, Runner]]:
        for node, value in graph.nodes.items():
            yield from ((node, child) for child in self._runners(value))
            for function in graph.functions(node):
                if any(chain.rpartition(".")[2] in names("runs") for chain, _ in function.code.routine.outline.calls):
                    driver = self._approvals.driver(graph.known, NO_TOOL, graph.made)
                    driver.drive(function, ("state", "other"))
                    yield from ((node, child) for ran in driver.ran.values() for child in self._runners(ran))

    def _by_graphs(self, gate: Driver, agent: Agent) -> Condition:
        ways = []
        for graph in self._graphs if agent.part.name in agent.framework.tool_nodes else ():
            for node in dict.fromkeys(node for node, child in self._nested[graph] if child is agent):
                passes, first = graph.passing(gate, node), len(gate.walk.events)
                gate.is_gate = True
                for function in graph.functions(node)[:1]:
                    gate.drive(function, ("state", "other"))
                runs = (event.condition for event in gate.walk.events[first:] if event.site.why == RUNS_AGENT)
                ways.append(self._logic.both(passes, gate.any_of(runs) or TRUE))
        return gate.any_of(ways) if ways else TRUE

    def _in_graph(self, graph: Graph, walk: Walk) -> Walk:
        if (node := graph.node_of(walk.root)) is None:
            return walk
        gate = self._approvals.driver(graph.known, walk.tool, graph.made)
        self._walks[graph].append(found := self._behind(walk, graph.passing(gate, node), gate.walk))
        return found

    # Sub-agents.

    def _runners(self, value: Value) -> list[Runner]:
        calls = self._agents.within(value)
        graphs = [graph for graph in self._graphs if any(is_same(graph.made, call) for call in calls)]
        return [*graphs, *self._agents.among(value, self._agents.found)]

    def _is_lost(self, agents: Value) -> bool:
        runners = self._runners(agents)
        return not runners or any(
            type(agent) is Agent and agent.is_open and self._agents.has_nameless for agent in runners
        )

    def _below(self, runner: Runner) -> list[Runner]:
        found = [runner]
        for known in found:
            found += (child for _, child in self._nested.get(known, ()) if child not in found)  # type: ignore[arg-type]
        return found

    def _delegated(self, walk: Walk, seen: set[Runner]) -> Iterator[Walk]:
        for condition, child in self._children.get(walk, ()):
            for runner in (runner for runner in self._below(child) if runner not in seen or len(seen) == 1):
                for inner in self._walks[runner]:
                    deeper = self._delegated(inner, {*seen, runner}) if runner not in seen else ()
                    yield from (replace(self._behind(w, condition, walk), tool=walk.tool) for w in (inner, *deeper))

    # Servers that tell their tools apart themselves.

    def _dispatched(self, known: Framework, hook: Hook) -> Iterator[Called]:
        for call in (call for name in hook.options for call in self._agents.calls(known, name)):
            first = call.node.arguments[0] if isinstance(call.node, b.Call) and call.node.arguments else None
            if hook.event and last_name(first) != hook.event and getattr(first, "value", None) != "tools/call":
                continue
            given = self._solver.force(call.argument(-1, hook.key) if hook.key else self._solver.union(*call.given()))
            for function in filter(is_code, given):
                probe = self._dispatch(known, hook, function, call, NO_TOOL)
                for name, site in {**probe.mentioned, **probe.registered}.items():
                    walk = self._dispatch(known, hook, function, call, name)
                    yield Called(name, max(walk.handlers, default=(0, site))[1], [walk])

    def _dispatch(self, known: Framework, hook: Hook, function: Atom, at: Call, tool: str) -> Walk:
        driver = self._approvals.driver(known, tool, at)
        driver.drive(function, hook.given)
        return driver.walk
