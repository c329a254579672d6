"""Faults around the commands that the model runs."""

from collections.abc import Iterator

from archscan.flow.code import last_name
from archscan.flow.models import words_of
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.rules.queries import Effect, Harness, calls_matching, terms, title_words
from archscan.rules.reading import pattern, table, text_of
from archscan.rules.rule import Hit, rule
from archscan.rules.tracing import WithConstants

# A string or a regular expression on one line.
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?<=[(=,:\s])/(?![/* ])(?:\\.|[^/\\\n])+/|(?<=\()`[^`\n]*`"""


@rule("prefix-allowlist", "warning", whole_tree=True)
def prefix_allowlist(harness: Harness) -> Iterator[Hit]:
    """A command is allowed because of how it starts, while the whole line goes to a shell.

    Why it matters: `ls; rm -rf ~` starts with `ls`. Splitting on `;` and `&&` alone still lets a newline, a single `&`
    or `$(...)` through.

    What to do: ask about any line that holds a shell operator, or run allowed commands without a shell.

    Not flagged: deny-lists, checks that nothing calls, checks beside code that handles every operator or uses a shell
    parser, and harnesses whose commands reach no shell.
    """
    idioms = table("prefix-allowlist")
    shell = next((effect for effect in harness.commands if _uses_shell(harness, effect)), None)
    if shell is None and harness.commands:
        return
    for path, (top, *routines) in ((path, found) for path, found in harness.analysis.symbols.routines.items() if found):
        has_list = any(pattern(idioms["lists"]).search(bound.target) for bound in top.outline.bindings)
        own = [effect for effect in harness.effects if effect.routine.path == path and effect.event.kind == "process"]
        if own and not any(_uses_shell(harness, effect) for effect in own):
            continue
        for routine in (r for r in routines if has_list or not _joined(title_words(r)).isdisjoint(idioms["deciding"])):
            test = _prefix_test(harness, routine)
            if test and harness.sketch.program.is_live(routine) and (passing := _unhandled_operators(harness, routine)):
                message = f"a command is allowed by how it starts, so a second one passes after {', '.join(passing)}"
                remedy = f"Have {routine.name}() match no line that holds a shell operator or a newline."
                yield Hit(path, test.line, message, remedy, (shell.event.site,) if shell else ())
                break


def _joined(said: set[str]) -> set[str]:
    return said | {"readonly"} if {"read", "only"} <= said else said


def _uses_shell(harness: Harness, effect: Effect) -> bool:
    if harness.analysis.language(effect.routine.path).family != "python":
        return True
    return not harness.terms(effect.routine).isdisjoint(("shell", "sh", "bash", "system", "c", "lc", "stdin"))


def _prefix_test(harness: Harness, routine: Routine) -> b.Node | None:
    idioms, named = table("prefix-allowlist"), set(words_of(routine.name))
    takes_apart = (calls_matching(r, f"{idioms['matches']}|{idioms['splits']}") for r in harness.near([routine], 1))
    if not named.isdisjoint(idioms["refusing"]) or not any(takes_apart):
        return None
    given = {word for parameter in routine.outline.parameters for word in words_of(parameter.name)}
    is_matcher = not named.isdisjoint(("match", "matches")) and not (named | given).isdisjoint(idioms["rules"])
    # One that looks a command up in a table of verdicts can allow it, whatever it is called.
    answers = {text_of(result.node) or "" for result in harness.sketch.scope(routine).code.index.results}
    callers = [set(words_of(caller.name)) for caller in harness.near([routine], 1, upward=True)[1:]]
    if not is_matcher and harness.terms(routine).union(named, *callers).isdisjoint(idioms["commands"]):
        return None
    if callers and all("reject" in words for words in callers):  # There a match refuses the command.
        return None
    for node in harness.nodes(routine):
        if type(node) is b.Call and pattern(idioms["matches"]).search(b.chain(node.callee)):
            # A fixed prefix of one word is a flag, a marker or a path; `git status` is a command.
            fixed = list(filter(None, map(text_of, node.arguments)))
            is_anywhere = is_matcher and last_name(node.callee) == "search"
            if is_anywhere or (fixed and not any(map(pattern(idioms["fixed-commands"]).search, fixed))):
                continue
        elif not _looks_up_first_word(harness, routine, node):
            continue
        outer = list(harness.enclosing(routine, node))
        sources = [o.source for o in outer if type(o) is b.Loop and o.source]
        sources += (clause.source for o in outer if type(o) is b.Comprehension for clause in o.clauses)
        sources += (o.callee for o in outer if type(o) is b.Call)
        said = terms([node, *sources])
        is_other = not said.isdisjoint((*idioms["refusing"], "tool", "name") if is_matcher else idioms["refusing"])
        if not is_other and (is_matcher or not _joined(said | named | answers).isdisjoint(idioms["allowing"])):
            return node
    return None


def _looks_up_first_word(harness: Harness, routine: Routine, node: b.Node) -> bool:
    if type(node) is b.Operation and node.operator in ("in", "not in"):
        word = node.operands[0]
    elif type(node) is b.Call and last_name(node.callee) in ("has", "includes", "contains") and node.arguments:
        word = node.arguments[0]
    else:
        return False
    return any(type(n) is b.Index and getattr(n.index, "value", None) == 0 for n in harness.sources(routine, word))


def _unhandled_operators(harness: Harness, routine: Routine) -> list[str]:
    """Going by the literals in the files that call it or that its callers call, which may be a module's constants."""
    idioms, literals = table("prefix-allowlist"), []
    callers = harness.near([routine], 1, upward=True)
    paths = {r.path for r in harness.near([c for c in callers if c not in harness.loops], 1)}
    running = {effect.routine.path for effect in harness.commands}
    if any(pattern(idioms["shell-parsers"]).search(harness.text(path)) for path in paths | running):
        return []
    for text in map(harness.text, paths):
        found = [
            each[0][1:-1] for each in pattern(_LITERAL).finditer(text) if not pattern("[a-zA-Z]{3}").search(each[0])
        ]
        for at, literal in enumerate(found):
            if pattern(r";|&&|\$\(").search("".join(found[max(at - 4, 0) : at + 5])):
                literals.append(literal)
    return [name for name, spelled in idioms["operators"].items() if not any(map(pattern(spelled).search, literals))]


@rule("missing-timeout", "warning", whole_tree=True)
def missing_timeout(harness: Harness) -> Iterator[Hit]:
    """A command that the model chose is awaited with no time limit.

    Why it matters: a server, a pager or a prompt for a password never ends, and the agent hangs with it. A
    limit on `wait` does not help if all the output is read first.

    What to do: give the wait a limit, end the process when it passes, and tell the model.

    Not flagged: fixed programs, background processes, keys sent to tmux, and a limit that a caller enforces.
    """
    idioms = table("missing-timeout")
    hits: dict[Routine, Hit] = {}
    for effect in sorted(harness.commands, key=lambda effect: -effect.event.site.line):
        tool, event, routine = effect
        drain = _blocking_read(harness, routine)
        if not (drain or _is_awaited(effect)) or _has_hidden_options(effect) or _is_left_running(harness, effect):
            continue
        waiting = (
            r
            for r in harness.near([routine], 1)
            if calls_matching(r, idioms["waits"]) or calls_matching(r, idioms["enforces"])
        )
        if not drain and any(not harness.terms(r).isdisjoint(idioms["limits"]) for r in waiting):
            continue
        above = [harness.around(site) for site in (*event.via, event.dispatcher) if site]
        if not any(calls_matching(r, idioms["enforces"]) for r in (routine, *above)):
            message = f"tool {tool!r} waits for the model's command with no time limit"
            remedy = "Limit the wait, end the process when the limit passes, and tell the model."
            reading = [routine.site("reads until the process closes its output", drain.line)] if drain else []
            hits[routine] = Hit(routine.path, event.site.line, message, remedy, (*reading, *event.via))
    yield from hits.values()


def _blocking_read(harness: Harness, routine: Routine) -> b.Node | None:
    """A read of all the output, which a limit on a later `wait` does not end."""
    if calls_matching(routine, r"(^|\.)(Thread|select|create_task|alarm)$"):
        return None
    for node in harness.nodes(routine):
        reads = type(node) is b.Call and b.chain(node.callee).endswith(".stdout.read")
        if type(node) is b.Loop:
            lines = (part for part in b.walk(node) if b.chain(part).endswith(".stdout.readline"))
            reads = b.chain(node.source or node).endswith(".stdout") or any(lines)
        if reads and terms(node).isdisjoint(table("missing-timeout")["limits"]):
            return node
    return None


def _is_left_running(harness: Harness, effect: Effect) -> bool:
    """Its branch returns without a wait, which another branch may make for a process of its own."""
    waits = pattern(table("missing-timeout")["waits"] + r"| \.stdout$").search
    call = effect.event.call
    for branch in harness.nodes(effect.routine):
        if type(branch) is b.Branch and call and call.node in (nodes := list(b.walk(branch.statements))):
            end = branch.statements[-1]
            end = end.statements[-1] if type(end) is b.Try and end.statements else end
            if type(end) is b.Return and not any(waits(b.chain(node)) for node in nodes):
                return True
    return False


def _is_awaited(effect: Effect) -> bool:
    """A call that both starts and awaits a process counts only for its own."""
    routine, idioms = effect.routine, table("missing-timeout")
    return effect.event.site.line in calls_matching(routine, idioms["waits"]) or any(
        pattern(idioms["waits"]).search(chain) and not chain.startswith(("subprocess.", "os."))
        for chain, line in routine.outline.calls
        if line >= effect.event.site.line or chain.endswith("Promise")
    )


def _has_hidden_options(effect: Effect) -> bool:
    call = effect.event.call
    return call is None or any(type(node) is b.Pair and node.key is None for node in b.walk(call.node))


@rule("unanchored-path", "warning", whole_tree=True)
def unanchored_path(harness: Harness) -> Iterator[Hit]:
    """A tool runs the model's command in the process's folder, while the file tools work in a chosen workspace.

    Why it matters: the model writes a file and then cannot find it, or runs its command in another project.

    What to do: start the process in the workspace.

    Not flagged: a workspace that no setting or argument is seen to choose, and programs that change their own folder.
    """
    idioms = table("unanchored-path")
    loose = [
        effect
        for effect in harness.commands
        if _is_awaited(effect) and not _has_hidden_options(effect)
        if all(harness.terms(r).isdisjoint(idioms["anchors"]) for r in harness.near([effect.routine], 1))
    ]
    if not loose or any(harness.sketch.program.calling(name) for name in ("chdir", "Chdir", "set_current_dir")):
        return
    for sibling in harness.scan.tools:
        check = sibling.confinement and sibling.confinement.check
        if check and (root := _chosen_root(harness, harness.around(check))):
            for tool, event, routine in loose:
                message = f"tool {tool!r} runs in the process's folder, while {sibling.name!r} works in {root}"
                yield Hit(routine.path, event.site.line, message, f"Start the process in {root}.", (check,))
            return


def _chosen_root(harness: Harness, routine: Routine) -> str:
    for node in harness.nodes(routine):
        is_root = not set(words_of(last_name(node))).isdisjoint(table("unanchored-path")["roots"])
        if is_root and any(o in ("setting", "user") for o, _ in WithConstants(harness.sketch).run(routine, [node])):
            return b.chain(node)
    return ""
