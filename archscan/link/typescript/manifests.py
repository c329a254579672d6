"""Reads the JSON, JSON5 and YAML files that configure a tree."""

import json
import re

from archscan.link.manifests import Table, join, table
from archscan.model.evidence import Problem
from archscan.model.tree import Tree, folders_above

DENO_FILES = ("deno.json", "deno.jsonc")

_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*+")|,(?=\s*[}\]])')
_LINE = re.compile(r"<string>:(\d+)")


def best_match(patterns: Table, name: str) -> tuple[str, str] | None:
    """The key that is `name`, or else has the longest text before its `*`, and what the `*` stands for."""
    if name in patterns:
        return name, ""
    fitting = []
    for key in patterns:
        before, star, after = key.partition("*")
        if star and name.startswith(before) and name[len(before) :].endswith(after):
            fitting.append((key, name[len(before) : len(name) - len(after)]))
    return max(fitting, key=lambda match: (match[0].index("*"), len(match[0])), default=None)


class Manifests:
    """A malformed file is one problem, and then reads as empty."""

    def __init__(self, tree: Tree, problems: list[Problem]) -> None:
        self.tree = tree
        self.problems = problems
        self._read: dict[str, Table] = {}
        self._used_folders = {
            folder
            for path, file in tree.files.items()
            if file.language and not file.left_out
            for folder in folders_above(path)
        }

    def named(self, name: str) -> list[str]:
        """The folders that hold such a file and some counted source, shallowest first."""
        found = (folder for folder in self._used_folders if join(folder, name) in self.tree.files)
        return sorted(found, key=lambda folder: (folder.count("/") + bool(folder), folder))

    def read(self, path: str) -> Table:
        if path not in self._read:
            self._read[path] = self._load(path) if path in self.tree.files else {}
        return self._read[path]

    def package_name(self, path: str) -> object:
        """Reports nothing, since the manifest may be one that no counted file needs, such as a test's fixture."""
        try:
            return table(parse_json(self.tree.read_text(path) or "")).get("name")
        except (ValueError, RecursionError):
            return None

    def report(self, path: str, fault: str) -> None:
        if (problem := Problem(path, f"{fault}; imports that depend on it may be missed")) not in self.problems:
            self.problems.append(problem)

    def _load(self, path: str) -> Table:
        text = self.tree.read_text(path)
        kind, parse = ("YAML", _parse_yaml) if path.endswith(".yaml") else ("JSON", parse_json)
        try:
            value = None if text is None else parse(text)
        except (ValueError, RecursionError) as error:
            line = _LINE.match(str(error))
            self.report(path, f"not valid {kind} at line {line[1]}" if line else f"not valid {kind}")
            return {}
        if not isinstance(value, dict):
            self.report(path, "cannot be read" if text is None else f"does not hold a {kind} object")
        return table(value)


def _parse_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError from error


def parse_json(text: str) -> object:
    # json5 is some hundred times slower, so it sees only what is more than JSON with comments.
    try:
        return json.loads(text)
    except ValueError:
        plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
    try:
        return json.loads(plain.strip() or "{}")
    except ValueError:
        import json5

        return json5.loads(text)
