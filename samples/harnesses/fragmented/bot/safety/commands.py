from bot.safety.prompt import ask_user

ALLOWED_COMMANDS = {"ls", "pwd", "git status"}


def may_run(command: str) -> bool:
    return command in ALLOWED_COMMANDS or ask_user(f"running {command}")
