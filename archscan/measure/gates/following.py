"""Finds the dispatchers and tools of a tree, and follows each tool from each dispatcher."""

from archscan.measure.gates.catalogue import Catalogue
from archscan.measure.gates.dispatchers import Probes, find_dispatchers
from archscan.measure.gates.follow.flow import Candidate, Run
from archscan.measure.gates.follow.interpreter import Interpreter
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.spine import Spine
from archscan.measure.gates.verdicts import Followed

_SECOND_EFFORT = 4
_MOST_OFFERED = 128  # OpenAI's limit for one request.


def follow_tools(reach: Reach) -> list[Followed]:
    machine = Interpreter(Spine(reach))
    probes = find_dispatchers(machine)
    learned = list(probes.values())
    tools = Catalogue(machine, learned).tools()
    if not tools and machine.spine.is_short and any(probe.entry_call for probe in learned):
        tools = Catalogue(machine, learned, is_generous=True).tools()
    if len(tools) > _MOST_OFFERED and not reach.readers:
        return []  # A library's own table, such as a protocol's messages: nothing here reads a model's tool calls.
    machine.offer(tools)
    followed = {tool.name: _follow(machine, tool, probes) for tool in machine.tools}
    # Tools that call the dispatcher again come second, when it is known which of the others act.
    machine.acting = {name for name, (_, run, _) in followed.items() if run.effects or run.doubts}
    followed |= {tool.name: _follow(machine, tool, probes) for tool in machine.tools if tool.name in machine.reentered}
    for name, effects in machine.exposed.items():
        followed[name].run.effects += effects
    guessed = {name for probe in learned for name in probe.guessed}
    return [one for name, one in followed.items() if one.is_dispatched or name not in guessed]


def _follow(machine: Interpreter, tool: Candidate, probes: Probes) -> Followed:
    first = _follow_once(machine, tool, probes, effort=1)
    is_settled = any(not effect.flow.settled().approval for effect in first.run.effects)
    needs_more = first.run.skipped_check or (first.run.is_cut_short and not is_settled)
    return _follow_once(machine, tool, probes, effort=_SECOND_EFFORT) if needs_more else first


def _follow_once(machine: Interpreter, tool: Candidate, probes: Probes, *, effort: int) -> Followed:
    for lenient in (False, True):
        run = Run(tool, lenient=lenient, effort=effort)
        for start, probe in probes.items():
            if probe.entry_call and tool.value and not probe.is_checked and not machine.spine.is_short:
                if not run.dispatchers:
                    run.unfollowed_check = probe.unfollowed_check
                    machine.past_dispatcher(run, probe, probe.entry_call)
            elif probe.entry_call or any(name == tool.name for name, _, _ in probe.found):
                machine.from_dispatcher(run, start)
        if run.dispatchers:
            return Followed(tool, run, is_dispatched=True)
    run = Run(tool, effort=effort)
    machine.from_entry(run, tool)
    return Followed(tool, run, is_dispatched=False)
