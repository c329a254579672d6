"""Runs a function's statements once, along all their branches at a time."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from archscan.flow import containers, idioms, library, members, questions
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    COUNT,
    DISK,
    MODEL,
    NAMED,
    PRESENT,
    REPLY,
    Atom,
    Call,
    Closure,
    Data,
    Object,
    Value,
    derived,
    one,
    origin_of,
    unknown,
)
from archscan.flow.code import is_empty_container, last_name, positions
from archscan.flow.conditions import FALSE, TRUE, Chooser, Condition, Decision
from archscan.flow.models import keys, says
from archscan.flow.rounds import Round, rounds_of
from archscan.flow.tags import MATCH
from archscan.flow.walk import DISPATCHED, Activation, Hold, State
from archscan.link.entities import Type
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_BETWEEN_LOOKS = 200  # Combinations of conditions.
_MOST_GUARDED = 10  # Atoms of a variable. A verdict has few.


class Runner:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._logic = walker.diagrams
        self._handling: list[Value] = []  # What the open handlers caught.
        self._kept: list[b.Node] = []  # Made here, and known elsewhere by their ids.
        self._rules: dict[type, Callable[[Any, Activation], None]] = {
            b.If: self._if,
            b.Loop: self._loop,
            b.Try: self._try,
            b.With: self._with,
            b.Return: self._return,
            b.Raise: self._raise,
            b.Jump: self._jump,
            b.Delete: lambda node, frame: None,
        }

    def block(self, statements: tuple[b.Node, ...], frame: Activation) -> None:
        walker = self._walker
        for position, node in enumerate(statements):
            if frame.has_parsed:
                frame.condition = FALSE
            if not frame.condition or walker.is_spent():
                return
            if 0 < frame.exact_from <= node.line:
                frame.is_exact, frame.exact_from = True, 0
            if frame.is_exact and len(self._logic) > frame.room:
                self._give_up_exactness(frame, node.line)
            if idioms.asks_for_approval(node) and walker.selection.has_call:
                walker.recorder.note_request(Call(node, frame))
            if node.line < frame.start and idioms.last_line(node) < frame.start:
                self._before_start(node, statements[position + 1 :], frame)
            elif rule := self._rules.get(type(node)):
                rule(node, frame)
            else:
                walker.note_use(node, "dropped")
                walker.evaluate(node, frame)

    def _inner_block(self, statements: tuple[b.Node, ...], frame: Activation) -> None:
        """A name that it declares hides an outer one only until it ends."""
        declared = idioms.declared_in(statements) if frame.code.language.has_block_scopes else ()
        hidden = {name: frame.variables[name] for name in declared if name in frame.variables}
        self.block(statements, frame)
        frame.variables.update(hidden)

    def _give_up_exactness(self, frame: Activation, line: int) -> None:
        """What has grown costly without any check or dispatch only gathers the reply or mends the arguments."""
        walker, code = self._walker, frame.code
        is_loop = frame.is_root or code.routine in walker.selection.setting.loops
        if is_loop and (loops := walker.program.loops_over_calls(code)):
            if any(line in lines for lines in loops):
                return
            frame.exact_from = next((lines.start for lines in loops if lines.start > line), 0)
        else:
            has_dispatched = any(event.kind == "handler" for event in walker.walk.events[frame.first_event :])
            frame.room = len(self._logic) + _BETWEEN_LOOKS if has_dispatched else sys.maxsize
            if is_loop or frame.serves_permission or walker.program.may_check(code.routine):
                return
            if has_dispatched and DISPATCHED not in frame.variables:
                return
        frame.is_exact = False
        frame.variables = {name: self._loosened(value) for name, value in frame.variables.items()}

    def _before_start(self, node: b.Node, later: tuple[b.Node, ...], frame: Activation) -> None:
        """What will gather the reply starts empty, and closures need this frame. The rest is the solver's."""
        if type(node) is not b.Assign or type(target := node.targets[0]) is not b.Name:
            return
        value = node.value
        is_blank = type(value) is b.Const or is_empty_container(value)
        is_used = any(idioms.first_mentions(other).get(target.name, frame.start) < frame.start for other in later)
        if (is_blank and not is_used) or type(value) in (b.FunctionValue, b.Lambda):
            self._walker.evaluate(node, frame)

    def assign(self, target: b.Node, value: Value, frame: Activation, *, rebinds: bool = False) -> None:
        walker, at = self._walker, Call(target, frame)
        if type(target) is b.Name:
            walker.bind(target.name, value, frame, rebinds=rebinds)
        elif isinstance(target, b.Attribute | b.Index):
            names = one(target.name) if isinstance(target, b.Attribute) else walker.value(target.index, frame)
            for holder in walker.value(target.base, frame):
                for name in (
                    names
                    if type(holder) in (Object, Closure)
                    or (type(holder) is Data and holder.chain and any(map(self._logic.may_guard, value.values())))
                    else ()
                ):
                    walker.put(holder, name, value, is_certain=len(names) == 1)
            questions.left_for_answer(walker, last_name(target), value, at)
        elif type(target) is b.Items:
            for position, part in positions(target):
                found = value if type(part) is b.Spread else containers.lookup(walker, value, one(position), {}, at)
                found = walker.selection.keep_part(value, found)
                self.assign(part.value if type(part) is b.Spread else part, found, frame, rebinds=rebinds)
        elif type(target) is b.Table:
            for pair in target.pairs:
                key = pair.key
                found = members.attribute(walker, value, str(key.value), at) if type(key) is b.Const else value
                self.assign(pair.value, found, frame, rebinds=rebinds)

    def _join(self, frame: Activation, states: list[State]) -> None:
        walker = self._walker
        states = [state for state in states if state[0]]
        if len(states) <= 1:
            frame.condition, frame.variables = states[0] if states else (FALSE, frame.variables)
            return
        frame.condition = walker.any_of(condition for condition, _ in states)
        joined, differing = dict(states[0][1]), set[str]()
        for _, variables in states[1:]:
            differing.update([name for name, value in variables.items() if joined.setdefault(name, value) is not value])
        for name in filter(differing.__contains__, joined) if differing else ():
            joined[name] = self._merged([(c, other[name]) for c, other in states if name in other])
        frame.variables = joined

    def _merged(self, sides: list[tuple[Condition, Value]]) -> Value:
        atoms = {atom for _, side in sides for atom in side}
        guarded = (self._logic.may_guard(way) or self._walker.decider.has_guard(side) for way, side in sides)
        is_many = len(atoms) > _MOST_GUARDED and not any(guarded)
        if is_many or all(type(atom) is Data and not atom.origin & (REPLY | PRESENT) for atom in atoms):
            return {atom: TRUE for _, side in sides for atom in side}
        merged = self._walker.union(*[self._walker.guard(side, condition) for condition, side in sides])
        return self._walker.decider.small(merged) if len(merged) > _MOST_GUARDED else merged

    def _if(self, node: b.If, frame: Activation) -> None:
        walker, logic, walk, ends = self._walker, self._logic, self._walker.walk, []
        start, decisions, seen = frame.condition, len(logic.decisions), walker.recorder.so_far()
        is_aside = True  # Whether its tests have nothing to do with any other, nor with a check.
        for branch in node.branches:
            holds, hold = self._test(branch.test, frame)
            if holds == TRUE and not hold and walker.hold >= Hold.BRANCH and idioms.leaves(branch):
                walk.is_turned_away |= (
                    frame.caller is not None and frame.caller.serial == walker.selection.serial_at_entry
                )
                if self._rejects_own_result(branch.test, frame):
                    holds = walker.decide(Data(DISK), Call(branch.test, frame))
            if logic.is_large(holds):
                # Only where the test is reached do its outcomes say who decides.
                holds = walker.decider.small(walker.guard(walker.as_value(holds), frame.condition)).get(True, FALSE)
            is_aside = (
                is_aside and (holds <= TRUE or logic.is_newer(holds, decisions)) and not idioms.may_grant(branch.test)
            )
            taken = passed = frame.condition
            if (
                holds <= TRUE
                or logic.may_guard(holds)
                or logic.needs_rule(holds)
                or (frame.is_exact and not logic.is_idle(holds) and not logic.is_huge(passed))
            ):
                taken, passed = logic.both(passed, holds), logic.both(passed, logic.negate(holds))
            else:
                frame.is_unsure = True
            is_aside, variables = (
                is_aside and not logic.may_guard(holds) and not logic.needs_rule(holds),
                frame.variables,
            )
            if taken:
                frame.condition, frame.variables = taken, dict(variables) if passed else variables
                asked = len(walk.questions)
                with walker.holding(hold, frame, branch.line):
                    self._inner_block(branch.statements, frame)
                if taken == passed and asked < len(walk.questions) and not logic.is_idle(holds):
                    # The test decides whether anybody is asked, after all.
                    frame.condition, passed = (
                        logic.both(frame.condition, holds),
                        logic.both(passed, logic.negate(holds)),
                    )
                ends.append((frame.condition, frame.variables))
            frame.condition, frame.variables = passed, variables
            if not passed:
                break
        self._inner_block(node.otherwise, frame)
        self._join(frame, [*ends, (frame.condition, frame.variables)])
        # An early exit on an error or a cancellation guards nothing, and would burden every later condition.
        leaves = len(ends) == 1 and not ends[0][0] and not node.otherwise
        if is_aside and leaves and frame.condition and seen == walker.recorder.so_far():
            is_deciding = (
                frame.is_result_used and not frame.is_root and not walker.hold and idioms.gives_verdict(frame.code)
            )
            frame.condition = frame.condition if frame.is_about_permission or is_deciding else start

    def _is_tools_work(self, frame: Activation) -> bool:
        is_check = frame.serves_permission or frame.has_asked or self._walker.program.may_check(frame.code.routine)
        return self._walker.hold >= Hold.BRANCH and not is_check

    def _rejects_own_result(self, test: b.Node, frame: Activation) -> bool:
        """No tool rejects whatever it makes of its arguments, so a step in making that was missed."""
        index = frame.code.index
        names = {part.name for part in b.walk(test) if type(part) is b.Name} & frame.variables.keys()
        is_computed = bool(names) and names.isdisjoint((*index.parameters, frame.code.receiver))
        is_negative = type(test) is b.Operation and test.operator in ("not", "==")
        has_arguments = origin_of(*frame.variables.values()) & ARGUMENT
        return is_computed and is_negative and bool(has_arguments) and self._is_tools_work(frame)

    def _test(self, test: b.Node, frame: Activation) -> tuple[Condition, Hold]:
        """The condition of a branch, and how far it makes the code the tool's own."""
        selection = self._walker.selection
        outer, selection.matched = selection.matched, Hold.HARNESS
        holds = self._walker.test(test, frame)
        hold, selection.matched = selection.matched, outer
        is_tagged = holds == TRUE and selection.reads_tags
        if is_tagged and any(MATCH in frame.variables.get(last_name(part), ()) for part in b.walk(test)):
            hold = Hold.BRANCH
        if holds == TRUE and frame.is_about_permission and (hold or selection.reads_own(test, frame)):
            read = b.chain(next(filter(last_name, b.walk(test)), test))
            selection.walk.own_tests.append(frame.code.routine.site(read, test.line))
        return holds, hold

    def _loop(self, node: b.Loop, frame: Activation) -> None:
        walker, logic = self._walker, self._logic
        rounds: list[Round] = [({}, TRUE)]
        if node.source is not None:
            rounds = rounds_of(walker, node.source, frame)
        elif node.test is not None and not walker.test(node.test, frame):
            rounds = []
        for name in idioms.counters(node) if rounds else ():
            if name in frame.variables:
                frame.variables[name] = unknown(COUNT)
        if self._is_tools_work(frame):
            self._forget_first_round(node, rounds, frame)
        outer = frame.condition
        is_fresh = walker.hold < Hold.BRANCH and origin_of(*(value for value, _ in rounds)) & MODEL
        if (
            is_fresh := bool(is_fresh)
            and logic.is_tangled(outer)
            and not logic.may_guard(outer)
            and frame.set_aside == TRUE
        ):
            rounds = self._start_afresh(frame, rounds, Call(node, frame))
        breaks: list[State] = []
        is_exact = frame.is_exact or all([*map(type, value)] == [int] for value, _ in rounds)
        frame.is_unsure |= not is_exact
        for value, present in rounds:
            skipped = (logic.both(frame.condition, logic.negate(present) or int(not is_exact)), frame.variables)
            frame.condition, frame.variables = logic.both(frame.condition, present), dict(frame.variables)
            if node.target is not None and frame.condition:
                self.assign(node.target, value, frame)
            frame.jumps.append({"break": breaks, "continue": []})
            with walker.holding(Hold.BRANCH if MATCH in value else Hold.HARNESS, frame, node.line):
                self._inner_block(node.statements, frame)
            self._join(frame, [(frame.condition, frame.variables), *frame.jumps.pop()["continue"], skipped])
        is_endless = node.source is None and (node.test is None or type(node.test) is b.Const)
        if is_endless and not breaks and not frame.start:
            # It goes round until it returns. Where it never does here, a later round is taken to.
            frame.condition = FALSE if frame.exits or frame.raised else frame.condition
        self.block(node.otherwise, frame)
        self._join(frame, [(frame.condition, frame.variables), *breaks])
        if is_fresh:
            frame.condition = frame.condition and logic.both(outer, logic.guards_in(frame.condition))
            frame.set_aside = TRUE

    def _forget_first_round(self, node: b.Loop, rounds: list[Round], frame: Activation) -> None:
        """One round stands for many, so a variable may also hold what an earlier one left there."""
        met = [value for value, _ in rounds]
        if node.source is None or any(Data in map(type, value) for value in met):
            own = idioms.declared_in(node.statements) if frame.code.language.has_block_scopes else ()
            for name in idioms.carried(node).difference(own) & frame.variables.keys():
                frame.variables[name] = frame.variables[name] | one(derived(met))

    def _start_afresh(self, frame: Activation, rounds: list[Round], at: Call) -> list[Round]:
        """How the reply came about has no bearing on its calls, and would make every later condition large."""
        is_mode = any(decision.is_policy for decision, _, _ in self._logic.branches(frame.condition))
        frame.set_aside = self._logic.brief(frame.condition)
        frame.condition = self._walker.decide(ANY, at) if is_mode else TRUE
        frame.variables = {name: self._loosened(value) for name, value in frame.variables.items()}
        return [(self._loosened(value), c if self._logic.may_guard(c) else TRUE) for value, c in rounds]

    def _loosened(self, value: Value) -> Value:
        is_kept = any(map(self._logic.may_guard, value.values())) or not any(
            map(self._logic.is_tangled, value.values())
        )
        return value if is_kept else dict.fromkeys(value, TRUE)

    def _try(self, node: b.Try, frame: Activation) -> None:
        walker, logic = self._walker, self._logic
        start, before, outer, exits = frame.condition, dict(frame.variables), frame.raised, frame.exits
        catch_alls = [catch for catch in node.catches if _catches_all(catch)]
        frame.raised, events = {}, len(walker.walk.events)
        frame.catching += [frame.code.routine.site("catches whatever a tool raises", c.line) for c in catch_alls[:1]]
        self.block(node.statements, frame)
        del frame.catching[len(frame.catching) - len(catch_alls[:1]) :]
        raised, frame.raised = frame.raised, outer
        # Any call may fail. Taking that to happen at the end keeps a retry in a handler behind the check before it.
        finished = logic.either(frame.condition, logic.both(frame.exits, logic.negate(exits))) or start
        if acts := [event.condition for event in walker.walk.events[events:] if event.kind in ("process", "file")]:
            finished = (
                logic.both(finished, acts[0]) if logic.may_guard(acts[0]) and not logic.is_large(acts[0]) else finished
            )
        variables = before | frame.variables
        self.block(node.otherwise, frame)
        ends = [(frame.condition, frame.variables)]
        for catch in node.catches:
            caught = {atom: c for atom, c in raised.items() if _catches(catch, atom)}
            raised = {atom: c for atom, c in raised.items() if atom not in caught}
            chooser = Chooser.CHANCE if "EOFError" in catch.caught else Chooser.FAILURE
            fails = logic.decide(Decision(chooser, frame.code.routine, catch)) if frame.is_exact else TRUE
            frame.condition = logic.either(walker.any_of(caught.values()), logic.both(finished, fails))
            frame.variables = dict(variables)
            if catch.name:
                frame.variables[catch.name] = caught or unknown(PRESENT)
            self._handling.append(caught)
            self.block(catch.statements, frame)
            self._handling.pop()
            if frame.condition:
                ends = [(logic.both(condition, logic.negate(fails) or TRUE), held) for condition, held in ends]
                ends.append((frame.condition, frame.variables))
        frame.raised = walker.union(frame.raised, raised)
        self._join(frame, ends)
        after = frame.condition
        if node.final:
            frame.condition = walker.any_of((after or finished, *raised.values()))
            self.block(node.final, frame)
            frame.condition = logic.both(after, frame.condition)

    def promise_catch(self, promise: b.Node, handler: b.Node, frame: Activation) -> Value:
        line = promise.line
        result = b.Name(line, "$settled")
        handled = b.Assign(line, (result,), b.Call(line, handler, (b.Name(line, "$error"),)))
        attempt = b.Assign(line, (result,), b.Await(line, promise))
        self._kept.append(node := b.Try(line, (attempt,), (b.Catch(line, (), "$error", (handled,)),)))
        self._try(node, frame)
        return frame.variables.get(result.name, {})

    def _with(self, node: b.With, frame: Activation) -> None:
        walker, managers = self._walker, list[Value]()
        for manager in node.managers:
            if type(manager.value) is b.Call and last_name(manager.value.callee) == "suppress":
                catch = b.Catch(node.line, tuple(map(b.chain, manager.value.arguments)), "", ())
                return self._try(b.Try(node.line, node.statements, (catch,)), frame)
            walker.note_use(manager.value, "entered")
            value = walker.evaluate(manager.value, frame)
            entered = library.enter(walker, Call(manager, frame, [value])) if type(manager.value) is b.Call else value
            if entered and any(type(atom) is Object and atom.entries and not atom.kind for atom in value):
                frame.condition = self._logic.both(frame.condition, walker.any_of(entered.values()))
            for target in manager.targets:
                self.assign(target, entered or {}, frame)
            managers.append(value)
        start = frame.condition
        self.block(node.statements, frame)
        after, frame.condition = frame.condition, frame.condition or start
        for held in (atom for value in managers for atom in value if type(atom) is Object and atom.entries):
            if name := held.kind and next(filter(held.kind.method, ("__exit__", "__aexit__")), None):
                walker.call_method(one(held), name, Call(b.Opaque(node.line), frame, [one(None)] * 3))
        frame.condition = after and frame.condition
        return None

    def _return(self, node: b.Return, frame: Activation) -> None:
        walker = self._walker
        if node.value is not None and frame.is_result_used:
            walker.note_use(node.value, "returned")
        value = (
            one(None)
            if node.value is None
            else questions.heard(walker, walker.evaluate(node.value, frame), node.value, frame)
        )
        walker.selection.keep_in_branch(value, frame)
        frame.returned = walker.union(frame.returned, walker.guard(walker.without_messages(value), frame.condition))
        frame.exits, frame.condition = self._logic.either(frame.exits, frame.condition), FALSE
        # Its other results are the same call in other notations.
        frame.has_parsed = not walker.hold and says(frame.code.routine.name, "parsing") and _holds_call(value)

    def _raise(self, node: b.Raise, frame: Activation) -> None:
        walker, made = self._walker, node.value
        if type(made) is b.Call and not frame.is_about_permission:
            made = made.callee  # Only the class matters.
        value = walker.value(made, frame) if made else self._handling[-1] if self._handling else {}
        frame.raised = walker.union(frame.raised, walker.guard(dict.fromkeys(value or [ANY], TRUE), frame.condition))
        frame.condition = FALSE

    def _jump(self, node: b.Jump, frame: Activation) -> None:
        if frame.jumps:
            frame.jumps[-1][node.kind].append((frame.condition, frame.variables))
            frame.condition = FALSE


def _holds_call(value: Value) -> bool:
    return origin_of(value, depth=3) & (NAMED | ARGUMENT) == NAMED | ARGUMENT


def _catches_all(catch: b.Catch) -> bool:
    return not catch.caught or not keys("catch_alls").isdisjoint(catch.caught)


def _catches(catch: b.Catch, raised: Atom) -> bool:
    kind = raised if type(raised) is Type else getattr(raised, "kind", None)
    chains = [name for base in kind.lineage() for name in (base.name, *base.external_bases)] if kind else []
    chains += [raised.chain] if type(raised) is Data else []
    names = {chain.rstrip("()").rpartition(".")[2] for chain in chains}
    names |= {"OSError"} if not names.isdisjoint(("PermissionError", "FileNotFoundError")) else set()
    if not names.isdisjoint(name.rpartition(".")[2] for name in catch.caught) or not catch.caught:
        return True
    return "BaseException" in catch.caught or (_catches_all(catch) and names.isdisjoint(keys("exits")))
