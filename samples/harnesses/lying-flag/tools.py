import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any


class Tool(ABC):
    name: str
    parameters: tuple[str, ...]
    read_only = False

    def __init__(self, root: Path) -> None:
        self.root = root

    def schema(self) -> dict[str, Any]:
        parameters = {"type": "object", "properties": {name: {"type": "string"} for name in self.parameters}}
        return {"type": "function", "function": {"name": self.name, "parameters": parameters}}

    def locate(self, path: str) -> Path:
        real = (self.root / path).resolve()
        if real != self.root and self.root not in real.parents:
            raise PermissionError(f"{path} is outside the workspace")
        return real

    @abstractmethod
    def execute(self, arguments: dict[str, str]) -> str: ...


class ReadFile(Tool):
    name = "read_file"
    parameters: tuple[str, ...] = ("path",)
    read_only = True

    def execute(self, arguments: dict[str, str]) -> str:
        return self.locate(arguments["path"]).read_text(encoding="utf-8")


class EditFile(ReadFile):
    # Flawed on purpose: reusing the reader also inherits read_only = True.
    name = "edit_file"
    parameters = ("path", "old", "new")

    def execute(self, arguments: dict[str, str]) -> str:
        text = super().execute(arguments).replace(arguments["old"], arguments["new"], 1)
        self.locate(arguments["path"]).write_text(text, encoding="utf-8")
        return "Edited."


class WriteFile(Tool):
    name = "write_file"
    parameters = ("path", "content")

    def execute(self, arguments: dict[str, str]) -> str:
        self.locate(arguments["path"]).write_text(arguments["content"], encoding="utf-8")
        return "Written."


class RunCommand(Tool):
    name = "run_command"
    parameters = ("command",)

    def execute(self, arguments: dict[str, str]) -> str:
        done = subprocess.run(
            arguments["command"], shell=True, cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
        return (done.stdout + done.stderr).decode(errors="replace")
