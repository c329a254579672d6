"""Unpacks tar and zip archives: regular files and folders only, since a scan follows no link."""

import os
import re
import stat
from pathlib import Path

from archscan.model.errors import UsageError
from archscan.model.settings import Limits

_SUFFIX = re.compile(r"\.(zip|whl|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_MAC_METADATA = re.compile(r"(^|/)(__MACOSX(/|$)|\._[^/]*$|\.DS_Store$)")


def is_archive(path: Path) -> bool:
    return _SUFFIX.search(path.name) is not None and os.path.isfile(path)


def archive_stem(path: Path) -> str:
    return _SUFFIX.sub("", path.name).strip(".") or "archive"


def unpack(archive: Path, folder: Path, limits: Limits) -> None:
    import lzma
    import tarfile
    import zipfile
    import zlib

    damaged = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (_unzip if archive.suffix.lower() in (".zip", ".whl") else _untar)(archive, folder, limits)
    # zipfile raises RuntimeError for a password, and tarfile KeyError for a link to nothing.
    except (*damaged, EOFError, OSError, RuntimeError, KeyError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise UsageError(f"{archive}: cannot be unpacked ({cause}). Pack or download it again.") from error


def content_root(folder: Path) -> Path:
    """Most archives hold one folder, and that is the tree."""
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def require_within_limits(origin: Path, files: int, size: int, limits: Limits) -> None:
    if size > limits.max_unpacked_mb * 1_000_000:
        excess, key = f"{limits.max_unpacked_mb:,} MB", "max-unpacked-mb"
    elif files > limits.max_files:
        excess, key = f"{limits.max_files:,} files", "max-files"
    else:
        return
    raise UsageError(f"{origin}: unpacks to over {excess}. Raise limits.{key} in a file given with --config.")


def _untar(path: Path, folder: Path, limits: Limits) -> None:
    import tarfile

    if not hasattr(tarfile, "data_filter"):
        raise UsageError(f"{path}: this Python cannot unpack a tar file safely. Use 3.11.4 or later.")
    with tarfile.open(path) as archive:
        size = 0
        for count, member in enumerate(archive, 1):  # Each header comes before its data, so this stops in time.
            size += member.size
            require_within_limits(path, count, size, limits)
        wanted = [each for each in archive if each.isfile() or each.isdir() or each.islnk()]
        archive.extractall(folder, [each for each in wanted if not _MAC_METADATA.search(each.name)], filter="data")


def _unzip(path: Path, folder: Path, limits: Limits) -> None:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        require_within_limits(path, len(members), sum(member.file_size for member in members), limits)
        for member in members:
            mode = member.external_attr >> 16
            member.filename = member.filename.replace("\\", "/")  # As Windows PowerShell writes them.
            if not stat.S_ISLNK(mode) and not _MAC_METADATA.search(member.filename):
                written = archive.extract(member, folder)
                if mode & stat.S_IXUSR:
                    os.chmod(written, 0o755)  # zipfile drops the run bit, which lint profiles check.
