import pytest

CASES = {
    "squeezed code": ("function a(b,c){return b+c};" * 100, "minified"),
    "one long encoded string": (f'export const icon = "{"QUJD" * 1000}";\nexport function show() {{}}\n', None),
    "one long sentence": (f'export const prompt = "{"be brief, " * 300}";\n', None),
}


@pytest.mark.parametrize(("source", "reason"), CASES.values(), ids=list(CASES))
def test_a_long_line_is_minified_only_if_it_looks_like_code(analyse, source, reason):
    assert analyse({"a.js": source, "main.js": "run();\n"}).tree.files["a.js"].left_out == reason
