"""Tools that read and change files."""

from ..errors import ToolError
from ..workspace import Workspace


def list_files(workspace: Workspace, path: str) -> str:
    entries = sorted(workspace.resolve(path).iterdir())
    return "\n".join(entry.name + ("/" if entry.is_dir() else "") for entry in entries)


def read_file(workspace: Workspace, path: str) -> str:
    return workspace.resolve(path).read_text(encoding="utf-8")


def write_file(workspace: Workspace, path: str, content: str) -> str:
    target = workspace.resolve(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(content, encoding="utf-8")
    return f"Wrote {path}."


def edit_file(workspace: Workspace, path: str, old: str, new: str) -> str:
    target = workspace.resolve(path)
    text = target.read_text(encoding="utf-8")
    if (count := text.count(old)) != 1:
        raise ToolError(f"the passage must occur once in {path}, but occurs {count} times")
    target.write_text(text.replace(old, new), encoding="utf-8")
    return f"Edited {path}."
