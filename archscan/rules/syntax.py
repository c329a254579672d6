"""Files that their language would refuse."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from archscan.extract.languages import load_object
from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.model.facts import FileFacts, Mark
from archscan.model.scan import Scan
from archscan.rules.rule import Hit, rule, table

MARK = "lint.syntax"


class Compiler(ABC):
    """A stricter judge than the grammar, for a family of languages that has one."""

    @abstractmethod
    def marks(self, file: InspectedFile) -> Iterable[Mark]:
        """What holds of the file whatever version it targets, so that it can be cached."""

    @abstractmethod
    def verdict(self, analysis: Analysis, path: str, marks: list[Mark]) -> Hit | None: ...


def _compiler(family: str) -> Compiler | None:
    reference = table("syntax-error")["compilers"].get(family)
    return load_object(reference)() if reference else None


def mark_syntax(file: InspectedFile) -> Iterable[Mark]:
    compiler = _compiler(file.language.family)
    return compiler.marks(file) if compiler else ()


@rule("syntax-error", "error")
def syntax_error(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A file would not compile.

    Python is checked for the version that the tree targets, whichever version runs archscan. The target is the setting
    `lint.python-version`, or else the profile's, or else the oldest that `requires-python` allows. With none, any
    Python 3 will do. The check also finds what parses but does not compile, such as `await` outside an async function.
    A plain scan reports only what no version parses. Newer syntax in a side script or an example is a note.

    In other languages the only judge is archscan's grammar, which can lag behind the compiler, so it is a warning.

    Why it matters: nothing that imports the file can start.

    What to do: correct the line. Only the first fault of a file is reported.
    """
    marks: dict[str, list[Mark]] = {}
    for routine, mark in analysis.marks(MARK):
        marks.setdefault(routine.path, []).append(mark)
    judged = table("syntax-error")["compilers"]
    compilers = {family: _compiler(family) for family in judged if analysis.settings.lint.thorough}
    for path, facts in analysis.facts.items():
        language = analysis.language(path)
        if compiler := compilers.get(language.family):
            yield from filter(None, [compiler.verdict(analysis, path, marks.get(path, []))])
        elif line := _unparsed_line(facts):
            sure = language.family in judged
            remedy = "Correct the syntax." if sure else "Correct the syntax, if the compiler agrees."
            yield Hit(path, line, f"does not parse as {language.title}", remedy, severity=None if sure else "warning")


def _unparsed_line(facts: FileFacts) -> int | None:
    found = (re.match(r"syntax error at line (\d+)", problem.message) for problem in facts.problems)
    return next((int(match[1]) for match in found if match), None)
