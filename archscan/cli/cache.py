"""`archscan cache`."""

from typing import Annotated

import typer

from archscan.cli.output import emit
from archscan.model.text import printable


def cache(clear: Annotated[bool, typer.Option("--clear", help="Remove everything in it.")] = False) -> None:
    """Show where the cache is and how large, or clear it."""
    from archscan.extract.cache import cache_folder, cache_size, clear_cache

    if clear:
        clear_cache()
    emit(f"{printable(str(cache_folder()))}: {cache_size() / 1e6:,.1f} MB", None, for_people=True)
