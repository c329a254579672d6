"""Finds a table's pass rate and puts rates on the scale from 0 to 1."""

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.studies.reading import names
from archscan.studies.reading.entries import Tally
from archscan.studies.reading.numbers import Values, is_numeric, percent_signs, read_numbers
from archscan.studies.reading.table import Table

_ROUNDING = 0.0051  # Rates are commonly rounded to a whole per cent.
_DEVIATIONS = ("sd", "std", "stdev", "stddev", "se", "sem", "stderr", "var", "ci", "cilow", "cihigh", "min", "max")


class RateReader:
    def __init__(self, table: Table, options: StudyOptions) -> None:
        self._table = table
        self._options = options
        self._asked = names.find_named(table.columns, options.outcome)
        self._in_percent = False
        self.notes: list[str] = []
        self.tallies: list[Tally | None] | None = None
        self.key: str | None = None
        self.pass_rates: Values | None = None
        try:
            self.tallies = self._read_tallies()
            self.key = self._choose_column()
            self.pass_rates = self._read_pass_rates()
        except UsageError:
            if self._asked is None or names.loose(self._asked) in names.PASS_RATE:
                raise  # Otherwise the rate is not the outcome, and nothing needs it.

    def category(self, key: str) -> Values:
        return self._scaled(key, allow_mixture=True)

    def outcome_parts(self) -> set[str]:
        """Columns that restate the outcome: its copies, counts, rank and deviation."""
        spellings = {*names.PASS_RATE, *names.OTHER_RATE, *names.PASSED, *names.FAILED, *names.STANDING}
        if self.tallies is not None:
            spellings |= {*names.TOTAL, *names.OTHER_COUNT}
        stems = {names.loose(key) for key in ("", "pass_rate", self.key or "", self._asked or "")}
        spellings |= {stem + suffix for stem in stems for suffix in _DEVIATIONS}
        spellings |= {prefix + stem for stem in stems for prefix in _DEVIATIONS}
        return {*self._table.spelled(spellings), *self._table.task_means, self.key or "pass_rate"} - {"pass_rate"}

    def _choose_column(self) -> str | None:
        spelled = self._table.spelled(names.PASS_RATE)
        if self._asked in spelled:
            return self._asked
        if spelled:
            return min(spelled, key=lambda key: key != "pass_rate")
        if self.tallies is not None or self._asked:
            return None
        possible = [
            key
            for key in self._table.columns
            if names.loose(key) in names.OTHER_RATE
            or ("passrate" in names.loose(key) and not names.loose(key).endswith(_DEVIATIONS))
        ]
        possible = [key for key in possible if is_numeric(self._table, key)]
        if len(possible) > 1:
            raise UsageError(
                f"{self._table.origin}: the columns {' and '.join(map(repr, possible))} could each be the outcome. "
                "Choose one with --outcome."
            )
        self.notes += [f"{self._table.origin}: the column {key!r} was taken as the pass rate." for key in possible]
        return possible[0] if possible else None

    def _read_pass_rates(self) -> Values | None:
        counted = [tally.passed / tally.total if tally and tally.total else None for tally in self.tallies or ()]
        if self.key is None:
            return counted or None
        rates = self._scaled(self.key, allow_mixture=False)
        if self._asked is None and self._options.rate_scale != "raw":
            for key in self._table.spelled(names.PASS_RATE):
                self._require_agreement(rates, self._scaled(key, allow_mixture=False), repr(key))
            if counted:
                self._require_agreement(rates, counted, "passed / total")
        if counted:
            return [by_count if rate is None else rate for rate, by_count in zip(rates, counted, strict=True)]
        return rates

    def _require_agreement(self, rates: Values, others: Values, label: str) -> None:
        for row, (rate, other) in enumerate(zip(rates, others, strict=True)):
            if rate is not None and other is not None and abs(rate - other) > _ROUNDING:
                raise UsageError(
                    f"{self._table.where(row)}: two possible outcomes disagree: {self.key!r} is {rate:.1%} and "
                    f"{label} is {other:.1%}. Choose a column with --outcome, or remove the other."
                )

    def _read_tallies(self) -> list[Tally | None] | None:
        passed, total, failed = map(self._table.find, (names.PASSED, names.TOTAL, names.FAILED))
        rest = total or failed
        if passed is None or rest is None:
            return None
        tallies: list[Tally | None] = []
        counts = zip(read_numbers(self._table, passed), read_numbers(self._table, rest), strict=True)
        for row, (good, other) in enumerate(counts):
            tally = None if good is None or other is None else Tally(good, other + (0 if total else good))
            if tally and not 0 <= tally.passed <= tally.total:
                raise UsageError(
                    f"{self._table.where(row)}: {tally.passed:g} passed out of {tally.total:g} is impossible. "
                    "Correct the counts."
                )
            tallies.append(tally)
        return tallies

    def _scaled(self, key: str, *, allow_mixture: bool) -> Values:
        values, signs = read_numbers(self._table, key), percent_signs(self._table, key)
        if self._options.rate_scale == "raw":
            return values
        bare = [(row, value) for row, value in enumerate(values) if value and not signs[row]]
        percent = self._is_percent(key, bare, allow_mixture)
        rates: Values = []
        for row, value in enumerate(values):
            top = 100 if percent or signs[row] else 1
            if value and not 0 <= value <= top:
                raise UsageError(
                    f"{self._table.where(row)}: {value:g} in {self._table.title(key)} is not a rate "
                    f"from 0 to {top}. Correct the cell, or give --rate-scale raw if the column is not a rate."
                )
            rates.append(value and round(value / top, 14))
        if key == self.key:
            self._in_percent = percent
        return rates

    def _is_percent(self, key: str, bare: list[tuple[int, float]], allow_mixture: bool) -> bool:
        """Whether the cells without a % sign are out of 100."""
        if self._options.rate_scale != "auto":
            return self._options.rate_scale == "percent"
        if names.loose(key).endswith(("pct", "percent", "percentage")):
            return True
        large = [(row, value) for row, value in bare if value > 1]
        small = [(row, value) for row, value in bare if 0 < value < 1]
        if large and small and not allow_mixture and all(value <= 100 for _, value in large):
            (row, odd), (other_row, usual) = (rows[0] for rows in sorted((large, small), key=len))
            raise UsageError(
                f"{self._table.where(row)}: {self._table.title(key)} is {odd:g} here but {usual:g} in "
                f"{self._table.places[other_row]}, so fractions and percentages may be mixed. "
                "Correct the cell, or give --rate-scale percent."
            )
        return bool(large) or (allow_mixture and self._in_percent)
