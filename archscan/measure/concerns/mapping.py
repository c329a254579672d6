from archscan.link.analysis import Analysis
from archscan.model.concerns import ConcernMap
from archscan.model.tools import GateMap


def map_concerns(analysis: Analysis, gates: GateMap) -> ConcernMap:
    return ConcernMap()
