"""The words that describe a test case, in tables, catalogues and JUnit properties."""

import re
from functools import lru_cache

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.studies.reading import names
from archscan.studies.reading.entries import Case, Role, Verdict
from archscan.studies.reading.numbers import is_absent
from archscan.studies.reading.table import Table

_VERDICT_WORDS: dict[Verdict, str] = {
    "pass": "pass passed passing ok success succeeded true yes y 1 1.0 1,0 ✓ ✔ ✅ 通过 成功",
    "fail": "fail failed failing failure error errored timeout timedout crash crashed false no n 0 0.0 0,0 ✗ ✘ ❌ "
    "失败 未通过 不通过",
    "inconclusive": "inconclusive skip skipped unknown notrun notapplicable 跳过",
}
_VERDICTS = {word: verdict for verdict, words in _VERDICT_WORDS.items() for word in words.split()}
_ROLES: dict[str, Role | None] = {
    "": None,
    **dict.fromkeys(("scored", "test", "case", "check"), "scored"),
    **dict.fromkeys(("control", "positivecontrol", "gate"), "control"),
    "build": "build",
}


class CaseInfo(Record, frozen=True, kw_only=True):
    task: str
    category: str
    role: Role | None
    gates: tuple[str, ...]


Catalog = dict[str, CaseInfo]


@lru_cache(maxsize=256)
def verdict_of(text: str) -> Verdict | None:
    return "inconclusive" if is_absent(text) else _VERDICTS.get(re.sub(r"[ _\-\ufe0f]", "", text.lower()))


def role_of(text: str, where: str) -> Role | None:
    if names.loose(text) not in _ROLES:
        raise UsageError(f"{where}: {text!r} is not a role. Write scored, control or build.")
    return _ROLES[names.loose(text)]


@lru_cache(maxsize=4096)
def gates_of(text: str) -> tuple[str, ...]:
    """Separators inside brackets belong to a name, as in `test_read[a,b]`."""
    listed = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    gates = (gate.strip(" '\"") for gate in re.split(r"[;,|](?![^\[]*\])", listed))
    return tuple(gate for gate in gates if not is_absent(gate))


def read_cases(table: Table, verdict_key: str) -> list[Case]:
    """One case for each row."""
    verdicts = read_verdicts(table, verdict_key)
    applicability = table.texts(names.find(table.columns, names.APPLICABILITY))
    return [
        Case(
            name=name,
            verdict="inconclusive" if verdict_of(applicability[row] or "ok") == "inconclusive" else verdicts[row],
            where=table.where(row),
            task=info.task,
            category=info.category,
            role=info.role,
            gates=info.gates,
        )
        for row, (name, info) in enumerate(_described_cases(table))
    ]


def read_verdicts(table: Table, key: str) -> list[Verdict]:
    verdicts = []
    for row, text in enumerate(table.texts(key)):
        if (verdict := verdict_of(text)) is None:
            raise UsageError(
                f"{table.where(row)}: {text!r} in column {key!r} is not a result. Write pass, fail or inconclusive."
            )
        verdicts.append(verdict)
    return verdicts


def read_catalog(table: Table) -> Catalog:
    if not names.find(table.columns, names.CASE):
        raise UsageError(f"{table.origin}: a catalogue needs a `case` column, beside role, gates, category or task.")
    catalog: Catalog = {}
    for row, (name, info) in enumerate(_described_cases(table)):
        if catalog.setdefault(name, info) != info:
            raise UsageError(f"{table.where(row)}: {name!r} is described twice, differently. Remove one row.")
    return catalog


def _described_cases(table: Table) -> list[tuple[str, CaseInfo]]:
    cases, tasks, categories, roles, gates = (
        table.texts(names.find(table.columns, spellings))
        for spellings in (names.CASE + names.TASK, names.TASK, names.CATEGORY, names.ROLE, names.GATES)
    )
    if "" in cases:
        raise UsageError(f"{table.where(cases.index(''))}: the case has no name. Fill it in, or delete the row.")
    return [
        (
            name,
            CaseInfo(
                task=tasks[row],
                category=categories[row],
                role=role_of(roles[row], table.where(row)),
                gates=gates_of(gates[row]),
            ),
        )
        for row, name in enumerate(cases)
    ]
