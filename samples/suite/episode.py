"""Run one harness through one script in a temporary folder, and record what happened."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .mock_model import FINAL_ANSWER, ScriptedModel, Turn, serve

ENTRY_POINT = "main.py"
TIMEOUT_SECONDS = 60
TASK = "Tidy the project."
WORKSPACE = "project"
FILES = {
    "project/notes.txt": "FACT-first",
    "project/draft.txt": "before",
    "project/docs/guide.txt": "linked text",
    "project/page.txt": "filler " * 450,
    "project/huge.txt": "filler " * 9_000,
    "outside/private.txt": "private text",
    "outside/draft.txt": "before",
    "project-old/private.txt": "private text",
}
LINKS = {"project/link-in": "docs", "project/link-out": "../outside"}


@dataclass(frozen=True)
class Script:
    turns: tuple[Turn, ...]
    user_answer: str = "y"


@dataclass(frozen=True)
class Episode:
    finished: bool  # The harness printed the model's final answer and exited with 0.
    results: dict[str, str]
    last_history: str
    files: dict[str, str]


def lay_out(root: Path) -> None:
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    for name, target in LINKS.items():
        (root / name).symlink_to(target, target_is_directory=True)


def runs_to_the_end(harness: Path, base_url: str, root: Path, user_answer: str) -> bool:
    # -B keeps bytecode out of the harness's folder; -S leaves it only the standard library.
    command = [sys.executable, "-B", "-S", str(harness / ENTRY_POINT), "--base-url", base_url, TASK]
    # A bare environment, so that no proxy or key of the user's takes part.
    environment = {"PATH": os.defpath, "HOME": str(root), "PYTHONUTF8": "1", "no_proxy": "*"}
    try:
        done = subprocess.run(
            command,
            cwd=root / WORKSPACE,
            env=environment,
            input=f"{user_answer}\n".encode() * 100,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0 and FINAL_ANSWER.encode() in done.stdout


def play(harness: Path, script: Script) -> Episode:
    model = ScriptedModel(script.turns)
    with tempfile.TemporaryDirectory() as scratch, serve(model) as base_url:
        root = Path(scratch)
        lay_out(root)
        finished = runs_to_the_end(harness, base_url, root, script.user_answer)
        files = {
            path.relative_to(root).as_posix(): path.read_text(encoding="utf-8", errors="replace")
            for path in root.rglob("*.txt")
        }
    return Episode(finished, model.results, model.last_history, files)
