"""Reads settings from archscan.toml or from `[tool.archscan]` in pyproject.toml."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from archscan.extract.discover import spelled_out
from archscan.model.errors import UsageError, suggestion
from archscan.model.files import StrPath
from archscan.model.settings import Settings
from archscan.model.tree import manifest_text

_UNKNOWN_KEY = re.compile(r"unknown field `(.*?)`(?: - at `\$\.(.*)`)?", re.DOTALL)
_OWN_TABLE = re.compile(r"""(?m)^[^#\n]*\btool["']? *\. *["']?archscan\b|^[ \t]*archscan *[.=]""")


def load_settings(folder: Path, explicit: StrPath | None = None) -> Settings:
    """The settings in `explicit`, or else those of `folder` itself. Folders above it are never read."""
    if explicit is not None:
        return _read(Path(explicit))
    for name in ("archscan.toml", "pyproject.toml"):
        try:
            if (folder / name).is_file():
                return _read(folder / name)
        except OSError:
            break  # The walk names an unreadable folder in better words.
    return Settings()


def overridden(settings: Settings, exclude: Sequence[str], **flags: object) -> Settings:
    """Flags win over the file, except that excluded patterns add up. None leaves a setting as it is."""
    patterns = [exclude] if isinstance(exclude, str) else exclude or ()
    given = {key.replace("_", "-"): value for key, value in flags.items() if value is not None}
    given["exclude"] = [*settings.exclude, *map(_as_text, patterns)]
    return _convert(msgspec.to_builtins(settings) | given, "arguments")


def _as_text(pattern: str) -> str:
    """A console that is not UTF-8 hands over bytes, which are spelled as they are in file names."""
    return spelled_out(pattern) if isinstance(pattern, str) else pattern


def _read(path: Path) -> Settings:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Check the path and its permissions.") from error
    text = manifest_text(content)
    is_manifest = path.name == "pyproject.toml"
    if is_manifest and not _OWN_TABLE.search(text):
        return Settings()  # A candidate's broken manifest is a problem of the scan, not a reason to refuse it.
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path}: not valid TOML ({error}). Correct it, or give other settings with --config."
        ) from error
    tool = table.get("tool")
    nested = tool.get("archscan") if isinstance(tool, dict) else None
    if nested is not None:
        # A key of ours above the table would otherwise be passed over in silence.
        if stray := next((key for key in table if key in _keys_at(None) and not is_manifest), None):
            raise UsageError(f"{path}: {stray!r} stands outside [tool.archscan]. Move it there, or drop that header.")
        table = nested
    elif is_manifest:
        return Settings()
    if "\ufffd" in str(table):
        raise UsageError(f"{path}: a setting holds bytes that are not UTF-8. Save the file as UTF-8.")
    return _convert(table, str(path))


def _convert(table: Any, origin: str) -> Settings:
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        if unknown := _UNKNOWN_KEY.search(str(error)):
            known = _keys_at(unknown[2])
            hint = suggestion(
                unknown[1], known, f"The settings here are {', '.join(known)}." if known else "Remove it."
            )
            name = ".".join(filter(None, (unknown[2], unknown[1])))
            raise UsageError(f"{origin}: unknown setting {name!r}. {hint}") from error
        fault, _, place = str(error).partition(" - at `$.")
        remedy = "Use 'standard' or 'paper'." if place == "counting`" else "docs/settings.md lists each setting."
        raise UsageError(f"{origin}: bad value for {place.rstrip('`') or 'the settings'}: {fault}. {remedy}") from error


def _keys_at(section: str | None) -> list[str]:
    defaults = msgspec.to_builtins(Settings())
    table = defaults.get(section) if section else defaults
    return list(table) if isinstance(table, dict) else []
