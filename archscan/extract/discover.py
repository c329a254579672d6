"""Walks a tree and says which files are candidates for modules."""

import os
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from archscan.extract.languages import Language, language_of, matches
from archscan.model.data import load_toml
from archscan.model.errors import UsageError
from archscan.model.evidence import Problem
from archscan.model.scan import LeftOut
from archscan.model.settings import Settings
from archscan.model.tree import Tree, TreeFile

BUILD_OUTPUT = "build output"
TESTS = "tests"
VENDORED = "vendored"
EXCLUDED = "excluded"
IGNORED = "git-ignored"

Matcher = Callable[[str], bool | None]  # None: no pattern speaks of this path.
Ignores = tuple[tuple[str, Matcher], ...]  # Each .gitignore in force, with its folder, outermost first.


def discover(root: Path, settings: Settings) -> Tree:
    """List the tree at `root`, which is a folder or one source file."""
    try:
        mode = root.stat().st_mode
    except (OSError, ValueError) as error:
        cause = "no such file or folder" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
        raise UsageError(f"{root}: {cause}. Give the folder that holds the harness's source.") from error
    if stat.S_ISDIR(mode):
        return _Walk(root, settings).run()
    language = language_of(root.name)
    if language is None or not stat.S_ISREG(mode):
        raise UsageError(f"{root}: not a source file that archscan reads. Give the harness's folder instead.")
    path = spelled_out(root.name)
    file = TreeFile(path, root.stat().st_size, bool(mode & stat.S_IXUSR), language.name, None)
    return Tree(root.parent, {path: file}, real_names={path: root.name})


