"""Whether the installer puts the required command on PATH, judged from its text."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from archscan.model.findings import Finding
from archscan.rules.contract.candidate import Candidate, finding, line_at
from archscan.rules.contract.files import shell_syntax
from archscan.rules.contract.schema import ConsoleScript

_STAKES = "the gate rejects the build"
_WORDS = re.compile(r"""\n|[;&|(){}]+|(?:"[^"]*"|'[^']*'|\$\{[^}]*\}|\$\([^)]*\)|\\.|[^\s;&|(){}])+""").findall
_LEADING = re.compile(r"if|then|else|elif|do|while|until|!|exec|sudo|env|time|\w+=.*|\d*[<>].*", re.DOTALL)
# Commands that cannot install anything, unless they name the script.
_INERT = re.compile(r":|\[+|cd|chmod|dirname|done|echo|exit|export|false|fi|mkdir|printf|pwd|rm|set|test|touch|true")
_TAKES_VALUE = re.compile(r"-[rcfit]|--(requirement|constraint|find-links|(extra-)?index-url|target|python|timeout)")
_BUILD_TOOLS = re.compile(r"pip|setuptools|wheel|build|uv")


def console_script(candidate: Candidate, wanted: ConsoleScript) -> Iterator[Finding]:
    name, installer = wanted.name, wanted.installer
    if not candidate.is_file(installer):
        message = f"without {installer}, nothing puts `{name}` on PATH: {_STAKES}"
        yield finding("console-script", "error", installer, 1, message, "Add it, with `pip install .` inside.")
        return
    yield from shell_syntax(candidate, installer, "warning", "it stops there, perhaps before it has installed anything")
    effects = {_effect(words, name) for words in _commands(candidate.script(installer))}
    listed = "\n".join(map(candidate.text, ("requirements.txt", "requirements.lock")))
    if "requirements" in effects and re.search(rf"(?m)^\s*(-e|\.|{re.escape(name)}\b)", listed):
        effects.add("other")
    declare = f'Add `{name} = "package.module:main"` under `[project.scripts]` in pyproject.toml'
    try:
        target = _declared_target(candidate, name)
    except (ValueError, RecursionError) as error:
        if "other" not in effects:
            message = f"pyproject.toml is not valid TOML ({error}), so pip cannot install `{name}`: {_STAKES}"
            yield finding("console-script", "error", "pyproject.toml", 1, message, "Correct it.")
            return
        target = None
    if not effects & {"other", "project"}:
        declared = "is declared, but" if target is not None else "is not declared, and"
        message = f"`{name}` {declared} {installer} never installs the project or a launcher: {_STAKES}"
        remedy = f"Add `python -m pip install .` to {installer}." + (f" {declare}." if target is None else "")
        yield finding("console-script", "error", installer, 1, message, remedy)
    elif target is None and "other" not in effects:
        message = f"{installer} installs the project, which declares no `{name}` script: {_STAKES}"
        yield finding("console-script", "error", "pyproject.toml", 1, message, f"{declare}.")
    else:
        message = f"whether {installer} succeeds and leaves `{name}` on PATH is known only by running it"
        remedy = f"In a clean environment, run `bash {installer}`, then `command -v {name}`."
        yield finding("unknown", "note", installer, 1, message, remedy)
    if target:
        yield from _broken_target(candidate, name, target)


def _commands(script: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word in [*_WORDS(script.replace("\\\n", " ")), "\n"]:
        if word.strip("\n;&|(){}"):
            if words or not (_LEADING.fullmatch(word) or word.isdecimal()):
                words.append(word.replace('"', "").replace("'", ""))
        elif words:
            yield words
            words = []


def _effect(words: list[str], name: str) -> str:
    """What it installs: `project`, `requirements`, `none`, or `other` for anything that might provide the command."""
    if _INERT.fullmatch(words[0]):
        writes = any(">" in word and not re.fullmatch(r"\d?>(/dev/null)?", word) for word in words) or ">" in words
        return "other" if writes and any(name in word or "$" in word for word in words) else "none"
    if "install" not in words or not re.search(r"(?i)pip|\buv\b|setup\.py|poetry", " ".join(words)):
        return "other"
    arguments = words[words.index("install") + 1 :]
    targets = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not re.match(r"-|\d?>", word) and not _TAKES_VALUE.fullmatch(before) and not _BUILD_TOOLS.fullmatch(word)
    ]
    if any(word.endswith(".whl") or word.startswith(name) for word in targets):
        return "other"  # A wheel brings its own list of scripts.
    if any(re.match(r"[./$`]", word) for word in targets) or {"poetry", "setup.py"} & set(words):
        return "project"
    return "requirements" if {"-r", "--requirement"} & set(arguments) else "none"


def _declared_target(candidate: Candidate, name: str) -> str | None:
    """`module:function`; empty if the script is declared in a way that does not show it."""
    manifest = tomllib.loads(candidate.text("pyproject.toml"))
    for keys in (("project", "scripts"), ("project", "gui-scripts"), ("tool", "poetry", "scripts")):
        if (target := _at(manifest, *keys, name)) is not None:
            return target if isinstance(target, str) else ""
    setup = candidate.text("setup.cfg") + "\n" + candidate.code("setup.py")
    if found := re.search(rf"(?<![\w.-]){re.escape(name)}\s*=\s*([\w.]+:[\w.]+)", setup):
        return found[1]
    lists_files = re.search(r"\b(scripts|entry_points)\b", setup) and name in setup
    return "" if lists_files or _at(manifest, "tool", "setuptools", "script-files") else None


def _at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _broken_target(candidate: Candidate, name: str, target: str) -> Iterator[Finding]:
    module, _, function = (part.strip() for part in target.partition("[")[0].partition(":"))
    ending = "/" + module.replace(".", "/")
    paths = [p for p in candidate.analysis.tree.files if f"/{p}".endswith((f"{ending}.py", f"{ending}/__init__.py"))]
    if not any(re.search(rf"\b{re.escape(function.partition('.')[0])}\b|import \*", candidate.code(p)) for p in paths):
        manifest = next((p for p in ("setup.cfg", "setup.py") if target in candidate.text(p)), "pyproject.toml")
        line = line_at(candidate.text(manifest), max(0, candidate.text(manifest).find(target)))
        message = f"`{name}` points at {target}, which does not exist: the gate passes, but the command will crash"
        yield finding("console-script", "warning", manifest, line, message, "Point it at the real entry function.")
