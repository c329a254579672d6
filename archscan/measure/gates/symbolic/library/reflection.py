"""Built-ins and modules that look at, wrap or load the program's own functions and classes."""

import ast
import posixpath
from functools import partial

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.attributes import Super
from archscan.measure.gates.symbolic.library.registry import FUNCTIONS, Machine, function, method
from archscan.measure.gates.symbolic.modules import TREE
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value

_TYPE_NAMES = {str: "str", int: "int", bool: "bool", float: "float", tuple: "tuple", v.List: "list", v.Dict: "dict"}


@function("getattr")
def _get_attribute(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def read(base: Value, name: Value) -> Value:
        if type(name) is not str:
            return _any_attribute(m, base, name, arguments[2:])
        if type(base) is Unknown and len(arguments) > 2 and not base.origin and name.startswith("_"):
            return arguments[2]
        found = m.member(base, name)
        if found is MISSING:
            return arguments[2] if len(arguments) > 2 else m.attribute(base, name)
        for tool in (m.trial.script.tool, m.trial.script.inner):
            if tool and tool in name and type(found) in (v.Bound, v.Function, v.Class):
                m.note_selection(tool)
        return found

    return m.each(v.argument(arguments, 0), lambda base: m.each(m.plain(v.argument(arguments, 1)), partial(read, base)))


def _any_attribute(m: Machine, base: Value, name: Value, default: list[Value]) -> Value:
    prefix = name.text.partition("\0")[0] if type(name) is Unknown else ""
    possible = []
    for known in _names_in(base) if type(name) is Unknown and name.origin else ():
        is_named = m.names_tool(name, known)
        if is_named:
            return m.attribute(base, known)
        if is_named is None and known.startswith(prefix) and (prefix or not known.startswith("_")):
            possible += [found] if type(found := m.attribute(base, known)) in (v.Bound, v.Function) else []
    # Where its values are tools' names, an argument picks nothing else.
    is_name = type(name) is Unknown and m.trial.named and not prefix
    return m.any_of([*([] if is_name else possible), *default]) if possible or default else v.blend([base, name])


def _names_in(base: Value) -> list[str]:
    owners = [base, *base.kind.lineage] if type(base) is v.Instance else getattr(base, "lineage", [base])
    return sorted({name for owner in owners for name in getattr(owner, "slots", ()) if str(name).isidentifier()})


@function("hasattr")
def _has_attribute(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    found = _get_attribute(m, [*arguments[:2], Unknown], {})
    is_vague = type(v.argument(arguments, 0)) is Unknown
    return v.blend(arguments) if is_vague else m.each(found, lambda one: one is not Unknown)


@function("setattr object.__setattr__")
def _set_attribute(m: Machine, arguments: list[Value], keywords: Keywords) -> None:
    if len(arguments) == 3 and type(arguments[1]) is str:
        m.set_attribute(*arguments)


@function("vars")
def _variables(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    holder = arguments[0] if arguments else m.frame
    if isinstance(holder, v.Frame | v.Dict):
        return v.Dict(holder.born, holder.slots)
    return m.attribute(holder, "__dict__")


@function("globals")
def _globals(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return _variables(m, [m.module_of(m.frame)], {})


@function("dir")
def _names(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.List(m.epoch, _names_in(arguments[0])) if isinstance(v.argument(arguments, 0), v.Holder) else MISSING


@function("inspect.getmembers")
def _members(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    base, wanted = v.argument(arguments, 0), v.argument(arguments, 1, keywords, "predicate")
    pairs = ((name, m.attribute(base, name)) for name in _names_in(base))
    return v.List(m.epoch, [pair for pair in pairs if not wanted or m.call(wanted, [pair[1]], {}) is True])


@function("isinstance")
def _is_instance(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.is_instance(v.argument(arguments, 0), v.argument(arguments, 1))


@function("issubclass")
def _is_subclass(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.is_subclass(v.argument(arguments, 0), v.argument(arguments, 1))


def _is_of(kinds: tuple[type, ...], m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    """What a library gave is taken for plain data, and an imported name for anything."""

    def test(value: Value) -> Value:
        is_callable = v.Native in kinds and type(value) is v.Instance and value.kind.find("__call__") is not MISSING
        return is_callable or type(value) in kinds

    return m.each(v.argument(arguments, 0), test)


_PREDICATES = {
    "callable": (v.Function, v.Bound, v.Partial, v.Native, v.Class, v.Library, Unknown),
    "inspect.isfunction": (v.Function,),
    "inspect.ismethod": (v.Bound,),
    "inspect.isroutine": (v.Function, v.Bound),
    "inspect.isclass": (v.Class,),
    "inspect.ismodule": (v.Module,),
    "inspect.isgenerator inspect.isasyncgen": (v.Stream,),
    "inspect.isawaitable inspect.iscoroutine asyncio.iscoroutine": (v.Pending,),
}
FUNCTIONS.update({name: partial(_is_of, kinds) for names, kinds in _PREDICATES.items() for name in names.split()})


def _definition_of(value: Value) -> v.Function | None:
    while type(value) in (v.Bound, v.Partial):
        value = value.function if type(value) is v.Bound else value.callee
    return value if type(value) is v.Function else None


@function("inspect.iscoroutinefunction asyncio.iscoroutinefunction")
def _is_async(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    found = _definition_of(v.argument(arguments, 0))
    return found is not None and m.shape(found).is_async


@function("inspect.isabstract")
def _is_abstract(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    kind = v.argument(arguments, 0)
    members = (kind.find(name) for name in _names_in(kind)) if type(kind) is v.Class else ()
    return any(type(member) is v.Function and "__isabstractmethod__" in member.slots for member in members)


@function("abc.abstractmethod")
def _abstract(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    m.set_attribute(v.argument(arguments, 0), "__isabstractmethod__", True)
    return v.argument(arguments, 0)


@function("inspect.getdoc")
def _documentation(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.attribute(v.argument(arguments, 0), "__doc__")


@function("inspect.signature")
def _signature(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    given = v.argument(arguments, 0)
    found = _definition_of(given)
    while found and type(found.slots.get("__wrapped__")) is v.Function:
        found = found.slots["__wrapped__"]
    if found is None:
        return MISSING
    empty = m.library("inspect.Parameter.empty")
    parameters = {
        name: {
            "name": name,
            "default": found.defaults.get(name, empty),
            "empty": empty,
            "annotation": Unknown(),
            "kind": Unknown(),
        }
        for name in m.shape(found).names[type(given) is v.Bound :]
    }
    table = v.Dict(m.epoch, {name: v.Dict(m.epoch, fields, is_record=True) for name, fields in parameters.items()})
    return v.Model(m.epoch, {}, parameters=table)


@function("type")
def _type(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    if len(arguments) == 3 and type(arguments[0]) is str and type(arguments[2]) is v.Dict:
        kind = v.Class(m.epoch, arguments[0], arguments[2].known(), m.here(""))
        return m.complete_class(kind, list(m.items_of(arguments[1])[0]), [], {})

    def type_of(value: Value) -> Value:
        name = _TYPE_NAMES.get(type(value))
        return value.kind if type(value) is v.Instance else m.library(name) if name else Unknown()

    return m.each(v.argument(arguments, 0), type_of)


@function("object")
def _object(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Instance(m.epoch, v.Class(m.epoch, "object", {}))


@function("super")
def _super(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    if len(arguments) == 2 and type(arguments[0]) is v.Class:
        return Super(*arguments)
    frame: v.Frame | None = m.frame
    while frame and not (frame.function and frame.function.home.made):
        frame = frame.closure
    if frame and frame.function and isinstance(owner := frame.function.home.made, v.Class):
        return Super(owner, frame.slots.get(next(iter(m.shape(frame.function).positional), "")))
    return MISSING


@method(Super, "__init__")
def _initialise(m: Machine, view: Super, arguments: list[Value], keywords: Keywords) -> None:
    if type(view.receiver) is v.Instance:
        m.initialise(view.receiver, arguments, keywords)


@method(Super, "__new__ __call__")
def _allocate(m: Machine, view: Value, arguments: list[Value], keywords: Keywords) -> Value:
    if len(arguments) > 3 and type(arguments[3]) is v.Dict and type(arguments[3].factory) is v.Class:
        return arguments[3].factory  # A metaclass is handed the class that it is taken to make.
    return v.Instance(m.epoch, arguments[0]) if type(v.argument(arguments, 0)) is v.Class else MISSING


FUNCTIONS.update(dict.fromkeys(("object.__new__", "type.__new__"), lambda m, given, _: _allocate(m, None, given, {})))


def _describe(kind: str, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Descriptor(kind, v.argument(arguments, 0))


_DESCRIPTORS = ("property", "staticmethod", "classmethod", "functools.cached_property")
FUNCTIONS.update({name: partial(_describe, name.rpartition(".")[2]) for name in _DESCRIPTORS})


@function("functools.partial")
def _partial(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Partial(v.argument(arguments, 0), arguments[1:], keywords)


@function("functools.partialmethod")
def _partial_method(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def run(given: list[Value], more: Keywords) -> Value:
        return m.call(arguments[0], [*given[:1], *arguments[1:], *given[1:]], keywords | more)

    return v.Descriptor("method", v.Native(run))


@function("functools.update_wrapper")
def _update_wrapper(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    wrapper, wrapped = v.argument(arguments, 0), v.argument(arguments, 1)
    inner = wrapped.function if type(wrapped) is v.Bound else wrapped
    copied = {name: m.attribute(wrapped, name) for name in ("__name__", "__doc__", "__module__")}
    for name, value in (copied | (inner.slots if type(inner) is v.Function else {}) | {"__wrapped__": inner}).items():
        m.set_attribute(wrapper, name, value)
    return wrapper


@function("functools.wraps")
def _wraps(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Native(lambda given, _: _update_wrapper(m, [*given[:1], *arguments[:1]], {}))


def _by_type(position: int, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    """`singledispatch`, which picks by the type of the argument at `position`."""
    variants = v.Dict(m.epoch, {})

    def register(given: list[Value], _: Keywords) -> Value:
        if type(given[0]) is not v.Function:
            return v.Native(lambda inner, _: m.store(variants, given[0], inner[0]) or inner[0])  # type: ignore[func-returns-value]
        annotation = given[0].node.args.args[position].annotation
        for kind in v.leaves([m.evaluate(annotation)]) if annotation else ():
            m.store(variants, kind, given[0])
        return given[0]

    def run(given: list[Value], more: Keywords) -> Value:
        lineage = getattr(getattr(v.argument(given, position), "kind", None), "lineage", ())
        return m.call(next((variants.slots[k] for k in lineage if k in variants.slots), arguments[0]), given, more)

    dispatcher = v.Partial(v.Native(run))
    dispatcher.slots["register"] = v.Native(register)
    return v.Descriptor("method", dispatcher) if position else dispatcher


FUNCTIONS.update(
    {"functools.singledispatch": partial(_by_type, 0), "functools.singledispatchmethod": partial(_by_type, 1)}
)


@function("contextlib.contextmanager contextlib.asynccontextmanager")
def _context_manager(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def surround(given: list[Value], more: Keywords, block: Value) -> None:
        stream = m.call(arguments[0], given, more)
        if type(stream) is v.Stream:
            m.around_generator(stream, block)
        else:
            block(stream)

    return v.Descriptor("method", v.Native(lambda given, more: v.Manager(partial(surround, given, more))))


@function("contextlib.suppress")
def _suppress(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    def surround(block: Value) -> None:
        ways, thrown = m.caught(partial(block, None))
        for way in thrown:
            (m.thrown if m.is_instance(way.value, tuple(arguments)) is False else ways).append(way)
        m.merge(ways)

    return v.Manager(surround)


@function("contextlib.nullcontext contextlib.closing contextlib.aclosing")
def _plain_context(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Manager(lambda block: block(v.argument(arguments, 0)))


@method(Unknown, "enter_context enter_async_context")
def _enter(m: Machine, stack: Value, arguments: list[Value], keywords: Keywords) -> Value:
    entered = v.Dict(m.epoch, {})
    m.across(v.argument(arguments, 0), m.surround, lambda value: m.store(entered, "value", value))
    return entered.slots.get("value")


@function("langchain_core.tools.tool langchain.tools.tool langchain.agents.tool")
def _langchain_tool(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    code = next((given for given in arguments if _definition_of(given)), None)
    if code is None:
        return v.Native(lambda given, _: _langchain_tool(m, [*arguments, *given], keywords))
    name = arguments[0] if type(arguments[0]) is str else m.attribute(code, "__name__")
    invoke = v.Native(lambda given, _: m.force(m.call(code, [], {v.SPREAD: v.from_model(given) or Unknown()})))
    tool = v.Instance(m.epoch, v.Class(m.epoch, "tool", {}))
    tool.slots |= {"name": name, "func": code, "invoke": invoke, "ainvoke": invoke, "run": invoke}
    return tool


@function("typing.cast typing.get_args")
def _last(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return arguments[-1] if arguments else None


@function("operator.attrgetter")
def _attribute_getter(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Native(lambda given, _: _get_attribute(m, [*given[:1], *arguments[:1]], {}))


@function("operator.itemgetter")
def _item_getter(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Native(lambda given, _: m.element(v.argument(given, 0), v.argument(arguments, 0)))


@function("operator.methodcaller")
def _method_caller(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return v.Native(
        lambda given, _: m.call(_get_attribute(m, [*given[:1], *arguments[:1]], {}), arguments[1:], keywords)
    )


@function("operator.or_")
def _either(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.binary(v.argument(arguments, 0), ast.BitOr, v.argument(arguments, 1))


@function("importlib.import_module __import__")
def _import(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    name, package = v.argument(arguments, 0), v.argument(arguments, 1, keywords, "package")
    if type(name) is str and name.startswith(".") and type(package) is str and package:
        name = package + name
    return m.import_module(name) if type(name) is str else MISSING


@function("pkgutil.iter_modules pkgutil.walk_packages")
def _modules_in(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    folders = {str(folder).removeprefix(TREE).strip("/") for folder in m.items_of(v.argument(arguments, 0))[0]}
    prefix = v.argument(arguments, 1, keywords, "prefix")
    kind = m.complete_class(
        v.Class(m.epoch, "ModuleInfo", {}), [m.library("NamedTuple")], ["finder", "name", "ispkg"], {}
    )
    found = v.List(m.epoch)
    for path in m.analysis.facts:
        folder, name = posixpath.split(m.namespace_of(path).key)
        if folder in folders and name and path.endswith(".py") and f"{folder}/__init__.py" != path:
            m.add(found, m.construct(kind, [None, m.joined([prefix or "", name]), path.endswith("__init__.py")], {}))
    return found


@function("importlib.util.spec_from_file_location")
def _module_at(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    path = str(v.argument(arguments, 1)).removeprefix(TREE).lstrip("/")
    return v.Model(m.epoch, {}, module=m.load(m.namespace_of(path))) if path in m.analysis.facts else MISSING


@function("importlib.util.module_from_spec")
def _module_of(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    return m.attribute(v.argument(arguments, 0), "module")


def _loaded_module(m: Machine, table: v.Model, arguments: list[Value], keywords: Keywords) -> Value:
    name, own = v.argument(arguments, 0), m.module_of(m.frame)
    return own if name == own.slots["__name__"] else m.import_module(name) if type(name) is str else Unknown()


def loaded_modules(m: Machine) -> Value:
    return v.Model(m.epoch, dict.fromkeys(("__getitem__", "get"), _loaded_module))
