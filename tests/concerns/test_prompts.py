import pytest

TEXT = "Work in small steps and check each."
ASK = "def ask(client, task):\n    return client.messages.create(model='m', %s)\n"
CASES = {
    "system argument": ({"a.py": ASK % f"system='{TEXT}'"}, len(TEXT)),
    "constant of another module, used twice": (
        {
            "words.py": f"RULES = '{TEXT}'\nUNUSED = 'Nothing ever sends these words.'",
            "a.py": "from words import RULES\n" + ASK % "system=RULES, messages=[{'role': 'user', 'content': RULES}]",
        },
        len(TEXT),
    ),
    "put together by a helper": (
        {"a.py": f"def brief(task):\n    print('Now building the brief')\n    return f'{TEXT} {{task}}'\n"
         + ASK % "messages=[{'role': 'user', 'content': brief(task)}]"},
        len(TEXT),
    ),
    "a shipped file": (
        {"prompts/main.md": TEXT + "\n", "a.py": ASK % "system=(HERE / 'prompts' / 'main.md').read_text()"},
        len(TEXT),
    ),
    "white space counts once": ({"a.py": ASK % f"system='''{TEXT.replace(' ', '   ')}'''"}, len(TEXT)),
    "TypeScript": ({"a.ts": f"const rules = `{TEXT}`;\nsend([{{ role: 'system', content: rules }}]);"}, len(TEXT)),
    "only a tool's message": ({"a.py": ASK % f"messages=[{{'role': 'tool', 'content': '{TEXT}'}}]"}, None),
    "only printed": ({"a.py": f"print('{TEXT}')"}, None),
}  # fmt: skip


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=list(CASES))
def test_prompt_chars(scan, files, expected):
    assert scan(files).metrics["prompt_chars"] == expected
