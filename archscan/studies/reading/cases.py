"""The words that describe a test case, in results and in catalogues."""

import re
from functools import lru_cache

from msgspec.structs import replace

from archscan.model.errors import UsageError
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

Catalog = dict[str, Case]  # With no verdicts of their own.


@lru_cache(maxsize=256)
def verdict_of(text: str) -> Verdict | None:
    return "inconclusive" if is_absent(text) else _VERDICTS.get(re.sub(r"[ _\-\ufe0f]", "", text.lower()))


@lru_cache(maxsize=4096)
def _gates(text: str) -> tuple[str, ...]:
    """Separators inside brackets belong to a name, as in `test_read[a,b]`."""
    listed = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    gates = (gate.strip(" '\"") for gate in re.split(r"[;,|](?![^\[]*\])", listed))
    return tuple(gate for gate in gates if not is_absent(gate))


def read_cases(table: Table, verdict_key: str | None) -> list[Case]:
    """One case for each row."""
    verdicts = read_verdicts(table, verdict_key)
    rows = zip(
        *(table.texts(table.find(spellings)) for spellings in (names.CASE + names.TASK, *names.OF_A_CASE)), strict=True
    )
    cases = []
    for row, (name, task, category, role, gates, applicability, definition) in enumerate(rows):
        where = table.where(row)
        if not name:
            raise UsageError(f"{where}: the case has no name. Fill it in, or delete the row.")
        if names.loose(role) not in _ROLES:
            raise UsageError(f"{where}: {role!r} is not a role. Write scored, control or build.")
        # Doc2Harness's judges disagree on the outcome that an inconclusive row carries, so applicability comes first.
        verdict: Verdict = "inconclusive" if verdict_of(applicability or "ok") == "inconclusive" else verdicts[row]
        cases.append(Case(name, verdict, where, task, category, _ROLES[names.loose(role)], _gates(gates), definition))
    return cases


def read_verdicts(table: Table, key: str | None) -> list[Verdict]:
    verdicts = []
    for row, text in enumerate(table.texts(key)):
        if (verdict := verdict_of(text)) is None:
            raise UsageError(
                f"{table.where(row)}: {text!r} in column {key!r} is not a result. Write pass, fail or inconclusive."
            )
        verdicts.append(verdict)
    return verdicts


def read_catalog(table: Table) -> Catalog:
    if not table.find(names.CASE):
        raise UsageError(f"{table.origin}: a catalogue needs a `case` column, beside role, gates, category or task.")
    catalog: Catalog = {}
    for case in read_cases(table, None):
        if replace(catalog.setdefault(case.name, case), where=case.where) != case:
            raise UsageError(f"{case.where}: {case.name!r} is described twice, differently. Remove one row.")
    return catalog
