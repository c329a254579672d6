"""What is known of a path at the point where it is compared: whether its links were resolved, and how it ends."""

from typing import Literal, NamedTuple

from archscan.extract.parsed import InspectedFile
from archscan.model import body as b
from archscan.model.facts import Function
from archscan.rules.reading import last_name, pattern, text_of, words
from archscan.rules.rule import table

Links = Literal["resolved", "kept", "given", "unknown"]  # `given`: as the caller passed it.


class PathValue(NamedTuple):
    links: Links = "unknown"
    is_path: bool = False  # It came out of a path operation, which is surer than its name.
    ends_in_separator: bool = False
    is_text: bool = False  # Turned into a string, where paths have a type of their own.
    helper: str = ""  # The call, to another file, that decides whether its links are resolved.
    relative_of: "PathValue | None" = None  # It is this path, made relative to a root.


class PathValues:
    """The values of one function's names, updated as its statements are read in order."""

    def __init__(self, file: InspectedFile, index: int, cache: "dict[int, PathValues]") -> None:
        self._file = file
        self._index = index
        self._cache = cache
        self._idioms = table("weak-path-check")
        self._names = {
            parameter.name: PathValue("given", is_path="Path" in parameter.annotation)
            for parameter in file.facts.functions[index].parameters
        }
        self._origins: dict[str, b.Node] = {}
        self.results: list[PathValue] = []

    def origin(self, node: b.Node) -> b.Node:
        """The expression that a name was last given, or that it loops over."""
        return self._origins.get(node.name, node) if isinstance(node, b.Name) else node

    def note(self, node: b.Node) -> None:
        if isinstance(node, b.Assign) and node.targets:
            target = node.targets[0]
            # Go returns a value together with an error.
            first = target.items[0] if isinstance(target, b.Items) and target.items else target
            self._names[b.chain(first)] = self.of(node.value)
            self._origins[b.chain(first)] = node.value
        elif isinstance(node, b.Loop | b.Clause) and node.target and node.source:
            self._names[b.chain(node.target)] = self.of(node.source)._replace(links="unknown", helper="")
            self._origins[b.chain(node.target)] = node.source
        elif isinstance(node, b.Return) and node.value and not isinstance(node.value, b.Const):
            value = node.value
            self.results.append(self.of(value.items[0] if isinstance(value, b.Items) and value.items else value))

    def _finished(self, index: int) -> "PathValues":
        if index not in self._cache:
            values = self._cache[index] = PathValues(self._file, index, self._cache)
            nodes = list(b.walk(self._file.body(index) or ()))
            fallbacks = {id(part) for node in nodes if isinstance(node, b.Catch) for part in b.walk(node)}
            for node in nodes:
                if id(node) not in fallbacks:
                    values.note(node)
        return self._cache[index]

    def of(self, node: b.Node) -> PathValue:
        if isinstance(node, b.Await):
            return self.of(node.value)
        if isinstance(node, b.Call):
            return self._of_call(node)
        if isinstance(node, b.Choice):
            return _either([self.of(node.then), self.of(node.otherwise)])
        if isinstance(node, b.Operation) and node.operator == "/":
            return self._joined(node.operands)
        if isinstance(node, b.Operation) and node.operator in ("or", "??"):
            return _either([self.of(operand) for operand in node.operands])
        if isinstance(node, b.Operation) and node.operator == "+":
            return self._concatenated(node.operands)
        if isinstance(node, b.Text) and node.parts:
            return self._concatenated(node.parts)._replace(is_text=True)
        if isinstance(node, b.Items) and node.items:
            return _either([self.of(item) for item in node.items])
        if isinstance(node, b.Comprehension):
            return self.of(node.element)
        if isinstance(node, b.Attribute) and node.name == "parent":
            return self.of(node.base)
        if isinstance(node, b.Name | b.Attribute):
            return self._of_name(b.chain(node))
        return PathValue(ends_in_separator=self._is_separator(node))

    def _of_name(self, chain: str) -> PathValue:
        if chain in self._names:
            return self._names[chain]
        functions = self._file.facts.functions
        own = functions[self._index]
        if own.receiver and chain.startswith(own.receiver + "."):
            setters = (i for i, f in enumerate(functions) if f.owner == own.owner and _binds(f, chain))
            found = next((self._finished(index)._names.get(chain) for index in setters), None)
        else:
            found = self._finished(own.parent)._of_name(chain) if self._index and "." not in chain else None
        return found._replace(links="unknown") if found and found.links == "given" else found or PathValue()

    def _is_separator(self, node: b.Node) -> bool:
        if (text := text_of(node)) is not None:
            return text.endswith(("/", "\\"))
        operand = node.arguments[0] if isinstance(node, b.Call) and len(node.arguments) == 1 else node
        return not set(words(last_name(b.chain(operand)))[-1:]).isdisjoint(self._idioms["separators"])

    def _concatenated(self, parts: tuple[b.Node, ...]) -> PathValue:
        ends = self._is_separator(parts[-1]) or self.of(parts[-1]).ends_in_separator
        variable = [part for part in parts if not isinstance(part, b.Const) and not self._is_separator(part)]
        if len(variable) == 1 and variable[0] is parts[0]:
            return self.of(parts[0])._replace(ends_in_separator=ends)
        joins = len(variable) > 1 and variable[0] is parts[0] and any(map(self._is_separator, parts[1:-1]))
        return PathValue("kept" if joins else "unknown", joins and self.of(parts[0]).is_path, ends)

    def _joined(self, parts: tuple[b.Node, ...]) -> PathValue:
        """Adding a name that may be a link undoes the resolving of the folder before it."""
        ends = text_of(parts[-1]) == "" or self._is_separator(parts[-1])
        if all(isinstance(part, b.Const) or self._is_separator(part) for part in parts[1:]):
            return self.of(parts[0])._replace(is_path=True, ends_in_separator=ends)
        last = self.of(parts[-1])
        return PathValue("resolved" if last.links == "resolved" else "kept", True, ends)

    def _of_call(self, call: b.Call) -> PathValue:
        idioms, chain = self._idioms, b.chain(call.callee)
        name = last_name(chain)
        receiver = call.callee.base if isinstance(call.callee, b.Attribute) else None
        is_function = receiver is None or pattern(idioms["libraries"]).fullmatch(b.chain(receiver)) is not None
        takes_a_path = any(not isinstance(argument, b.Const) for argument in call.arguments)
        if (name == "resolve" and not takes_a_path and receiver) or pattern(idioms["resolves"]).search(chain):
            return PathValue("resolved", True)
        if (index := self._own_function(chain)) is not None and self._makes_paths(index):
            return self._result(index, call)
        # `path.resolve(a, b)` and `path.join(a, b)` are Node's; with one argument `path` may be a variable.
        on_variable = receiver is not None and (not is_function or not takes_a_path)
        operands = (receiver, *call.arguments) if receiver and on_variable else call.arguments
        if not operands:
            return PathValue(is_path=name in idioms["roots"])
        if name in idioms["relativizes"]:
            subject = operands[min(idioms["relativizes"][name], len(operands) - 1)]
            return PathValue(relative_of=self.of(subject))
        if name in idioms["joins"] and (is_function or name != "resolve") and text_of(receiver) is None:
            joined = self._joined(operands)
            return joined._replace(links="kept") if name == "resolve" and joined.links == "given" else joined
        value = self.of(operands[0])
        if name in idioms["normalizes"]:
            links: Links = "resolved" if value.links == "resolved" else "kept"
            return PathValue(links, True, helper=value.helper, relative_of=value.relative_of)
        if name in idioms["passes-on"]:
            return value._replace(is_text=value.is_text or name in idioms["stringifies"])
        return PathValue(helper=chain)

    def _makes_paths(self, index: int) -> bool:
        """Following every helper would cost more than all the other rules."""
        is_short = self._file.facts.functions[index].loc <= self._idioms["longest-helper"]
        return is_short and bool(
            pattern(self._idioms["makes-paths"]).search(self._file.function_code(index).decode("latin-1"))
        )

    def _own_function(self, chain: str) -> int | None:
        functions = self._file.facts.functions
        own = functions[self._index]
        receiver, _, name = chain.rpartition(".")
        if receiver and receiver != own.receiver:
            return None
        return next((i for i, f in enumerate(functions) if f.name == name and bool(f.owner) == bool(receiver)), None)

    def _result(self, index: int, call: b.Call) -> PathValue:
        results = self._finished(index).results
        value = _either(results) if results else PathValue()
        if value.links == "given" or any(self.of(argument).links == "resolved" for argument in call.arguments[-1:]):
            return value._replace(links="resolved" if value.links == "resolved" else "unknown")
        return value


def _binds(function: Function, chain: str) -> bool:
    return any(binding.target == chain for binding in function.bindings)


def _either(values: list[PathValue]) -> PathValue:
    """Gives the benefit of the doubt."""
    order = ("resolved", "unknown", "kept", "given")
    best = min(values, key=lambda value: order.index(value.links))
    return best._replace(
        is_path=any(value.is_path for value in values),
        ends_in_separator=any(value.ends_in_separator for value in values),
    )
