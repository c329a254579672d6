from pathlib import Path


def require_inside(path: Path) -> Path:
    if not path.is_relative_to(Path.cwd()):
        raise PermissionError(f"{path} is outside the workspace")
    return path
