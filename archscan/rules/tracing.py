"""What a path was made from, as backward slices of the flow engine."""

import re
from abc import ABC, abstractmethod

from archscan.flow.callgraph import calls_of
from archscan.flow.code import EACH, last_name
from archscan.flow.models import words_of
from archscan.flow.origins import MOST_CALLS, Backward, Form, Step
from archscan.flow.sketch import CallSite
from archscan.link.entities import External, Routine, Type
from archscan.link.symbols import Variable
from archscan.model import body as b
from archscan.rules.reading import pattern, strings_in, table, text_of


class WithConstants(Backward):
    """Goes on through the variables of modules."""

    def constant(self, step: Step, variable: Variable) -> None:
        for code in (
            top := self.sketch.program.code(variable.scope),
            *self.sketch.program.rebinding(top, variable.name),
        ):
            for bound in (code.index.bindings if code is top else code.index.rebindings).get(variable.name, ()):
                if bound.statement:
                    self.add(Step(bound.statement.node, code.routine, step.form))


class _Trace(WithConstants, ABC):
    """Looks through variables, fields and the tree's functions. What it cannot see through is `unknown`."""

    def facts(self, routine: Routine, node: b.Node) -> set[str]:
        self._facts: set[str] = set()
        self._added = 0
        list(self.run(routine, [node]))
        return self._facts | {"unknown"} if self._pending else self._facts

    @abstractmethod
    def explains(self, step: Step, annotations: list[tuple[Routine, str]]) -> bool:
        """Notes or follows an expression whose meaning it knows. Each declared type comes with its scope."""

    def reach(self, label: str, step: Step) -> None:
        self._added += 1
        self._facts.add(label)

    def add(self, step: Step) -> None:
        self._added += 1
        super().add(step)

    def visit(self, step: Step) -> None:
        node, before = step.node, self._added
        if self.explains(step, self._annotations(step)) or type(node) is b.Const:
            return
        if type(node) is b.Name:
            self._variable(step, node)
        elif type(node) is b.Attribute:
            for kind in self._owners(step, node):
                self._member(step, kind, node.name)
        elif type(node) is b.Call and len(step.entered) < MOST_CALLS:
            for target in self.sketch.targets(node, step.routine):
                self._results(step, target, (*step.entered, CallSite(step.routine, node)))
        elif isinstance(node, b.Await | b.Spread):
            self.follow(step, node.value)
        elif type(node) is b.Choice:
            self.follow(step, node.then, node.otherwise)
        elif type(node) is b.Comprehension:
            self.follow(step, node.element)
        elif type(node) is b.Operation and node.operator in ("or", "??"):
            self.follow(step, *node.operands)
        if self._added == before:
            self.reach("unknown", step)

    def _results(self, step: Step, target: Routine, entered: tuple[CallSite, ...]) -> None:
        for result in self.sketch.program.code(target).index.results:
            self.add(Step(result.node, target, step.form, entered))

    def _owners(self, step: Step, node: b.Attribute) -> list[Type]:
        holders = calls_of(self.sketch.program.analysis).values(step.routine, b.chain(node.base))
        return [kind for holder in holders if isinstance(kind := getattr(holder, "kind", holder), Type)]

    def _member(self, step: Step, kind: Type, name: str) -> None:
        if getter := kind.method(name):
            self._results(step, getter, ())
        for base in kind.lineage():
            for bound in self.sketch.program.class_code(base).index.bindings.get(name, ()):
                if bound.statement:
                    self.add(Step(bound.statement.node, base.parent, step.form))
        self.field(step, kind, name)

    def _annotations(self, step: Step) -> list[tuple[Routine, str]]:
        node, program = step.node, self.sketch.program
        if type(node) is b.Name and isinstance(found := program.symbols.lookup(step.routine, node.name), Variable):
            return [(found.scope, program.local_annotation(*found))]
        if type(node) is b.Attribute:
            fields = (program.annotation_of(kind, node.name) for kind in self._owners(step, node))
            return [(program.top(path).routine, text) for path, text in fields]
        targets = self.sketch.targets(node, step.routine) if type(node) is b.Call else ()
        return [(target, target.outline.returns) for target in targets]


class PathObject(_Trace):
    """Gives `path` alone for what is surely one of `pathlib`.

    A collection stands for its elements, and a string for nothing, since no file is opened through either.
    """

    def explains(self, step: Step, annotations: list[tuple[Routine, str]]) -> bool:
        idioms, program = table("missing-encoding")["paths"], self.sketch.program
        match node := step.node:
            case _ if annotations and all(self._declares_path(*each) for each in annotations):
                self.reach("path", step)
            case b.Operation(operator="/"):
                self.reach("unknown" if "__truediv__" in program.symbols.methods_named else "path", step)
            case b.Call() if self._is_path_class(step.routine, b.chain(node.callee)):
                self.reach("path", step)
            case b.Call(callee=b.Name(name=name), arguments=(given, *_)) if name in (EACH, *idioms["copies"]):
                self.follow(step, given)
            case b.Call(callee=b.Attribute(name=name, base=base)) | b.Attribute(name=name, base=base) if name in idioms[
                "members"
            ] and not self._owners(step, b.Attribute(0, base, name)):
                self.follow(step, base)
            case b.Index() | b.Slice():
                self.follow(step, node.base)
            case b.Items():
                self.follow(step, *node.items)
            case _:
                return type(node) is b.Text
        return True

    def _parameter(self, step: Step, name: str) -> None:
        """A function that is handed on or wrapped can be given anything."""
        if not step.entered and (step.routine.outline.decorators or self.sketch.program.passing(step.routine.name)):
            self.reach("unknown", step)
        super()._parameter(step, name)

    def _is_path_class(self, scope: Routine, dotted: str) -> bool:
        found = self.sketch.program.symbols.lookup_dotted(scope, dotted)
        made_by = pattern(table("missing-encoding")["paths"]["made-by"])
        return isinstance(found, External) and made_by.fullmatch(found.name) is not None

    def _declares_path(self, scope: Routine, annotation: str) -> bool:
        plain = table("missing-encoding")["paths"]["transparent"]
        names = [name for name in re.findall(r"\w[\w.]*", annotation) if name.rpartition(".")[2].lower() not in plain]
        return bool(names) and all(self._is_path_class(scope, name) for name in names)


