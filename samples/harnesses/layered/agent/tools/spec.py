"""How a tool describes itself to the model and to the gate."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Access(Enum):
    READ = auto()
    WRITE = auto()
    EXECUTE = auto()


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: tuple[str, ...]  # The first is shown to the user and matched against rules.
    access: Access
    run: Callable[..., str]

    def schema(self) -> dict[str, Any]:
        properties = {name: {"type": "string"} for name in self.parameters}
        parameters = {"type": "object", "properties": properties, "required": list(self.parameters)}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}
