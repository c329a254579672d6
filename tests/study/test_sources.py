"""Populations in the shapes that they are published in."""

import json
import shutil
import subprocess

import pytest

from archscan.model.errors import UsageError
from archscan.pipeline.study import study
from archscan.report.study import render_study


def cells(result, *keys):
    return [tuple(row[key] for key in ("candidate", *keys)) for row in result.rows]


def code(lines):
    return "x = 1\n" * lines


@pytest.fixture
def runs(write, tmp_path):
    """Two packed runs of evolved trees, each with its scores inside."""
    for size, run in enumerate(("r1", "r2"), 1):
        agents = {}
        for step, name in enumerate(("seed", "child", "broken")):
            write(f"loose/{run}/archive/{name}/agent.py", code(1 + size * step))
            agents[name] = {
                "agent_id": name,
                "parent_id": "seed" if step else None,
                "benchmark_scores": {"t1": 1.0, "t2": float(step)} if step < 2 else {},
                "average_score": (0.5, 1.0, 0.0)[step],
                "is_valid": step < 2,
                "metadata": {"history": [{"status": "changed"}], "passed": "most", "total": 3},
            }
        write(f"loose/{run}/archive/about.json", json.dumps({"agents": agents, "last_updated": "2026-07-14T16:33"}))
        shutil.make_archive(tmp_path / f"runs/{run}/archive", "gztar", tmp_path / "loose" / run)
    return tmp_path / "runs/{run}/archive.tar.gz/archive"


@pytest.mark.parametrize("part", ["agent_id", "candidate", "uuid"])
def test_lineages_inside_archives(runs, part, tmp_path):
    options = {"outcome": "average_score", "where": "is_valid=true", "parent": "parent_id"}
    result = study(runs / f"{{{part}}}", scores=runs / "about.json", **options)
    assert cells(result, "run", "parent_id", "loc", "average_score") == [
        ("r1/child", "r1", "r1/seed", 2, 1),
        ("r1/seed", "r1", None, 1, 0.5),
        ("r2/child", "r2", "r2/seed", 3, 1),
        ("r2/seed", "r2", None, 1, 0.5),
    ]
    assert (result.trees, result.groups, result.unmatched.candidates, result.notes) == (3, 2, (), ())
    assert result.provenance.to_dict()["dropped"] == [
        {"condition": "is_valid=true", "rows": 2, "candidates": ["r1/broken", "r2/broken"]}
    ]
    assert list(result.provenance.files) == [f"runs/r{run}/archive.tar.gz/archive/about.json" for run in (1, 2)]
    page = render_study(result, "html")
    assert "is_valid=true dropped 2 rows" in page
    assert "<li>loc: " in page
    assert tmp_path.name not in page


def test_refusals_name_what_is_there(runs, tmp_path):
    with pytest.raises(UsageError, match=r"r1.archive\.tar\.gz.archive. holds about\.json, broken, child, seed"):
        study(runs / "{id}", scores=runs / "scores.json")
    with pytest.raises(UsageError, match=r"could be any of r1/seed, r2/seed\. Give the scores run"):
        study(runs / "{id}", scores=tmp_path / "loose/r1/archive/about.json", outcome="average_score")
    with pytest.raises(UsageError, match=r"--where: there is no column 'valid'.*'is_valid'"):
        study(runs / "{id}", scores=runs / "about.json", outcome="average_score", where="valid=true")
    with pytest.raises(UsageError, match="leaves no row"):
        study(runs / "{id}", scores=runs / "about.json", outcome="average_score", where="run=r9")


def test_a_value_without_a_column_is_not_called_one(scored):
    with pytest.raises(UsageError, match="key 'b': 'soon' in its value is not a number"):
        scored('{"a": 0.5, "b": "soon"}')


def test_one_score_of_zero_makes_no_map_of_tasks(scored):
    with pytest.raises(UsageError, match="no pass rate among the columns candidate, fitness, loc"):
        scored('{"a": {"fitness": 0}, "b": {"fitness": 0.4}, "c": {"fitness": 0.7}}', "scores.json")


def test_a_refusal_lists_no_column_that_was_worked_out(scored):
    with pytest.raises(UsageError, match=r"The columns are accuracy, candidate, loc\."):
        scored("candidate,accuracy\na,0.1\nb,0.2\nc,0.4\n", outcome="zzz")


