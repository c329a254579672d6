"""Sorts what the trials saw by the tool that it belongs to, in the form from which verdicts are drawn."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from archscan.link.entities import Routine
from archscan.measure.gates.follow.flow import Candidate, Effect, Flow, PathUse, Run
from archscan.measure.gates.follow.values import Passed
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic.scripts import Conversation
from archscan.measure.gates.symbolic.trial import Act, Stack, Trial
from archscan.measure.gates.symbolic.values import Value
from archscan.measure.gates.verdicts import Followed
from archscan.measure.gates.vocabulary import says
from archscan.model.evidence import Site


class Findings:
    def __init__(self, reach: Reach, conversation: Conversation) -> None:
        self._reach = reach
        self._baseline, self._usual, self._direct, self._indirect = conversation
        groups = self._direct.values()
        plain = [trials for trials in groups if not any(trial.named for trial in trials)]  # They delegate nothing.
        # How many tools come to each.
        self._doers = Counter(key for trials in groups for key in {a.stack for t in trials for a in t.acts})
        self._callers = Counter(key for trials in groups for key in {k for t in trials for k in t.calls})
        self._visitors = Counter(key for trials in groups for key in {r for t in trials for r in t.calls.values()})
        self._users = Counter(key for trials in plain for key in {k for _, k in self._own_calls(trials)})
        everything = [*self._indirect, *(trial for trials in groups for trial in trials)]
        self._behind_questions = {act.site for t in everything if t.script.agrees for act in t.acts if act.asked}

    def followed(self) -> list[Followed]:
        runs = {tool: self._run(tool, trials) for tool, trials in self._direct.items()}
        for trial in self._indirect:
            self._add_delegated(runs, trial)
        for tool in (tool for tool, trials in self._direct.items() if trials[0].lets_model_pick):
            _expose(runs[tool].effects, (run for name, run in runs.items() if name != tool))
        return [Followed(run.tool, run, is_dispatched=True) for _, run in sorted(runs.items()) if run.tool]

    def _run(self, tool: str, trials: list[Trial]) -> Run:
        run = Run(Candidate(tool, self._definition(tool, trials)))
        for trial in trials:
            self._add(run, trial)
        for trial in (trial for trial in trials if not trial.script.is_lenient):
            run.uses += (PathUse(use.site, use.resolver, use.check is not None) for use in trial.uses)
            run.path_checks += [*(use.check for use in trial.uses if use.check), *trial.path_checks]
        return run

    def _add(self, run: Run, trial: Trial) -> list[Effect]:
        script = trial.script
        if not script.is_lenient:
            run.questions += (question.site for question in trial.questions)
            run.own_allows += trial.own_allows
        added = []
        for act in self._own_acts(trial):
            depth = _depth_of_dispatch(trial, act.stack)
            dispatcher = act.stack[depth][0].site("calls the chosen tool", act.stack[depth][1])
            flow = Flow(Passed(self._check(trial, act)), dispatcher=dispatcher)
            run.dispatchers += [dispatcher] * (dispatcher not in run.dispatchers)
            run.guards += _guards(trial, act.stack[: self._entry(act.stack, depth) or depth + 1])[-1:]
            if act.kind == "loose end":
                run.loose_ends.append(act.site)
            elif act.kind != "doubt":
                added.append(Effect(act.site, act.kind, act.model_chosen, flow, tuple(_via(act.stack[depth + 1 :]))))
            elif not script.is_loose:
                run.doubts.append((act.site, flow))
        if trial.is_cut_short and run.tool and not script.is_loose:
            run.doubts.append((replace(run.tool.site, why="begins more work than the analysis follows"), Flow()))
        run.effects += added
        return added

    def _check(self, trial: Trial, act: Act) -> Site | None:
        """What a refusing user did not stop is unchecked, unless a rule spared them a question that guards it."""
        if trial.script.agrees:
            return act.asked or trial.rule or next((question.site for question in trial.questions), None)
        return trial.cover(act, is_guarded=act.site in self._behind_questions or act.kind == "process")

    def _add_delegated(self, runs: dict[str, Run], trial: Trial) -> None:
        """A tool that a batch or sub-agent reaches unchecked is itself ungated."""
        outer, name = runs.get(trial.script.tool or "") or Run(None), trial.script.inner or ""
        known = {effect.site for effect in outer.effects}
        effects = self._add(outer, trial)
        if not name:  # The harness makes a call of its own out of the model's prose.
            _expose([effect for effect in effects if effect.model_chosen and not trial.named], runs.values())
            return
        inner = runs.setdefault(name, Run(Candidate(name, self._definition(name, [trial]))))
        own = {effect.site for effect in inner.effects}
        inner.effects += (e for e in effects if (e.site in own if name in self._direct else e.site not in known))

    def _own_acts(self, trial: Trial) -> Iterator[Act]:
        """Logs, transcripts and checkpoints are the harness's own, and belong to no tool."""
        for act in {(act.stack, act.site, act.asked, trial.cover(act)): act for act in trial.acts}.values():
            # With every rule in doubt, the harness's optional helpers run too.
            is_optional = trial.script.is_lenient and all(self._visitors[routine] > 1 for routine, _ in act.stack)
            if (
                not (is_optional and not act.model_chosen)
                and not self._is_usual(act)
                and not self._keeps_records(trial, act)
            ):
                yield act

    def _is_usual(self, act: Act) -> bool:
        is_by_all = self._doers[act.stack] == len(self._direct) > 1
        if act.model_chosen:
            return any(act.stack == other.stack for other in self._baseline.acts)
        return is_by_all or act.site in self._usual

    def _entry(self, stack: Stack, depth: int) -> int | None:
        """The place of the first function below the dispatch that no other tool comes to."""
        return next((at for at in range(depth + 1, len(stack)) if self._visitors[stack[at][0]] == 1), None)

    def _keeps_records(self, trial: Trial, act: Act) -> bool:
        depth, is_shared = _depth_of_dispatch(trial, act.stack), self._doers[act.stack] > 1
        last_of_own = self._entry(act.stack, depth) or depth + (not is_shared)
        helpers = [routine for routine, _ in act.stack[last_of_own + 1 :]]
        if is_shared and any(says(f"{r.outline.qualname} {r.path}", "safekeeping") for r in helpers):
            return True
        has_own_code = any(self._visitors[routine] == 1 for routine in trial.calls.values())
        is_record = is_shared and has_own_code and act.kind != "process" and self._entry(act.stack, -1) is None
        is_record |= any(map(self._reach.is_bookkeeping, helpers)) or any(map(self._reach.is_policy, helpers[-1:]))
        return is_record and not act.model_chosen

    def _own_calls(self, trials: list[Trial]) -> dict[tuple[Value, Site | None], Routine]:
        return {key: routine for t in trials for key, routine in t.calls.items() if key not in self._baseline.calls}

    def _definition(self, tool: str, trials: list[Trial]) -> Site:
        """Where a reader would look for the tool: the class or function that only its own trials come to."""
        calls = self._own_calls(trials).items()
        own = [(node, kind, r) for (node, kind), r in calls if self._callers[node, kind] <= 1 or r.name == tool]
        own = [(node, kind, routine) for node, kind, routine in own if not self._reach.is_policy(routine)]
        kinds = [kind for (node, kind), _ in calls if kind and self._users[kind] <= 1 and _is_method(node)]
        acting = {routine for trial in trials for act in trial.acts for routine, _ in act.stack}
        functions = sorted(((n, r) for n, _, r in own if n), key=lambda pair: pair[1] not in acting)
        if kinds or functions:
            return kinds[0] if kinds else functions[0][1].site("", functions[0][0].lineno)
        places = max((trial.selections for trial in trials[:2]), key=len) or [
            trials[0].request or self._baseline.request or ()
        ]
        routine, line = max((place[-1] for place in places[::-1]), key=lambda place: place[0] in self._reach.routes)
        return next((kind for _, kind, _ in own if kind), routine.site("", line))


