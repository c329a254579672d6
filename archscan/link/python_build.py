"""Where a project's build settings say that its packages lie."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from archscan.link.python_manifests import at, setup_cfg

BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "hatch.toml", "pixi.toml")
Placement = tuple[str, str]  # A package's dotted name and its folder. With no name, the folder holds packages.


def placements(name: str, text: str) -> list[Placement]:
    """Raises ValueError for a malformed file."""
    if name == "setup.py":
        found = list(_in_setup_py(text))
    elif name == "setup.cfg":
        found = list(_in_setup_cfg(setup_cfg(text)))
    else:
        document = tomllib.loads(text)
        found = list(_in_tools({"hatch": document} if name == "hatch.toml" else document.get("tool")))
    return [(package.strip("/").replace("/", "."), folder) for package, folder in found if isinstance(folder, str)]


def _in_setup_py(text: str) -> Iterator[tuple[str, Any]]:
    for table in re.findall(r"package_dir\s*=\s*\{([^{}]*)\}", text):
        yield from re.findall(r"""["']([\w.]*)["']\s*:\s*["']([^"']*)["']""", table)


def _in_setup_cfg(sections: dict[str, dict[str, str]]) -> Iterator[tuple[str, Any]]:
    yield from re.findall(r"([\w.]*)[ \t]*=[ \t]*([^\s,]+)", at(sections, "options", "package_dir") or "")
    yield "", at(sections, "options.packages.find", "where")


def _in_tools(tool: object) -> Iterator[tuple[str, Any]]:
    yield from _table(at(tool, "setuptools", "package-dir")).items()
    yield from (("", root) for root in _list(at(tool, "setuptools", "packages", "find", "where")))
    yield "", at(tool, "maturin", "python-source")
    yield "", at(tool, "pdm", "build", "package-dir")
    yield "", at(tool, "uv", "build-backend", "module-root")
    for package in _list(at(tool, "poetry", "packages")):
        yield str(at(package, "to") or ""), at(package, "from") or "."
    for build in (at(tool, "hatch", "build"), at(tool, "hatch", "build", "targets", "wheel")):
        yield from (("", posixpath.dirname(str(path).strip("/"))) for path in _list(at(build, "packages")))
        yield from (("", root) for root in _list(at(build, "sources")))
        for key in ("sources", "force-include"):
            yield from ((str(to), path) for path, to in _table(at(build, key)).items())


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
