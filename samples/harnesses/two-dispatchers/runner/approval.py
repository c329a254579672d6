SAFE_TOOLS = frozenset({"read_file"})


def approve(name: str, arguments: str) -> bool:
    if name in SAFE_TOOLS:
        return True
    return input(f"Allow {name} {arguments}? [y/N] ").strip().lower() == "y"
