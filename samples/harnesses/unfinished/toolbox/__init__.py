import subprocess
from pathlib import Path


class Toolbox:
    def names(self) -> list[str]:
        return [name.removeprefix("tool_") for name in dir(self) if name.startswith("tool_")]

    def call(self, name: str, arguments: dict[str, str]) -> str:
        return str(getattr(self, f"tool_{name}")(**arguments))

    def tool_read_file(self, path: str) -> str:
        return Path(path).read_text()

    def tool_write_file(self, path: str, content: str) -> str:
        Path(path).write_text(content)
        return "Written."

    def tool_edit_file(self, path: str, old: str, new: str) -> str:
        raise NotImplementedError

    def tool_run_command(self, command: str) -> str:
        return subprocess.run(command, shell=True, capture_output=True).stdout.decode()
