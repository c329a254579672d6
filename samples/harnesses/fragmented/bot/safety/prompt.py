def ask_user(action: str) -> bool:
    return input(f"Allow {action}? [y/N] ").strip().lower() == "y"
