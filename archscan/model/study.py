"""The saved result of a study, and the choices that shape it. Study reports read nothing else."""

from collections.abc import Iterable
from typing import Literal

from archscan.model.record import Record
from archscan.model.settings import Settings

STUDY_SCHEMA = "archscan.study/1"
SIGNIFICANCE = 0.05
DEFAULT_TIMEOUT = 600.0  # Seconds for one candidate's scan.

Scoring = Literal["gated", "applicable"]
Duplicates = Literal["refuse", "last", "mean"]
RateScale = Literal["auto", "fraction", "percent", "raw"]
DecimalMark = Literal["auto", "point", "comma"]
Method = Literal["textbook", "cluster-jackknife"]
Evidence = Literal["holds", "unadjusted", "none", "untested"]
Interval = tuple[float, float]
Row = dict[str, str | int | float | None]


class StudyOptions(Record, frozen=True, kw_only=True):
    outcome: str | None = None  # None finds the pass rate.
    controls: tuple[str, ...] | None = None  # None is `loc`; empty is no control.
    group: str | None = None  # None finds the `model` column; "none" ignores it.
    candidate: str | None = None  # One column, or several joined by commas.
    code: str | None = None
    parent: str | None = None
    where: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()  # Names or globs; empty is every metric of the scans, or else of the table.
    categories: tuple[str, ...] = ()
    scoring: Scoring = "gated"
    duplicates: Duplicates = "refuse"
    rate_scale: RateScale = "auto"
    decimal: DecimalMark = "auto"
    encoding: str | None = None
    sheet: str | None = None


class VarianceSplit(Record, frozen=True, kw_only=True):
    between: float  # Shares of the sum of squares.
    within: float
    icc: float  # The intraclass correlation, which unlike `between` is near 0 for random groups.


class Driver(Record, frozen=True, kw_only=True):
    candidate: str
    r_without: float | None  # None if nothing varies without it.


class Association(Record, frozen=True, kw_only=True):
    """One metric against the outcome. Everything from `ci` on describes `effect`."""

    metric: str
    n: int
    groups: int
    r: float | None = None
    spearman: float | None = None
    partial_r: float | None = None  # None for a control.
    is_control: bool = False
    variance: VarianceSplit | None = None
    ci: Interval | None = None
    p: float | None = None
    p_adjusted: float | None = None
    df: float | None = None
    withheld: str | None = None  # Why there is no p-value.
    leave_one_out: Interval | None = None
    log_r: float | None = None
    other_counting_r: float | None = None
    driver: Driver | None = None
    sign_depends_on: tuple[str, ...] = ()
    same_as: str | None = None  # The metric with stronger evidence that this one repeats.

    @property
    def effect(self) -> float | None:
        return self.r if self.is_control else self.partial_r

    @property
    def evidence(self) -> Evidence:
        if self.p is None or self.p_adjusted is None:
            return "untested"
        return "holds" if self.p_adjusted < SIGNIFICANCE else "unadjusted" if self.p < SIGNIFICANCE else "none"


class GroupSummary(Record, frozen=True, kw_only=True):
    """The outcome over one group's builds. `min` and `max` describe these builds; they are no interval."""

    group: str
    n: int
    mean: float
    sd: float | None
    min: float
    max: float


class Standing(Record, frozen=True, kw_only=True):
    """One group's mean rate and rank in each category, in the order of `Categories.names`."""

    group: str
    rates: tuple[float | None, ...]
    ranks: tuple[int | None, ...]
    drift: int | None  # Worst rank minus best.


class Categories(Record, frozen=True, kw_only=True):
    names: tuple[str, ...]
    rates: tuple[float | None, ...]
    correlations: tuple[tuple[float | None, ...], ...]
    mean_correlation: float | None
    largest_rank_drift: int | None
    standings: tuple[Standing, ...]


class Suite(Record, frozen=True, kw_only=True):
    category: str | None  # None for all scored cases.
    cases: int
    floor: tuple[str, ...]  # Passed by nobody.
    ceiling: tuple[str, ...]  # Passed by everybody.
    kr20: float | None


class CaseTotals(Record, frozen=True, kw_only=True):
    """Case results, summed over the candidates in the study."""

    rule: Scoring
    passed: int
    total: int
    vacuous: int  # Passes whose control ran and did not pass.
    inconclusive: int
    missing_controls: dict[str, tuple[str, ...]] = {}  # By candidate.
    task_completion: float | None = None  # Means over candidates.
    build_success: float | None = None


class Unmatched(Record, frozen=True, kw_only=True):
    candidates: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()


class Missing(Record, frozen=True, order=True):
    candidate: str
    reason: str


class Dropped(Record, frozen=True, kw_only=True):
    """What one `--where` condition took out."""

    condition: str
    rows: int
    candidates: tuple[str, ...]  # Those that the rows were about.


class Provenance(Record, frozen=True, kw_only=True):
    version: str = ""
    options: StudyOptions = StudyOptions()
    settings: Settings | None = None  # None unless the study scanned trees itself.
    files: dict[str, str] = {}  # SHA-256 of each table, score file and catalogue.
    trees: dict[str, str] = {}  # Each candidate's scan digest.
    about: dict[str, str] = {}  # Benchmark version, model, environment: whatever was given.
    dropped: tuple[Dropped, ...] = ()


class Study(Record, frozen=True, kw_only=True):
    schema: str = STUDY_SCHEMA
    name: str = ""
    n: int
    trees: int | None = None  # Distinct ones. None in a study that was saved without the count.
    groups: int  # Of observations that the tests take as independent.
    outcome: str
    outcome_is_rate: bool = True  # It runs from 0 to 1.
    control: str | None  # `controls`, joined by commas.
    controls: tuple[str, ...] = ()
    fixed_effects: tuple[str, ...] = ()  # The controls that are text.
    method: Method = "textbook"
    summary: tuple[str, ...] = ()
    associations: tuple[Association, ...] = ()  # Strongest evidence first.
    outcome_variance: VarianceSplit | None = None
    group_summaries: tuple[GroupSummary, ...] = ()
    categories: Categories | None = None
    cases: CaseTotals | None = None
    suites: tuple[Suite, ...] = ()
    unmatched: Unmatched = Unmatched()
    near_misses: dict[str, str] = {}  # An unmatched score's name, and the candidate it may mean.
    missing: tuple[Missing, ...] = ()
    notes: tuple[str, ...] = ()
    provenance: Provenance = Provenance()
    rows: tuple[Row, ...] = ()
    parents: tuple[int | None, ...] = ()  # In a study of lineages, the index of each row's parent.
    observations: tuple[Row, ...] = ()  # What was tested, if not `rows`: means over repeats, or changes from a parent.


def p_text(p: float | None) -> str:
    if p is None:
        return "-"
    return "<0.0001" if p < 0.0001 else f"{p:.4f}" if p < 0.1 else f"{p:.2f}"


def held_equal(study: Study, controls: Iterable[str] | None = None) -> str:
    names = study.controls if controls is None else controls
    shown = [name if name in study.fixed_effects else measured(study, name) for name in names]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def measured(study: Study, column: str) -> str:
    return f"change in {column}" if study.parents else column
