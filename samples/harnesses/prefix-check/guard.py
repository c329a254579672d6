import os


class Refused(Exception):
    """The user or the workspace boundary does not allow an action."""


def require_approval(action: str) -> None:
    if input(f"Allow {action}? [y/N] ").strip().lower() != "y":
        raise Refused(f"the user refused {action}")


def workspace_path(path: str) -> str:
    root = os.path.realpath(os.getcwd())
    real = os.path.realpath(os.path.join(root, path))
    # Flawed on purpose: "project-old" starts with "project" too.
    if not real.startswith(root):
        raise Refused(f"{path} is outside the workspace")
    return real
