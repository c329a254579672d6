"""Comments that silence findings: `archscan: ignore[rule]` for a line, `archscan: ignore-file[rule]` for a file."""

import fnmatch
from collections.abc import Callable, Iterable, Iterator

from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.model.evidence import Site
from archscan.model.facts import Mark
from archscan.model.text import line_at
from archscan.rules.reading import pattern
from archscan.rules.rule import Hit

MARK = "lint.suppression"
_DIRECTIVE = r"(?:#|//|/\*)[ \t]*archscan:[ \t]*ignore(-file)?(?![\w-])(?:[ \t]*\[([^\]\n]*)\]?)?"
_WHOLE_FILE = 0


def mark_suppressions(file: InspectedFile) -> Iterator[Mark]:
    def in_comment(offset: int) -> bool:
        node = file.root.named_descendant_for_byte_range(offset, offset + 1)
        return node is not None and "comment" in node.type

    return _directives(file.source, file.code, in_comment)


def _directives(source: bytes, code: bytes, in_comment: Callable[[int], bool]) -> Iterator[Mark]:
    """Each mark's detail is the line that it covers, and its values are the rules."""
    if b"archscan:" not in source:
        return
    lines = code.split(b"\n")
    # Latin-1 keeps the offsets of the bytes.
    for found in pattern(_DIRECTIVE).finditer(source.decode("latin-1")):
        if not in_comment(found.start()):
            continue
        line = line_at(source, found.start())
        names = ["*"] if found[2] is None else found[2].encode("latin-1").decode("utf-8", "replace").split(",")
        rules = tuple(name.strip() for name in names)
        for covered in [_WHOLE_FILE] if found[1] else _covered(lines, line):
            yield Mark(MARK, 0, line, str(covered), rules)


def _covered(lines: list[bytes], line: int) -> Iterator[int]:
    """A comment's own line if that has code, or else the next that has, through any decorators."""
    for number in range(line, len(lines) + 1):
        if text := lines[number - 1].strip():
            yield number
            if number == line or not text.startswith((b"@", b"#[")):
                return


def is_silenced(analysis: Analysis, rule: str, path: str, line: int) -> bool:
    """A rule that joins hits leaves these out, so that a comment silences no more and no less than its own."""
    return analysis.shared(_Suppressions).covers(rule, path, line)


def joined(analysis: Analysis, rule: str, hits: Iterable[Hit], why: str) -> Iterator[Hit]:
    """One hit for each subject, or else for each message in a file, with the later ones as its evidence."""
    groups: dict[str, list[Hit]] = {}
    for hit in hits:
        if is_silenced(analysis, rule, hit.path, hit.line):
            yield hit
        else:
            groups.setdefault(hit.subject or f"{hit.path}: {hit.message}", []).append(hit)
    for first, *others in groups.values():
        places = dict.fromkeys((hit.path, hit.line) for hit in others if hit[:2] != first[:2])
        yield first._replace(evidence=tuple(Site(path, line, "", why) for path, line in places))


class _Suppressions:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._marks: dict[str, list[Mark]] = {path: [] for path in analysis.facts}
        for routine, mark in analysis.marks(MARK):
            self._marks[routine.path].append(mark)

    def covers(self, rule: str, path: str, line: int) -> bool:
        if path not in self._marks:
            self._marks[path] = self._in_plain_file(path)
        return any(
            int(mark.detail) in (_WHOLE_FILE, line) and fnmatch.fnmatchcase(rule, name)
            for mark in self._marks[path]
            for name in mark.values
        )

    def _in_plain_file(self, path: str) -> list[Mark]:
        """Scripts and `.env` files have no grammar here, and comment with `#`."""
        text = self._analysis.tree.read_text(path) or ""
        code = pattern(r"(?m)^[ \t]*#.*").sub("", text)
        return list(_directives(text.encode(), code.encode(), lambda offset: True))
