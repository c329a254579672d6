"""How big a tree is, by archscan's rule and by the Doc2Harness paper's."""

import hashlib
from collections.abc import Sequence

from msgspec.structs import replace

from archscan.extract.decode import count_code_lines, count_lines, decode_source
from archscan.extract.discover import EXCLUDED
from archscan.extract.languages import languages
from archscan.link.analysis import Analysis
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts
from archscan.model.scan import Summary
from archscan.model.text import counted
from archscan.model.tree import TreeFile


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
