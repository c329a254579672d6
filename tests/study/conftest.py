from pathlib import Path

import pytest

from archscan.pipeline import batch_worker
from archscan.pipeline.study import study

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(autouse=True)
def scans_in_process(monkeypatch):
    """Starting a worker takes longer than scanning these trees. test_batch.py has real ones."""

    def run(work, batches, *limits, **options):
        return ((job, work(job)) for jobs in batches for job in jobs)

    monkeypatch.setattr(batch_worker, "run_in_workers", run)


@pytest.fixture
def write(tmp_path):
    def make(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.fixture
def scored(write):
    """Studies score files against a table of the candidates a, b and c."""

    def run(content, name="scores.csv", **options):
        scores = content if isinstance(content, Path | list) else write(name, content)
        return study(write("metrics.csv", "candidate,loc\na,100\nb,200\nc,400\n"), scores=scores, **options)

    return run


@pytest.fixture
def rates(scored):
    return lambda *given, **options: {row["candidate"]: row["pass_rate"] for row in scored(*given, **options).rows}


@pytest.fixture
def table(write):
    """Studies a table given as columns."""

    def run(columns, **options):
        size = len(next(iter(columns.values())))
        columns = {"candidate": [f"c{index:04}" for index in range(size)]} | columns
        lines = [columns, *zip(*columns.values(), strict=True)]
        return study(write("table.csv", "".join(",".join(map(str, line)) + "\n" for line in lines)), **options)

    return run


@pytest.fixture
def builds(make_tree, write, tmp_path):
    """Six small trees of rising size, and their scores."""
    for size in range(1, 7):
        files = {f"m{index}.py": "x = 1\n" * (size + index) for index in range(1 + size % 3)}
        make_tree(files, f"builds/b{size}")
    lines = "".join(f"b{size},{size * size / 40}\n" for size in range(1, 7))
    return tmp_path / "builds", write("results.csv", "candidate,pass_rate\n" + lines)


@pytest.fixture(scope="session")
def table4():
    return study(SAMPLES / "doc2harness-table4.csv", outcome="pass_rate_pct", control="code_lines")


@pytest.fixture(scope="session")
def leaderboard():
    categories = ["permissions", "file_operations", "session_state", "direct", "headless", "terminal"]
    return study(SAMPLES / "doc2harness-leaderboard.csv", control="none", categories=categories)


@pytest.fixture
def hostile(write):
    """A study whose candidates, groups, category and metric all have names that some format would obey."""
    names = ["<img src=x onerror=alert(1)>", "</script><b>", "=1+1", "[red]a|b", "$x^2_{a$ \\input{y} 5%", "_a\x07&~#"]
    lines = [
        f'"{name}","{name}",{0.1 + index / 10},{100 + 7 * index**2},{index % 4},{index / 9}\n'
        for index, name in enumerate(names)
    ]
    path = write("<i>.csv", "candidate,model,pass_rate,loc,<u>$a$|m,<s>c\n" + "".join(lines))
    return study(path, categories=["<s>c"], about={"<em>": "</style>"})
