"""Calls of what the tree does not define: by a model of the library if there is one, or else by general rules."""

from abc import abstractmethod
from functools import partial
from pathlib import PurePosixPath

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
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import last_name, names, says

_MOST_NAMESAKES = 3
_LONGEST_PROMPT = 20  # Lines of code. A longer one is a line editor.
_TEXT_TYPES = frozenset({"", "str", "str | None", "Optional[str]"})
_FEWEST_WORDS = 2
_LISTS = frozenset({v.List, v.Dict, tuple})
_CODE = (v.Function, v.Bound, v.Partial)
_KEEPS_VALUE = frozenset({"strip", "lower", "casefold", "encode", "decode", "expanduser", "copy"})
_NO_METHODS: dict[str, Value] = {}
_CONSTANTS = {"typing.TYPE_CHECKING": False, "os.name": "posix", "sys.platform": "linux", "os.sep": "/"}
_OBJECTS = {
    "os.environ": options.environment,
    "sys.argv": options.command_line,
    "sys.modules": reflection.loaded_modules,
    "sys.stdin": user.keyboard,
}


class Outside(Generators):
    def __init__(self, reach: Reach) -> None:
        super().__init__(reach)
        self.functions: dict[Routine, v.Function] = {}
        self.callbacks: list[Value] = []  # Handed to a library while the program started.
        self.last_reply: Value = None
        self._client: Value = None  # What the harness was handed to reach its model with.
        self.has_spoken = False  # A model may have been asked something, with or without tools.

    @abstractmethod
    def reply(self, request: requests.Request) -> Value: ...

    def define(self, node: Definition) -> v.Function:
        function = super().define(node)
        if function.routine is not self.frame.routine:
            self.functions[function.routine] = function
        return function

    def outcome_of_dialogue(self, routine: Routine) -> Value:
        if says(routine.name, "setup") and routine in self.reach.dialogues:
            return Unknown(is_true=True)
        outline = routine.outline
        is_editor = (
            outline.loc > _LONGEST_PROMPT and outline.returns in _TEXT_TYPES and says(routine.name, "line_editing")
        )
        is_for_task = is_editor and not says(routine.name, "choosing") and not self.reach.is_in_policy_file(routine)
        reads = routine in self.reach.dialogues or (routine.name in names("line_editors") and not outline.is_async)
        return user.typed(self) if is_for_task and reads else MISSING

    def library_value(self, name: str) -> Value:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _OBJECTS:
            return _OBJECTS[name](self)
        return self.library("inspect.Parameter.empty" if name.endswith((".empty", "._empty")) else name)

    def decorate_by_library(self, decorator: Unknown, definition: Value) -> Value:
        """Caches, retries and a framework's registrations leave a function as it is."""
        if model := FUNCTIONS.get(decorator.name):
            return model(self, [definition], {})
        self.callbacks += [definition] * (type(definition) is v.Function and not self.flow.stage)
        return definition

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
            return self.reply(request)
        if last_name(callee.name) == "getresponse" and self.last_reply:
            return self.last_reply
        is_question = user.is_question(self, callee, arguments)
        if (reply := self._ask_own_client(callee, arguments, keywords, is_question=is_question)) is not MISSING:
            return reply
        if is_question:
            question = partial(user.answer, self, callee, arguments, keywords)
            is_late = callee.name.startswith("?") and self.reach.must_await(self.frame.routine, last_name(callee.name))
            return v.Pending(question) if is_late else question()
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

    def _ask_own_client(
        self, callee: Unknown, arguments: list[Value], keywords: Keywords, *, is_question: bool
    ) -> Value:
        """The first request must say enough to name some tools, and later ones go to the same client."""
        request = requests.opaque_request(self, callee, arguments, keywords)
        if request is None:
            return MISSING
        client = callee.base or callee if callee.name.startswith("?") else last_name(callee.name)
        if self.flow.stage:
            return self.reply(request) if self.reads_prose and client == self._client else MISSING
        if is_question and _LISTS.isdisjoint(map(type, (*arguments, *keywords.values()))):
            return MISSING
        self.has_spoken = True
        if not self.reads_prose or len(requests.words_told(request.fields)) <= _FEWEST_WORDS:
            return MISSING
        self._client = client
        return self.reply(request)

    def _hand_over(self, value: Value) -> Value:
        """A library that is given a generator, a coroutine or, by a tool, a function will probably run it."""
        kind = type(value)
        if kind is v.Stream:
            return self.listed(value)
        if kind in _CODE and not self.flow.stage:
            self.callbacks.append(value)
        elif kind in _CODE:
            routine = getattr(getattr(value, "function", value), "routine", None)
            if routine is None or routine in self.reach.routes:
                concurrency.spawn(self, lambda: self.force(self.call(value, [], {})))
        return self.force(value) if kind is v.Pending else value

    def _call_by_name(self, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Value:
        """What a framework holds, or an earlier turn left behind, may be one of the tree's own objects."""
        name = last_name(callee.name)
        if callee.origin or (type(callee) is v.Library and callee.name.partition(".")[0].islower()):
            return MISSING
        namesakes = self.analysis.symbols.methods_named.get(name, [])
        namesakes = [routine for routine in namesakes if routine in self.reach.routes or len(namesakes) == 1]
        if self.analysis.calls.is_common(name):
            # A file's `write` takes one argument, so one with several may be the tree's.
            namesakes = [r for r in namesakes if len(r.outline.parameters) == len(arguments) + len(keywords) > 1]
        elif not callee.name.startswith("?"):
            namesakes = [routine for routine in namesakes if routine.outline.parameters and len(namesakes) == 1]
        known = [self.functions[routine] for routine in namesakes if routine in self.functions][:_MOST_NAMESAKES]
        owners = [function.home.made for function in known if isinstance(function.home.made, v.Class)]
        methods = [self.attribute(self.instances.get(kind) or v.Instance(self.epoch, kind), name) for kind in owners]
        if methods and type(callee.base) is Unknown:
            return self.call(self.any_of(methods), arguments, keywords)
        if not says(name, "reporting"):
            effects.note_unresolved(self, callee, [*arguments, *keywords.values()])
        return MISSING
