"""Results go to stdout or a file, whole or not at all; warnings go to stderr."""

import os
import sys
from pathlib import Path
from typing import TextIO

from archscan.model.errors import UsageError
from archscan.model.files import write_atomically
from archscan.model.text import printable


def emit(text: str, output: Path | None, *, for_people: bool = False) -> None:
    """Text `for_people` follows the console's encoding; data formats are always UTF-8."""
    if not text.endswith("\n"):
        text += "\n"
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8" if for_people and output is None else "utf-8"
    emit_bytes(text.encode(encoding, "backslashreplace"), output)


def emit_bytes(content: bytes, output: Path | None) -> None:
    if output is not None and str(output) != "-":
        write_atomically(output, content)
        return
    if sys.stdout is None:
        raise UsageError("standard output is closed. Use -o FILE.")
    try:
        rest = memoryview(content)
        while rest:  # An unbuffered stream may take only a part.
            rest = rest[sys.stdout.buffer.write(rest) or 0 :]
        sys.stdout.flush()
    except OSError as error:
        abandon(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise UsageError(f"cannot write the output ({error.strerror}). Free some space or use -o FILE.") from error


def warn(message: str) -> None:
    try:
        if sys.stderr is not None:
            print(f"archscan: {printable(message)}", file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO | None) -> None:
    """Python flushes a failed stream again at exit, which would print a traceback and change the exit code."""
    if stream is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def terminal_width() -> int:
    import shutil

    return max(40, min(shutil.get_terminal_size((100, 24)).columns, 120))


def wants_colour(output: Path | None) -> bool:
    on_terminal = output is None and sys.stdout is not None and sys.stdout.isatty()
    return on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
