from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Handler = Callable[..., str]
