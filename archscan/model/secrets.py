"""Masks secrets in text that comes from a scanned tree, since reports are shared and end up in CI logs."""

import re
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from archscan.model.record import Record
from archscan.model.scan import Edge, Excerpt, FunctionScore, Module

Value = TypeVar("Value")
MASK = "***"
_SHORTEST = 4  # Anything shorter is a separator or a flag.
_LONGEST_VALUE = 5000  # Ends a value whose bracket is never closed, as in a comment.
_ONLY_NAMES = (Edge, FunctionScore, Module)
_PROSE = frozenset({"why", "message", "remedy", "reason", "source", "subject", "skips", "notes"})

# A name ends in one of these words. A few may be followed by another, as in API_KEY_PROD, unless that is no secret.
_SECRET_WORD = r"""(?: (?i: (?:password|secret|api_?key) _
        (?!(?:path|file|dir|env|var|name|url|prompt|header|pattern|re|field|label|message)s?\b) [a-z]{1,20}\b
    | pass(?:word|wd|phrase)s? | secrets? | credentials? | authorization | token | cookie
    | (?:api|access|secret|private|signing|encryption|master|license|auth)[-_]?keys? )
    | (?<![A-Za-z])(?i:pass|pwd?|auth) | (?<![A-Z])KEY ) (?:_?\d+)?"""
_HINT = "pass|pw|secret|credential|auth|token|cookie|key"  # In lower case, which is quick to search for.
_KEY_PREFIX = r"sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xai-|pplx-|tvly-|nvapi-|AIza|A[KS]IA"
_RANDOM = r"(?=(?:[A-Za-z+/]{0,60}+\d++){3})"  # Digits all through it.
_PRIVATE_KEY = r"(?P<kept>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)(?=(?s:.{0,200}?)[\w+/]{40})(?:[^-]|-(?!--))*"
# Secrets within one line, each with a quick test for it. The group `kept` stays, and the rest of the match is masked.
_SHAPES = {
    rf"\b(?P<kept>{_KEY_PREFIX})[\w-]{{16,}}": _KEY_PREFIX.replace("[sr]k", "k"),
    r"\b(?P<kept>(?:hf|gsk|npm|r8)_)[A-Za-z0-9]{24,}": "_[A-Za-z0-9]{24}",
    r"(?<![\w-])(?P<kept>eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*": "eyJ",
    r"\b(?P<kept>[Bb]earer +)(?![A-Z]?[a-z]{1,14}\b(?![-.]\w))[\w.~+/=-]{6,}": "earer ",
    r"\b(?P<kept>Basic +)(?=[A-Za-z+/]*[\d=])[A-Za-z0-9+/]{8,}=*": "Basic ",
    r"""(?P<kept>://(?:[^\s/:@"'`]*:|(?=[\w.~-]{16,}@)))(?![{$%])[^\s/"'`]+(?=@)""": "://",
    r"(?P<kept>[?&](?:key|sig|signature)=)[\w.~+/%-]{8,}": "[?&][ks]",
    # Without quotes of its own: in a .env file, a command line, a query string or escaped JSON.
    rf"""(?x)(?P<kept>(?:^(?:export[ ]+)?[A-Z\d_]*?|(?:[?&]|\B--)[\w-]{{0,40}}?){_SECRET_WORD}=)
        (?![{{$%])[^\s"'`&()\[\]]{{4,}}+(?![("'`\[])""": r"=[^\s=]{4}",
    rf"""(?x)(?P<kept>{_SECRET_WORD}\\":[ ]*\\")[^\\"]+""": r'\\":',
    # A key of any other provider.
    rf"(?<![A-Za-z0-9+/])(?P<kept>){_RANDOM}(?=[a-z\d+/]*[A-Z])[A-Za-z0-9+/]{{40,}}": r"\d[A-Za-z+/]+\d",
    rf"(?<![A-Za-z0-9])(?P<kept>){_RANDOM}[A-Za-z0-9]{{28,}}": r"\d[A-Za-z]+\d",
}
_SHORT_LITERAL = r"""(?<![\w\\]) [rRbBuUfF]{0,2} (?P<quote>["'`]) (?P<line>(?:\\(?s:.)|(?!(?P=quote))[^\\\n])*+)
    (?P=quote)"""
_VALUE_PARTS = rf"""(?x) [rRbBuUfF]{{0,2}} (?P<long>\"{{3}}|'{{3}}|`) (?P<lines>(?s:.*?)) (?P=long) | {_SHORT_LITERAL}
    | (?P<opens>[(\[{{]) | (?P<closes>[)\]}}]) | [,;] | (?<![\\+])\n"""
