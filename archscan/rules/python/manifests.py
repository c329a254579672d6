"""What a Python project declares: its dependencies and the version that it targets."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from archscan.link.python import STANDARD_MODULES
from archscan.link.resolver import Resolution
from archscan.model.facts import Import
from archscan.model.tree import Tree, folders_above
from archscan.rules.manifests import Ecosystem, Manifest
from archscan.rules.reading import pattern

_REQUIREMENT = r"""(?m)(?:^[ \t]*(?:-[ \t]+)?|#egg=|["'])([A-Za-z0-9][\w.-]*)(?=[ \t]*(?:$|[\[<>=!~;@(#"'&]))"""
_INCLUDED = r"(?m)^[ \t]*(?:-r|--requirement)[ \t=]*(\S+)"
_TARGET = r"""(?im)(?:requires-python|python_requires|^python)[ \t]*[=:][ \t]*["']?([^"'\n]*)"""
_LOWER_BOUND = r"(?:^|,)\s*(?:>=?|~=?|==|\^)?\s*3\.(\d+)"


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Python(Ecosystem):
    def read(self, path: str) -> Manifest | None:
        folder, name = posixpath.split(path)
        if name == "METADATA" or name == "PKG-INFO":
            names = pattern(r"(?m)^Requires-Dist: *([\w.-]+)").findall(self.text(path))
            return self._manifest(path, posixpath.dirname(folder) if folder.endswith("-info") else folder, names)
        if name == "pyproject.toml" or name == "Pipfile":
            try:
                return self._manifest(path, folder, list(_declared(tomllib.loads(self.text(path)))))
            except (ValueError, RecursionError):
                return Manifest(path, folder, None)
        if name.endswith(".whl"):
            return self._manifest(path, posixpath.dirname(folder), [name.partition("-")[0]])
        if name.endswith(".sh") or name.startswith("Dockerfile"):
            commands = pattern(r"pip3?[\"']? install ([^\n;&|]*)").findall(self.text(path).replace("\\\n", " "))
            names = pattern(r"(?:^|\s)[\"']?([A-Za-z][\w.-]*)").findall(" ".join(commands))
            return self._manifest(path, folder, names) if names else None
        if name in ("uv.lock", "poetry.lock"):
            names = pattern(r'(?m)^name = "(.+)"').findall(self.text(path))
            return self._manifest(path, folder, names)._replace(indirect=True)
        if name == "setup.py":
            lists = " ".join(pattern(r"\[((?:[^\[\]]|\[[\w, -]*\])*+)\]").findall(text := self.text(path)))
            return self._manifest(path, folder, pattern(_REQUIREMENT).findall(lists)) if "setuptools" in text else None
        scope = posixpath.dirname(folder) if posixpath.basename(folder) == "requirements" else folder
        return self._manifest(path, scope, pattern(_REQUIREMENT).findall(self._with_included(path)))

    def _with_included(self, path: str) -> str:
        """A requirements file, and those that it takes in with `-r`."""
        paths = [path]
        for each in paths:
            for name in pattern(_INCLUDED).findall(self.text(each)):
                if (included := posixpath.normpath(posixpath.join(posixpath.dirname(each), name))) not in paths:
                    paths.append(included)
        return "\n".join(map(self.text, paths))

    def _manifest(self, path: str, scope: str, names: list[str]) -> Manifest:
        return Manifest(path, scope, frozenset(map(normalised, names)))

    def package(self, imported: Import, resolution: Resolution) -> str | None:
        top = imported.module.partition(".")[0]
        if not top or top in STANDARD_MODULES or top in self.idioms["always-there"]:
            return None
        if top in self.idioms["namespaces"]:
            return ".".join((resolution.external or imported.module).split(".")[:2])
        return top

    def provides(self, declared: frozenset[str], package: str) -> bool:
        name = normalised(package)
        if not declared.isdisjoint([name, *self.idioms["distributions"].get(package, ())]):
            return True
        # Such as python-dotenv, PyYAML, GitPython, discord.py and psycopg2-binary.
        affixes = pattern(r"^(python-?|py-?)|-?(python|py|binary|sdk|client|headless|lib|\d)$")
        plain = name.replace("-", "")
        shortened = ({other, affixes.sub("", other), affixes.sub("", other, 1)} for other in declared)
        if any(form.replace("-", "") == plain for forms in shortened for form in forms):
            return True
        # Such as readability-lxml, which is `readability` and needs `lxml`.
        if any(f"-{name}-" in f"-{other}-" for other in declared if not other.startswith("types-")):
            return True
        shared = package.partition(".")[0] in self.idioms["namespaces"]
        return shared and any(other.startswith(name.partition("-")[0] + "-") for other in declared)

    def local_files(self, package: str, run_from: str | None) -> list[str]:
        files = self.tree.files
        found = [
            (path, f"/{path}".removesuffix(ending))
            for ending in (f"/{package}.py", f"/{package}/__init__.py")
            for path in files
            if f"/{path}".endswith(ending)
        ]
        return [path for path, folder in found if folder[1:] == run_from or f"{folder}/__init__.py"[1:] not in files]

    def inline(self, path: str) -> frozenset[str]:
        """A script's own dependencies, as in PEP 723."""
        block = pattern(r"(?ms)^# /// script\s*$(.*?)^# ///\s*$").search(self.text(path))
        return frozenset(map(normalised, pattern(_REQUIREMENT).findall(block[1]))) if block else frozenset()


def _declared(table: dict[str, Any], inside: bool = False) -> Iterator[str]:
    """Every tool has its own table for dependencies, and all are named alike."""
    for key, value in table.items():
        holds = inside or "dependenc" in key or (key.endswith("packages") and isinstance(value, dict))
        if inside and not isinstance(value, list):
            yield key
        elif isinstance(value, dict):
            yield from _declared(value, holds)
        elif holds and isinstance(value, list):
            yield from (found[0] for item in value if isinstance(item, str) and (found := re.match(r"[\w.-]+", item)))


def target_version(tree: Tree, path: str) -> int | None:
    """The oldest Python 3 that the nearest manifest allows."""
    for folder in folders_above(path):
        names = [posixpath.join(folder, name) for name in ("pyproject.toml", "setup.cfg", "setup.py")]
        names += (name for name in tree.files if not folder and name.endswith(".dist-info/METADATA"))
        for name in names:
            declared = pattern(_TARGET).search(tree.read_text(name) or "")
            if declared and (bound := pattern(_LOWER_BOUND).search(declared[1])):
                return int(bound[1])
        if pinned := pattern(r"\b3\.(\d+)").search(tree.read_text(posixpath.join(folder, ".python-version")) or ""):
            return int(pinned[1])
    return None
