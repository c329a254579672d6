"""Keeps what was measured, for as long as nothing that it rests on has changed."""

import contextlib
from collections.abc import Callable

from msgspec import msgpack

from archscan.extract.cache import Cache
from archscan.link.analysis import Analysis
from archscan.model.scan import Scan
from archscan.model.settings import RunOptions
from archscan.rules.engine import Findings

Measured = tuple[Scan, Findings]
_DECODER = msgpack.Decoder(tuple[list[tuple[str, str | None]], Measured])
_OWN_FAULT = "archscan failed"  # Such as running out of memory, which need not happen again.


def remembered(analysis: Analysis, run: RunOptions, question: object, compute: Callable[[], Measured]) -> Measured:
    """`question` holds whatever else decides the answer, and its `repr` must show all of that."""
    if not run.cache:
        return compute()
    cache, tree = Cache("results", analysis.settings), analysis.tree
    key = cache.key(ascii(question), _state(analysis))
    if known := cache.load(key, _DECODER.decode):
        reads, measured = known
        if all(tree.digest(path) == digest for path, digest in reads):
            return measured
    measured = compute()
    if not any(_OWN_FAULT in note for note in measured[0].notes):
        with contextlib.suppress(UnicodeEncodeError):  # The tree's own name may be no text.
            cache.store(key, msgpack.encode((tree.reads, measured)))
        cache.prune()
    return measured


def _state(analysis: Analysis) -> str:
    """All that is known of the tree before any measure reads from it."""
    tree, imports = analysis.tree, analysis.imports
    listing = (tree.dotted_name(), tree.files, tree.skipped, tree.problems, tree.real_names, sorted(tree.maybe_tracked))
    modules = [(file.path, file.digest, file.problems) for file in analysis.facts.values()]
    return ascii((analysis.settings.exclude, listing, modules, imports.of_file))
