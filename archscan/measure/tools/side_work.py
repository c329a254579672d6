"""Tells what a harness does beside a tool, such as logs and checkpoints, from the tool's own work."""

from archscan.flow.atoms import MODEL
from archscan.flow.models import is_history, says, words_of
from archscan.flow.walk import PAST_BUDGET, Event, Hold

_HARNESS_WORK = ("drawing", "bookkeeping", "permission", "asking")  # Kinds of words.


def only_inspects(event: Event) -> bool:
    """A fixed program that is run to look at the call belongs to its check."""
    is_fixed = event.kind == "process" and not event.origin & MODEL
    return is_fixed and any(says(site.why, "inspecting") for site in event.via[:2])


def is_around(event: Event) -> bool:
    """Whether the loop or its policy does it for any call."""
    is_in_policy = event.hold < Hold.HANDLER and event.via and says(event.site.path, "permission")
    return bool(is_in_policy) or any(says(site.why, "around") for site in event.via)


def is_bookkeeping(event: Event) -> bool:
    if event.site.why == PAST_BUDGET and not any(says(site.path, "services") for site in event.via):
        return False
    if event.hold < Hold.BRANCH and is_around(event):
        return True
    is_fixed = event.kind not in ("read", "handler") and not event.origin & MODEL
    is_service = event.via and says(event.site.path, "services") and not says(event.tool, "services")
    if is_service and (is_fixed or not event.hold):
        return True
    ends_turn = event.hold == Hold.BRANCH and says(event.tool, "finishing") and len(words_of(event.tool)) == 1
    return is_fixed and (ends_turn or _is_for_harness(event))


def _is_for_harness(event: Event) -> bool:
    """By the calls that lead to it."""
    is_process = event.kind == "process"
    steps = [site.why for site in event.via if not is_process or not says(site.why, "acting")]
    topics = ("drawing", "asking") if is_process else _HARNESS_WORK
    is_on_screen = any(says(site.path, "interface") for site in event.via[event.hold == Hold.HANDLER :])
    is_heard = any(says(step, "publishing") for step in steps[:-1])
    is_listeners = is_heard and not is_process and not says(event.tool, "publishing")
    is_named = any(is_history(step) or any(says(step, topic) for topic in topics) for step in steps)
    return is_on_screen or is_listeners or is_named
