"""Refuses an output that would replace an input, or a file of a tree that is no earlier report."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from archscan.model.errors import UsageError

_SCAN = r'[\[\s]*\{\s*"schema":\s*"archscan\.scan/'
_ONLY_FOR_REPORTS = (".sarif", ".dot", ".mmd", ".graphml", ".patch", ".diff", ".log")
# How each report begins. A tree has JSON, HTML, Markdown and text of its own, so a suffix settles nothing.
_OPENINGS = (
    _SCAN,
    r'\{\s*"(schema":\s*"archscan\.(lint|study|compare)/|\$schema": "[^"]*sarif)',
    r"<!doctype html>\n(.*\n){0,8}.*default-src .none.; img-src data:.*\n"
    r'<link rel="icon" href="data:,">\n<title>.*</title>\n<style>',
    r"(\| )?candidate\b.*\bloc\b.*(per.module|\bmodules\b)",
    r"(# )?.*:\s[\d,]+\s((lines?\sof\scode|non-blank\slines?)\sin\s\d|tools?:\s\d)",
    r"(# )?.*:\s[\d,]+\s(candidate|result)s?\b[^;]*;\soutcome",
    r".*: no tools found\n",
    r"(## )?[A-Z][\w -]*(: |\n\n)([\d,]+ functions? in \d|no code for it)",
    r"(# )?A:\s(?s:.*)\)\s+B:\s|## archscan: |# Study of .*\n\n\d|% Needs \\usepackage",
    r"(error|warning|note) [a-z-]+( \(.*\))?\n  |Not fully checked: |(.*\n){0,4}.*: no (new )?findings in \d",
    r'::(error|warning|notice) file=|--- ("?a/|/dev/null)|digraph "|flowchart LR\n  n0|<\?xml.*\n<graphml|\s*\Z',
)


def check_output(output: Path | None, inputs: Iterable[Path | str | None], *, reads_scans: bool = False) -> None:
    """Call it before the long work. With `reads_scans`, a saved scan in an input folder is an input too."""
    if output is None or str(output) == "-":
        return
    if not os.path.isdir(output.parent):
        raise UsageError(f"{output}: cannot be written, since its folder does not exist. Create it first.")
    from archscan.pipeline.opening import on_disk

    given = [on_disk(Path(path)) for path in inputs if path is not None]
    if any(_is_same(output, path) for path in given if not os.path.isdir(path)):
        raise UsageError(f"{output}: this is one of the inputs, and would be overwritten. Write to another file.")
    if not os.path.isfile(output):
        return
    from archscan.extract.languages import language_of

    names = _names_within(output, [path for path in given if os.path.isdir(path)])
    if any(language_of(name) for name in (output, output.resolve(), *names)):
        raise UsageError(f"{output}: this is a source file, and would be overwritten. Write to another file.")
    for name in (name for name in names if name.suffix not in _ONLY_FOR_REPORTS):
        with open(name, encoding="utf-8", errors="replace") as file:
            opening = file.read(8192)
        if reads_scans and re.match(_SCAN, opening):
            raise UsageError(f"{output}: this is one of the inputs, and would be overwritten. Write to another file.")
        if not any(re.match(pattern, opening) for pattern in _OPENINGS):
            raise UsageError(
                f"{output}: this is a file of the input and no earlier report, so it is not overwritten. "
                "Write to another file, or delete it first."
            )


def _is_same(first: Path, second: Path) -> bool:
    if os.path.isfile(first) and os.path.isfile(second):
        return os.path.samefile(first, second)
    return not os.path.exists(first) and os.path.realpath(first) == os.path.realpath(second)


def _names_within(file: Path, folders: list[Path]) -> list[Path]:
    """Where the folders hold this file, whichever link names it."""
    if file.stat().st_nlink > 1:
        everything = (Path(top, name) for folder in folders for top, _, names in os.walk(folder) for name in names)
        return [path for path in everything if _is_same(file, path)]
    above = {
        *file.resolve().parents,
        *(file.parent.resolve() / file.name).parents,
        *Path(os.path.abspath(file)).parents,
    }
    is_within = any(os.path.samefile(parent, folder) for parent in above if parent.exists() for folder in folders)
    return [file.resolve()] if is_within else []
