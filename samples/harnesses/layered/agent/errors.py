"""What can go wrong, and which failures are worth another try."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class AgentError(Exception):
    """A failure that the agent can explain."""


class ToolError(AgentError):
    """A tool could not do what was asked. The model is told, and the run goes on."""


class OutsideWorkspace(ToolError):
    """A path leads out of the workspace."""


class ModelError(AgentError):
    """The server rejected a request."""


class TransientModelError(ModelError):
    """The same request may succeed later."""


def classify(status: int, detail: str) -> ModelError:
    if status == 429 or status >= 500:
        return TransientModelError(f"the server is unavailable ({status})")
    return ModelError(f"the server rejected the request ({status}): {detail}")


def with_retries(action: Callable[[], T], retries: int = 3, delay: float = 0.05) -> T:
    for attempt in range(retries):
        try:
            return action()
        except TransientModelError:
            time.sleep(delay * 2**attempt)
    return action()
