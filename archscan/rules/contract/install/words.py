"""Expands a shell's words, and decides its tests."""

import fnmatch
import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from archscan.rules.contract.install.state import HOLE, Refused, Shell
from archscan.rules.contract.machine import HOME

Substitute = Callable[[Node], str]  # Gives the output of a `$(...)`.
_TEST_PARTS = ("test_command", "unary_expression", "binary_expression")


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


class Words:
    def __init__(self, shell: Shell, substitute: Substitute) -> None:
        self._shell = shell
        self._substitute = substitute

    def fields(self, node: Node) -> list[str]:
        """The arguments that a word turns into."""
        if listed := re.fullmatch(r'"\$(?:(@)|\{(\w+)\[@\]\})"', text_of(node)):
            return self._shell.variables.get(listed[1] or listed[2], [])
        if node.type == "array":
            return [field for part in node.named_children for field in self.fields(part)]
        is_bare = node.type in ("simple_expansion", "expansion", "command_substitution")
        words = self.text(node).split() if is_bare else [self.text(node)]
        is_quoted = node.type in ("string", "raw_string")
        return words if is_quoted else [found for word in words for found in self._shell.matching(word)]

    def text(self, node: Node) -> str:
        raw = text_of(node)
        match node.type:
            case "raw_string":
                return raw[1:-1]
            case "word" | "number" | "extglob_pattern" | "regex":
                return HOLE if re.search(r"\{.*,", raw) else re.sub(r"\\(.)", r"\1", re.sub(r"^~(?=/|$)", HOME, raw))
            case "string" | "concatenation" | "command_name" | "heredoc_body":
                pieces, at = [], node.start_byte
                for part in node.named_children:
                    if not part.type.endswith("_content"):
                        gap = (node.text or b"")[at - node.start_byte : part.start_byte - node.start_byte]
                        pieces += [gap.decode("utf-8", "replace"), self.text(part)]
                        at = part.end_byte
                whole = "".join(pieces) + (node.text or b"")[at - node.start_byte :].decode("utf-8", "replace")
                return re.sub(r'\\(["$\\])', r"\1", whole.strip()[1:-1]) if node.type == "string" else whole
            case "simple_expansion" | "expansion":
                return self._parameter(node, raw.strip())
            case "command_substitution":
                return self._substitute(node)
        return HOLE

    def _parameter(self, node: Node, raw: str) -> str:
        shell = self._shell
        found = re.fullmatch(r"\$\{?(\w+|[@*#?])(?:\[[0@*]\])?(:?[-=+]|%/\*|##\*/|%/)?(.*?)\}?", raw, re.DOTALL)
        if not found or (found[3] and not (found[2] or " ").endswith(("-", "=", "+"))):
            return HOLE
        name, operation, given = found[1], (found[2] or "").lstrip(":"), shell.variables.get("@", [])
        special = {"0": shell.script, "BASH_SOURCE": shell.script, "PWD": shell.folder, "#": str(len(given))}
        special |= {"?": "0" if shell.succeeded else "1", "@": " ".join(given), "*": " ".join(given)}
        special |= {str(number): word for number, word in enumerate(given, 1)}
        value = special.get(name, " ".join(shell.variables[name]) if name in shell.variables else None)
        if value is None and (name.startswith("BASH") or name in ("RANDOM", "LINENO", "SHELL", "LANG", "HOSTNAME")):
            return HOLE
        if operation in ("-", "=", "+"):
            if bool(value) != (operation == "+"):
                return value or ""
            value = "".join(map(self.text, node.named_children[1:]))
            shell.variables |= {name: [value]} if operation == "=" else {}
        elif value is None and "u" in shell.options and shell.machine.is_understood:
            raise Refused(f"${name} is not set, which ends a script under `set -u`", f"Write ${{{name}:-default}}.")
        value = value or ""
        head, slash, tail = value.rpartition("/")
        return {"%/*": head if slash else value, "##*/": tail, "%/": value.removesuffix("/")}.get(operation, value)

    def of_test(self, node: Node) -> Iterator[str]:
        for part in node.children:
            if part.type in _TEST_PARTS:
                yield from self.of_test(part)
            elif part.type not in ("[", "]", "[[", "]]"):
                yield self.text(part) if part.is_named and part.type != "test_operator" else text_of(part)


def holds(shell: Shell, words: list[str]) -> bool | None:
    for joiners, decides in ((("||", "-o"), True), (("&&", "-a"), False)):
        if at := next((index for index, word in enumerate(words) if word in joiners), 0):
            sides = holds(shell, words[:at]), holds(shell, words[at + 1 :])
            return decides if decides in sides else None if None in sides else not decides
    match words:
        case ["!", *rest]:
            return None if (verdict := holds(shell, rest)) is None else not verdict
        case ["-n" | "-z" as test, word]:
            return None if word == HOLE else bool(word) == (test == "-n")
        case ["-e" | "-f" | "-d" | "-r" | "-w" | "-s" | "-x" as test, word]:
            path = shell.path(word)
            if not (exists := bool(word) and shell.exists(path)) or test in ("-e", "-r", "-w", "-s"):
                return exists
            return shell.is_executable(path) if test == "-x" else shell.is_folder(path) == (test == "-d")
        case ["-L" | "-h", word] if HOLE not in word and shell.on_disk(shell.path(word)):
            return False
        case [left, "=" | "==" | "-eq" | "!=" | "-ne" as test, right] if HOLE not in left + right:
            return fnmatch.fnmatchcase(left, right) == (test in ("=", "==", "-eq"))
    return None
