"""Lists, sets, dictionaries and tuples: their constructors and methods."""

from collections.abc import Callable
from functools import partial

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.attributes import declared
from archscan.measure.gates.symbolic.library.registry import FUNCTIONS, METHODS, Machine, function, method
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, REST, Keywords, Unknown, Value


def _collect(kind: str, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    source = arguments[0] if arguments else ()
    if type(source) is Unknown:
        return source
    listed = m.listed(source, kind)
    return listed.slots[ITEMS] if kind == "tuple" and REST not in listed.slots else listed


_KINDS = {"list": "list", "tuple": "tuple", "set": "set", "frozenset": "set", "collections.deque": "list"}
FUNCTIONS.update({name: partial(_collect, kind) for name, kind in _KINDS.items()})


@function("dict collections.OrderedDict collections.Counter types.MappingProxyType")
def _dictionary(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    if arguments and type(arguments[0]) is Unknown and not keywords:
        return arguments[0]
    return m.table([*arguments, m.keyword_table(keywords)])


@function("collections.Counter")
def _counter(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return MISSING if arguments else v.Dict(m.epoch, {}, v.Native(lambda *_: 0))


@function("collections.defaultdict")
def _default_dictionary(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.table(arguments[1:], v.Dict(m.epoch, {}, v.argument(arguments, 0)))


@function("collections.ChainMap")
def _chain_map(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.table(arguments[::-1])


@function("dict.fromkeys")
def _from_keys(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    table = v.Dict(m.epoch, {})
    m.iterate(v.argument(arguments, 0), lambda key: m.set_element(table, key, v.argument(arguments, 1)))
    return table


@function("types.SimpleNamespace argparse.Namespace")
def _namespace(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    record = m.keyword_table(keywords)
    record.is_record = True
    return record


@method(v.List, "append add insert appendleft")
def _append(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> None:
    if len(arguments) == 2:
        m.set_element(listed, slice(arguments[0], arguments[0]), v.List(m.epoch, arguments[1:]))
    else:
        m.add(listed, v.argument(arguments, 0))


@method(v.List, "appendleft")
def _prepend(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> None:
    m.add(listed, v.argument(arguments, 0), at_front=True)


@method(v.List, "extend update")
def _extend(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> None:
    for source in arguments:
        m.extend(listed, source)


@method(v.List, "pop")
def _pop(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> Value:
    at = arguments[0] if arguments else -1
    item = m.element(listed, at)
    m.set_element(listed, at, MISSING)
    return item


@method(v.List, "popleft")
def _pop_first(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> Value:
    return _pop(m, listed, [0], {})


@method(v.List, "remove discard")
def _remove(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> None:
    def without(items: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(item for item in items if m.equals(item, v.argument(arguments, 0)) is not True)

    m.store(listed, ITEMS, m.each(listed.slots[ITEMS], without))


@method(v.List, "clear")
def _clear(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> None:
    m.store(listed, ITEMS, ())
    m.store(listed, REST, MISSING)


@method(v.List, "copy")
def _copy_list(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> Value:
    return m.listed(listed, listed.kind)


@method(v.List, "reverse")
def _reverse(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> None:
    m.store(listed, ITEMS, m.each(listed.slots[ITEMS], lambda items: items[::-1]))


@method(v.List, "sort")
def _sort(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> None:
    m.store(listed, ITEMS, in_order(m, listed, keywords).slots[ITEMS])


def in_order(m: Machine, source: Value, keywords: Keywords) -> v.List:
    """The order is kept where the keys are not constants."""
    listed = m.listed(source)
    items = listed.slots[ITEMS]
    if type(items) is tuple and len(items) > 1:
        key = keywords.get("key")
        keys = [m.plain(m.call(key, [item], {}) if key else item) for item in items]
        keys = [one[0] if type(one) is tuple and one else one for one in keys]
        if {type(one) for one in keys} in ({str}, {int}, {bool}):
            order = sorted(range(len(items)), key=keys.__getitem__, reverse=keywords.get("reverse") is True)
            m.store(listed, ITEMS, tuple(items[at] for at in order))
    return listed


@method(v.List, "index")
@method(tuple, "index")
def _index(m: Machine, listed: Value, arguments: list[Value], keywords: Keywords) -> Value:
    truths = [m.equals(item, v.argument(arguments, 0)) for item in m.items_of(listed)[0]]
    return next((at for at, truth in enumerate(truths) if truth is True), v.blend(arguments))


def _set_operation(name: str, m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> Value:
    for other in arguments:
        listed = m.combined(listed, name, other)
    return listed


_OPERATIONS = {"union": "or", "intersection": "and", "difference": "sub"}
METHODS[v.List].update({name: partial(_set_operation, sign) for name, sign in _OPERATIONS.items()})


@method(v.List, "isdisjoint")
def _is_disjoint(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> Value:
    return m.negated(_set_operation("and", m, listed, arguments, {}))


@method(v.List, "issubset")
def _is_subset(m: Machine, listed: v.List, arguments: list[Value], keywords: Keywords) -> Value:
    return m.negated(_set_operation("sub", m, listed, arguments, {}))


@method(v.Dict, "get")
@method(Unknown, "get pop setdefault")
def _get(m: Machine, table: Value, arguments: list[Value], keywords: Keywords) -> Value:
    is_lookup = arguments and (type(table) is v.Dict or table.name.startswith("?") or table.origin)
    return m.element(table, arguments[0], v.argument(arguments, 1)) if is_lookup else MISSING


@method(v.Dict, "pop")
def _take(m: Machine, table: v.Dict, arguments: list[Value], keywords: Keywords) -> Value:
    found = m.element(table, *arguments[:2] or [None])
    m.set_element(table, v.argument(arguments, 0), MISSING)
    return found


@method(v.Dict, "setdefault")
def _set_default(m: Machine, table: v.Dict, arguments: list[Value], keywords: Keywords) -> Value:
    key = m.key_of(v.argument(arguments, 0))
    if key not in table.slots:
        m.put(table, key, v.argument(arguments, 1))
    return table.slots[key]


@method(v.Dict, "update")
def _update(m: Machine, table: v.Dict, arguments: list[Value], keywords: Keywords) -> None:
    m.table([*arguments, m.keyword_table(keywords)], table)


@method(v.Dict, "copy")
def _copy_table(m: Machine, table: v.Dict, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Dict(m.epoch, dict(table.slots), table.factory)


@method(v.Dict, "clear")
def _empty(m: Machine, table: v.Dict, arguments: list[Value], keywords: Keywords) -> None:
    for key in list(table.slots):
        m.store(table, key, MISSING)


def _view(pick: Callable[[Value, Value], Value], m: Machine, table: Value, *_: Value) -> Value:
    if type(table) is Unknown and declared(table):
        return v.List(m.epoch, [pick(key, m.part_of(table, key)) for key in declared(table)])
    if type(table) is Unknown:
        key = v.blend([table])
        key.tag = key.tag or v.COMPUTED
        return v.List(m.epoch, [pick(key, v.blend([table]))], is_open=True)
    entries = table.slots or ({REST: m.kept_state([])} if m.may_have_changed(table) else {})
    items = [pick(v.blend([held]) if key is REST else key, held) for key, held in entries.items()]
    return v.List(m.epoch, items, is_open=REST in entries)


_VIEWS: dict[str, Callable[[Value, Value], Value]] = {
    "keys": lambda key, _: key,
    "values": lambda _, held: held,
    "items": lambda key, held: (key, held),
}
for _kind in (v.Dict, Unknown):
    METHODS[_kind].update({name: partial(_view, pick) for name, pick in _VIEWS.items()})
