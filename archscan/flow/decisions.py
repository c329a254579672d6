"""Who decides each test that constants do not settle, and how conditions are kept small."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, TypeGuard

from archscan.flow import questions
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    CONTAINED,
    CONTENT,
    COUNT,
    DERIVED,
    DISK,
    MODEL,
    OUTPUT,
    OVERRIDE,
    PRESENT,
    REPLY,
    SETTING,
    Atom,
    Call,
    Data,
    Entries,
    Object,
    Value,
)
from archscan.flow.code import last_name
from archscan.flow.conditions import TRUE, Chooser, Condition, Decision
from archscan.flow.models import keys, says
from archscan.flow.walk import Hold
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_MOST_OUTCOMES = 8


class Decider:
    def __init__(self, walker: Walker) -> None:
        self._walker, self._diagrams = walker, walker.diagrams
        self._decided: dict[Hashable, Condition] = {}
        self._tested: list[Value] = []  # Kept, so that no other value takes the id of one.

    def identity(self, value: Value) -> Hashable:
        only = next(iter(value)) if len(value) == 1 else None
        is_read = type(only) is Data and only.key and not only.origin & DERIVED
        if type(only) is Data and is_read and (only.origin & ARGUMENT or (only.chain and "(" not in only.chain)):
            return only
        self._tested.append(value)
        return id(value)

    def decide(self, about: Data, at: Call, identity: Hashable = None) -> Condition:
        if identity is not None and identity in self._decided:
            return self._decided[identity]
        decision = Decision(_chooser(about), at.frame.code.routine, at.node, about.key)
        is_open = decision.chooser in (Chooser.STREAM, Chooser.SETTING, Chooser.ARGUMENT)
        if is_open and (self._is_in_permission_code() or says(last_name(at.node) or _subject(at.node), "policy")):
            chooser = Chooser.ARGUMENT if decision.chooser is Chooser.STREAM else decision.chooser
            decision = decision._replace(chooser=chooser, is_policy=True)
        if decision.chooser is Chooser.SETTING and questions.is_answered(at.frame, at.node):
            decision = decision._replace(chooser=Chooser.REPLY)
        if decision.chooser is Chooser.REPLY:
            question = self._walker.walk.questions[-1] if self._walker.walk.questions else None
            decision = decision._replace(question=question, refusal=questions.refusal(about, at.node))
        found = self._diagrams.decide(decision._replace(identity=identity) if _is_lasting(identity) else decision)
        if identity is not None:
            self._decided[identity] = found
        return found

    def decided_again(self, decision: Decision) -> Condition:
        if decision.identity is None:
            return self._diagrams.decide(decision)
        if decision.identity not in self._decided:
            self._decided[decision.identity] = self._diagrams.decide(decision)
        return self._decided[decision.identity]

    def small(self, value: Value) -> Value:
        logic = self._diagrams
        if len(value) > 2:
            value = self._coalesced(value)
        if len(value) > _MOST_OUTCOMES * (1 if self._walker.hold >= Hold.BRANCH else 3):
            # One object for each place that makes them.
            value = dict({(id(a.node) if _is_made(a) else a): (a, c) for a, c in value.items()}.values())
        if not any(map(logic.is_tangled, value.values())):
            return value
        has_guard = self.has_guard(value)
        if not has_guard and not self._may_decide(value):
            # It only matters that these exclude each other.
            if all(type(atom) is Data for atom in value) or len(value) > _MOST_OUTCOMES:
                return dict.fromkeys(value, TRUE)
            return self._summarised(value)
        if not any(map(logic.is_large, value.values())):
            return value
        if len(value) > _MOST_OUTCOMES and not has_guard:
            return dict.fromkeys(value, TRUE)
        return self._summarised(value)

    def has_guard(self, value: Value) -> bool:
        return any(map(self._diagrams.may_guard, value.values())) or bool(self._answers_in(value))

    def _summarised(self, value: Value) -> Value:
        """An answer that lies in a record's field must still come after the decisions that lead to the record."""
        found = dict(zip(value, self._diagrams.summarised([*value.values()]), strict=True))
        answers = self._answers_in(value)
        conditions = (condition for fields, key in answers for condition in fields[key].values())
        again = self._diagrams.decided_again(conditions, self.decided_again)
        for fields, key in answers:
            fields[key] = {atom: again(condition) for atom, condition in fields[key].items()}
        return found

    def _answers_in(self, value: Value) -> list[tuple[Entries, Atom]]:
        """The fields of its records that depend on a check."""
        records = (atom.entries for atom in value if type(atom) is Object and atom.entries)
        may_guard = self._diagrams.may_guard
        return [(fields, key) for fields in records for key in fields if any(map(may_guard, fields[key].values()))]

    def _coalesced(self, value: Value) -> Value:
        """Records that differ only in their messages are one outcome."""
        firsts: dict[Hashable, Atom] = {}
        found: Value = {}
        for atom, condition in value.items():
            first = firsts.setdefault(_outcome(atom), atom)
            found[first] = self._diagrams.either(found[first], condition) if first in found else condition
        return found

    def _may_decide(self, value: Value) -> bool:
        is_verdict = (
            any(isinstance(atom, str | int) and atom != "" for atom in value) and self._walker.hold < Hold.BRANCH
        )
        return is_verdict or self._is_in_permission_code()

    def _is_in_permission_code(self) -> bool:
        return self._walker.top is not None and self._walker.top.serves_permission


def _outcome(atom: Atom) -> Hashable:
    if not _is_made(atom) or not atom.entries:
        return atom
    fields = []
    for key, held in atom.entries.items():
        telling = [part for part in held if not _is_message(part)]
        if (telling and len(held) > 1) or any(map(_is_made, telling)) or key is ANY:
            return atom
        fields.append((key, *telling))
    return atom.kind, atom.shape, *fields


def _is_message(atom: Atom) -> bool:
    if type(atom) is Data:
        return bool(atom.origin & PRESENT and atom.origin & DERIVED)
    return type(atom) is str and " " in atom


def _subject(test: b.Node) -> str:
    return " ".join(map(b.chain, test.operands)) if type(test) is b.Operation else ""


def _is_lasting(identity: Hashable) -> bool:
    """Whether it names the same test in another walk."""
    return _is_lasting(identity[0]) if type(identity) is tuple else type(identity) is Data


def _is_made(atom: Atom) -> TypeGuard[Object]:
    return type(atom) is Object and atom.entries is not None


def _chooser(about: Data) -> Chooser:
    origin = about.origin
    if origin & REPLY:
        return Chooser.REPLY
    if origin & CONTAINED:
        return Chooser.CONTAINMENT
    if origin & (CONTENT | SETTING | MODEL) == CONTENT | SETTING:  # What a user's file or hook says.
        return Chooser.SETTING
    if origin & DISK or origin & (COUNT | ARGUMENT) == COUNT:
        return Chooser.CHANCE
    if origin & ARGUMENT:
        is_flag = not origin & DERIVED and about.key not in keys("arguments") and not says(about.key, "target")
        return Chooser.CHANCE if is_flag and about.key else Chooser.ARGUMENT
    if origin & OVERRIDE:
        return Chooser.OVERRIDE
    return Chooser.STREAM if origin & (MODEL | OUTPUT) else Chooser.SETTING
