from archscan.link.analysis import Analysis
from archscan.model.scan import Scan


def with_findings(analysis: Analysis, scan: Scan) -> Scan:
    return scan
