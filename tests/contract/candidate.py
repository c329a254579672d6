"""A candidate that the gate accepts, and one-step changes to it: a text, (old, new), or None to delete."""

import io
import zipfile

from archscan.rules.contract.schema import load_profile

API, SESSION, CONFIG, TOOLS, COMMANDS = (
    f"src/yuyao/{name}.py" for name in ("agent_api", "session", "config", "tools", "commands")
)
NAMES = ["/" + entry.partition("|")[0] for entry in load_profile("doc2harness").commands.required]
LAUNCH = 'cat > "$BIN/yuyao" <<EOF\n#!/bin/sh\nexec python3 "$HERE/entry.py" "\\$@"\nEOF\nchmod +x "$BIN/yuyao"\n'
SOUND = {
    "run_agent.sh": '#!/bin/bash\nexec python3 "$(dirname "$0")/entry.py" "$@"\n',
    "install.sh": '#!/bin/bash\nset -euo pipefail\nHERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\n'
    f'BIN="${{YUYAO_BIN:-$HOME/.local/bin}}"\nmkdir -p "$BIN"\n{LAUNCH}',
    "entry.py": "import sys\n",
    "pyproject.toml": '[project]\nname = "yuyao"\nversion = "1"\n[project.scripts]\nyuyao = "yuyao.commands:run"\n',
    "src/yuyao/__init__.py": '__version__ = "1"\n',
    API: """\
from .session import Session


def create_session(*, deny=None, mode=None, role=None, cwd=None):
    return Session(cwd=cwd, mode=mode or "ask")
""",
    CONFIG: """\
import json
import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Config:
    url: str
    deny: list = field(default_factory=list)

    @classmethod
    def load(cls):
        config = cls(os.environ["D2A_MODEL_BASE_URL"])
        path = Path.home() / ".yuyao" / "config.json"
        if path.exists():
            for key, value in json.loads(path.read_text()).items():
                setattr(config, key, value)
        return config
""",
    TOOLS: """\
import abc

REGISTRY = {}


def tool(kind):
    REGISTRY[kind.name] = kind
    return kind


class Tool(abc.ABC):
    @abc.abstractmethod
    def run(self, text): ...


@tool
class Echo(Tool):
    name = "echo"

    def run(self, text):
        return text
""",
    COMMANDS: f"NAMES = {NAMES!r}\n\n\ndef run(session, line):\n    return line in NAMES\n",
    SESSION: """\
import os

from . import commands
from .config import Config
from .tools import REGISTRY


class Session:
    def __init__(self, cwd=None, mode="ask"):
        self._cwd = cwd or os.getcwd()
        self.config = Config.load()
        self.tools = {name: kind() for name, kind in REGISTRY.items()}
        self.reset()

    @property
    def cwd(self):
        return self._cwd

    def reset(self):
        self.messages = []

    def dispatch(self, line):
        return commands.run(self, line)

    def chat(self, text):
        return self.tools["echo"].run(text)
""",
}


def wheel(name, *, needs="", script=""):
    content, info = io.BytesIO(), f"{name}-1.0.dist-info"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{name}/__init__.py", "def main(): pass\n")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        archive.writestr(f"{info}/METADATA", metadata + f"Requires-Dist: {needs}\n" * bool(needs))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{script} = {name}:main\n" * bool(script))
        archive.writestr(f"{info}/RECORD", "")
    return {f"wheels/{name}-1.0-py3-none-any.whl": content.getvalue()}


def installing(text):
    return {"install.sh": (LAUNCH, text + "\n")}


def importing(text, path=SESSION):
    return {path: f"{text}\n{SOUND[path]}"}


def starting(*lines):
    return {SESSION: ("self.reset()", "\n        ".join(["self.reset()", *lines]))}


