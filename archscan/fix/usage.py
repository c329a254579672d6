"""What the tree's code, tests included, may do with a module's names from outside. It errs towards "may"."""

import posixpath
import re
from collections.abc import Mapping
from itertools import pairwise

_IMPORT = re.compile(r"\b(?:from[ \t]+[\w.]*?(\w*)[ \t]+)?import\b[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\n;#])*)")
_ALIAS = re.compile(r"\b(\w+)\s+as\s+(\w+)")
_LOADED_AS = re.compile(r"""\b(\w+) = [\w.]*import_module\(.*\b(\w+)["']""")
_CHAIN = re.compile(r"\b\w+(?:\.\w+)*+(\s*\()?")
_ASSIGNED = re.compile(r"(?:\b(\w+)|[\])])\.(\w+)[ \t]*(?::[\w .,|\[\]]+|[-+*/|&^%]{0,2}|<<|>>)=(?!=)")
_TARGET_LIST = re.compile(r"(?m)^[ \t]*(?:del\b.*|\(?[\w.]+(?:[ \t]*,[ \t]*[\w.]*)+\)?[ \t]*=(?!=))")
_PATCHED = re.compile(r"""\b(\w+)\.(\w+)["']""")
_SETTER = re.compile(
    r"""(?:[sd]e[tl]attr(?:__)?|patch\.object)\(\s*(?!["'\s])(?:[\w.]*?(\w+)\s*,\s*(?:["'](\w+)["'])?)?"""
)
_NAMESPACE = re.compile(r"\bvars\((?!self\)|\))|(?<!self)\.__dict__|__globals__|f_globals|patch\.multiple\(")
_FINDS_MODULES = re.compile(r"\.modules\b|import_module|__import__|getmodule|module_from_spec|__globals__|f_globals")
_OWN = ("self", "cls")


class Usage:
    """A module is known by its last name, and each answer is a file that shows it."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._taken: set[tuple[str, str]] = set()  # A module and a name, which is `*` for all.
        self._mentioned: set[str] = set()  # As an attribute of anything, or in a string.
        self._set_on: dict[tuple[str, str], str] = {}
        self._set_anywhere: dict[str, str] = {}
        self._sets_any_name: str | None = None
        self._handed_on: set[str] = set()
        self._finds_modules = False
        for path, text in texts.items():
            self._read(path, re.sub(r"(?m)^[ \t]*#.*", "", text))

    def _read(self, path: str, text: str) -> None:
        meant = dict(_LOADED_AS.findall(text))
        for module, listed in _IMPORT.findall(text):
            names = re.findall(r"\w+|\*", listed)
            self._taken.update((module or posixpath.basename(posixpath.dirname(path)), name) for name in names)
            meant |= {name: name for name in names} | {alias: name for name, alias in _ALIAS.findall(listed)}
        code = _IMPORT.sub("", text)
        for chain in _CHAIN.finditer(code):
            first, *rest = chain[0].rstrip("( \t\r\n").split(".")
            parts = [meant.get(first, first), *rest]
            self._taken.update(pairwise(parts))
            self._mentioned.update(rest)
            if (first in meant or "*" in meant) and not (chain[1] and "__" not in chain[0]):
                self._handed_on.add(next((p for p, after in pairwise(parts) if after.startswith("__")), parts[-1]))
        self._mentioned.update(re.findall(r"""["'](\w+)["']""", code))
        listed = (pair for line in _TARGET_LIST.findall(code) for pair in re.findall(r"\b(\w+)\.(\w+)\b(?!\.)", line))
        for owner, name in (*_ASSIGNED.findall(code), *listed, *_SETTER.findall(code)):
            if owner not in _OWN and name:
                self._set_on.setdefault((meant.get(owner, owner), name), path)
                self._set_anywhere.setdefault(name, path)
            elif owner not in _OWN:
                self._sets_any_name = self._sets_any_name or path
        for pair in _PATCHED.findall(code):
            self._set_on.setdefault(pair, path)
        self._sets_any_name = self._sets_any_name or (path if _NAMESPACE.search(code) else None)
        self._finds_modules |= _FINDS_MODULES.search(code) is not None

    def is_value(self, path: str) -> bool:
        """Whether some variable may hold the module, so that a use of it need not name it."""
        return self._finds_modules or not self._handed_on.isdisjoint(path.removesuffix(".py").split("/"))

    def setter_of(self, path: str, name: str, *, by_name_only: bool = False) -> str | None:
        """With `by_name_only`, code that computes the names which it sets does not count."""
        if named := self._set_on.get((_last_name(path), name)):
            return named
        computed = None if by_name_only else self._sets_any_name
        return self._set_anywhere.get(name) or computed if self.is_value(path) else None

    def may_read(self, path: str, name: str) -> bool:
        is_taken = not self._taken.isdisjoint((_last_name(path), each) for each in (name, "*"))
        return is_taken or (name in self._mentioned and self.is_value(path))


def _last_name(path: str) -> str:
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
