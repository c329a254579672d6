import pytest

import archscan

FILES = {"a.py": "", "旧.py": "", "b.py": "", "test_c.py": ""}
OWN = 'exclude = ["旧.py"]\n'
TABLE = "[tool.archscan]\n" + OWN
PLACES = {
    "archscan.toml": {"archscan.toml": OWN},
    "with the header": {"archscan.toml": TABLE},
    "pyproject.toml": {"pyproject.toml": TABLE},
    "a quoted header": {"pyproject.toml": '[ tool . "archscan" ]\n' + OWN},
    "a dotted key": {"pyproject.toml": "[tool]\narchscan." + OWN},
    "archscan.toml wins": {"archscan.toml": OWN, "pyproject.toml": '[tool.archscan]\nexclude = ["a.py"]'},
    "from Notepad": {"archscan.toml": OWN.replace("\n", "\r\n").encode("utf-8-sig")},
    "from PowerShell": {"archscan.toml": OWN.encode("utf-16")},
    "a comment in another encoding": {"archscan.toml": "# café\n".encode("latin-1") + OWN.encode()},
}


def counted(scan):
    return [module.path for module in scan.modules]


@pytest.mark.parametrize("settings", PLACES.values(), ids=list(PLACES))
def test_where_settings_are_read(scan, settings):
    assert counted(scan(FILES | settings)) == ["a.py", "b.py"]


def test_arguments_win_and_excludes_add_up(scan):
    files = FILES | {"archscan.toml": OWN + "include-tests = true"}
    assert counted(scan(files, exclude=["b.py"])) == ["a.py", "test_c.py"]
    assert counted(scan(files, include_tests=False)) == ["a.py", "b.py"]


def test_config_replaces_the_settings_of_the_tree(scan, make_tree):
    other = make_tree({"mine.toml": 'exclude = ["a.py"]'}, name="elsewhere") / "mine.toml"
    assert counted(scan(FILES | {"archscan.toml": OWN}, config=other)) == ["b.py", "旧.py"]


def test_a_broken_manifest_with_no_settings_is_only_a_problem(scan):
    found = scan({"a.py": "", "pyproject.toml": "# [tool.archscan]\n[project"})
    assert [problem.path for problem in found.problems] == ["pyproject.toml"]


BAD = {
    b"include_tests = true": "unknown setting 'include_tests'. Did you mean 'include-tests'",
    b"[limits]\nmax-file = 1": "unknown setting 'limits.max-file'. Did you mean",
    b"[limits]\nmax-files = 0": "bad value for limits.max-files",
    b'exclude = "a.py"': "bad value for exclude",
    b'counting = "papers"': "Use 'standard' or 'paper'",
    b"exclude = [": "not valid TOML",
    b"halstead = true\n[tool.archscan]": "'halstead' stands outside",
    OWN.encode("gbk").replace(b".py", b"\xff.py"): "Save the file as UTF-8",
}


@pytest.mark.parametrize(("content", "message"), BAD.items())
def test_a_bad_setting_names_the_file_and_the_cause(scan, content, message):
    with pytest.raises(archscan.UsageError, match=f"archscan.toml: .*{message}"):
        scan(FILES | {"archscan.toml": content})
