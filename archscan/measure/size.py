"""How big a tree is, by archscan's rule and by the Doc2Harness paper's, and what was not counted."""

import hashlib
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from archscan.extract.decode import count_code_lines, count_lines, decode_source
from archscan.extract.discover import EXCLUDED
from archscan.extract.languages import languages
from archscan.link.analysis import Analysis
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts
from archscan.model.scan import LeftOut, Summary
from archscan.model.text import counted
from archscan.model.tree import Tree, TreeFile, folders_above


def summarize(files: Sequence[FileFacts]) -> Summary:
    """Files that could not be measured count as modules, and stay out of the averages."""
    sizes = sorted((file.loc, file.path) for file in files if file.loc is not None)
    total, middle = sum(loc for loc, _ in sizes), len(sizes) // 2
    largest = min(sizes, key=lambda size: (-size[0], size[1]), default=None)
    return Summary(
        modules=len(files),
        lines=sum(file.lines or 0 for file in files),
        nonblank=sum(file.nonblank or 0 for file in files),
        loc=total,
        lines_per_module=total / len(sizes) if sizes else None,
        largest_module_share=largest[0] / total if largest and total else None,
        median_module_lines=(sizes[middle][0] + sizes[~middle][0]) / 2 if sizes else None,
        largest_module=largest[1] if largest and total else None,
    )


def by_language(files: Sequence[FileFacts]) -> dict[str, Summary]:
    names = sorted({file.language for file in files})
    return {name: summarize([file for file in files if file.language == name]) for name in names}


def metrics(summary: Summary) -> dict[str, float | None]:
    return {
        "loc": None if summary.lines_per_module is None else summary.loc,
        "modules": summary.modules,
        "lines_per_module": summary.lines_per_module,
        "median_module_lines": summary.median_module_lines,
        "largest_module_share": summary.largest_module_share,
    }


def counts_in_paper(file: TreeFile) -> bool:
    return file.path.endswith(".py") and file.left_out != EXCLUDED


def paper_files(analysis: Analysis) -> list[FileFacts]:
    """Every `.py` file that the user did not exclude, with each non-blank line as a line of code."""
    files = filter(counts_in_paper, analysis.tree.files.values())
    counts = (analysis.facts.get(file.path) or _count(analysis, file.path) for file in files)
    return [replace(file, loc=file.nonblank) for file in counts]


def _count(analysis: Analysis, path: str) -> FileFacts:
    fault = "is over limits.max-file-mb; not read"
    if analysis.tree.files[path].size <= analysis.settings.limits.max_file_mb * 1_000_000:
        try:
            content = analysis.tree.read_bytes(path)
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        else:
            source, digest = decode_source(content, coding_cookie=True)[0], hashlib.sha256(content).hexdigest()
            return FileFacts(path, "python", digest, count_lines(source), count_code_lines(source))
    return FileFacts(path, "python", problems=(Problem(path, fault),))


def notes(analysis: Analysis, files: Sequence[FileFacts]) -> tuple[str, ...]:
    found = [note for name in sorted({file.language for file in files}) if (note := languages()[name].note)]
    if unmeasured := sum(file.loc is None for file in files):
        found.append(f"Line counts leave out {counted(unmeasured, 'module')} that could not be measured.")
    extra = [analysis.tree.files[file.path].left_out or "" for file in files if file.path not in analysis.facts]
    if extra:
        found.append(
            f"Paper counting adds {counted(len(extra), 'file')} ({', '.join(sorted(set(extra)))}) to the size "
            "figures only; wiring, concerns and tools cover first-party source."
        )
    return tuple(found)


def left_out_of(tree: Tree, counted: Collection[str]) -> tuple[LeftOut, ...]:
    """Folded to the highest folders that say it truly."""
    reasons = {
        path: None if path in counted else file.left_out or "not Python, so outside the paper's rule"
        for path, file in tree.files.items()
        if file.language or file.left_out
    }
    within: dict[str, set[str | None]] = {}
    for path, reason in reasons.items():
        for folder in folders_above(path):
            within.setdefault(folder, set()).add(reason)
    sizes: dict[tuple[str, str], list[int]] = {}
    for path, reason in reasons.items():
        if reason:
            # Source in an unread language is named file by file, so that it is easy to find.
            folders = folders_above(path) if not reason.endswith("is not read") else ()
            place = min((folder for folder in folders if folder and within[folder] == {reason}), default=path, key=len)
            sizes.setdefault((place, reason), []).append(tree.files[path].size)
    folded = [LeftOut(place, reason, len(files), sum(files)) for (place, reason), files in sizes.items()]
    return tuple(sorted([*folded, *tree.skipped], key=lambda entry: (entry.path, entry.reason)))
