"""The patterns of `match` statements."""

import ast

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.expressions import Expressions
from archscan.measure.gates.symbolic.values import Unknown, Value


class Patterns(Expressions):
    def matches(self, subject: Value, pattern: ast.pattern) -> Value:
        """Whether it matches. The pattern's names are bound if it may."""
        if isinstance(pattern, ast.MatchValue):
            return self.equals(subject, self.evaluate(pattern.value))
        if isinstance(pattern, ast.MatchSingleton):
            return self.compare(subject, ast.Is, pattern.value)
        if isinstance(pattern, ast.MatchAs | ast.MatchStar):
            inner = getattr(pattern, "pattern", None)
            truth = self.matches(subject, inner) if inner else True
            if pattern.name and truth is not False:
                self.bind(pattern.name, subject)
            return truth
        if isinstance(pattern, ast.MatchOr):
            return self._matches_any(subject, pattern.patterns)
        if isinstance(pattern, ast.MatchSequence):
            return self._matches_sequence(subject, pattern.patterns)
        if isinstance(pattern, ast.MatchMapping):
            return self._matches_mapping(subject, pattern)
        return self._matches_class(subject, pattern) if isinstance(pattern, ast.MatchClass) else False

    def _matches_any(self, subject: Value, patterns: list[ast.pattern]) -> Value:
        if all(isinstance(pattern, ast.MatchValue) for pattern in patterns):
            return self.contains(tuple(self.evaluate(pattern.value) for pattern in patterns), subject)  # type: ignore[attr-defined]
        misses = []
        for pattern in patterns:
            misses.append(self.negated(self.matches(subject, pattern)))
            if misses[-1] is False:
                break
        return self.negated(self.all_of(misses))

    def _matches_all(self, truths: list[Value], pairs: list[tuple[Value, ast.pattern]]) -> Value:
        for part, pattern in pairs:
            if truths and truths[-1] is False:
                break
            truths.append(self.truth(self.matches(part, pattern)))
        return self.all_of(truths)

    def _matches_sequence(self, subject: Value, patterns: list[ast.pattern]) -> Value:
        if type(subject) not in (tuple, v.List, Unknown):
            return False
        items, is_certain = self.items_of(subject)
        if not is_certain:
            return self._matches_all([v.blend([subject])], [(v.blend([subject]), pattern) for pattern in patterns])
        star = next((at for at, pattern in enumerate(patterns) if isinstance(pattern, ast.MatchStar)), None)
        if star is not None and len(items) >= len(patterns) - 1:
            end = len(items) - (len(patterns) - star - 1)
            items = (*items[:star], v.List(self.epoch, items[star:end]), *items[end:])
        return len(items) == len(patterns) and self._matches_all([], list(zip(items, patterns, strict=True)))

    def _matches_mapping(self, subject: Value, pattern: ast.MatchMapping) -> Value:
        if type(subject) not in (v.Dict, Unknown):
            return False
        keys = [self.evaluate(key) for key in pattern.keys]
        present = self.all_of([self.contains(subject, key) for key in keys])
        if pattern.rest:
            self.bind(pattern.rest, subject)
        parts = [self.element(subject, key, None) for key in keys]
        return self._matches_all([present], list(zip(parts, pattern.patterns, strict=True)))

    def _matches_class(self, subject: Value, pattern: ast.MatchClass) -> Value:
        kind = self.evaluate(pattern.cls)
        if (truth := self.is_instance(subject, kind)) is False:
            return False
        parts = [subject] * len(pattern.patterns)
        if type(kind) is v.Class:
            declared = kind.find("__match_args__")
            parts = [self.attribute(subject, name) for name in (declared if type(declared) is tuple else kind.fields)]
        pairs = list(zip(parts, pattern.patterns, strict=False))
        pairs += zip((self.attribute(subject, name) for name in pattern.kwd_attrs), pattern.kwd_patterns, strict=True)
        return self._matches_all([truth], pairs)
