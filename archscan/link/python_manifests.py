"""The distributions that a Python project declares, in each tool's form."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from archscan.link.manifests import Manifest, ManifestIndex, at, join, text_of
from archscan.link.python_names import normalised
from archscan.model.tree import Tree

_MANIFESTS = r"""(?x) (^|/)((pyproject|pixi|hatch)\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|METADATA|PKG-INFO
    |(uv|poetry|pdm)\.lock|install\.sh|Dockerfile|[\w.-]*requirements[\w./-]*\.(txt|in|lock)|[^/]+\.whl)$"""
_REQUIREMENT = (
    r"""(?m)(?:^[ \t]*(?:-[ \t]+)?(?:[\w-]+::)?|#egg=|["'])([A-Za-z0-9][\w.-]*)(?=[ \t]*(?:$|[\[<>=!~;@(#"'&]))"""
)
_NAME = r"""(?im)(?:^|setup\()\s*name\s*[=:]\s*["']?([\w.-]+)"""
_INCLUDED = r"(?m)^[ \t]*(?:-r|--requirement)[ \t=]*(\S+)"
_LISTS = r"\[((?:[^\[\]]|\[[\w, -]*\])*+)\]|_requires?\s*=\s*(\([^()]*\)|\"\"\".*?\"\"\"|\"[^\"]*\"|'[^']*')"


def python_manifests(tree: Tree) -> ManifestIndex:
    return ManifestIndex(_read(tree, path) for path in filter(re.compile(_MANIFESTS).search, tree.files))


def project_names(tree: Tree) -> set[str]:
    """The tree's own distributions, which an extra or a workspace may list among the dependencies."""
    paths = (path for path in tree.files if path.endswith(("pyproject.toml", "setup.py", "setup.cfg", "/METADATA")))
    return {normalised(name) for path in paths for name in re.findall(_NAME, text_of(tree, path))}


def requirements_in(text: str) -> list[str]:
    return re.findall(_REQUIREMENT, text)


def setup_cfg(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message.partition("\n")[0]) from error
    return {name: {key.replace("-", "_"): value for key, value in part.items()} for name, part in parser.items()}


def _read(tree: Tree, path: str) -> Manifest | None:
    folder, name = posixpath.split(path)
    if name.endswith(".whl") or folder.endswith("-info") or posixpath.basename(folder) == "requirements":
        folder = posixpath.dirname(folder)
    is_lock = name in ("uv.lock", "poetry.lock", "pdm.lock")
    try:
        names = re.findall(r'(?m)^name = "(.+)"', text_of(tree, path)) if is_lock else _names(tree, path)
    except (ValueError, RecursionError):
        return Manifest(path, folder, None)
    return None if names is None else Manifest(path, folder, frozenset(map(normalised, names)), is_lock)


def _names(tree: Tree, path: str) -> Iterable[str] | None:
    """None if the file is no manifest after all. Raises ValueError if what it declares cannot be known."""
    folder, name = posixpath.split(path)
    if name.endswith(".whl"):
        return [name.partition("-")[0]]
    text = text_of(tree, path)
    if name in ("METADATA", "PKG-INFO"):
        return re.findall(r"(?m)^Requires-Dist: *([\w.-]+)", text)
    if name == "Pipfile":
        return [key for group, listed in tomllib.loads(text).items() if group.endswith("packages") for key in listed]
    if name.endswith(".toml"):
        return _in_toml(tree, folder, tomllib.loads(text))
    if name.endswith(".sh") or name == "Dockerfile":
        commands = " ".join(re.findall(r"pip3?[\"']? install ([^\n;&|]*)", text.replace("\\\n", " ")))
        listed = _in_files(tree, folder, re.findall(r"(?:-r|--requirement)[ =]*[\"']?([\w./-]+)", commands))
        return [*re.findall(r"(?:^|\s)[\"']?([A-Za-z][\w.-]*)", commands), *listed] or None
    if name == "setup.cfg":
        return _in_setup_cfg(tree, folder, setup_cfg(text))
    if name == "setup.py":
        if not re.search(r"setuptools|distutils", text):
            return None
        lists = " ".join("".join(found) for found in re.findall(_LISTS, text, re.DOTALL))
        return [*requirements_in(lists), *_in_files(tree, folder, re.findall(r"[\w./-]+\.(?:txt|in)\b", text))]
    return _in_files(tree, folder, [name])


def _in_files(tree: Tree, folder: str, names: Iterable[str]) -> list[str]:
    """Requirements files, and those that they take in with `-r`."""
    paths = [join(folder, name.strip()) for name in names]
    for path in paths:
        for name in re.findall(_INCLUDED, text_of(tree, path)):
            if (included := join(posixpath.dirname(path), name)) not in paths:
                paths.append(included)
    return [name for path in paths for name in requirements_in(text_of(tree, path))]


def _in_setup_cfg(tree: Tree, folder: str, sections: dict[str, dict[str, str]]) -> list[str] | None:
    if "options" not in sections and "metadata" not in sections:
        return None  # It only holds the settings of other tools.
    values = [value for key, value in sections.get("options", {}).items() if key.endswith(("_requires", "_require"))]
    names = []
    for value in (*values, *sections.get("options.extras_require", {}).values()):
        if value.strip().startswith("file:"):
            names += _in_files(tree, folder, value.partition(":")[2].split(","))
        else:
            names += requirements_in(value if "\n" in value else value.replace(";", "\n"))
    return names


def _in_toml(tree: Tree, folder: str, document: dict[str, Any]) -> list[str]:
    dynamic = [at(document, "tool", "setuptools", "dynamic", key) for key in ("dependencies", "optional-dependencies")]
    hooks = at(document, "tool", "hatch", "metadata", "hooks")
    files = [
        name for name in _strings_below([dynamic, hooks]) if posixpath.join(folder, name) in tree.files or "/" in name
    ]
    if hooks and not files and "dependencies" in _strings_below(at(document, "project", "dynamic")):
        raise ValueError("a build hook computes the dependencies")
    return [*(name for name in _declared(document) if name not in files), *_in_files(tree, folder, files)]


def _declared(table: dict[str, Any], inside: bool = False) -> Iterator[str]:
    """Every tool has its own tables for dependencies, and all are named alike."""
    for key, value in table.items():
        holds = inside or "dependenc" in key
        if isinstance(value, list) and holds:
            texts = [found[0] for item in value if isinstance(item, str) and (found := re.match(r"[\w.-]+", item))]
            # Poetry gives one dependency several constraints as a list of tables.
            is_constraints = any(isinstance(item, dict) and "include-group" not in item for item in value)
            yield from [key] if is_constraints else texts
        elif inside:
            yield key
        elif isinstance(value, dict):
            yield from _declared(value, holds)


def _strings_below(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_below(item)
