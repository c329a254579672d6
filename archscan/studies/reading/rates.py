"""Finds a table's pass rate and puts rates on the scale from 0 to 1."""

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.studies.reading import names
from archscan.studies.reading.entries import Tally
from archscan.studies.reading.numbers import Number, NumberReader
from archscan.studies.reading.table import Table

Values = list[float | None]

_ROUNDING = 0.0051  # Rates are commonly rounded to a whole per cent.
_DEVIATIONS = ("sd", "std", "stdev", "stddev", "se", "sem", "stderr", "var", "ci", "cilow", "cihigh", "min", "max")


class RateReader:
    def __init__(self, table: Table, numbers: NumberReader, options: StudyOptions) -> None:
        self._table = table
        self._numbers = numbers
        self._options = options
        self._asked = names.find_named(table.columns, options.outcome) if options.outcome else None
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
        parts = {key for key in self._table.columns if names.loose(key) in spellings or key == self.key}
        return (parts | self._table.task_means) - {"pass_rate"}

    def _choose_column(self) -> str | None:
        spelled = [key for key in self._table.columns if names.loose(key) in names.PASS_RATE]
        if self._asked in spelled:
            return self._asked
        if spelled:
            return min(spelled, key=lambda key: key != "pass_rate")
        if self.tallies is not None or (self._options.outcome and self._asked):
            return None
        possible = [
            key
            for key in self._table.columns
            if names.loose(key) in names.OTHER_RATE
            or ("passrate" in names.loose(key) and not names.loose(key).endswith(_DEVIATIONS))
        ]
        possible = [key for key in possible if self._numbers.is_numeric(key)]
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
            for key in self._table.columns:
                if key != self.key and names.loose(key) in names.PASS_RATE:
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
        passed, total, failed = (
            names.find(self._table.columns, spellings) for spellings in (names.PASSED, names.TOTAL, names.FAILED)
        )
        rest = total or failed
        if passed is None or rest is None:
            return None
        tallies: list[Tally | None] = []
        for row, (good, other) in enumerate(zip(self._numbers.column(passed), self._numbers.column(rest), strict=True)):
            tally = Tally(good.value, other.value + (0 if total else good.value)) if good and other else None
            if tally and not 0 <= tally.passed <= tally.total:
                raise UsageError(
                    f"{self._table.where(row)}: {tally.passed:g} passed out of {tally.total:g} is impossible. "
                    "Correct the counts."
                )
            tallies.append(tally)
        return tallies

    def _scaled(self, key: str, *, allow_mixture: bool) -> Values:
        if self._options.rate_scale == "raw":
            return self._numbers.values(key)
        cells = self._numbers.column(key)
        percent = self._is_percent(key, cells, allow_mixture)
        rates: Values = []
        for row, cell in enumerate(cells):
            top = 100 if cell and (cell.percent or percent) else 1
            if cell and not 0 <= cell.value <= top:
                raise UsageError(
                    f"{self._table.where(row)}: {cell.value:g} in {self._table.title(key)} is not a rate "
                    f"from 0 to {top}. Correct the cell, or give --rate-scale raw if the column is not a rate."
                )
            rates.append(round(cell.value / top, 14) if cell else None)
        if key == self.key:
            self._in_percent = percent
        return rates

    def _is_percent(self, key: str, cells: list[Number | None], allow_mixture: bool) -> bool:
        """Whether the cells without a % sign are out of 100."""
        if self._options.rate_scale != "auto":
            return self._options.rate_scale == "percent"
        if names.loose(key).endswith(("pct", "percent", "percentage")):
            return True
        bare = [(row, cell.value) for row, cell in enumerate(cells) if cell and not cell.percent]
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
