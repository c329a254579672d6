"""The members that a new instance of a class has."""

import re

from archscan.link.entities import External, Instance, Routine, Type
from archscan.model import body
from archscan.model.evidence import Site
from archscan.rules.contract.candidate import Candidate

_PLAIN_BASES = ("object", "ABC", "Generic", "Protocol")
_PLAIN_DECORATORS = ("dataclass", "dataclass()", "final")
_MAKES_MEMBERS = re.compile(r"def __getattr(ibute)?__|setattr\(|__dict__|\bvars\(")
_NOT_LISTS = frozenset({"tuple", "dict", "set", "frozenset", "str", "deque", "OrderedDict", "iter", "UserList"})


class Members:
    def __init__(self, candidate: Candidate, kind: Type) -> None:
        self.candidate = candidate
        self.analysis = candidate.analysis
        self.kind = kind
        self.lineage = kind.lineage()
        self.is_open = any(map(self._is_open, self.lineage))  # It may have members that the source does not show.

    def _is_open(self, kind: Type) -> bool:
        source = (self.analysis.source(kind.path) or b"")[kind.outline.start : kind.outline.end].decode()
        return (
            any(base.rpartition(".")[2] not in _PLAIN_BASES for base in kind.external_bases)
            or any(name.rpartition(".")[2] not in _PLAIN_DECORATORS for name in kind.outline.decorators)
            or _MAKES_MEMBERS.search(source) is not None
        )

    def has(self, name: str) -> bool:
        for kind in self.lineage:
            bindings = self.analysis.inference.fields(kind).get(name, ())
            # A bare annotation makes no attribute, except in a data class.
            if name in kind.methods or any(binding.value or kind.outline.decorators for _, binding in bindings):
                return True
        return self._is_set_from_outside(name)

    def _is_set_from_outside(self, name: str) -> bool:
        for routine in self.analysis.symbols.all_routines():
            for binding in routine.outline.bindings:
                holder, _, attribute = binding.target.rpartition(".")
                if attribute == name and holder and holder != routine.outline.receiver:
                    holders = self.analysis.inference.chain(routine, holder)
                    kinds = [found.type if isinstance(found, Instance) else found for found in holders]
                    if not kinds or any(kind in self.lineage for kind in kinds):
                        return True
        return False

    def fault(self, name: str, need: str) -> Site | None:
        """Why the member is certainly not what is needed: `callable`, `list`, or just readable."""
        values = self._assigned(name)
        method = self.kind.method(name)
        if method and not self.analysis.inference.is_getter(method):
            plain = need == "list" and not values and not method.outline.decorators
            return method.site("is a method, not a list") if plain else None
        if method and (code := self.analysis.body(method)):
            returns = [node.value for node in body.walk(code.statements) if isinstance(node, body.Return)]
            if not returns and any(isinstance(statement, body.Raise) for statement in code.statements):
                return method.site("raises when it is read")
            values = [(method, value or body.Const(method.outline.line, None)) for value in returns]
        if (
            need
            and values
            and all(self._is_not(need, *pair) for pair in values)
            and not self._is_set_from_outside(name)
        ):
            return values[0][0].site(f"is not {'a list' if need == 'list' else need}", values[0][1].line)
        return None

    def _assigned(self, name: str) -> list[tuple[Routine, body.Node]]:
        found = []
        for method in (method for kind in self.lineage for method in kind.methods.values()):
            target = f"{method.outline.receiver}.{name}"
            if any(binding.target == target for binding in method.outline.bindings):
                code = self.analysis.body(method)
                for node in body.walk(code.statements if code else ()):
                    if isinstance(node, body.Assign) and target in map(body.chain, node.targets):
                        found.append((method, node.value))
        return found

    def _is_not(self, need: str, scope: Routine, value: body.Node) -> bool:
        if isinstance(value, body.Const | body.Text | body.Table):
            return True
        if need == "callable":
            return isinstance(value, body.Items | body.Comprehension)
        if isinstance(value, body.Items):
            line = self.candidate.code(scope.path).split("\n")[value.line - 1 : value.line]
            return "[" not in "".join(line).rpartition("=")[2]  # Bodies do not tell a tuple from a list.
        if not isinstance(value, body.Call):
            return False
        made = self.analysis.inference.chain(scope, body.chain(value.callee))
        return bool(made) and all(map(_makes_no_list, made))


def _makes_no_list(maker: object) -> bool:
    if isinstance(maker, Type):
        return all(base.rpartition(".")[2] in _PLAIN_BASES for kind in maker.lineage() for base in kind.external_bases)
    return isinstance(maker, External) and maker.name.rpartition(".")[2] in _NOT_LISTS
