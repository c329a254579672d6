"""Gives every command a tree on disk, also for an archive or a git revision."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from msgspec.structs import replace

from archscan.config import load_settings
from archscan.extract.archives import archive_stem, content_root, is_archive, unpack
from archscan.extract.discover import spelled_out
from archscan.extract.git import export, split_revision
from archscan.model.errors import UsageError
from archscan.model.files import StrPath
from archscan.model.settings import Limits

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def is_packed(given: Path) -> bool:
    return is_archive(given) or split_revision(given) is not None


def on_disk(given: Path) -> Path:
    """The PATH of PATH@REVISION."""
    return sides[0] if (sides := split_revision(given)) else given


def tree_name(given: Path) -> str:
    if sides := split_revision(given):
        return f"{tree_name(sides[0])}@{spelled_out(sides[1])}"
    name = archive_stem(given) if is_archive(given) else os.path.basename(os.path.abspath(given))
    return spelled_out(name) or str(given)


@contextlib.contextmanager
def opened(given: Path, config: StrPath | None) -> Iterator[Path]:
    """`given` itself, or a temporary copy of what it packs. Errors speak of `given`."""
    if not is_packed(given):
        yield given
        return
    import tempfile

    limits = load_settings(given, config).limits if config else Limits()
    with tempfile.TemporaryDirectory(prefix="archscan-") as scratch:
        if sides := split_revision(given):
            root = export(*sides, Path(scratch), limits)
        else:
            unpack(given, folder := Path(scratch, archive_stem(given)), limits)
            root = content_root(folder)
        try:
            yield root
        except UsageError as error:
            raise UsageError(str(error).replace(str(root), str(given))) from error


def opens_packed(command: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Lets a command whose first argument is a tree take an archive or a revision as well."""

    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        path, *rest = arguments or (options.pop("path"),)
        untyped: Callable[..., Any] = command
        if not is_packed(given := Path(path)):
            return untyped(path, *rest, **options)
        if options.get("write"):
            raise UsageError(f"{given}: an archive or a revision cannot be changed. Leave out --write to get a patch.")
        with opened(given, options.get("config")) as root:
            result = untyped(root, *rest, **options)
        return replace(result, name=tree_name(given)) if hasattr(result, "name") else result

    return run