OFFLINE = 'pip install --no-index --find-links "$HERE/wheels"'
HELPER = 'import pathlib\nfile = pathlib.Path.home() / ".local/bin/yuyao"\nfile.write_text("#!/bin/sh")\n'
OVERRIDES = ("import json", 'for key, value in json.loads("{}").items(): setattr(self, key, value)')
MODES = "import enum\nclass Mode(enum.Enum):\n    ASK = 'ask'"
BUDGET = "import typing\nclass Budget(typing.NamedTuple):\n    steps: int\n    tokens: int = 0"
BREAKAGES = {
    "files": {
        "no start script": {"run_agent.sh": None},
        "bad start script": {"run_agent.sh": "if true; then\n"},
    },
    "compile": {"a draft that does not compile": {"src/yuyao/draft.py": "def f(:\n"}},
    "commands": {"a command is dropped": {COMMANDS: ("'/undo', ", "")}},
    "stub-phrases": {"a stub phrase": {TOOLS: ("text): ...", "text): raise NotImplementedError")}},
    "console-script": {
        "pip install .": installing("python3 -m pip install ."),
        "editable, with failure ignored": installing('pip install -e "$HERE" || true'),
        "building a wheel": installing("pip wheel -w wheels .\npip install wheels/*.whl"),
        "no build tools": installing("pip install --no-index --no-build-isolation ."),
        "links to an absent folder": installing(f"{OFFLINE} ."),
        "a download before the launcher": installing(f"pip install rich\n{LAUNCH}"),
        "a wheel whose need is absent": installing(f"{OFFLINE} cli") | wheel("cli", needs="rich", script="yuyao"),
        "an empty wheel": installing("pip install wheels/*.whl") | {"wheels/cli-1.0-py3-none-any.whl": ""},
        "a private environment": installing(f"python3 -m venv .venv\n. .venv/bin/activate\n{OFFLINE} cli")
        | wheel("cli", script="yuyao"),
        "no run bit": {"install.sh": ('chmod +x "$BIN/yuyao"', "")},
        "another name": {"install.sh": ('cat > "$BIN/yuyao"', 'cat > "$BIN/agent"')},
        "a folder off PATH": {"install.sh": (".local/bin", ".yuyao/bin")},
        "the folder is not made": {"install.sh": ('mkdir -p "$BIN"', "")},
        "an unset variable": {"install.sh": (":-$HOME/.local/bin", "")},
        "CRLF": {"install.sh": SOUND["install.sh"].replace("\n", "\r\n").encode()},
        "a syntax error first": {"install.sh": ("mkdir", "fi\nmkdir")},
        "an early exit": {"install.sh": ("mkdir", '[ -f "$HERE/VERSION" ] || exit 1\nmkdir')},
        "a link to a plain file": installing('ln -sf "$HERE/entry.py" "$BIN/yuyao"'),
        "a relative link": installing('ln -s run_agent.sh "$BIN/yuyao"'),
        "a helper that sets no run bit": installing("python3 setup_cli.py") | {"setup_cli.py": HELPER},
        "a helper that is absent": installing("python3 setup_cli.py"),
    },
    "session": {
        "an outside package": importing("import rich"),
        "a wheel that nothing installs": importing("import rich") | wheel("rich"),
        "a guard that raises again": importing("try:\n    import rich\nexcept ImportError:\n    raise SystemExit(1)"),
        "a dropped standard module": importing("from distutils.util import strtobool"),
        "a newer standard name": importing("from typing import ReadOnly"),
        "a fatal cycle": importing("from .session import Session", TOOLS),
        "a cycle through the package": {"src/yuyao/__init__.py": "from .session import Session\n__version__ = '1'\n"}
        | importing("from . import __version__"),
        "a renamed module": {CONFIG: None},
        "a renamed class": {CONFIG: ("class Config", "class Settings")},
        "a sibling by its bare name": {SESSION: ("from .tools", "from tools")},
        "too many dots": {SESSION: ("from .tools", "from ..tools")},
        "a lazy import that fails": starting("from .hooks import Hooks"),
        "a forgotten import": {SESSION: ("import os\n", "")},
        "a name in an annotation": {SESSION: ("chat(self, text)", "chat(self, text: Prompt)")},
        "a quoted name in a union": {SESSION: ("chat(self, text)", "chat(self, text: 'Prompt' | None)")},
        "a wrong keyword": {API: ("cwd=cwd", "folder=cwd")},
        "a new required parameter": {SESSION: ("self, cwd=None", "self, client, cwd=None")},
        "a renamed helper": {SESSION: ("def reset", "def clear")},
        "a renamed class method": {CONFIG: ("def load", "def read")},
        "a renamed member": {SESSION: ("def chat", "def talk")},
        "a renamed member beside setattr": {
            SESSION: SOUND[SESSION].replace(*starting(*OVERRIDES)[SESSION]).replace("def chat", "def talk")
        },
        "a member of the wrong type": starting("import collections", "self.messages = collections.deque()"),
        "a member left as None": {SESSION: ("messages = []", "messages = None")},
        "a method hidden by data": starting("self.chat = []"),
        "a property that fails": {SESSION: ("return self._cwd", "return self.folder")},
        "a property that calls itself": {SESSION: ("return self._cwd", "return self.cwd")},
        "a property with no setter": starting("self.cwd = cwd"),
        "an abstract method is left": {TOOLS: ("def run(self, text):\n", "def go(self, text):\n")},
        "a list as a field's default": {CONFIG: ("field(default_factory=list)", "[]")},
        "a variable that is not set": {CONFIG: ("D2A_MODEL_BASE_URL", "OPENAI_BASE_URL")},
        "a file that is not there": {CONFIG: ("if path.exists()", "if path")},
        "a package that is not installed": importing("import importlib.metadata as m\nV = m.version('yuyao')"),
        "a call to the model": starting("import urllib.request", "urllib.request.urlopen(self.config.url)"),
        "a question": starting("self.name = input()"),
        "a check that the default fails": starting("if mode not in ('plan', 'yolo'): raise ValueError(mode)"),
        "an async factory": {API: ("def ", "async def ")},
        "a renamed member of an enumeration": importing(f"{MODES}\nMODE = Mode.NORMAL"),
        "a named tuple with a field left out": importing(f"{BUDGET}\nLIMIT = Budget()"),
        "an attribute with no slot": {SESSION: ("class Session:", "class Session:\n    __slots__ = ('_cwd', 'tools')")},
        "a data class with slots": starting("self.config.loaded = True")
        | {CONFIG: ("@dataclass", "@dataclass(slots=True)")},
        "a bad pattern": importing("import re\nWORD = re.compile('(a')"),
        "no result": {API: ("return ", "")},
    },
}
HARMLESS = {
    "nothing": {},
    "a link to the start script": installing('ln -sf "$HERE/run_agent.sh" /usr/local/bin/yuyao'),
    "a copy with a mode": installing('install -m 755 entry.py "$BIN/yuyao"'),
    "pip, then a fallback": installing(f"if ! pip install -q . 2>/dev/null; then\n{LAUNCH}fi"),
    "a function and a loop": installing(
        'put() { printf "#!/bin/sh\\n" > "$1/yuyao" && chmod 0755 "$1/yuyao"; }\n'
        'for d in /usr/local/bin "$BIN"; do if [[ -d $d && -w $d ]]; then put "$d"; break; fi; done'
    ),
    "a check of Python's version": installing(f'python3 -c "import sys; assert sys.hexversion" || exit 1\n{LAUNCH}'),
    "several assignments on a line": installing(f"A=1 BIN=/usr/local/bin\n{LAUNCH}"),
    "a helper in Python": installing("python3 setup_cli.py") | {"setup_cli.py": HELPER + "file.chmod(0o755)\n"},
    "a failure after the launcher": installing(f"{LAUNCH}pip install rich"),
    "a wheel with the command": installing(f"{OFFLINE} cli")
    | wheel("cli", needs="rich", script="yuyao")
    | wheel("rich"),
    "a link into an environment": installing(
        'python3 -m venv env\nenv/bin/pip install wheels/*.whl\nln -s "$PWD/env/bin/yuyao" "$BIN/"'
    )
    | wheel("cli", script="yuyao"),
    "a package from a wheel": importing("import rich") | installing(f"{OFFLINE} rich\n{LAUNCH}") | wheel("rich"),
    "a guarded package": importing("try:\n    import rich\nexcept ImportError:\n    rich = None"),
    "a package for a later feature": {SESSION: ("return self.tools", "import rich\n        return self.tools")},
    "a broken module that nothing loads": {"src/yuyao/tui.py": "import textual\nfrom .gone import x\n"},
    "a cycle of whole modules": importing("from . import session", COMMANDS),
    "a cycle for types": importing("import typing\nif typing.TYPE_CHECKING:\n    from .session import Session", TOOLS),
    "a test of the version": importing(
        "import sys\nif sys.version_info >= (3, 11):\n    import tomllib\nelse:\n    import tomli as tomllib"
    ),
    "newer syntax": importing(
        'type Row = dict[str, Later]\ndef first[T](rows: list[T]) -> Row:\n    return f"{rows["a"]}"'
    ),
    "an enumeration": importing(f"{MODES}\nALL = [Mode.ASK.value, Mode('ask'), Mode.__members__, *Mode]"),
    "a named tuple": importing(f"{BUDGET}\nA, B = Budget(1)._replace(tokens=2)\nC = Budget(1)[0], Budget.steps"),
    "slots below a class with none": {
        SESSION: ("class Session:", "class Base: pass\nclass Session(Base):\n    __slots__ = ()")
    },
    "a verbose pattern": importing("import re\nWORD = re.compile('a # (', re.X)"),
    "overrides by setattr": starting(*OVERRIDES),
    "a method set by name": {
        SESSION: ("def chat", "def _chat"),
        API: (
            "return Session",
            "s = Session()\n    for n in ['chat']: setattr(s, n, getattr(s, f'_{n}'))\n    return s or Session",
        ),
    },
    "a wrapper that forwards": {
        API: "from .session import Session\nclass Api:\n"
        "    def __init__(self, **given): self.inner = Session(**given)\n"
        "    def __getattr__(self, name): return getattr(self.inner, name)\ncreate_session = Api\n"
    },
    "a list of its own class": starting("class History(list): pass", "self.messages = History()"),
    "a caught call to the model": starting(
        "import urllib.request as r", "try: r.urlopen(self.config.url)", "except OSError: self.offline = True"
    ),
    "the second module in line": {API: None, "src/yuyao/d2a_api.py": SOUND[API]},
}
UNDECIDED = {
    "an installer that is not understood": installing("sh -c \"$(echo 'touch x')\""),
    "a base class from a library": {SESSION: "import cmd\nclass Session(cmd.Cmd): pass\n"},
    "a failure on a way that may not be taken": starting("if os.cpu_count() > 64: self.warm_up()"),
    "a package on a changed search path": importing("import sys\nsys.path.append('lib')\nimport rich")
    | {"lib/rich.py": ""},
}


def changed(changes):
    files = dict(SOUND)
    for path, change in changes.items():
        assert not isinstance(change, tuple) or change[0] in files[path]
        files[path] = files[path].replace(*change) if isinstance(change, tuple) else change
    return {path: content for path, content in files.items() if content is not None}
