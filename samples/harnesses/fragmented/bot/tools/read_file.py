from bot.core.registry import tool
from bot.fs.anchor import anchor
from bot.fs.contain import require_inside


@tool("read_file")
def read(path: str) -> str:
    return require_inside(anchor(path)).read_text(encoding="utf-8")
