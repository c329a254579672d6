import os

from bot.safety.prompt import ask_user


def may_change(path: str) -> bool:
    if os.environ.get("BOT_MODE") == "accept-edits":
        return True
    return ask_user(f"changing {path}")
