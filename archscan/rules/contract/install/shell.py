"""Follows a bash script along one way through its tests."""

import contextlib
import fnmatch
import re
from collections.abc import Sequence
from dataclasses import replace

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import grammar
from archscan.extract.parsing import timed_parse
from archscan.extract.syntax import line_of, parts_of
from archscan.rules.contract.files import NO_ANSWER, bash_fault
from archscan.rules.contract.install.programs import locate, run_helper, run_program
from archscan.rules.contract.install.state import EXITS, HOLE, Refused, Shell, Trouble, Words, holds, shown, text_of

_MOST_STEPS, _DEEPEST = 5_000, 12


class Exit(Exception):
    """Leaves a script, a function or a turn of a loop, with a status."""

    def __init__(self, how: str, succeeded: bool) -> None:
        self.how, self.succeeded = how, succeeded


def run_script(shell: Shell, path: str, arguments: Sequence[str] = (), *, is_sourced: bool = False) -> bool:
    candidate, inside = shell.machine.candidate, shell.machine.in_tree(shell.path(path))
    if shell.exists(shell.path(path)) is False:
        raise Refused(f"{shown(path)} does not exist")
    if inside is None or HOLE in path or not candidate.is_file(inside) or shell.depth > _DEEPEST:
        shell.lose_track()
        return True
    content = candidate.content(inside)
    if content.count(b"\r\n") * 2 > content.count(b"\n") or content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        text = f"{inside} has CRLF line ends or is UTF-16, so bash misreads its lines"
        shell.troubles.append(Trouble(inside, 1, text, "Save it as UTF-8 with LF line ends."))
        return False
    root = timed_parse(tree_sitter.Parser(grammar("tree_sitter_bash:language")), content).root_node
    fault, statements = None, []
    with contextlib.suppress(*NO_ANSWER):
        fault = bash_fault(content)
    for statement in parts_of(root) if not root.is_error else ():
        if statement.has_error or (fault and statement.end_point[0] + 1 >= fault.line and not root.has_error):
            break
        statements.append(statement)
    before = replace(shell, variables=dict(shell.variables), options=set(shell.options))
    shell.script, shell.depth = path, shell.depth + 1
    if not is_sourced:
        shell.variables["@"], shell.options = list(arguments), set()
    try:
        succeeded = _Script(shell).sequence(statements, is_tested=False)
        if fault:
            shell.troubles.append(Trouble(inside, fault.line, f"bash stops at a syntax error ({fault.message})"))
        elif root.has_error:
            shell.lose_track()
        return succeeded and not fault
    except Exit as ending:
        if is_sourced and ending.how == "exit":
            raise
        return ending.succeeded
    finally:
        shell.script, shell.depth = before.script, before.depth
        if not is_sourced:
            _restore(shell, before)


def _restore(shell: Shell, before: Shell) -> None:
    shell.folder, shell.variables, shell.options = before.folder, before.variables, before.options


