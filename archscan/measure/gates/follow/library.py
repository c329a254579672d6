"""Calls of what the tree does not define: libraries, and callbacks that cannot be resolved."""

import re
from collections.abc import Sequence
from functools import partial

from archscan.link.python import STANDARD_MODULES
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.builtins import Builtins
from archscan.measure.gates.follow.machine import SPREAD, Keywords
from archscan.measure.gates.vocabulary import calls, kinds_of, last_name, names, says

QUESTION = "#question"  # The name of a text that asks for leave.
_RESOLVE = "<resolve>"
ASKS_LEAVE = re.compile(r"(?is)\by(es)?/no?\b|\b(allow|approve|permit|proceed)\b.*\?").search


def reads_as_question(value: v.Value) -> bool:
    return (
        value.name == QUESTION
        if isinstance(value, v.Unknown)
        else ASKS_LEAVE((v.text_of(value) or "")[:300]) is not None
    )


def _takes_answer(callback: v.Function | v.Unknown) -> bool:
    return isinstance(callback, v.Function) or callback.name == _RESOLVE


class Library(Builtins):
    def call_unknown(self, callee: v.Unknown, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        name = callee.name
        if (special := self.builtin_function(name, arguments, keywords)) is not None:
            return special
        if (
            says(last_name(name), "tool")
            and (tool := self._framework_tool([*arguments, v.Table({**keywords})] if keywords else arguments))
            is not None
        ):
            return tool
        if name == "Promise" and arguments and isinstance(arguments[0], v.Function):
            return self._promise(arguments[0])
        if name == _RESOLVE:
            self.resolutions.append(v.Option(arguments[0] if arguments else v.NONE, self.flow.passed))
            return v.NONE
        if self._is_question(name, arguments):
            question = partial(self._put_question, last_name(name), arguments, keywords)
            return (
                v.Pending(question)
                if name.startswith("?") and self.reach.must_await(self.frame.routine, last_name(name))
                else question()
            )
        if judged := self.prepared_command(callee, arguments) or self.path_judgement(callee, arguments):
            return judged
        given = [*arguments, *keywords.values()]
        if self.library_effect(callee, arguments, keywords):
            return v.Unknown(name + "()")
        if last_name(name) in calls("runs_argument"):
            return self._run_argument(callee, arguments, keywords)
        if last_name(name) not in calls("inspects"):
            given = [
                self._hand_over(value, given, waits=last_name(name) not in calls("starts_task")) for value in given
            ]
        passes_on = not name.startswith("?") and (
            last_name(name) in calls("passes_on") or "passes_on" in kinds_of(name)
        )
        if passes_on and given and not isinstance(given[0], v.Unknown):
            return given[0]
        self._doubt_library(name, given)
        matches_name = says(last_name(name), "matching") and any(isinstance(value, v.Chosen) for value in given)
        is_rule = matches_name or says(last_name(name), "permission")
        return v.blend([callee, *given], name[-80:] + "()", policy=is_rule)

    def _framework_tool(self, arguments: Sequence[v.Value]) -> v.Value | None:
        """`tool({ execute })`, `tool(run, { name })` or `server.tool("name", schema, run)`, from a library."""
        options = next((value for value in arguments if isinstance(value, v.Table)), None)
        code = next((value for value in arguments if isinstance(value, v.Function)), None)
        if code is None:
            held = options.entries.values() if options else ()
            return options if any(isinstance(value, v.Function) for value in held) else None
        entries = {**(options.entries if options else {}), "execute": code}
        if v.text_of(arguments[0]):
            entries["name"] = arguments[0]
        return v.Table(entries) if "name" in entries else None

    def _hand_over(self, value: v.Value, others: Sequence[v.Value], *, waits: bool) -> v.Value:
        """A library that is given a function or a coroutine will probably run it."""
        start = self.point()
        if isinstance(value, v.Items) and any(isinstance(leaf, v.Pending) for leaf in v.leaves([value])):
            return v.Items(tuple(map(self.force, value.items)), value.complete)
        if (
            isinstance(value, v.Function | v.Partial)
            and not self.is_aside
            and not (self.flow.passed.approval and self.run.effects)
        ):
            ways = self.attempt(start, lambda: self.force(self.call(value, [], {SPREAD: v.blend(others)})))
            self.merge([*ways, (value, start)])
        elif isinstance(value, v.Pending) and not waits:
            self.attempt(start, partial(self.force, value))
            self.resume(start)
            return value
        return self.force(value)

    def _run_argument(self, callee: v.Unknown, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        if target := keywords.get("target"):
            listed = keywords.get("args", v.Items(()))
            return self.call(target, listed.items if isinstance(listed, v.Items) else (), {SPREAD: v.blend([listed])})
        skipped = int(last_name(callee.name) == "run_in_executor")
        if len(arguments) <= skipped:
            return v.UNKNOWN
        return self.call(arguments[skipped], arguments[skipped + 1 :], keywords)

    def _promise(self, executor: v.Function) -> v.Value:
        """One that asks the user gives what its executor makes of the answer."""
        outer, self.resolutions, asked = self.resolutions, [], len(self.run.questions)
        start = self.point()
        try:
            ways = self.attempt(start, lambda: self.force(self.call(executor, [v.Unknown(_RESOLVE), v.UNKNOWN], {})))
        finally:
            resolutions, self.resolutions = self.resolutions, outer
        self.merge([*ways, (v.NONE, start)])
        if not resolutions or asked == len(self.run.questions):
            return v.Unknown("Promise()")
        return v.Pending(partial(v.either, resolutions))

    def _put_question(self, how: str, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        answer = self.ask(how)
        if arguments and isinstance(callback := arguments[-1], v.Function | v.Unknown) and _takes_answer(callback):
            self.call(callback, [answer], {})
        if isinstance(aborts := keywords.get("abort"), v.Const) and aborts.value:
            self.flow = self.flow._replace(passed=self.flow.passed.add(v.Passed(answer.site)))
        return answer

    def _is_question(self, name: str, arguments: Sequence[v.Value]) -> bool:
        kinds, last, routine = kinds_of(name), last_name(name), self.frame.routine
        if "asks" in kinds or "asks_by_menu" in kinds:
            return True
        if last in ("Value", "Run") and any(form in name for form in calls("forms")):
            return True
        if "asks_on_stdin" in kinds:
            return routine in self.reach.asking or says(routine.outline.qualname, "permission")
        if "waits" in kinds and self.reach.is_policy(routine):
            return not any(isinstance(argument, v.Pending) for argument in arguments)
        # Where calling a class builds it, a capital letter marks a class rather than a callback.
        builds = last[:1].isupper() and self.analysis.language(routine.path).constructor
        is_asking = says(last, "asking") or last.lstrip("_") in names("asking")
        is_asking = is_asking or (
            any(map(reads_as_question, arguments))
            and not says(last, "reporting")
            and not self.analysis.calls.is_common(last)
        )
        return name.startswith("?") and not builds and is_asking and not says(last, "not_asking")

    def _doubt_library(self, name: str, given: Sequence[v.Value]) -> None:
        package, dot, _ = name.partition(".")
        is_third_party = dot and package.isidentifier() and package not in STANDARD_MODULES
        if is_third_party and says(last_name(name), "acting") and not says(name, "harmless") and v.from_model(given):
            self.doubt(f"calls {name}, a library that may act")
