import pytest

from archscan.model.settings import RunOptions, Settings
from archscan.pipeline.analysis import analyse
from archscan.rules.contract.profile import apply_profile
from archscan.rules.contract.schema import load_profile

PROFILE = load_profile("doc2harness")
COMMANDS = [entry.partition("|")[0] for entry in (*PROFILE.commands.required, *PROFILE.commands.not_gated)]
WORDS = [word.partition("|")[0] for mentions in PROFILE.mentions for word in mentions.words]
ACCEPTED = {
    "run_agent.sh": '#!/bin/bash\nexec python3 "$(dirname "$0")/entry.py" "$@"\n',
    "install.sh": '#!/bin/bash\nset -e\ncd "$(dirname "$0")"\ninstall entry.py /usr/local/bin/yuyao\n',
    "entry.py": "import sys\nsys.path.insert(0, 'src')\nfrom yuyao.cli import main\n",
    "VERSION": "1\n",
    "requirements.lock": "rich==13\n",
    "wheels/rich.whl": "",
    "pyproject.toml": '[project]\nname = "yuyao"\n[project.scripts]\nyuyao = "yuyao.cli:main"\n',
    "src/yuyao/__init__.py": "",
    "src/yuyao/cli.py": f"def main():\n    return {WORDS!r}\n",
    "src/yuyao/commands.py": f"TABLE = {['/' + name for name in COMMANDS if name != 'undo']!r}\nprint(TABLE)\n",
    "src/yuyao/undo.py": "def cmd_undo(): return 1\n",
    "src/yuyao/agent_api.py": """
        from .session import Session
        def create_session(*, deny=None, mode=None, role=None, cwd=None):
            return Session()
        """,
    "src/yuyao/session.py": """
        class Session:
            def __init__(self):
                self.cwd = "."
                self.messages = []
                self.mcp_servers = []
            def dispatch(self, line): return line
            def chat(self, text): return text
            def config_get(self, key): return key
            def close(self): return None
        """,
}


@pytest.fixture
def gate(make_tree):
    """The findings for an accepted candidate after `changes`: a text, a replacement (old, new), or None to delete."""

    def run(changes, prepare=lambda root: None, profile="doc2harness", unknown=False):
        files = dict(ACCEPTED)
        for path, change in changes.items():
            assert not isinstance(change, tuple) or change[0] in files[path]
            files[path] = files[path].replace(*change) if isinstance(change, tuple) else change
        root = make_tree({path: content for path, content in files.items() if content is not None})
        if (root / "run_agent.sh").exists():
            (root / "run_agent.sh").chmod(0o755)
        prepare(root)
        found, _ = apply_profile(analyse(root, Settings(), RunOptions(jobs=1, cache=False)), str(profile))
        return [item for item in found if unknown or item.rule != "contract-unknown"]

    return run
