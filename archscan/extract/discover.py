"""Walks a tree and says which files are candidates for modules."""

import os
import re
import stat
from pathlib import Path

from archscan.extract.git import Tracked
from archscan.extract.ignore import Matcher, matcher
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

SYMLINK = "symlink"
PACKAGE_COPY = re.compile(r"(?:^|/)build/(?:lib|lib\.[^/]+|bdist\.[^/]+)/")  # Where setuptools copies a project.

Ignores = tuple[tuple[str, Matcher], ...]  # Each .gitignore in force, with its folder, outermost first.
_Folder = tuple[str, str | None, Ignores]  # With the reason for leaving it out, if any.
_ALL_IGNORED: Ignores = (("", lambda path: True),)  # Below an ignored folder, where no `!` brings a file back.
_Entries = dict[str, os.DirEntry[str]]


def discover(root: Path, settings: Settings) -> Tree:
    """List the tree at `root`, which is a folder or one source file."""
    try:
        mode = root.stat().st_mode
    except (OSError, ValueError) as error:
        cause = "no such file or folder" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
        raise UsageError(f"{root}: {cause}. Give the folder that holds the harness's source.") from error
    if stat.S_ISDIR(mode):
        return _Walk(root, settings).run()
    language = language_of(root)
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


def _is_ignored(real_path: str, ignores: Ignores) -> bool:
    path = spelled_out(real_path)
    for folder, ignored in reversed(ignores):
        if (verdict := ignored(path[len(folder) :])) is not None:
            return verdict
    return False


