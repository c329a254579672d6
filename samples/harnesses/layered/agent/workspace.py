"""The one place that turns the model's paths into real ones."""

from pathlib import Path

from .errors import OutsideWorkspace


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def resolve(self, path: str) -> Path:
        """Links are followed before the test, so that one cannot lead outside."""
        real = (self.root / Path(path).expanduser()).resolve()
        if not real.is_relative_to(self.root):
            raise OutsideWorkspace(f"{path} is outside the workspace")
        return real
