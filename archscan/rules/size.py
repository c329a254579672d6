"""Trees whose size and division suggest that work is missing or spread thin."""

from collections.abc import Iterator

from archscan.model.text import counted
from archscan.rules.queries import Harness
from archscan.rules.reading import table
from archscan.rules.rule import Hit, rule


@rule("unfinished", "note", whole_tree=True)
def unfinished(harness: Harness) -> Iterator[Hit]:
    """The harness is tiny, and most of it is one file.

    Why it matters: a large share in one module can look like cohesion, when the other parts were never written. One
    model in the Doc2Harness study wrote 1,271 lines with 78% in one module. This rests on a pattern in 19 models, so
    it is advice, never an error.

    What to do: compare the harness with its specification, feature by feature. Splitting the file changes nothing.

    Not flagged: a script of a few lines that offers no tools.
    """
    limits, summary = table("unfinished"), harness.scan.summary
    share, path = summary.largest_module_share, summary.largest_module
    if share is None or path is None or (summary.loc < limits["fewest-lines"] and not harness.scan.tools):
        return
    if summary.loc <= limits["most-lines"] and share >= limits["least-share"]:
        message = f"only {counted(summary.loc, 'line')} of code, {share:.0%} of them in this file: parts may be missing"
        yield Hit(path, 1, message, "Compare the harness with its specification, feature by feature.", subject="tree")


@rule("fragmented", "warning", whole_tree=True)
def fragmented(harness: Harness) -> Iterator[Hit]:
    """The code is cut into many very small modules.

    Why it matters: at equal size, Doc2Harness builds with more and smaller modules passed fewer tests. That is a
    correlation over 19 models, not a cause, so this is advice, never an error.

    What to do: merge modules that change together, starting with those that hold one function.

    Not flagged: files with no function or class, such as an empty `__init__.py`, do not count.
    """
    limits = table("fragmented")
    sizes = {path: f.loc for path, f in harness.analysis.facts.items() if f.loc and (len(f.functions) > 1 or f.classes)}
    if len(sizes) < limits["fewest-modules"] or (mean := sum(sizes.values()) / len(sizes)) >= limits["mean-lines"]:
        return
    message = f"{counted(len(sizes), 'module')} with code average only {mean:.0f} lines; this is the smallest"
    yield Hit(min(sizes, key=sizes.__getitem__), 1, message, "Merge modules that change together.", subject="tree")
