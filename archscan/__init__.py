"""Static architecture analysis for agent harnesses.

`scan`, `lint`, `study` and `compare` return the records that the commands print as JSON. Bad input raises `UsageError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from archscan.model.errors import UsageError
from archscan.model.version import VERSION as __version__

if TYPE_CHECKING:
    from archscan.api import compare, scan
    from archscan.model.comparison import Comparison
    from archscan.model.findings import Finding, LintReport
    from archscan.model.scan import Scan
    from archscan.model.study import Study
    from archscan.pipeline.lint import lint
    from archscan.pipeline.study import study

__all__ = [
    "Comparison",
    "Finding",
    "LintReport",
    "Scan",
    "Study",
    "UsageError",
    "__version__",
    "compare",
    "lint",
    "scan",
    "study",
]

# Loaded on first use: `archscan --help` imports this file, and a study's libraries take a second.
_HOMES = {
    "Comparison": "model.comparison",
    "Finding": "model.findings",
    "LintReport": "model.findings",
    "Scan": "model.scan",
    "Study": "model.study",
    "compare": "api",
    "lint": "pipeline.lint",
    "scan": "api",
    "study": "pipeline.study",
}

if not TYPE_CHECKING:  # Hidden from type checkers, which would take any misspelt name to exist.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'archscan' has no attribute {name!r}")
        return getattr(import_module(f"archscan.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
