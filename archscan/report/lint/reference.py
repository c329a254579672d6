"""The manuals of rules and metrics, for `archscan explain` and for the reference pages."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from archscan.model.data import load_toml, metric_tables
from archscan.model.errors import UsageError
from archscan.rules.catalogue import manuals


class Entry(NamedTuple):
    name: str
    group: str
    label: str  # A rule's severity or a metric's title.
    paragraphs: tuple[str, ...]


def rule_entries() -> list[Entry]:
    tables = load_toml("metrics", "lint.toml")
    entries = []
    for name, manual in manuals().items():
        table = tables.get(name, {})
        thresholds = [f"Thresholds: {table['thresholds'].format_map(table)}"] if "thresholds" in table else []
        entries.append(Entry(name, manual.group, manual.severity or "by case", (*manual.paragraphs, *thresholds)))
    return entries


def metric_entries() -> list[Entry]:
    entries = []
    for name, group, table in metric_tables():
        extras = (f"{key.capitalize()}: {table[key]}" for key in ("limits", "source") if table.get(key))
        paragraphs = tuple(" ".join(text.split()) for text in (table["definition"], *extras))
        entries.append(Entry(name, group.replace("_", " ").capitalize(), table["title"], paragraphs))
    return entries


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def explanation(name: str, width: int) -> str:
    for kind, entries in (("rule", rule_entries()), ("metric", metric_entries())):
        for entry in entries:
            if _key(entry.name) == _key(name):
                paragraphs = (_filled(paragraph, width) for paragraph in entry.paragraphs)
                return "\n\n".join([f"{entry.name} ({kind}: {entry.label})", *paragraphs])
    raise _unknown(name)


def _unknown(name: str) -> UsageError:
    import difflib

    known = {_key(entry.name): entry.name for entry in (*rule_entries(), *metric_entries())}
    containing = [key for key in known if len(name) > 2 and _key(name) in key]
    near = list(dict.fromkeys([*containing, *difflib.get_close_matches(_key(name), known, cutoff=0.7)]))[:4]
    hint = f"Did you mean {' or '.join(repr(known[key]) for key in near)}? " if near else ""
    return UsageError(f"no rule or metric is named {name!r}. {hint}`archscan explain` lists them all.")


def _filled(text: str, width: int, first: str = "") -> str:
    indent = " " * len(first)
    return textwrap.fill(text, width, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False)


def _grouped(entries: list[Entry]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.group, []).append(entry)
    return groups


def _summary(entry: Entry) -> str:
    return re.split(r"(?<=\.) (?=[A-Z])", entry.paragraphs[0])[0]


def listing(width: int) -> str:
    blocks = []
    for kind, entries in (("Rules", rule_entries()), ("Metrics", metric_entries())):
        for group, members in _grouped(entries).items():
            column = max(len(entry.name) for entry in members) + 2
            rows = (
                _filled(_summary(entry) if kind == "Rules" else entry.label, width, f"  {entry.name:{column}}")
                for entry in members
            )
            blocks.append("\n".join([f"{kind}: {group[0].lower()}{group[1:]}", *rows]))
    return "\n\n".join([*blocks, "`archscan explain NAME` gives the whole definition."])


def markdown_sections(entries: list[Entry], label: str) -> Iterator[str]:
    """An index, then each entry under its group."""
    rows = (
        f"| [`{entry.name}`](#{entry.name.replace('.', '')}) | {entry.group} | {entry.label} |" for entry in entries
    )
    yield "\n".join([f"| Name | Group | {label} |", "|---|---|---|", *rows])
    for group, members in _grouped(entries).items():
        yield f"## {group}"
        for entry in members:
            yield f"### {entry.name}"
            yield from (_filled(paragraph, 120) for paragraph in entry.paragraphs)