class _Walk:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.tree = Tree(root)
        self.settings = settings
        self.tracked = Tracked(root)
        self.names = load_toml("graphs", "tree.toml")
        self.unread = {suffix: name for name, suffixes in self.names["unread"].items() for suffix in suffixes}
        # A shell completes `./gen`, which in a .gitignore would match nothing.
        self.excluded = matcher(re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in settings.exclude)

    def run(self) -> Tree:
        wanted: list[_Folder] = [("", None, ())]
        unwanted: list[_Folder] = []  # Listed last and only within the limit, so that leaving a folder out cures it.
        while wanted or unwanted:
            folder, reason, ignores = (wanted or unwanted).pop()
            entries = self._entries(folder, reason)
            if len(self.tree.files) + len(entries) <= (limit := self.settings.limits.max_files):
                for below in self._read_folder(folder, entries, reason, ignores):
                    (unwanted if self._is_unwanted(below[1]) else wanted).append(below)
            elif reason and self._is_unwanted(reason):
                self.tree.skipped.append(LeftOut(spelled_out(folder.rstrip("/")), reason))
            else:
                raise UsageError(
                    f"{self.tree.root}: over {limit:,} files. Leave some out with --exclude, or raise limits.max-files."
                )
        self.tree.files = dict(sorted(self.tree.files.items()))
        return self.tree

    def _is_unwanted(self, reason: str | None) -> bool:
        return reason == EXCLUDED or (reason == IGNORED and self.settings.counting != "paper")

    def _entries(self, folder: str, reason: str | None) -> _Entries:
        try:
            with os.scandir(os.path.join(self.tree.root, folder)) as listing:
                return {entry.name: entry for entry in sorted(listing, key=lambda entry: entry.name)}
        except OSError as error:
            if not folder:
                raise UsageError(f"{self.tree.root}: {error.strerror}. Check the folder's permissions.") from error
            shown = spelled_out(folder.rstrip("/"))
            if reason:
                self.tree.skipped.append(LeftOut(shown, reason))
            else:
                self.tree.problems.append(Problem(shown, f"folder cannot be read ({error.strerror})"))
            return {}

    def _read_folder(self, folder: str, entries: _Entries, reason: str | None, ignores: Ignores) -> list[_Folder]:
        marked = [why for marker, why in self.names["closed_by_marker"].items() if marker in entries]
        if marked and folder:
            if not self._enters(marked[0]):
                self.tree.skipped.append(LeftOut(spelled_out(folder.rstrip("/")), marked[0]))
                return []
            reason = EXCLUDED if reason == EXCLUDED else marked[0]
        if ".gitignore" in entries:
            self._add_file(folder + ".gitignore", entries[".gitignore"], reason, ())
            if ignores is not _ALL_IGNORED:
                patterns = self.tree.read_text(spelled_out(folder + ".gitignore")) or ""
                ignores = (*ignores, (spelled_out(folder), matcher(patterns.split("\n"))))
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
                inside = _ALL_IGNORED if _is_ignored(path + "/", ignores) else ignores
                below.append((path + "/", self._folder_reason(path, name, reason or closed, ignores), inside))
        return below

    def _enters(self, closed_because: str) -> bool:
        """The paper's rule counts every Python file of the candidate, wherever it lies."""
        return self.settings.counting == "paper" and closed_because != "benchmark material"

    def _folder_reason(self, path: str, name: str, inherited: str | None, ignores: Ignores) -> str | None:
        if inherited and inherited != BUILD_OUTPUT:
            return self._pattern_reason(path + "/", ()) or inherited
        if by_pattern := self._pattern_reason(path + "/", ignores):
            return by_pattern
        if name in self.names["vendored_folders"]:
            return VENDORED
        if name in self.names["test_folders"] and not self.settings.include_tests:
            return inherited or TESTS
        is_output = not self._is_source(path) if name in self.names["output_folders"] else self._is_package_copy(path)
        return BUILD_OUTPUT if is_output else inherited

    def _is_source(self, folder: str) -> bool:
        """Builds write at the top of a project: beside source folders and Python packages, not inside them."""
        parent, name = os.path.split(folder)
        if not set(parent.split("/")).isdisjoint(self.names["source_folders"]):
            return True
        if self._holds(parent, "__init__.py"):
            return self._holds(folder, "*.py")
        is_top = not parent or any(self._holds(parent, manifest) for manifest in self.names["project_files"])
        return self._holds(folder, "__init__.py") or not (is_top or name in self.names["output_anywhere"])

    def _is_package_copy(self, folder: str) -> bool:
        named = PACKAGE_COPY.search(folder + "/")
        if not named or named.end() <= len(folder):
            return False
        return self._holds(folder, "*/__init__.py") and not self._holds(folder, "__init__.py")

    def _holds(self, folder: str, pattern: str) -> bool:
        import glob

        return any(glob.iglob(pattern, root_dir=os.path.join(self.tree.root, folder)))

    def _pattern_reason(self, real_path: str, ignores: Ignores) -> str | None:
        if self.excluded(spelled_out(real_path)):
            return EXCLUDED
        return IGNORED if _is_ignored(real_path, ignores) and not self.tracked.holds(real_path.rstrip("/")) else None

    def _add_file(self, real_path: str, entry: os.DirEntry[str], inherited: str | None, ignores: Ignores) -> None:
        path, language = spelled_out(real_path), language_of(entry)
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError as error:
            if language and not inherited:
                self.tree.problems.append(Problem(path, f"cannot be read ({error.strerror})"))
            return
        if stat.S_ISLNK(status.st_mode):
            if not inherited and (language or os.path.isdir(entry.path)):
                self.tree.skipped.append(LeftOut(path, SYMLINK))
            return
        if not stat.S_ISREG(status.st_mode):
            if language and not inherited and not self._pattern_reason(real_path, ignores):
                self.tree.problems.append(Problem(path, "not a regular file (a pipe, socket or device)"))
            return
        reason = None
        unread = self.unread.get(os.path.splitext(entry.name)[1])
        if language or unread:
            own = self._name_reason(entry.name, language) if language else f"{unread} is not read"
            firm = inherited if inherited != BUILD_OUTPUT else None
            by_pattern = self._pattern_reason(real_path, () if firm else ignores)
            reason = by_pattern or firm or own or inherited
            if reason == IGNORED and own in (None, TESTS) and self.tracked.holds(real_path) is None:
                self.tree.maybe_tracked.add(path)
        if path != real_path:
            self.tree.real_names[path] = real_path
        executable = bool(status.st_mode & stat.S_IXUSR)
        self.tree.files[path] = TreeFile(path, status.st_size, executable, language.name if language else None, reason)

    def _name_reason(self, name: str, language: Language) -> str | None:
        if matches(name, language.declaration_files):
            return "type declarations"
        if matches(name, language.generated_files):
            return "generated"
        if matches(name, language.minified_files):
            return "minified"
        return TESTS if matches(name, language.test_files) and not self.settings.include_tests else None
