"""Work that is done in several places, and modules that cannot be told apart."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from archscan.flow.models import words_of
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine, Type
from archscan.model import body as b
from archscan.model.evidence import Site
from archscan.model.findings import Severity
from archscan.model.scan import Edge
from archscan.model.text import counted
from archscan.model.tree import folders_above
from archscan.rules.queries import Harness
from archscan.rules.reading import is_aside, nodes_of, table
from archscan.rules.rule import Hit, rule


@rule("scattered-concern", "warning", whole_tree=True)
def scattered_concern(harness: Harness) -> Iterator[Hit]:
    """Several modules each implement a concern for themselves, and none is its home.

    It is a warning where tools each decide on permissions, and otherwise a note; `unconfined-tool` reports tools that
    disagree on paths. It is also a note where there is a home but several other modules repeat one piece.

    Why it matters: a fix or a policy reaches only some of the copies, so tools that should agree do not.

    What to do: give the concern one module that the others call. `archscan PATH --concern NAME` lists every site.

    Not flagged: modules that only call or configure the concern, and error handling, which belongs near each failure.
    """
    scan = harness.scan
    limits = table("scattered-concern")
    of_tools = {tool.path for tool in scan.tools} | {t.confinement.use.path for t in scan.tools if t.confinement}
    for name, concern in scan.concerns.items():
        if name in limits["local-by-nature"]:
            continue
        own = {path for path in concern.modules if not is_aside(harness.analysis.tree, path)}
        first_sites = {site.path: site for site in sorted(concern.sites, reverse=True) if site.path in own}
        repeated = max(
            ({copy.rpartition(":")[0] for copy in group} for group in concern.duplicates), key=len, default=set()
        )
        paths = sorted(first_sites.keys() & repeated - set(concern.homes) if concern.homes else first_sites)
        if len(paths) < limits["fewest-modules"]:
            continue
        first, *others = (first_sites[path] for path in sorted(paths, key=lambda path: path not in of_tools))
        if concern.homes:
            message = f"{name}: {len(paths)} modules do like work outside its home, {concern.homes[0]}"
        else:
            message = f"{name}: {len(paths)} modules each implement it, and none is its home"
        remedy = "Give the concern one module, and have the others call it."
        is_grave = name == "permissions" and len(of_tools.intersection(paths)) >= limits["fewest-modules"]
        severity: Severity | None = None if is_grave and not concern.homes else "note"
        yield Hit(first.path, first.line, message, remedy, tuple(others), severity, len(paths), subject=name)


@rule("duplicate-helper", "warning", whole_tree=True)
def duplicate_helper(harness: Harness) -> Iterator[Hit]:
    """Functions in different modules have the same body, apart from comments and layout.

    It is a note for methods and short functions, unless three or more serve a concern. So it is where the same modules
    share a longer one, where each copy works on types of its own, and among side scripts, examples, bundled skills,
    and variants of a folder for several platforms.

    Why it matters: the next fix reaches one copy and misses the others.

    What to do: keep one and import it. `archscan fix` does so where it can show that to be safe.

    Not flagged: one-line bodies, short methods, constructors, special methods and `main`.
    """
    analysis = harness.analysis
    limits = table("duplicate-helper")
    groups: dict[tuple[str, str], list[Routine]] = defaultdict(list)
    routines = analysis.symbols.all_routines()
    repeats = Counter(routine.outline.digest for routine in routines)
    for routine in routines:
        if repeats[routine.outline.digest] > 1 and _is_helper(analysis, routine):
            groups[routine.outline.digest, analysis.language(routine.path).family].append(routine)
    warned, of_concerns = (
        set(),
        {copy for each in harness.scan.concerns.values() for group in each.duplicates for copy in group},
    )
    for (digest, _), copies in sorted(groups.items(), key=lambda group: -group[1][0].outline.loc):
        first, *others = copies
        if len(paths := frozenset(copy.path for copy in copies)) < 2:
            continue
        repeated = len(others) * first.outline.loc
        serves = len(copies) > 2 and f"{first.path}:{first.outline.qualname}" in of_concerns
        is_grave = (serves or (repeated >= limits["warn-at-lines"] and not first.owner)) and paths not in warned
        is_grave = is_grave and not all(is_aside(analysis.tree, path) for path in paths)
        # One file for each browser or platform is shipped apart from the others.
        is_grave = is_grave and not _are_variants(paths) and not _use_own_types(harness, copies)
        warned.add(paths)
        yield Hit(
            first.path,
            first.outline.line,
            f"{first.name}() has {counted(len(others), 'identical copy', 'identical copies')}",
            "Keep one and import it; `archscan fix` merges Python copies where that is safe.",
            tuple(copy.site(f"the same body, as {copy.name}()") for copy in others),
            severity=None if is_grave else "note",
            weight=repeated,
            subject=f"body {digest}",
        )


def _are_variants(paths: frozenset[str]) -> bool:
    """Files of one name in folders whose names start alike, such as `extension_chrome` and `extension_firefox`."""
    places = [(words_of(folder.rpartition("/")[2]), name) for folder, _, name in (p.rpartition("/") for p in paths)]
    return all(len(words) > 1 for words, _ in places) and len({(words[0], name) for words, name in places}) == 1


def _use_own_types(harness: Harness, copies: list[Routine]) -> bool:
    """Whether a name in the body is another type in each copy, so that they cannot be merged."""
    for name in {node.name for node in harness.nodes(copies[0]) if type(node) is b.Name} - {"Self", "super"}:
        found = (harness.analysis.symbols.lookup(copy, name) for copy in copies)
        if len({each for each in found if isinstance(each, Type)}) == len(copies):
            return True
    return False


def _is_helper(analysis: Analysis, routine: Routine) -> bool:
    limits, outline = table("duplicate-helper"), routine.outline
    if outline.parent != 0 or outline.loc < limits["fewest-method-lines" if outline.owner else "fewest-lines"]:
        return False
    if outline.name.startswith("__") or outline.name in ("main", analysis.language(routine.path).constructor):
        return False
    # A body that only delegates is no repeated work, however long its call.
    return outline.complexity > 1 or ((body := analysis.body(routine)) is not None and len(body.statements) > 1)


@rule("import-cycle", "warning", whole_tree=True)
def import_cycle(harness: Harness) -> Iterator[Hit]:
    """Modules import one another as they load, directly or through others.

    Importing a Python submodule from outside its package first loads that package's `__init__.py`, which counts.
    It is a note where they load whichever is imported first: in Python, no import takes a name that a half-loaded
    module has yet to define, and among ES modules, none uses a name from another at its top level.

    Why it matters: whether they load depends on which is imported first, and none can be read or tested alone.

    What to do: move the part that they share into a module below them all.

    Not flagged: imports inside a function or only for types, and Rust, whose modules may refer to one another.
    """
    analysis = harness.analysis
    loads: dict[str, list[Edge]] = defaultdict(list)
    for edge in (*analysis.edges, *analysis.imports.package_loads()):
        if edge.kind == "load":
            loads[edge.source].append(edge)
    for cycle in harness.scan.cycles:
        if analysis.language(cycle[0]).cycles_allowed:
            continue
        first, *rest = loop = _shortest_loop(cycle[0], loads)
        route = " -> ".join([first.source, *(edge.target for edge in loop)])
        tangle = f", in a tangle of {len(cycle)} modules" if len(cycle) > len(loop) else ""
        family = analysis.language(cycle[0]).family
        start = next((path for path in cycle if family == "python" and _fails_if_first(harness, path, cycle)), None)
        may_fail = any(_uses_as_it_loads(analysis, path, cycle) for path in cycle) if family == "typescript" else start
        yield Hit(
            first.source,
            first.line,
            f"import cycle: {route}{tangle}" + (f"; importing {start} first fails" if start else ""),
            "Move the part that they share into a module below them all.",
            tuple(Site(edge.source, edge.line, "", f"imports {edge.target}") for edge in rest),
            severity=None if may_fail or family == "go" else "note",
            weight=len(cycle),
            subject=f"cycle through {cycle[0]}",
        )


def _fails_if_first(harness: Harness, start: str, cycle: Sequence[str]) -> bool:
    """Loads modules in Python's order, until one takes a name that a module of the cycle has yet to spell."""
    of_file, begun = harness.analysis.imports.of_file, set()
    reached: dict[str, int] = {}  # The line at which each half-loaded module waits.

    def fails(path: str) -> bool:
        if path in begun or path not in of_file:
            return False
        begun.add(path)
        for imported, to in (pair for pair in of_file[path] if pair[0].kind == "load" and not pair[0].guarded):
            reached[path] = imported.line
            if any(map(fails, (*to.packages, *to.files))):
                return True
            for target in (each for each in to.files if to.member and each in reached and each in cycle):
                if to.member not in re.findall(
                    r"\w+", " ".join(harness.text(target).split("\n")[: reached[target] - 1])
                ):
                    return True
        reached.pop(path, None)
        return False

    packages = [posixpath.join(folder, "__init__.py") for folder in folders_above(start)]
    return any(map(fails, (*reversed(packages), start)))


