"""Walks a call of each tool, from each loop and through each tool that delegates."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from archscan.flow.atoms import ARGUMENT
from archscan.flow.cells import Effort
from archscan.flow.conditions import Exposure
from archscan.flow.loops import Loops
from archscan.flow.models import says
from archscan.flow.questions import WAITS
from archscan.flow.values import Solver
from archscan.flow.walk import NO_TOOL, Hold, Walk
from archscan.link.entities import Routine
from archscan.measure.tools import definitions, offers
from archscan.measure.tools.called import Called
from archscan.measure.tools.frameworks.agents import Given
from archscan.measure.tools.frameworks.walks import Frameworks
from archscan.measure.tools.offers import Offer
from archscan.model.evidence import Site

_STEPS_FOR_INNER_TOOLS = 25_000  # For all those that one tool may call in turn.


class Calls:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.loops = Loops(solver)
        self.roots: list[Routine] = []
        self.is_run_by_framework = False
        self.offered: dict[str, Offer] = {}
        self.tools: dict[str, Called] = {}

    def find(self) -> None:
        solver, loops = self.solver, self.loops
        roots = loops.find()
        with solver.cells.trying(Effort.REGISTRY):
            clients = sorted(solver.clients, key=lambda client: (client.path, client.index))
            lists = offers.in_requests(solver, dict.fromkeys([*solver.program.requesters, *roots, *clients]))
        framed = Frameworks(loops)
        self.is_run_by_framework = framed.has_tools()
        loops.offered = {name for listed in lists for name in listed.offers}
        if not loops.names(roots) and len(loops.offered) != 1:
            roots = loops.find_by_other_keys() or loops.find_by_tags() or roots
        is_lost = any(probe.has_lost_lookup for probe in loops.probes.values())
        if is_lost and not framed.has_tools() and not any(loops.probes[root].registered for root in roots):
            with solver.cells.trying(Effort.REGISTRY):
                names = loops.offered or self._defined()
            roots = loops.find_by_namesakes(names) or roots
        if not loops.setting.loops and (not framed.has_tools() or framed.has_nameless_tools()):
            roots = loops.find_by_signature() or roots
        if not loops.setting.loops and not framed.has_tools():
            roots = loops.find_by_fields() or roots
        if not loops.names(roots) and not framed.has_tools():
            with solver.cells.trying(Effort.REGISTRY):
                names = loops.offered or self._defined()
            roots = (loops.find_by_names(names) if len(names) > 1 else []) or roots
        # A request may offer a schema only to shape the model's answer.
        known = loops.names(roots)
        lists = [listed for listed in lists if not known.keys().isdisjoint(listed.offers)] or lists
        self.roots = roots
        self.offered = {name: offer for listed in lists for name, offer in listed.offers.items()}
        if loops.setting.subjects and not self.offered:
            self.offered = {name: Offer(name, tool.site, None) for name, tool in self._defined().items()}
        self._walk_loops(is_whole=any(listed.is_whole for listed in lists))
        self._locate()
        handled = {name for name, called in self.tools.items() if any(map(_is_handled, called.walks))}
        framed.add_to(self.tools, handled, self.offered.values())
        if framed.has_tools():
            self._note_check_beside_framework()
        with solver.cells.trying(Effort.REGISTRY):
            if not framed.has_tools() and not any(map(_acts, self.tools.values())):
                self._replace_idle(framed)
            self._add_defined(framed)

    def _defined(self) -> dict[str, Given]:
        solver = self.solver
        return solver.once(Given, lambda: definitions.defined(solver) if solver.program.uses_a_model() else {})

    def _add_defined(self, framed: Frameworks) -> None:
        """A tool whose dispatch was lost is walked from its handler. What lies before that is unknown."""
        lost = [name for name, called in self.tools.items() if not any(map(_is_handled, called.walks))]
        is_lost = len(lost) * 2 >= len(self.tools)
        found = self._defined() if is_lost else {}
        unbound = (name for name in lost if is_lost and not (name in found and found[name].handler))
        found = found | {name: tool for name in unbound if (tool := definitions.namesake(self.solver, name))}
        names = [name for name in lost if name in found and found[name].handler] if self.tools else list(found)
        added = [framed.by_itself(found[name]) for name in names]
        is_followed = self.loops.are_sure(self.roots)
        walks = [walk for called in added for walk in called.walks]
        walks += (w for called in self.tools.values() for w in called.walks if w.root in self.roots and not is_followed)
        self._note_possible_check(walks)
        self.tools.update((called.name, called) for called in added)

    def _replace_idle(self, framed: Frameworks) -> None:
        """Code that tells tools apart and runs none that acts only shows or prepares calls which others run."""
        names = {name for probe in self.loops.probes.values() for name in probe.mentioned} | self.offered.keys()
        found = {name: tool for name in sorted(names) if (tool := definitions.class_named_after(self.solver, name))}
        found |= {name: tool for name, tool in self._defined().items() if tool.handler}
        added = [framed.by_itself(tool) for tool in found.values() if tool.handler]
        if len(added) > 1 and any(map(_acts, added)):
            self._note_possible_check([walk for called in added for walk in called.walks])
            kept = {name: called for name, called in self.tools.items() if name in self.offered}
            self.tools = kept | {called.name: called for called in added}

    def _note_check_beside_framework(self) -> None:
        """Code that steps through a framework's run may ask about each call, and end the run on a refusal."""
        walks = [walk for called in self.tools.values() for walk in called.walks]
        readers = (probe for probe in self.loops.probes.values() if probe.reads_name)
        asked = [site for probe in readers for site in probe.questions if site.why != WAITS]  # That may be for a step.
        if not any(walk.questions for walk in walks):
            for walk in walks:
                walk.unfollowed += asked[:1]

    def _note_possible_check(self, walks: list[Walk]) -> None:
        """Where handlers ask by themselves, no other check is looked for."""
        if walks and not any(walk.questions and _may_act(walk) for walk in walks):
            asked = (site for called in self.tools.values() for walk in called.walks for site in walk.questions)
            check = next(asked, None) or definitions.possible_check(self.solver)
            for walk in walks if check else ():
                walk.unfollowed += filter(None, [check])

    def _walk_loops(self, *, is_whole: bool) -> None:
        loops, walks, sites = self.loops, defaultdict[str, list[Walk]](list), dict[str, Site]()
        tested: set[str] = set()
        for root in self.roots:
            names = loops.names([root]) | {name: offer.site for name, offer in self.offered.items()}
            loops.setting.names.update(names)
            probe = loops.probes[root]
            own = [name for name in names if name in probe.mentioned and name not in tested]
            own += (name for name in names if name not in own and not any(map(_is_handled, walks.get(name, ()))))
            own += (name for name in names if name not in own and any(walk.children for walk in walks[name]))
            # Another loop says nothing new of a tool that neither acts nor starts a sub-agent.
            acting = [name for name in names if name not in own and any(map(_may_act, walks[name]))]
            if self._treats_alike(root, acting, walks):
                acting = [name for name in acting if all(walk.is_turned_away for walk in walks[name])]
            pending = own + acting
            tested.update(loops.probes[root].mentioned)
            for name in pending:
                walks[name].append(walk := self._own_walk(root, name))
                others = walk.mentioned | walk.registered if walk.delegates is None else {}
                lowered = set(map(str.lower, names))
                others = {other: site for other, site in others.items() if other not in lowered}
                pending += (other for other in others if other not in names)
                names = others | names
            sites = names | sites
        handled = {name for name, found in walks.items() if any(map(_is_handled, found))}
        handled |= _first_of_groups({name: found for name, found in walks.items() if name not in handled})
        dispatchers = {place for name in handled for place in _branches(walks[name])}
        handled |= {name for name, found in walks.items() if not dispatchers.isdisjoint(_branches(found))}
        # Where the offer was followed, a name that only the dispatcher knows is a leftover.
        is_trusted = bool(self.offered) and len(handled & set(self.offered)) * (2 + is_whole) >= len(handled)
        is_trusted |= is_whole and any(loops.probes[root].is_reflective for root in self.roots)
        for name, found in walks.items():
            is_tool = (name in handled or _ends_the_turn(name, found)) and not is_trusted
            is_tool = is_tool and not any(walk.is_alias for walk in found)
            if name in self.offered or is_tool or (name in handled and any(walk.is_described for walk in found)):
                if name in handled:  # A loop with other tools treats this one as it treats any stranger.
                    found = [w for w in found if _is_handled(w) or not self._is_stranger(w)]
                if any(_is_handled(walk) and not walk.is_doubted for walk in found):
                    found = [walk for walk in found if not walk.is_doubted]
                handlers = sorted((pair for walk in found for pair in walk.handlers), key=lambda pair: -pair[0])
                self.tools[name] = Called(name, handlers[0][1] if handlers else sites[name], found)

    def _locate(self) -> None:
        """Where tools share a wrapper or a base class's method, each lies at the first function that is its alone."""
        own = {name: [r for walk in called.walks for r in walk.own_code] for name, called in self.tools.items()}
        users = Counter(routine for routines in own.values() for routine in set(routines))
        sites = Counter(called.site for called in self.tools.values())
        for name, called in self.tools.items():
            alone = next((routine for routine in own[name] if users[routine] == 1), None)
            if alone and sites[called.site] > 1:
                called.site = alone.site("", alone.outline.line)

    def _is_stranger(self, walk: Walk) -> bool:
        known = self.loops.names([walk.root])
        return bool(known) and walk.tool not in known and not any(event.hold for event in walk.events)

    def _own_walk(self, root: Routine, name: str) -> Walk:
        """A batch is walked again once it is known which argument names its steps."""
        walk = self.loops.walk(root, name)
        if not (key := walk.delegates):
            return walk
        again = self.loops.walk(root, name, NO_TOOL, key)
        again.delegates = key
        return again

    def _treats_alike(self, root: Routine, names: list[str], walks: dict[str, list[Walk]]) -> bool:
        """A loop that treats a sample of the tools just as another loop does shares that one's dispatcher."""
        logic = self.loops.setting.diagrams
        exposure = logic.exposure

        def treatment(walk: Walk) -> frozenset[tuple[Site | None, Exposure, bool]]:
            acting = (event for event in walk.events if event.hold >= Hold.BRANCH and event.kind in ("process", "file"))
            return frozenset((e.dispatcher, exposure(e.condition), logic.needs_allowing(e.condition)) for e in acting)

        names = sorted(names, key=lambda name: says(name, "acting_tool"))  # The last of a kind is tried.
        sample = {treatment(walks[name][0]): name for name in names if treatment(walks[name][0])}
        return all(treatment(self.loops.walk(root, name)) == usual for usual, name in sample.items())

    def delegate(self, gated: Sequence[str], ungated: Sequence[str]) -> None:
        """Calls each tool that acts in turn. A few of the ungated ones show whether the caller is ungated too."""
        first = sorted(gated, key=lambda name: not says(name, "acting_tool"))
        inner_tools = [*ungated[:1], *first[:2], *ungated[1:3], *first[2:], *ungated[3:]]
        exposure = self.loops.setting.diagrams.exposure
        for called in self.tools.values():
            for walk in [walk for walk in called.walks if walk.delegates is not None]:
                work, is_open = 0, False
                for name in (name for name in inner_tools if name != called.name):
                    is_childs = any(other.root in walk.children for other in self.tools[name].walks)
                    if name in ungated and is_open and not (is_childs and walk.root not in walk.children):
                        continue
                    nested = self.loops.walk(walk.root, called.name, name, walk.delegates or "")
                    called.delegated.append(nested)
                    self.tools[name].inner.append(nested)
                    is_open |= any(
                        e.tool == name and e.kind in ("process", "file") and exposure(e.condition) is Exposure.OPEN
                        for e in nested.events
                    )
                    if (work := work + nested.steps) > _STEPS_FOR_INNER_TOOLS:
                        walk.is_cut_short = True
                        break
        for called in self.tools.values():
            # A sub-agent's loop was also walked by itself, with no regard to the tools that it is given.
            given = [
                (loop, has_it and (walk.is_cut_short or any(event.tool == called.name for event in walk.events)))
                for walk in called.inner
                for loop, has_it in walk.children.items()
                if loop is not walk.root
            ]
            withheld = {loop for loop, _ in given} - {loop for loop, has_it in given if has_it}
            called.walks = [w for w in called.walks if w.root not in withheld or w.questions] or called.walks


