"""Example keys that would be sent to a provider as if they were real."""

import posixpath
from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.flow.models import words_of
from archscan.link.analysis import Analysis
from archscan.model import body as b
from archscan.model.evidence import Site
from archscan.model.facts import Mark
from archscan.model.text import line_at
from archscan.rules.queries import Harness
from archscan.rules.reading import functions_with, last_name, nodes_of, pattern, strings_in, table, text_of
from archscan.rules.rule import Hit, rule
from archscan.rules.suppression import joined

_USED = "lint.key.used"
_CHECKED = "lint.key.checked"
_LONGEST_EXAMPLE = 120
_ASSIGNMENT = r"""[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^"'#]*)"""


def _is_example(text: str | None) -> bool:
    is_short = text is not None and len(text) <= _LONGEST_EXAMPLE
    return is_short and pattern(table("placeholder-key")["examples"]).fullmatch((text or "").lower()) is not None


def _is_secret(name: str | None) -> bool:
    return (
        name is not None and pattern(table("placeholder-key")["secrets"]).search("_".join(words_of(name))) is not None
    )


def mark_keys(file: InspectedFile) -> Iterator[Mark]:
    idioms = table("placeholder-key")
    for index in functions_with(file, idioms["hints"]):
        for node in nodes_of(file, index):
            for name, value in _named_values(node):
                if _is_secret(name) and (example := next(filter(_is_example, map(text_of, _options(value))), None)):
                    yield Mark(_USED, index, value.line, example, (name or "",))
            for text in _compared(node):
                if any(pattern(hint).search(f'"{text}"') for hint in idioms["hints"]):
                    yield Mark(_CHECKED, index, node.line, text.lower())


def _named_values(node: b.Node) -> Iterator[tuple[str | None, b.Node]]:
    if isinstance(node, b.Assign):
        for target in node.targets:
            yield text_of(target.index) if isinstance(target, b.Index) else last_name(b.chain(target)), node.value
    elif isinstance(node, b.Pair) and node.key is not None:
        yield text_of(node.key), node.value
    elif isinstance(node, b.Argument) and node.default is not None:
        yield node.name, node.default
    elif isinstance(node, b.Call) and node.arguments:
        is_lookup = last_name(b.chain(node.callee)) in table("placeholder-key")["lookups"]
        if default := node.keyword("default") or (is_lookup and len(node.arguments) == 2 and node.arguments[1]):
            yield text_of(node.arguments[0]), default
    elif isinstance(node, b.Operation) and node.operator in ("or", "??"):
        first = node.operands[0]
        yield next(strings_in(first), None) or last_name(b.chain(first)), node.operands[-1]


def _options(value: b.Node) -> list[b.Node]:
    """The constants that it may come to."""
    if isinstance(value, b.Operation) and value.operator in ("or", "??"):
        return [value.operands[-1]]
    if isinstance(value, b.Choice):
        return [value.then, value.otherwise]
    if isinstance(value, b.Call) and last_name(b.chain(value.callee)) in table("placeholder-key")["lookups"]:
        return [*value.arguments[-1:], *filter(None, [value.keyword("default")])]
    return [value]


def _compared(node: b.Node) -> Iterator[str]:
    """Text that the code tests for, directly or through a list or a constant that is named for it."""
    if isinstance(node, b.Operation) and node.operator in ("==", "!=", "in", "not in"):
        yield from filter(None, map(text_of, node.operands))
    elif isinstance(node, b.Items):
        yield from filter(None, map(text_of, node.items))
    elif isinstance(node, b.Call) and last_name(b.chain(node.callee)) in table("placeholder-key")["tests"]:
        yield from strings_in(node.arguments)
    elif isinstance(node, b.Assign) and {"placeholder", "example"} & {
        w for t in node.targets for w in words_of(b.chain(t))
    }:
        yield from strings_in(node.value)


@rule("placeholder-key", "warning", whole_tree=True)
def placeholder_key(harness: Harness) -> Iterator[Hit]:
    """An example key, such as `your_api_key_here`, would be sent as if it were real.

    The key is either a value or a default in the code, or is set in a `.env` file or its template while the code
    reads that variable. A plain scan looks only at the `.env` files. It is a note in code that is a template.

    Why it matters: the key is not empty, so a check for a missing key passes, and the user gets an obscure 401.

    What to do: leave the value empty, and stop with a clear message when it is.

    Not flagged: examples that the code tests for, help text, and stand-ins for servers that need no key (`EMPTY`).
    """
    analysis, idioms = harness.analysis, table("placeholder-key")
    checked = {mark.detail for _, mark in analysis.marks(_CHECKED)}

    def is_caught(example: str) -> bool:
        return any(text in example.lower() for text in checked)

    remedy = "Leave it empty, and stop with a clear message when no key is set."
    used = {(routine.path, mark.line): mark for routine, mark in analysis.marks(_USED)}
    hits = []
    for (path, line), mark in sorted(used.items()):
        if not is_caught(mark.detail):
            is_shown = not set(words_of(posixpath.basename(path))).isdisjoint(idioms["to-copy"])
            message = f"{mark.values[0]} can be an example key, which is sent as real"
            hits.append(Hit(path, line, message, remedy, severity="note" if is_shown else None))
    yield from joined(analysis, "placeholder-key", hits, "is one too")
    examples = [found for found in _examples_in_env_files(analysis) if not is_caught(found[3])]
    readers = _readers(analysis, {name for _, _, name, _ in examples})
    for path, line, name, _ in examples:
        if name in readers:
            message = f"{name} is set to an example, and the code reads it unchecked"
            yield Hit(path, line, message, remedy, tuple(readers[name]), subject=f"{path}: {name}")


def _examples_in_env_files(analysis: Analysis) -> Iterator[tuple[str, int, str, str]]:
    is_env_file = pattern(table("placeholder-key")["env-files"]).fullmatch
    for path in analysis.tree.files:
        if "env" in path and is_env_file(posixpath.basename(path)):
            for line, text in enumerate((analysis.tree.read_text(path) or "").splitlines(), 1):
                if (
                    (found := pattern(_ASSIGNMENT).match(text))
                    and _is_secret(found[1])
                    and _is_example(found[2].strip())
                ):
                    yield path, line, found[1], found[2].strip()


def _readers(analysis: Analysis, names: set[str]) -> dict[str, list[Site]]:
    readers: dict[str, list[Site]] = {}
    for path in analysis.facts if names else ():
        text = analysis.tree.read_text(path) or ""
        for name in (name for name in names if name in text):
            for found in pattern(rf"""(?m)^[^#\n]*?(?:["']{name}["']|\benv\.{name}\b)""").finditer(text):
                site = Site(path, line_at(text, found.start()), "", f"reads {name}")
                readers.setdefault(name, []).append(site)
    return readers
