"""What a specification requires and its gate does not check."""

import re
from collections.abc import Iterator

from archscan.extract.discover import spelled_out
from archscan.model.findings import Finding
from archscan.model.text import line_at
from archscan.rules.contract.candidate import Candidate, finding
from archscan.rules.contract.schema import HardCoded, Mentions, Standalone


def mentions(candidate: Candidate, wanted: Mentions) -> Iterator[Finding]:
    code = "\n".join([*map(candidate.code, candidate.modules), *map(candidate.script, wanted.also_in)])
    spellings = [entry.split("|") for entry in wanted.words]
    if absent := [words[0] for words in spellings if not any(_is_mentioned(w, wanted.form, code) for w in words)]:
        message = f"the spec requires {wanted.what} that no code mentions: {', '.join(absent)}"
        place = next(filter(candidate.is_file, wanted.also_in), candidate.anchor)
        remedy = "Add them: the gate passes without, but scoring uses them."
        yield finding("spec", "warning", place, 1, message, remedy, subject=wanted.what)


def _is_mentioned(word: str, form: str, code: str) -> bool:
    escaped = re.escape(word)
    if form == "flag":
        patterns = [rf"{escaped}(?<![\w-]{escaped})(?![\w-])"]
        if word.startswith("--"):
            # Flags made in a loop, or from a function's parameters.
            patterns.append(rf"[\"']{re.escape(word[2:])}[\"']" if re.search(r"[\"']--(\{|[\"'] *\+)", code) else "")
            parameter = re.escape(word[2:].replace("-", "_"))
            patterns.append(rf"\b{parameter}\s*:" if re.search(r"import (typer|fire)|from typer", code) else "")
    elif form == "variable":
        parts = word.split("_")
        splits = [("_".join(parts[:count]), "_".join(parts[count:])) for count in range(1, len(parts))]
        built = (
            re.search(rf"[\"']{re.escape(prefix)}_[\"'{{%]", code) and re.search(rf"(?i)\b{re.escape(rest)}\b", code)
            for prefix, rest in splits
        )
        return word in code or any(built)
    elif form == "name":
        # In quotes or as a definition, in any of the usual styles of joining words.
        name, code = "[-_ ]?".join(map(re.escape, re.split("[-_]", word.lower()))), code.lower()
        placed = rf"[\"']{name}[\"']|\b(def|class) (\w*_)?{name}(_?tool)?\b|[(,]\s*{name}\s*[:=,)]"
        return bool(re.search(name, code) and re.search(placed, code))  # The first is far quicker.
    elif form == "subcommand":
        spelled = (re.escape(part).replace(r"\-", "[-_]") for part in word.split())
        return word in code or all(re.search(rf"[\"']{part}[\"']|def (\w*_)?{part}(_\w*)?\(", code) for part in spelled)
    else:
        patterns = [escaped.replace('"', "[\"']")]
    return any(re.search(pattern, code) for pattern in patterns if pattern)


def hard_coded(candidate: Candidate, wanted: HardCoded) -> Iterator[Finding]:
    pattern = wanted.compiled()
    for path in candidate.modules:
        code = candidate.code(path)
        for line in sorted({line_at(code, found.start()) for found in pattern.finditer(code)}):
            # The match is not quoted, since it may be a secret.
            yield finding("spec", "warning", path, line, f"the spec forbids a hard-coded {wanted.what}", wanted.remedy)


def standalone(candidate: Candidate, wanted: Standalone) -> Iterator[Finding]:
    """The entry file must find the sources with nothing installed and no PYTHONPATH."""
    script, entry = candidate.script(wanted.script), candidate.code(wanted.entry)
    prepares = re.search(r"PYTHONPATH|\binstall\b", script) or re.search(r"sys\.path|addsitedir|import path\b", entry)
    if not candidate.source_root or wanted.entry not in script or prepares:
        return
    for imported, resolution in candidate.analysis.imports.of_file.get(spelled_out(wanted.entry), ()):
        if resolution.files and not any(path.startswith(candidate.source_root) for path in resolution.files):
            return  # A module beside the entry file may set up the search path.
        by_folder = f"{imported.module.replace('.', '/')}/".startswith(candidate.source_root)
        if resolution.files and imported.kind != "type" and not imported.guarded and not by_folder:
            message = (
                f"{imported.module} lies in {candidate.source_root}, which is not on the search path, "
                f"and the spec starts {wanted.script} with nothing installed"
            )
            remedy = f"Put {candidate.source_root} on `sys.path` before this import."
            yield finding("spec", "warning", wanted.entry, imported.line, message, remedy)
            return