def _uses_as_it_loads(analysis: Analysis, path: str, cycle: Sequence[str]) -> bool:
    """An ES import binds a name without reading it, so only what runs at the top level can come too early."""
    pairs, text = analysis.imports.of_file[path], analysis.tree.read_text(path) or ""
    given = {each.alias for each, to in pairs if each.kind == "load" and set(to.files) & set(cycle)}
    if "require(" in text:
        return True
    bodies = analysis.bodies(path)
    # Fields are set only when an object is made, unless they are static.
    nodes = list(nodes_of(bodies, 0) if "static " in text else b.walk(filter(None, [bodies.body(0)])))
    deferred = set(map(id, b.walk(node for node in nodes if type(node) is b.Lambda)))
    used = {node.name for node in nodes if type(node) is b.Name and id(node) not in deferred}
    used |= {base.partition(".")[0] for outline in analysis.facts[path].classes for base in outline.bases}
    return not used.isdisjoint(given)


def _shortest_loop(start: str, loads: dict[str, list[Edge]]) -> list[Edge]:
    reached_by: dict[str, Edge] = {}
    queue = [start]
    for path in queue:
        for edge in loads[path]:
            if edge.target not in reached_by:
                reached_by[edge.target] = edge
                queue.append(edge.target)
        if start in reached_by:
            break
    loop = [reached_by[start]]
    while loop[-1].source != start:
        loop.append(reached_by[loop[-1].source])
    return loop[::-1]
