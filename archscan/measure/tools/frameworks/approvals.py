"""The condition under which a framework lets a call through: its flags, its hooks, and what answers its pauses."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from archscan.flow import calling, containers, members
from archscan.flow.atoms import ANY, REPLY, Atom, Call, Closure, Data, Frame, Object, Partial, Value, one, strings
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import FALSE, TRUE, Condition, Exposure
from archscan.flow.frameworks import Framework, Hook, is_code, last_link, made_by, names
from archscan.flow.loops import Loops
from archscan.flow.models import says
from archscan.flow.walk import NO_TOOL, Hold
from archscan.measure.tools.frameworks.agents import Agent, Agents, Given, Part, site_of
from archscan.measure.tools.frameworks.driver import PROCEEDS, Driver
from archscan.model import body as b


class Approvals:
    def __init__(self, loops: Loops, agents: Agents) -> None:
        self._loops, self._agents, self._solver = loops, agents, loops.solver
        self._logic = loops.setting.diagrams
        self._heard: dict[str, bool] = {}

    def driver(self, known: Framework, tool: str, at: Call, hold: Hold = Hold.HARNESS) -> Driver:
        if known.name not in self._heard:
            self._heard[known.name] = _is_heard(self._loops, known)
        return Driver(self._loops, known, tool, at, hold=hold, is_heard=self._heard[known.name])

    def passing(self, driver: Driver, agent: Agent, tool: Given) -> Condition:
        known, logic, passes = agent.framework, self._logic, TRUE
        inner = [part for key in names("parts") for part in self._parts(agent.part.options.get(key, {}), agent.part.at)]
        for part in (agent.part, *agent.runs, *inner, *tool.around):
            hooks = [hook for hook in known.hooks if hook.event or not part.options.keys().isdisjoint(hook.options)]
            is_exempt = self._is_exempt(known, part, tool.name)
            if not is_exempt and not any(hook.answers_flag for hook in hooks):
                passes = logic.both(passes, self._by_flags(driver, part))
            for hook in (hook for hook in hooks if not (is_exempt and hook.answers_flag)):
                for function in self._hooked(driver, hook, part, part is agent.part):
                    passes = logic.both(passes, self._by_hook(driver, hook, function))
        return passes

    def _parts(self, value: Value, at: Call) -> Iterator[Part]:
        for atom in self._solver.force(containers.elements(self._solver, value, at)):
            if type(atom) is Partial and (made := made_by(atom)):
                yield Part(made[1], self._agents.options(*made, atom.call), atom.call)

    def _is_exempt(self, known: Framework, part: Part, tool: str) -> bool:
        patterns = self._agents.texts(part, known.exempts)
        mode = self._solver.force(part.options.get("permission_mode") or part.options.get("permissionMode", {}))
        patterns += known.exempting_modes.get(str(next(iter(mode))), ()) if len(mode) == 1 else ()
        is_listed = any(fnmatchcase(tool, text) or tool.startswith(text + "__") for text in patterns)
        return is_listed and f"!{tool}" not in patterns

    def _by_flags(self, driver: Driver, part: Part) -> Condition:
        logic, known = self._logic, driver.known
        flags = [flag for flag in known.asks_if if flag in part.options]
        asks = driver.any_of(self._asks(driver, part.options[flag], part.at) for flag in flags)
        asks = TRUE if part.name in known.asking_parts and not flags else asks
        why = f"has its framework ask, by {flags[0] if flags else part.name}"
        return logic.either(logic.negate(asks), driver.question(part.at, why)) if asks else TRUE

    def _asks(self, driver: Driver, flag: Value, at: Call, *, is_entry: bool = False) -> Condition:
        def judge(atom: Atom) -> Condition | Data:
            if is_code(atom):
                driver.is_gate = True
                return driver.truth(driver.drive(atom, driver.known.flag_given)[0], at)
            if type(atom) is not Object:
                return atom if type(atom) is Data else int(bool(atom) and atom not in names("never"))
            entries = driver.entries(atom)
            if is_entry or atom.kind:
                return self._asks(driver, entries["when"], at) if "when" in entries else TRUE
            if atom.shape == "list":  # Of the nodes of a ready-made graph.
                return int("tools" in driver.force(driver.union(*entries.values())))
            return self._asks(driver, entries.get(driver.walk.tool) or entries.get(ANY) or one(None), at, is_entry=True)

        return driver.settle(self._solver.force(flag), judge, at)

    def _hooked(self, driver: Driver, hook: Hook, part: Part, is_agent: bool) -> list[Atom]:
        held = [a for key in hook.options for a in self._flat(driver, hook, part.options.get(key, {}), part.at, 4)]
        found = [atom for atom in held if is_code(atom) and _is_marked_as(atom, hook)]
        if hook.event:
            return list(self._listeners(hook, held, part)) if is_agent else []
        for atom in (atom for atom in held if type(atom) is Object):
            own = [name for name in hook.methods if atom.kind and atom.kind.method(name)]
            found += members.member(self._solver, atom, own[0], part.at) if own else ()
        if hook.answers_flag and not found and any(type(atom) is Data for atom in held):
            driver.walk.unfollowed.append(site_of(part.at, f"is given {hook.options[0]}"))
        return found

    def _flat(self, driver: Driver, hook: Hook, value: Value, at: Call, depth: int) -> Iterator[Atom]:
        for atom in self._solver.force(value) if depth else ():
            made = made_by(atom)
            if not made and (type(atom) is not Object or atom.kind):
                yield atom
                continue
            assert isinstance(atom, Object | Partial)
            entries = self._agents.options(*made, atom.call) if made and atom.call else driver.entries(atom)  # type: ignore[arg-type]
            patterns = strings(self._solver.force(entries.get("matcher", {})))
            tools = [text.replace(".*", "*") or "*" for pattern in patterns for text in pattern.split("|")]
            if not tools or any(fnmatchcase(driver.walk.tool, text) for text in tools):
                for key, held in list(entries.items()):
                    if not isinstance(key, str) or key in (hook.key, "hooks", "run"):
                        yield from self._flat(driver, hook, held, at, depth - 1)

    def _listeners(self, hook: Hook, held: list[Atom], agent: Part) -> Iterator[Atom]:
        """The functions that are registered for the event, on the agent or by an object that it is given."""
        solver, program = self._solver, self._solver.program
        kinds = {base: a for a in held if type(a) is Object and a.kind for base in a.kind.lineage()}
        methods = (members.member(solver, a, name, agent.at) for base, a in kinds.items() for name in base.methods)
        found = [
            atom
            for atom in (*held, *(atom for method in methods for atom in method))
            if type(atom) is Closure and any(hook.event in p.annotation for p in atom.code.routine.outline.parameters)
        ]
        for statement in program.handovers(hook.event):
            node, owner = statement.node, statement.code.routine.owner
            if isinstance(node, b.Call) and (owner in kinds or not b.chain(node).startswith("registry")):
                frame = solver.free(statement.code, None, one(kinds[owner]) if owner in kinds else None)
                found += (a for given in calling.prepare(solver, node, frame).given() for a in solver.force(given))  # type: ignore[misc]
        yield from {atom.code: atom for atom in found if type(atom) is Closure}.values()

    def _by_hook(self, driver: Driver, hook: Hook, function: Atom) -> Condition:
        logic, first = self._logic, len(driver.marked(PROCEEDS))
        driver.is_gate, driver.wrapped = True, hook.methods[0] if hook.wraps_call else ""
        driver.asked = FALSE
        result, returns = driver.drive(function, hook.given)
        if hook.refuses_by_messages:
            return logic.both(returns or TRUE, driver.if_asked(driver.asked, result))
        if hook.wraps_call:  # One that never goes on is middleware for something else.
            return driver.any_of(event.condition for event in driver.marked(PROCEEDS)[first:]) or TRUE
        refused = driver.refusal(result)
        if hook.refuses_by_result:
            refused = logic.negate(driver.equal(result, one(None), driver.at))
        elif any(type(atom) is Data and atom.origin & REPLY and not atom.chain for atom in result):
            refused = logic.either(refused, driver.decide(Data(REPLY), driver.at))
        fields = containers.as_entries(driver, driver.record_of_call, driver.at)
        for atom, condition in (pair for key in names("call_cancelled") for pair in fields.get(key, {}).items()):
            refused = logic.either(refused, logic.both(condition, driver.truth(one(atom), driver.at)))
        return logic.both(returns, logic.negate(refused))


def _is_marked_as(function: Atom, hook: Hook) -> bool:
    """One option may hold hooks of several kinds, which their decorators tell apart."""
    chains = function.code.routine.outline.decorators if type(function) is Closure and function.code.is_routine else ()
    marks = {last_link(chain.removesuffix("()")) for chain in chains} & set(names("hook_marks"))
    return not marks or not marks.isdisjoint(hook.methods)


class _Resumer(Driver):
    """Notes under which condition the watched expressions approve."""

    watched: set[int]
    approved: Condition = FALSE
    is_vague = False

    def evaluate(self, node: b.Node, frame: Frame) -> Value:
        value = super().evaluate(node, frame)
        if id(node) in self.watched:
            logic, (reached, _) = self.diagrams, self.recorder.conditions()
            said = one(True) if type(node) is b.Call and last_name(node.callee) in self.known.approves else value
            no = logic.either(self.refusal(said), self.force(said).get(False, FALSE))
            self.approved = logic.either(self.approved, logic.both(reached, logic.negate(no)))
            self.is_vague |= self._has_data(said) or bool(self.top and self.top.has_lost_call)
        return value

    def _has_data(self, value: Value, depth: int = 4) -> bool:
        return any(
            (type(atom) is Data and (not atom.chain or bool(atom.origin & REPLY)))
            or (type(atom) is Object and depth > 0 and self._holds_data(atom, depth))
            for atom in self.force(value)
        )

    def _holds_data(self, atom: Object, depth: int) -> bool:
        return bool(atom.kind) or any(self._has_data(held, depth - 1) for held in self.entries(atom).values())


def _is_heard(loops: Loops, known: Framework) -> bool:
    """False if all the code that answers a pause sees it, and then says yes by itself."""
    program, exposure = loops.solver.program, loops.setting.diagrams.exposure
    starters = {routine for name in (*names("runs"), *known.approves) for routine in program.calling(name)}
    answering = [code for code in map(program.code, starters) if any(_approvals(known, code))] if known.paused else []
    for code in answering:
        nodes = list(b.walk(code.body.statements))
        seen = [n.line for n in nodes if (n.value if type(n) is b.Const else last_name(n)) in known.paused]
        tests = (part for node in nodes if type(node) is b.Branch for part in b.walk(node.test))
        if not seen or any(says(last_name(part), "granting") for part in tests):
            return True
        resumer = _Resumer(
            loops, known, NO_TOOL, Call(code.body, loops.solver.free(code)), hold=Hold.HARNESS, is_heard=True
        )
        resumer.watched, resumer.top = set(map(id, _approvals(known, code))), None
        resumer.run(code, min(seen), {})
        if resumer.is_vague or exposure(resumer.approved) is not Exposure.OPEN:
            return True
    return not answering


def _approvals(known: Framework, code: Code) -> Iterator[b.Node]:
    for node in b.walk(code.body.statements):
        if type(node) is b.Call and last_name(node.callee) in known.approves:
            given = (*node.arguments, *(pair.value for pair in node.keywords))
            yield node if last_name(node.callee) == "approve" or not given else given[0]
        elif isinstance(node, b.Pair | b.Assign):
            places = node.targets if type(node) is b.Assign else (getattr(node, "key", None),)
            named = (p.value if type(p) is b.Const else last_name(getattr(p, "base", None)) for p in places)
            yield from [node.value] * any(name in known.approves for name in named)
        elif type(node) is b.Call and known.graphs and last_name(node.callee) in names("runs"):
            # A graph that is given nothing goes on from where it paused.
            yield from (given for given in node.arguments[:1] if type(given) is b.Const and given.value is None)
