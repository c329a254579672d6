"""Which module of one scan became which of the other."""

import posixpath
from collections import Counter, defaultdict

from archscan.comparison.matching import match
from archscan.model.scan import Module, Scan

_COMMON_NAME = 20  # A function name in more modules than this, such as `main`, says nothing about any of them.


def successors(a: Scan, b: Scan) -> dict[str, str]:
    """A's paths to B's: the same path, else the same content, else most of the same functions."""
    pairs, gone, fresh = match(
        a.modules,
        b.modules,
        [lambda m: m.path, lambda m: (m.digest, posixpath.basename(m.path)), lambda m: m.digest if m.loc else None],
    )
    found = {old.path: new.path for old, new in pairs}
    return found | _by_functions(_function_names(a, gone), _function_names(b, fresh))


def are_versions(a: Scan, b: Scan, became: dict[str, str]) -> bool:
    """Whether at least half of the smaller tree lives on in the other.

    A path alone does not show it, since unrelated harnesses also have a `cli.py` and a `tools.py`.
    """
    old_names, new_names = _function_names(a, list(a.modules)), _function_names(b, list(b.modules))
    new = {module.path: module for module in b.modules}
    kept = 0
    for module in a.modules:
        if module.path in became:
            before, after = old_names[module.path], new_names[became[module.path]]
            if 2 * len(before & after) >= min(len(before), len(after)):
                kept += min(module.loc or 0, new[became[module.path]].loc or 0)
    return bool(became) and 2 * kept >= min(a.summary.loc, b.summary.loc)


def _function_names(scan: Scan, modules: list[Module]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {module.path: set() for module in modules}
    for function in scan.functions:
        if function.path in names:
            names[function.path].add(function.name)
    return names


def _by_functions(gone: dict[str, set[str]], fresh: dict[str, set[str]]) -> dict[str, str]:
    holders: dict[str, list[str]] = defaultdict(list)
    for path, names in fresh.items():
        for name in names:
            holders[name].append(path)
    candidates = []
    for old, names in gone.items():
        shared = Counter(path for name in names if len(holders[name]) <= _COMMON_NAME for path in holders[name])
        for new, count in shared.items():
            likeness = count / len(names | fresh[new])
            same_name = posixpath.basename(old) == posixpath.basename(new)
            if likeness >= 0.5 and (count > 1 or same_name):
                candidates.append((-likeness, not same_name, old, new))
    found: dict[str, str] = {}
    taken: set[str] = set()
    for _, _, old, new in sorted(candidates):
        if old not in found and new not in taken:
            found[old] = new
            taken.add(new)
    return found
