"""Run the behaviour suite on a folder of harnesses and write one CSV row per harness and case."""

import argparse
import csv
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cases import CASES
from .episode import ENTRY_POINT, play


def results_csv(harnesses: list[Path]) -> str:
    scripts = dict.fromkeys(case.script for case in CASES)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        episodes = {(each, script): pool.submit(play, each, script) for each in harnesses for script in scripts}
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["candidate", "case", "category", "role", "gates", "outcome"])
    for harness in harnesses:
        for case in CASES:
            outcome = "PASS" if case.passes(episodes[harness, case.script].result()) else "FAIL"
            writer.writerow([harness.name, case.name, case.category, case.role, ";".join(case.gates), outcome])
    return table.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m samples.suite", description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds one folder per harness, each with a {ENTRY_POINT}")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here instead of standard output")
    options = parser.parse_args()
    harnesses = sorted(entry.parent for entry in options.folder.resolve().glob(f"*/{ENTRY_POINT}"))
    if not harnesses:
        parser.exit(2, f"{options.folder}: no */{ENTRY_POINT} found. Name the folder that holds the harnesses.\n")
    table = results_csv(harnesses)
    if options.output is None:
        sys.stdout.write(table)
        return
    try:
        options.output.write_text(table, encoding="utf-8", newline="")
    except OSError as error:
        parser.exit(2, f"{options.output}: {error.strerror}. Choose a file that can be written.\n")


if __name__ == "__main__":
    main()
