"""Doc2Harness receipts and single scenario documents."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.studies.reading.entries import Case, Entry
from archscan.studies.reading.names import clean

RECEIPT_FILE = "catalog_receipt.json"
_RECEIPT = "doc2harness.production-catalog-receipt/1"
_DOCUMENT = "doc2harness.typed-events/1"


class _Judgement(Record, frozen=True):
    outcome: Literal["PASS", "FAIL"]
    applicability: Literal["APPLICABLE", "INCONCLUSIVE"]


class _Event(Record, frozen=True):
    judgement: _Judgement


class _Document(Record, frozen=True):
    events: tuple[_Event]
    scenario_id: str = ""
    scenario_module: str = ""
    artifact_id: str = ""
    artifact_digest: str = ""
    definition_digest: str = ""


class _Row(Record, frozen=True):
    scenario_id: str
    document: _Document
    scenario_module: str = ""


class _Receipt(Record, frozen=True):
    rows: list[_Row]
    artifact_id: str = ""
    artifact_digest: str = ""
    scenario_count: int | None = None


def schema_kind(document: Any) -> Literal["receipt", "scenario"] | None:
    schema = str(document.get("schema")) if isinstance(document, dict) else ""
    if schema.startswith(_RECEIPT[:-1]):
        return "receipt"
    return "scenario" if schema.startswith(_DOCUMENT[:-1]) else None


def bare_digest(digest: str) -> str | None:
    return digest.strip().lower().removeprefix("sha256:") or None


def read_receipt(document: dict[str, Any], path: Path) -> Entry:
    receipt = _convert(document, path)
    if receipt.scenario_count not in (None, len(receipt.rows)):
        raise UsageError(
            f"{path}: holds {len(receipt.rows)} scenarios but says {receipt.scenario_count}. Score the build again."
        )
    folder = clean(path.absolute().parent.name)
    return Entry(
        name=clean(receipt.artifact_id) or folder,
        where=str(path),
        aliases=(folder,),
        digest=bare_digest(receipt.artifact_digest),
        cases=[_case(row, path) for row in receipt.rows],
    )


def _convert(document: dict[str, Any], path: Path) -> _Receipt:
    if document["schema"] not in (_RECEIPT, _DOCUMENT):
        raise UsageError(f"{path}: its format, {document['schema']}, is newer than archscan knows. Upgrade archscan.")
    try:
        if document["schema"] == _RECEIPT:
            return msgspec.convert(document, _Receipt)
        single = msgspec.convert(document, _Document)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{path}: this Doc2Harness result is damaged ({error}). Score the build again.") from error
    return _Receipt([_Row(single.scenario_id or path.stem, single)], single.artifact_id, single.artifact_digest)


def _case(row: _Row, path: Path) -> Case:
    judgement = row.document.events[0].judgement
    module = row.scenario_module or row.document.scenario_module
    # Judges disagree on the outcome that an inconclusive row carries, so applicability comes first.
    applicable = judgement.applicability == "APPLICABLE"
    return Case(
        name=row.scenario_id,
        verdict="inconclusive" if not applicable else "pass" if judgement.outcome == "PASS" else "fail",
        where=str(path),
        category=module.partition("harnesses.")[2].partition(".")[0],
        definition=row.document.definition_digest,
    )
