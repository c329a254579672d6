"""From a folder to a Scan."""

import contextlib
import gc
import hashlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from archscan.extract.cache import Cache
from archscan.flow.callgraph import calls_of
from archscan.flow.sketch import sketch_of
from archscan.link.analysis import Analysis
from archscan.measure import complexity, halstead, prompts, size, wiring
from archscan.measure.concerns.mapping import map_concerns
from archscan.measure.excerpts import with_excerpts
from archscan.measure.tools.mapping import map_gates
from archscan.model.findings import Finding
from archscan.model.scan import EDITION, Module, Scan
from archscan.model.secrets import masked_prose
from archscan.model.settings import RunOptions, Settings
from archscan.model.version import VERSION
from archscan.pipeline.analysis import analyse
from archscan.pipeline.opening import tree_name
from archscan.rules.catalogue import RULES, by_settings
from archscan.rules.engine import Findings, run_rules

_MOST_GARBAGE = 1_000_000  # Objects.
_made_by_scans: list[int] = []

Judged = tuple[Scan, Findings]
_DECODER = msgpack.Decoder(tuple[list[tuple[str, str | None]], Judged])
_OWN_FAULT = "archscan failed"  # Such as running out of memory, which need not happen again.


def scan_tree(root: Path, settings: Settings, run: RunOptions, *, name: str | None = None) -> Scan:
    """Scan `root` under exactly these settings; the tree's own are not read here."""
    with collector_paused():
        analysis = analyse(root, settings, run)
        names = by_settings(settings.lint.select, settings.lint.ignore, RULES)
        scan, found = judged(analysis, run, name or tree_name(root), names)
        scan = masked_prose(replace(scan, findings=found.open))
        return with_excerpts(analysis, scan) if settings.excerpts else scan


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A scan builds one large live structure, which the collector would walk again and again to no end."""
    was_enabled = gc.isenabled()
    if was_enabled and sum(_made_by_scans) > _MOST_GARBAGE:  # It seldom runs by itself between one scan and the next.
        _made_by_scans.clear()
        gc.collect()
    gc.disable()
    try:
        yield
    finally:
        _made_by_scans.append(gc.get_count()[0])
        if was_enabled:
            gc.enable()


def measure(analysis: Analysis, name: str) -> Scan:
    """Everything but the findings, which rules draw from this."""
    by_paper = analysis.settings.counting == "paper"
    gates = map_gates(analysis)
    concerns = map_concerns(analysis, gates)
    graph = wiring.ModuleGraph(list(analysis.facts), analysis.edges, analysis.imports.package_loads())
    volumes = halstead.by_module(analysis)
    python_files = size.paper_files(analysis)
    files = python_files if by_paper else list(analysis.facts.values())
    implementers = {name: set(concern.modules) for name, concern in concerns.concerns.items()}
    modules = tuple(
        Module(
            path=file.path,
            language=file.language,
            lines=file.lines,
            nonblank=file.nonblank,
            loc=file.loc,
            digest=file.digest,
            fan_in=graph.fan_in[file.path],
            fan_out=graph.fan_out[file.path],
            concerns=tuple(name for name, paths in implementers.items() if file.path in paths),
            halstead_volume=volumes[file.path].volume if file.path in volumes else None,
            maintainability=volumes[file.path].maintainability if file.path in volumes else None,
        )
        for file in files
    )
    listed = {module.path for module in modules}
    summary, functions = size.summarize(files), complexity.function_scores(analysis)
    problems = [problem for file in (*analysis.facts.values(), *files) for problem in file.problems]
    return Scan(
        name=name,
        version=VERSION,
        edition=EDITION,
        digest=hashlib.sha256("".join(f"{m.path}\0{m.digest}\n" for m in modules).encode()).hexdigest(),
        counting=analysis.settings.counting,
        summary=summary,
        paper_summary=size.summarize(python_files) if python_files else None,
        languages=size.by_language(files),
        metrics=size.metrics(summary)
        | graph.metrics({path for path, file in analysis.facts.items() if file.loc == 0})
        | complexity.metrics(functions, calls_of(analysis).summary)
        | halstead.metrics(volumes, analysis.settings)
        | concerns.metrics
        | gates.metrics
        | prompts.metrics(analysis.shared(sketch_of), gates.tools),
        modules=modules,
        edges=tuple(edge for edge in analysis.edges if edge.source in listed and edge.target in listed),
        cycles=graph.cycles,
        functions=functions,
        calls=calls_of(analysis).summary,
        concerns=concerns.concerns,
        context_strategy=tuple(evidence.strategy for evidence in concerns.strategies),
        context_evidence=concerns.strategies,
        error_handling=concerns.error_handling,
        tools=gates.tools,
        gates=gates.gates,
        dispatchers=gates.dispatchers,
        left_out=size.left_out_of(analysis.tree, listed),
        problems=tuple(sorted({*problems, *analysis.tree.problems, *analysis.imports.problems()})),
        notes=size.notes(analysis, files) + gates.notes,
    )


def judged(
    analysis: Analysis, run: RunOptions, name: str, rules: Collection[str], others: Sequence[Finding] = ()
) -> Judged:
    """The scan, and the findings of `rules` ranked with `others`. It is kept while nothing that it rests on changes."""
    cache, tree = Cache("results", analysis.settings) if run.cache else None, analysis.tree
    key = cache.key(ascii((name, sorted(rules), others)), _state(analysis)) if cache else ""
    if cache and (known := cache.load(key, _DECODER.decode)):
        reads, result = known
        if all(tree.digest(path) == digest for path, digest in reads):
            return result
    scan = measure(analysis, name)
    result = scan, run_rules(analysis, scan, rules, others)
    if cache and not any(_OWN_FAULT in note for note in scan.notes):
        with contextlib.suppress(UnicodeEncodeError):  # The tree's own name may be no text.
            cache.store(key, msgpack.encode((tree.reads, result)))
        cache.prune()
    return result


def _state(analysis: Analysis) -> str:
    """All that is known of the tree before any measure reads from it."""
    tree, imports = analysis.tree, analysis.imports
    listing = (tree.dotted_name(), tree.files, tree.skipped, tree.problems, tree.real_names, sorted(tree.maybe_tracked))
    modules = [(file.path, file.digest, file.problems) for file in analysis.facts.values()]
    return ascii((analysis.settings.exclude, listing, modules, imports.of_file))
