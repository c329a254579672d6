"""Evaluates expressions."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from archscan.measure.gates import values as v
from archscan.measure.gates.flow import Exhausted, Point
from archscan.measure.gates.invocation import Invocation
from archscan.measure.gates.machine import SPREAD, Keywords, Outcome
from archscan.measure.gates.vocabulary import kinds_of, last_name, names, says
from archscan.model import body as b

_TESTS = frozenset({"not", "!=", "not in"})
_ADDS = frozenset({"append", "add", "push", "insert", "extend"})
_MOST_UNROLLED = 80
_ARITHMETIC = {"+": operator.add, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Expressions(Invocation):
    @abstractmethod
    def test(self, node: b.Node) -> tuple[Point | None, Point | None]: ...

    @abstractmethod
    def branch_on(self, value: v.Value, node: b.Node) -> tuple[Outcome | None, Outcome | None]: ...

    def evaluate(self, node: b.Node) -> v.Value:
        self.run.steps += 1
        self.allowance -= 1
        if self.allowance < 0:
            raise Exhausted
        handler = _HANDLERS.get(type(node))
        return handler(self, node) if handler else v.UNKNOWN

    def _values(self, nodes: Sequence[b.Node]) -> tuple[list[v.Value], v.Value | None]:
        """The values of a list of expressions, and a spread among them whose length is unknown."""
        found: list[v.Value] = []
        rest = None
        for node in nodes:
            value = self.evaluate(node.value if isinstance(node, b.Spread) else node)
            if not isinstance(node, b.Spread):
                found.append(value)
            elif isinstance(value, v.Items):
                found += value.items
                rest = rest if value.complete else v.blend([value])
            else:
                rest = value
        return found, rest

    def _items(self, node: b.Items) -> v.Value:
        items, rest = self._values(node.items)
        if rest is None:
            return v.Items(tuple(items))
        return v.Items((rest, *items) if isinstance(node.items[0], b.Spread) else (*items, rest), complete=False)

    def _table(self, node: b.Table) -> v.Value:
        entries: dict[object, v.Value] = {}
        complete = True
        for pair in node.pairs:
            key, value = pair.key and self.evaluate(pair.key), self._value_of(pair)
            if isinstance(key, v.Const):
                entries[key.value] = value
            elif key is None and isinstance(value, v.Table):
                entries |= value.entries
                complete = complete and value.complete
            else:
                entries[len(entries), None], complete = value, False
        return v.Table(entries, complete)

    def _value_of(self, pair: b.Pair) -> v.Value:
        """Descriptions and schemas are most of a tool's declaration, and decide nothing."""
        is_prose = self.is_aside and isinstance(pair.key, b.Const) and pair.key.value in names("prose")
        return v.UNKNOWN if is_prose else self.evaluate(pair.value)

    def _text(self, parts: Sequence[v.Value]) -> v.Value:
        texts = [v.text_of(part) for part in parts]
        if None not in texts:
            return v.Const("".join(filter(None, texts)))
        if (
            isinstance(last := parts[-1], v.Chosen)
            and None not in texts[:-1]
            and " " not in "".join(filter(None, texts))
        ):
            return v.Chosen(prefix="".join(filter(None, texts)) + last.prefix)
        text = v.blend([part for part in parts if not isinstance(part, v.Answer)])
        return v.surely_true(text) if any(texts) else text

    def _attribute(self, node: b.Attribute) -> v.Value:
        base = self.evaluate(node.base)
        self.line, self.holder = node.line, node.base
        if isinstance(base, v.Answer) and says(node.name, "refusing"):
            return v.verdict(base, agrees_if=False)
        return self.member(base, node.name)

    def _index(self, node: b.Index) -> v.Value:
        base, key = self.evaluate(node.base), self.evaluate(node.index)
        self.line, self.holder = node.line, node.base
        base = self._as_registry(base, node.base, key)
        if isinstance(base, v.Module):
            return self.attribute_by_name(base, key, None)
        if isinstance(base, v.Object) and base.type.method("__getitem__"):
            return self.call(self.member(base, "__getitem__"), [key], {})
        if isinstance(base, v.Object) and isinstance(key, v.Chosen) and not base.type.external_bases:
            return self.attribute_by_name(base, key, None)
        return base if isinstance(base, v.Class) else self.element(base, key, b.chain(node.base))

    def _as_registry(self, base: v.Value, node: b.Node, key: v.Value) -> v.Value:
        """A variable that the chosen name is looked up in is worth working out, even if its set-up was skipped."""
        if isinstance(key, v.Chosen) and isinstance(base, v.Unknown) and isinstance(node, b.Name):
            found = self.symbol(self.analysis.symbols.lookup(self.frame.routine, node.name), node.name)
            return found if isinstance(found, v.Table) else base
        return base

    def _slice(self, node: b.Slice) -> v.Value:
        base, start = self.evaluate(node.base), node.start and self.evaluate(node.start)
        text = v.text_of(base)
        if text and node.stop is None and isinstance(start, v.Const) and isinstance(start.value, int):
            return v.Const(text[start.value :])
        return v.blend([base])

    def _operation(self, node: b.Operation) -> v.Value:
        if node.operator in ("and", "or"):
            return self._first_decisive(node)
        if node.operator in _TESTS:
            yes, no = self.test(node)
            own = self.flow.firm and not (yes and no)
            return self.merge([(v.Const(truth, own), way) for truth, way in ((True, yes), (False, no)) if way])
        operands = [self.evaluate(operand) for operand in node.operands]
        self.line = node.line
        if node.operator in ("==", "in") and len(operands) == 2:
            return self.equals(*operands) if node.operator == "==" else self.contains(operands[1], operands[0])
        numbers = [o.value for o in operands if isinstance(o, v.Const) and isinstance(o.value, int | float)]
        if len(numbers) == len(operands) == 2 and node.operator in _ARITHMETIC:
            return v.Const(_ARITHMETIC[node.operator](*numbers), any(getattr(o, "own", False) for o in operands))
        if node.operator == "%" and (text := v.text_of(operands[0])):
            return self._text([v.Const(text.removesuffix("%s")), *operands[1:]])
        if node.operator in ("|", "&") and (combined := _set_operation(node.operator, operands)):
            return combined
        if node.operator in ("+", "|") and all(isinstance(operand, v.Items) for operand in operands[:1]):
            lists = [operand if isinstance(operand, v.Items) else v.Items((operand,), False) for operand in operands]
            return v.Items(tuple(item for part in lists for item in part.items), all(part.complete for part in lists))
        if node.operator == "|":
            flags = " ".join(operand.name for operand in operands if isinstance(operand, v.Unknown))
            return v.blend(operands, "?" + flags.replace(".", " "))
        if node.operator == "/" and v.text_of(operands[-1]) and v.from_model(operands):
            return v.UNKNOWN  # A file of a fixed name, in a folder that the model may name.
        return self._text(operands) if node.operator == "+" else v.blend(operands)

    def _first_decisive(self, node: b.Operation) -> v.Value:
        outcomes: list[Outcome] = []
        for operand in node.operands[:-1]:
            yes, no = self.branch_on(self.evaluate(operand), operand)
            decided, goes_on = (yes, no) if node.operator == "or" else (no, yes)
            if decided:
                outcomes.append((self.each(decided[0], v.surely_true), decided[1]) if decided is yes else decided)
            if goes_on is None:
                return self.merge(outcomes)
            self.resume(goes_on[1])
        return self.merge([*outcomes, *self.attempt(self.point(), partial(self.evaluate, node.operands[-1]))])

    def _choice(self, node: b.Choice) -> v.Value:
        yes, no = self.test(node.test)
        ways = self.attempt(yes, partial(self.evaluate, node.then))
        return self.merge(ways + self.attempt(no, partial(self.evaluate, node.otherwise)))

    def elements(self, target: b.Node | None, source: v.Value) -> tuple[list[v.Value], bool]:
        """What a loop over `source` sees, and whether that is each element in turn rather than a sample."""
        if isinstance(target, b.Name):
            self.frame.sources[target.name] = source
        if isinstance(source, v.Table):
            source = v.Items(tuple(v.Const(key) for key in source.entries), source.complete)
        lists = [option.value for option in v.options_of(source)]
        if not all(isinstance(found, v.Items) for found in lists):
            return [v.blend([source], f"?{source.name[-60:]}[]" if isinstance(source, v.Unknown) else "?")], False
        items = [item for found in lists if isinstance(found, v.Items) for item in found.items]
        is_setup = self.is_aside or self.frame.routine.name in self.analysis.calls.constructor_names
        most = 1 if self.in_tool else _MOST_UNROLLED if is_setup else 4
        if isinstance(source, v.Items) and source.complete and 0 < len(items) <= most:
            return items, True
        return [v.any_of(items)], False

    def take(self, target: b.Node, element: v.Value) -> None:
        """Bind a loop's variable. A list that was filled only after approval holds only approved calls."""
        options = v.options_of(element)
        shared = options[0].passed
        for option in options[1:]:
            shared = shared.meet(option.passed)
        self.flow = self.flow._replace(passed=self.flow.passed.add(shared))
        self.assign(target, options[0].value if len(options) == 1 else element)

    def _comprehension(self, node: b.Comprehension) -> v.Value:
        start = self.point()
        self.resume(start)
        found: list[v.Value] = []
        complete = self._collect(node.clauses, node.element, found)
        self.resume(start)
        if not isinstance(node.element, b.Pair):
            return v.Items(tuple(found), complete)
        pairs = [pair.items for pair in found if isinstance(pair, v.Items)]
        entries = {key.value: value for key, value in pairs if isinstance(key, v.Const)}
        return v.Table(entries) if complete and len(entries) == len(found) else v.blend(found)

    def _collect(self, clauses: Sequence[b.Clause], element: b.Node, found: list[v.Value]) -> bool:
        if not clauses:
            value = self.evaluate(element)
            found.append(value if isinstance(element, b.Pair) else v.either([v.Option(value, self.flow.settled())]))
            return True
        elements, complete = self.elements(clauses[0].target, self.evaluate(clauses[0].source))
        start = self.point()
        for item in elements:
            self.resume(start)
            self.take(clauses[0].target, item)
            yes, no = self.test(b.Operation(clauses[0].line, "and", clauses[0].conditions))
            ways = self.attempt(yes, lambda: v.Const(self._collect(clauses[1:], element, found)))
            complete = complete and not (yes and no) and all(getattr(way[0], "value", False) for way in ways)
        return complete

    def _await(self, node: b.Await) -> v.Value:
        asked = len(self.run.questions)
        value = self.force(
            self._call(node.value, awaited=True) if isinstance(node.value, b.Call) else self.evaluate(node.value)
        )
        self.line = node.line
        spelled = b.chain(node.value)
        waits = (
            isinstance(value, v.Unknown)
            and asked == len(self.run.questions)
            and (not spelled.endswith("()") or spelled.endswith((".get()", "Promise()")))
        )
        is_future = isinstance(value, v.Unknown) and "makes_future" in kinds_of(value.name.removesuffix("()"))
        if waits and (
            is_future
            or self.reach.is_policy(self.frame.routine)
            or says(spelled, "asking")
            or (self.frame.routine in self.reach.readers
            and says(spelled, "reply"))
        ):
            return self.ask(spelled)
        return value

    def _yield(self, node: b.Yield) -> v.Value:
        value = self.force(self.evaluate(node.value)) if node.value else v.NONE
        is_request = node.value is not None and isinstance(node.value, b.Call) and says(b.chain(node.value), "asking")
        self.line = node.line
        if isinstance(value, v.Answer | v.Either):
            return value
        return self.ask("a yielded request") if is_request else v.UNKNOWN

    def _assignment(self, node: b.Assign) -> v.Value:
        value = self.evaluate(node.value)
        # `tool = registry.get("x")` is the harness's own choice, not the model's.
        given = node.value.arguments if isinstance(node.value, b.Call) else ()
        is_fixed = len(given) == 1 and isinstance(given[0], b.Const) and given[0].value not in names("chosen")
        for target in node.targets:
            if is_fixed and isinstance(target, b.Name):
                self.frame.variables[target.name] = value
            else:
                self.assign(target, value)
        return value

    def assign(self, target: b.Node, value: v.Value) -> None:
        if isinstance(target, b.Name):
            is_plain = target.name in ("name", "Name") and self.frame.routine not in self.reach.readers
            self.frame.variables[target.name] = value if is_plain else self.seeded(value, target.name)
        elif isinstance(target, b.Items):
            for position, item in enumerate(target.items):
                self.assign(item, self.each(value, partial(self._part, position)))
        elif isinstance(target, b.Table):
            for pair in target.pairs:
                key = pair.key.value if isinstance(pair.key, b.Const) else None
                self.assign(pair.value, self.member(value, key) if isinstance(key, str) else value)
        elif isinstance(target, b.Attribute):
            self._set_attribute(self.evaluate(target.base), target.name, value)
        elif isinstance(target, b.Index):
            key = self.evaluate(target.index)
            if self.stores is not None:
                self.stores.append((b.chain(target.base), key, value))
            if isinstance(target.base, b.Name) and isinstance(
                table := self.frame.variables.get(target.base.name), v.Table
            ):
                name = key.value if isinstance(key, v.Const) else (len(table.entries), None)
                self.frame.variables[target.base.name] = v.Table(
                    table.entries | {name: value}, table.complete and isinstance(key, v.Const)
                )

    def _part(self, position: int, whole: v.Value) -> v.Value:
        if isinstance(whole, v.Items) and whole.complete:
            return whole.items[position] if position < len(whole.items) else v.UNKNOWN
        if isinstance(whole, v.Handler) and isinstance(whole.value, v.Items):
            return self.element(whole, v.Const(position), "")
        if isinstance(whole, v.Handler | v.Chosen):
            # A lookup in Go gives the entry and whether it exists.
            held = self.run.tool.value if self.run.tool and isinstance(whole, v.Chosen) else None
            return self.element(whole, v.Const(position), "") if isinstance(held, v.Items) else whole
        if isinstance(whole, v.Const):
            return whole if position == 0 else v.Const(whole.value is not None, whole.own)
        return v.blend([whole]) if position == 0 or not isinstance(whole, v.Answer) else v.UNKNOWN

    def _set_attribute(self, base: v.Value, name: str, value: v.Value) -> None:
        if isinstance(base, v.Function):
            base.attributes[name] = value
        elif (
            isinstance(base, v.Object)
            and base.built
            and self.frame.routine.name in self.analysis.calls.constructor_names
        ) or (isinstance(base, v.Object) and base.fresh and not self.is_tool_object(base)):
            base.fields[name] = value

    def is_tool_object(self, value: v.Value) -> bool:
        return self.run.tool is not None and self.run.tool.value is value

    def _call(self, node: b.Call, *, awaited: bool = False) -> v.Value:
        base = self._receiver(node.callee) if isinstance(node.callee, b.Attribute) else self.evaluate(node.callee)
        arguments, rest = self._values(node.arguments)
        keywords = self._keywords(node.keywords, rest)
        self.line, self.awaited = node.line, awaited
        try:
            if isinstance(node.callee, b.Attribute):
                result = self._call_method(base, node.callee, arguments, keywords)
            else:
                result = self._call_resolved(base, node.callee, None, arguments, keywords)
        finally:
            self.awaited = False
        if isinstance(result, v.Answer) and len(node.arguments) > 1 and "readSync" in b.chain(node.callee):
            self.assign(node.arguments[1], result)
        return result

    def _keywords(self, pairs: Sequence[b.Pair], rest: v.Value | None) -> Keywords:
        keywords: Keywords = {} if rest is None else {SPREAD: v.blend([rest])}
        for pair in pairs:
            value = self._value_of(pair)
            if isinstance(pair.key, b.Const):
                keywords[str(pair.key.value)] = value
            elif isinstance(value, v.Table) and value.complete:
                keywords |= value.entries
            else:
                keywords[SPREAD] = v.blend([value])
        return keywords

    def _receiver(self, callee: b.Attribute) -> v.Value:
        is_super = isinstance(callee.base, b.Call) and b.chain(callee.base) == "super()"
        return self.name(self.frame.routine.outline.receiver or "self") if is_super else self.evaluate(callee.base)

    def _call_method(self, base: v.Value, callee: b.Attribute, arguments: list[v.Value], keywords: Keywords) -> v.Value:
        name, spelled, self.holder = callee.name, b.chain(callee.base), callee.base
        if spelled == "super()":
            return self._call_super(base, name, arguments, keywords)
        if arguments and (name in _ADDS or name in ("set", "setdefault")):
            self._add(callee.base, name, arguments)
        base = self._as_registry(base, callee.base, arguments[0]) if arguments and name == "get" else base
        has_own = isinstance(base, v.Object | v.Class | v.Module) or (
            isinstance(base, v.Table) and name in base.entries
        )
        if isinstance(base, v.Unknown) and self.analysis.calls.defines(name) and not base.origin:
            has_own = self.analysis.calls.resolve(self.frame.routine, f"{spelled}.{name}").certainty == "exact"
        if not has_own and (result := self.builtin_method(base, name, arguments, spelled)) is not None:
            return result
        if isinstance(base, v.Answer):
            return base
        if name == "format" and len(arguments) == 1 and (text := v.text_of(base)) and text.endswith("{}"):
            return self._text([v.Const(text[:-2]), *arguments])
        if isinstance(base, v.Pending) and name in ("catch", "finally"):
            return base
        method = (
            v.Unknown(f"{base.name[-80:]}.{name}", base.origin, base.resolver, base.policy)
            if isinstance(base, v.Unknown)
            else self.member(base, name)
        )
        if isinstance(method, v.Function) and isinstance(base, v.Object) and not base.built and base.type.subclasses:
            overrides = [
                v.Function(m, receiver=v.Object(k, {})) for k in base.type.descendants() if (m := k.methods.get(name))
            ]
            return self._call_implementations([method, *overrides], arguments, keywords)
        return self._call_resolved(method, callee, base, arguments, keywords)

    def _call_super(self, instance: v.Value, name: str, arguments: list[v.Value], keywords: Keywords) -> v.Value:
        owner = self.analysis.inference.owner(self.frame.routine)
        lineage = instance.type.lineage() if isinstance(instance, v.Object) else []
        later = lineage[lineage.index(owner) + 1 :] if owner in lineage else owner.lineage()[1:] if owner else []
        if method := next((kind.methods[name] for kind in later if name in kind.methods), None):
            function = v.Function(method, receiver=instance)
            is_constructor = name in self.analysis.calls.constructor_names
            return (
                self.follow(function, arguments, keywords)
                if is_constructor
                else self.call(function, arguments, keywords)
            )
        if isinstance(instance, v.Object) and name in self.analysis.calls.constructor_names:
            instance.fields.update(keywords)
        return v.UNKNOWN

    def _add(self, container: b.Node, method: str, arguments: list[v.Value]) -> None:
        if self.stores is not None:
            self.stores.append((b.chain(container), arguments[0] if len(arguments) > 1 else None, arguments[-1]))
        known = self.frame.variables.get(container.name) if isinstance(container, b.Name) else None
        lists = [option.value for option in v.options_of(known) if isinstance(option.value, v.Items)] if known else []
        if lists and isinstance(container, b.Name):
            added = arguments[-1].items if method == "extend" and isinstance(arguments[-1], v.Items) else arguments[-1:]
            marked = (v.either([v.Option(item, self.flow.settled())]) for item in added)
            longest = max(lists, key=lambda found: len(found.items))
            self.frame.variables[container.name] = v.Items((*longest.items, *marked)[:_MOST_UNROLLED], complete=False)

    def _call_resolved(
        self, callee: v.Value, node: b.Node, base: v.Value | None, arguments: list[v.Value], keywords: Keywords
    ) -> v.Value:
        """Where the value is unknown, the call graph may still know the callee from annotations or its name."""
        if not isinstance(callee, v.Unknown) or not callee.name.startswith("?"):
            return self.call(callee, arguments, keywords)
        scope, spelled = self.frame.routine, b.chain(node)
        name = last_name(spelled)
        resolved = self.analysis.calls.resolve(scope, spelled)
        targets = [
            target
            for target in resolved.targets
            if resolved.certainty == "exact" or not (callee.origin and kinds_of("?." + name))
        ]
        if (
            (targets
            and name in self.analysis.calls.constructor_names)
            or (targets and targets[0].name in self.analysis.calls.constructor_names and targets[0].owner)
        ):
            return self.construct(targets[0].owner, arguments, keywords) if targets[0].owner else v.UNKNOWN
        tool = self.run.tool
        if (
            not self.in_tool
            and not self.is_aside
            and name in names("entry_points")
            and tool
            and isinstance(tool.value, v.Object)
        ):
            if len(targets) > 1 and tool.value.type.method(name) in targets:
                return self.call(self.member(v.ENTRY, name), arguments, keywords)
        if targets:
            functions = [self.member(v.Object(t.owner, {}), t.name) if t.owner else self.function(t) for t in targets]
            return self._call_implementations(functions, arguments, keywords)
        library = (
            self.reach.library_name(scope, spelled) if resolved.certainty == "external" and not callee.origin else None
        )
        is_library = library is not None and not library.startswith(("?", "#"))
        shown = library if library and is_library else f"?.{name}"
        asked = len(self.run.questions)
        result = self.call(v.Unknown(shown, callee.origin, callee.resolver, callee.policy), arguments, keywords)
        if resolved.certainty == "unresolved" and asked == len(self.run.questions) and not (base and callee.origin):
            self._doubt_call(spelled, is_method=base is not None)
        return result

    def _doubt_call(self, spelled: str, *, is_method: bool) -> None:
        name = last_name(spelled)
        namesakes = self.analysis.symbols.methods_named.get(name, ())
        if is_method and (namesakes or self.analysis.calls.is_common(name)):
            could_act = not self.analysis.calls.is_common(name) and any(
                method in self.reach.routes for method in namesakes
            )
        else:
            could_act = not says(name, "reporting") and (
                not is_method or says(name, "acting") or name in names("entry_points")
            )
        if could_act:
            self.doubt(f"calls {spelled.lstrip('?.')}, which could not be resolved")

    def _call_implementations(self, functions: list[v.Value], arguments: list[v.Value], keywords: Keywords) -> v.Value:
        real = [f for f in functions if not (isinstance(f, v.Function) and self._is_abstract(f))]
        return (
            self.call_any(real[:12], arguments, keywords)
            if real
            else self.call(v.Unknown("?." + functions[0].routine.name), arguments, keywords)
        )

    def _is_abstract(self, function: v.Function) -> bool:
        routine = function.routine
        if routine.owner is None:
            return False
        if routine.owner.outline.is_interface or any("abstract" in name for name in routine.outline.decorators):
            return True
        calls = [chain for chain, _ in routine.outline.calls]
        if not routine.owner.subclasses or routine.outline.complexity > 1 or calls not in ([], ["NotImplementedError"]):
            return False
        body = self.analysis.body(routine)
        return body is not None and all(isinstance(node, b.Raise) for node in body.statements)