def test_code_in_a_column(write, tmp_path):
    def agent(name, lines, median):
        fitness = f"95% Bootstrap Confidence Interval: (1.0%, 99.0%), Median: {median}%"
        return {
            "name": name,
            "code": "def forward():\n" + "    x = 1\n" * lines,
            "fitness": fitness,
            "generation": "initial",
        }

    write(
        "results/arc_results.json", json.dumps([agent("Plain", 1, 8.5), agent("Debate", 2, 9), agent("Debate", 3, 7)])
    )
    write("results/mmlu_results.json", json.dumps([agent("Plain", 1, 60), agent("Vote", 4, 66), {"name": "Lost"}]))
    result = study(tmp_path / "results/{benchmark}_results.json", code="code", outcome="fitness")
    assert cells(result, "loc", "fitness") == [
        ("arc/Debate #2", 3, 9),
        ("arc/Debate #3", 4, 7),
        ("arc/Plain", 2, 8.5),
        ("mmlu/Plain", 2, 60),
        ("mmlu/Vote", 5, 66),
    ]
    assert (result.trees, result.controls, result.missing[0].candidate) == (4, ("loc", "benchmark"), "mmlu/Lost")


def test_a_file_for_each_program(write, tmp_path):
    for name, parent, language, text in (("p", None, "python", code(1)), ("q", "p", "go", "package a\nvar x = 1\n")):
        record = {
            "id": name,
            "code": text,
            "language": language,
            "parent_id": parent,
            "metrics": {"combined": len(text)},
        }
        write(f"programs/{name}.json", json.dumps(record))
    result = study(tmp_path / "programs/{uuid}.json", code="code", outcome="combined", parent="parent_id")
    assert cells(result, "loc", "combined", "parent_id") == [("p", 1, 6, None), ("q", 2, 20, "p")]


def test_a_leaderboard_of_harnesses_and_models(builds, write):
    lines = [
        {"subject_id": f"{name}_{model}", "responses": {"t1": 1, "t2": rank % 2}, "rank": str(rank), "agent": name}
        | {"model": model, "date": "2026-03-02", "accuracy": f"{70 - rank}.9%± {'N/A' if rank == 4 else 1.8}"}
        for rank, (name, model) in enumerate([("b1", "M"), ("b1", "N"), ("b2", "m"), ("b2", "N"), ("other", "M")], 1)
    ]
    scores = write("responses.jsonl", "\n".join(map(json.dumps, lines)))
    result = study(builds[0], scores=scores)
    assert cells(result, "model", "pass_rate") == [
        ("b1", "M", 0.699),
        ("b1", "N", 0.689),
        ("b2", "M", 0.679),
        ("b2", "N", 0.669),
    ]
    assert (result.trees, result.fixed_effects, result.unmatched.scores) == (2, ("model",), ("other",))
    assert [row["pass_rate"] for row in study(builds[0], scores=scores, outcome="responses").rows] == [1, 0.5, 1, 0.5]


def test_source_files_and_archives_are_candidates(write, tmp_path):
    for name, text in {"a.py": code(1), "b.py": code(1), "c.ts": "let x = 1\nlet y = 2\n", "__init__.py": ""}.items():
        write(f"agents/{name}", text)
    shutil.make_archive(tmp_path / "agents/d", "zip", write("d/main.py", code(3)).parent)
    result = study(tmp_path / "agents", scores=write("s.csv", "name,pass_rate\na,0\nb.py,1\nc,1\nd,1\n"))
    assert (cells(result, "loc"), result.trees) == ([("a", 1), ("b", 1), ("c", 2), ("d", 3)], 3)
    assert result.unmatched.candidates == ()