class PathText(_Trace):
    """Its facts are `resolved`, `unresolved`, `path`, `text`, `relative` (to a root) and `separator` (at its end).

    Behind a call that tidies a path (`PART`) its ending is lost. Of what is joined to a folder (`DERIVED`), it only
    matters whether that was resolved.
    """

    def reach(self, label: str, step: Step) -> None:
        is_lost = label in ("unknown", "separator", "text") if step.form is Form.PART else label != "resolved"
        label = "unresolved" if label == "argument" else label
        super().reach("" if step.form and is_lost else label, step)

    def explains(self, step: Step, annotations: list[tuple[Routine, str]]) -> bool:
        if any("Path" in text for _, text in annotations):
            self._facts.add("path")
        match node := step.node:
            case _ if is_separator(node):
                self.reach("separator", step)
            case b.Operation(operator="/"):
                self._join(step, node.operands)
            case b.Operation(operator="+", operands=parts) | b.Text(parts=parts) if parts:
                self._concatenate(step, parts)
            case b.Attribute(name="parent"):
                self.follow(step, node.base)
            case b.Index(base=b.Name(name="") as unpacked, index=b.Const(value=0)):
                for bound in self.sketch.scope(step.routine).reaching(unpacked):
                    self._binding(step, bound)
            case b.Items():  # Go returns a value together with an error.
                self.follow(step, *node.items[:1])
            case b.Call():
                return self._library_call(step, node)
            case _:
                return False
        return True

    def _concatenate(self, step: Step, parts: tuple[b.Node, ...]) -> None:
        first, *rest = parts
        self.reach("separator" if is_separator(parts[-1]) else "text", step)
        if all(type(part) is b.Const or is_separator(part) for part in rest):
            self.follow(step, first, form=Form.PART if rest else Form.WHOLE)
        else:
            self.reach("unresolved" if any(map(is_separator, rest[:-1])) else "unknown", step)

    def _join(self, step: Step, parts: tuple[b.Node, ...]) -> None:
        """Adding a name that may be a link undoes the resolving of the folder before it."""
        self.reach("path", step)
        if text_of(parts[-1]) == "" or is_separator(parts[-1]):
            self.reach("separator", step)
        if all(type(part) is b.Const or is_separator(part) for part in parts[1:]):
            self.follow(step, parts[0], form=Form.PART)
        else:
            self.reach("unresolved", step)
            self.follow(step, parts[-1], form=Form.DERIVED)

    def _library_call(self, step: Step, call: b.Call) -> bool:
        idioms, name = table("weak-path-check"), last_name(call.callee)
        receiver = call.callee.base if type(call.callee) is b.Attribute else None
        # `path.resolve(a)` is Node's, while in `path.resolve()` it is a variable.
        takes_a_path = any(type(argument) is not b.Const for argument in call.arguments)
        is_method = not (takes_a_path and pattern(idioms["libraries"]).fullmatch(b.chain(receiver or call)))
        operands = (receiver, *call.arguments) if receiver and is_method else call.arguments
        if (name == "resolve" and receiver and not takes_a_path) or pattern(idioms["resolves"]).search(name):
            self.reach("resolved", step)
            self.reach("path", step)
        elif name in idioms["roots"]:
            self.reach("path", step)
        elif not operands or self.sketch.targets(call, step.routine):
            return False
        elif name in idioms["relativizes"]:
            self.reach("relative", step)
            self.follow(step, operands[min(idioms["relativizes"][name], len(operands) - 1)])
        elif name in idioms["joins"] and text_of(receiver) is None:
            self._join(step, operands)
            if name == "resolve":
                self.reach("unresolved", step)
        elif name in idioms["normalizes"] and not any(text.startswith("NF") for text in strings_in(call.arguments)):
            self.reach("path", step)
            self.reach("unresolved", step)
            self.follow(step, operands[0], form=Form.PART)
        elif name in (*idioms["stringifies"], *idioms["passes-on"], EACH):
            self.reach("text" if name in idioms["stringifies"] else "unknown" if name == EACH else "", step)
            self.follow(step, operands[0])
        else:
            return False
        return True


def is_separator(node: b.Node) -> bool:
    if (text := text_of(node)) is not None:
        return text.endswith(("/", "\\"))
    operand = node.arguments[0] if type(node) is b.Call and len(node.arguments) == 1 else node
    return not set(words_of(last_name(operand))[-1:]).isdisjoint(table("weak-path-check")["separators"])
