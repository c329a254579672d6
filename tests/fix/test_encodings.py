import pytest

HEADER = "import codecs, logging, webbrowser\nfrom pathlib import Path\n"
E = 'encoding="utf-8"'
FIXED = {
    "open": ("open(p)", f"open(p, {E})"),
    "no argument": ("Path(p).read_text( )", f"Path(p).read_text( {E})"),
    "parentheses": ("open((p))  # why", f"open((p), {E})  # why"),
    "keyword in parentheses": ('open(p, mode=("w"))', f'open(p, mode=("w"), {E})'),
    "trailing comma": ("open(p, )", f"open(p, {E}, )"),
    "one a line": ('open(\n    p,\n    "w",  # why\n)', f'open(\n    p,\n    "w",  # why\n    {E},\n)'),
    "comment at the end": ("open(\n    p  # why\n)", f"open(\n    p, {E}  # why\n)"),
    "chain over lines": ("(\n    Path(p)\n    .read_text()\n)", f"(\n    Path(p)\n    .read_text({E})\n)"),
    "nested": ("Path(p).write_text(Path(q).read_text())", f"Path(p).write_text(Path(q).read_text({E}), {E})"),
    "beside others": (
        'open(p, "rb"), webbrowser.open(p), open(é), open(q, "r", -1, "gbk")',
        f'open(p, "rb"), webbrowser.open(p), open(é, {E}), open(q, "r", -1, "gbk")',
    ),
    "name inside another": ("import os\nos.fdopen(os.open(p, 0))", f"import os\nos.fdopen(os.open(p, 0), {E})"),
    "None": ("open(p, encoding=None)", f"open(p, {E})"),
    "the file's quotes": ("open(p, 'w')", "open(p, 'w', encoding='utf-8')"),
    "f-string": ('x = f"{Path(p).read_text()}"', "x = f\"{Path(p).read_text(encoding='utf-8')}\""),
    "handler": ("logging.FileHandler(p)", f"logging.FileHandler(p, {E})"),
    "newer syntax": ("type A[T] = T\nopen(p)", f"type A[T] = T\nopen(p, {E})"),
    "suppressed": ("open(p)  # archscan: ignore[missing-encoding]",) * 2,
}
SKIPPED = {
    "codecs": ("codecs.open(p)", "line ends"),
    "subprocess": ("import subprocess; subprocess.check_output(p, text=True)", "the other program"),
    "printed source": ('x = f"{open(p) = }"', "prints its own source"),
    "mode of unknown kind beside it": ("open(p), open(q, mode)", "cannot be told"),
    "not UTF-8": (b"open(p)  # \xff", "byte for byte"),
}


@pytest.mark.parametrize(("before", "after"), FIXED.values(), ids=list(FIXED))
def test_fixed(make_tree, fix, before, after):
    root = make_tree({"a.py": f"{HEADER}{before}\n".encode()})
    assert fix(root, write=True).skipped == ()
    assert (root / "a.py").read_text(encoding="utf-8") == f"{HEADER}{after}\n"
    assert fix(root).patch == b""


@pytest.mark.parametrize(("source", "reason"), SKIPPED.values(), ids=list(SKIPPED))
def test_skipped_with_the_reason(make_tree, fix, source, reason):
    report = fix(make_tree({"a.py": HEADER.encode() + (source if isinstance(source, bytes) else source.encode())}))
    assert report.patch == b""
    assert [(remark.line, reason in remark.message) for remark in report.skipped] == [(3, True)]


def test_a_rule_that_the_settings_ignore_is_not_fixed(make_tree, fix):
    assert fix(make_tree({"a.py": "open(p)\n", "archscan.toml": "lint.ignore = ['missing-encoding']"})).patch == b""


def test_one_file(make_tree, fix):
    root = make_tree({"a.py": "open(p)\n", "b.py": "open(p)\n"})
    assert fix(root / "a.py", write=True).files == ("a.py",)
    assert (root / "a.py").read_bytes() == f"open(p, {E})\n".encode()
