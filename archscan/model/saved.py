"""Opens results that an earlier run saved as JSON."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from archscan.model.errors import UsageError

Saved = TypeVar("Saved")


def read_json(path: Path) -> Any:
    """Parse a JSON file in UTF-8, -16 or -32: PowerShell's `>` saves UTF-16."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Check the path and its permissions.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid JSON ({error}). Save it again with `--format json`.") from error


def load_saved(path: Path, record: type[Saved], schema: str) -> Saved:
    """Read `path` as `record`, whose newest known format is `schema`, such as `archscan.scan/1`."""
    return convert_saved(read_json(path), record, schema, origin=str(path))


def convert_saved(document: Any, record: type[Saved], schema: str, *, origin: str) -> Saved:
    family, _, newest = schema.partition("/")
    noun = family.removeprefix("archscan.")
    found = document.get("schema") if isinstance(document, dict) else None
    found_family, _, version = str(found)[:40].partition("/")
    if found_family != family or not version.isdecimal():
        held = f"its schema is {str(found)[:40]!r}" if found else "it has no schema key"
        if isinstance(document, list):
            held = "it holds a list, as when several trees are saved together"
        raise UsageError(f"{origin}: not a saved {noun} ({held}). Give a file whose schema is {schema!r}.")
    if int(version) > int(newest):
        raise UsageError(
            f"{origin}: saved in format {found}, and this archscan reads up to {schema}. Upgrade archscan to open it."
        )
    try:
        return msgspec.convert(document, record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{origin}: this saved {noun} is damaged ({error}). Save it again.") from error
