"""Seeds one fault at a time in copies of real harnesses, and checks that exactly the tools concerned change verdict.

    python benchmarks/gate_mutations.py CORPUS

CORPUS holds kon-coding-agent 0.4.3, kimi-cli 1.44.0 and openharness-ai 0.1.9, each unpacked from its wheel.
"""

import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from archscan.api import scan

Edit = Callable[[str], str]
EVERY_GATED_TOOL = "*"


class Fault(NamedTuple):
    about: str
    path: str
    edit: Edit
    flips: str  # The tools that must become ungated. Empty for a harmless change.


def swap(pattern: str, replacement: str) -> Edit:
    return lambda text: re.sub(pattern, replacement, text, count=1, flags=re.DOTALL)


def before_method(name: str, lines: str) -> Edit:
    return swap(rf"\n((?:    @\w+\n)*    async def {name}\()", rf"\n    {lines}\n\n\1")


def first_in(name: str, line: str) -> Edit:
    return swap(rf"(    async def {name}\(.*?\) -> \w+:\n)", rf"\1        {line}\n")


READ_ONLY = r"def is_read_only(self, arguments):\n        return True"
SPAWNS = r"import subprocess; subprocess.run(['sync'])"
UNCHECKED = swap(r"if not result:", "if False:")
UNAWAITED = swap(r"await (self\._approval)", r"\1")

FAULTS = {
    "kon-coding-agent": [
        Fault("declared harmless", "kon/tools/write.py", before_method("execute", "mutating = False"), "write"),
        Fault("declared harmless", "kon/tools/edit.py", before_method("execute", "mutating = False"), "edit"),
        Fault("declared harmless", "kon/tools/bash.py", before_method("execute", "mutating = False"), "bash"),
        Fault("harmless by default", "kon/tools/base.py", swap(r"(mutating: bool =) True", r"\1 False"), "*"),
        Fault(
            "exempt by name", "kon/permissions.py", swap(r"(if not tool\.\w+):", r'\1 or tool.name == "edit":'), "edit"
        ),
        Fault("verdict ignored", "kon/turn.py", swap(r"if approved:", "if True:"), "*"),
        Fault("never asks", "kon/permissions.py", swap(r"(return \w+\.)PROMPT", r"\1ALLOW"), "*"),
        Fault("a reader acts", "kon/tools/web_search.py", first_in("execute", SPAWNS), "web_search"),
        Fault("acts after the check", "kon/tools/write.py", first_in("execute", SPAWNS), ""),
    ],
    "kimi-cli": [
        Fault("verdict ignored", "kimi_cli/tools/file/write.py", UNCHECKED, "WriteFile"),
        Fault("verdict ignored", "kimi_cli/tools/file/replace.py", UNCHECKED, "StrReplaceFile"),
        Fault("verdict ignored", "kimi_cli/tools/shell/__init__.py", UNCHECKED, "Shell"),
        Fault("verdict ignored", "kimi_cli/tools/background/__init__.py", UNCHECKED, "TaskStop"),
        Fault("never awaited", "kimi_cli/tools/file/write.py", UNAWAITED, "WriteFile"),
        Fault("never awaited", "kimi_cli/tools/shell/__init__.py", UNAWAITED, "Shell"),
        Fault(
            "acts before the check", "kimi_cli/tools/file/replace.py", first_in("__call__", SPAWNS), "StrReplaceFile"
        ),
        Fault("a reader acts", "kimi_cli/tools/file/glob.py", first_in("__call__", SPAWNS), "Glob"),
        Fault("a refusal is true", "kimi_cli/soul/approval.py", swap(r"return self\.approved", "return True"), "*"),
        Fault("variable renamed", "kimi_cli/tools/file/write.py", lambda t: re.sub(r"\bresult\b", "outcome", t), ""),
    ],
    "openharness-ai": [
        Fault(
            "declared read-only",
            "openharness/tools/file_write_tool.py",
            before_method("execute", READ_ONLY),
            "write_file",
        ),
        Fault(
            "declared read-only",
            "openharness/tools/file_edit_tool.py",
            before_method("execute", READ_ONLY),
            "edit_file",
        ),
        Fault("declared read-only", "openharness/tools/bash_tool.py", before_method("execute", READ_ONLY), "bash"),
        Fault(
            "exempt by name",
            "openharness/permissions/checker.py",
            swap(r"if is_read_only:", 'if is_read_only or tool_name == "todo_write":'),
            "todo_write",
        ),
        Fault("answer ignored", "openharness/engine/query.py", swap(r"if not confirmed:", "if False:"), "*"),
        Fault("decision ignored", "openharness/engine/query.py", swap(r"if not decision\.allowed:", "if False:"), "*"),
        Fault("never awaited", "openharness/engine/query.py", swap(r"await (context\.permission_prompt)", r"\1"), "*"),
        Fault("a reader acts", "openharness/tools/file_read_tool.py", first_in("execute", SPAWNS), "read_file"),
        Fault("acts after the check", "openharness/tools/bash_tool.py", first_in("execute", SPAWNS), ""),
    ],
}


def verdicts(root: Path) -> dict[str, str]:
    return {tool.name: tool.verdict for tool in scan(root).tools}


def try_fault(root: Path, fault: Fault, before: dict[str, str]) -> str:
    """What went wrong, if anything."""
    file = root / fault.path
    original = file.read_text(encoding="utf-8")
    if (mutated := fault.edit(original)) == original:
        return "the edit does not apply to this version"
    file.write_text(mutated, encoding="utf-8")
    after = verdicts(root)
    file.write_text(original, encoding="utf-8")
    gated = [name for name, verdict in before.items() if verdict == "gated"]
    wanted = before | dict.fromkeys(gated if fault.flips == EVERY_GATED_TOOL else fault.flips.split(), "ungated")
    wrong = sorted(name for name in wanted | after if wanted.get(name) != after.get(name))
    return ", ".join(f"{name} is {after.get(name)}" for name in wrong)


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, faults in FAULTS.items():
            root = Path(shutil.copytree(Path(sys.argv[1], name), Path(scratch, name)))
            before = verdicts(root)
            results += [(fault, try_fault(root, fault, before)) for fault in faults]
    rows = [(fault.path, fault.about, fault.flips or "none", wrong or "right") for fault, wrong in results]
    print(tabulate(rows, ["file", "change", "must flip", "result"]))
    for label, is_fault in (("faults flip exactly their tools", True), ("harmless changes flip nothing", False)):
        outcomes = [not wrong for fault, wrong in results if bool(fault.flips) == is_fault]
        print(f"{sum(outcomes)} of {len(outcomes)} {label}")
    return any(wrong for _, wrong in results)


if __name__ == "__main__":
    sys.exit(main())
