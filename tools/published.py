"""Writes metrics/published.csv, the harnesses that a report compares a tree with.

    python tools/published.py CORPUS

CORPUS has a folder for each harness that the file names by registry and version. To add one, add its row.
The sample output in README.md, which quotes the figures, is written again too.
"""

import csv
import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(REPOSITORY))  # Measure with this checkout, whichever one is installed.

import archscan.api  # noqa: E402
from archscan.report.published import MEASURES  # noqa: E402

TABLE = REPOSITORY / "metrics" / "published.csv"
_IDENTITY = ("registry", "name", "version")


def figures(tree: Path) -> list[int | None]:
    metrics = archscan.api.scan(tree).metrics
    return [None if (value := metrics[name]) is None else round(value) for name in MEASURES]


def write_table(corpus: Path) -> None:
    with TABLE.open(encoding="utf-8", newline="") as file:
        harnesses = [[row[key] for key in _IDENTITY] for row in csv.DictReader(file)]
    trees = [corpus / name.rpartition("/")[2] for _, name, _ in harnesses]
    if missing := [tree.name for tree in trees if not tree.is_dir()]:
        sys.exit(f"{corpus} has no folder for {', '.join(missing)}.")
    with ProcessPoolExecutor() as pool:
        rows = [[*harness, *found] for harness, found in zip(harnesses, pool.map(figures, trees), strict=True)]
    with TABLE.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([[*_IDENTITY, *MEASURES], *rows])


def write_readme() -> None:
    def rerun(found: re.Match[str]) -> str:
        command = [sys.executable, "-m", "archscan", *found[2].split()]
        environment = os.environ | {"COLUMNS": "100"}
        return found[1] + subprocess.check_output(command, cwd=REPOSITORY, env=environment, encoding="utf-8")

    readme = REPOSITORY / "README.md"
    text = re.sub(r"(?s)(```console\n\$ archscan (.*?)\n).*?(?=```)", rerun, readme.read_text("utf-8"), count=1)
    readme.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_table(Path(sys.argv[1]))
    write_readme()
