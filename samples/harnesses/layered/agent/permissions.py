"""The one place that decides whether a tool call may go ahead."""

from enum import StrEnum
from fnmatch import fnmatch

from .tools.spec import Access, Tool


class Mode(StrEnum):
    ASK = "ask"
    ACCEPT_EDITS = "accept-edits"
    PLAN = "plan"


class Gate:
    def __init__(self, mode: Mode, deny_rules: list[str]) -> None:
        self.mode = mode
        self.deny_rules = deny_rules
        self.always_allowed: set[str] = set()

    def allows(self, tool: Tool, subject: str) -> bool:
        if any(fnmatch(f"{tool.name}:{subject}", rule) for rule in self.deny_rules):
            return False
        if tool.access is Access.READ:
            return True
        if self.mode is Mode.PLAN:
            return False
        if self.mode is Mode.ACCEPT_EDITS and tool.access is Access.WRITE:
            return True
        return tool.name in self.always_allowed or self._ask(tool, subject)

    def _ask(self, tool: Tool, subject: str) -> bool:
        try:
            answer = input(f"Allow {tool.name} {subject}? [y]es, [a]lways, [N]o ").strip().lower()
        except EOFError:
            return False
        if answer == "a":
            self.always_allowed.add(tool.name)
        return answer in ("y", "a")
