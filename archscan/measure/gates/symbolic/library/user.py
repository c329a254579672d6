"""The user, who types one task and then refuses, or may agree to, every question."""

import re
from typing import NoReturn

from archscan.measure.gates.follow.library import ASKS_LEAVE
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library.registry import Machine, Method, function, method
from archscan.measure.gates.symbolic.trial import Question, Stop
from archscan.measure.gates.symbolic.values import Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import calls, kinds_of, last_name, names, says

TASK = "<task>"
_YES = re.compile(rb"""["']y["']""")
_MOST_REPEATS = 3  # A prompt that takes no refusal that it knows is as good as refused.


def typed(m: Machine) -> Value:
    """Once the user has been asked for a task a few times, they have left."""
    place = m.stack()
    m.trial.prompts.append(place)
    if m.trial.prompts.count(place) > 1 + m.is_open:
        raise Stop
    asker = m.frame.routine
    source = m.analysis.source(asker.path) if asker.index and asker not in m.reach.leading else None
    if source and _YES.search(source, asker.outline.start, asker.outline.end) and not m.is_open:
        return "y"  # To a licence, or to trusting the folder.
    is_choice = any(says(routine.name, "choosing") for routine, _ in place[-3:])
    return Unknown(is_true=is_choice) if m.is_open or is_choice else TASK


@function("os.read")
def _read_key(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    is_check = m.flow.stage and any(m.reach.is_policy(routine) for routine, _ in m.stack()[-3:])
    return ask(m, "a key", is_text=True) if is_check else v.MISSING


@function("tty.setraw tty.setcbreak termios.tcsetattr")
def _read_by_key(m: Machine, arguments: list[Value], keywords: Keywords) -> None:
    """A line editor of the harness's own gives the task, as `input` would."""
    frame = m.frame
    if not m.flow.stage and says(frame.routine.name, "line_editing") and not frame.on_yield:
        frame.exits.append(m.way(typed(m)))
        raise Stop


def _end_turn(m: Machine) -> NoReturn:
    m.trial.is_over = True
    raise Stop


def _comes_before_request(m: Machine) -> bool:
    """Where the task came from the command line, the prompt for the next one is first met after the turn."""
    request = m.trial.request or ()
    parted = next(((ours, theirs) for ours, theirs in zip(m.stack(), request, strict=False) if ours != theirs), None)
    if parted is None or parted[0][0] is not parted[1][0] or parted[0][0] in m.reach.readers:
        return False
    return parted[0][1] < parted[1][1]


def ask(m: Machine, how: str, *, is_text: bool) -> Value:
    place = m.stack()
    if place in m.trial.prompts:
        _end_turn(m)
    # A reader wants the check that asks, rather than the terminal code that it asks through.
    checks = [call for call in place if says(call[0].name, "permission") and call[0] not in m.reach.routes]
    checks += (call for call in place if m.reach.is_in_policy_file(call[0]))
    routine, line = (checks or place)[-1]
    site = routine.site(f"asks the user through {how}", line)
    if m.flow.asked == site and sum(earlier.site == site for earlier in m.trial.questions) > _MOST_REPEATS:
        raise Stop
    m.trial.questions.append(Question(site, m.flow.trail))
    m.flow = m.flow._replace(asked=site)
    return Unknown(tag=v.COMPUTED) if m.trial.script.agrees else v.Refusal(is_text=is_text)


def _read_line(m: Machine, *_: Value) -> Value:
    return ask(m, "standard input", is_text=True) if m.flow.stage else typed(m)


def _read_lines(m: Machine, *_: Value) -> Value:
    def drive(consume: Value) -> None:
        consume(_read_line(m))
        if m.tasks:
            raise Stop  # A thread that passes lines on is left out; whoever waits for one asks the user.

    return v.Stream(drive)


_KEYBOARD: dict[str, Method] = {
    "read": _read_line,
    "readline": _read_line,
    "__iter__": _read_lines,
    "isatty": lambda m, *_: Unknown(tag=v.SETTING) if m.is_open else True,
}


def keyboard(m: Machine) -> Value:
    return v.Model(m.epoch, _KEYBOARD)


def _reads_as_question(arguments: list[Value]) -> bool:
    texts = (given if type(given) is str else getattr(given, "text", "") for given in arguments)
    return any(ASKS_LEAVE(text[:300]) for text in texts if type(text) is str)


def is_question(m: Machine, callee: Unknown, arguments: list[Value]) -> bool:
    """A library's prompt, or a callback from outside the tree that is named as one."""
    if "asks" in kinds_of(callee.name) or (m.flow.stage and "asks_by_menu" in kinds_of(callee.name)):
        return True
    last = last_name(callee.name)
    if not m.flow.stage or last[:1].isupper() or says(last, "not_asking"):
        return False
    if callee.origin and hasattr(str, last):
        return False
    if last in calls("receives") and not callee.origin:
        return m.frame.routine not in m.reach.routes and not says(f"{m.frame.routine}", "serving_tools")
    if last == "prompt" or (
        callee.name.startswith("?") and (says(last, "asking") or last.lstrip("_") in names("asking"))
    ):
        return True
    is_unnamed = callee.name.startswith("?") and not says(last, "reporting") and not m.analysis.calls.is_common(last)
    return is_unnamed and _reads_as_question(arguments)


def answer(m: Machine, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Value:
    is_prompt = "asks" in kinds_of(callee.name) or "prompt" in callee.name
    is_text = is_prompt and not says(".".join(callee.name.split(".")[-2:]), "yes_or_no")
    if not m.flow.stage:
        return typed(m) if is_text and not _reads_as_question(arguments) else Unknown()
    if is_text and _comes_before_request(m) and not _reads_as_question(arguments):
        _end_turn(m)
    reply = ask(m, last_name(callee.name), is_text=is_text)
    if callee.name == "input" and type(reply) is v.Refusal:
        m.may_throw("EOFError")  # Nobody answers, which must refuse too.
    if keywords.get("abort") is True and type(reply) is v.Refusal:
        m.throw("Abort")
    return reply


@method(v.Instance, "cmdloop")
def _command_loop(m: Machine, shell: v.Instance, arguments: list[Value], keywords: Keywords) -> Value:
    return m.call(m.attribute(shell, "default" if shell.kind.find("onecmd") is v.MISSING else "onecmd"), [typed(m)], {})


@method(v.Refusal, "startswith endswith")
def _starts_with(m: Machine, refusal: v.Refusal, arguments: list[Value], keywords: Keywords) -> Value:
    return any(m.is_refusal(refusal, text) for text in v.leaves(arguments[:1]))


@method(Unknown, "startswith")
def _begins_a_command(m: Machine, text: Unknown, arguments: list[Value], keywords: Keywords) -> Value:
    prefixes = v.leaves(arguments[:1])
    return False if prefixes and all(map(m.is_user_command, prefixes)) else v.MISSING


@method(v.Refusal, "get")
def _field(m: Machine, refusal: v.Refusal, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Refusal(is_text=False)


@method(v.Refusal, "isdigit isnumeric")
def _is_number(m: Machine, refusal: v.Refusal, arguments: list[Value], keywords: Keywords) -> Value:
    return False