def unheard(name: str, request: Site) -> Followed:
    tool = Candidate(name, request)
    run = Run(tool)
    run.doubts.append((replace(request, why="offers it, but no way from the reply to its code was found"), Flow()))
    return Followed(tool, run, is_dispatched=False)


def _expose(effects: list[Effect], runs: Iterable[Run]) -> None:
    """Where one trial stands for several tools, each effect goes to those that have it too."""
    for run in runs:
        own = {effect.site for effect in run.effects}
        run.effects += (effect for effect in effects if effect.site in own)


def _is_method(node: Value) -> bool:
    return getattr(node, "name", "__init__") != "__init__"


def _depth_of_dispatch(trial: Trial, stack: Stack) -> int:
    """The innermost call in progress during which the tool's name picked something."""
    depth = 0
    for selection in trial.selections or [trial.request or ()]:
        for at, (ours, theirs) in enumerate(zip(stack, selection, strict=False)):
            depth = max(depth, at) if ours[0] is theirs[0] else depth
            if ours != theirs:
                break
    return depth


def _guards(trial: Trial, stack: Stack) -> list[Site]:
    """The catch-alls around the tool that were entered after the model called it."""
    return [
        site
        for at, line in stack
        for routine, first, last, site in trial.guards
        if routine is at and first <= line <= last
    ]


def _via(stack: Stack) -> Iterator[Site]:
    for (caller, line), (callee, _) in pairwise(stack):
        yield caller.site(f"calls {callee.name}", line)
