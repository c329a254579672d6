from archscan.link.analysis import Analysis
from archscan.model.tools import GateMap


def map_gates(analysis: Analysis) -> GateMap:
    return GateMap()
