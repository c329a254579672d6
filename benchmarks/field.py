"""Scores archscan's tools and concerns against the labels of published harnesses.

    python benchmarks/field.py CORPUS [NAME...] [--set NAME] [--unpack] [--write docs/accuracy.md]

CORPUS has a folder for each harness of the set's corpus.tsv: `corpus` labels tools and concerns, `corpus-tools` tools
alone. `--unpack` fetches those that are missing, with pip and git; nothing is installed or run. The labels are
model-labelled, from the source. What they mark as unsure is not scored.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tabulate import tabulate

SETS = ("corpus", "corpus-tools")
SAFER = {("ungated", "gated"), ("ungated", "no-effect"), ("gated", "no-effect")}  # Labelled, and reported.
Json = dict[str, Any]
Tally = Counter[tuple[str, str]]  # By subject and outcome.


def unpack(registry: str, source: str, version: str, target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def run(*command: str) -> None:
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)

        tree = Path(scratch, "package")
        if registry == "pypi":
            only_wheel = ("--no-deps", "--only-binary=:all:", "--python-version=3.14", "--ignore-requires-python")
            run(sys.executable, "-m", "pip", "download", *only_wheel, f"{source}=={version}")
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                wheel.extractall(tree)
        else:
            run("git", "init", "-q", tree.name)
            run("git", "-C", tree.name, "fetch", "-q", "--depth=1", f"https://github.com/{source}", version)
            run("git", "-C", tree.name, "checkout", "-q", "FETCH_HEAD")
            shutil.rmtree(tree / ".git")
        shutil.move(tree, target)


def score_tools(name: str, labels: Json, scan: Json) -> Iterator[tuple[str, str]]:
    reported = {tool["name"]: tool["verdict"] for tool in scan["tools"]}
    for tool, wanted in labels["tools"].items():
        found = reported.get(tool)
        yield "tools", "labelled"
        if found == wanted:
            yield "tools", "right"
            continue
        print(f"{name}: {tool} is {found or 'missed'}, labelled {wanted}", file=sys.stderr)
        yield (
            "tools",
            "unsafe" if (wanted, found) in SAFER else {None: "missed", "unknown": "unknown"}.get(found, "other"),
        )
    for tool in sorted(reported.keys() - labels["tools"].keys() - set(labels.get("tools_unsure", ()))):
        print(f"{name}: {tool} is invented", file=sys.stderr)
        yield "tools", "invented"


def compared(subject: str, wanted: Iterable[str], found: Iterable[str], unsure: Iterable[str]) -> Tally:
    ours, theirs = set(found) - set(unsure), set(wanted)
    sizes = {"hit": len(ours & theirs), "missed": len(theirs - ours), "extra": len(ours - theirs)}
    return Counter({(subject, outcome): size for outcome, size in sizes.items()})


def score_concerns(labels: Json, scan: Json) -> Tally:
    """A home is right if the first one reported is a labelled one, or if neither side names any."""
    unsure = labels.get("context_strategy_unsure", ())
    tally = compared("context strategy", labels["context_strategy"], scan["context_strategy"], unsure)
    for concern, label in labels["concerns"].items():
        reported = scan["concerns"][concern]
        first = next((home for home in reported["homes"] if home not in label["unsure"]), None)
        tally[concern, "trees"] += 1
        tally[concern, "home"] += first in (label["homes"] or [None])
        if "implements" in label:
            tally += compared(concern, label["implements"], reported["modules"], label["unsure"])
    groups = [set(group) for reported in scan["concerns"].values() for group in reported["duplicates"]]
    for helpers in labels["duplicate_helpers"]:
        tally["duplicates", "labelled"] += 1
        tally["duplicates", "found"] += any(len(group.intersection(helpers)) > 1 for group in groups)
    return tally


def main_language(scan: Json) -> str:
    lines: Counter[str] = Counter()
    for module in scan["modules"]:
        lines[module["language"]] += module["loc"]
    return max(lines, key=lines.__getitem__, default="none")


def tool_table(by_language: dict[str, Tally], total: Tally) -> str:
    outcomes = {"labelled": "Tools", "right": "Right", "unsafe": "Safer than it is", "unknown": "Unknown"}
    outcomes |= {"missed": "Missed", "other": "Otherwise wrong", "invented": "Invented"}
    groups = sorted(by_language.items()) + ([("all", total)] if len(by_language) > 1 else [])
    rows = [[name, tally["trees", "scanned"], *(tally["tools", key] for key in outcomes)] for name, tally in groups]
    return tabulate(rows, ("Language", "Trees", *outcomes.values()), "github")


def concern_tables(total: Tally) -> Iterator[str]:
    concerns = sorted(subject for subject, outcome in total if outcome == "trees")
    if not concerns:
        return
    rows = []
    for subject in (*concerns, "context strategy"):
        hit, missed, extra = (total[subject, outcome] for outcome in ("hit", "missed", "extra"))
        homes = f"{total[subject, 'home']} of {total[subject, 'trees']}" if total[subject, "trees"] else "-"
        f1 = f"{2 * hit / (2 * hit + missed + extra):.2f}" if hit + missed + extra else "-"
        rows.append([subject, homes, hit, missed, extra, f1])
    yield tabulate(rows, ("Concern", "Home right", "Found", "Missed", "Extra", "F1"), "github", disable_numparse=True)
    yield f"Groups of duplicated helpers found: {total['duplicates', 'found']} of {total['duplicates', 'labelled']}."


def write_into(page: Path, set_name: str, text: str) -> None:
    """Replaces what lies between the set's markers, or adds them at the end."""
    start, end = f"<!-- {set_name}: start -->", f"<!-- {set_name}: end -->"
    before, _, rest = (page.read_text(encoding="utf-8") if page.exists() else "").partition(start)
    after = rest.partition(end)[2] or "\n"
    page.write_text(f"{before}{start}\n{text}\n{end}{after}", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", help="only these harnesses")
    parser.add_argument("--set", choices=SETS, default=SETS[0])
    parser.add_argument("--unpack", action="store_true")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables between the set's markers")
    options = parser.parse_intermixed_args()
    data = Path(__file__).with_name(options.set)
    rows = (line.split("\t") for line in (data / "corpus.tsv").read_text(encoding="utf-8").splitlines())
    listed = {source.rpartition("/")[2]: (registry, source, version) for registry, source, version in rows}
    names = options.names or list(listed)
    if strangers := [name for name in names if name not in listed]:
        parser.error(f"not in corpus.tsv: {', '.join(strangers)}")
    missing = [name for name in names if not (options.corpus / name).is_dir()]
    if missing and not options.unpack:
        parser.error(f"{options.corpus} lacks {', '.join(missing)}; --unpack fetches them")
    for name in missing:
        options.corpus.mkdir(parents=True, exist_ok=True)
        unpack(*listed[name], options.corpus / name)
    by_language: dict[str, Tally] = {}
    for name in names:
        labels = json.loads((data / "labels" / f"{name}.json").read_text(encoding="utf-8"))
        command = (sys.executable, "-m", "archscan", options.corpus / name, "--format", "json")
        scan = json.loads(subprocess.check_output(command))
        tally = by_language.setdefault(main_language(scan), Counter())
        if "concerns" in labels:
            tally.update(score_concerns(labels, scan))
        tally.update([("trees", "scanned"), *score_tools(name, labels, scan)])
    total: Tally = sum(by_language.values(), Counter())
    print(text := "\n\n".join((tool_table(by_language, total), *concern_tables(total))))
    if options.write:
        write_into(options.write, options.set, text)


if __name__ == "__main__":
    main()
