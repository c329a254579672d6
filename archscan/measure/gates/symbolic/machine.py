"""The top layer: the scripted model, and the replay of one turn for each script."""

import ast
import contextlib
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library import replies, requests
from archscan.measure.gates.symbolic.loops import Loop
from archscan.measure.gates.symbolic.outside import Outside
from archscan.measure.gates.symbolic.shortcut import Shortcut
from archscan.measure.gates.symbolic.state import Way
from archscan.measure.gates.symbolic.trial import (
    BEFORE,
    CALLED,
    DELEGATED,
    PROSE,
    Exhausted,
    Finished,
    Script,
    Stack,
    Stop,
    Trial,
)
from archscan.measure.gates.symbolic.values import Value

Replay = Callable[[Script], Trial]
_STEPS_TO_START = 30_000
_STEPS_PER_TRIAL = 30_000
_STEPS_PER_LOOSE_TRIAL = 10_000
_MOST_PROVIDERS = 2  # Where the choice is open. All lead to the same tools.
_CALL, _INNER_CALL = "call_1", "call_2"


class Machine(Outside):
    def __init__(self, reach: Reach, steps: int) -> None:
        super().__init__(reach)
        self.steps = steps  # Those left for the whole tree.
        self._on_turn: Callable[[Replay], None] | None = None
        self.told: set[str] = set()  # The words of the requests that declare no tools.
        self._turn: tuple[Loop, v.Frame] | None = None  # The agent's loop.
        # A loop that was left after one turn, and what had been seen by then. If that was all, it is the agent's.
        self._single_turn: tuple[Loop, tuple[int, int]] | None = None
        self._whole_turn: Loop | None = None
        self._late_rounds: list[tuple[int, int]] = []  # What had been seen at each round after the model's call.
        self._ends_with_round = False
        self._offers: dict[Stack, dict[str, requests.Offer]] = {}  # Of the requests that begin a turn.
        self._start = self.way()

    def explore(self, begin: Callable[[], Value], on_turn: Callable[[Replay], None]) -> None:
        """Follow `begin` until the model is offered tools, and hand `on_turn` the means to try any script there."""
        self._on_turn, self._whole_turn = on_turn, None
        with contextlib.suppress(Finished):
            self._begin(begin)
            if self._single_turn and self._single_turn[1] == self._progress():
                self._whole_turn = self._single_turn[0]
                self._begin(begin)
            if self.offered:
                self._replay_from(self._start, begin, [])

    def _begin(self, begin: Callable[[], Value]) -> None:
        self.trial, self.offered, self._single_turn = Trial(Script(None)), [], None
        self.callbacks, self.instances, self.told = [], {}, set()
        self._turn, self._ends_with_round, self._offers, self.has_spoken = None, False, {}, False
        self._follow(self._start, begin, _STEPS_TO_START)

    def _progress(self) -> tuple[int, int]:
        return len(self.trial.selections), len(self.trial.questions)

    def _follow(self, start: Way, step: Callable[[], Value], steps: int) -> None:
        saved = self.frame, self.thrown, self.sampled_since, self.allowance
        self.allowance = granted = min(steps, self.steps)
        self.thrown = []
        try:
            self.attempt(start, step)
        except (Exhausted, RecursionError):
            self.trial.is_cut_short = True
        finally:
            self.steps -= granted - self.allowance
            self.frame, self.thrown, self.sampled_since, self.allowance = saved

    def loop(self, node: Loop) -> None:
        """The innermost loop that asks the model twice is the agent's, and all that comes before it is done once."""
        if self._on_turn is None or self.offered:
            return super().loop(node)
        start, step, prompts = self.way(), partial(super().loop, node), self.trial.prompts[:]
        try:
            step()
        except (Stop, Exhausted):
            if not self.trial.is_over and node is not self._whole_turn:
                raise
        finally:
            if isinstance(node, ast.While) and self.trial.selections and not self._single_turn:
                self._single_turn = (node, self._progress())
        if self.trial.is_over or (node is self._whole_turn and self.offered):
            self._turn = (node, self.frame)
            self._replay_from(start, step, prompts)
        return None

    def round(self, node: Loop, item: Value = None) -> None:
        """Most loops take a round for each turn. Once that is seen, the next round need not be followed."""
        if self._turn and node is self._turn[0] and self.frame is self._turn[1] and self.flow.stage:
            if self._ends_with_round:
                self._end_turn()
            self._late_rounds.append(self._progress())
        super().round(node, item)

    def _replay_from(self, start: Way, step: Callable[[], Value], prompts: list[Stack]) -> None:
        on_turn, self._on_turn, first = self._on_turn, None, self.trial
        shortcut = Shortcut(self, first) if first.selections and not self.reads_prose else None
        offers = self._offers.get(first.request or (), {})

        def follow(script: Script, way: Callable[[], Value]) -> Trial:
            self.trial, self._late_rounds = Trial(script), []
            self.trial.prompts = prompts[:]
            self.frame.exits.clear()
            self._follow(start, way, _STEPS_PER_LOOSE_TRIAL if script.is_loose else _STEPS_PER_TRIAL)
            return self.trial

        def replay(script: Script) -> Trial:
            nonlocal shortcut
            if shortcut and shortcut.is_ready and not script.is_whole:
                trial = follow(script, partial(shortcut.follow, offers[script.tool or ""].schema))
                if script != first.script or trial.selections[:1] == first.selections[:1]:
                    return trial
                shortcut = None
            trial = follow(script, step)
            seen = self._progress()
            self._ends_with_round |= script.tool in self.offered and seen[0] > 0 and self._late_rounds == [seen]
            return trial

        if on_turn:
            on_turn(replay)
        raise Finished

    def reply(self, request: requests.Request) -> Value:
        trial, stage, place = self.trial, self.flow.stage, self.stack()
        self.has_spoken = True
        if stage and place in self._offers:
            self._end_turn()
        tool, offers = None, (stage == BEFORE and self._offers.get(place)) or requests.offers_in(self, request)
        if stage == BEFORE and bool(offers) != self.reads_prose:
            if len({known[-1] for known in (*self._offers, place)}) > _MOST_PROVIDERS:
                raise Stop
            if self.daemons and not trial.prompts and not self.is_prompted:
                raise Stop  # Housekeeping, which the user has not asked for.
            self._offers[place] = offers
            self.offered = self.offered or list(offers) or [PROSE]
            self.told |= requests.words_told(request.fields) if self.reads_prose and self._on_turn else set()
            trial.request, tool = place, trial.script.tool or self.offered[0]
            trial.script = trial.script._replace(tool=tool)
            self.flow, self.turn_began = self.flow._replace(stage=CALLED, asked=None), self.way().change[3] + 1
        elif offers and (self._goes_on(request, place, offers) or (stage == DELEGATED and trial.script.inner)):
            self._end_turn()
        elif self.reads_prose and stage and place[-1:] == (trial.request or ())[-1:]:
            return self._reply_to_sub_agent(request, place)
        elif request.is_opaque:
            return self._reply_in_passing(place)
        elif offers and stage == CALLED:
            trial.named |= dict.fromkeys(offers)
            trial.namings += 1
            tool = trial.script.inner if trial.script.inner in offers else None
            self.flow = self.flow._replace(stage=DELEGATED)
        tools = [name for name in (trial.script.after if stage == BEFORE else None, tool) if name]
        self.last_reply = replies.reply_to(self, request, offers, tools, _CALL if stage == BEFORE else _INNER_CALL)
        return self.last_reply

    def _reply_to_sub_agent(self, request: requests.Request, place: Stack) -> Value:
        """Where tools are named in prose, it may name any of them, once."""
        if self.flow.stage == DELEGATED or len(place) <= len(self.trial.request or ()):
            return replies.reply_to(self, request, {}, [], _INNER_CALL)
        self.flow = self.flow._replace(stage=DELEGATED)
        outer = self.arguments
        reply = replies.reply_to(self, request, {}, [PROSE], _INNER_CALL)
        self.arguments.origin = v.INNER
        self.arguments = self.arguments if not request.is_opaque else outer
        return reply

    def _reply_in_passing(self, place: Stack) -> Value:
        """A client may be called once before its loop, and then in it."""
        first = self.trial.request or ()
        if len(place) == len(first) and place[-1][0] is first[-1][0] and self.trial.namings:
            self._end_turn()
        return v.MISSING

    def _goes_on(self, request: requests.Request, place: Stack, offers: dict[str, requests.Offer]) -> bool:
        """Whether it continues the conversation, rather than begins a sub-agent's. A library may keep the history."""
        is_no_deeper = len(place) <= len(self.trial.request or ()) and list(offers) == self.offered
        return is_no_deeper or requests.answers(request, _CALL)

    def _end_turn(self) -> NoReturn:
        """A request that comes before any use of the tool's name only tries again after a failure."""
        self.trial.is_over = bool(self.trial.selections or self.trial.namings or self.trial.questions)
        raise Stop