def _is_handled(walk: Walk) -> bool:
    if walk.delegates is not None:
        return True
    if any(
        event.hold == Hold.HANDLER or (event.hold == Hold.BRANCH and event.kind != "handler") for event in walk.events
    ):
        return True
    if walk.is_described and any(e.kind in ("process", "file") and e.origin & ARGUMENT for e in walk.events):
        return True  # The loop carries out what the tool proposes.
    return any(hold >= Hold.BRANCH for hold, _ in walk.handlers) and not walk.own_tests


def _first_of_groups(walks: dict[str, list[Walk]]) -> set[str]:
    """Of names that share a branch which acts, the first is the tool's and the others are its aliases."""
    firsts: dict[Site, str] = {}
    for name, found in walks.items():
        for event in (event for walk in found for event in walk.events):
            if event.hold == Hold.GROUP and event.kind in ("process", "file", "read") and event.origin & ARGUMENT:
                firsts.setdefault(event.site, name)
    return set(firsts.values())


def _branches(walks: list[Walk]) -> set[tuple[str, str]]:
    """The functions that have a branch for the tool and do nothing with it afterwards."""
    last = (next((e for e in reversed(walk.events) if e.kind == "handler"), None) for walk in walks)
    return {(event.site.path, event.site.function) for event in last if event and event.hold == Hold.BRANCH}


def _acts(called: Called) -> bool:
    events = (event for walk in called.walks for event in walk.events)
    return any(event.kind in ("process", "file") and event.origin & ARGUMENT for event in events)


def _may_act(walk: Walk) -> bool:
    return walk.is_turned_away or any(e.hold and e.kind in ("process", "file", "doubt") for e in walk.events)


def _ends_the_turn(name: str, walks: list[Walk]) -> bool:
    """An action such as `finish` has a branch, and no code."""
    return says(name, "finishing") and any(event.hold == Hold.BRANCH for walk in walks for event in walk.events)
