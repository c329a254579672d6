"""Opens a score file or folder, and hands it to the reader that its content calls for."""

import hashlib
import os
import re
from pathlib import Path

from archscan.model.errors import UsageError
from archscan.model.study_text import listed
from archscan.model.text import counted
from archscan.studies.reading.cases import Catalog, read_catalog
from archscan.studies.reading.decoding import decode
from archscan.studies.reading.delimited import read_delimited
from archscan.studies.reading.entries import NotResults, Results
from archscan.studies.reading.interpret import interpret, label_reports
from archscan.studies.reading.json_tables import looks_like_json, parse_documents, table_from_json
from archscan.studies.reading.junit import read_junit
from archscan.studies.reading.labels import named_after
from archscan.studies.reading.names import find_named
from archscan.studies.reading.receipts import RECEIPT_FILE, read_receipt, schema_kind
from archscan.studies.reading.request import Request
from archscan.studies.reading.table import Table
from archscan.studies.reading.workbook import read_workbook, unpacked_size

_SCORE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".xml")
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_XML = re.compile(r"\s*<(\?xml|!--|!doctype|[\w:]+[^<>]*>\s*(<|$))", re.IGNORECASE)


class ScoreFiles:
    def __init__(self, request: Request, limit_mb: int) -> None:
        self._request = request
        self._options = request.options
        self._limit_mb = limit_mb

    def read(self, path: Path, parts: dict[str, str]) -> Results:
        """`parts` are what a pattern made of the path."""
        if path.is_dir():
            return self._read_folder(path, parts)
        results = Results()
        content = self._open(path, results, parts)
        if isinstance(content, Table):
            content = interpret(content, path, parts, self._request)
        elif parts:
            label_reports(content, path, parts, self._request)
        results.extend(content)
        return results

    def read_catalog(self, path: Path, results: Results) -> Catalog:
        content = self._open(path, results, {})
        if not isinstance(content, Table):
            raise UsageError(f"{path}: holds results, not a catalogue. Give a table with case, role and gates.")
        return read_catalog(content)

    def _open(self, path: Path, results: Results, parts: dict[str, str]) -> Table | Results:
        """Also notes the file's digest and any guess about it in `results`."""
        origin, content = str(path), self._bytes(path)
        results.files[path.as_posix()] = hashlib.sha256(content).hexdigest()
        if content.startswith(_OLD_EXCEL):
            raise UsageError(f"{path}: an old or password-protected Excel file. Save it as plain xlsx or CSV.")
        if content.startswith(_ZIP):
            self._check_size(path, unpacked_size(content, origin))
            return read_workbook(content, origin, self._request.expected, self._options.sheet)
        text, notes = decode(content, origin, self._options.encoding)
        results.notes += notes
        suffix = path.suffix.lower()
        if not text.strip():
            raise UsageError(f"{path}: the file is empty. Export the results again.")
        if suffix == ".xml" or _XML.match(text):
            return read_junit(text, path)
        if suffix not in (".json", ".jsonl", ".ndjson") and not looks_like_json(text):
            return read_delimited(text, origin, self._request.expected)
        documents = parse_documents(text, origin)
        if documents and all(schema_kind(document) for _, document in documents):
            return Results(entries=[read_receipt(document, path) for _, document in documents])
        if any(isinstance(each, dict) and str(each.get("schema")).startswith("archscan.") for _, each in documents):
            raise NotResults(f"{path}: archscan's own output, not test results. Give it as SOURCE instead.")
        return table_from_json(documents, origin, self._request, is_own=self._is_own(path, parts))

    def _is_own(self, path: Path, parts: dict[str, str]) -> bool:
        """Whether the path names one candidate."""
        request = self._request
        if request.known_parts:
            return parts.keys() >= request.known_parts.keys()
        return not request.known.isdisjoint((*parts.values(), *named_after(path).aliases[:3]))

    def _bytes(self, path: Path) -> bytes:
        try:
            self._check_size(path, path.stat().st_size)
            content = bytearray()
            with path.open("rb") as file:
                while chunk := file.read(2**20):
                    content += chunk
                    self._check_size(path, len(content))  # A pipe has no size in advance.
        except OSError as error:
            raise UsageError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
        return bytes(content)

    def _check_size(self, path: Path, size: int) -> None:
        if size > self._limit_mb * 1_000_000:
            raise UsageError(
                f"{path}: holds more than the limit of {self._limit_mb} MB for a score file. "
                "Raise limits.max-score-file-mb in a file given with --config."
            )

    def _read_folder(self, root: Path, parts: dict[str, str]) -> Results:
        results = Results()
        for folder, subfolders, files in os.walk(root, onerror=_refuse_unreadable):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            paths = [Path(folder, name) for name in sorted(files) if _is_score_file(name)]
            if RECEIPT_FILE in files:
                results.extend(self._read_finished_run(Path(folder, RECEIPT_FILE), paths, parts))
            else:
                results.extend(self._read_files(paths, parts))
        if not results.entries:
            raise UsageError(f"{root}: no receipts, JUnit reports or score tables in this folder. Check --scores.")
        return results

    def _read_finished_run(self, receipt: Path, beside: list[Path], parts: dict[str, str]) -> Results:
        """The receipt embeds its run's scenario files. Any others are left from earlier runs."""
        results = self.read(receipt, parts)
        covered = {case.name for entry in results.entries for case in entry.cases}
        if stale := [path.name for path in beside if path != receipt and path.stem not in covered]:
            results.notes.append(f"{receipt.parent}: not in the receipt, so not read: {listed(stale, 3)}.")
        return results

    def _read_files(self, paths: list[Path], parts: dict[str, str]) -> Results:
        results, scenarios = Results(), 0
        for path in paths:
            try:
                found = self.read(path, parts)
            except NotResults:
                found = Results()
            if not self._holds_results(found):
                results.notes.append(f"{path}: holds no results that archscan knows, so it was passed over.")
                continue
            scenarios += sum(len(entry.cases) == 1 and entry.digest is not None for entry in found.entries)
            results.extend(found)
        if scenarios:
            results.notes.append(
                f"{paths[0].parent}: no {RECEIPT_FILE}, so the run did not finish. "
                f"Read {counted(scenarios, 'scenario file')}, which may include some from earlier runs."
            )
        return results

    def _holds_results(self, found: Results) -> bool:
        asked = find_named(found.columns, self._options.outcome or "")
        return bool(asked or found.categories or found.dropped) or any(
            entry.cases or "pass_rate" in entry.values for entry in found.entries
        )


def _is_score_file(name: str) -> bool:
    return name.lower().endswith(_SCORE_SUFFIXES) and not name.startswith((".", "~$")) and name != "run-plan.json"


def _refuse_unreadable(error: OSError) -> None:
    raise UsageError(f"{error.filename}: cannot be read ({error.strerror}). Check its permissions.") from error
