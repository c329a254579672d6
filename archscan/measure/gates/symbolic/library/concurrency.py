"""Tasks, threads, futures and queues. A task runs when it is started, until it ends or waits."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library import user
from archscan.measure.gates.symbolic.library.registry import Machine, Method, function, method
from archscan.measure.gates.symbolic.library.sequences import mapped
from archscan.measure.gates.symbolic.trial import Stop
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import says

_LONGEST_PAUSE = 2  # Seconds. A spinner waits like this between its frames, and a user is given longer.
_WAITING = object()  # The outcome of a task that has not ended.


class _Failure(NamedTuple):
    error: Value


def spawn(m: Machine, step: Callable[[], Value]) -> v.Model:
    """What it raises is kept for whoever waits for it, so a check that nobody awaits stops nothing."""
    start = m.way()
    m.tasks.append((step, []))
    try:
        ways, thrown = m.caught(step)
    finally:
        waiting = m.tasks.pop()[1]
    ways += [way._replace(value=_Failure(way.value)) for way in thrown] + waiting
    if not ways and m.trial.is_over:
        raise Stop
    outcome = m.merge(ways or [start._replace(value=_WAITING)])
    return v.Model(m.epoch, _FUTURE, outcome=outcome, is_task=True)


def _suspend(m: Machine) -> None:
    m.tasks[-1][1].append(m.way(_WAITING))
    raise Stop


def _outcome(m: Machine, future: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    def unwrap(outcome: Value) -> Value:
        if type(outcome) is _Failure:
            m.throw(outcome.error)
        if outcome is not _WAITING:
            return outcome
        # Whoever settles a bare future is outside the code that was followed.
        return Unknown() if "is_task" in future.slots or not m.flow.stage else user.ask(m, "a future", is_text=False)

    return m.across(future.slots["outcome"], unwrap)


def _settle(m: Machine, future: v.Model, arguments: list[Value], keywords: Keywords) -> None:
    m.store(future, "outcome", v.argument(arguments, 0))


_FUTURE: dict[str, Method] = {
    "__await__": _outcome,
    "result": _outcome,
    "set_result": _settle,
    "set_exception": lambda m, future, given, _: _settle(m, future, [_Failure(v.argument(given, 0))], {}),
    "done": lambda m, future, *_: m.each(future.slots["outcome"], lambda outcome: outcome is not _WAITING),
    "exception": lambda m, future, *_: m.each(future.slots["outcome"], lambda one: getattr(one, "error", None)),
    "cancelled": lambda *_: False,
    "add_done_callback": lambda *_: None,
}


@function("asyncio.Future concurrent.futures.Future")
def _future(m: Machine, *_: Value) -> Value:
    return v.Model(m.epoch, _FUTURE, outcome=_WAITING)


method(Unknown, "create_future")(lambda m, *_: _future(m, [], {}))


@function("asyncio.run uvloop.run")
def _run(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.force(v.argument(arguments, 0))


@function("anyio.run trio.run")
def _run_function(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.force(m.call(v.argument(arguments, 0), arguments[1:], {}))


@function("asyncio.wait_for asyncio.shield asyncio.wrap_future")
def _awaitable(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.argument(arguments, 0)


@function("asyncio.create_task asyncio.ensure_future asyncio.run_coroutine_threadsafe")
def _task(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    given = v.argument(arguments, 0)
    return given if type(given) is v.Model else spawn(m, partial(m.force, given))


method(Unknown, "create_task")(lambda m, _, given, __: _task(m, given, {}))
method(Unknown, "run_until_complete")(lambda m, _, given, __: _run(m, given, {}))


@function("asyncio.gather")
def _gather(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    tasks = [_task(m, [given], {}) for given in arguments]

    def results() -> Value:
        if keywords.get("return_exceptions") is not True:
            return v.List(m.epoch, [m.force(task) for task in tasks])
        return v.List(
            m.epoch, [m.each(task.slots.get("outcome"), lambda one: getattr(one, "error", one)) for task in tasks]
        )

    return v.Pending(results)


@function("asyncio.as_completed concurrent.futures.as_completed")
def _as_completed(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.listed(v.argument(arguments, 0))


@function("asyncio.wait concurrent.futures.wait")
def _wait(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    tasks = [_task(m, [given], {}) for given in m.items_of(v.argument(arguments, 0))[0]]
    waiting = [task for task in tasks if task.slots.get("outcome") is _WAITING and "is_task" in task.slots]
    return v.List(m.epoch, [task for task in tasks if task not in waiting], "set"), v.List(m.epoch, waiting, "set")


@function("asyncio.to_thread anyio.to_thread.run_sync trio.to_thread.run_sync")
def _in_thread(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Pending(lambda: m.call(v.argument(arguments, 0), arguments[1:], keywords))


@method(Unknown, "submit start_soon call_soon call_soon_threadsafe apply_async")
def _submit(m: Machine, pool: Value, arguments: list[Value], keywords: Keywords) -> Value:
    is_code = type(v.argument(arguments, 0)) in (v.Function, v.Bound, v.Partial, v.Native, v.Library, v.Either, Unknown)
    return spawn(m, lambda: m.force(m.call(arguments[0], arguments[1:], keywords))) if is_code else MISSING


@method(Unknown, "run_in_executor")
def _in_executor(m: Machine, loop: Value, arguments: list[Value], keywords: Keywords) -> Value:
    return _submit(m, loop, arguments[1:], {})


@method(Unknown, "map")
def _map_in_pool(m: Machine, pool: Value, arguments: list[Value], keywords: Keywords) -> Value:
    return m.listed(mapped(m, arguments, {})) if len(arguments) > 1 else MISSING


@function("threading.Thread multiprocessing.Process")
def _thread(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Model(m.epoch, {"start": _start, "is_alive": lambda *_: False}, **keywords)


@method(v.Instance, "start")
def _start(m: Machine, thread: Value, arguments: list[Value], keywords: Keywords) -> Value:
    if type(thread) is v.Instance and thread.kind.find("run") is not MISSING:
        return spawn(m, lambda: m.call(m.attribute(thread, "run"), [], {}))
    given, more = m.items_of(thread.slots.get("args", ()))[0], m.table([thread.slots.get("kwargs")]).known()
    target = thread.slots.get("target")
    if m.only_draws(target, list(given)):
        return None
    m.daemons += (is_daemon := thread.slots.get("daemon") is True)
    try:
        return spawn(m, lambda: m.call(target, list(given), more))
    finally:
        m.daemons -= is_daemon


def _put(m: Machine, queue: v.Model, arguments: list[Value], keywords: Keywords) -> None:
    """A worker that waits for the queue starts over, which suits one that takes an item in each round."""
    m.add(queue.slots["items"], v.argument(arguments, 0))
    worker = queue.slots.get("worker")
    if worker and not any(step is worker for step, _ in m.tasks):
        spawn(m, worker)


def _get(m: Machine, queue: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    items = queue.slots["items"]

    def wait() -> Value:
        if m.tasks and (m.frame.jumps or not m.flow.stage) and not m.reach.is_policy(m.frame.routine):
            m.store(queue, "worker", m.tasks[-1][0])
            _suspend(m)
        return user.ask(m, "a queue", is_text=False) if m.flow.stage else user.typed(m)

    return m.choose(m.split(items.slots[ITEMS]), lambda: m.call_method(items, "popleft", [], {}), wait)


def _get_at_once(m: Machine, queue: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    return m.choose(m.split(queue.slots["items"]), lambda: _get(m, queue, [], {}), partial(m.throw, "Empty"))


_QUEUE: dict[str, Method] = {
    "put": _put,
    "put_nowait": _put,
    "get": _get,
    "get_nowait": _get_at_once,
    "empty": lambda m, queue, *_: m.negated(queue.slots["items"]),
}


@function("asyncio.Queue queue.Queue queue.SimpleQueue")
def _queue(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Model(m.epoch, _QUEUE, items=v.List(m.epoch))


def _wait_for_event(m: Machine, event: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    routine = m.frame.routine
    if event.slots["state"] is not False:
        return True
    timeout = v.argument(arguments, 0, keywords, "timeout")
    is_pause = type(timeout) in (int, float) and timeout <= _LONGEST_PAUSE
    is_for_this_call = event.born >= m.turn_began and routine not in m.reach.routes and not is_pause
    is_for_reply = m.reach.is_policy(routine) or says(routine.name, "waiting") or is_for_this_call
    if m.flow.stage and is_for_reply and not says(routine.outline.qualname, "cancelling"):
        user.ask(m, "an event", is_text=False)
        m.trial.has_waited = m.trial.script.agrees
    elif m.tasks:
        _suspend(m)
    return Unknown()


_EVENT: dict[str, Method] = {
    "set": lambda m, event, *_: m.store(event, "state", True),
    "clear": lambda m, event, *_: m.store(event, "state", False),
    "is_set": lambda m, event, *_: event.slots["state"],
    "wait": lambda m, event, *given: (
        v.Pending(partial(_wait_for_event, m, event, *given))
        if event.slots["is_async"]
        else _wait_for_event(m, event, *given)
    ),
}


@function("threading.Event")
def _event(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Model(m.epoch, _EVENT, state=False, is_async=False)


@function("asyncio.Event anyio.Event")
def _async_event(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Model(m.epoch, _EVENT, state=False, is_async=True)


def _set_variable(m: Machine, variable: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    token = (variable.slots["default"],)
    m.store(variable, "default", v.argument(arguments, 0))
    return token


_VARIABLE: dict[str, Method] = {
    "get": lambda m, variable, given, _: variable.slots["default"] or v.argument(given, 0),
    "set": _set_variable,
    "reset": lambda m, variable, given, _: m.store(variable, "default", m.element(v.argument(given, 0), 0)),
}


@function("contextvars.ContextVar")
def _context_variable(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Model(m.epoch, _VARIABLE, default=keywords.get("default"))


@function("threading.local")
def _thread_local(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Model(m.epoch, {})
