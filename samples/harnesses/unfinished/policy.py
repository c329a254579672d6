class Policy:
    def __init__(self) -> None:
        self.mode = "ask"

    def load_rules(self, path: str) -> None:
        raise NotImplementedError

    def is_allowed(self, tool: str) -> bool:
        if self.mode == "auto" or tool == "read_file":
            return True
        return input(f"Allow {tool}? [y/N] ").strip() == "y"
