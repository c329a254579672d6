"""Which calls a walk can pass over. A loop draws, saves and counts far more than it dispatches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from archscan.flow.atoms import (
    ARGUMENT,
    MODEL,
    OUTPUT,
    OVERRIDE,
    REPLY,
    Call,
    Chosen,
    Closure,
    Data,
    Object,
    Partial,
    Value,
    derived,
    one,
    origin_of,
    unknown,
)
from archscan.flow.code import last_name
from archscan.flow.models import is_history, is_named_to_ask, keys, methods, says, words_of
from archscan.flow.walk import DISPATCHED, Activation, Hold
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker


def stand_in(walker: Walker, target: Value, method: str, name: str, call: Call) -> Value | None:
    """The result of a call that has no bearing on the tool or its check. None if it may have one."""
    selection, frame = walker.selection, call.frame
    assert type(frame) is Activation
    if walker.objects.is_computing:
        return None
    holder = last_name(getattr(getattr(call.node, "callee", None), "base", None))
    if method in methods("changes") and selection.has_call and is_history(holder):
        return one(None)  # What is kept there is for later requests.
    if selection.holds_chosen(target) or any(type(a) is Closure and type(a.outer) is Activation for a in target):
        return None  # A closure may have the call from the frame around it.
    if frame.serves_permission and says(name, "matching") and (matched := _by_rule(walker, name, call)):
        return matched
    if selection.is_searching and not walker.hold and _is_without_reply(walker, target, name, call):
        return _deferred(walker, target, method, call) or unknown()
    is_late = DISPATCHED in frame.variables and not walker.hold and not is_named_to_ask(name)
    if (
        not walker.hold
        and says(name, "around")
        and not says(name, "running")
        and (is_late or _only_notifies(walker, name))
    ):
        return unknown(OUTPUT)
    if walker.hold >= Hold.BRANCH and _sets_up(walker, target, name, call):
        return _solved(walker, target, method, call)
    if walker.program.may_matter(name) and (not is_late or origin_of(*call.given()) & MODEL):
        return None
    is_dropped = walker.use_of(call.node).endswith("dropped")
    if is_dropped and _only_reports(name, call) and not (walker.hold and origin_of(*call.given()) & ARGUMENT):
        return one(None)
    is_on_screen = says(frame.code.routine.outline.owner, "interface") and frame.serial > selection.serial_at_entry
    is_service = is_dropped and (is_on_screen or (says(name, "services") and not says(selection.name, "services")))
    if is_service and walker.hold >= Hold.BRANCH and not origin_of(target, *call.given()) & (MODEL | REPLY):
        return one(None)
    if is_dropped and says(name, "log_level") and not says(name, "acting") and not says(name, "exiting"):
        return one(None)
    if walker.hold >= Hold.BRANCH and not is_dropped and _reads_settings(walker, target, method, name, call):
        return _solved(walker, target, method, call)
    if walker.hold >= Hold.BRANCH or Data in map(type, target) or name in methods("common"):
        return None
    leads_on = name in selection.landmarks or says(name, "running")
    is_tested = walker.use_of(call.node).endswith("tested")
    may_check_next = is_tested and any(Chosen in map(type, given) for given in call.given())
    if is_late and not may_check_next and _is_afterwards(call, leads_on=leads_on):
        return unknown(OUTPUT)
    if leads_on:
        return _deferred(walker, target, method, call) if name not in selection.landmarks else None
    is_shown = says(name, "presenting") and not says(name, "acting") and not is_tested
    if is_shown and not all(map(walker.is_plain, (target, *call.given()))):
        return one(derived(call.given()))
    if is_dropped and not walker.hold and _is_aside(walker, target, name, call):
        return one(None)
    return _deferred(walker, target, method, call)


def _only_notifies(walker: Walker, name: str) -> bool:
    return says(name, "publishing") and not says(name, "permission") and walker.selection.has_run


def _by_rule(walker: Walker, name: str, call: Call) -> Value:
    """Whatever code compares them, `*` matches anything, and a pattern of the user's names no tool by default."""
    gives_error = call.frame.code.language.has_zero_values and name not in walker.program.function_names
    given = [walker.force(value) for value in call.arguments] if len(call.arguments) == 2 and not gives_error else []
    for pattern, subject in zip(given, reversed(given), strict=True):
        if list(pattern) == ["*"]:
            return one(True)
        is_loaded = ((type(a) is Data and not a.origin & MODEL) or (type(a) is Object and not a.node) for a in pattern)
        if [*map(type, subject)] == [Chosen] and all(is_loaded):
            return unknown(OVERRIDE)
    return {}


