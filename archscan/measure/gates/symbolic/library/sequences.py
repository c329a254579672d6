"""Built-in functions over iterables, with those of itertools and functools."""

import ast
from functools import partial

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.generators import Step
from archscan.measure.gates.symbolic.iteration import Consumer
from archscan.measure.gates.symbolic.library.containers import in_order
from archscan.measure.gates.symbolic.library.registry import FUNCTIONS, Machine, function, method
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, REST, Keywords, Unknown, Value

_USUAL_LENGTH = 40


@function("len")
def _length(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.each(v.argument(arguments, 0), _length_of, m)


def _length_of(value: Value, m: Machine) -> Value:
    kind = type(value)
    if kind in (str, tuple, range):
        return len(value)
    if kind is v.Instance:
        found = value.kind.find("__len__")
        return _length_of(m.as_built_in(value), m) if found is MISSING else m.call(found, [value], {})
    if kind in (v.List, v.Dict) and REST not in value.slots and not m.may_have_changed(value):
        return len(value.slots) if kind is v.Dict else m.each(value.slots[ITEMS], len)
    # A conversation that has only begun is within every limit.
    if not m.flow.stage and kind is Unknown:
        return _USUAL_LENGTH
    length = v.blend([value])
    length.tag = length.tag or v.COMPUTED
    return length


method(v.Stream, "__iter__ __aiter__")(lambda m, stream, *_: stream)


@function("iter aiter")
def _iterator(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    if len(arguments) == 2:
        return v.Stream(lambda consume: m.sample(m.call(arguments[0], [], {}), consume))
    source = v.argument(arguments, 0)
    return source if type(source) in (v.Stream, Unknown) else m.listed(source, "iterator")


@function("next anext")
def _next(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    source = v.argument(arguments, 0)
    exhausted = (lambda: arguments[1]) if len(arguments) > 1 else partial(m.throw, "StopIteration")
    if type(source) is v.List:
        return m.choose(m.split(source.slots[ITEMS]), lambda: m.call_method(source, "popleft", [], {}), exhausted)
    if type(source) is v.Stream and source.frame:
        return _advance(m, source, None, arguments[1:])
    return m.search(source, lambda item: item, exhausted)


def _advance(m: Machine, stream: v.Stream, sent: Value, default: list[Value]) -> Value:
    def result(step: Step) -> Value:
        if step.is_last and not default:
            ending = v.Instance(m.epoch, m.error_class("StopIteration"))
            ending.kind.foreign |= {"StopAsyncIteration"}
            ending.slots["value"] = step.value
            m.throw(ending)
        return default[0] if step.is_last else step.value

    return m.across(m.step(stream, sent), result)


@method(v.Stream, "send asend __next__ __anext__")
def _send(m: Machine, stream: v.Stream, arguments: list[Value], keywords: Keywords) -> Value:
    return _advance(m, stream, v.argument(arguments, 0), []) if stream.frame else _next(m, [stream], {})


@method(v.Stream, "close aclose")
def _close(m: Machine, stream: v.Stream, arguments: list[Value], keywords: Keywords) -> None:
    m.close(stream)


@method(v.Stream, "throw athrow")
def _throw(m: Machine, stream: v.Stream, arguments: list[Value], keywords: Keywords) -> None:
    """The generator is taken not to catch it."""
    m.close(stream)
    m.throw(v.argument(arguments, 0))


def _decisive(stops_on: bool, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def is_wanted(item: Value) -> Value:
        steps = (lambda: stops_on, lambda: MISSING)
        return m.choose(m.split(item), *(steps if stops_on else steps[::-1]))

    return m.search(v.argument(arguments, 0), is_wanted, lambda: not stops_on)


FUNCTIONS.update(any=partial(_decisive, True), all=partial(_decisive, False))


@function("sorted")
def _sorted(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return (
        arguments[0] if type(v.argument(arguments, 0)) is Unknown else in_order(m, v.argument(arguments, 0), keywords)
    )


@function("reversed")
def _reversed(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.element(m.listed(v.argument(arguments, 0)), slice(None, None, -1))


@function("enumerate")
def _enumerate(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def drive(consume: Consumer) -> None:
        count = [v.argument(arguments, 1, keywords, "start") or 0]

        def numbered(item: Value) -> None:
            count.append(m.binary(count[-1], ast.Add, 1))
            consume((Unknown(tag=v.COMPUTED) if m.sampled_since > since else count[-2], item))

        since = m.sampled_since
        m.iterate(v.argument(arguments, 0), numbered)

    return v.Stream(drive)


@function("zip")
def _zip(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    columns = [m.items_of(source) for source in arguments]
    is_open = not all(is_certain for _, is_certain in columns)
    return v.List(m.epoch, zip(*(items for items, _ in columns), strict=False), is_open=is_open)


@function("map")
def mapped(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def drive(consume: Consumer) -> None:
        if len(arguments) == 2:
            m.iterate(arguments[1], lambda item: consume(m.call(arguments[0], [item], {})))
        else:
            m.iterate(_zip(m, arguments[1:], {}), lambda row: consume(m.call(arguments[0], list(row), {})))

    return v.Stream(drive)


@function("filter")
def _filter(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def offer(consume: Consumer, item: Value) -> None:
        truth = item if arguments[0] is None else m.call(arguments[0], [item], {})
        m.choose(m.split(truth), partial(consume, item), lambda: None)

    return v.Stream(lambda consume: m.iterate(v.argument(arguments, 1), partial(offer, consume)))


@function("itertools.chain.from_iterable")
def _flattened(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Stream(lambda consume: m.iterate(v.argument(arguments, 0), lambda source: m.iterate(source, consume)))


@function("itertools.chain")
def _chain(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return _flattened(m, [tuple(arguments)], {})


@function("itertools.islice")
def _leading(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.argument(arguments, 0)


@function("itertools.count")
def _count(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    start = arguments[0] if arguments and type(arguments[0]) is int else 0
    return v.List(m.epoch, range(start, start + 20), "iterator")


@function("itertools.groupby")
def _grouped(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    """Each element is a group of its own."""
    key = v.argument(arguments, 1, keywords, "key")
    single = v.Native(lambda given, _: (m.call(key, given, {}) if key else given[0], v.List(m.epoch, given)))
    return mapped(m, [single, v.argument(arguments, 0)], {})


@function("functools.reduce")
def _reduce(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    total = v.Dict(m.epoch, {"value": arguments[2]} if len(arguments) > 2 else {})

    def take(item: Value) -> None:
        m.store(total, "value", m.call(arguments[0], [total.slots["value"], item], {}) if total.slots else item)

    m.iterate(v.argument(arguments, 1), take)
    return total.slots.get("value")


@function("sum")
def _sum(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    add = v.Native(lambda given, _: m.binary(given[0], ast.Add, given[1]))
    return _reduce(m, [add, v.argument(arguments, 0), arguments[1] if len(arguments) > 1 else 0], {})


def _extreme(at: int, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    items, is_certain = m.items_of(arguments[0] if len(arguments) == 1 else tuple(arguments))
    if not items:
        return keywords.get("default", Unknown())
    if is_certain and ("key" in keywords or all(type(m.plain(item)) is int for item in items)):
        return in_order(m, items, keywords).slots[ITEMS][at]
    return m.any_of(items) if all(type(item) is v.Instance for item in items) else v.blend(items)


FUNCTIONS.update(min=partial(_extreme, 0), max=partial(_extreme, -1))
