"""Walks a call of each tool, from each loop and through each tool that delegates."""

from collections import defaultdict
from collections.abc import Sequence

from archscan.flow.cells import Effort
from archscan.flow.conditions import Exposure, by_default
from archscan.flow.loops import Loops
from archscan.flow.models import says
from archscan.flow.values import Solver
from archscan.flow.walk import NO_TOOL, Hold, Walk
from archscan.link.entities import Routine
from archscan.measure.tools import frameworks, offers
from archscan.measure.tools.called import Called
from archscan.measure.tools.offers import Offer
from archscan.model.evidence import Site


class Calls:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.loops = Loops(solver)
        self.tools: dict[str, Called] = {}

    def find(self) -> None:
        solver, loops = self.solver, self.loops
        roots = loops.find()
        asking = [
            *solver.program.requesters,
            *roots,
            *(r for r in solver.clients if r not in solver.program.requesters),
        ]
        with solver.cells.trying(Effort.REGISTRY):
            offered = {offer.name: offer for offer in offers.in_requests(solver, dict.fromkeys(asking))}
            framed = frameworks.to_frameworks(solver)
        self.offered = offered
        if (
            not any(loops.probes[root].registered or loops.probes[root].mentioned for root in loops.setting.loops)
            and len(offered) != 1
        ):
            roots = loops.find_by_other_keys(set(offered)) or roots
        self.roots = roots
        self._walk_loops(roots, offered)
        for offer in (*framed, *(offer for offer in offered.values() if offer.name not in self.tools)):
            if offer.name not in self.tools or not any(map(_is_handled, self.tools[offer.name].walks)):
                self.tools[offer.name] = frameworks.walk_offer(loops, offer)

    def _walk_loops(self, roots: Sequence[Routine], offered: dict[str, Offer]) -> None:
        loops, walks = self.loops, defaultdict[str, list[Walk]](list)
        sites: dict[str, Site] = {}
        for root in roots:
            probe = loops.probes[root]
            names = {**probe.mentioned, **probe.registered, **{name: offer.site for name, offer in offered.items()}}
            loops.setting.names.update(names)
            if self._adds_nothing(root, names, walks):
                continue
            pending = list(names)
            for name in pending:
                walks[name].append(walk := loops.walk(root, name))
                for other, site in (*walk.registered.items(), *walk.mentioned.items()):
                    if other not in names and NO_TOOL not in other and not walk.delegates is not None:
                        names[other] = site
                        pending.append(other)
            sites = names | sites
        handled = {name for name, found in walks.items() if any(map(_is_handled, found))}
        is_trusted = len(handled & set(offered)) * 2 >= len(handled) and bool(offered)
        for name, found in walks.items():
            is_own = any(walk.is_selected for walk in found) and any(
                e.hold == Hold.HANDLER for w in found for e in w.events
            )
            is_branch = (
                not offered
                and any(
                    event.hold == Hold.BRANCH and name in w.mentioned and not w.own_tests
                    for w in found
                    for event in w.events
                )
                and says(name, "finishing")
            )
            if (
                name in offered
                or is_branch
                or (name in handled and not is_trusted)
                or (is_own and any(w.is_described for w in found))
            ):
                handlers = sorted((pair for walk in found for pair in walk.handlers), key=lambda pair: -pair[0])
                self.tools[name] = Called(name, handlers[0][1] if handlers else sites[name], found)

    def _adds_nothing(self, root: Routine, names: dict[str, Site], walks: dict[str, list[Walk]]) -> bool:
        """A loop that treats a sample of the tools just as another loop does shares that one's dispatcher."""
        exposure = self.loops.setting.diagrams.exposures(by_default)

        def treatment(walk: Walk) -> frozenset[tuple[Site | None, Exposure]]:
            acting = (event for event in walk.events if event.hold and event.kind in ("process", "file"))
            return frozenset((event.dispatcher, exposure(event.condition)) for event in acting)

        if any(name not in walks for name in self.loops.probes[root].registered):
            return False
        sample = {treatment(walks[name][0]): name for name in names if name in walks and treatment(walks[name][0])}
        return bool(sample) and all(treatment(self.loops.walk(root, name)) == usual for usual, name in sample.items())

    def delegate(self, inner_tools: Sequence[str]) -> None:
        """`inner_tools` are those worth calling in turn: the ones that act."""
        for called in self.tools.values():
            for walk in [walk for walk in called.walks if walk.delegates is not None]:
                for name in (name for name in inner_tools if name != called.name):
                    nested = self.loops.walk(walk.root, called.name, name, walk.delegates or "")
                    called.delegated.append(nested)
                    self.tools[name].inner.append(nested)


def _is_handled(walk: Walk) -> bool:
    if any(
        event.hold == Hold.HANDLER or (event.hold == Hold.BRANCH and event.kind != "handler") for event in walk.events
    ):
        return True
    return any(hold >= Hold.BRANCH for hold, _ in walk.handlers) and not walk.own_tests
