"""Finds the functions that get a model's reply and dispatch its tool calls, and walks them."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial

from archscan.flow import idioms
from archscan.flow.atoms import ARGUMENT, MODEL, Closure, Data, Value, one
from archscan.flow.catalogue import is_tool_class
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import Diagrams
from archscan.flow.idioms import is_call_type
from archscan.flow.members import tags_of
from archscan.flow.models import keys, methods, says
from archscan.flow.paths import Walker
from archscan.flow.program import called_by, given_to
from archscan.flow.selection import Selection, Setting
from archscan.flow.values import Solver
from archscan.flow.walk import NO_TOOL, Hold, Walk
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.evidence import Site

_MOST_LEVELS = 8  # Of calls between a request and the loop.
_MOST_WORK = 200_000  # Steps of the search for loops. A third as many once one is found.
_NEAR = 2  # Levels.
_MOST_TRIES = 4  # Of names, to see whether a function dispatches.
_MOST_CALLERS = 40


class Loops:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._program = solver.program
        self.setting = Setting(Diagrams(), set(keys("tool_name")))
        self.setting.landmarks.update(routine.name for routine in self._program.readers)
        self.probes: dict[Routine, Walk] = {}
        self.offered: Collection[str] = ()
        self._given: dict[Routine, dict[str, Data]] = {}  # The parameters that are the model's call.
        self._heeded: dict[Routine, frozenset[str]] = {}  # The only names for which a function does anything.
        self._doubted: set[tuple[Routine, str]] = set()  # The tools that run only if settings are doubted.
        self._work = 0
        self._client_names: set[str] = set()
        self._idle: list[Routine] = []  # They tell tools apart, and none was seen to act.

    def walk(self, root: Routine, tool: str, inner: str = NO_TOOL, inner_key: str = "") -> Walk:
        if tool != NO_TOOL == inner and tool not in self._heeded.get(root, (tool,)):
            return Walk(root, tool)
        for doubts_settings in (False, True)[inner != NO_TOOL and (root, tool) in self._doubted :]:
            selection = Selection(self.setting, Walk(root, tool, is_doubted=doubts_settings), inner, inner_key)
            given = {name: selection.read(data) for name, data in self._given.get(root, {}).items()}
            walk = Walker(self.solver, selection).run(self._program.code(root), self.setting.starts.get(root, 0), given)
            # A tool that is always refused is so for want of a setting that was not followed.
            is_run = any(
                e.hold >= Hold.BRANCH + walk.is_described or (e.hold and e.origin & ARGUMENT) for e in walk.events
            )
            is_run = is_run or (tool == NO_TOOL and bool(walk.registered))
            if is_run or inner != NO_TOOL or not (walk.is_selected or walk.handlers or tool in self.offered):
                break
            self._doubted.add((root, tool))
        is_idle = not selection.dependence and not any(event.origin & ARGUMENT for event in walk.events)
        if tool != NO_TOOL and is_idle and tool not in selection.names_tested:
            self._heeded[root] = frozenset(selection.names_tested)
        return walk

    def find(self) -> list[Routine]:
        self._find_in_call_classes()
        self._climb()
        entered = {
            routine for probe in self.probes.values() if probe.root in self.setting.loops for routine in probe.entered
        }
        named = [loop for loop in self.setting.loops if self.probes[loop].registered or self.probes[loop].mentioned]
        readers = sorted(self._program.readers, key=self._rank)
        if not any(says(name, "acting_tool") for name in self.names(named)):
            self._work = min(self._work, _MOST_WORK // 4)  # The climb may have spent it all on menus and settings.
        for routine in readers:
            is_probed = routine in self.probes and (self.probes[routine].steps or not self.probes[routine].is_cut_short)
            if is_probed or routine in entered or (named and not self._stands_apart(routine)):
                continue
            if self._dispatches(routine) and named and not self.probes[routine].reads_name:
                self.setting.loops.discard(routine)  # The harness runs a tool of its own choice.
            elif routine in self.setting.loops:
                entered |= self.probes[routine].entered
        return self._outermost() or self._idle

    def names(self, loops: Iterable[Routine]) -> dict[str, Site]:
        """Those that the loops test the called tool's name against, or look it up among."""
        probes = [self.probes[loop] for loop in loops]
        return {name: site for probe in probes for name, site in (probe.mentioned | probe.registered).items()}

    def are_sure(self, loops: Collection[Routine]) -> bool:
        """Whether these get the reply for certain, so that no check can lie further out."""
        is_whole = not any(probe.is_cut_short for probe in self.probes.values())
        return not self.setting.asking_loops.isdisjoint(loops) or (is_whole and not self._given.keys() >= set(loops))

    def find_by_other_keys(self) -> list[Routine]:
        """Where no field is called `name`, the one that is compared with most names selects the tool."""
        counts: Counter[str] = Counter()
        unnamed, probes = set(self.setting.loops), dict(self.probes)
        self.setting.summaries.clear()
        for probe in self.probes.values():
            for key, names in probe.compared.items():
                counts[key] = max(
                    counts[key], len(names.intersection(self.offered or names)) * keys("call_kinds").isdisjoint(names)
                )
        for key, count in counts.most_common(4):
            self.setting.selectors.add(key)
            for routine in [r for r, probe in probes.items() if count and key in probe.compared]:
                self.setting.loops.discard(routine)
                self._dispatches(routine)
            if any(self.probes[loop].registered or self.probes[loop].mentioned for loop in self.setting.loops):
                return self._outermost()
            self.setting.loops.update(unnamed)
            self.setting.selectors.discard(key)
            self.probes |= probes
        return []

    def find_by_tags(self) -> list[Routine]:
        """Where no field selects the tool, a pattern for each may."""
        loops, probes = set(self.setting.loops), dict(self.probes)
        self.setting.reads_tags = True
        self.setting.summaries.clear()
        for routine in probes:
            self.setting.loops.discard(routine)
            self._dispatches(routine)
        if self.names(self.setting.loops):
            return self._outermost()
        self.setting.reads_tags, self.setting.loops, self.probes = False, loops, probes
        return []

    def find_by_namesakes(self, names: Collection[str]) -> list[Routine]:
        """Where the tool's name is looked up in something lost, the code that is named after each tool stands in."""
        self.setting.names.update(names)
        self._work = min(self._work, _MOST_WORK // 2)
        for routine in [routine for routine, probe in self.probes.items() if probe.has_lost_lookup]:
            self._dispatches(routine, names)
        return self._outermost()

    def find_by_signature(self) -> list[Routine]:
        """Where the way from the reply was lost: functions that take a tool's name and its arguments."""
        program = self._program
        if not program.uses_a_model():
            return []
        self._work = min(self._work, _MOST_WORK // 2)
        for routine in program.symbols.all_routines():
            names = [parameter.name for parameter in routine.outline.parameters]
            if (parts := _call_parameters(routine)) and routine.path not in program.set_aside and routine.outline.calls:
                self._given[routine] = parts
                if self._dispatches(routine):
                    self._climb_to_check(routine, names.index(next(iter(parts))))
        return self._outermost()

    def find_by_fields(self) -> list[Routine]:
        """Where the way from the reply was lost: functions that take apart something shaped as a call."""
        program = self._program
        self._work = min(self._work, _MOST_WORK // 2)
        for routine in program.symbols.all_routines() if program.uses_a_model() else ():
            is_shipped = routine.parent and routine.path in program.loaded and not says(routine.path, "typed")
            is_shown = says(routine.name, "presenting") or says(routine.name, "drawing")
            if is_shipped and not is_shown and (variables := self._shaped_as_calls(program.code(routine))):
                program.call_variables(program.code(routine)).update(variables)
                self._probe_with_callers(routine, _NEAR)
        return self._outermost()

    def _shaped_as_calls(self, code: Code) -> set[str]:
        kinds = self._program.classes_named
        tagged = Counter(name for name, kind in idioms.classes_tested(code) if any(map(tags_of, kinds.get(kind, ()))))
        return idioms.taken_apart(code) | {name for name, count in tagged.items() if count > 1}

    def _probe_with_callers(self, routine: Routine, levels: int) -> None:
        """The check, or the run itself, may lie in a caller."""
        self._dispatches(routine)
        self._given.setdefault(routine, {})
        if levels and self.names([routine]):
            self.setting.landmarks.add(routine.name)
            for caller in self._callers(routine)[:_MOST_TRIES]:
                is_chat = idioms.chat_loop(self._program.code(caller)) and not self._start(caller)
                if caller.parent and not is_chat:  # The chat's own prompt would pass for a question.
                    self._probe_with_callers(caller, levels - 1)

    def find_by_names(self, names: Collection[str]) -> list[Routine]:
        """Where the way from the reply was lost: the function that compares something with most of these names."""
        program, best = self._program, list[tuple[Routine, list[b.Node]]]()
        texts = ((path, program.analysis.tree.read_text(path) or "") for path in program.analysis.facts)
        paths = {path for path, text in texts if sum(name in text for name in names) * 2 >= len(names)}
        paths -= program.set_aside
        for routine in program.symbols.all_routines():
            if routine.outline.complexity >= len(names) / 2 and routine.path in paths:
                best.append((routine, idioms.compared_with(names, program.code(routine))))
        self._work = 0
        for routine, subjects in sorted(best, key=lambda pair: -len(pair[1]))[:_MOST_TRIES]:
            if len(subjects) > 1 and len(subjects) * 2 >= len(names):
                self.setting.subjects.update(map(id, subjects))
                parameters = [parameter.name for parameter in routine.outline.parameters]
                self._given[routine] = {p: Data(MODEL | ARGUMENT, "", p) for p in parameters if p in keys("arguments")}
                if self._dispatches(routine) and last_name(subjects[0]) in parameters:
                    self._climb_to_check(routine, parameters.index(last_name(subjects[0])))
        return self._outermost()

    def _find_in_call_classes(self) -> None:
        """A class for the model's call may run the call itself. The check may then be in its users."""
        program = self._program
        for method in (m for name in sorted(keys("handlers")) for m in program.symbols.methods_named.get(name, ())):
            kind = method.owner
            if kind and is_call_type(kind.name) and kind.path not in program.set_aside:
                self._given[method] = {method.outline.receiver: Data(MODEL, kind=kind)}
                for user in sorted(program.calling(method.name), key=self._rank) if self._dispatches(method) else ():
                    if any(is_call_type(bound[0].annotation) for bound in program.symbols.variables(user).values()):
                        self._dispatches(user)

    def _climb_to_check(self, dispatcher: Routine, position: int) -> None:
        """The check may be in its callers. What they take the name from is the model's call."""
        for statement in list(self._program.calls(dispatcher.name))[:_MOST_CALLERS]:
            given, routine = given_to(statement.node), statement.code.routine
            variable = idioms.source_of(given[position], statement.code) if position < len(given) else ""
            if variable and routine not in self._given:
                self._program.call_variables(statement.code).add(variable)
                self._dispatches(routine)

    def _rank(self, reader: Routine) -> tuple[bool, bool, bool, bool, str, int]:
        """The likeliest loops come first, since the search may run out of steps."""
        return (
            not reader.parent,
            says(reader.path, "interface"),
            self._is_given_calls(reader),
            says(reader.name, "reading") or not any(says(name, "running") for name in called_by(reader)),
            reader.path,
            reader.index,
        )

    def _is_given_calls(self, routine: Routine) -> bool:
        is_call, parameters = partial(self._program.is_call, routine.path), routine.outline.parameters
        return any(p.name in keys("tool_call_names") or is_call(p.annotation) for p in parameters)

    def _stands_apart(self, reader: Routine) -> bool:
        """Whether it may be a second loop, with a client that was not recognised."""
        if self._is_given_calls(reader) or reader.outline.complexity < 3:
            return False
        known = {routine.name for loop in self.setting.loops for routine in self.probes[loop].entered}
        known = known - methods("common") | methods("runs_handler") | {"execute"}
        runs_tool = any(says(name, "running") and (name in known or says(name, "tool")) for name in called_by(reader))
        return runs_tool and not self._program.is_called_from(reader, self.setting.loops)

    def _outermost(self) -> list[Routine]:
        self.setting.loops -= {loop for loop in self.setting.loops if self._program.is_abandoned(loop)}
        loops = [routine for routine in self.probes if routine in self.setting.loops]
        if named := [loop for loop in loops if self.probes[loop].registered or self.probes[loop].mentioned]:
            self.setting.loops.intersection_update(loops := named)
        inner = {routine for loop in loops for routine in self.probes[loop].entered if routine is not loop}
        inner |= {loop for loop in loops if loop.parent in inner}
        outermost = [loop for loop in loops if loop not in inner or loop in self.setting.asking_loops] or loops
        live = [loop for loop in outermost if self._program.is_live(loop)] or outermost
        # A module that the program imports may try itself out when it is run alone.
        return [loop for loop in live if loop.parent or not self._is_imported(loop, live)] or live

    def _is_imported(self, module: Routine, loops: list[Routine]) -> bool:
        return any(module.path in self._program.imported[loop.path] for loop in loops)

    def _climb(self) -> None:
        """From each request, through the callers that only pass the reply on."""
        level, clients, readers = list(self._program.requesters), self.solver.clients, self._program.readers
        for height in range(_MOST_LEVELS):
            # One that calls another of them comes later, when that is known for a client.
            names = {routine.name for routine in level}
            level.sort(key=lambda routine: not names.isdisjoint(self._program.code(routine).index.calls))
            if height:  # A benchmark or a command may run the whole loop, and must not be taken for it.
                level.sort(key=lambda routine: routine not in readers)
            passing = [routine for routine in level if self._passes_reply_on(routine, is_near=height < _NEAR)]
            self.setting.asking_loops.update(routine for routine in level if routine in self.setting.loops)
            if height and self.names(self.setting.loops):  # Any other loop is then looked for only nearby.
                passing = [routine for routine in passing if self.probes[routine].gives_reply and height <= _NEAR]
            callers = (caller for routine in passing for caller in self._callers(routine))
            # A dispatcher is no loop of its own for running a hook that asks a model.
            entered = {inner for loop in self.setting.loops if height for inner in self.probes[loop].entered}
            known = clients | self.setting.loops | entered
            level = [caller for caller in dict.fromkeys(callers) if caller not in known]

    def _passes_reply_on(self, routine: Routine, *, is_near: bool) -> bool:
        if self._dispatches(routine) or not self._gives_result(routine, is_near=is_near):
            return False
        if routine.owner and routine.name in keys("handlers") and is_tool_class(routine.owner):
            return False  # A tool that asks a model gives its own output.
        probe, is_requester = self.probes[routine], routine in self._program.requesters
        self._client_names.add(routine.name)
        self.setting.landmarks.add(routine.name)
        does_more = probe.questions or probe.is_selected or (probe.registered and not is_requester)
        if not does_more and not idioms.returns_function(self._program.code(routine)):
            self.solver.clients.add(routine)
        if is_requester and not any(event.site.function == routine.name for event in probe.events):
            self.setting.providers.add(routine)
        return True

    def _gives_result(self, routine: Routine, *, is_near: bool) -> bool:
        """Near the request, the reply is often put together in ways that are not followed."""
        index = self._program.code(routine).index
        calls_back = any(name in index.parameters for name in index.calls) or "send" in index.calls
        has_result = bool(index.yields) or any(type(result.node) is not b.Const for result in index.results)
        return calls_back or (has_result and (is_near or self.probes[routine].gives_reply))

    def _callers(self, routine: Routine) -> list[Routine]:
        program, solver, code = self._program, self.solver, self._program.code(routine)
        named = program.calling(routine.name)
        is_plain = len(named) <= 3 and routine.name not in methods("common") and bool(routine.owner)
        found = list(named) if is_plain else []
        if not is_plain and len(named) > _MOST_CALLERS:
            return [frame.call.frame.code.routine for frame in solver.contexts.callers(solver.free(code)) if frame.call]
        for statement in () if is_plain else program.calls(routine.name):
            assert isinstance(statement.node, b.Call)
            callees = solver.contexts.callees(statement.node, solver.free(statement.code))
            is_lost = all(type(atom) is Data and not atom.chain for atom in callees) and routine.name not in methods(
                "common"
            )
            meant = one(Closure(code, None)) | solver.force(solver.defined(routine))  # With its decorators.
            if is_lost or not _codes(callees).isdisjoint(_codes(meant)):
                found.append(statement.code.routine)
        around = [routine.parent] if routine.parent and routine.parent.parent else []
        passing = program.passing(routine.name)  # Where there are many, they read a field of the same name.
        passing = [user for user in passing if len(passing) <= 3 and program.is_near(user, {routine.path})]
        return [caller for caller in (*found, *passing, *around) if caller is not routine]

    def _start(self, routine: Routine) -> int:
        """The first line that has anything from the model."""
        code = self._program.code(routine)
        variables = self._program.call_variables(code)
        if routine in self._given or _call_parameters(routine) or not variables.isdisjoint(code.index.parameters):
            return 0
        lines = [self._program.requesters[routine]] if routine in self._program.requesters else []
        calls_client = not self._client_names.isdisjoint(code.index.calls)
        for node in b.walk(code.body.statements):
            name = node.value if type(node) is b.Const else last_name(node)
            if (
                (last_name(getattr(node, "callee", None)) if calls_client else name) in self._client_names
                or (name in keys("tool_calls") and type(node) is not b.Name)
                or (type(node) is b.Loop and last_name(node.target) in variables)
                or (type(node) is b.Loop and last_name(node.source) in variables)
            ):
                lines.append(node.line)
        chat = idioms.chat_loop(code)  # A request before it only prepares the session.
        is_within = chat and any(chat.line < line <= idioms.last_line(chat) for line in lines)
        return min((line for line in lines if not (chat and is_within) or line > chat.line), default=0)

    def _is_spent(self) -> bool:
        return self._work > _MOST_WORK // (3 if self.names(self.setting.loops) else 1)

    def _dispatches(self, routine: Routine, assumed: Iterable[str] = ()) -> bool:
        self.setting.starts[routine] = self._start(routine)
        self._heeded.clear()
        if self._is_spent():
            self.probes.setdefault(routine, Walk(routine, NO_TOOL, is_cut_short=True))
            return routine in self.setting.loops
        for key in [key for key, summary in self.setting.summaries.items() if summary.names]:
            del self.setting.summaries[key]  # So that this probe hears of the names too.
        probe = self.probes[routine] = self.walk(routine, NO_TOOL)
        probe.registered |= dict.fromkeys(assumed, routine.site("", routine.outline.line))
        self._work += probe.steps * bool(probe.registered or probe.mentioned)
        names = sorted(
            {**probe.registered, **probe.mentioned},
            key=lambda name: (not says(name, "acting_tool"), name[:1].isupper()),
        )
        self.setting.names.update(probe.registered if len(probe.registered) > 2 else ())
        walks = (self.walk(routine, name) for name in names[:_MOST_TRIES])
        is_idle, has_rival = False, bool(self.names(self.setting.loops - {routine}))
        for walk in (probe, *walks) if not names else walks:
            probe.entered |= walk.entered
            self._work += walk.steps
            if walk.is_doubted and has_rival:  # Beside a loop that runs tools, one that never would is no other.
                if self._is_spent():
                    break
                continue
            acts = any(e.kind in ("process", "file") and (e.hold or e.origin & ARGUMENT) for e in walk.events)
            if acts or any(event.hold == Hold.HANDLER for event in walk.events):
                self.setting.loops.add(routine)
                self.setting.summaries.clear()
                self.setting.landmarks.add(routine.name)
                return True
            is_idle |= any(hold >= Hold.BRANCH for hold, _ in walk.handlers) or any(
                e.kind == "read" for e in walk.events
            )
        if is_idle and routine not in self._idle:
            self._idle.append(routine)
        return False


def _codes(value: Value) -> set[Code]:
    return {atom.code for atom in value if type(atom) is Closure}


def _call_parameters(routine: Routine) -> dict[str, Data]:
    """Those that are a tool's name and its arguments, or the one that is taken apart into both."""
    names = [parameter.name for parameter in routine.outline.parameters]
    naming = {name: Data(MODEL, "", name) for name in names if name in keys("tool_name")}
    arguments = {name: Data(MODEL | ARGUMENT, "", name) for name in names if name in keys("arguments")}
    if naming and arguments:
        return naming | arguments
    for name in (name for name in names if name.startswith("$")):
        fields = {bound.value.removeprefix(name + ".") for bound in routine.outline.bindings}
        if not fields.isdisjoint(keys("tool_name")) and not fields.isdisjoint(keys("arguments")):
            return {name: Data(MODEL)}
    return {}
