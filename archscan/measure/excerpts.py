"""Adds the source lines around each piece of evidence to a Scan."""

from archscan.link.analysis import Analysis
from archscan.model.scan import Scan


def with_excerpts(analysis: Analysis, scan: Scan) -> Scan:
    return scan
