"""One tool, `act`, whose body varies."""

import textwrap

import pytest

HEADER = """
import contextlib, enum, functools, io
from options import SETTINGS
async def act(settings, path, skip_confirmation=False):
"""
HELPERS = """
class Refused(Exception):
    pass
def ok():
    return input("go? ").strip().lower() in ("y", "yes")
async def ok_later():
    return await asyncio.to_thread(input, "go? ") == "y"
def insist():
    if not ok():
        raise Refused
def ok_and_why():
    return (True, "") if ok() else (False, "declined")
def objection(settings):
    if settings.mode == "bypass":
        return None
    return None if ok() else f"declined in {settings.mode}"
@contextlib.contextmanager
def approved():
    insist()
    yield
class Ruling(enum.Enum):
    ALLOW = "allow"
    DENY = "deny"
def ruling():
    return Ruling.ALLOW if ok() else Ruling.DENY
erase = functools.partial(shutil.rmtree, ignore_errors=True)
def wipe(folder):
    erase(folder)
TABLE = {"act": act}
async def dispatch(name, args):
    return await TABLE[name](SETTINGS, **args)
"""

GATED = {
    "early return": "if not ok():\n    return\nos.remove(path)",
    "inside the branch": "if ok():\n    os.remove(path)",
    "through a variable": "declined = not ok()\nif not declined:\n    os.remove(path)",
    "short circuit": "ok() and os.remove(path)",
    "awaited": "if await ok_later():\n    os.remove(path)",
    "raises": "insist()\nos.remove(path)",
    "refusal caught and returned": "try:\n    insist()\nexcept Refused:\n    return\nos.remove(path)",
    "another error caught": "try:\n    insist()\nexcept KeyError:\n    pass\nos.remove(path)",
    "pair taken apart": "allowed, why = ok_and_why()\nif not allowed:\n    return why\nos.remove(path)",
    "a reason means no": "if why := objection(settings):\n    return why\nos.remove(path)",
    "a setting skips the question": "if not settings.auto_approve and not ok():\n    return\nos.remove(path)",
    "a setting allows early": "if settings.yolo:\n    return os.remove(path)\ninsist()\nos.remove(path)",
    "a setting allows some calls": (
        "if settings.auto_edit and len(path) < 9:\n    return os.remove(path)\ninsist()\nos.remove(path)"
    ),
    "a remembered answer": "if path not in settings.remembered:\n    insist()\nos.remove(path)",
    "tests for no": "if input('go? ') == 'n':\n    return\nos.remove(path)",
    "asks for each path": "for one in path:\n    insist()\nshutil.rmtree(path)",
    "a context manager": "with approved():\n    os.remove(path)",
    "an enumeration": "if ruling() is Ruling.DENY:\n    return\nos.remove(path)",
    "an enumeration's value": "if ruling().value == 'deny':\n    return\nos.remove(path)",
    "an effect behind a partial": "insist()\nwipe(path)",
    "in a thread": "insist()\nawait asyncio.to_thread(os.remove, path)",
}
UNGATED = {
    "no check": "os.remove(path)",
    "check after the effect": "os.remove(path)\ninsist()",
    "verdict ignored": "ok()\nos.remove(path)",
    "verdict only logged": "if not ok():\n    print('no')\nos.remove(path)",
    "verdict inverted": "if ok():\n    return\nos.remove(path)",
    "verdict overwritten": "go = ok()\ngo = True\nif go:\n    os.remove(path)",
    "never awaited": "if ok_later():\n    os.remove(path)",
    "refusal swallowed": "try:\n    insist()\nexcept Exception:\n    pass\nos.remove(path)",
    "refusal suppressed": "with contextlib.suppress(Refused):\n    insist()\nos.remove(path)",
    "acts in finally": "try:\n    insist()\nfinally:\n    os.remove(path)",
    "a pair is always true": "if ok_and_why():\n    os.remove(path)",
    "asks only if the file exists": "if os.path.exists(path):\n    insist()\nopen(path, 'w')",
    "the model skips the question": "if not skip_confirmation:\n    insist()\nos.remove(path)",
    "an early way beside a setting": (
        "if settings.auto_edit:\n    print('auto')\nif len(path) < 9:\n    return os.remove(path)\ninsist()"
    ),
    "a context manager never entered": "approved()\nos.remove(path)",
    "an enumeration compared with text": "if ruling() == 'deny':\n    return\nos.remove(path)",
    "a deny-list": "if path in settings.denied:\n    return\nos.remove(path)",
    "an optional hook": "for hook in settings.hooks:\n    if hook.blocks:\n        return\nos.remove(path)",
    "a backup comes first": "shutil.copy(path, path + '~')\ninsist()\nos.remove(path)",
}
NO_EFFECT = {
    "reads": "return open(path).read()",
    "writes to memory": "out = io.StringIO()\nout.write(path.replace('a', 'b'))",
    "removes from a list": "settings.todos.remove(path)",
    "after a return": "return\nos.remove(path)",
}
UNKNOWN = {
    "a callback": "settings.executor.run(path)",
    "a library that may act": "import deployer\ndeployer.apply_changes(path)",
}
CASES = {
    name: (body, verdict)
    for verdict, table in {"gated": GATED, "ungated": UNGATED, "no-effect": NO_EFFECT, "unknown": UNKNOWN}.items()
    for name, body in table.items()
}


@pytest.mark.parametrize(("body", "verdict"), CASES.values(), ids=list(CASES))
def test_verdict(verdicts, body, verdict):
    assert verdicts(HEADER + textwrap.indent(body, "    "), HELPERS) == {"act": verdict}