def test_a_folder_of_candidates_may_be_packed_or_a_revision(builds, write, tmp_path):
    folder, scores = builds
    write("builds/run_all.py", code(1))
    expected = study(folder, scores=scores)
    assert expected.unmatched.candidates == ()
    assert study(shutil.make_archive(folder, "zip", tmp_path, "builds"), scores=scores) == expected
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "builds"], ["commit", "-m", "First"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    shutil.rmtree(folder / "b1")
    assert study(f"{folder}@HEAD", scores=scores).rows == expected.rows


@pytest.fixture
def snapshots(write, tmp_path):
    for problem in "pq":
        for step in (1, 2):
            write(f"runs/{problem}/step_{step}/snapshot/a.py", code(step))
            write(f"runs/{problem}/step_{step}/scores.json", json.dumps({"quality": step / 4, "speed": 7}))
            write(
                f"runs/{problem}/step_{step}/out.xml",
                f"<testsuite><testcase name='t'>{'<error/>' * (step - 1)}</testcase></testsuite>",
            )
    return tmp_path / "runs/{problem}/step_{step}"


def test_scores_beside_each_tree(snapshots):
    result = study(snapshots / "snapshot", scores=snapshots / "scores.json", outcome="quality", where="problem!=q")
    assert cells(result, "problem", "step", "quality") == [("p/1", "p", "1", 0.25), ("p/2", "p", "2", 0.5)]
    result = study(snapshots / "snapshot", scores=snapshots / "out.xml", where=["loc=2"])
    assert cells(result, "pass_rate") == [("p/2", 0), ("q/2", 0)]


@pytest.mark.parametrize(("header", "candidate"), [("step,problem", ()), ("k,job", "job,k")])
def test_several_columns_name_a_candidate(snapshots, write, header, candidate):
    scores = write("s.csv", f"{header},pass_rate\n1,p,0.1\n2,q,0.4\n")
    assert cells(study(snapshots / "snapshot", scores=scores, candidate=candidate), "pass_rate") == [
        ("p/1", 0.1),
        ("q/2", 0.4),
    ]


def test_a_report_replaces_no_file_that_a_pattern_reads(snapshots, here, tmp_path):
    target = tmp_path / "runs/p/step_1/scores.json"
    done = here(
        "study", snapshots / "snapshot", "--scores", snapshots / "scores.json", "--outcome", "quality", "-o", target
    )
    assert (done.returncode, json.loads(target.read_text())["speed"]) == (2, 7)


SHAPES = {
    "keyed under a key": {
        "version": 2,
        "summary": {"pass_rate": 0.7},
        "runs": {"a": {"pass_rate": 0.5}, "b": {"pass_rate": 1}},
    },
    "two lists": {"log": [{"step": 1}], "rows": [{"name": "a", "pass_rate": 0.5}, {"name": "b", "pass_rate": 1}]},
    "beside a date": {"date": "May", "a": {"scores": {"pass_rate": 0.5}}, "b": {"scores": {"pass_rate": 1}}},
    "maps by name": {"a": {"t1": True, "t2": False}, "b": {"t1": True}},
    "maps in records": [{"name": "a", "tasks": {"t1": "pass", "t2": "fail"}}, {"name": "b", "tasks": {"t1": "pass"}}],
    "cases by name": [
        {"name": name, "tasks": {task: {"passed": task == "x"} for task in tasks}}
        for name, tasks in (("a", "xy"), ("b", "x"))
    ],
}


@pytest.mark.parametrize("document", SHAPES.values(), ids=list(SHAPES))
def test_json_shapes(rates, document):
    assert rates(json.dumps(document), "s.json") == {"a": 0.5, "b": 1}


SPLITS = "name,split,pass_rate\na,test,0.1\na,dev,crashed\nb,Test,0.2\nc,extra,0.3\n,dev,1\n"


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["split=test"], "ab"),
        (["split=test", "split=extra"], "abc"),
        (["split!=dev", "name!=b"], "ac"),
        (["split!=dev", "loc=400.0"], "c"),
    ],
)
def test_where_keeps_rows_before_they_are_read(scored, where, kept):
    result = scored(SPLITS, where=where)
    assert ("".join(row["candidate"] for row in result.rows), result.missing) == (kept, ())


def test_where_holds_across_files(scored, write):
    files = [write("s.csv", "name,pass_rate\na,0\nb,1\n"), write("v.csv", "name,valid\na,False\nb,True\n")]
    assert cells(scored(files, where="valid=1")) == [("b",)]
    assert "give --where valid=true" in scored(files).notes[0]
    with pytest.raises(UsageError, match="COLUMN=VALUE"):
        scored(files, where="loc>=3")


def test_a_row_without_its_model_is_a_row_of_its_own(scored):
    result = scored("name,model,pass_rate\na,m,0.1\na,,0.2\nb,m,0.3\n")
    assert cells(result, "model") == [("a", "m"), ("a", None), ("b", "m")]


def test_a_parent_column_never_names_the_candidates(scored):
    with pytest.raises(UsageError, match="no result matches"):
        scored("id,parent,pass_rate\nx,a,0.1\ny,b,0.2\n", parent="parent")


def test_a_misspelt_outcome_is_refused_before_any_scan(builds):
    scanned = []
    with pytest.raises(UsageError, match="Did you mean 'pass_rate'"):
        study(builds[0], scores=builds[1], outcome="pass_rat", progress=lambda done, total: scanned.append(done))
    assert scanned == []
