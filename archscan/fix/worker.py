"""The libcst process: answers pickled requests on its standard input until that closes."""

import pickle
import sys
from collections.abc import Callable

from archscan.fix.cst_encodings import encoding_splices
from archscan.fix.cst_outline import Parsed, outline_of
from archscan.fix.outline import Unsafe


def _check(text: str) -> None:
    Parsed(text)


_JOBS: dict[str, Callable[..., object]] = {"outline": outline_of, "encodings": encoding_splices, "check": _check}


def serve() -> None:
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        job, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = _JOBS[job](*arguments)
        except Unsafe as reason:
            answer = reason
        except RecursionError:
            answer = Unsafe("is nested too deeply for libcst")
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
