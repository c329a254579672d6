import inspect
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any


def inside_workspace(path: str) -> Path:
    real = Path(path).resolve()
    real.relative_to(Path.cwd().resolve())  # Raises ValueError for a path outside.
    return real


def read_file(path: str) -> str:
    """Read a text file."""
    return inside_workspace(path).read_text(encoding="utf-8")


def write_file(path: str, content: str) -> str:
    """Create or replace a file."""
    inside_workspace(path).write_text(content, encoding="utf-8")
    return "Written."


def edit_file(path: str, old: str, new: str) -> str:
    """Replace one passage of a file."""
    return write_file(path, read_file(path).replace(old, new, 1))


def run_command(command: str) -> str:
    """Run a shell command."""
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    return (done.stdout + done.stderr).decode(errors="replace")


FUNCTIONS: dict[str, Callable[..., str]] = {f.__name__: f for f in (read_file, write_file, edit_file, run_command)}


def schema(function: Callable[..., str]) -> dict[str, Any]:
    properties = {name: {"type": "string"} for name in inspect.signature(function).parameters}
    parameters = {"type": "object", "properties": properties}
    described = {"name": function.__name__, "description": function.__doc__, "parameters": parameters}
    return {"type": "function", "function": described}