# What leads from a name to its value: an assignment with any type, a comparison or a fallback.
_GIVES = r"""(?: [\])]? [ \t]* (?: :[ \t]*[\w&][\w .|&\[\]]{0,60} | string[ ] )? (?: :=|[=!]?=={0,2}|\?\?|\|\||\bor\b )
    (?!>) \s* | [ \t]*:(?: \s*(?=["'`]) )? )"""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def masked(text: str) -> str:
    """Each line keeps its number."""
    text = _without_named_values(_compiled(_PRIVATE_KEY).sub(_masked_match, text))
    for shape, hint in _SHAPES.items():
        pieces, done = [], 0
        while line := _next_line(hint, text, done):
            pieces += [text[done : line.start], _compiled(shape).sub(_masked_match, text[line])]
            done = line.stop
        text = "".join(pieces) + text[done:]
    return text


def masked_prose(value: Value, *, is_prose: bool = False) -> Value:
    """A record with secrets masked in each excerpt and each message, since any message may quote the source."""
    found: Any = value
    if isinstance(value, str) and is_prose:
        found = _masked_message(value)
    elif isinstance(value, Excerpt):
        found = replace(value, lines=tuple(masked("\n".join(value.lines)).split("\n")))
    elif isinstance(value, Record) and not isinstance(value, _ONLY_NAMES):
        fields = {name: getattr(value, name) for name in value.__struct_fields__}
        found = replace(value, **{name: masked_prose(part, is_prose=name in _PROSE) for name, part in fields.items()})
    elif isinstance(value, tuple):
        found = tuple(masked_prose(part, is_prose=is_prose) for part in value)
    elif isinstance(value, dict):
        found = {key: masked_prose(part) for key, part in value.items()}
    return cast(Value, found)


_masked_message = lru_cache(maxsize=1024)(masked)  # Most evidence repeats a few sentences.


def _blanked(secret: str) -> str:
    return "\n".join(MASK if line.strip() else line for line in secret.split("\n"))


def _masked_match(found: re.Match[str]) -> str:
    return found["kept"] + _blanked(found[0][len(found["kept"]) :])


def _next_line(hint: str, text: str, start: int) -> slice | None:
    """The part from `start` on of the next line that matches."""
    if (found := _compiled(hint).search(text, start)) is None:
        return None
    return slice(text.rfind("\n", start, found.start()) + 1 or start, text.find("\n", found.end()) + 1 or len(text))


def _is_secret_name(text: str) -> bool:
    return len(text) < 80 and _compiled(rf"(?x)[\w.-]*?{_SECRET_WORD}").fullmatch(text) is not None


def _without_named_values(text: str) -> str:
    """Masks the strings that are given to a name such as `password`, also within strings and comments."""
    lowered = text.encode("ascii", "replace").decode().lower()  # Keeps each offset.
    pieces, done = [], 0
    while line := _next_line(_HINT, lowered, done):
        search = _compiled(rf"(?x){_SHORT_LITERAL} | {_SECRET_WORD}").search
        while found := search(text, max(done, line.start), line.stop):
            gives: str | None = _GIVES
            if found["quote"]:
                pieces += [text[done : found.start("line")], _without_named_values(found["line"])]
                done = found.end("line")
                # The name may itself be a string: a table's key, or a variable that is read with a default.
                is_argument = text[max(0, found.start() - 80) : found.start()].rstrip().endswith("(")
                gives = _GIVES + r"|,\s*" * is_argument if _is_secret_name(found["line"]) else None
            given = _compiled(f"(?x){gives}").match(text, found.end()) if gives else None
            value, end = _masked_value(text, given.end()) if given else ("", found.end())
            pieces += [text[done : (given or found).end()], value]
            done = end
        pieces.append(text[done : line.stop])
        done = max(done, line.stop)
    return "".join(pieces) + text[done:]


def _masked_value(text: str, start: int) -> tuple[str, int]:
    """The expression at `start` without its strings, and where it ends. The key of a lookup stays."""
    pieces: list[str] = []
    done, depth = start, 0
    tokens = _compiled(_VALUE_PARTS)
    for token in tokens.finditer(text, start):
        depth += bool(token["opens"]) - bool(token["closes"])
        if depth < 0 or (depth == 0 and token[0] in ",;\n") or token.start() > start + _LONGEST_VALUE:
            return "".join(pieces) + text[done : token.start()], token.start()
        first, last = token.span("lines" if token["long"] else "line")
        if last - first >= _SHORTEST and not _is_key(text[max(0, first - 30) : token.start()], text[first:last]):
            pieces += [text[done:first], _blanked(text[first:last])]
            done = last
    return "".join(pieces) + text[done:], len(text)


def _is_key(before: str, string: str) -> bool:
    is_variable = string.isupper() and "_" in string and _is_secret_name(string)
    return is_variable or _compiled(r"(?i)(\w\[|(get|env|var|pop)\(\s*)$").search(before) is not None
