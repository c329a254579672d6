"""The one pass over a file."""

import hashlib
import re

import tree_sitter
from msgspec.structs import replace

from archscan.extract.decode import blanked_in, count_code_lines, count_lines, decode_source
from archscan.extract.front_end import front_end_for, outline_query
from archscan.extract.languages import Language
from archscan.extract.nesting import never_closed, too_deep
from archscan.extract.outline import Outline
from archscan.extract.parsed import InspectedFile, grammar_reference, parse
from archscan.extract.parsing import ParseTimeout
from archscan.extract.syntax import Nesting
from archscan.model.data import load_toml
from archscan.model.evidence import Problem
from archscan.model.facts import COMPUTED, FileFacts
from archscan.model.settings import Settings
from archscan.model.text import line_at

_OPENING_COMMENTS = re.compile(rb"(?:\s*(?:(?:#|//)[^\n]*|/\*.*?\*/))*(?:\s*r?(\"\"\"|''').*?\1)?", re.DOTALL)
# A bundler's small chunks have no long line, but end or start with a statement squeezed against its neighbour.
_SQUEEZED_EXPORT = re.compile(rb"[;}]export\{[\w$ ,]+\};?\s*(?://# sourceMappingURL=\S+\s*)?\Z")
_SQUEEZED_IMPORT = re.compile(rb'import(?:\{[\w$ ,]+\}from)?"\./[^"\n]+-[\w-]{8}\.js";(?:\S|\s*\Z)')
# What tsc, Babel, esbuild and webpack put at the start and the end of their output.
_COMPILED_OPENING = re.compile(
    rb'^(?:Object\.defineProperty\(exports, "__esModule"|var __defProp = Object\.|/\*{6}/ )', re.MULTILINE
)
_SOURCE_MAP = re.compile(rb"//# sourceMappingURL=\S+\Z")
# esbuild, Bun and Rolldown put the path of each source file above its code.
_BUNDLED_PART = re.compile(rb"\n//(?:#region)? ([\w@./+-]+\.[cm]?[jt]sx?)(?=\n)")
_MINIFIED_LINE = 500  # Bytes. A file is minified if lines this long hold most of it, and are code rather than text.


def outline_file(path: str, content: bytes, language: Language, settings: Settings) -> InspectedFile | FileFacts:
    """The file ready for its inspectors, or all the facts of one that is not parsed."""
    source, encoding_fault = decode_source(content, coding_cookie=language.coding_cookie)
    digest, left_out = hashlib.sha256(content).hexdigest(), _content_reason(source, language)
    counted = FileFacts(path, language.name, digest, count_lines(source), count_code_lines(source), left_out=left_out)
    if counted.left_out:
        return counted
    if refusal := _refusal(source, language, settings):
        return replace(counted, problems=(Problem(path, refusal),))

    front = front_end_for(language, source)
    try:
        root = parse(front, path)
    except ParseTimeout as error:
        return replace(counted, problems=(Problem(path, f"{error}; not parsed"),))
    query = outline_query(language.name, grammar_reference(front, path))
    captures = tree_sitter.QueryCursor(query).captures(root)
    front.refine(root, captures)
    tests = [] if settings.include_tests else captures.pop("test", [])
    if tests:
        in_test = Nesting(tests).around
        captures = {name: [node for node in nodes if not in_test(node.start_byte)] for name, nodes in captures.items()}
    not_code = [node.byte_range for node in (*captures.get("comment", ()), *tests)]
    code = blanked_in(source, not_code + front.masked_comments(root))
    outline = Outline(front, root, captures, code)
    faults = (encoding_fault, front.syntax_fault(root, captures))
    imports = sorted(front.imports(captures), key=lambda found: (found.line, found.module, found.name or ""))
    facts = replace(
        counted,
        loc=outline.loc,
        imports=tuple(found for found in imports if found.name != COMPUTED),
        computed_imports=tuple(found for found in imports if found.name == COMPUTED),
        functions=outline.functions(),
        classes=outline.classes(),
        bodies=outline.bodies(),
        problems=tuple(Problem(path, fault) for fault in faults if fault),
    )
    return InspectedFile(facts, front, root, code, outline.catches(captures.get("handler", ())))


def _refusal(source: bytes, language: Language, settings: Settings) -> str | None:
    if b"\0" in source:
        line = line_at(source, source.index(0))
        return f"NUL byte at line {line} (binary, or UTF-16 with no byte order mark); not parsed"
    if deep := too_deep(source, settings.limits.max_nesting):
        return f"brackets nest over {settings.limits.max_nesting} deep at line {deep} (limits.max-nesting); not parsed"
    if language.rereads_open_comments and (opened := never_closed(source)):
        return f"comments opened with /* from line {opened} on are never closed; not parsed"
    return None


def _says_generated(header: str) -> bool:
    phrases, flags = load_toml("graphs", "tree.toml")["generated"], re.IGNORECASE | re.MULTILINE | re.VERBOSE
    claims = list(re.finditer(phrases["claim"], header, flags))
    is_automatic = any(claim["auto"] or claim["automatically"] for claim in claims)
    return is_automatic or bool(claims and re.search(phrases["warning"], header, flags))


def _content_reason(source: bytes, language: Language) -> str | None:
    opening = _OPENING_COMMENTS.match(source, 0, 4000)
    if opening and b"generated" in opening[0].lower():
        # A docstring may describe a generator, so only its first line can speak for the file itself.
        comments = opening[0]
        if opening[1]:
            comments = comments[: opening.start(1)] + b"\n" + comments[opening.end(1) :].strip().split(b"\n")[0]
        if _says_generated(comments.decode("utf-8", "replace")):
            return "generated"
    if language.may_be_minified:
        if _is_squeezed(source):
            return "minified"
        if _COMPILED_OPENING.search(source, 0, 2000) or _SOURCE_MAP.match(source.rstrip().rpartition(b"\n")[2]):
            return "generated"
        parts = set(_BUNDLED_PART.findall(b"\n" + source))
        if len(parts) > 1 and any(b"node_modules/" in part or part.endswith((b".ts", b".tsx")) for part in parts):
            return "generated"
    return None


def _is_squeezed(source: bytes) -> bool:
    if _SQUEEZED_EXPORT.search(source[-2000:]) or _SQUEEZED_IMPORT.match(source):
        return True
    long_lines = [line for line in source.split(b"\n") if len(line) > _MINIFIED_LINE]
    return sum(map(len, filter(_is_dense_code, long_lines))) * 2 > len(source)


def _is_dense_code(line: bytes) -> bool:
    """Prose has more spaces, and an encoded blob has no punctuation."""
    return line.count(b" ") * 9 < len(line) < sum(map(line.count, b"(;,")) * 200
