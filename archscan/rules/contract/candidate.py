"""A candidate as its gate sees it: the files on disk, whatever archscan itself leaves out."""

import ast
import os
import posixpath
import re
import tomllib
import warnings
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from archscan.extract.decode import decode_source
from archscan.extract.discover import spelled_out
from archscan.extract.parsing import ParseTimeout
from archscan.link.analysis import Analysis
from archscan.link.manifests import at
from archscan.model.evidence import Site
from archscan.model.findings import Finding, Severity
from archscan.rules.contract.schema import Profile
from archscan.rules.python.features import downgraded, features_of
from archscan.rules.python.strict import Fault, syntax_fault, syntax_tree

REJECTS = "the gate rejects the build"
# A gate of this kind finds comments one line at a time, so a `#` inside a long string hides the rest of its line.
_BEFORE_COMMENT = re.compile(r"""(?:\\.|'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^#'"\\])*+(?=#)""")


def finding(
    rule: str,
    severity: Severity,
    path: str,
    line: int,
    message: str,
    remedy: str,
    evidence: tuple[Site, ...] = (),
    subject: str = "",
) -> Finding:
    """A list that shrinks as the work goes on has a `subject`, by which a baseline still knows it."""
    return Finding(
        rule=f"contract-{rule}",
        severity=severity,
        path=spelled_out(path),
        line=line,
        message=message,
        remedy=remedy,
        evidence=evidence,
        subject=subject or (message if line == 1 else ""),  # Most of these are about the whole file or tree.
    )


def without_comment(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "#" in line else None
    return found[0] + "\n" if found else line


class Candidate:
    def __init__(self, analysis: Analysis, profile: Profile) -> None:
        self.analysis = analysis
        self.profile = profile
        self.root = analysis.tree.root
        has_sources = profile.source_folder and os.path.isdir(self.root / profile.source_folder)
        self.source_root = profile.source_folder.rstrip("/") + "/" if has_sources else ""
        self.unread: set[str] = set()
        self.minor = int(profile.python.removeprefix("3."))
        self.syntax_fault, self.parsed, self.code = cache(self._syntax_fault), cache(self._parsed), cache(self._code)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.root / path)

    def content(self, path: str) -> bytes:
        """Empty for what is not a readable file of a sane size, which is remembered in `unread`."""
        if path in self.unread or not self.is_file(path):
            return b""
        try:
            if os.path.getsize(self.root / path) <= self.analysis.settings.limits.max_file_mb * 1_000_000:
                return (self.root / path).read_bytes()
        except OSError:
            pass
        self.unread.add(path)
        return b""

    def text(self, path: str) -> str:
        """As a text scan reads it: UTF-8 whatever it declares, with any byte order mark kept."""
        return self.content(path).decode("utf-8", "replace").replace("\r\n", "\n").replace("\r", "\n")

    def script(self, path: str) -> str:
        """A shell script without its comments."""
        return re.sub(r"(?m)(^|[ \t])#[^\n\"']*$|^[ \t]*#.*", "", self.text(path))

    def walk(self, skip: Collection[str], below: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Everything but folders, without entering linked or skipped ones."""
        pending = [below]
        while pending:
            folder = pending.pop()
            try:
                with os.scandir(self.root / folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError:
                self.unread.add(folder)
                continue
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name, entry
                elif entry.name not in skip:
                    pending.append(f"{folder}{entry.name}/")

    def python_files(self, skip: Collection[str], below: str = "") -> list[str]:
        """Modules first, so that a search which stops early seldom reads the rest."""
        found = [path for path, _ in self.walk(skip, below) if path.endswith(".py") and self.is_file(path)]
        return sorted(found, key=lambda path: (not self.is_module(path), path))

    def is_module(self, path: str) -> bool:
        return spelled_out(path) in self.analysis.facts

    @cached_property
    def modules(self) -> list[str]:
        tree = self.analysis.tree
        return [tree.real_names.get(path, path) for path in self.analysis.facts if path.endswith(".py")]

    @cached_property
    def anchor(self) -> str:
        """Where a finding points that belongs to no one file: the command line's module, or else the largest."""
        facts = self.analysis.facts
        return max(facts, key=lambda path: (path.endswith("cli.py"), facts[path].loc or 0), default=".")

    def _syntax_fault(self, path: str) -> Fault | None:
        """Why the gate's Python would not compile the file."""
        try:
            return syntax_fault(self.content(path), self.minor)
        except ParseTimeout:
            self.unread.add(path)
            return None

    def _parsed(self, path: str) -> tuple[ast.Module, set[str]] | None:
        """Its syntax tree without what is newer than the running Python, and the names in what was taken out."""
        if self.syntax_fault(path) or path in self.unread:
            return None
        source = decode_source(self.content(path), coding_cookie=True)[0]
        features = features_of(source, syntax_tree(source))
        cuts = [(feature.name, source[edit.start : edit.end]) for feature in features for edit in feature.edits]
        names = {word.decode() for name, cut in cuts for word in re.findall(rb"\w+", cut if "type" in name else b"_")}
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(downgraded(source, features).decode()), names
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    def scripts(self, folder: str) -> dict[str, str]:
        """The commands that a project declares, each with its `module:function` where that shows."""
        try:
            manifest = tomllib.loads(self.text(posixpath.join(folder, "pyproject.toml")))
        except (ValueError, RecursionError):
            manifest = {}
        setup = self.text(posixpath.join(folder, "setup.cfg")) + "\n" + self.code(posixpath.join(folder, "setup.py"))
        found = dict(re.findall(r"([\w.-]+)\s*=\s*([\w.]+:[\w.]+)", setup))
        files = [
            *re.findall(r"\bscripts\s*=\s*\[?([^\]=]*)", setup),
            str(at(manifest, "tool", "setuptools", "script-files") or ""),
        ]
        found |= {posixpath.basename(path): "" for listed in files for path in re.findall(r"[\w./-]+", listed)}
        for keys in (("project", "scripts"), ("project", "gui-scripts"), ("tool", "poetry", "scripts")):
            if isinstance(table := at(manifest, *keys), dict):
                found |= {name: target if isinstance(target, str) else "" for name, target in table.items()}
        return found

    def _code(self, path: str) -> str:
        """The text without comments and docstring lines. A file that the gate cannot parse is code throughout."""
        text = self.text(path)
        if text.startswith("\ufeff") or self.syntax_fault(path):
            return text
        prose = _docstring_rows(parsed[0]) if (parsed := self.parsed(path)) else set()
        lines = enumerate(text.splitlines(keepends=True), 1)
        return "".join("\n" if row in prose else without_comment(line) for row, line in lines)


def _docstring_rows(module: ast.Module) -> set[int]:
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    found = (
        node.body[0] for node in ast.walk(module) if isinstance(node, kinds) and ast.get_docstring(node) is not None
    )
    return {row for node in found for row in range(node.lineno, (node.end_lineno or 0) + 1)}