def spelled_out(name: str) -> str:
    """A file name as valid text, even if its bytes are not UTF-8."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def output_folder_of(path: str) -> str:
    """The innermost folder above `path` that is named like build output."""
    names, parts = load_toml("graphs", "tree.toml")["output_folders"], path.split("/")[:-1]
    while parts and parts[-1] not in names:
        parts.pop()
    return "/".join(parts)


def _matcher(patterns: Sequence[str]) -> Matcher:
    from pathspec import GitIgnoreSpec  # Many trees have no pattern, and the import takes 30 ms.

    usable: list[Any] = []
    for pattern in patterns:
        try:
            usable += GitIgnoreSpec.from_lines([pattern]).patterns
        except ValueError:
            continue  # git passes over a malformed pattern too.
    spec = GitIgnoreSpec(usable)
    return lambda path: spec.check_file(path).include


class _Walk:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.tree = Tree(root)
        self.settings = settings
        self.names = load_toml("graphs", "tree.toml")
        self.unread = {suffix: name for name, suffixes in self.names["unread"].items() for suffix in suffixes}
        self.excluded: Matcher = _matcher(settings.exclude) if settings.exclude else lambda path: None

    def run(self) -> Tree:
        pending: list[tuple[str, str | None, Ignores]] = [("", None, ())]
        while pending:
            pending += self._read_folder(*pending.pop())
        self.tree.files = dict(sorted(self.tree.files.items()))
        return self.tree

    def _read_folder(self, folder: str, reason: str | None, ignores: Ignores) -> list[tuple[str, str | None, Ignores]]:
        shown = spelled_out(folder.rstrip("/"))
        try:
            with os.scandir(os.path.join(self.tree.root, folder)) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            if not folder:
                raise UsageError(f"{self.tree.root}: {error.strerror}. Check the folder's permissions.") from error
            self.tree.problems.append(Problem(shown, f"folder cannot be read ({error.strerror})"))
            return []
        marked = [why for marker, why in self.names["closed_by_marker"].items() if marker in entries]
        if marked and folder:
            if not self._enters(marked[0]):
                self.tree.skipped.append(LeftOut(shown, marked[0]))
                return []
            reason = marked[0]
        if ".gitignore" in entries:
            self._add_file(folder + ".gitignore", entries[".gitignore"], reason, ())
            patterns = self.tree.read_text(spelled_out(folder + ".gitignore")) or ""
            ignores = (*ignores, (folder, _matcher(patterns.splitlines())))
        below = []
        for name, entry in entries.items():
            path = folder + name
            if name in self.names["unmentioned"] or name == ".gitignore":
                continue
            if not entry.is_dir(follow_symlinks=False):
                self._add_file(path, entry, reason, ignores)
            elif (closed := self.names["closed_folders"].get(name)) and not self._enters(closed):
                self.tree.skipped.append(LeftOut(spelled_out(path), closed))
            else:
                below.append((path + "/", self._folder_reason(path, name, reason or closed, ignores), ignores))
        return below

    def _enters(self, closed_because: str) -> bool:
        """The paper's rule counts every Python file of the candidate, wherever it lies."""
        return self.settings.counting == "paper" and closed_because != "benchmark material"

    def _folder_reason(self, path: str, name: str, inherited: str | None, ignores: Ignores) -> str | None:
        if inherited and inherited != BUILD_OUTPUT:
            return EXCLUDED if self.excluded(path + "/") else inherited
        if by_pattern := self._pattern_reason(path + "/", ignores):
            return by_pattern
        if name in self.names["vendored_folders"]:
            return VENDORED
        if name in self.names["test_folders"] and not self.settings.include_tests:
            return inherited or TESTS
        return BUILD_OUTPUT if name in self.names["output_folders"] and not self._is_package(path) else inherited

    def _is_package(self, folder: str) -> bool:
        """Builds write beside the source folders, not inside them."""
        inside_source = not set(folder.split("/")[:-1]).isdisjoint(self.names["source_folders"])
        return inside_source or os.path.isfile(os.path.join(self.tree.root, folder, "__init__.py"))

    def _pattern_reason(self, path: str, ignores: Ignores) -> str | None:
        if self.excluded(path):
            return EXCLUDED
        for folder, ignored in reversed(ignores):
            if (verdict := ignored(path[len(folder) :])) is not None:
                return IGNORED if verdict else None
        return None

    def _add_file(self, real_path: str, entry: os.DirEntry[str], inherited: str | None, ignores: Ignores) -> None:
        path, language = spelled_out(real_path), language_of(entry.name)
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError as error:
            if language and not inherited:
                self.tree.problems.append(Problem(path, f"cannot be read ({error.strerror})"))
            return
        if stat.S_ISLNK(status.st_mode):
            if not inherited and (language or os.path.isdir(entry.path)):
                self.tree.skipped.append(LeftOut(path, "symlink"))
            return
        if not stat.S_ISREG(status.st_mode):
            if language and not inherited:
                self.tree.problems.append(Problem(path, "not a regular file (a pipe, socket or device)"))
            return
        reason = None
        unread = self.unread.get(os.path.splitext(entry.name)[1])
        if language or unread:
            own = self._name_reason(entry.name, language) if language else f"{unread} is not read"
            firm = inherited if inherited != BUILD_OUTPUT else None
            by_pattern = self._pattern_reason(real_path, () if firm else ignores)
            reason = by_pattern or firm or own or inherited
        if path != real_path:
            self.tree.real_names[path] = real_path
        executable = bool(status.st_mode & stat.S_IXUSR)
        self.tree.files[path] = TreeFile(path, status.st_size, executable, language.name if language else None, reason)
        if len(self.tree.files) > (limit := self.settings.limits.max_files):
            raise UsageError(f"{self.tree.root}: over {limit:,} files. Scan a subfolder, or raise limits.max-files.")

    def _name_reason(self, name: str, language: Language) -> str | None:
        if matches(name, language.declaration_files):
            return "type declarations"
        if matches(name, language.generated_files):
            return "generated"
        if matches(name, language.minified_files):
            return "minified"
        return TESTS if matches(name, language.test_files) and not self.settings.include_tests else None
