"""What each released commit saved still opens whole. A folder here holds one commit's files, and is never edited."""

import json
import tomllib
from pathlib import Path

import msgspec
import pytest

import archscan
from archscan.config import load_settings
from archscan.model.comparison import Comparison
from archscan.model.saved import load_saved

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/scan.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def stored(path):
    return json.loads(path.read_bytes())


def assert_holds(opened, saved, where="$"):
    """Later releases may add keys, but keep each saved one with its value."""
    if isinstance(saved, dict):
        for key, value in saved.items():
            assert key in opened, f"{where}.{key}"
            assert_holds(opened[key], value, f"{where}.{key}")
    elif isinstance(saved, list):
        for index, (found, value) in enumerate(zip(opened, saved, strict=True)):
            assert_holds(found, value, f"{where}[{index}]")
    else:
        assert opened == saved, where


def test_the_first_release_is_here():
    assert "784c2b0" in [path.name for path in RELEASES]


@pytest.mark.parametrize("kind", ["scan", "study"])
def test_a_saved_result_opens_with_every_key_and_value(release, command, kind):
    path = release / f"{kind}.json"
    assert_holds(json.loads(command(kind, path, "-f", "json")), stored(path))
    assert stored(path).get("name", "pass_rate") in command(kind, path, "-f", "html")


def test_a_saved_comparison_opens_with_every_key_and_value(release):
    path = release / "comparison.json"
    assert_holds(load_saved(path, Comparison, "archscan.compare/1").to_dict(), stored(path))


@pytest.mark.parametrize("name", ["baseline.json", "lint.json"])
def test_a_baseline_still_excuses_each_of_its_findings(release, name):
    accepted = stored(release / name)["findings"]
    report = archscan.lint(release / "tree", baseline=release / name, select=sorted({f["rule"] for f in accepted}))
    assert sorted(f.fingerprint for f in report.baselined) == sorted(f["fingerprint"] for f in accepted)
    assert not report.failed


def test_the_settings_are_read_and_obeyed(release):
    path = release / "archscan.toml"
    settings = msgspec.json.decode(msgspec.json.encode(load_settings(release)))
    assert_holds(settings, tomllib.loads(path.read_text(encoding="utf-8")))
    scan = archscan.scan(release / "tree", config=path)
    assert "cost" in scan.concerns
    assert [(entry.path, entry.reason) for entry in scan.left_out] == [("tools/listing.py", "excluded")]
    assert archscan.lint(release / "tree", config=path).fail_on == "warning"
