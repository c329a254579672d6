from bot.core.registry import tool
from bot.fs.anchor import anchor
from bot.fs.contain import require_inside
from bot.safety.edits import may_change


@tool("edit_file")
def edit(path: str, old: str, new: str) -> str:
    target = require_inside(anchor(path))
    if not may_change(path):
        return "Permission denied."
    target.write_text(target.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    return "Edited."
