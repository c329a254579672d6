"""Compares archscan's import edges on one Go module with those from go/parser. Needs `go` on PATH.

python benchmarks/edges_go.py MODULE_FOLDER
"""

import json
import posixpath
import subprocess
import sys
from pathlib import Path

from archscan.api import scan

Pairs = set[tuple[str, str]]
REQUIRED_AGREEMENT = 0.99


def go(*arguments: str) -> str:
    return subprocess.run(["go", *arguments], stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def reference_edges(root: Path) -> Pairs:
    module = json.loads(go("mod", "edit", "-json", str(root / "go.mod")))["Module"]["Path"]
    listed = json.loads(go("run", str(Path(__file__).with_suffix(".go")), str(root), module))
    return {(source, target) for source, target in listed}


def agreement(title: str, ours: Pairs, theirs: Pairs) -> float:
    share = len(ours & theirs) / len(ours | theirs) if ours | theirs else 0.0
    print(f"{title}: {len(ours & theirs):,} of {len(ours | theirs):,} agree ({share:.2%})")
    for source, target in sorted(ours ^ theirs):
        print(f"  only {'archscan' if (source, target) in ours else 'go/parser'}: {source} -> {target}")
    return share


def to_packages(edges: Pairs) -> Pairs:
    return {(source, posixpath.dirname(target)) for source, target in edges}


def main(root: Path) -> bool:
    result = scan(root, cache=False)
    counted = {module.path for module in result.modules if module.language == "go"}
    ours = {(edge.source, edge.target) for edge in result.edges if edge.source in counted}
    theirs = {edge for edge in reference_edges(root) if counted.issuperset(edge)}
    by_file = agreement("file to file", ours, theirs)
    by_package = agreement("file to package", to_packages(ours), to_packages(theirs))
    return min(by_file, by_package) >= REQUIRED_AGREEMENT


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1]).resolve()))
