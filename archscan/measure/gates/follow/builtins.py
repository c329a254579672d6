"""Built-in functions, and the methods of strings and containers."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.lookups import Lookups
from archscan.measure.gates.follow.machine import Keywords
from archscan.measure.gates.vocabulary import kinds_of, says
from archscan.model import body as b

_KEEPS_TEXT = frozenset({"strip", "lower", "casefold", "trim", "toLowerCase", "as_str", "to_string", "clone", "unwrap"})
_OF_TEXT = _KEEPS_TEXT | {"startswith", "startsWith", "replace"}
_TEXTS = (v.Const, v.Answer, v.Chosen)
_RECORD = "<record>"
_CALLABLE = (v.Function, v.Partial)


class Builtins(Lookups):
    def force(self, value: v.Value) -> v.Value:
        """Await it, if it is a coroutine or promise."""
        if isinstance(value, v.Pending):
            return self.force(value.force())
        if isinstance(value, v.Either) and any(isinstance(option.value, v.Pending) for option in value.options):
            start = self.point()
            ways = []
            for held, passed, _ in value.options:
                point = start._replace(flow=start.flow._replace(passed=start.flow.passed.add(passed)))
                ways += self.attempt(point, partial(self.force, held))
            return self.merge(ways)
        return value

    def builtin_method(self, base: v.Value, name: str, arguments: Sequence[v.Value], spelled: str) -> v.Value | None:
        """The result of a method of a string or container; None if this is not one that matters."""
        first = arguments[0] if arguments else None
        if isinstance(base, v.Either) and name in _OF_TEXT and all(isinstance(o.value, _TEXTS) for o in base.options):
            return self.each(base, lambda one: self.builtin_method(one, name, arguments, spelled) or v.blend([one]))
        if name in ("union", "difference") and isinstance(base, v.Items):
            return combined("|" if name == "union" else "-", [base, *arguments])
        if name in _KEEPS_TEXT and isinstance(base, v.Chosen | v.Answer | v.Const):
            text = v.text_of(base)
            return v.Const(text.lower(), getattr(base, "own", False)) if text and "lower" in name.lower() else base
        if first is None:
            return self._view(base, name)
        if (name == "get" and not isinstance(base, v.Items)) or (name == "pop" and isinstance(base, v.Unknown)):
            return self.element(base, first, spelled, arguments[1] if len(arguments) > 1 else v.NONE)
        if name in ("has", "includes", "contains"):
            return self.contains(base, first)
        if name in ("startswith", "startsWith", "starts_with", "endswith"):
            return self._starts(self.concrete(base), first, at_end=name == "endswith")
        if name in ("removeprefix", "removesuffix", "replace") and (text := v.text_of(base)):
            texts = [v.text_of(argument) for argument in arguments[:2]]
            return (
                v.Const(getattr(text, name)(*texts))
                if None not in texts and len(texts) == 1 + (name == "replace")
                else None
            )
        if name in ("replace", "removeprefix") and isinstance(base, v.Chosen) and base.is_name:
            return base
        if name == "bind" and isinstance(base, _CALLABLE):
            return base
        if name in ("find", "filter", "map", "flatMap", "forEach", "some", "every", "then") and isinstance(
            first, _CALLABLE
        ):
            return self._with_callback(base, name, first)
        return None

    def _view(self, base: v.Value, name: str) -> v.Value | None:
        if not isinstance(base, v.Table) or name not in ("items", "entries", "values", "keys"):
            return base if name == "copy" and isinstance(base, v.Table | v.Items) else None
        keys, values = tuple(map(v.Const, base.entries)), tuple(base.entries.values())
        pairs = tuple(map(v.Items, zip(keys, values, strict=True)))
        return v.Items(keys if name == "keys" else values if name == "values" else pairs, base.complete)

    def _starts(self, base: v.Value, prefix: v.Value, *, at_end: bool) -> v.Value | None:
        if isinstance(base, v.Answer):
            return self.contains(prefix if isinstance(prefix, v.Items) else v.Items((prefix,)), base)
        texts = tuple(v.text_of(leaf) or "\0" for leaf in v.leaves([prefix]))
        if isinstance(base, v.Const) and isinstance(base.value, str) and "\0" not in texts:
            return v.Const(base.value.endswith(texts) if at_end else base.value.startswith(texts), base.own)
        return None

    def _with_callback(self, base: v.Value, name: str, callback: v.Value) -> v.Value:
        if name == "then":
            result = self.call(callback, [self.force(base)], {})
            return v.Pending(lambda: result)
        if name == "map" and isinstance(base, v.Items) and base.complete and not self.in_tool:
            return v.Items(tuple(self.call(callback, [item], {}) for item in base.items))
        result = self.force(self.call(callback, [v.blend([base])], {}))
        if name == "find" and not self.in_tool and not self.is_aside:
            if isinstance(base, v.Items) and self.run.tool is None and _compares_names(callback):
                site = self.here("searches the tools by name")
                self.run.found += (
                    (text, item, site) for item in base.items if (text := v.text_of(self.member(item, "name")))
                )
            return v.ENTRY if _compares_names(callback) else v.blend([base])
        return result if name in ("some", "every") else v.blend([base, result])

    def builtin_function(self, name: str, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value | None:
        first = arguments[0] if arguments else None
        if name in ("dict", "Map", "collections.OrderedDict", "types.SimpleNamespace", "Object.fromEntries"):
            return _table(first, keywords)
        if "makes_error" in kinds_of(name):
            return v.Items((v.Const("error"), *arguments))
        if name == "globals":
            return v.Module(self.analysis.imports.namespace_of(self.frame.routine.path))
        if name == "dataclasses.field":
            return keywords.get("default", v.UNKNOWN)
        if first is None:
            return v.Items(()) if name in ("set", "list", "frozenset") else None
        if name == "getattr" and len(arguments) > 1:
            return self.attribute_by_name(first, arguments[1], arguments[2] if len(arguments) > 2 else None)
        if (
            name == "setattr"
            and len(arguments) == 3
            and isinstance(first, v.Function)
            and (key := v.text_of(arguments[1]))
        ):
            first.attributes[key] = arguments[2]
            return v.NONE
        if name == "reversed" and isinstance(first, v.Items):
            return v.Items(first.items[::-1], first.complete)
        if name == "type" and len(arguments) == 1 and isinstance(first, v.Object):
            return v.Class(first.type)
        if name == "isinstance" and len(arguments) == 2:
            return self.each(first, partial(self._is_a, arguments[1]))
        if name in ("functools.partial", "functools.partialmethod"):
            return v.Partial(first, tuple(arguments[1:]), keywords)
        if name == "map" and len(arguments) > 1 and isinstance(first, _CALLABLE):
            return v.Items((self.force(self.call(first, [v.blend(arguments[1:])], {})),), complete=False)
        if name in ("any", "all", "next") and isinstance(first, v.Items) and first.items:
            return self._fold(name, first)
        if name in ("dir", "inspect.getmembers") and (members := self.functions_of(first)):
            pairs = (v.Items((v.Const(key), self.member(first, key))) for key in members)
            return v.Items(tuple(map(v.Const, members)) if name == "dir" else tuple(pairs))
        if name in ("set", "frozenset", "list", "tuple") and isinstance(first, v.Table):
            return self._view(first, "keys")
        if name == "re.sub" and isinstance(arguments[-1], v.Chosen):
            return arguments[-1]  # It tidies the name.
        if name == "len" and isinstance(first, v.Items) and first.complete and first.items:
            return v.Const(len(first.items))
        if name == "collections.namedtuple" and len(arguments) == 2:
            fields = " ".join(v.text_of(leaf) or "" for leaf in v.leaves(arguments[1:])).replace(",", " ").split()
            return v.Partial(v.Unknown(_RECORD), (v.Items(tuple(map(v.Const, fields))),), {})
        if name == _RECORD and isinstance(first, v.Items):
            return v.Table(dict(zip(map(v.text_of, first.items), arguments[1:], strict=False)) | keywords)
        if name in ("dataclasses.replace", "copy.replace"):
            return self.each(
                first, lambda one: replace(one, fields=one.fields | keywords) if isinstance(one, v.Object) else one
            )
        if name in ("bool", "Boolean", "typing.cast"):
            return arguments[-1]
        if name == "strings.EqualFold" and len(arguments) == 2:
            return self.equals(first, arguments[1])
        if name in ("slices.Contains", "strings.HasPrefix") and len(arguments) == 2:
            method = "contains" if name.startswith("slices") else "startswith"
            return self.builtin_method(first, method, arguments[1:], "")
        return None

    def _is_a(self, kinds: v.Value, value: v.Value) -> v.Value:
        if not isinstance(value, v.Chosen | v.Handler) or (isinstance(value, v.Chosen) and value.is_name):
            return _is_instance(value, kinds)
        if self.run.tool is None:
            return v.Handler(v.UNKNOWN)
        result = _is_instance(value.value if isinstance(value, v.Handler) else self.run.tool.value or v.UNKNOWN, kinds)
        return v.Const(result.value, own=True) if isinstance(result, v.Const) else result

    def _fold(self, name: str, listed: v.Items) -> v.Value:
        decisive = [item for item in listed.items if isinstance(item, v.Const) and bool(item.value) == (name == "any")]
        if name != "next" and listed.complete and decisive:
            return decisive[0]
        value = listed.items[0] if name == "next" and listed.complete else v.any_of(listed.items)
        return v.blend([value]) if isinstance(value, v.Const) and not listed.complete else value


def combined(sign: str, operands: Sequence[v.Value]) -> v.Value:
    """Lists or sets joined, or with some elements taken away."""
    first, *others = (part if isinstance(part, v.Items) else v.Items((part,), complete=False) for part in operands)
    items = tuple(item for part in others for item in part.items)
    complete = first.complete and all(part.complete for part in others)
    if sign != "-":
        return v.Items(first.items + items, complete)
    gone = set(map(v.text_of, items)) - {None}
    return (
        v.Items(tuple(item for item in first.items if v.text_of(item) not in gone), complete) if complete else v.UNKNOWN
    )


def _compares_names(callback: v.Value) -> bool:
    literal = callback.literal if isinstance(callback, v.Function) else None
    nodes = b.walk(literal.statements) if literal else ()
    return any(isinstance(node, b.Attribute) and node.name.lower().endswith("name") for node in nodes)


def _table(source: v.Value | None, keywords: Keywords) -> v.Value:
    entries: dict[object, v.Value] = dict(source.entries) if isinstance(source, v.Table) else {}
    pairs = [pair.items for pair in getattr(source, "items", ()) if isinstance(pair, v.Items) and len(pair.items) == 2]
    entries.update((key.value, value) for key, value in pairs if isinstance(key, v.Const))
    if source is not None and not entries:
        return v.blend([source])
    return v.Table({**entries, **keywords}, getattr(source, "complete", True))


def _is_instance(value: v.Value, kinds: v.Value) -> v.Value:
    # An error, and a Rust variant with a payload, are lists that start with their tag.
    tag = "error" if isinstance(kinds, v.Unknown) and kinds.name == "Err" else v.text_of(kinds)
    if isinstance(value, v.Answer):
        name = tag or (kinds.type.name if isinstance(kinds, v.Class) else "")
        # Unless the type itself means yes, a reply of another type is not the refusal that is looked for.
        agrees = says(name, "granting") or (
            says(name, "ruling") and not says(name, "refusing") and "Result" not in name
        )
        return v.UNKNOWN if tag == "error" else v.verdict(value, agrees_if=agrees)
    if tag and isinstance(value, v.Items):
        return v.Const(bool(value.items) and v.text_of(value.items[0]) == tag)
    if tag:
        return v.UNKNOWN if isinstance(value, v.Unknown) else v.FALSE
    wanted = [leaf.type for leaf in v.leaves([kinds]) if isinstance(leaf, v.Class)]
    if isinstance(value, v.Object) and wanted:
        is_one = any(kind in value.type.lineage() for kind in wanted)
        return v.Const(is_one) if is_one or value.built else v.UNKNOWN
    if isinstance(value, v.Const) and (wanted or value.value is None):
        return v.FALSE
    return v.blend([value])
