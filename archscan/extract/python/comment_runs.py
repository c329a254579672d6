"""Long runs of comment lines, over which the grammar takes quadratic time."""

import re

_FEWEST_LINES = 500
# A line with a triple quote may end a string, and one that names archscan may suppress a finding.
_RUN = re.compile(rb"""\n(?:[ \t]*#(?!.*(?:\"\"\"|'''|archscan)).*\n)+""")


def comment_runs(source: bytes) -> list[tuple[int, int]]:
    """Each from the end of its first line, which is left to show whether the run lies in a string."""
    if source.count(b"#") < _FEWEST_LINES:
        return []
    long_runs = (run for run in _RUN.finditer(source) if run[0].count(b"\n") > _FEWEST_LINES)
    return [(source.index(b"\n", run.start() + 1), run.end()) for run in long_runs]
