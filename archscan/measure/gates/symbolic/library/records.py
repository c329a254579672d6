"""Dataclasses, named tuples, attrs and pydantic, and the built-in conversions."""

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.classes import FIELD
from archscan.measure.gates.symbolic.library.registry import FUNCTIONS, Machine, function, method
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value


@function("dataclasses.dataclass attr.s attr.define attrs.define attrs.frozen pydantic.dataclasses.dataclass")
def _dataclass(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    if not arguments:
        return v.Native(lambda given, _: _dataclass(m, given[:1] or [None], {}))
    if type(arguments[0]) is v.Class:
        arguments[0].is_record = True
    return arguments[0]


@function("dataclasses.field pydantic.Field pydantic.PrivateAttr attrs.field attr.ib msgspec.field")
def _field(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    default = {"default": arguments[0]} if arguments and arguments[0] is not ... else {}
    return v.Dict(m.epoch, {FIELD: True, **default, **keywords})


@function("collections.namedtuple")
def _named_tuple(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    name, listed = v.argument(arguments, 0), v.argument(arguments, 1)
    fields = listed.replace(",", " ").split() if type(listed) is str else list(m.items_of(listed)[0])
    defaults = dict(zip(fields[::-1], m.items_of(keywords.get("defaults", ()))[0][::-1], strict=False))
    return m.complete_class(v.Class(m.epoch, str(name), defaults), [m.library("NamedTuple")], fields, {})


@function("enum.Enum enum.StrEnum")
def _enumeration(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    listed = v.argument(arguments, 1)
    names = listed.replace(",", " ").split() if type(listed) is str else m.items_of(listed)[0]
    members = listed.known() if type(listed) is v.Dict else {name: at + 1 for at, name in enumerate(names)}
    kind = v.Class(m.epoch, "Enum", {name: value for name, value in members.items() if type(name) is str})
    return m.complete_class(kind, [m.library("Enum")], [], {})


@function("dataclasses.fields")
def _fields(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    kind = getattr(v.argument(arguments, 0), "kind", v.argument(arguments, 0))
    return tuple(v.Model(m.epoch, {}, name=name) for name in kind.fields) if type(kind) is v.Class else MISSING


@method(v.Instance, "_replace model_copy copy")
def _changed(m: Machine, record: Value, arguments: list[Value], keywords: Keywords) -> Value:
    if type(record) is not v.Instance:
        return m.call_method(record, "copy", [], {}) if type(record) in (v.List, v.Dict) else record
    copy = v.Instance(m.epoch, record.kind)
    changes = m.table([keywords["update"]]).known() if "update" in keywords else keywords
    copy.slots, copy.backing = record.slots | changes, record.backing
    return copy


@function("dataclasses.replace attrs.evolve copy.replace copy.copy")
def _copy(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.each(v.argument(arguments, 0), lambda one: _changed(m, one, [], keywords))


@function("copy.deepcopy")
def _deep_copy(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    """Only as deep as settings are nested."""
    copy = _copy(m, arguments[:1], {})
    for key, held in list(copy.slots.items()) if type(copy) is v.Dict else ():
        m.store(copy, key, _copy(m, [held], {}) if type(held) in (v.List, v.Dict) else held)
    return copy


@method(v.Instance, "model_dump dict _asdict model_dump_json")
def _as_table(m: Machine, record: Value, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Dict(m.epoch, dict(record.slots)) if type(record) is v.Instance else record


FUNCTIONS["dataclasses.asdict"] = lambda m, given, _: _as_table(m, v.argument(given, 0), [], {})


@method(v.Class, "model_validate model_validate_json parse_obj parse_raw model_construct")
def _validate(m: Machine, kind: v.Class, arguments: list[Value], keywords: Keywords) -> Value:
    table = m.table([FUNCTIONS["json.loads"](m, arguments, {})] if arguments else [])
    given = {v.SPREAD if key is v.REST else key: held for key, held in table.slots.items()}
    return m.construct(kind, [], given if arguments else keywords)


@function("str repr os.fspath bytes format")
def _text(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.as_text(arguments[0]) if arguments else ""


@function("bool")
def _truth(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.truth(v.argument(arguments, 0))


FUNCTIONS["print"] = lambda *_: None


@function("id hash")
def _identity(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    given = v.argument(arguments, 0)
    return given if isinstance(given, v.Holder) else Unknown(is_true=True)
