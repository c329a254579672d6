"""Ways of keeping the history that lose work or tie it to one provider."""

from collections.abc import Iterator

from archscan.link.entities import Routine
from archscan.model.findings import Severity
from archscan.rules.history import cuts_in
from archscan.rules.queries import Harness, terms, title_words
from archscan.rules.reading import pattern, strings_in, table
from archscan.rules.rule import Hit, rule


@rule("lossy-context", "warning", whole_tree=True)
def lossy_context(harness: Harness) -> Iterator[Hit]:
    """The oldest messages are dropped to fit the context window, and nothing summarizes them.

    It is a note unless the tool loop makes the cut, since only then can a task lose its own beginning.

    Why it matters: on a long task the model forgets what it has learned and tried. The ARC-AGI-3 benchmarking agent
    trims its history this way.

    What to do: replace the dropped turns with a summary, and keep the task.

    Not flagged: dropping as a fallback in a harness that also summarizes, or in a function that nothing calls.
    """
    live = [site for site in harness.sites_of("drop-oldest") if _shapes_a_conversation(harness, harness.around(site))]
    prompts = (text for site in live for text in strings_in(tuple(harness.calls(harness.around(site)))))
    asks_for_summary = any(map(pattern(table("lossy-context")["asks-for-summary"]).match, prompts))
    if live and "summarize" not in harness.scan.context_strategy and not asks_for_summary:
        (first, *others), limits = live, set(table("lossy-context")["limits"])
        # The first tail that a function takes may only be the turns that it has added.
        bounded = (cut.line for cut, loss in cuts_in(harness, harness.around(first)) if terms(loss.bounds) & limits)
        message = "the oldest messages are dropped, and nothing summarizes them"
        remedy = "Replace the dropped turns with a summary, and keep the task."
        asking = [*harness.loops, *harness.sketch.program.requesters]
        looped = harness.near(asking, table("lossy-context")["most-calls"])
        is_mid_task = any(harness.around(site) in looped for site in live) if harness.loops else harness.scan.tools
        severity: Severity | None = None if is_mid_task else "note"
        yield Hit(first.path, next(bounded, first.line), message, remedy, tuple(others), severity, subject="history")


def _shapes_a_conversation(harness: Harness, routine: Routine) -> bool:
    """Other lists are called a history too."""
    said = harness.terms(routine) | title_words(routine)
    return harness.sketch.program.is_live(routine) and not said.isdisjoint(table("lossy-context")["talk"])


@rule("provider-lock-in", "warning", whole_tree=True)
def provider_lock_in(harness: Harness) -> Iterator[Hit]:
    """The conversation is kept in one provider's API, as with `previous_response_id`.

    It is a note where the harness can also shorten a history of its own.

    Why it matters: with any other provider, or a compatible local server, the model starts each turn with no memory,
    and results across models are not comparable.

    What to do: keep the messages in the harness and send them with each request. Treat server-side state as an option.

    Not flagged: code that only removes or forbids such a key.
    """
    has_own = harness.sites_of("summarize") or harness.sites_of("drop-oldest")
    for strategy in harness.scan.context_evidence:
        if strategy.strategy == "provider-state" and strategy.sites:
            first, *others = strategy.sites
            provider = strategy.provider or "one provider"
            message = f"the conversation is kept in the API of {provider}, which other providers cannot continue"
            remedy = "Keep the messages in the harness, and treat server-side state as an option."
            yield Hit(
                first.path, first.line, message, remedy, tuple(others), "note" if has_own else None, subject="history"
            )
