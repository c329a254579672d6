"""The command line and the environment, as a user who changes no setting would leave them."""

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library.registry import Machine, Method, function
from archscan.measure.gates.symbolic.library.user import TASK
from archscan.measure.gates.symbolic.values import Keywords, Unknown, Value
from archscan.measure.gates.vocabulary import says, words_of

_SET, _ADDRESS, _MODEL = "1", "https://model.invalid/v1", "openai/model"
_FLAGS = {"store_true": False, "store_false": True, "count": 0}


def setting() -> Unknown:
    return Unknown(tag=v.SETTING)


def _unset(m: Machine, name: str, default: Value) -> Value:
    """What a harness cannot start without, such as a key, is there."""
    if m.is_open:
        return setting()
    if m.is_prompted and says(name, "task") and not default:
        return TASK
    if default or not says(name, "credential") or says(name, "setting"):
        return default
    return _ADDRESS if says(name, "address") else _MODEL if "model" in words_of(name) else _SET


@function("os.getenv")
def _variable(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    name, default = v.argument(arguments, 0), v.argument(arguments, 1, keywords, "default")
    return _unset(m, name, default) if type(name) is str else default


@function("sys.exit exit quit os._exit")
def _exit(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    m.throw("SystemExit")


@function("sys.stdout.isatty os.isatty")
def _is_terminal(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return setting() if m.is_open else True


def command_line(m: Machine) -> Value:
    return setting() if m.is_open else v.List(m.epoch, ["<program>", TASK][: 1 + m.is_prompted])


def _option(m: Machine, flags: list[Value], keywords: Keywords) -> tuple[str, Value]:
    """The name and value of an option of argparse or click."""
    spellings = [flag.partition("/")[0] for flag in flags if type(flag) is str] or [""]
    plain = [spelling for spelling in spellings if not spelling.startswith("-")]
    name = keywords.get("dest") or (plain or [s for s in spellings if s.startswith("--")] or spellings)[0]
    name, count = str(name).lstrip("-").replace("-", "_"), keywords.get("nargs")
    is_positional, is_many = spellings == plain, count in ("*", "+", -1) or type(count) is v.Library
    default = keywords.get("default", _FLAGS.get(str(keywords.get("action")), () if keywords.get("multiple") else None))
    is_optional = count in ("?", "*", -1) or "default" in keywords or keywords.get("required") is False
    if m.is_open:
        return name, setting()
    if keywords.get("required") is True or (is_positional and (not is_optional or (m.is_prompted and not default))):
        choices = keywords.get("choices")
        value = m.element(m.listed(choices), 0) if choices else TASK
    elif is_positional and is_many:
        return name, default or v.List(m.epoch)
    else:
        is_flag = keywords.get("is_flag") or type(default) is bool
        value = bool(default) if is_flag else _unset(m, name, default)
    kind = keywords.get("type")
    if type(value) is str and (type(kind) in (v.Function, v.Class) or getattr(kind, "name", "") == "pathlib.Path"):
        value = m.call(kind, [value], {})
    return name, v.List(m.epoch, [value]) if is_many and value is not None else value


def _add_argument(m: Machine, parser: v.Model, arguments: list[Value], keywords: Keywords) -> None:
    name, value = _option(m, arguments, keywords)
    if parser.slots["values"].slots.get(name) is None:
        m.store(parser.slots["values"], name, value)


def _add_commands(m: Machine, parser: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    commands = v.Model(m.epoch, {"add_parser": _add_command}, parsers=v.Dict(m.epoch, {}), **keywords)
    m.store(parser, "commands", commands)
    return commands


def _add_command(m: Machine, commands: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    parser = _parser(m, [], keywords)
    m.set_element(commands.slots["parsers"], v.argument(arguments, 0), parser)
    return parser


def _parse(m: Machine, parser: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    values = v.Dict(m.epoch, dict(parser.slots["values"].slots), is_record=True)
    commands = parser.slots.get("commands")
    parsers = commands.slots["parsers"].known() if commands else {}
    if commands and parsers and (m.is_prompted or commands.slots.get("required") is True):
        name = next((name for name in parsers if says(str(name), "conversing")), next(iter(parsers)))
        m.table([_parse(m, parsers[name], [], {})], values)
        m.store(values, commands.slots.get("dest"), name)
    return values


_PARSER: dict[str, Method] = {
    "add_argument": _add_argument,
    "add_argument_group": lambda m, parser, *_: parser,
    "add_mutually_exclusive_group": lambda m, parser, *_: parser,
    "add_subparsers": _add_commands,
    "set_defaults": lambda m, parser, _, given: m.table([m.keyword_table(given)], parser.slots["values"]),
    "parse_args": _parse,
    "parse_known_args": lambda m, parser, *_: (_parse(m, parser, [], {}), v.List(m.epoch)),
    "error": lambda m, *_: m.throw("SystemExit"),
}


@function("argparse.ArgumentParser")
def _parser(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    parents = m.items_of(keywords.get("parents", ()))[0]
    return v.Model(m.epoch, _PARSER, values=m.table(m.attribute(parent, "values") for parent in parents))


@function("click.option click.argument")
def _click_option(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def declare(given: list[Value], _: Keywords) -> Value:
        if type(v.argument(given, 0)) is v.Function:
            name, given[0].defaults[name] = _option(m, arguments, keywords)
        return v.argument(given, 0)

    return v.Native(declare)


@function("typer.Option typer.Argument")
def _typer_option(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    default = arguments[0] if arguments else keywords.get("default", ...)
    return setting() if m.is_open else TASK if default is ... else default


@function("typer.run")
def _typer_run(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.call(v.argument(arguments, 0), [], {})


_ENVIRONMENT: dict[str, Method] = {
    **dict.fromkeys(("get", "pop", "setdefault"), lambda m, _, given, more: _variable(m, given, more)),
    "__getitem__": lambda m, _, given, __: _variable(m, given, {}) or _SET,
    "__contains__": lambda m, _, given, __: m.truth(_variable(m, given, {})),
}


def environment(m: Machine) -> Value:
    return v.Model(m.epoch, _ENVIRONMENT)
