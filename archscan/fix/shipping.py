"""Installers, manifests and ignore files that pick modules one by one, and so would leave a helper's home behind."""

import posixpath
import re
from collections import defaultdict
from fnmatch import fnmatchcase

from archscan.fix.outline import Unsafe
from archscan.link.analysis import Analysis

_PICKS_NOTHING = re.compile(r"\.(md|rst|html|log|jsonl|pyc)$|\.(egg|dist)-info/|^archscan\.toml$")
_SCRIPT = re.compile(r"\.(sh|bash|ps1|bat|cmd)$|ignore$|file$")
_RUN = re.compile(r"""\bpython[\d.]*(?:["', \t]+-[a-zA-Z]+)*["', \t]+[^\s;&|]+\.py\b""")
_STRING = re.compile(r"""(?<![\w"'])[rRfF]?(?:"[^"\n]*"|'[^'\n]*')""")
_NAME = re.compile(r"(?:[\w.*?-]|\[[\w!^-]+\])+")
# Where a name may lack its suffix: `py-modules`, `"$name.py"`, `{a,b}.py`, `name + ".py"`.
_LISTS_STEMS = re.compile(r"""py[-_]modules|(?:[})]"?|[$%]\w+[%"]?|\+ *["'])\.py\b""")


class Shipping:
    def __init__(self, analysis: Analysis) -> None:
        self._named_by: dict[str, set[str]] = defaultdict(set)
        self._globs: dict[str, str] = {}
        tree = analysis.tree
        for path, file in tree.files.items():
            if not _PICKS_NOTHING.search(path) and (path in analysis.facts or not file.language):
                self._read(path, tree.read_text(path) or "")

    def _read(self, path: str, text: str) -> None:
        is_script = _SCRIPT.search(path) is not None
        if not is_script and ".py" not in text and "modules" not in text:
            return
        if re.search(r"copy\w*\(\s*(Path\()?__file__", text):
            self._named_by[posixpath.basename(path)].add(path)
        text = _RUN.sub("", re.sub(r"(?m)^[ \t]*#.*", "", text))
        lists_stems = _LISTS_STEMS.search(text) is not None
        for name in set(_NAME.findall(" ".join(_STRING.findall(text)) if path.endswith(".py") else text)):
            if re.search(r"[*?\[]", name):
                if name.endswith(".py") or (is_script and "*" in name):
                    self._globs.setdefault(name, path)
            elif name.endswith(".py") and name != posixpath.basename(path):
                self._named_by[name].add(path)
            elif lists_stems:
                self._named_by[f"{name}.py"].add(path)

    def check(self, importer: str, home: str) -> None:
        """Raises `Unsafe` unless whatever takes `importer` along takes `home` too."""
        name, other = posixpath.basename(importer), posixpath.basename(home)
        pickers = self._named_by[name] - self._named_by[other]
        pickers |= {path for glob, path in self._globs.items() if fnmatchcase(name, glob) != fnmatchcase(other, glob)}
        if pickers:
            raise Unsafe(f"{min(pickers)} picks modules one by one, and might leave {home} behind")