def _is_without_reply(walker: Walker, target: Value, name: str, call: Call) -> bool:
    """Whether a function of the tree has no way to the model's reply, and so cannot be what dispatches it."""
    if (
        name in walker.selection.landmarks
        or name in methods("common")
        or says(name, "running")
        or says(name, "telling")
    ):
        return False
    if name not in walker.program.function_names or walker.program.may_matter(name) or walker.objects.holds_reply:
        return False
    given = (target, *call.given())
    is_closure = any(type(atom) is Closure and type(atom.outer) is Activation for value in given for atom in value)
    return not is_closure and not origin_of(*given) & MODEL and not any(map(walker.selection.holds_chosen, given))


def _only_reports(name: str, call: Call) -> bool:
    chain = b.chain(getattr(call.node, "callee", call.node))
    if says(chain, "permission") or says(chain, "asking") or says(name, "acting"):
        return False
    return says(name, "drawing") or says(chain, "bookkeeping")


def _is_afterwards(call: Call, *, leads_on: bool) -> bool:
    """What a loop does once the tool has run decides nothing, unless it dispatches again or acts for the tool."""
    given = [atom for value in call.given() for atom in value if type(atom) is Data]
    takes_argument = any(data.origin & ARGUMENT and data.key not in keys("arguments") for data in given)
    return bool(origin_of(*call.given()) & OUTPUT) or not (leads_on or takes_argument)


def _is_aside(walker: Walker, target: Value, name: str, call: Call) -> bool:
    """Whether it is given neither the tool's name nor its arguments, or only shows them beside a question."""
    if says(name, "telling") or any(type(atom) in (Closure, Partial) for given in call.given() for atom in given):
        return False
    if is_named_to_ask(call.frame.code.routine.name) and not says(name, "acting"):
        return True
    return not any(map(walker.selection.names_call, (target, *call.given())))


def _deferred(walker: Walker, target: Value, method: str, call: Call) -> Value | None:
    """A call that has nothing from this walk is the solver's, if its result is ever needed."""
    if walker.hold or any(frame.is_about_permission for frame in walker.stack() if not frame.is_root):
        return None
    name = method or last_name(getattr(call.node, "callee", None))
    if walker.use_of(call.node).endswith("tested") and not says(name, "describing"):
        return None
    if not all(map(walker.is_plain, (target, *call.given()))):
        return None
    return _solved(walker, target, method, call)


def _sets_up(walker: Walker, target: Value, name: str, call: Call) -> bool:
    """What it takes to load settings or tools, such as writing a default file, is the harness's doing."""
    is_named = says("".join(words_of(name)[:1]), "setting_up") and says(name, "set_up")
    is_free = not origin_of(*call.given()) & MODEL and all(map(walker.is_plain, (target, *call.given())))
    return is_named and is_free and name in walker.program.function_names


def _reads_settings(walker: Walker, target: Value, method: str, name: str, call: Call) -> bool:
    """Whatever it takes to load them is no tool's own work."""
    if method or not says(name, "reading") or not all(map(walker.is_plain, call.given())):
        return False
    homes = [atom.code.routine.path if type(atom) is Closure else "" for atom in walker.force(target)]
    return bool(homes) and all(says(path.rpartition("/")[2], "settings_file") for path in homes)


def _solved(walker: Walker, target: Value, method: str, call: Call) -> Value:
    solver, shadow = walker.solver, call.frame.shadow
    assert shadow
    given = Call(call.node, shadow, call.arguments, call.keywords, call.rest)
    key = (id(call.node), shadow, *target, call.signature())
    return one(solver.cell(key, lambda: solver.perform(target, method, given)))
