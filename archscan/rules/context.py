"""Ways of keeping the history that lose work or tie it to one provider."""

from collections.abc import Iterator

from archscan.link.analysis import Analysis
from archscan.model.findings import Severity
from archscan.model.scan import Scan
from archscan.rules.rule import Hit, rule


@rule("lossy-context", "warning", whole_tree=True)
def lossy_context(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """The oldest messages are dropped to fit the context window, and nothing summarizes them.

    Why it matters: on a long task the model forgets what it has learned and tried. The ARC-AGI-3 benchmarking agent
    trims its history this way.

    What to do: replace the dropped turns with a summary, and keep the task.

    Not flagged: dropping as a fallback in a harness that also summarizes.
    """
    if "summarize" in scan.context_strategy:
        return
    for strategy in scan.context_evidence:
        if strategy.strategy == "drop-oldest" and strategy.sites:
            first, *others = strategy.sites
            message = "the oldest messages are dropped, and nothing summarizes them"
            remedy = "Replace the dropped turns with a summary, and keep the task."
            yield Hit(first.path, first.line, message, remedy, tuple(others), subject="history")


@rule("provider-lock-in", "warning", whole_tree=True)
def provider_lock_in(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """The conversation is kept in one provider's API, as with `previous_response_id`.

    It is a note where the harness can also shorten a history of its own.

    Why it matters: with any other provider, or a compatible local server, the model starts each turn with no memory,
    and results across models are not comparable.

    What to do: keep the messages in the harness and send them with each request. Treat server-side state as an option.

    Not flagged: code that only removes or forbids such a key.
    """
    has_own = not {"summarize", "drop-oldest"}.isdisjoint(scan.context_strategy)
    for strategy in scan.context_evidence:
        if strategy.strategy == "provider-state" and strategy.sites:
            first, *others = strategy.sites
            provider = strategy.provider or "one provider"
            message = f"the conversation is kept in the API of {provider}, which other providers cannot continue"
            remedy = "Keep the messages in the harness, and treat server-side state as an option."
            severity: Severity | None = "note" if has_own else None
            yield Hit(first.path, first.line, message, remedy, tuple(others), severity, subject="history")
