"""libcst can crash the interpreter on deep input, so it runs in a process of its own."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from archscan.fix.outline import Outline, Splice, TextCall, Unsafe
from archscan.workers import Died, Isolated

_PATIENCE_SECONDS = 60


class Parser:
    """Each method raises `Unsafe` for a file that libcst cannot read."""

    def __init__(self) -> None:
        self._libcst = Isolated(_answer, _PATIENCE_SECONDS)
        self._answers: dict[tuple[Any, ...], Any] = {}

    def outline(self, path: str, text: str) -> Outline:
        return cast(Outline, self._ask(path, "outline", text))

    def encodings(self, path: str, text: str, calls: Sequence[TextCall]) -> list[list[Splice] | str]:
        return cast(list[list[Splice] | str], self._ask(path, "encodings", text, tuple(calls)))

    def check(self, path: str, text: str) -> None:
        self._ask(f"the rewritten {path}", "check", text)

    def close(self) -> None:
        self._libcst.close()

    def _ask(self, subject: str, job: str, *arguments: object) -> object:
        if (job, arguments) not in self._answers:
            self._answers[job, arguments] = self._libcst((job, arguments))
        answer = self._answers[job, arguments]
        if isinstance(answer, Died):
            raise Unsafe(f"{subject} made libcst crash or run out of time")
        if isinstance(answer, Unsafe):
            raise Unsafe(f"{subject} {answer}")
        return answer


def _answer(request: tuple[str, tuple[Any, ...]]) -> object:
    from archscan.fix.cst_encodings import encoding_splices
    from archscan.fix.cst_outline import Parsed, outline_of

    jobs: dict[str, Callable[..., object]] = {
        "outline": outline_of,
        "encodings": encoding_splices,
        "check": lambda text: bool(Parsed(text)),
    }
    try:
        return jobs[request[0]](*request[1])
    except Unsafe as reason:
        return reason
    except RecursionError:
        return Unsafe("is nested too deeply for libcst")
