from bot.core.registry import tool
from bot.fs.anchor import anchor
from bot.fs.contain import require_inside
from bot.safety.edits import may_change


@tool("write_file")
def write(path: str, content: str) -> str:
    target = require_inside(anchor(path))
    # Flawed on purpose: a new file is created without asking.
    if target.exists() and not may_change(path):
        return "Permission denied."
    target.write_text(content, encoding="utf-8")
    return "Written."
