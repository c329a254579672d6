"""Call expressions: their arguments, and which code a callee stands for."""

from collections.abc import Sequence
from functools import partial

from archscan.link.entities import Routine
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.assignment import Assignment
from archscan.measure.gates.follow.library import QUESTION, reads_as_question
from archscan.measure.gates.follow.lookups import PREFIXED
from archscan.measure.gates.follow.machine import SPREAD, Keywords
from archscan.measure.gates.vocabulary import calls, kinds_of, last_name, names, says
from archscan.model import body as b

_ADDS = frozenset({"append", "add", "push", "insert", "extend", "set", "setdefault"})
_MOST_IMPLEMENTATIONS = 12


def _asks_the_model(node: b.Call) -> bool:
    spelled = b.chain(node.callee)
    return says(spelled, "model_call") or spelled.endswith(("messages.create", "messages.stream"))


class Calls(Assignment):
    def values_of(self, nodes: Sequence[b.Node]) -> tuple[list[v.Value], v.Value | None]:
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

    def value_of(self, pair: b.Pair) -> v.Value:
        """Descriptions and schemas are most of a tool's declaration, and decide nothing."""
        is_prose = self.is_aside and isinstance(pair.key, b.Const) and pair.key.value in names("prose")
        return v.UNKNOWN if is_prose else self.evaluate(pair.value)

    def joined_text(self, parts: Sequence[v.Value]) -> v.Value:
        texts = [v.text_of(part) for part in parts]
        if None not in texts:
            return v.Const("".join(filter(None, texts)))
        if (
            isinstance(last := parts[-1], v.Chosen)
            and None not in texts[:-1]
            and " " not in "".join(filter(None, texts))
        ):
            return v.Chosen(prefix="".join(filter(None, texts)) + last.prefix)
        if len(parts) == 2 and (prefix := texts[0]) and prefix.isidentifier() and self.in_tool:
            return v.surely_true(v.blend(parts[1:], PREFIXED + prefix))
        is_question = reads_as_question(v.Const(" ".join(filter(None, texts))))
        text = v.blend([part for part in parts if not isinstance(part, v.Answer)], QUESTION if is_question else "?")
        return v.surely_true(text) if any(texts) else text

    def as_registry(self, base: v.Value, node: b.Node, key: v.Value) -> v.Value:
        """A variable that the chosen name is looked up in is worth working out, even if its set-up was skipped."""
        if isinstance(key, v.Chosen) and isinstance(base, v.Unknown) and isinstance(node, b.Name):
            found = self.symbol(self.analysis.symbols.lookup(self.frame.routine, node.name), node.name)
            return found if isinstance(found, v.Table) else base
        return base

    def call_expression(self, node: b.Call, *, awaited: bool = False) -> v.Value:
        base = self._receiver(node.callee) if isinstance(node.callee, b.Attribute) else self.evaluate(node.callee)
        arguments, rest = self.values_of(node.arguments)
        keywords = self._keywords(node.keywords, rest)
        if self.run.questions and not self.in_tool and _asks_the_model(node):
            arguments = [self.as_prompt(value) for value in arguments]
            keywords = {key: self.as_prompt(value) for key, value in keywords.items()}
        self.line, self.awaited = node.line, awaited
        try:
            if isinstance(node.callee, b.Attribute):
                result = self._call_method(base, node.callee, arguments, keywords)
            else:
                result = self._call_resolved(base, node.callee, arguments, keywords)
        finally:
            self.awaited = False
        if isinstance(result, v.Answer) and len(node.arguments) > 1 and "readSync" in b.chain(node.callee):
            self.assign(node.arguments[1], result)
        return result

    def as_prompt(self, value: v.Value) -> v.Value:
        """What the user types for the model comes before the model's calls, so it approves none of them."""
        if self.flow.passed.approval and not (self.in_tool or self.nested_at or self.run.dispatchers):
            self.decisive += 1
            self.flow = self.flow._replace(passed=self.flow.passed._replace(approval=None))
        return v.UNKNOWN if any(isinstance(leaf, v.Answer) for leaf in v.leaves([value])) else value

    def _keywords(self, pairs: Sequence[b.Pair], rest: v.Value | None) -> Keywords:
        keywords: Keywords = {} if rest is None else {SPREAD: v.blend([rest])}
        for pair in pairs:
            value = self.value_of(pair)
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
        is_tools_class = isinstance(base, v.Handler | v.Chosen) and (self.run.tool is None or self.run.tool.is_class)
        if is_tools_class and name in names("parsers"):
            return v.ENTRY_POINT
        prepared = base.fields.get(name) if isinstance(base, v.Object) and not self.in_tool else None
        if isinstance(prepared, v.Function | v.Partial) and self.run.has_planned(base):
            return self.call(v.Handler(prepared), arguments, keywords)
        if arguments and name in _ADDS:
            self.add_to(callee.base, name, arguments)
        if arguments and name == "get":
            base = self.as_registry(base, callee.base, arguments[0])
        if not self._has_own_method(base, spelled, name) and (result := self._built_in(base, name, arguments, spelled)):
            return result
        if isinstance(base, v.Unknown):
            method: v.Value = v.Unknown(f"{base.name[-80:]}.{name}", base.origin, base.resolver, base.policy)
        else:
            method = self.member(base, name)
        if isinstance(method, v.Function) and isinstance(base, v.Object) and not base.built and base.type.subclasses:
            below = (kind for kind in base.type.descendants() if name in kind.methods)
            overrides = [v.Function(kind.methods[name], receiver=v.Object(kind, {})) for kind in below]
            return self._call_implementations([method, *overrides], name, arguments, keywords)
        return self._call_resolved(method, callee, arguments, keywords)

    def _has_own_method(self, base: v.Value, spelled: str, name: str) -> bool:
        if isinstance(base, v.Unknown) and not base.origin and self.analysis.calls.defines(name):
            return self.analysis.calls.resolve(self.frame.routine, f"{spelled}.{name}").certainty == "exact"
        return isinstance(base, v.Object | v.Class | v.Module) or (isinstance(base, v.Table) and name in base.entries)

    def _built_in(self, base: v.Value, name: str, arguments: list[v.Value], spelled: str) -> v.Value | None:
        if name == "format" and len(arguments) == 1 and (text := v.text_of(base)):
            return self.joined_text([v.Const(text.removesuffix("{}")), *arguments])
        if isinstance(base, v.Pending) and name == "catch" and arguments:
            return v.Pending(partial(self._caught, base, arguments[0]))
        stays = isinstance(base, v.Answer) or (isinstance(base, v.Pending) and name == "finally")
        return self.builtin_method(base, name, arguments, spelled) or (base if stays else None)

    def _caught(self, promise: v.Pending, handler: v.Value) -> v.Value:
        """As `promise.catch(handler)`: what the promise throws goes on through the handler."""
        start, outer, self.thrown = self.point(), self.thrown, []
        try:
            ways = self.attempt(start, partial(self.force, promise))
        finally:
            thrown, self.thrown = self.thrown, outer
        for error in thrown:
            point = start._replace(flow=error.point.flow._replace(dispatcher=start.flow.dispatcher))
            ways += self.attempt(point, lambda: self.force(self.call(handler, [v.UNKNOWN], {})))
        return self.merge(ways)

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

    def _call_resolved(self, callee: v.Value, node: b.Node, arguments: list[v.Value], keywords: Keywords) -> v.Value:
        """Where the value is unknown, the call graph may still know the callee from annotations or its name."""
        if not isinstance(callee, v.Unknown) or not callee.name.startswith("?"):
            return self.call(callee, arguments, keywords)
        scope, spelled = self.frame.routine, b.chain(node)
        name, resolved = last_name(spelled), self.analysis.calls.resolve(scope, spelled)
        is_parameter = any(parameter.name == spelled for parameter in scope.outline.parameters)
        if is_parameter and not isinstance(given := self.passed_in(scope, spelled), v.Unknown):
            return self.call(given, arguments, keywords)
        is_path = callee.origin or (isinstance(node, b.Attribute) and isinstance(node.base, b.Operation))
        is_path_method = (
            is_path and resolved.certainty != "exact" and (kinds_of("?." + name) or name in calls("changes_receiver"))
        )
        if resolved.targets and not is_path_method:
            return self._call_targets(resolved.targets, spelled, arguments, keywords)
        if self.in_tool and self.spine.is_short and not callee.origin and isinstance(node, b.Attribute):
            # `write` is too common a name for the call graph, but a file's own takes one argument.
            count = len(arguments) + len(keywords)
            namesakes = (m for m in self.analysis.symbols.methods_named.get(name, ()) if m in self.reach.routes)
            fitting = [m for m in namesakes if len(m.outline.parameters) == count > 1 and not self.times_active(m)]
            if fitting and resolved.certainty != "external":
                return self._call_targets(fitting, spelled, arguments, keywords)
        library = (
            self.reach.library_name(scope, spelled) if resolved.certainty == "external" and not callee.origin else None
        )
        shown = library if library and not library.startswith(("?", "#")) else f"?.{name}"
        asked, is_method = len(self.run.questions), isinstance(node, b.Attribute)
        result = self.call(v.Unknown(shown, callee.origin, callee.resolver, callee.policy), arguments, keywords)
        is_delegated = shown.startswith("?") and name in names("entry_points") and v.from_model(arguments)
        is_open = resolved.certainty == "unresolved" or is_delegated
        if is_open and asked == len(self.run.questions) and not (is_method and callee.origin):
            self._note_unresolved(spelled, is_method=is_method)
        return result

    def _call_targets(
        self, targets: Sequence[Routine], spelled: str, arguments: list[v.Value], keywords: Keywords
    ) -> v.Value:
        name, first, tool = last_name(spelled), targets[0], self.run.tool
        if first.owner and first.name in self.analysis.calls.constructor_names:
            return self.construct(first.owner, arguments, keywords)
        # A call through the tools' base class is a dispatch, even if the lookup before it was not understood.
        own = tool.value.type.method(name) if tool and isinstance(tool.value, v.Object) else None
        if not self.in_tool and len(targets) > 1 and name in names("entry_points") and own in targets:
            return self.call(self.member(v.ENTRY, name), arguments, keywords)
        families = {target.owner.lineage()[-1] for target in targets if target.owner}
        if self.in_tool and len(families) > 1 and not self.spine.is_short and not self.flow.passed.approval:
            acting = [target for target in targets if target in self.reach.routes]
            by_name_alone = not self.analysis.inference.chain(self.frame.routine, spelled)
            if by_name_alone and 0 < len(acting) < len(targets) and self.reach.near_a_question.isdisjoint(targets):
                self.doubt(f"calls {spelled.lstrip('?.')}, which may be {acting[0].path}:{acting[0].outline.line}")
                return v.blend(arguments)
        functions = [self.member(v.Object(t.owner, {}), t.name) if t.owner else self.function(t) for t in targets]
        return self._call_implementations(functions, name, arguments, keywords)

    def _note_unresolved(self, spelled: str, *, is_method: bool) -> None:
        name = last_name(spelled)
        if is_method and self.analysis.calls.is_common(name):
            return
        why = f"calls {spelled.lstrip('?.')}, which could not be resolved"
        namesakes = self.analysis.symbols.methods_named.get(name, ()) if is_method else ()
        may_be_code = not is_method or says(name, "acting") or name in names("entry_points")
        if any(method in self.reach.routes for method in namesakes) or (
            not namesakes and may_be_code and not says(name, "reporting")
        ):
            self.doubt(why)
        elif self.in_tool and not says(name, "reporting"):
            self.run.loose_ends.append(self.here(why))

    def _call_implementations(
        self, functions: list[v.Value], name: str, arguments: list[v.Value], keywords: Keywords
    ) -> v.Value:
        real = [value for value in functions if not (isinstance(value, v.Function) and self._is_abstract(value))]
        if real:
            return self.call_any(real[:_MOST_IMPLEMENTATIONS], arguments, keywords)
        if self.in_tool:
            self.run.loose_ends.append(self.here(f"calls {name}, which has no implementation in the tree"))
        return self.call(v.Unknown(f"?.{name}"), arguments, keywords)

    def _is_abstract(self, function: v.Function) -> bool:
        routine = function.routine
        if routine.owner is None:
            return False
        if routine.owner.outline.is_interface or any("abstract" in name for name in routine.outline.decorators):
            return True
        called = [chain for chain, _ in routine.outline.calls]
        if (
            not routine.owner.subclasses
            or routine.outline.complexity > 1
            or called not in ([], ["NotImplementedError"])
        ):
            return False
        body = self.analysis.body(routine)
        return body is not None and all(isinstance(node, b.Raise) for node in body.statements)
