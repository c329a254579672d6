"""A linked tree as text that can be edited, and edits that are not yet made."""

import re
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from archscan.extract.decode import source_encoding
from archscan.fix.outline import Outline, Unsafe
from archscan.fix.usage import Usage
from archscan.link.analysis import Analysis
from archscan.model.record import Record
from archscan.rules.python.strict import syntax_fault

_outline_of = lru_cache(maxsize=512)(Outline)  # Most files stay the same from round to round.


class Remark(Record, frozen=True, order=True):
    """Something that was fixed or skipped."""

    path: str
    line: int
    rule: str
    message: str


class Edit(NamedTuple):
    """Files that change together or not at all."""

    contents: dict[str, bytes]
    remarks: tuple[Remark, ...]


class Workspace:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.text = cache(self._text)
        self.files_matching = cache(self._files_matching)

    def content(self, path: str) -> bytes:
        try:
            with open(self.analysis.tree.location(path), "rb") as file:
                return file.read()
        except OSError as error:
            raise Unsafe(f"{path} cannot be read ({error.strerror})") from error

    def _text(self, path: str) -> str:
        """With its own line ends, and only if encoding it again gives the same bytes."""
        content = self.content(path)
        try:
            text = content.decode(encoding := source_encoding(content, coding_cookie=True))
            if text.encode(encoding) == content and not encoding.startswith(("utf-16", "utf-32")):
                return text
        except (SyntaxError, LookupError, UnicodeError):
            pass
        raise Unsafe(f"{path} is not in an encoding that Python reads and that can be written back byte for byte")

    def outline(self, path: str) -> Outline:
        try:
            return _outline_of(self.text(path))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Unsafe(f"{path} does not parse") from error

    def encoded(self, path: str, text: str) -> bytes:
        """The new content of a file in its own encoding, checked to compile."""
        old = self.content(path) if path in self.analysis.tree.files else b""
        encoding = source_encoding(old, coding_cookie=True)
        try:
            content = text.encode(encoding)
            declared = source_encoding(content, coding_cookie=True)
        except (SyntaxError, UnicodeError) as error:
            raise Unsafe(f"the new text of {path} cannot be written in {encoding}") from error
        if declared != encoding:
            raise Unsafe(f"a comment in {path} would move up and be read as a coding declaration")
        if fault := syntax_fault(content):
            raise Unsafe(f"{path} would not compile ({fault.message})")
        return content

    @cached_property
    def python_texts(self) -> dict[str, str]:
        """Every Python file, tests included, for searches of who else relies on a name."""
        tree = self.analysis.tree
        paths = (path for path, file in tree.files.items() if file.language == "python" and not path.endswith(".pyi"))
        return {path: tree.read_text(path) or "" for path in paths}

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.python_texts)

    def _files_matching(self, pattern: str) -> list[str]:
        search = re.compile(pattern).search
        return [path for path, text in self.python_texts.items() if search(text)]
