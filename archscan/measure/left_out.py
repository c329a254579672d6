"""What a scan did not count, folded to the highest folders that say it truly."""

from collections.abc import Collection, Iterator

from archscan.model.scan import LeftOut
from archscan.model.tree import Tree


def _folders_above(path: str) -> Iterator[str]:
    """Outermost first."""
    end = path.find("/")
    while end >= 0:
        yield path[:end]
        end = path.find("/", end + 1)


def left_out_of(tree: Tree, counted: Collection[str]) -> tuple[LeftOut, ...]:
    reasons = {
        path: None if path in counted else file.left_out or "not Python, so outside the paper's rule"
        for path, file in tree.files.items()
        if file.language or file.left_out
    }
    within: dict[str, set[str | None]] = {}
    for path, reason in reasons.items():
        for folder in _folders_above(path):
            within.setdefault(folder, set()).add(reason)
    sizes: dict[tuple[str, str], list[int]] = {}
    for path, reason in reasons.items():
        if reason:
            # Source in an unread language is named file by file, so that it is easy to find.
            folders = _folders_above(path) if not reason.endswith("is not read") else ()
            place = next((folder for folder in folders if within[folder] == {reason}), path)
            sizes.setdefault((place, reason), []).append(tree.files[path].size)
    folded = [LeftOut(place, reason, len(files), sum(files)) for (place, reason), files in sizes.items()]
    return tuple(sorted([*folded, *tree.skipped], key=lambda entry: (entry.path, entry.reason)))
