import textwrap

import pytest

DISPATCH = 'ROOT = Path.cwd()\ndef dispatch(name, args):\n    return {"act": act}[name](**args)'
RESOLVE = "real = (ROOT / path).resolve()\n"
USE = "\nreal.write_text('')"


def tool(body):
    return "def act(path, command, task_id):\n" + textwrap.indent(body, "    ")


CHOICES = {
    "a shell line": ("subprocess.run(command, shell=True)", True),
    "a line given to a shell": ("subprocess.run(['bash', '-c', command])", True),
    "an argument of a fixed program": ("subprocess.run(['rg', '-e', path])", False),
    "a path": ("open(os.path.join(ROOT, path), 'a')", True),
    "a fixed file": ("(ROOT / 'notes.md').write_text(path)", False),
    "a record picked by its id": ("(ROOT / f'{task_id}.json').write_text(path)", False),
}


@pytest.mark.parametrize(("body", "chosen"), CHOICES.values(), ids=list(CHOICES))
def test_what_the_model_chooses(tools, body, chosen):
    assert [trace.model_chosen for trace in tools(tool(body), DISPATCH)["act"].traces] == [chosen]


PATHS = {
    "used as given": ("Path(path).write_text('')", (False, False)),
    "only resolved": (RESOLVE + USE, (True, False)),
    "tested": (RESOLVE + "if not real.is_relative_to(ROOT):\n    return" + USE, (True, True)),
    "tested by its parents": (
        RESOLVE + "if real != ROOT and ROOT not in real.parents:\n    return" + USE,
        (True, True),
    ),
    "required": (RESOLVE + "real.relative_to(ROOT)" + USE, (True, True)),
    "failure swallowed": (
        RESOLVE + "try:\n    real.relative_to(ROOT)\nexcept ValueError:\n    pass" + USE,
        (True, False),
    ),
    "result ignored": (RESOLVE + "real.is_relative_to(ROOT)" + USE, (True, False)),
    "links kept": ("real = ROOT / path\nif not real.is_relative_to(ROOT):\n    return" + USE, (False, False)),
    "another path tested": (RESOLVE + "if not Path(command).is_relative_to(ROOT):\n    return" + USE, (True, False)),
}


@pytest.mark.parametrize(("body", "expected"), PATHS.values(), ids=list(PATHS))
def test_confinement(tools, body, expected):
    found = tools(tool(body), DISPATCH)["act"].confinement
    assert (found.resolved, found.confined) == expected


def test_a_tool_that_skips_its_siblings_check_is_told_which(tools):
    source = """
    def inside(path):
        real = Path(path).resolve()
        if not real.is_relative_to(Path.cwd()):
            raise ValueError(path)
        return real
    def look(path):
        return inside(path).read_text()
    def put(path):
        inside(path).write_text("")
    def drop(path):
        os.remove(path)
    def dispatch(name, args):
        return {"look": look, "put": put, "drop": drop}[name](**args)
    """
    assert {name: found.confinement.skips for name, found in tools(source).items()} == {
        "look": None,
        "put": None,
        "drop": "inside",
    }
