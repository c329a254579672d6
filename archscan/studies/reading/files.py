"""Opens a score file or folder, and turns each file into a table with the reader that its content calls for."""

import hashlib
import os
import re
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from archscan.model.errors import UsageError
from archscan.model.text import counted, listed
from archscan.studies.reading.decoding import decode
from archscan.studies.reading.delimited import read_delimited
from archscan.studies.reading.entries import NotResults, Results
from archscan.studies.reading.interpret import interpret
from archscan.studies.reading.json_tables import looks_like_json, parse_documents, table_from_json
from archscan.studies.reading.junit import read_junit
from archscan.studies.reading.names import find_named
from archscan.studies.reading.receipts import RECEIPT_FILE, is_receipt, receipt_rows
from archscan.studies.reading.request import Request
from archscan.studies.reading.table import Table, table_from_rows
from archscan.studies.reading.workbook import read_workbook, unpacked_size

_SCORE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".xml")
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_XML = re.compile(r"\s*<(\?xml|!--|!doctype|[\w:]+[^<>]*>\s*(<|$))", re.IGNORECASE)


def read_results(path: Path, parts: dict[str, str], request: Request) -> Results:
    """`parts` are what a pattern made of the path."""
    results = Results()
    if not path.is_dir():
        table = read_table(path, parts, request, results)
        results.extend(interpret(replace(table, decimal=request.options.decimal), path, parts, request))
        return results
    for folder, subfolders, files in os.walk(path, onerror=_refuse_unreadable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        paths = [Path(folder, name) for name in sorted(files) if _is_score_file(name)]
        results.extend((_read_finished_run if RECEIPT_FILE in files else _read_files)(paths, parts, request))
    if not results.entries:
        raise UsageError(f"{path}: no receipts, JUnit reports or score tables in this folder. Check --scores.")
    return results


def read_table(path: Path, parts: dict[str, str], request: Request, results: Results) -> Table:
    """Also notes the file's digest and any guess about it in `results`."""
    origin, content = str(path), _content(path, request.limit_mb)
    results.files[path.as_posix()] = hashlib.sha256(content).hexdigest()
    if content.startswith(_OLD_EXCEL):
        raise UsageError(f"{path}: an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    if content.startswith(_ZIP):
        _check_size(path, unpacked_size(content, origin), request.limit_mb)
        return read_workbook(content, origin, request.expected, request.options.sheet)
    text, notes = decode(content, origin, request.options.encoding)
    results.notes += notes
    suffix, owner = path.suffix.lower(), partial(request.owner, path, parts)
    if not text.strip():
        raise UsageError(f"{path}: the file is empty. Export the results again.")
    if suffix == ".xml" or _XML.match(text):
        return read_junit(text, origin, owner)
    if suffix not in (".json", ".jsonl", ".ndjson") and not looks_like_json(text):
        return read_delimited(text, origin, request.expected)
    documents = parse_documents(text, origin)
    if all(is_receipt(document) for _, document in documents):
        return table_from_rows(origin, [row for _, each in documents for row in receipt_rows(each, path, owner)])
    if any(isinstance(each, dict) and str(each.get("schema")).startswith("archscan.") for _, each in documents):
        raise NotResults(f"{path}: archscan's own output, not test results. Give it as SOURCE instead.")
    is_own = parts.keys() >= request.known_parts.keys() if request.known_parts else owner(above=1) in request.known
    return table_from_json(documents, origin, request, is_own=is_own)


def _content(path: Path, limit_mb: int) -> bytes:
    try:
        _check_size(path, path.stat().st_size, limit_mb)
        content = bytearray()
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                content += chunk
                _check_size(path, len(content), limit_mb)  # A pipe has no size in advance.
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    return bytes(content)


def _check_size(path: Path, size: int, limit_mb: int) -> None:
    if size > limit_mb * 1_000_000:
        raise UsageError(
            f"{path}: holds more than the limit of {limit_mb} MB for a score file. "
            "Raise limits.max-score-file-mb in a file given with --config."
        )


def _read_finished_run(paths: list[Path], parts: dict[str, str], request: Request) -> Results:
    """The receipt embeds its run's scenario files. Any others are left from earlier runs."""
    results = read_results(receipt := paths[0].with_name(RECEIPT_FILE), parts, request)
    covered = {receipt.stem, *(case.name for entry in results.entries for case in entry.cases)}
    if not results.dropped and (stale := [path.name for path in paths if path.stem not in covered]):
        results.notes.append(f"{receipt.parent}: not in the receipt, so not read: {listed(stale, 3)}.")
    return results


def _read_files(paths: list[Path], parts: dict[str, str], request: Request) -> Results:
    results = Results()
    for path in paths:
        try:
            found = read_results(path, parts, request)
        except NotResults:
            found = Results()
        is_scored = any(entry.cases or "pass_rate" in entry.values for entry in found.entries)
        if is_scored or found.categories or found.dropped or find_named(found.columns, request.options.outcome):
            results.extend(found)
        else:
            results.notes.append(f"{path}: holds no results that archscan knows, so it was passed over.")
    if scenarios := sum(len(entry.cases) == 1 and entry.digest is not None for entry in results.entries):
        results.notes.append(
            f"{paths[0].parent}: no {RECEIPT_FILE}, so the run did not finish. "
            f"Read {counted(scenarios, 'scenario file')}, which may include some from earlier runs."
        )
    return results


def _is_score_file(name: str) -> bool:
    return name.lower().endswith(_SCORE_SUFFIXES) and not name.startswith((".", "~$")) and name != "run-plan.json"


def _refuse_unreadable(error: OSError) -> None:
    raise UsageError(f"{error.filename}: cannot be read ({error.strerror}). Check its permissions.") from error
