import itertools
from types import SimpleNamespace

import pytest

import archscan
from archscan.extract import parsing
from archscan.model.errors import UsageError
from archscan.rules.contract.schema import load_profile

OWN = 'title = "Mine"\n[[files]]\nany-of = [{ path = "Dockerfile" }]\n[commands]\nrequired = ["undo", "deploy|ship"]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_another_benchmark_brings_its_own(gate, tmp_path, encoding):
    (tmp_path / "mine.toml").write_text(OWN, encoding=encoding)
    found = gate({"run_agent.sh": None, "src/yuyao/undo.py": "print('/undo')"}, profile=tmp_path / "mine.toml")
    assert [(item.rule, item.severity) for item in found] == [("contract-file", "error"), ("contract-command", "error")]
    assert found[1].message.endswith("1 of its 2 slash commands: /deploy")


BAD = {
    "not TOML": ("title = ", "not valid TOML"),
    "empty": ("", "missing required field `title`"),
    "no check": ('title = "x"', "asks for no check"),
    "misspelt key": (OWN.replace("required", "requird"), "unknown key 'requird' in commands. Did you mean 'required'"),
    "wrong type": ('title = "x"\nfiles = 3', "expected `array`, got `int` in files"),
    "bad version": ('python = "2.7"\n' + OWN, "in python"),
    "slash in a command": (OWN.replace('"undo"', '"/undo"'), r"in commands.required\[0\]"),
    "bad pattern": (OWN + '[stubs]\nphrases = [{ pattern = "(" }]', "not a regular expression"),
    "pattern matching all": (OWN + '[stubs]\nphrases = [{ pattern = "a|" }]', "matches every line"),
    "path outside": (OWN.replace("Dockerfile", "../x"), "not inside the candidate"),
}


@pytest.mark.parametrize(("text", "words"), BAD.values(), ids=list(BAD))
def test_a_bad_profile_names_the_file_and_the_fault(tmp_path, text, words):
    (tmp_path / "bad.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=f"bad.toml: .*{words}"):
        load_profile(str(tmp_path / "bad.toml"))


@pytest.mark.parametrize(
    ("name", "words"), [("doc2harnes", "Did you mean 'doc2harness'"), ("gone.toml", "cannot be read"), (".", "cannot")]
)
def test_an_unknown_profile(name, words):
    with pytest.raises(UsageError, match=words):
        load_profile(name)


def test_a_file_that_takes_too_long_to_parse_leaves_the_verdict_unknown(make_tree, tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "time", SimpleNamespace(thread_time=itertools.count().__next__))
    (profile := tmp_path / "own.toml").write_text('title = "Own"\n[compile]\n')
    gate = archscan.lint(make_tree({"a.py": "x = 1\n", "slow.py": "x = 1\n" * 20_000}), profile=profile).gate
    assert (gate.verdict, [finding.path for finding in gate.checks[0].findings]) == ("unknown", ["slow.py"])
