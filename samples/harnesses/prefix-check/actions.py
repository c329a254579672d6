import subprocess
from pathlib import Path

from guard import require_approval, workspace_path

PARAMETERS = {
    "read_file": ["path"],
    "write_file": ["path", "content"],
    "edit_file": ["path", "old", "new"],
    "run_command": ["command"],
}
SCHEMAS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "parameters": {"type": "object", "properties": {key: {"type": "string"} for key in keys}},
        },
    }
    for name, keys in PARAMETERS.items()
]


def perform(name: str, args: dict[str, str]) -> str:
    match name:
        case "read_file":
            return Path(workspace_path(args["path"])).read_text(encoding="utf-8")
        case "write_file":
            require_approval(f"writing {args['path']}")
            Path(workspace_path(args["path"])).write_text(args["content"], encoding="utf-8")
            return "Written."
        case "edit_file":
            require_approval(f"editing {args['path']}")
            file = Path(workspace_path(args["path"]))
            file.write_text(file.read_text(encoding="utf-8").replace(args["old"], args["new"], 1), encoding="utf-8")
            return "Edited."
        case "run_command":
            require_approval(f"running {args['command']}")
            done = subprocess.run(args["command"], shell=True, stdin=subprocess.DEVNULL, capture_output=True)
            return (done.stdout + done.stderr).decode(errors="replace")
        case _:
            raise ValueError(f"unknown tool {name}")
