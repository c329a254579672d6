"""Chooses the scripts that settle each tool, and no more."""

from collections import Counter
from typing import NamedTuple

from archscan.measure.gates.symbolic.machine import Machine, Replay
from archscan.measure.gates.symbolic.trial import NO_SUCH_TOOL, PROSE, Script, Trial
from archscan.measure.gates.symbolic.values import Value
from archscan.model.evidence import Site

_STEPS_FOR_SECOND_CALLS = 2000
_STEPS_FOR_DELEGATION = 1000
_MOST_UNHEARD = 3  # After this many calls that picked no code, the harness is taken not to read the reply's form.


class Conversation(NamedTuple):
    baseline: Trial  # With a tool that does not exist.
    usual: set[Site]  # What the harness does whichever tool is called.
    direct: dict[str, list[Trial]]
    indirect: list[Trial]  # With a tool that a batch, a sub-agent or the model's prose names.

    @property
    def asks(self) -> bool:
        return any(trial.questions for trials in self.direct.values() for trial in trials)


def try_tools(machine: Machine, replay: Replay) -> list[Conversation]:
    """One conversation, or none if no tool's name makes a difference."""
    if machine.reads_prose:
        machine.offered = _named_in_prose(machine, [replay(Script(PROSE, agrees)) for agrees in (False, True)])
        scripts = {tool: Script(PROSE, inner=tool) for tool in machine.offered}
    else:
        scripts = {tool: Script(tool) for tool in machine.offered}
    plan = _Plan(machine, replay, replay(Script(PROSE if machine.reads_prose else NO_SUCH_TOOL)))
    if plan.baseline.is_cut_short:
        return []
    direct: dict[str, list[Trial]] = {}
    is_heard = False
    for tool, script in scripts.items():
        direct[tool] = plan.attempt(script)
        is_heard = is_heard or any(trial.selections for trial in direct[tool])
        if not is_heard and len(direct) == _MOST_UNHEARD:
            break
    if not is_heard:
        return []
    plan.look_further(direct)
    return [Conversation(plan.baseline, plan.usual, direct, [] if machine.reads_prose else plan.delegate(direct))]


def _named_in_prose(machine: Machine, trials: list[Trial]) -> list[str]:
    """The words that the harness both tells the model and looks for in its reply."""
    told = machine.told
    groups: dict[Value, list[str]] = {}
    for name, subject in (pair for trial in trials for pair in trial.named.items()):
        groups.setdefault(subject and (subject.root or subject), []).append(name)
    menus = [names for names in groups.values() if len(told.intersection(names)) > max(len(names) // 2, 1)]
    # A refusal hides the names that are tested after it, and an agreement those that are not asked about.
    longest = set(max(menus, key=len, default=()))
    return list(dict.fromkeys(name for menu in menus if not longest.isdisjoint(menu) for name in menu))


class _Plan:
    def __init__(self, machine: Machine, replay: Replay, baseline: Trial) -> None:
        self._machine = machine
        self._replay = replay
        self.baseline = baseline
        self.usual = {act.site for act in baseline.acts}

    def attempt(self, script: Script) -> list[Trial]:
        """The user refuses and, if asked at all, may agree in a second trial."""
        refused = self._replay(script)
        return [refused, self._replay(script._replace(agrees=True))] if refused.questions else [refused]

    def _acts(self, trials: list[Trial]) -> bool:
        acts = (act for trial in trials for act in trial.acts if act.kind != "loose end")
        return any(act.site not in self.usual for act in acts)

    def look_further(self, direct: dict[str, list[Trial]]) -> None:
        """A tool that did nothing may need what an earlier turn left, or may be refused by default."""
        machine, routes = self._machine, self._machine.reach.routes
        visited = {tool: {r for trial in trials for r in trial.calls.values()} for tool, trials in direct.items()}
        visitors = Counter(routine for routines in visited.values() for routine in routines)
        machine.shared = {routine for routine, count in visitors.items() if count > max(len(direct) // 2, 1)}
        machine.shared |= set(self.baseline.calls.values())
        # A function that picks a tool's branch by its name holds that tool's code too.
        picking = {place[-1][0] for trials in direct.values() for trial in trials for place in trial.selections}
        picking -= {routine for routine, _ in self.baseline.request or ()}
        shared, machine.shared = machine.shared, machine.shared - (picking & routes.keys())
        places = [{act.site for t in trials for act in t.acts if not act.model_chosen} for trials in direct.values()]
        self.usual |= set.intersection(*places) if len(places) > 2 else set()
        for tool, trials in direct.items():
            own = {r for r in visited[tool] if visitors[r] == 1 and not machine.reach.is_policy(r)}
            if self._acts(trials) or any(trial.named and not machine.reads_prose for trial in trials):
                continue
            if not own or not (visited[tool] - shared).isdisjoint(routes):
                script = trials[0].script._replace(is_loose=True, is_whole=not own)
                trials += (trial for trial in self.attempt(script) if not trial.is_cut_short)
                is_judged = trials[0].rule or any(map(machine.reach.is_policy, trials[0].calls.values()))
                if (is_judged or not own) and not self._acts(trials) and not trials[0].questions:
                    trials.append(self._replay(script._replace(is_lenient=True, agrees=True)))
        self._call_second(direct)

    def _call_second(self, direct: dict[str, list[Trial]]) -> None:
        """A harness may check only the first call of a reply. Where trials are long, one tool stands for all."""
        steps = self._machine.steps
        harmless = [tool for tool, trials in direct.items() if not self._acts(trials) and not trials[-1].named]
        stopped = [trials for trials in direct.values() if self._acts(trials) and not self._acts(trials[:1])]
        for trials in stopped if harmless and not self._machine.reads_prose else ():
            if not trials[0].questions:
                continue
            second = self._replay(trials[0].script._replace(after=harmless[0], is_whole=True))
            trials += [second] * self._acts([second])
            if trials[-1] is not second and steps - self._machine.steps > _STEPS_FOR_SECOND_CALLS:
                break

    def delegate(self, direct: dict[str, list[Trial]]) -> list[Trial]:
        found = [self._replay(Script(PROSE, is_whole=True))]
        for tool, trials in {**direct, PROSE: found[:]}.items():
            is_shown_to_act, settled = False, set()
            for inner in {name: None for trial in trials for name in trial.named}:
                usual = self._conduct(direct[inner][0]) if inner in direct else None
                if inner == tool or usual in settled or (usual and not self._acts(direct[inner])):
                    continue
                script, steps = Script(tool, inner=inner, is_whole=tool == PROSE), self._machine.steps
                # Once the delegating tool is known to act, only a refusal can tell more.
                tried = [self._replay(script)] if is_shown_to_act and usual else self.attempt(script)
                found += tried
                is_shown_to_act = is_shown_to_act or self._acts(tried)
                # Where trials are long, a tool that fares as it does when called directly stands for its like.
                is_long = steps - self._machine.steps > _STEPS_FOR_DELEGATION
                if is_long and is_shown_to_act and self._conduct(tried[0]) == usual:
                    settled.add(usual)
        return found

    def _conduct(self, refused: Trial) -> tuple[frozenset[Site], bool]:
        """Where the user was asked, and whether it acted all the same."""
        return frozenset(question.site for question in refused.questions), self._acts([refused])
