"""Whether a given version of Python would compile a file, whichever version runs archscan.

Newer syntax is found in the syntax tree and rewritten for 3.11. The running compiler then judges the rest, which
also finds what no grammar does, such as `await` outside an async function. Nothing that is compiled is ever run.
"""

import warnings
from typing import NamedTuple

from tree_sitter import Node

from archscan.extract.decode import decode_source, source_encoding
from archscan.extract.front_end import front_end_for
from archscan.extract.languages import languages
from archscan.extract.nesting import too_deep
from archscan.extract.parsed import parse
from archscan.extract.python.validity import libcst_accepts
from archscan.model.text import line_at
from archscan.rules.python.features import downgraded, features_of

NEVER = 1000  # The version that a fault needs when no version accepts it.
_DEEPEST_BRACKETS = 200  # CPython's own limit.
# A newer grammar could lift these, while the compiler's other complaints hold in every version.
_OF_THE_GRAMMAR = ("invalid syntax", "f-string", "expected '('", "iterable unpacking", "dict unpacking")


class Fault(NamedTuple):
    line: int
    message: str
    needs: int = NEVER  # It is valid from Python 3.needs on.

    def described(self, minor: int | None) -> str:
        if self.needs == NEVER:
            return self.message
        return f"{self.message} needs Python 3.{self.needs}, and the target is 3.{minor}"


def strict_faults(source: bytes, root: Node) -> list[Fault]:
    """The first fault for each version. `source` is decoded, and `root` is its syntax tree."""
    features = features_of(source, root)
    first_of_version = {feature.minor: feature for feature in reversed(features)}
    faults = [Fault(feature.line, feature.name, feature.minor) for feature in first_of_version.values()]
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(downgraded(source, features).decode(), "<candidate>", "exec", dont_inherit=True)
    except SyntaxError as error:
        # The rewriting can miss newer syntax, above all where the grammar lost its way.
        doubtful = error.msg.startswith(_OF_THE_GRAMMAR) and (root.has_error or any(f.edits for f in features))
        if not (doubtful and libcst_accepts(source)):
            faults.append(Fault(max(error.lineno or 1, 1), error.msg))
    except (ValueError, RecursionError, MemoryError):
        pass  # Too deep for this interpreter, which says nothing of another.
    return sorted(faults)


def first_fault(faults: list[Fault], minor: int | None) -> Fault | None:
    """With no version, only what every version rejects."""
    return min((fault for fault in faults if fault.needs > (minor or NEVER - 1)), default=None)


def encoding_fault(content: bytes) -> Fault | None:
    encoding = source_encoding(content, coding_cookie=False)
    if encoding in ("utf-16", "utf-32"):
        return Fault(1, f"saved as {encoding.upper()}, which Python cannot read")
    if b"\0" in content:
        return Fault(line_at(content, content.index(b"\0")), "holds a NUL byte")
    return None


def syntax_tree(source: bytes) -> Node:
    return parse(front_end_for(languages()["python"], source), "any.py")


def syntax_fault(content: bytes, minor: int | None = None) -> Fault | None:
    """Why that Python would refuse a file of these bytes."""
    source, undecodable = decode_source(content, coding_cookie=True)
    if fault := encoding_fault(content):
        return fault
    if undecodable:
        return Fault(1, undecodable.partition(";")[0])
    if line := too_deep(source, _DEEPEST_BRACKETS):
        return Fault(line, "too many nested brackets")
    fault = first_fault(strict_faults(source, syntax_tree(source)), minor)
    return fault and Fault(fault.line, fault.described(minor))
