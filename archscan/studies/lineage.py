"""Finds each row's parent, and the root of its lineage."""

from collections import defaultdict

from archscan.model.errors import UsageError
from archscan.studies.observations import Observation


def find_parents(rows: list[Observation], column: str, runs: list[str]) -> list[int | None]:
    """A change is only measured against a parent that has the same values in the columns `runs`."""
    by_name = defaultdict(list)
    for index, row in enumerate(rows):
        for name in {row.candidate.name, *row.candidate.aliases, *row.candidate.parts.values()}:
            by_name[name, *map(row.labels.get, runs)].append(index)

    def parent(index: int, row: Observation) -> int | None:
        said, parts = row.labels.get(column, ""), list(row.candidate.parts.values())
        # pandas writes 3 as 3.0 in a column with gaps. A parent's name shares its other parts with the child's.
        for text in (said, said.removesuffix(".0")):
            for name in (
                *("/".join([*parts[:at], text, *parts[at + 1 :]]) for at in reversed(range(len(parts)))),
                text,
            ):
                if len(found := by_name.get((name, *map(row.labels.get, runs)), [])) == 1:
                    return None if found == [index] else found[0]
        return None

    return [parent(index, row) for index, row in enumerate(rows)]


def find_roots(rows: list[Observation], parents: list[int | None]) -> list[int]:
    roots: dict[int, int] = {}
    for start in range(len(rows)):
        path, index = {start}, start
        while index not in roots and (above := parents[index]) is not None:
            if above in path:
                raise UsageError(
                    f"{rows[above].where}: {rows[above].candidate.name!r} descends from itself. Check --parent."
                )
            path.add(index := above)
        roots |= dict.fromkeys(path, roots.get(index, index))
    return [roots[index] for index in range(len(rows))]
