"""Folders of trees, saved scans and Doc2Harness builds."""

import hashlib
import json

import pytest

import archscan.api
from archscan.model.errors import UsageError
from archscan.pipeline.study import study
from archscan.studies.candidates import artifact_digest


def test_trees_and_their_saved_scans_give_the_same_study(builds, write, tmp_path):
    folder, scores = builds
    for tree in folder.iterdir():
        write(f"saved/{tree.name}.json", archscan.api.scan(tree).to_json())
    fresh, saved = study(folder, scores=scores), study(tmp_path / "saved", scores=scores)
    assert [(row["loc"], row["modules"]) for row in fresh.rows] == [(3, 2), (9, 3), (3, 1), (9, 2), (18, 3), (6, 1)]
    assert (saved.rows, saved.associations, saved.provenance.trees) == (
        fresh.rows,
        fresh.associations,
        fresh.provenance.trees,
    )
    assert fresh.provenance.files == {"results.csv": hashlib.sha256(scores.read_bytes()).hexdigest()}


def test_a_candidate_that_cannot_be_scanned_is_missing_and_its_settings_are_ignored(builds, write):
    folder, scores = builds
    (folder / "b3/m0.py").unlink()
    write("builds/b1/archscan.toml", 'exclude = ["m1.py"]')
    result = study(folder, scores=scores)
    assert [each.candidate for each in result.missing] == ["b3"]
    assert (result.n, result.rows[0]["modules"], result.unmatched.scores) == (5, 2, ())
    assert study(folder, scores=scores, exclude=["m1.py"]).rows[0]["modules"] == 1


@pytest.mark.parametrize("counting", ["standard", "paper"])
def test_a_sign_that_depends_on_the_counting_rule(make_tree, write, tmp_path, counting):
    for size in range(1, 7):
        make_tree({"a.py": "x = 1\n" * size + "# remark\n" * (20 - 3 * size)}, f"builds/b{size}")
    scores = write("s.csv", "name,pass_rate\n" + "".join(f"b{size},{size**2 / 40}\n" for size in range(1, 7)))
    result = study(tmp_path / "builds", scores=scores, control="none", metrics="loc", counting=counting)
    [loc] = result.associations
    assert (loc.r > 0) == (counting == "standard")
    assert (loc.other_counting_r, loc.sign_depends_on) == (pytest.approx(-loc.r), ("counting rule",))
    assert "other counting rule" in result.summary[0]


def test_artifact_digest(make_tree):
    tree = make_tree({"entry.py": "a\n", "src/x.py": "b\n", "src/__pycache__/x.pyc": "c", ".d2a_spec/spec.md": "d"})
    assert artifact_digest(tree) == "1c5cc773f6fda8946509ce273a5c9cfcfbf4f1c0b321ea6234a34103cfd131e1"


def scenario(name, digest, outcome="PASS", applicability="APPLICABLE"):
    judgement = {"outcome": outcome, "applicability": applicability, "contribution_microunits": 1_000_000}
    return {
        "schema": "doc2harness.typed-events/1",
        "artifact_id": "tested",
        "artifact_digest": f"sha256:{digest}",
        "scenario_id": name,
        "scenario_module": f"doc2harness.benchmark.harnesses.headless.scenarios.{name}",
        "events": [{"type": "headless-observation", "observation": {}, "judgement": judgement}],
    }


def receipt(documents):
    return json.dumps(
        {
            "schema": "doc2harness.production-catalog-receipt/1",
            "artifact_id": "tested",
            "artifact_digest": documents[0]["artifact_digest"],
            "scenario_count": len(documents),
            "rows": [{"scenario_id": document["scenario_id"], "document": document} for document in documents],
        }
    )


@pytest.fixture
def build(make_tree, write):
    def make(run_id, tag, *, record_hash=True):
        files = {"entry.py": f"run = {run_id!r}\n", ".d2a_spec/model_call_reference.py": "x = 1\n" * 9}
        digest = artifact_digest(make_tree(files, f"out/{run_id}/agent"))
        meta = {"run_id": run_id, "builder_tag": tag, "exit_status": "submitted", "artifact_hash": digest * record_hash}
        write(f"out/{run_id}/build_meta.json", json.dumps(meta))
        return digest

    return make


def test_receipts_join_builds_by_digest(build, write, tmp_path):
    first, second = build("r1", "m"), build("r2", "m", record_hash=False)
    (tmp_path / "out/r3/agent").mkdir(parents=True)
    # The catalogue makes this unmarked scenario the control of the next one.
    control, gated = "headless_p_json_wellformed", "headless_p_json_model_error_wellformed"
    finished = [
        scenario(control, first),
        scenario(gated, first),
        scenario("startup_bom_config", first, "PASS", "INCONCLUSIVE"),
    ]
    write("receipts/x/catalog_receipt.json", receipt(finished))
    write("receipts/x/startup_broken_config_file.json", json.dumps(scenario("startup_broken_config_file", first)))
    write("receipts/run-plan.json", "{}")
    for document in (
        scenario(control, second, "FAIL"),
        scenario(gated, second),
        scenario("budget_type_domain", "0" * 64),
    ):
        write(f"receipts/y/{document['scenario_id']}.json", json.dumps(document))
    result = study(tmp_path / "out", scores=tmp_path / "receipts")
    assert [(row["candidate"], row["group"], row["loc"], row["pass_rate"], row["headless"]) for row in result.rows] == [
        ("r1", "m", 1, 0.5, 0.5),
        ("r2", "m", 1, 0, 0),
    ]
    assert (result.cases.vacuous, result.unmatched.to_dict()) == (1, {"candidates": ["r3"], "scores": ["tested"]})
    notes = " ".join(result.notes)
    assert "not read: startup_broken_config_file.json" in notes
    assert "the run did not finish" in notes


def test_a_receipt_for_other_content_is_not_joined_by_its_name(build, write, tmp_path):
    build("tested", "m")
    scores = write("catalog_receipt.json", receipt([scenario("startup_bom_config", "0" * 64)]))
    with pytest.raises(UsageError, match="another digest"):
        study(tmp_path / "out", scores=scores)


def test_a_tree_that_changed_after_scoring_is_named(build, write, tmp_path):
    scores = write("catalog_receipt.json", receipt([scenario("private_case", build("r1", "m"))]))
    write("out/r1/agent/later.py", "x = 1\n")
    notes = " ".join(study(tmp_path / "out", scores=scores).notes)
    assert "r1 has changed since it was scored" in notes
    assert "1 case not in the catalogue" in notes
