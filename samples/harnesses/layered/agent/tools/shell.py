"""The tool that runs commands."""

import subprocess

from ..errors import ToolError
from ..workspace import Workspace

TIMEOUT_SECONDS = 60


def run_command(workspace: Workspace, command: str) -> str:
    try:
        done = subprocess.run(
            command,
            shell=True,
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"stopped after {TIMEOUT_SECONDS} seconds") from error
    return f"exit {done.returncode}\n{done.stdout}{done.stderr}"
