"""The tools that `archscan mcp` serves. Their docstrings are what the model reads."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from msgspec.structs import replace

from archscan import api
from archscan.config import load_settings
from archscan.extract.cache import cache_folder
from archscan.model.errors import UsageError, suggestion
from archscan.model.scan import Scan
from archscan.model.version import VERSION
from archscan.pipeline.lint import lint
from archscan.pipeline.project import project_of
from archscan.report.formats import View, render_scans
from archscan.report.lint.reference import explanation, listing
from archscan.report.lint.text import LintText

_WIDTH = 200
_LONGEST_ANSWER = 6000  # Characters, or about 1,500 tokens.
_INSTRUCTIONS = """Static analysis of an agent harness. Call lint with the files that you have just edited, and with no
files before you finish. Paths are relative to the served folder, and each call reads the files as they are now."""
# What the reports say to type, and what to call in its place.
_AS_CALLS = {
    "--concern NAME and --tools show": "evidence(name) shows",
    "`archscan PATH --tools`": 'evidence("tools")',
    "archscan lint lists": "lint lists",
    "--all shows": "lint(files) or lint(rules) shows",
    "`archscan explain RULE`": "explain(name)",
    "`archscan explain NAME`": "explain(name)",
}


def server_for(folder: Path, *, cache: bool) -> MCPServer:
    tools = _Tools(Path(os.path.realpath(folder)), cache)
    server = MCPServer("archscan", instructions=_INSTRUCTIONS, version=VERSION, log_level="WARNING")
    hints = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (tools.scan, tools.lint, tools.evidence, tools.explain):
        server.add_tool(tool, annotations=hints, structured_output=False)
    return server


class _Tools:
    def __init__(self, top: Path, cache: bool) -> None:
        self._top = top
        self._cache = cache and not Path(os.path.realpath(cache_folder())).is_relative_to(top)
        self._lock = threading.Lock()

    def scan(self, folder: str = ".") -> str:
        """One screen on a harness: size, wiring, where each concern lives, its tools, and what to fix first."""
        with self._turn():
            return _short(render_scans([self._scanned(folder)], View(width=_WIDTH), [folder]))

    def lint(
        self, files: list[str] | None = None, rules: list[str] | None = None, profile: str = "", folder: str = "."
    ) -> str:
        """What to fix, most urgent first, each with its place and remedy.

        `files` limits the findings to those files, and `rules` to those rules; the whole project is still analysed.
        `profile`, such as "doc2harness", adds the checks of a benchmark's gate. `folder` counts only without `files`.
        """
        with self._turn():
            given = [self._inside(file) for file in files or ()]
            for above in {above for file in given for above in file.parents if above.is_relative_to(self._top)}:
                self._check_settings(above)
            root = self._tree(project_of(given, self._top) or self._top if given else folder)
            # Whatever is no plain name is the path of a profile.
            is_name = profile.replace("-", "_").isidentifier() and not os.path.lexists(profile)
            chosen = profile if is_name else self._inside(profile) if profile else None
            report = lint(root, files=given, select=rules or (), profile=chosen, cache=self._cache)
            prefix = "".join(f"{part}/" for part in root.relative_to(self._top).parts)
            return _short(LintText(report, prefix=prefix, width=_WIDTH, colour=False, everything=False).render())

    def evidence(self, name: str, folder: str = ".") -> str:
        """The places behind a verdict.

        `name` is a concern (permissions, paths, errors, context), a tool that the harness offers its model, or
        "tools" for all of them. A tool is traced from its dispatcher through the permission check to its effect.
        """
        with self._turn():
            scan = self._scanned(folder)
            tools = tuple(tool for tool in scan.tools if name in (tool.name, "tools"))
            concern = name if name in scan.concerns else None
            if not (concern or tools or name == "tools"):
                known = [*scan.concerns, "tools", *(tool.name for tool in scan.tools)]
                hint = suggestion(name, known, f"Choose from {', '.join(known[:60])}.")
                raise UsageError(f"no concern or tool is named {name!r}. {hint}")
            view = View(width=_WIDTH, concern=concern, tools=bool(tools) or not concern)
            return _short(render_scans([replace(scan, tools=tools or scan.tools)], view, [folder]))

    def explain(self, name: str = "") -> str:
        """What a lint rule or a metric means, and what to do about it. With no name, lists them."""
        with self._turn():
            return _short(explanation(name, _WIDTH) if name else listing(_WIDTH))

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """One analysis at a time, and a refusal in words that the model sees."""
        try:
            with self._lock:
                yield
        except UsageError as error:
            raise ToolError(str(error).replace(f"{self._top}{os.sep}", "")) from error

    def _inside(self, path: str | Path) -> Path:
        real = Path(os.path.realpath(self._top / path))
        if not real.is_relative_to(self._top):
            raise UsageError(f"{path}: lies outside the served folder, and is not read.")
        return real

    def _check_settings(self, folder: Path) -> None:
        for name in ("archscan.toml", "pyproject.toml"):
            self._inside(folder / name)

    def _tree(self, folder: str | Path) -> Path:
        """A folder whose settings, and the files that they name, lie inside too."""
        root = self._inside(folder)
        if not os.path.isdir(root):
            raise UsageError(f"{folder}: no such folder. Give a folder, or `files` to lint.")
        self._check_settings(root)
        settings = load_settings(root).lint
        for named in filter(None, (settings.baseline, settings.profile)):
            self._inside(root / named)
        return root

    def _scanned(self, folder: str) -> Scan:
        return api.scan(self._tree(folder), excerpts=False, cache=self._cache)


def _short(text: str) -> str:
    """Reports put the urgent first and their sum last, so the middle gives way."""
    for typed, called in _AS_CALLS.items():
        text = text.replace(typed, called)
    if len(text) <= _LONGEST_ANSWER:
        return text
    head, tail = text[: _LONGEST_ANSWER - 600].rpartition("\n")[0], text[-500:].partition("\n")[2]
    left_out = text.count("\n") - head.count("\n") - tail.count("\n") - 1
    return f"{head}\n[{left_out:,} lines left out; ask about one file, rule, tool or folder.]\n{tail}"
