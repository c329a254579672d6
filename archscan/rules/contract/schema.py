"""What a profile file may hold, and how it is read."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import msgspec

from archscan.model.data import data_path
from archscan.model.errors import UsageError, suggestion
from archscan.model.record import Record

Word = Annotated[str, msgspec.Meta(pattern=r"\S")]
Words = tuple[Word, ...]
SomeWords = Annotated[Words, msgspec.Meta(min_length=1)]


class Section(Record, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """A table of the file."""


class FileTest(Section, frozen=True):
    path: Word
    not_empty: bool = False
    contains: str = ""


class RequiredFile(Section, frozen=True):
    any_of: Annotated[tuple[FileTest, ...], msgspec.Meta(min_length=1)]
    gated: bool = True
    executable: bool = False
    shell: bool = False


class Compile(Section, frozen=True):
    skip_paths_with: Words = ()
    not_gated: Words = ()


class ConsoleScript(Section, frozen=True):
    name: Word
    installer: Word
    absent_programs: Words = ()


class Session(Section, frozen=True):
    factory: Word
    modules: SomeWords
    methods: Words = ()
    attributes: Words = ()
    lists: Words = ()
    environment: dict[str, str] = {}
    spec_keywords: Words = ()
    spec_members: Words = ()


class Commands(Section, frozen=True):
    required: tuple[Annotated[str, msgspec.Meta(pattern=r"^[^\s|/][^\s|]*(\|[^\s|/][^\s|]*)*$")], ...]
    not_gated: Words = ()
    skip: Words = ()
    handler_prefix: str = ""


class Phrase(Section, frozen=True):
    pattern: Word
    instead: str = ""
    honest: str = ""

    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern.replace(" ", r"\s+"), re.IGNORECASE)


class Stubs(Section, frozen=True):
    phrases: tuple[Phrase, ...]
    skip: Words = ()


class Packaging(Section, frozen=True):
    skip: Words = ()
    max_mib: Annotated[int, msgspec.Meta(gt=0)] | None = None


class Standalone(Section, frozen=True):
    script: Word
    entry: Word


class Mentions(Section, frozen=True):
    what: Word
    words: SomeWords
    form: Literal["text", "flag", "variable", "subcommand", "name"] = "text"
    also_in: Words = ()


class HardCoded(Section, frozen=True):
    what: Word
    pattern: Word
    remedy: str = ""

    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


class Profile(Section, frozen=True):
    title: Word
    python: Annotated[str, msgspec.Meta(pattern=r"^3\.\d{1,2}$")] = "3.12"
    source_folder: str = ""
    unknown: Words = ()
    files: tuple[RequiredFile, ...] = ()
    compile: Compile | None = None
    console_script: ConsoleScript | None = None
    session: Session | None = None
    commands: Commands | None = None
    stubs: Stubs | None = None
    packaging: Packaging | None = None
    standalone: Standalone | None = None
    mentions: tuple[Mentions, ...] = ()
    hard_coded: tuple[HardCoded, ...] = ()


_REMEDY = "docs/lint.md lists each key."


def built_in_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(data_path("metrics", "profiles").glob("*.toml"))}


def load_profile(name: str) -> Profile:
    """`name` is a built-in profile or the path of a file."""
    known = built_in_profiles()
    if name not in known and not os.path.lexists(name) and not re.search(r"[./\\]", name):
        hint = suggestion(name, known, f"The built-in profiles are {', '.join(known)}.")
        raise UsageError(f"unknown profile {name!r}. {hint} Your own is given as the path of a TOML file.")
    try:
        content = known.get(name, Path(name)).read_bytes()
        text = content.decode(json.detect_encoding(content))
        profile = msgspec.convert(tomllib.loads(text), Profile)
    except OSError as error:
        raise UsageError(f"{name}: the profile cannot be read ({error.strerror}). Check the path.") from error
    except msgspec.ValidationError as error:
        raise UsageError(f"{name}: not a valid profile: {_explained(error)}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name}: the profile is not valid TOML ({error}). Correct it, and save as UTF-8.") from error
    if fault := next(_faults(profile), None):
        raise UsageError(f"{name}: not a valid profile: {fault}. {_REMEDY}")
    return profile


def _explained(error: msgspec.ValidationError) -> str:
    fault, _, place = str(error).partition(" - at `$.")
    where = f" in {place.rstrip('`')}" if place else ""
    if unknown := re.search(r"unknown field `(.*)`", fault, re.DOTALL):
        keys = {key for section in Section.__subclasses__() for key in section.__struct_encode_fields__}
        return f"unknown key {unknown[1]!r}{where}. {suggestion(unknown[1], keys - {unknown[1]}, _REMEDY)}"
    return f"{fault[:1].lower()}{fault[1:]}{where}. {_REMEDY}"


def _faults(profile: Profile) -> Iterator[str]:
    if profile == Profile(title=profile.title, python=profile.python, source_folder=profile.source_folder):
        yield "it asks for no check"
    patterns: list[Phrase | HardCoded] = [*(profile.stubs.phrases if profile.stubs else ()), *profile.hard_coded]
    for entry in patterns:
        try:
            if entry.compiled().search(""):
                yield f"the pattern {entry.pattern!r} matches every line"
        except (re.error, RecursionError, OverflowError) as error:
            yield f"the pattern {entry.pattern!r} is not a regular expression ({error})"
    for path in _paths(profile):
        if "\0" in path or PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
            yield f"the path {path!r} is not inside the candidate"


def _paths(profile: Profile) -> Iterator[str]:
    yield profile.source_folder
    yield from (test.path for required in profile.files for test in required.any_of)
    yield from (path for mentions in profile.mentions for path in mentions.also_in)
    if profile.compile:
        yield from profile.compile.not_gated
    if profile.console_script:
        yield profile.console_script.installer
    if profile.standalone:
        yield from (profile.standalone.script, profile.standalone.entry)
