"""Python's part of `syntax-error`."""

import posixpath
import re
from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.model.facts import Mark
from archscan.rules.python.manifests import target_version
from archscan.rules.python.strict import NEVER, Fault, encoding_fault, first_fault, strict_faults
from archscan.rules.reading import is_aside
from archscan.rules.rule import Hit
from archscan.rules.syntax import MARK, Compiler


class PythonCompiler(Compiler):
    def __init__(self) -> None:
        self._targets: dict[str, int | None] = {}

    def marks(self, file: InspectedFile) -> Iterator[Mark]:
        for fault in strict_faults(file.source, file.root):
            yield Mark(MARK, 0, fault.line, fault.message, (str(fault.needs),))

    def verdict(self, analysis: Analysis, path: str, marks: list[Mark]) -> Hit | None:
        if fault := _unreadable(analysis, path):
            return Hit(path, fault.line, fault.message, "Save the file as UTF-8 text.")
        minor = self._target(analysis, path) if marks else None
        fault = first_fault([Fault(mark.line, mark.detail, int(mark.values[0])) for mark in marks], minor)
        if fault is None:
            return None
        remedy = "Correct the syntax." if fault.needs == NEVER else "Use the older form, or raise the target version."
        is_minor = fault.needs != NEVER and is_aside(analysis.tree, path)
        return Hit(path, fault.line, fault.described(minor), remedy, severity="note" if is_minor else None)

    def _target(self, analysis: Analysis, path: str) -> int | None:
        if version := analysis.settings.lint.python_version:
            return int(version.partition(".")[2])
        if (folder := posixpath.dirname(path)) not in self._targets:
            self._targets[folder] = target_version(analysis.tree, path)
        return self._targets[folder]


def _unreadable(analysis: Analysis, path: str) -> Fault | None:
    for problem in analysis.facts[path].problems:
        if found := re.match(
            r"(not valid \S+|declares an unknown encoding|NUL byte)(?: at line (\d+))?", problem.message
        ):
            return Fault(int(found[2] or 1), f"Python cannot read this file: {found[1]}")
    try:
        return encoding_fault(analysis.tree.read_bytes(path)[:4]) if analysis.facts[path].digest else None
    except OSError:
        return None
