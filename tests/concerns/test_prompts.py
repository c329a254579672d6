import pytest

TEXT = "Work in small steps and check each."
ASK = "def ask(client, task):\n    return client.messages.create(model='m', %s)\n"
SETTINGS = "config = load_config('agent.yaml')\n" + ASK % "system=config.agent.opening"
LOADS = "texts = json.loads(Path('%s').read_text())\n"
SCHEMA = f"{{'type': 'object', 'properties': {{'path': {{'type': 'string', 'description': '{TEXT}!'}}}}}}"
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
    "named as an instruction": ({"a.py": f"def f(agent):\n    cot_instruction = '{TEXT}'"}, len(TEXT)),
    "a field that its own class fills": (
        {"a.py": f"class Task:\n    def __post_init__(self):\n        self.hints.append('{TEXT}')\n"
         "        self.label = 'Shown to the user alone.'\n" + ASK.replace("task", "task: Task") % "system=task.hints"},
        len(TEXT),
    ),
    "a setting in YAML": (
        {"agent.yaml": f"agent:\n  opening: {TEXT}\n  banner: Welcome to the agent.\n", "a.py": SETTINGS},
        len(TEXT),
    ),
    "a YAML file that no code names": ({"old.yaml": f"agent:\n  opening: {TEXT}\n", "a.py": SETTINGS}, None),
    "a YAML file among the tests": ({"tests/agent.yaml": f"opening: {TEXT}\n", "a.py": SETTINGS}, None),
    "a damaged YAML file": ({"agent.yaml": f"opening: [{TEXT}\n", "a.py": SETTINGS}, None),
    "a key of a JSON file": (
        {"texts.json": f'{{"start": ["{TEXT}"], "bye": "See you next time."}}',
         "a.py": LOADS % "texts.json" + ASK % "system=texts['start'][0]"},
        len(TEXT),
    ),
    "a file of prompts, read by a computed key": (
        {"prompts.json": f'{{"plan for a task": "{TEXT}"}}',
         "a.py": LOADS % "prompts.json" + ASK % "system=texts[task]"},
        len(TEXT),
    ),
    "a folder of TOML files that name their prompts": (
        {"roles/coder.toml": "system_prompt = 'coder.md'\nabout = 'Writes the code.'", "roles/coder.md": TEXT,
         "a.py": "roles = [load(path) for path in Path('roles').glob('*.toml')]"},
        len(TEXT),
    ),
    "a tool's schema": (
        {"a.py": f"TOOLS = [{{'name': 'read', 'description': '{TEXT}', 'input_schema': {SCHEMA}}}]"},
        2 * len(TEXT) + 1,
    ),
    "a tool's schema in JSON": (
        {"specs.json": f"[{{'description': '{TEXT}', 'parameters': {SCHEMA}}}]".replace("'", '"'),
         "a.py": LOADS % "specs.json"},
        2 * len(TEXT) + 1,
    ),
    "a tool's class": ({"a.py": f"class Read(Tool):\n    description = '{TEXT}'"}, len(TEXT)),
    "a tool's docstring": (
        {"a.py": f'@agent.tool\ndef read(path):\n    """{TEXT}"""\ndef helper():\n    """Nobody sends this one."""'},
        len(TEXT),
    ),
    "a Zod parameter": ({"a.ts": f"const read = tool({{ input: z.string().describe('{TEXT}') }});"}, len(TEXT)),
    "a command's description": ({"a.py": f"tools = []\nparser = ArgumentParser(description='{TEXT}')"}, None),
    "a manifest's description": (
        {"package.json": f'{{"name": "a", "description": "{TEXT}"}}', "a.py": LOADS % "package.json"},
        None,
    ),
    "only a tool's message": ({"a.py": ASK % f"messages=[{{'role': 'tool', 'content': '{TEXT}'}}]"}, None),
    "only printed": ({"a.py": f"print('{TEXT}')"}, None),
}  # fmt: skip


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=list(CASES))
def test_prompt_chars(scan, files, expected):
    assert scan(files).metrics["prompt_chars"] == expected
