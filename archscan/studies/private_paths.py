"""Keeps this machine's folders out of a study, which is made to be shared."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path


def path_shortener(inputs: Iterable[Path]) -> Callable[[str], str]:
    """Rewrites each absolute input in a text, from the current folder or else by as little of its end as is unique."""
    absolute = {path for path in inputs if path.is_absolute() and path.name}
    short = {form(path): form(_short(path, absolute)) for path in absolute for form in (str, Path.as_posix)}
    pattern = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: short[found[0]], text) if short else text


def _short(path: Path, inputs: set[Path]) -> Path:
    here = Path.cwd()
    if here.name and here in path.parents:
        return path.relative_to(here)
    return path.relative_to(os.path.commonpath([other.parent for other in inputs if other.name == path.name]))