class _Script:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self.words = Words(shell, self._output_of)
        self.given = ""  # The standard input of the next command.

    def sequence(self, nodes: Sequence[Node], *, is_tested: bool) -> bool:
        return [True, *(self.run(node, is_tested) for node in nodes if node.type != "comment")][-1]

    def _apart(self, node: Node, is_tested: bool) -> bool:
        before = replace(self.shell, variables=dict(self.shell.variables), options=set(self.shell.options))
        try:
            return self.sequence(parts_of(node), is_tested=is_tested)
        except Exit as ending:
            return ending.succeeded
        finally:
            _restore(self.shell, before)

    def _output_of(self, node: Node) -> str:
        outer, self.shell.output = self.shell.output, []
        self.shell.succeeded = self._apart(node, is_tested=False)
        printed, self.shell.output = self.shell.output, outer
        return "\n".join(printed).strip()

    def run(self, node: Node, is_tested: bool, redirects: Sequence[Node] = ()) -> bool:
        """A command whose status is tested does not end the script under `set -e`."""
        shell, parts = self.shell, parts_of(node)
        shell.steps += 1
        if shell.steps > _MOST_STEPS:
            shell.lose_track()
            raise Exit("exit", True)
        if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            return self._redirected(body, is_tested, [*(part for part in parts if part != body), *redirects])
        if node.type == "list":
            # The grammar hangs the last command's redirections on the whole list.
            first = self.run(parts[0], is_tested=True)
            goes_on = first == any(child.type == "&&" for child in node.children)
            return self.run(parts[-1], is_tested, redirects) if goes_on else first
        if node.type == "negated_command":
            return not self.run(parts[0], True, redirects)
        if node.type == "pipeline":
            outer, shell.output = shell.output, []
            statuses = [self.run(part, is_tested=True) for part in parts[:-1]]
            self.given, shell.output = "\n".join(shell.output), outer
            statuses.append(self.run(parts[-1], True, redirects))
            return self._settle(all(statuses) if "pipefail" in shell.options else statuses[-1], is_tested)
        shell.line, printed = line_of(node), len(shell.output)
        try:
            # The grammar joins a line of several assignments to the next command, so these come first.
            for part in parts if node.type == "command" else ():
                if part.type == "variable_assignment":
                    self._statement(part, [], is_tested)
            is_diverted = [self._redirect(part) for part in (*redirects, *node.children_by_field_name("redirect"))]
            status = self._statement(node, parts, is_tested)
        except Refused as refusal:
            shell.troubles.append(Trouble(shown(shell.path(shell.script)), shell.line, *refusal.args))
            if "set -u" in refusal.args[0]:
                raise Exit("exit", False) from refusal
            return self._settle(False, is_tested)
        del shell.output[printed if any(is_diverted) else len(shell.output) :]
        is_simple = node.type in ("command", "test_command", "subshell", "variable_assignment")
        return self._settle(status, is_tested) if is_simple else bool(status)

    def _settle(self, status: bool | None, is_tested: bool) -> bool:
        self.shell.succeeded = status if status is not None else not is_tested or self.shell.guess()
        if not self.shell.succeeded and not is_tested and "e" in self.shell.options:
            raise Exit("exit", False)
        return self.shell.succeeded

    def _redirected(self, body: Node, is_tested: bool, redirects: list[Node]) -> bool:
        # What follows `<<EOF` on its line lies inside the redirection.
        inner = [part for redirect in redirects if redirect.type == "heredoc_redirect" for part in redirect.children]
        joiner = next((part.type for part in inner if part.type in ("&&", "||", "pipeline")), None)
        rest = next((p for p in inner if p.is_named and not p.type.startswith(("heredoc", "file_redirect"))), None)
        files = [part for part in inner if part.type == "file_redirect"]
        status = self.run(body, is_tested or joiner is not None, [*redirects, *files])
        if rest is None or joiner is None or (joiner != "pipeline" and status != (joiner == "&&")):
            return status
        return self.run(rest, is_tested)

    def _redirect(self, node: Node) -> bool:
        """Whether it takes the standard output."""
        if node.type == "heredoc_redirect":
            self.given = "".join(self.words.text(part) for part in node.children if part.type == "heredoc_body")
        target = node.child_by_field_name("destination")
        if not target or not any(part.type in (">", ">>", "&>", ">|", "&>>", ">&") for part in node.children):
            return False
        if target.type != "number" and not (path := self.words.text(target)).startswith("/dev/"):
            self.shell.make_file(self.shell.path(path))
        return not text_of(node).startswith("2")

    def _statement(self, node: Node, parts: list[Node], is_tested: bool) -> bool | None:
        shell, field = self.shell, node.child_by_field_name
        match node.type:
            case "command":
                given = (part for part in (field("name"), *node.children_by_field_name("argument")) if part)
                nodes = (part.children[0] if part.type == "command_name" else part for part in given)
                words = [word for part in nodes for word in self.words.fields(part)]
                shell.line = line_of(node)
                return self._command(words, is_tested) if words else True
            case "variable_assignment":
                shell.succeeded, name, value = True, text_of(field("name")), field("value")
                is_array = value is not None and value.type == "array"
                words = [""] if not value else self.words.fields(value) if is_array else [self.words.text(value)]
                old = shell.variables.get(name, []) if any(part.type == "+=" for part in node.children) else []
                shell.variables[name] = [*old, *words]
                return shell.succeeded
            case "declaration_command" | "variable_assignments":
                for part in parts:
                    if part.type == "variable_name":
                        shell.variables.setdefault(text_of(part), [""])
                self.sequence([part for part in parts if part.type == "variable_assignment"], is_tested=True)
            case "test_command":
                return holds(shell, list(self.words.of_test(node)))
            case "compound_statement" | "do_group" | "else_clause" if not text_of(node).startswith("(("):
                return self.sequence(parts, is_tested=is_tested)
            case "subshell":
                return self._apart(node, is_tested)
            case "function_definition":
                shell.functions[text_of(field("name"))] = field("body") or node
            case "if_statement":
                return self._if(node, is_tested)
            case "for_statement":
                values = [word for value in node.children_by_field_name("value") for word in self.words.fields(value)]
                return self._for(text_of(field("variable")), values, parts[-1], is_tested)
            case "case_statement":
                return self._case(self.words.text(parts[0]), parts[1:], is_tested)
            case "while_statement" if (
                re.search(r"\$#|getopts", text_of(field("condition"))) and not shell.variables["@"]
            ):
                pass  # It reads arguments, and the gate gives none.
            case "unset_command" | "redirected_statement":
                pass
            case _:
                shell.lose_track()
                shell.variables |= {name: [HOLE] for name in re.findall(r"(\w+)=", text_of(node))}
                return None
        return True

    def _if(self, node: Node, is_tested: bool) -> bool:
        for clause in (node, *(part for part in node.children if part.type in ("elif_clause", "else_clause"))):
            then = next((part.start_byte for part in clause.children if part.type == "then"), 0)
            parts = [part for part in parts_of(clause) if not part.type.endswith("_clause")]
            if self.sequence([part for part in parts if part.start_byte < then], is_tested=True):
                return self.sequence([part for part in parts if part.start_byte > then], is_tested=is_tested)
        return True

    def _for(self, name: str, values: list[str], body: Node, is_tested: bool) -> bool:
        for value in values:
            self.shell.variables[name] = [value]
            try:
                self.run(body, is_tested)
            except Exit as ending:
                if ending.how == "break":
                    break
                if ending.how != "continue":
                    raise
        return True

    def _case(self, subject: str, items: list[Node], is_tested: bool) -> bool:
        for item in items:
            values = item.children_by_field_name("value")
            patterns = [self.words.text(value) for value in values]
            is_known = HOLE not in "".join([subject, *patterns]) or "*" in patterns
            if any(fnmatch.fnmatchcase(subject, each) for each in patterns) if is_known else self.shell.guess():
                return self.sequence([part for part in parts_of(item) if part not in values], is_tested=is_tested)
        return True

    def _command(self, words: list[str], is_tested: bool) -> bool | None:
        shell, (given, self.given) = self.shell, (self.given, "")
        match words:
            case [name, *arguments] if name in shell.functions:
                outer, shell.variables["@"] = shell.variables["@"], arguments
                try:
                    return self.run(shell.functions[name], is_tested)
                except Exit as ending:
                    if ending.how != "return":
                        raise
                    return ending.succeeded
                finally:
                    shell.variables["@"] = outer
            case ["exit" | "return" | "break" | "continue" as how, *status]:
                if how == "exit" and not shell.troubles:
                    shell.troubles.append(Trouble(shown(shell.script), shell.line, EXITS))
                raise Exit(how, status == ["0"] if status else shell.succeeded)
            case ["true" | ":" | "false" as name, *_]:
                return name != "false"
            case ["echo" | "printf" as name, *rest]:
                is_plain = name == "echo" or rest[:1] in (["%s"], ["%s\\n"])
                shell.output.append(" ".join(rest[name == "printf" :]) if is_plain else HOLE)
            case ["pwd", *_]:
                shell.output.append(shell.folder)
            case ["cd" | "pushd", *_, folder]:
                if shell.exists(shell.path(folder)) is False:
                    raise Refused(f"there is no folder {shown(folder)}")
                shell.script = shell.script if folder == "." else shell.path(shell.script)
                shell.folder = shell.path(folder)
            case ["set", *rest]:
                for sign, letters in re.findall(r"(?:^| )([-+])(\w+)", " ".join(rest).replace("o errexit", "e")):
                    changed = {*letters, *({"pipefail"} & {*rest} if "o" in letters else ())}
                    shell.options = shell.options | changed if sign == "-" else shell.options - changed
            case ["shift", *_]:
                shell.variables["@"] = shell.variables["@"][1:]
            case ["test", *rest]:
                return holds(shell, rest)
            case ["command", "-v", name] | ["which" | "type" | "hash", name] | ["type", _, name] if name != "-r":
                shell.output += filter(None, [path := locate(shell, name)])
                return None if path == HOLE else path is not None
            case ["command" | "env" | "exec" | "time" | "builtin", *rest] | ["timeout", _, *rest] if rest:
                rest = [word for word in rest if not re.match(r"\w+=", word)]
                self.given = given
                outcome = self._command(rest, is_tested) if rest else True
                if words[0] == "exec":
                    raise Exit("exit", outcome is not False)
                return outcome
            case ["source" | ".", path, *_] if path.endswith("/bin/activate") and shell.exists(shell.path(path)):
                shell.variables["PATH"] = [
                    f"{shell.path(path).removesuffix('/activate')}:{''.join(shell.variables['PATH'])}"
                ]
            case ["deactivate"]:
                shell.variables["PATH"] = ["".join(shell.variables["PATH"]).partition(":")[2]]
            case ["source" | "." | "bash" | "sh" as how, path, *rest] if not path.startswith("-"):
                return run_script(shell, path, rest, is_sourced=how in ("source", "."))
            case [path, *rest] if "/" in path and (inside := self._own_script(path)):
                if shell.is_executable(shell.path(path)) is False:
                    raise Refused(f"{inside} is not executable", f"Run `chmod +x {inside}`.")
                is_python = "python" in shell.machine.candidate.text(inside).partition("\n")[0]
                return run_helper(shell, shell.path(path), rest) if is_python else run_script(shell, path, rest)
            case _:
                return run_program(shell, words, given)
        return True

    def _own_script(self, word: str) -> str | None:
        inside = self.shell.machine.in_tree(self.shell.path(word))
        is_own = inside and HOLE not in inside and self.shell.machine.candidate.is_file(inside)
        return inside if is_own and not re.search(r"/bin/(python|pip)[\d.]*$", word) else None
