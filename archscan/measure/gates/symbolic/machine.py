"""The top layer: calls of libraries, the scripted model, and the replay of one turn for each script."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import NoReturn

from archscan.link.entities import Routine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.attributes import Super
from archscan.measure.gates.symbolic.calls import Definition
from archscan.measure.gates.symbolic.generators import Generators
from archscan.measure.gates.symbolic.library import (  # noqa: F401  Importing a file registers its models.
    concurrency,
    containers,
    effects,
    files,
    folding,
    options,
    records,
    reflection,
    replies,
    requests,
    sequences,
    user,
)
from archscan.measure.gates.symbolic.library.registry import FUNCTIONS, METHODS
from archscan.measure.gates.symbolic.loops import Loop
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
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import last_name, says

Replay = Callable[[Script], Trial]
_STEPS_TO_START = 60_000
_STEPS_PER_TRIAL = 30_000
_MOST_NAMESAKES = 3
_CALL, _INNER_CALL = "call_1", "call_2"
_KEEPS_VALUE = frozenset({"strip", "lower", "casefold", "encode", "decode", "expanduser", "copy"})
_NO_METHODS: dict[str, Value] = {}
_CONSTANTS = {"typing.TYPE_CHECKING": False, "os.name": "posix", "sys.platform": "linux", "os.sep": "/"}
_OBJECTS = {
    "os.environ": options.environment,
    "sys.argv": options.command_line,
    "sys.modules": reflection.loaded_modules,
    "sys.stdin": user.keyboard,
}


class Machine(Generators):
    def __init__(self, reach: Reach, steps: int) -> None:
        super().__init__(reach)
        self.steps = steps  # Those left for the whole tree.
        self.functions: dict[Routine, v.Function] = {}
        self._on_turn: Callable[[Replay], None] | None = None
        self.instructions: dict[str, Value] = {}  # The fields of the first request.
        self._turn: tuple[Loop, v.Frame] | None = None  # The agent's loop.
        self._late_rounds: list[tuple[int, int]] = []  # What had been seen at each round after the model's call.
        self._ends_with_round = False
        self._offers: dict[Stack, dict[str, requests.Offer]] = {}  # Of the requests that begin a turn.
        self._last_reply: Value = None
        self._start = self.way()

    def explore(self, begin: Callable[[], Value], on_turn: Callable[[Replay], None]) -> None:
        """Follow `begin` until the model is offered tools, and hand `on_turn` the means to try any script there."""
        self.trial, self.offered, self._on_turn = Trial(Script(None)), [], on_turn
        self._turn, self._ends_with_round, self._offers = None, False, {}
        try:
            self._follow(self._start, begin, _STEPS_TO_START)
            if self.offered:
                self._replay_from(self._start, begin, [])
        except Finished:
            pass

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
            if not self.trial.is_over:
                raise
        if self.trial.is_over:
            self._turn = (node, self.frame)
            self._replay_from(start, step, prompts)
        return None

    def round(self, node: Loop, item: Value = None) -> None:
        """Most loops take a round for each turn. Once that is seen, the next round need not be followed."""
        if self._turn and node is self._turn[0] and self.frame is self._turn[1] and self.flow.stage:
            if self._ends_with_round:
                self._end_turn()
            self._late_rounds.append((len(self.trial.selections), len(self.trial.questions)))
        super().round(node, item)

    def _replay_from(self, start: Way, step: Callable[[], Value], prompts: list[Stack]) -> None:
        on_turn, self._on_turn = self._on_turn, None

        def replay(script: Script) -> Trial:
            self.trial = Trial(script)
            self.trial.prompts = prompts[:]
            self.frame.exits.clear()
            self._late_rounds = []
            self._follow(start, step, _STEPS_PER_TRIAL)
            seen = (len(self.trial.selections), len(self.trial.questions))
            self._ends_with_round |= script.tool in self.offered and seen[0] > 0 and self._late_rounds == [seen]
            return self.trial

        if on_turn:
            on_turn(replay)
        raise Finished

    def _reply(self, request: requests.Request) -> Value:
        trial, stage, place = self.trial, self.flow.stage, self.stack()
        if stage and place == trial.request:
            self._end_turn()
        tool, offers = None, (stage == BEFORE and self._offers.get(place)) or requests.offers_in(self, request)
        if stage == BEFORE and bool(offers) != self.reads_prose:
            self._offers[place] = offers
            self.offered = self.offered or list(offers) or [PROSE]
            self.instructions = request.fields
            trial.request, tool = place, trial.script.tool or self.offered[0]
            trial.script = trial.script._replace(tool=tool)
            self.flow, self.turn_began = self.flow._replace(stage=CALLED, asked=None), self.way().change[3] + 1
        elif offers and (requests.answers(request, _CALL) or (stage == DELEGATED and trial.script.inner)):
            self._end_turn()
        elif (
            self.reads_prose
            and stage
            and len(place) > len(trial.request or ())
            and place[-2:] == (trial.request or ())[-2:]
        ):
            effects.act(self, "starts a conversation whose actions were not followed", "doubt", chosen=True)
        elif offers and stage == CALLED:
            trial.named |= dict.fromkeys(offers)
            trial.namings += 1
            tool = trial.script.inner if trial.script.inner in offers else None
            self.flow = self.flow._replace(stage=DELEGATED)
        tools = [name for name in (trial.script.after if stage == BEFORE else None, tool) if name]
        self._last_reply = replies.reply_to(self, request, offers, tools, _CALL if stage == BEFORE else _INNER_CALL)
        return self._last_reply

    def _end_turn(self) -> NoReturn:
        self.trial.is_over = True
        raise Stop

    def define(self, node: Definition) -> v.Function:
        function = super().define(node)
        if function.routine is not self.frame.routine:
            self.functions[function.routine] = function
        return function

    def library_value(self, name: str) -> Value:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _OBJECTS:
            return _OBJECTS[name](self)
        return self.library("inspect.Parameter.empty" if name.endswith((".empty", "._empty")) else name)

    def decorate_by_library(self, decorator: Unknown, definition: Value) -> Value:
        """Caches, retries and a framework's registrations leave a function as it is."""
        model = FUNCTIONS.get(decorator.name)
        return model(self, [definition], {}) if model else definition

    def call_method(self, base: Value, name: str, arguments: list[Value], keywords: Keywords) -> Value:
        kind = type(base)
        if (model := METHODS.get(kind, _NO_METHODS).get(name)) and (
            result := model(self, base, arguments, keywords)
        ) is not MISSING:
            return result
        if kind is v.Refusal:
            return base
        if kind is Super:
            inherited = getattr(base.receiver, "backing", None)
            return Unknown() if inherited is None else self.call_method(inherited, name, arguments, keywords)
        if kind is PurePosixPath:
            callee = Unknown(f"?.{name}")
            callee.base = base
            return self._call_unmodelled(callee, arguments, keywords)
        if not isinstance(base, v.Holder) and kind not in (tuple, v.Stream):
            result = folding.fold_method(self, base, name, arguments, keywords)
            if result is not MISSING:
                return result
        result = v.blend([base, *arguments])
        result.tag = result.tag or v.COMPUTED
        return result

    def call_library(self, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Value:
        name = callee.name
        if model := FUNCTIONS.get(name):
            if (result := model(self, arguments, keywords)) is not MISSING:
                return result
        elif callee.base is not None:
            base, last = callee.base, last_name(name)
            method = METHODS.get(type(base), _NO_METHODS).get(last)
            if method and (result := method(self, base, arguments, keywords)) is not MISSING:
                return result
            if last in _KEEPS_VALUE and type(base) is Unknown:
                return base
        elif name.startswith("str.") and arguments:
            return self.call(self.attribute(arguments[0], name[4:]), arguments[1:], keywords)
        if name in ("int", "float") and type(v.argument(arguments, 0)) is v.Refusal:
            return arguments[0]
        return self._call_unmodelled(callee, arguments, keywords)

    def _call_unmodelled(self, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Value:
        if request := requests.request_in(self, callee, arguments, keywords):
            return self._reply(request)
        if last_name(callee.name) == "getresponse" and self._last_reply:
            return self._last_reply
        if user.is_question(self, callee, arguments):
            return user.answer(self, callee, arguments, keywords)
        if (known := effects.note_effect(self, callee, arguments, keywords)) is not MISSING:
            return known
        if self.flow.stage and (known := self._call_by_name(callee, arguments, keywords)) is not MISSING:
            return known
        if says(last_name(callee.name), "matching") and self.is_empty_by_default(callee):
            return False
        given = [self._hand_over(value) for value in (*arguments, *keywords.values())]
        if self.flow.stage:
            effects.doubt_library(self, callee.name, given)
        result = v.blend([callee, callee.base, *given], f"{callee.name[-60:]}()")
        result.tag = v.DISK if result.origin and says(last_name(callee.name), "disk") else result.tag or v.COMPUTED
        result.is_true = last_name(callee.name)[:1].isupper()
        if type(callee) is v.Library or callee.base is not None:
            result.given = (callee, arguments, keywords)
        return result

    def _hand_over(self, value: Value) -> Value:
        """A library that is given a generator, a coroutine or, by a tool, a function will probably run it."""
        kind = type(value)
        if kind is v.Stream:
            return self.listed(value)
        if kind in (v.Function, v.Bound, v.Partial) and self.flow.stage:
            routine = getattr(getattr(value, "function", value), "routine", None)
            if routine is None or routine in self.reach.routes:
                concurrency.spawn(self, lambda: self.force(self.call(value, [], {})))
        return self.force(value) if kind is v.Pending else value

    def _call_by_name(self, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Value:
        """What an earlier turn left behind may be one of the tree's own objects."""
        name = last_name(callee.name)
        if callee.origin or (type(callee) is v.Library and callee.name.partition(".")[0].islower()):
            return MISSING
        namesakes = [r for r in self.analysis.symbols.methods_named.get(name, ()) if r in self.reach.routes]
        if self.analysis.calls.is_common(name):
            # A file's `write` takes one argument, so one with several may be the tree's.
            namesakes = [r for r in namesakes if len(r.outline.parameters) == len(arguments) + len(keywords) > 1]
        elif not callee.name.startswith("?"):
            namesakes = []
        known = [self.functions[routine] for routine in namesakes if routine in self.functions][:_MOST_NAMESAKES]
        methods = [v.Bound(f, v.Instance(self.epoch, f.home.made)) for f in known if isinstance(f.home.made, v.Class)]
        if methods and type(callee.base) is Unknown:
            return self.call(self.any_of(methods), arguments, keywords)
        if not says(name, "reporting"):
            effects.note_unresolved(self, callee, [*arguments, *keywords.values()])
        return MISSING
