"""Whatever a table holds, a study gives a report or a UsageError."""

import json
import os
import random

import pytest

from archscan.model.errors import UsageError
from archscan.pipeline.study import study
from archscan.report.study import render_study

HEADERS = ["model", "passed", "total", "case", "outcome", "task", "category", "role", "gates", "x", "y", "", "built"]
CELLS = [
    "0",
    "1",
    "0.5",
    "7",
    "1e140",
    "-3",
    "",
    "n/a",
    "pass",
    "fail",
    "control",
    "a",
    "b",
    "1,234",
    "5%",
    '"',
    "é\x00",
]
VALUES = [
    None,
    True,
    1,
    0.5,
    float("nan"),
    "a",
    "pass",
    "\ud800",
    [],
    {},
    [1],
    [[]],
    [{}],
    {"loc": 1},
    [{"outcome": 1}],
]
ROUNDS = 150


def odd_csv(rng):
    headers = ["candidate", "loc", "pass_rate"][rng.random() < 0.2 :] + rng.sample(HEADERS, rng.randint(0, 4))
    pools = {header: rng.sample(CELLS, 2) if rng.random() < 0.4 else CELLS[: rng.randint(1, 5)] for header in headers}
    pools |= {"pass_rate": [*CELLS[: rng.randint(1, 3)], "", "0.2"], "candidate": [f"c{n}" for n in range(400)]}
    rows = [[rng.choice(pools[header]) for header in headers] for _ in range(rng.randint(1, 14))]
    return "".join(",".join(row) + "\n" for row in [headers, *rows])


def odd_json(rng):
    def record():
        keys = rng.sample([*HEADERS, "candidate", "loc", "pass_rate", "columns", "data", "results", "schema"], 4)
        return {key: rng.choice(VALUES) for key in keys[: rng.randint(0, 4)]}

    return json.dumps(rng.choice([record(), [record(), record()], {"a": record(), "b": rng.choice(VALUES)}]))


@pytest.mark.filterwarnings("error")
def test_odd_tables(write):
    rng, reported = random.Random(1), 0
    for _ in range(ROUNDS):
        path = write("t.csv", rng.choice([odd_csv, odd_csv, odd_json])(rng))
        options = rng.choice([{}, {"control": "none"}, {"control": "loc,x"}, {"categories": "x"}, {"outcome": "y"}])
        try:
            result = study(path, **options)
        except UsageError:
            continue
        reported += 1
        for output_format in ("text", "markdown", "latex", "csv", *["html"] * (reported % 5 == 0)):
            render_study(result, output_format).encode()
        assert study(write("saved.json", result.to_json())) == result
    assert ROUNDS / 10 < reported < ROUNDS


def test_a_folder_name_that_is_not_utf8(builds):
    folder, scores = builds
    try:
        os.rename(folder / "b1", os.fsencode(folder) + b"/b\xff")
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    assert json.loads(study(folder, scores=scores, jobs=1).to_json())["unmatched"]["candidates"] == ["b\\udcff"]
