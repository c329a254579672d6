"""What rules ask of the flow engine."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from archscan.flow.atoms import MODEL
from archscan.flow.callgraph import CallGraph, calls_of
from archscan.flow.code import last_name
from archscan.flow.models import words_of
from archscan.flow.sketch import Sketch, sketch_of
from archscan.flow.walk import Event, Walk
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.tools.mapping import tool_calls
from archscan.model import body as b
from archscan.model.evidence import Site
from archscan.model.scan import Scan
from archscan.rules.reading import pattern, table, text_of

_LONGEST_TERM = 30  # A longer string is prose.


class Effect(NamedTuple):
    tool: str
    event: Event
    routine: Routine


class Harness:
    """Candidates are picked from outlines, and only their bodies are read."""

    def __init__(self, analysis: Analysis, scan: Scan) -> None:
        self.analysis = analysis
        self.scan = scan
        self.nodes = cache(self._nodes)
        self.terms = cache(self._terms)
        self.text = cache(self._text)

    @property
    def sketch(self) -> Sketch:
        return self.analysis.shared(sketch_of)

    @property
    def graph(self) -> CallGraph:
        return calls_of(self.analysis)

    @cached_property
    def walks(self) -> list[Walk]:
        """None where no tool was found, which is also so if the engine failed."""
        tools = tool_calls(self.analysis).tools.values() if self.scan.tools else ()
        return [walk for called in tools for walk in called.walks]

    @cached_property
    def loops(self) -> set[Routine]:
        """Failing those of the walks, the functions that both ask the model and read its calls."""
        found = {walk.root for walk in self.walks if walk.root in tool_calls(self.analysis).loops.setting.loops}
        return found or self.sketch.program.readers.intersection(self.sketch.program.requesters)

    def routine_at(self, path: str, line: int) -> Routine:
        """The innermost."""
        routines = self.analysis.symbols.routines[path]
        earlier = reversed(range(bisect_right(routines, line, key=lambda routine: routine.outline.line)))
        return routines[next((index for index in earlier if line <= routines[index].outline.end_line), 0)]

    def around(self, site: Site) -> Routine:
        return self.routine_at(site.path, site.line)

    def _nodes(self, routine: Routine) -> list[b.Node]:
        return list(b.walk(self.sketch.program.code(routine).body.statements))

    def _terms(self, routine: Routine) -> set[str]:
        return terms(self.sketch.program.code(routine).body.statements)

    def calls(self, routine: Routine) -> Iterator[b.Call]:
        return (node for node in self.nodes(routine) if type(node) is b.Call)

    def enclosing(self, routine: Routine, node: b.Node) -> Iterator[b.Node]:
        parents = self.sketch.scope(routine).parents
        while id(node) in parents:
            yield (node := parents[id(node)])

    def is_in_handler(self, routine: Routine, node: b.Node) -> bool:
        return b.Catch in map(type, self.enclosing(routine, node))

    def assigned(self, routine: Routine, node: b.Node) -> list[b.Node]:
        """The values that a variable was given, or that it loops over."""
        bindings = self.sketch.scope(routine).reaching(node) if type(node) is b.Name else ()
        return [bound.statement.node for bound in bindings if bound.statement]

    def sources(self, routine: Routine, node: b.Node, levels: int = 3) -> Iterator[b.Node]:
        """The parts of an expression, of what its variables were given, and of what its calls return."""
        for part in b.walk(node):
            yield part
            for value in self.assigned(routine, part) if levels else ():
                yield from self.sources(routine, value, levels - 1)
            for target in self.sketch.targets(part, routine) if levels and type(part) is b.Call else ():
                for result in self.sketch.program.code(target).index.results:
                    yield from self.sources(target, result.node, levels - 1)

    def tries(self, routine: Routine, line: int) -> list[b.Try]:
        """The statements whose handlers catch a failure on this line."""
        attempts = (node for node in self.nodes(routine) if type(node) is b.Try and node.catches)
        return [node for node in attempts if any(part.line == line for part in b.walk(node.statements))]

    def near(self, start: Iterable[Routine], levels: int, *, upward: bool = False) -> list[Routine]:
        """These, and what they call or, with `upward`, what calls them."""
        found, edges = dict.fromkeys(start), self.graph.callers if upward else self.graph.callees
        for _ in range(levels):
            found |= dict.fromkeys(e.caller if upward else e.target for routine in found for e in edges(routine))
        return list(found)

    def sites_of(self, strategy: str) -> list[Site]:
        return [site for found in self.scan.context_evidence if found.strategy == strategy for site in found.sites]

    def homes(self, concern: str) -> tuple[str, ...]:
        return self.scan.concerns[concern].homes if concern in self.scan.concerns else ()

    def _text(self, path: str) -> str:
        return (self.analysis.source(path) or b"").decode("utf-8", "replace")

    def line(self, path: str, number: int) -> str:
        return self.text(path).split("\n", number)[number - 1]

    @cached_property
    def effects(self) -> list[Effect]:
        """Each tool's own, once for each place and origin."""
        found = {
            (walk.tool, event.site, event.origin & MODEL): event
            for walk in self.walks
            for event in walk.events
            if event.hold and event.tool == walk.tool and event.kind in ("process", "file", "read")
        }
        return [Effect(tool, event, self.around(site)) for (tool, site, _), event in found.items()]

    @cached_property
    def commands(self) -> list[Effect]:
        """The places that run a command of the model's choosing, and do not just hand it to another terminal."""
        started = [e for e in reversed(self.effects) if e.event.kind == "process" and e.event.origin & MODEL]
        hands_over = set(table("commands")["hands-over"])
        started = [effect for effect in started if hands_over.isdisjoint(self.fixed_words(effect.event.site))]
        started.sort(key=_takes_command)  # Of the tools that share a place, the shell is the one to name.
        return list({effect.event.site: effect for effect in started if not self.has_fixed_program(effect)}.values())

    def fixed_words(self, site: Site) -> list[str]:
        """The constant words of a command that the calls on a line are given, directly or in a variable."""
        routine = self.around(site)
        calls = [call for call in self.calls(routine) if call.line == site.line]
        parts = [part for call in calls for part in self.sources(routine, call, 2)]
        keys = {id(part.index) for part in parts if type(part) is b.Index}
        keys |= {
            id(p.arguments[0]) for p in parts if type(p) is b.Call and p.arguments and last_name(p.callee) == "get"
        }
        keys |= {id(node) for call in calls for pair in call.keywords for node in b.walk(pair)}
        return list(dict.fromkeys(text for part in parts if id(part) not in keys and (text := text_of(part))))

    def has_fixed_program(self, effect: Effect) -> bool:
        """The model gives it only a path, a message or the like, which no shell or interpreter runs."""
        idioms, event = table("commands"), effect.event
        if _takes_command(effect) or event.call is None:
            return False
        fixed = {word for site in (event.site, *event.via) for word in self.fixed_words(site)}
        call = event.call.node
        is_quoted = any(calls_matching(self.around(site), idioms["quotes"]) for site in (event.site, *event.via))
        has_shell = type(call) is b.Call and (
            pattern(idioms["shells"]).search(b.chain(call.callee)) or getattr(call.keyword("shell"), "value", None)
        )
        has_shell = has_shell and not is_quoted
        return not has_shell and fixed.isdisjoint(idioms["runs-text"]) and not fixed.issubset(idioms["interpreters"])


def _takes_command(effect: Effect) -> bool:
    return not set(words_of(f"{effect.event.subject} {effect.tool}")).isdisjoint(table("commands")["arguments"])


def terms(nodes: b.Node | Iterable[b.Node], *, strings: bool = True) -> set[str]:
    """The words of the names, keys and short strings in some code."""
    texts = (last_name(node) or (strings and text_of(node)) or "" for node in b.walk(nodes))
    return {word for text in texts if len(text) <= _LONGEST_TERM for word in words_of(text)}


def calls_matching(routine: Routine, expression: str) -> list[int]:
    """The lines, going by its outline alone."""
    return [line for chain, line in routine.outline.calls if _matches(expression, chain)]


@lru_cache(maxsize=100_000)
def _matches(expression: str, chain: str) -> bool:
    return pattern(expression).search(chain) is not None


def title_words(routine: Routine) -> set[str]:
    """Of its name, its class's and its file's."""
    return set(words_of(f"{routine.outline.qualname} {routine.path.rpartition('/')[2].rpartition('.')[0]}"))
