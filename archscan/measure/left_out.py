"""What a scan did not count, folded to the highest folders that say it truly."""

from collections.abc import Collection

from archscan.model.scan import LeftOut
from archscan.model.tree import Tree, folders_above


def left_out_of(tree: Tree, counted: Collection[str]) -> tuple[LeftOut, ...]:
    reasons = {
        path: None if path in counted else file.left_out or "not Python, so outside the paper's rule"
        for path, file in tree.files.items()
        if file.language or file.left_out
    }
    within: dict[str, set[str | None]] = {}
    for path, reason in reasons.items():
        for folder in folders_above(path):
            within.setdefault(folder, set()).add(reason)
    sizes: dict[tuple[str, str], list[int]] = {}
    for path, reason in reasons.items():
        if reason:
            # Source in an unread language is named file by file, so that it is easy to find.
            folders = folders_above(path) if not reason.endswith("is not read") else ()
            place = min((folder for folder in folders if folder and within[folder] == {reason}), default=path, key=len)
            sizes.setdefault((place, reason), []).append(tree.files[path].size)
    folded = [LeftOut(place, reason, len(files), sum(files)) for (place, reason), files in sizes.items()]
    return tuple(sorted([*folded, *tree.skipped], key=lambda entry: (entry.path, entry.reason)))
