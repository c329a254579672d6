"""The little that a study keeps of each scan, so that its memory does not grow with the source."""

import hashlib
from typing import get_args

from archscan.measure import size
from archscan.model.concerns import Strategy
from archscan.model.record import Record
from archscan.model.scan import Scan, Summary
from archscan.model.settings import Counting


class Measured(Record, frozen=True, kw_only=True):
    metrics: dict[str, float | None]
    other_counting: dict[str, float | None] = {}  # The size metrics under the rule that was not chosen.
    digest: str = ""
    content: str = ""  # Like `digest`, but blind to the names of files.
    version: str = ""
    outdated: tuple[str, ...] = ()  # Metrics that have changed their meaning since the scan.
    counting: Counting = "standard"
    problems: int = 0  # Files that could not be fully read.


def measure(scan: Scan, standard: Summary | None = None) -> Measured:
    """A scan by the paper's rule lacks the `standard` figures, so the caller may supply them."""
    other = standard if scan.counting == "paper" else scan.paper_summary
    strategies = strategy_indicators(scan.context_strategy)
    if (context := scan.concerns.get("context")) and context.framework and not context.modules:
        strategies = dict.fromkeys(strategies)
    outdated = scan.outdated_metrics()
    return Measured(
        metrics=size.metrics(scan.summary) | scan.metrics | strategies,
        outdated=(*outdated, *strategies) if outdated else (),
        other_counting=size.metrics(other) if other else {},
        digest=scan.digest,
        content=hashlib.sha256(
            "".join(sorted(module.digest or module.path for module in scan.modules)).encode()
        ).hexdigest(),
        version=scan.version,
        counting=scan.counting,
        problems=len({problem.path for problem in scan.problems}),
    )


def strategy_indicators(strategies: tuple[str, ...]) -> dict[str, float | None]:
    return {
        f"context_strategy_{name.replace('-', '_')}": float(name in strategies)
        for name in (*get_args(Strategy), *strategies)
    }
