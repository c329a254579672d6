import os
from pathlib import Path


def anchor(path: str) -> Path:
    # Flawed on purpose: abspath removes ".." but does not follow links.
    return Path(os.path.abspath(os.path.expanduser(path)))
