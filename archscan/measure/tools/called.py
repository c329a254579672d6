"""A tool, with the walks of its calls."""

from msgspec import Struct

from archscan.flow.walk import Walk
from archscan.model.evidence import Site


class Called(Struct):
    name: str
    site: Site
    walks: list[Walk] = []
    delegated: list[Walk] = []  # Its own walks again, with each tool that it can call in its turn.
    inner: list[Walk] = []  # Walks of other tools that call this one.
