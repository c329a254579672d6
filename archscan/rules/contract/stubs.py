"""The gate's scan for stub phrases, and which of its hits are false alarms."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from archscan.extract.discover import BUILD_OUTPUT, output_folder_of, spelled_out
from archscan.extract.python.nodes import decorators_of, docstring_of
from archscan.extract.syntax import enclosing
from archscan.model.findings import Finding
from archscan.rules.contract.candidate import Candidate, finding
from archscan.rules.contract.schema import Phrase, Stubs
from archscan.rules.python.strict import syntax_tree

_PROMPT_NAME = re.compile(rb"(?i)prompt|instruction|system|template|description")


def stub_phrases(candidate: Candidate, wanted: Stubs) -> Iterator[Finding]:
    patterns = [(phrase, phrase.compiled()) for phrase in wanted.phrases]
    strays: dict[str, list[tuple[str, int, str]]] = {}
    for path in candidate.python_files(wanted.skip):
        text = candidate.text(path)
        present = [(phrase, pattern) for phrase, pattern in patterns if pattern.search(text) or "^" in phrase.pattern]
        root = None
        for row, line in enumerate(text.split("\n") if present else ()):
            hits = ((phrase, found) for phrase, pattern in present if (found := pattern.search(line)))
            if line.strip().startswith("#") or (hit := next(hits, None)) is None:
                continue
            phrase, found = hit
            if folder := _stray_folder(candidate, path):
                strays.setdefault(folder, []).append((path, row + 1, found[0]))
                continue
            root = root or syntax_tree(text.encode())
            point = (row, len(line[: found.start()].encode()))
            node = root.descendant_for_point_range(point, (row, point[1] + 1)) or root
            verdict, remedy = _diagnosis(candidate, path, node, phrase)
            message = f"the gate rejects the phrase `{found[0]}`{verdict}"
            yield finding("stub-phrase", "error", path, row + 1, message, remedy)
    for folder, ((path, line_number, words), *rest) in strays.items():
        more = f" and {len(rest):,} more lines" if rest else ""
        message = f"the gate rejects the phrase `{words}`{more} in {folder}/: a false alarm, as that is not your source"
        yield finding("stub-phrase", "error", path, line_number, message, f"Delete {folder}/ before submitting.")


def _stray_folder(candidate: Candidate, path: str) -> str | None:
    """The environment or build copy that holds the file: deleting it cures all its hits at once."""
    tree, shown = candidate.analysis.tree, spelled_out(path)
    if shown in tree.files:
        return output_folder_of(shown) if tree.files[shown].left_out == BUILD_OUTPUT else None
    return next((skipped.path for skipped in tree.skipped if shown.startswith(skipped.path + "/")), None)


def _diagnosis(candidate: Candidate, path: str, node: Node, phrase: Phrase) -> tuple[str, str]:
    reword = f"Reword it, as in `{phrase.instead}`." if phrase.instead else "Reword it."
    if alarm := _false_alarm(candidate, path, node):
        return f" in {alarm[0]}: a false alarm, which still blocks the build", alarm[1] or reword
    if phrase.honest:
        return f": a false alarm if this is {phrase.honest}", f"{reword} If it is canned, do the work instead."
    if enclosing(node, {"string"}):
        return "", f"Finish the feature. If it is finished, this is a false alarm. {reword}"
    return "", "Implement it, or delete it if nothing needs it."


def _false_alarm(candidate: Candidate, path: str, node: Node) -> tuple[str, str] | None:
    """Where the phrase stands if that shows it to be no stub, and a better remedy than rewording, if there is one."""
    if re.fullmatch(r"test_.*|.*_test\.py|conftest\.py", posixpath.basename(path)):
        return "a test file", "Move the file into a folder that the gate skips, such as tests/."
    if node.type == "comment":
        return "a trailing comment", "Move the comment to a line of its own, which the gate skips."
    statement = enclosing(node, {"expression_statement"})
    if statement and docstring_of(statement.parent, candidate.text(path).encode()) == statement:
        return "a docstring", ""
    if enclosing(node, {"raise_statement"}):
        abstract = _is_abstract(candidate, path, enclosing(node, {"function_definition"}))
        return ("an abstract method", "Mark it `@abstractmethod`, with `...` as its body.") if abstract else None
    if string := enclosing(node, {"string"}):
        return ("prompt text", "") if _is_prompt(string) else None
    if node.parent and node.parent.type == "attribute" and node.text == b"NOT_IMPLEMENTED":
        return "a status constant", "Write its number instead, such as `HTTPStatus(501)`."
    call = enclosing(node, {"call"})
    if call and (call.children[0].text or b"").endswith((b"suppress", b"isinstance")):
        return "a test for the exception", "Name its base class, `RuntimeError`."
    handler = enclosing(node, {"except_clause"})
    if handler and node.end_byte <= handler.children[-1].start_byte:
        return "an `except` clause", "Catch its base class, `RuntimeError`."
    return None


def _is_prompt(string: Node) -> bool:
    holders = (enclosing(string, {kind}) for kind in ("assignment", "keyword_argument", "pair"))
    return any(holder and _PROMPT_NAME.search(holder.children[0].text or b"") for holder in holders)


def _is_abstract(candidate: Candidate, path: str, function: Node | None) -> bool:
    if function is None:
        return False
    if any(b"abstract" in (decorator.text or b"") for decorator in decorators_of(function)):
        return True
    for routine in candidate.analysis.symbols.routines.get(spelled_out(path), ()):
        owner = routine.owner
        if owner and routine.outline.line <= function.start_point[0] + 1 <= routine.outline.end_line:
            return owner.outline.is_interface or any(routine.name in kind.methods for kind in owner.descendants())
    return False
