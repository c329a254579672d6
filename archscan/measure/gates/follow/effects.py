"""Library calls that start a process, touch a file or judge a path."""

import re
from collections.abc import Sequence

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import PathUse, Thrown
from archscan.measure.gates.follow.machine import Keywords
from archscan.measure.gates.follow.members import Members
from archscan.measure.gates.vocabulary import calls, kinds_of, last_name, says, shown_call

COMMON_PATH = "?.commonpath()"
_COMMAND = "<command>"
WRITES = re.compile(r"[wax+]").search
WRITING_FLAG = re.compile(r"O_(WRONLY|RDWR|CREAT|APPEND|TRUNC)").search
RUNS_TEXT = frozenset({"-c", "-lc", "-ic", "/c", "-e", "-Command", "--eval"})


class Effects(Members):
    def library_effect(self, callee: v.Unknown, arguments: Sequence[v.Value], keywords: Keywords) -> bool:
        """Record what the call does, if it is one that acts on a process or a file."""
        name = callee.name
        kinds, method = kinds_of(name), last_name(name) if "." in name else ""
        given = [
            *arguments,
            *(value for key, value in keywords.items() if key in ("args", "file", "path", "src", "dst")),
        ]
        if "process" in kinds and "prepares_process" not in kinds:
            if method != "exec" or self.reach.exec_starts_process(self.frame.routine, name):
                self.act(
                    self.here(f"starts a process with {shown_call(name)}"),
                    "process",
                    _chooses_program(given),
                )
        elif "changes_path" in kinds or "changes_paths" in kinds:
            self._change(name, given[: 2 if "changes_paths" in kinds else 1])
        elif "opens" in kinds:
            self._open(name, given[:1], arguments[1] if len(arguments) > 1 else keywords.get("mode"))
        elif "makes_folder" in kinds:
            self.act(
                self.here(f"makes a folder with {shown_call(name)}"), "folder", bool(v.from_model([callee, *given[:1]]))
            )
        elif "reads_path" in kinds:
            self._use(name, given[:1])
        elif method == "open" and (callee.origin or "Path" in name or name.startswith("?")):
            self._open(name, [callee], arguments[0] if arguments else keywords.get("mode"), mode_is_certain=False)
        elif method in calls("changes_receiver") or (method == "replace" and len(arguments) == 1 and not keywords):
            self._change(name, [callee, *(arguments[:1] if method in ("rename", "replace") else ())])
        elif method in calls("reads_receiver") and callee.origin:
            self._use(name, [callee])
        else:
            return False
        return True

    def prepared_command(self, callee: v.Unknown, arguments: Sequence[v.Value]) -> v.Value | None:
        """Go and Rust build a command in one call and start it in another. Its origin says that the model chose it."""
        if "prepares_process" in kinds_of(callee.name):
            words = arguments[callee.name.endswith("Context") :]
            return v.Unknown(_COMMAND, "command" if _chooses_program(words) else None)
        if callee.name.rpartition(".")[0] != _COMMAND:
            return None
        if last_name(callee.name) in calls("starts_prepared"):
            self.act(self.here(f"starts a process with {last_name(callee.name)}"), "process", bool(callee.origin))
            return v.UNKNOWN
        return v.Unknown(_COMMAND, "command" if callee.origin or v.holds_command(arguments) else None)

    def _open(self, name: str, paths: Sequence[v.Value], mode: v.Value | None, *, mode_is_certain: bool = True) -> None:
        modes = list(v.leaves([mode])) if mode else []
        texts = [text for leaf in modes if (text := v.text_of(leaf)) is not None and len(text) < 5]
        vague = [leaf for leaf in modes if isinstance(leaf, v.Unknown)]
        flags_only_read = bool(vague) and all("O_" in leaf.name and not WRITING_FLAG(leaf.name) for leaf in vague)
        if any(map(WRITES, texts)) or (vague and not flags_only_read and (mode_is_certain or v.from_model(paths))):
            self._change(name, paths)
        else:
            self._use(name, paths)

    def _change(self, name: str, paths: Sequence[v.Value]) -> None:
        self._use(name, paths)
        self.act(self.here(f"changes a file with {shown_call(name)}"), "file", any(map(_given_path, paths)))

    def _use(self, name: str, paths: Sequence[v.Value]) -> None:
        for path in paths if self.in_tool else ():
            if source := _given_path(path):
                inside = source.origin in dict(self.flow.passed.inside)
                self.run.path_checks[:0] = (site for _, site in self.flow.passed.inside)
                self.run.uses.append(
                    PathUse(self.here(f"uses the path in {shown_call(name)}"), source.resolver, inside)
                )

    def path_judgement(self, callee: v.Unknown, arguments: Sequence[v.Value]) -> v.Value | None:
        """The result of a call that resolves the model's path or tests where it lies."""
        kinds = kinds_of(callee.name)
        path = v.from_model([callee, *arguments]) if kinds else None
        if path is None:
            return None
        if "resolves_links" in kinds and "keeps_links" not in kinds:
            return v.Unknown("?", path.origin, self.here(f"resolves it with {shown_call(callee.name)}"))
        is_prefix = "tests_prefix" in kinds and bool(arguments) and isinstance(arguments[-1], v.Unknown)
        if "tests_containment" in kinds or (is_prefix and not v.from_model(arguments[-1:])):
            return self.containment(path) if "common" not in callee.name else v.Unknown(COMMON_PATH, path.origin)
        if "tests_prefix" in kinds and arguments and (v.text_of(arguments[-1]) or "").startswith(".."):
            return self.containment(path, inside_if=False)
        if "requires_containment" in kinds:
            self.thrown.append(Thrown(self.point(), ("ValueError",)))
            self.flow = self.flow._replace(passed=self.flow.passed.add(self._inside(path)))
        return None

    def containment(self, path: v.Unknown, *, inside_if: bool = True) -> v.Value:
        return v.Either((v.Option(v.Const(inside_if), self._inside(path)), v.Option(v.Const(not inside_if))))

    def _inside(self, path: v.Unknown) -> v.Passed:
        return v.Passed(inside=((path.origin or v.WHOLE, self.here("tests that the path lies inside a root")),))


def _given_path(value: v.Value) -> v.Unknown | None:
    source = v.from_model([value])
    return None if source is None or says(source.origin or "", "identifier") else source


def _chooses_program(arguments: Sequence[v.Value]) -> bool:
    """Whether the model picks what runs, rather than an argument of a fixed program."""
    words: list[v.Value] = []
    for argument in arguments:
        lists = [option.value for option in v.options_of(argument) if isinstance(option.value, v.Items)]
        words += max(lists, key=lambda found: len(found.items)).items if lists else [argument]
    if v.holds_command(words):
        return True
    flag = next((at for at, word in enumerate(words) if v.text_of(word) in RUNS_TEXT), len(words))
    runs_text = flag < 3 and not any(v.text_of(word) in ("rg", "grep", "git") for word in words[:1])
    return v.from_model([*words[:1], *(words[flag + 1 : flag + 2] if runs_text else ())]) is not None
