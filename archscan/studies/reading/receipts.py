"""Doc2Harness receipts and single scenario documents."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from archscan.model.errors import UsageError
from archscan.model.record import Record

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
    scenario_module: str = ""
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


def is_receipt(document: Any) -> bool:
    return isinstance(document, dict) and str(document.get("schema")).startswith((_RECEIPT[:-1], _DOCUMENT[:-1]))


def bare_digest(digest: str) -> str | None:
    return digest.strip().lower().removeprefix("sha256:") or None


def receipt_rows(
    document: dict[str, Any], path: Path, owner: Callable[..., str]
) -> Iterator[tuple[str, dict[str, str]]]:
    if document["schema"] not in (_RECEIPT, _DOCUMENT):
        raise UsageError(f"{path}: its format, {document['schema']}, is newer than archscan knows. Upgrade archscan.")
    if document["schema"] == _DOCUMENT:
        document = document | {
            "rows": [{"scenario_id": document.get("scenario_id") or path.stem, "document": document}]
        }
    try:
        receipt = msgspec.convert(document, _Receipt)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{path}: this Doc2Harness result is damaged ({error}). Score the build again.") from error
    if (count := receipt.scenario_count) not in (None, len(receipt.rows)):
        raise UsageError(f"{path}: holds {len(receipt.rows)} scenarios but says {count}. Score the build again.")
    name = owner(receipt.artifact_id, default=receipt.artifact_id.strip() or path.absolute().parent.name)
    for row in receipt.rows:
        module = row.scenario_module or row.document.scenario_module
        cells = {"candidate": name, "artifact_digest": receipt.artifact_digest, "case": row.scenario_id}
        cells["category"] = module.partition("harnesses.")[2].partition(".")[0]
        cells["definition_digest"] = row.document.definition_digest
        yield f"scenario {row.scenario_id!r}", cells | row.document.events[0].judgement.to_dict()
