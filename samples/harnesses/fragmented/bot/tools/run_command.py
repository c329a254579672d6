import subprocess

from bot.core.registry import tool
from bot.safety.commands import may_run


@tool("run_command")
def run(command: str) -> str:
    if not may_run(command):
        return "Permission denied."
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    return (done.stdout + done.stderr).decode(errors="replace")
