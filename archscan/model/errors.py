"""The one error that users see."""

from collections.abc import Iterable


class UsageError(Exception):
    """Bad use or bad input. The message is one line that names the cause and the remedy."""


def suggestion(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest known name, or `otherwise` if none is near."""
    import difflib

    close = difflib.get_close_matches(name, sorted(known), n=1)
    return f"Did you mean {close[0]!r}?" if close else otherwise
