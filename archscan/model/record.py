"""The base of all records, and their JSON form."""

from typing import Any

import msgspec


class Record(msgspec.Struct, frozen=True, gc=False):
    """Immutable and acyclic, so the garbage collector need not track the million that a large scan makes."""

    def to_dict(self) -> dict[str, Any]:
        """The record as plain values, with the keys of the JSON output."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=1).decode() + "\n"
