"""Faults around the commands that the model runs."""

from collections.abc import Iterator

from archscan.flow.code import last_name
from archscan.flow.models import words_of
from archscan.flow.origins import origins
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.link.symbols import Variable
from archscan.model import body as b
from archscan.model.scan import Scan
from archscan.rules.queries import Effect, Harness, calls_matching, harness_of, terms, title_words
from archscan.rules.reading import pattern, text_of
from archscan.rules.rule import Hit, rule, table

# A string or a regular expression on one line.
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?<=[(=,:\s])/(?![/* ])(?:\\.|[^/\\\n])+/|(?<=\()`[^`\n]*`"""


@rule("prefix-allowlist", "warning", whole_tree=True)
def prefix_allowlist(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A command is allowed because of how it starts, while the whole line goes to a shell.

    Why it matters: `ls; rm -rf ~` starts with `ls`. Splitting on `;` and `&&` alone still lets a newline, a single `&`
    or `$(...)` through.

    What to do: ask about any line that holds a shell operator, or run allowed commands without a shell.

    Not flagged: deny-lists, checks beside code that handles every operator or uses a shell parser, and harnesses whose
    commands reach no shell.
    """
    idioms, harness = table("prefix-allowlist"), harness_of(analysis, scan)
    shell = next((effect for effect in harness.commands if _uses_shell(harness, effect)), None)
    if shell is None and harness.commands:
        return
    reported = set()
    constants = (
        (top.path, bound.target)
        for top in analysis.symbols.all_routines()
        if not top.index
        for bound in top.outline.bindings
    )
    with_lists = {path for path, name in constants if pattern(idioms["lists"]).search(name)}
    for routine in analysis.symbols.all_routines():
        if routine.path in reported or not routine.index:
            continue
        if _joined(title_words(routine)).isdisjoint(idioms["deciding"]) and routine.path not in with_lists:
            continue
        own = [
            effect
            for effect in harness.effects
            if effect.routine.path == routine.path and effect.event.kind == "process"
        ]
        if own and not any(_uses_shell(harness, effect) for effect in own):
            continue
        if (test := _prefix_test(harness, routine)) and (passing := _unhandled_operators(harness, routine)):
            reported.add(routine.path)
            yield Hit(
                routine.path,
                test.line,
                f"a command is allowed by how it starts, so a second one passes after {', '.join(passing)}",
                f"Have {routine.name}() match no line that holds a shell operator or a newline.",
                (shell.event.site,) if shell else (),
            )


def _joined(said: set[str]) -> set[str]:
    return said | {"readonly"} if {"read", "only"} <= said else said


def _uses_shell(harness: Harness, effect: Effect) -> bool:
    if harness.analysis.language(effect.routine.path).family != "python":
        return True
    return not terms(harness.nodes(effect.routine)).isdisjoint(("shell", "sh", "bash", "system", "c", "lc", "stdin"))


def _prefix_test(harness: Harness, routine: Routine) -> b.Node | None:
    idioms, named = table("prefix-allowlist"), set(words_of(routine.name))
    takes_apart = (calls_matching(r, f"{idioms['matches']}|{idioms['splits']}") for r in harness.near([routine], 1))
    if not named.isdisjoint(idioms["refusing"]) or not any(takes_apart):
        return None
    nodes = list(harness.nodes(routine))
    is_matcher = not named.isdisjoint(("match", "matches")) and not named.isdisjoint(idioms["rules"])
    callers = (word for caller in harness.near([routine], 1, upward=True) for word in words_of(caller.name))
    if not is_matcher and terms(nodes).union(callers).isdisjoint(idioms["commands"]):
        return None
    for node in nodes:
        if type(node) is b.Call and pattern(idioms["matches"]).search(b.chain(node.callee)):
            # A fixed prefix of one word is a flag, a marker or a path; `git status` is a command.
            fixed = list(filter(None, map(text_of, node.arguments)))
            if fixed and not any(map(pattern(idioms["fixed-commands"]).search, fixed)):
                continue
        elif not _looks_up_first_word(harness, routine, node):
            continue
        outer = list(harness.enclosing(routine, node))
        sources = [o.source for o in outer if type(o) is b.Loop and o.source]
        sources += (clause.source for o in outer if type(o) is b.Comprehension for clause in o.clauses)
        sources += (o.callee for o in outer if type(o) is b.Call)
        said = terms([node, *sources])
        is_other = not said.isdisjoint((*idioms["refusing"], "tool", "name") if is_matcher else idioms["refusing"])
        if not is_other and (is_matcher or not _joined(said | named).isdisjoint(idioms["allowing"])):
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
    for path in {r.path for r in harness.near([c for c in callers if c not in harness.loops], 1)}:
        if pattern(idioms["shell-parsers"]).search(text := harness.text(path)):
            return []
        found = [
            each[0][1:-1] for each in pattern(_LITERAL).finditer(text) if not pattern("[a-zA-Z]{3}").search(each[0])
        ]
        for at, literal in enumerate(found):
            if pattern(r";|&&|\$\(").search("".join(found[max(at - 4, 0) : at + 5])):
                literals.append(literal)
    return [name for name, spelled in idioms["operators"].items() if not any(map(pattern(spelled).search, literals))]


@rule("missing-timeout", "warning", whole_tree=True)
def missing_timeout(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A command that the model chose is awaited with no time limit.

    Why it matters: a server, a pager or a prompt for a password never ends, and the agent hangs with it. A
    limit on `wait` does not help if all the output is read first.

    What to do: give the wait a limit, end the process when it passes, and tell the model.

    Not flagged: fixed programs, background processes, and a limit that a caller enforces.
    """
    idioms, harness = table("missing-timeout"), harness_of(analysis, scan)
    hits: dict[Routine, Hit] = {}
    for effect in sorted(harness.commands, key=lambda effect: -effect.event.site.line):
        tool, event, routine = effect
        drain = _blocking_read(harness, routine)
        if not (drain or _is_awaited(effect)) or _has_hidden_options(effect):
            continue
        if not drain and any(
            not terms(harness.nodes(r)).isdisjoint(idioms["limits"])
            for r in harness.near([routine], 1)
            if calls_matching(r, idioms["waits"]) or calls_matching(r, idioms["enforces"])
        ):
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
        reads = type(node) is b.Loop and node.source and b.chain(node.source).endswith(".stdout")
        reads = reads or (type(node) is b.Call and b.chain(node.callee).endswith(".stdout.read"))
        if reads and terms(node).isdisjoint(table("missing-timeout")["limits"]):
            return node
    return None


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
def unanchored_path(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A tool runs the model's command in the process's folder, while the file tools work in a chosen workspace.

    Why it matters: the model writes a file and then cannot find it, or runs its command in another project.

    What to do: start the process in the workspace.

    Not flagged: a workspace that no setting or argument is seen to choose, and programs that change their own folder.
    """
    idioms, harness = table("unanchored-path"), harness_of(analysis, scan)
    loose = [
        effect
        for effect in harness.commands
        if _is_awaited(effect) and not _has_hidden_options(effect)
        if all(terms(harness.nodes(r)).isdisjoint(idioms["anchors"]) for r in harness.near([effect.routine], 1))
    ]
    if not loose or any(harness.sketch.program.calling(name) for name in ("chdir", "Chdir", "set_current_dir")):
        return
    for sibling in scan.tools:
        check = sibling.confinement and sibling.confinement.check
        if check and (root := _chosen_root(harness, harness.around(check))):
            for tool, event, routine in loose:
                message = f"tool {tool!r} runs in the process's folder, while {sibling.name!r} works in {root}"
                yield Hit(routine.path, event.site.line, message, f"Start the process in {root}.", (check,))
            return


def _chosen_root(harness: Harness, routine: Routine) -> str:
    program = harness.sketch.program
    for node in harness.nodes(routine):
        if not set(words_of(last_name(node))).isdisjoint(table("unanchored-path")["roots"]):
            scope, values = routine, [node]
            if isinstance(symbol := program.symbols.top_level(routine.path, b.chain(node)), Variable):
                bindings = program.code(symbol.scope).index.bindings.get(symbol.name, [])
                scope, values = symbol.scope, [bound.statement.node for bound in bindings if bound.statement]
            if any(origin in ("setting", "user") for origin, _ in origins(harness.sketch, scope, *values)):
                return b.chain(node)
    return ""
