"""libcst can crash the interpreter on deep input, so it runs in a process of its own."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from archscan.fix.outline import Outline, Splice, TextCall, Unsafe

_PATIENCE_SECONDS = 60


class Parser:
    """Each method raises `Unsafe` for a file that libcst cannot read."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._answers: dict[tuple[Any, ...], Any] = {}

    def outline(self, path: str, text: str) -> Outline:
        return cast(Outline, self._ask(path, "outline", text))

    def encodings(self, path: str, text: str, calls: Sequence[TextCall]) -> list[list[Splice] | str]:
        return cast(list[list[Splice] | str], self._ask(path, "encodings", text, tuple(calls)))

    def check(self, path: str, text: str) -> None:
        self._ask(f"the rewritten {path}", "check", text)

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with contextlib.suppress(OSError):
                self._process.communicate()
            self._process = None

    def _ask(self, subject: str, job: str, *arguments: object) -> object:
        if (job, arguments) not in self._answers:
            self._answers[job, arguments] = self._exchange(job, arguments)
        answer = self._answers[job, arguments]
        if isinstance(answer, Unsafe):
            raise Unsafe(f"{subject} {answer}")
        return answer

    def _exchange(self, job: str, arguments: tuple[object, ...]) -> object:
        process = self._process = self._process or _start()
        assert process.stdin and process.stdout
        timer = threading.Timer(_PATIENCE_SECONDS, process.kill)
        timer.start()
        try:
            pickle.dump((job, arguments), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            return Unsafe("made libcst crash or run out of time")
        finally:
            timer.cancel()


def _start() -> subprocess.Popen[bytes]:
    # `-P` keeps the working folder, which may be the scanned tree, off the search path.
    inherited = (entry for entry in sys.path if os.path.abspath(entry) != os.getcwd())
    search_path = [str(Path(__file__).resolve().parents[2]), *inherited]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "archscan.fix.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
    )
