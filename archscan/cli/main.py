"""The `archscan` command. Whatever goes wrong ends here, in one line and an exit code."""

import gc
import os
import sys

from archscan.model.errors import UsageError

_BAD_INPUT, _OWN_FAULT, _INTERRUPTED = 2, 3, 130


def main() -> None:
    try:
        from archscan.cli.app import run  # Here, so that Ctrl-C is quiet while it loads.

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except Exception as error:
        if os.environ.get("ARCHSCAN_DEBUG") and not isinstance(error, UsageError):
            raise
        where = _place(error)
        _fail(error.with_traceback(None), where)  # Its frames may hold all the memory there is.
    finally:
        gc.freeze()  # Spares the interpreter from freeing a whole analysis on its way out.


def _place(error: Exception) -> str:
    """The innermost line of archscan's own that the error passed through."""
    place, step = "", error.__traceback__
    while step is not None:
        if (module := step.tb_frame.f_globals.get("__name__", "")).startswith("archscan."):
            place = f"{module}:{step.tb_lineno}"
        step = step.tb_next
    return place


def _fail(error: Exception, where: str) -> None:
    from archscan.cli.output import abandon, warn

    code = _BAD_INPUT
    if isinstance(error, UsageError):
        warn(str(error))
    elif isinstance(error, MemoryError):
        warn("out of memory. Leave out large folders with --exclude, or lower limits.max-file-mb.")
    elif isinstance(error, OSError) and error.strerror:
        abandon(sys.stdout)
        warn(f"{f'{error.filename}: ' if error.filename else ''}{error.strerror}. Check paths, rights and free space.")
    else:
        code = _OWN_FAULT
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        warn(f"internal error at {where} ({cause}). Please report it; ARCHSCAN_DEBUG=1 shows the traceback.")
    sys.exit(code)
