"""Compares archscan's Python import edges with grimp's, and its complexity with radon's.

    python benchmarks/accuracy.py TREE...

Each TREE holds its packages at the top, as an unpacked wheel does. Exits 1 if under 99.5% of grimp's edges are found,
an extra edge has no explanation, or a complexity differs. radon reads only what the running Python can parse, so use
the newest one at hand.
"""

import ast
import json
import subprocess
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from radon.visitors import Class, ComplexityVisitor, Function

import archscan
from archscan.model.scan import Edge

# grimp finds packages through sys.path, so each tree gets a process of its own. It never imports them.
_GRIMP = """
import grimp, json, sys
sys.path.insert(0, sys.argv[1])
graph = grimp.build_graph(*sys.argv[2:], cache_dir=None)
print(json.dumps({module: sorted(graph.find_modules_directly_imported_by(module)) for module in graph.modules}))
"""


def grimp_imports(tree: Path) -> dict[str, set[str]]:
    """Each file that grimp reads, with those that it imports."""
    packages = sorted(path.parent.name for path in tree.glob("*/__init__.py"))
    found = json.loads(subprocess.check_output([sys.executable, "-c", _GRIMP, tree, *packages]))

    def file_of(module: str) -> str:
        stem = module.replace(".", "/")
        return f"{stem}/__init__.py" if (tree / stem / "__init__.py").is_file() else f"{stem}.py"

    return {file_of(module): set(map(file_of, imported)) for module, imported in found.items()}


def explanation(tree: Path, edge: Edge, known: dict[str, set[str]]) -> str | None:
    if edge.source not in known or edge.target not in known:
        return "grimp does not read one of the files"
    line = (tree / edge.source).read_text(encoding="utf-8").split("\n")[edge.line - 1]
    return "a literal import_module or __import__" if "import_module" in line or "__import__" in line else None


def compare_edges(tree: Path, scan: archscan.Scan) -> Counter[str]:
    known, counted = grimp_imports(tree), {module.path for module in scan.modules}
    theirs = {(source, target) for source, targets in known.items() for target in targets if source != target}
    wanted = {pair for pair in theirs if counted.issuperset(pair)}
    ours = {(edge.source, edge.target): edge for edge in scan.edges if edge.source.endswith(".py")}
    tally = Counter({"grimp edges": len(wanted), "found": len(wanted & ours.keys())})
    tally["grimp edges of left-out files"] = len(theirs - wanted)
    for source, target in sorted(wanted - ours.keys()):
        print(f"  missed: {source} -> {target}")
    for pair in sorted(ours.keys() - wanted):
        edge = ours[pair]
        why = explanation(tree, edge, known) or "unexplained"
        tally[f"extra: {why}"] += 1
        print(f"  extra: {edge.source}:{edge.line} -> {edge.target} ({why})")
    return tally


def functions_in(blocks: list[Function | Class]) -> Iterator[Function]:
    for block in blocks:
        if isinstance(block, Function):
            yield block
            yield from functions_in(block.closures)
        else:
            yield from functions_in([*block.methods, *block.inner_classes])


def compare_complexity(tree: Path, scan: archscan.Scan) -> Counter[str]:
    ours = {(function.path, function.line): function.complexity for function in scan.functions}
    tally: Counter[str] = Counter()
    for path in (module.path for module in scan.modules if module.language == "python"):
        try:
            with warnings.catch_warnings(action="ignore"):
                visitor = ComplexityVisitor.from_ast(ast.parse((tree / path).read_bytes()))
        except SyntaxError:
            tally["files that radon cannot read"] += 1
            continue
        for function in functions_in([*visitor.functions, *visitor.classes]):
            found = ours.get((path, function.lineno))
            tally["radon functions"] += 1
            tally["equal"] += found == function.complexity
            if found != function.complexity:
                print(f"  {path}:{function.lineno} {function.name}: radon {function.complexity}, archscan {found}")
    return tally


def described(tally: Counter[str]) -> str:
    return "; ".join(f"{name} {number:,}" for name, number in tally.items())


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    total: Counter[str] = Counter()
    for tree in map(Path, sys.argv[1:]):
        print(tree.name)
        scan = archscan.scan(tree, cache=False)
        tally = compare_edges(tree, scan)
        tally.update(compare_complexity(tree, scan), problems=len(scan.problems))
        print(f"  {described(tally)}")
        total.update(tally)
    print(f"All: {described(total)}")
    edges_hold = total["found"] >= 0.995 * total["grimp edges"] and not total["extra: unexplained"]
    return int(not edges_hold or total["equal"] != total["radon functions"] or total["problems"] > 0)


if __name__ == "__main__":
    sys.exit(main())
