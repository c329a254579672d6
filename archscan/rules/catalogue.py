"""Every rule, in the order of urgency, and the choice of which to run."""

import fnmatch
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from archscan.model.errors import UsageError, suggestion
from archscan.model.findings import Severity
from archscan.rules import (
    commands,
    context,
    dependencies,
    dispatch,
    encoding,
    history,
    imports,
    keys,
    layers,
    path_checks,
    reach,
    safety,
    sessions,
    size,
    structure,
    stubs,
    suppression,
    syntax,
    undefined,
)
from archscan.rules.contract.catalogue import CONTRACT_RULES
from archscan.rules.queries import Harness
from archscan.rules.rule import Hit, Rule, rule

CONTRACT_PREFIX = "contract-"


@rule("bad-suppression", "warning")
def bad_suppression(harness: Harness) -> Iterator[Hit]:
    """An `archscan: ignore[...]` comment names a rule that does not exist.

    Why it matters: the comment silences nothing.

    What to do: correct the name. `archscan explain` lists the rules.
    """
    for routine, mark in harness.analysis.marks(suppression.MARK):
        for name in mark.values:
            if not _matching(name):
                hint = suggestion(name, rule_names(), "Run `archscan explain` to list the rules.")
                yield Hit(routine.path, mark.line, f"this comment names an unknown rule, {name!r}", hint)


GROUPS: dict[str, tuple[Rule, ...]] = {
    "Will not run": (
        syntax.syntax_error,
        imports.unresolved_import,
        undefined.undefined_name,
        dependencies.undeclared_dependency,
    ),
    "Unsafe": (
        safety.ungated_tool,
        path_checks.weak_path_check,
        commands.prefix_allowlist,
        dispatch.unconfined_tool,
        safety.swallowed_error,
    ),
    "Loses work": (
        dispatch.uncaught_tool_error,
        history.orphaned_tool_result,
        sessions.non_atomic_write,
        commands.missing_timeout,
        commands.unanchored_path,
    ),
    "Not finished": (stubs.stub, size.unfinished, reach.unreachable_module),
    "Seen in the field": (
        keys.placeholder_key,
        context.lossy_context,
        context.provider_lock_in,
        encoding.missing_encoding,
    ),
    "Architecture": (
        layers.forbidden_import,
        structure.scattered_concern,
        structure.import_cycle,
        structure.duplicate_helper,
        size.fragmented,
    ),
    "Lint itself": (bad_suppression,),
}
RULES = {found.name: found for group in GROUPS.values() for found in group}


class Manual(NamedTuple):
    name: str
    group: str
    severity: Severity | None  # None for a profile's rule, where it depends on the case.
    paragraphs: tuple[str, ...]  # The first is a summary.


def manuals() -> dict[str, Manual]:
    found = [
        Manual(each.name, group, each.severity, _paragraphs(each.check.__doc__ or each.name))
        for group, rules in GROUPS.items()
        for each in rules
    ]
    found += (Manual(name, "With --profile", None, _paragraphs(text)) for name, text in CONTRACT_RULES.items())
    return {manual.name: manual for manual in found}


def _paragraphs(text: str) -> tuple[str, ...]:
    return tuple(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))


def rule_names() -> list[str]:
    return [*RULES, *CONTRACT_RULES]


def _matching(name: str) -> list[str]:
    if name in RULES:
        return [name]
    return [known for known in rule_names() if name == "all" or fnmatch.fnmatchcase(known, name)]


def expand(given: Iterable[str], origin: str) -> set[str]:
    """The rules that these names, globs and comma-separated lists stand for."""
    found: set[str] = set()
    for name in (part.strip() for item in given for part in item.split(",")):
        if name and not (matched := _matching(name)):
            hint = suggestion(name.lower(), rule_names(), "Run `archscan explain` to list the rules.")
            raise UsageError(f"{origin} names an unknown rule, {name!r}. {hint}")
        found.update(matched if name else ())
    return found


def by_settings(select: Sequence[str], ignore: Sequence[str], everything: Iterable[str]) -> set[str]:
    return (expand(select, "the setting lint.select") or set(everything)) - expand(ignore, "the setting lint.ignore")
