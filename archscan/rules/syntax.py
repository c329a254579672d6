"""Files that their language would refuse."""

import re
from collections import defaultdict
from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.model.facts import Mark
from archscan.rules.python.manifests import target_version
from archscan.rules.python.strict import NEVER, Fault, encoding_fault, first_fault, strict_faults
from archscan.rules.queries import Harness
from archscan.rules.reading import is_aside
from archscan.rules.rule import Hit, rule

_MARK = "lint.syntax"
_UNREADABLE = r"(not valid \S+|declares an unknown encoding|NUL byte)(?: at line (\d+))?"


def mark_syntax(file: InspectedFile) -> Iterator[Mark]:
    """What holds of the file whatever version it targets, so that it can be cached."""
    for fault in strict_faults(file.source, file.root) if file.language.family == "python" else ():
        yield Mark(_MARK, 0, fault.line, fault.message, (str(fault.needs),))


@rule("syntax-error", "error")
def syntax_error(harness: Harness) -> Iterator[Hit]:
    """A file would not compile.

    Python is checked for the version that the tree targets, whichever version runs archscan. The target is the setting
    `lint.python-version`, or else the profile's, or else the oldest that `requires-python` allows. With none, any
    Python 3 will do. The check also finds what parses but does not compile, such as `await` outside an async function.
    A plain scan reports only what no version parses. Newer syntax in a side script or an example is a note.

    In other languages the only judge is archscan's grammar, which can lag behind the compiler, so it is a warning.

    Why it matters: nothing that imports the file can start.

    What to do: correct the line. Only the first fault of a file is reported.
    """
    analysis, faults = harness.analysis, defaultdict[str, list[Fault]](list)
    for routine, mark in analysis.marks(_MARK):
        faults[routine.path].append(Fault(mark.line, mark.detail, int(mark.values[0])))
    for path in analysis.facts:
        language = analysis.language(path)
        is_python = language.family == "python"
        if is_python and analysis.settings.lint.thorough:
            yield from _compiled(analysis, path, faults[path])
        elif found := _problem(analysis, path, r"syntax error at line (\d+)"):
            remedy = "Correct the syntax." if is_python else "Correct the syntax, if the compiler agrees."
            message = f"does not parse as {language.title}"
            yield Hit(path, int(found[1]), message, remedy, severity=None if is_python else "warning")


def _compiled(analysis: Analysis, path: str, faults: list[Fault]) -> Iterator[Hit]:
    if fault := _unreadable(analysis, path):
        yield Hit(path, fault.line, fault.message, "Save the file as UTF-8 text.")
    elif faults and (fault := first_fault(faults, minor := target_version(analysis, path))):
        remedy = "Correct the syntax." if fault.needs == NEVER else "Use the older form, or raise the target version."
        is_minor = fault.needs != NEVER and is_aside(analysis.tree, path)
        yield Hit(path, fault.line, fault.described(minor), remedy, severity="note" if is_minor else None)


def _unreadable(analysis: Analysis, path: str) -> Fault | None:
    if found := _problem(analysis, path, _UNREADABLE):
        return Fault(int(found[2] or 1), f"Python cannot read this file: {found[1]}")
    try:
        return encoding_fault(analysis.tree.read_bytes(path)[:4]) if analysis.facts[path].digest else None
    except OSError:
        return None


def _problem(analysis: Analysis, path: str, expression: str) -> re.Match[str] | None:
    return next(filter(None, (re.match(expression, each.message) for each in analysis.facts[path].problems)), None)