def _set_operation(sign: str, operands: Sequence[v.Value]) -> v.Value | None:
    """Flags are sets of their names."""
    sets = [o.value for o in operands if isinstance(o, v.Const) and isinstance(o.value, frozenset)]
    if len(sets) < len(operands):
        return None
    combined = frozenset.union(*sets) if sign == "|" else frozenset.intersection(*sets)
    return v.Const(combined, any(getattr(operand, "own", False) for operand in operands))


_HANDLERS: dict[type, Callable[[Expressions, Any], v.Value]] = {
    b.Name: lambda self, node: self.name(node.name),
    b.Const: lambda self, node: v.NONE if node.value is None else v.Const(node.value),
    b.Text: lambda self, node: self._text([self.evaluate(part) for part in node.parts]),
    b.Attribute: Expressions._attribute,
    b.Index: Expressions._index,
    b.Slice: Expressions._slice,
    b.Spread: lambda self, node: self.evaluate(node.value),
    b.Pair: lambda self, node: v.Items((self.evaluate(node.key) if node.key else v.UNKNOWN, self.evaluate(node.value))),
    b.Call: Expressions._call,
    b.Operation: Expressions._operation,
    b.Choice: Expressions._choice,
    b.Items: Expressions._items,
    b.Table: Expressions._table,
    b.Comprehension: Expressions._comprehension,
    b.Await: Expressions._await,
    b.Yield: Expressions._yield,
    b.Lambda: lambda self, node: v.Function(self.frame.routine, self.frame, literal=node),
    b.FunctionValue: lambda self, node: self.function(
        self.analysis.symbols.routines[self.frame.routine.path][node.index], self.frame
    ),
    b.Opaque: lambda self, node: v.blend([self.evaluate(part) for part in node.parts]),
    b.Assign: Expressions._assignment,
}
