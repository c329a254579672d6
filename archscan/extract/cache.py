"""Each file's facts, each tree's results and each studied candidate, kept between runs in the user's cache folder.

An entry is a checksum and MessagePack data, so loading one runs nothing. Any fault in reading or
writing is a miss: the cache can change how long a scan takes, never what it says.
"""

import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from archscan.extract.languages import languages
from archscan.model.data import data_path
from archscan.model.errors import UsageError
from archscan.model.facts import FileFacts
from archscan.model.settings import Settings

Entry = TypeVar("Entry")
_DEFAULT_MB = 512
_SHARDS = 16  # Each has its own share of the bound, so a run lists only those that it wrote to.
_CHECKSUM = 16
_DECODER = msgspec.msgpack.Decoder(FileFacts)
_CODE = (".py", ".toml", ".scm")
_SECTIONS = ("facts", "results", "studies")


def cache_folder() -> Path:
    if chosen := os.environ.get("ARCHSCAN_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return Path(platformdirs.user_cache_dir("archscan", appauthor=False))


def _section_bound() -> int:
    setting = os.environ.get("ARCHSCAN_CACHE_MB") or str(_DEFAULT_MB)
    if not setting.isdecimal():
        raise UsageError(f"ARCHSCAN_CACHE_MB is {setting!r}. Set it to a whole number of megabytes.")
    return int(setting) * 1_000_000 // len(_SECTIONS)


def _files_below(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        yield from (os.path.join(parent, name) for name in sorted(names))


@cache
def code_digest() -> str:
    """Of archscan's code and data. It is the same on every machine that has the same archscan."""
    digest = hashlib.sha256()
    package = Path(__file__).parent.parent
    paths = {path for top in (package, data_path("metrics"), data_path("graphs")) for path in _files_below(top)}
    for content in sorted(Path(path).read_bytes().replace(b"\r", b"") for path in paths if path.endswith(_CODE)):
        digest.update(content)
    return digest.hexdigest()


@cache
def analyzer_fingerprint() -> str:
    """Changes also with the grammars and the Python that runs archscan."""
    grammars = {name.partition(":")[0] for language in languages().values() for name in language.grammars.values()}
    specs = map(importlib.util.find_spec, sorted({"tree_sitter", "libcst", "pyflakes", "radon", *grammars}))
    # Reading versions from package metadata would take longer than a small scan.
    return str(
        [code_digest(), sys.version, *(os.stat(spec.origin).st_mtime_ns for spec in specs if spec and spec.origin)]
    )


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()[:_CHECKSUM]


def decode_facts(payload: bytes) -> FileFacts:
    return _DECODER.decode(payload)


class Cache:
    """One section, for one choice of settings."""

    def __init__(self, section: Literal["facts", "results", "studies"], settings: Settings) -> None:
        self._folder = os.path.join(cache_folder(), section)
        self._bound = _section_bound()
        relevant = msgspec.structs.replace(settings, exclude=(), excerpts=False)
        self._salt = analyzer_fingerprint().encode() + msgspec.json.encode(relevant)
        self._made: set[str] = set()
        self._missed: set[str] = set()  # The shards that may have grown, here or in a worker.

    def key(self, *parts: str) -> str:
        return hashlib.sha256(self._salt + "\0".join(parts).encode()).hexdigest()[:40]

    def load(self, key: str, decode: Callable[[bytes], Entry]) -> Entry | None:
        location = os.path.join(self._folder, key[0], key)
        with contextlib.suppress(OSError, msgspec.DecodeError), open(location, "rb") as file:
            checksum, payload = file.read(_CHECKSUM), file.read()
            if checksum == _checksum(key, payload):
                with contextlib.suppress(OSError):
                    os.utime(location)  # Marks it as recently used.
                return decode(payload)
        self._missed.add(key[0])
        return None

    def store(self, key: str, payload: bytes) -> None:
        """Written in place, since the checksum exposes a torn entry."""
        shard = os.path.join(self._folder, key[0])
        with contextlib.suppress(OSError):
            if shard not in self._made:
                os.makedirs(shard, mode=0o700, exist_ok=True)
                self._made.add(shard)
            with open(os.path.join(shard, key), "wb") as file:
                file.write(_checksum(key, payload) + payload)

    def prune(self) -> None:
        for shard in self._missed:
            _shrink(Path(self._folder, shard), self._bound // _SHARDS)


def _entries(folders: Iterable[Path]) -> list[tuple[float, int, str]]:
    found = []
    for path in (path for folder in folders for path in _files_below(folder)):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            found.append((status.st_mtime, status.st_size, path))
    return found


def _shrink(folder: Path, bound: int) -> None:
    kept = 0
    for _, size, path in sorted(_entries([folder]), reverse=True):
        kept += size
        if kept > bound:
            with contextlib.suppress(OSError):
                os.unlink(path)


def cache_size() -> int:
    return sum(size for _, size, _ in _entries(cache_folder() / section for section in _SECTIONS))


def clear_cache() -> None:
    """Removes only archscan's own sections, since the user may have pointed the cache at a shared folder."""
    import shutil

    for folder in (cache_folder() / section for section in _SECTIONS):
        try:
            shutil.rmtree(folder)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise UsageError(f"{folder}: cannot be cleared ({error.strerror}). Check its permissions.") from error
