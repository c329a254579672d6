"""Compares archscan's import edges and syntax problems with the TypeScript compiler's.

    NODE_PATH=/path/to/node_modules python benchmarks/edges_typescript.py TREE

Exits with 1 if under 99% of the edges agree, or over 0.5% of the files are wrongly called broken.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import archscan.api

LEAST_AGREEMENT = 0.99
MOST_FALSE_PROBLEMS = 0.005


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path)
    tree = parser.parse_args().tree
    scan = archscan.api.scan(tree)
    files = {module.path for module in scan.modules if module.language in ("typescript", "javascript")}
    command = ["node", str(Path(__file__).with_suffix(".cjs")), str(tree)]
    done = subprocess.run(
        command, input=json.dumps(sorted(files)), stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    compiler = json.loads(done.stdout)

    ours = {(edge.source, edge.target) for edge in scan.edges if {edge.source, edge.target} <= files}
    theirs = {(source, target) for source, target in compiler["edges"] if target in files and source != target}
    if not ours | theirs:
        parser.error(f"{tree} has no imports between TypeScript or JavaScript modules")
    for side, edges in (("archscan", ours - theirs), ("the compiler", theirs - ours)):
        for source, target in sorted(edges):
            print(f"only {side}: {source} -> {target}")
    wrongly_broken = ({problem.path for problem in scan.problems} & files) - set(compiler["broken"])
    for path in sorted(wrongly_broken):
        print(f"false problem: {path}")

    agreement = len(ours & theirs) / len(ours | theirs)
    print(f"TypeScript {compiler['version']}, {len(files):,} files, {len(wrongly_broken)} with a false problem")
    print(f"edges: archscan {len(ours):,}, compiler {len(theirs):,}, both {len(ours & theirs):,} ({agreement:.2%})")
    return int(agreement < LEAST_AGREEMENT or len(wrongly_broken) > MOST_FALSE_PROBLEMS * len(files))


if __name__ == "__main__":
    sys.exit(main())
