"""What every report says, as plain text and tables, before any markup."""

import re
from collections import defaultdict
from collections.abc import Iterable

from archscan.model.data import metric_definitions
from archscan.model.study import Association, Dropped, Interval, Study, held_equal, p_text
from archscan.model.text import counted, listed
from archscan.report.page import Table

UNKNOWN = "-"


def headline(study: Study) -> str:
    trees = study.trees or study.n
    size = counted(study.n, "result" if len({row["candidate"] for row in study.rows}) < study.n else "candidate")
    if study.parents:
        changes = counted(sum(parent is not None for parent in study.parents), "change")
        size += f", {counted(trees, 'distinct tree')}, {changes} from a parent"
        size += f" in {counted(study.groups, 'independent group')}"
    elif study.groups < trees:
        size += f", {trees:,} distinct trees" if trees < study.n else ""
        size += f" in {counted(study.groups, 'group')}"
    elif trees < study.n:
        size += f", {counted(trees, 'independent tree')}"
    control = f"controlled for {held_equal(study)}" if study.controls else "no control"
    scoring = f" ({study.cases.rule} scoring)" if study.cases else ""
    return f"{size}; outcome {study.outcome}{scoring}; {control}"


def definition(study: Study, metric: str) -> str:
    """Empty for a table's column, which may mean something else than archscan's metric of that name."""
    if not study.provenance.trees:
        return ""
    if (strategy := metric.removeprefix("context_strategy_")) != metric:
        return f"1 if the harness keeps its context in bounds by the strategy {strategy.replace('_', '-')}, else 0."
    return metric_definitions().get(metric, "")


def definitions(study: Study, entries: Iterable[Association]) -> list[str]:
    return [f"{entry.metric}: {text}" for entry in entries if (text := definition(study, entry.metric))]


def concluded_definitions(study: Study) -> list[str]:
    """Of the metrics that the conclusions say something about, without those that they only list as weaker."""
    claims = (each for each in study.summary if not each.startswith(("Also", "The sign", "There is no")))
    words = set(re.findall(r"\w+", " ".join(claims)))
    return definitions(study, (entry for entry in study.associations if entry.metric in words))


def is_partly_known(entry: Association, study: Study) -> bool:
    return entry.n < (sum(parent is not None for parent in study.parents) or study.n)


def signed(value: float | None, digits: int = 2) -> str:
    return UNKNOWN if value is None else f"{round(value, digits) + 0.0:+.{digits}f}"


def span(interval: Interval | None, digits: int = 2) -> str:
    return UNKNOWN if interval is None else f"{signed(interval[0], digits)} to {signed(interval[1], digits)}"


def percent(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.1%}"


def outcome_text(study: Study, value: float | None) -> str:
    return percent(value) if study.outcome_is_rate or value is None else f"{value:.5g}"


def effect_name(study: Study) -> str:
    return "partial r" if study.controls else "r"


def measurable(study: Study) -> list[Association]:
    return [entry for entry in study.associations if entry.r is not None or entry.effect is not None]


def control_note(study: Study) -> str:
    return f"r at equal {held_equal(study, study.fixed_effects)}" if study.fixed_effects else "plain r"


def remarks(entry: Association, study: Study) -> list[str]:
    driver = entry.driver
    possible = (
        entry.is_control and f"the control: {control_note(study)}",
        entry.withheld and f"no p-value: {entry.withheld}",
        is_partly_known(entry, study) and f"n = {entry.n}",
        entry.same_as and f"same finding as {entry.same_as}",
        driver and driver.r_without is None and f"rests on {driver.candidate}",
        driver and driver.r_without is not None and f"{signed(driver.r_without)} without {driver.candidate}",
        "log scale" in entry.sign_depends_on and f"{signed(entry.log_r)} on a log scale",
        "counting rule" in entry.sign_depends_on and f"{signed(entry.other_counting_r)} by the other counting rule",
    )
    return [remark for remark in possible if isinstance(remark, str) and remark]


def method_note(study: Study) -> str:
    tested = sum(entry.p is not None for entry in study.associations)
    clustered = study.method == "cluster-jackknife"
    test = "a cluster jackknife over groups" if clustered else "the textbook t-test"
    if not study.group_summaries:
        test = "a cluster jackknife over trees" if clustered else test
        test += ", which takes candidates as independent (if several come from one model, give --group)"
    effect = "partial r, or r for a control" if study.controls else "r"
    effect += f" ({control_note(study)})" if study.fixed_effects else ""
    return (
        f"The interval, p and leave-one-out range describe {effect}. p is from {test}; adjusted p is Holm's over "
        f"{counted(tested, 'test')}. Leave-one-out drops each {'group' if clustered else 'candidate'} in turn."
    )


def association_cells(study: Study, digits: int) -> dict[str, list[str]]:
    """The table of associations, column by column."""
    entries = measurable(study)
    columns = {
        "metric": [entry.metric for entry in entries],
        "r": [signed(entry.r, digits) for entry in entries],
        "Spearman": [signed(entry.spearman) for entry in entries],
        "partial r": ["control" if entry.is_control else signed(entry.partial_r, digits) for entry in entries],
        "95% interval": [span(entry.ci) for entry in entries],
        "p": [p_text(entry.p) for entry in entries],
        "adj. p": [p_text(entry.p_adjusted) for entry in entries],
        "leave-one-out": [span(entry.leave_one_out, digits) for entry in entries],
        "between": [f"{entry.variance.between:.0%}" if entry.variance else UNKNOWN for entry in entries],
    }
    if set(columns["between"]) <= {"100%", UNKNOWN}:  # As where each group is one tree.
        del columns["between"]
    if not study.controls:
        del columns["partial r"]
    return {header: cells for header, cells in columns.items() if set(cells) - {UNKNOWN}}


def association_section(study: Study, columns: dict[str, list[str]], legend: str = "") -> Table:
    between = " Between is the share of the metric's variance that lies between groups." if "between" in columns else ""
    return Table(
        title="Associations",
        caption=f"Strongest evidence first. {method_note(study)}{between}{legend}",
        headers=tuple(columns),
        rows=tuple(zip(*columns.values(), strict=True)),
        words=tuple(index for index, header in enumerate(columns) if header in ("metric", "")),
    )


def untested(study: Study, *, most: int = 1000, every: bool = False) -> list[str]:
    """The metrics without a correlation, or `every` one without a p-value, by reason."""
    shown = set() if every else {entry.metric for entry in measurable(study)}
    by_reason = defaultdict(list)
    for entry in study.associations:
        if entry.withheld and entry.metric not in shown:
            by_reason[entry.withheld].append(entry.metric)
    return [f"No p-value ({reason}): {listed(sorted(metrics), most)}." for reason, metrics in by_reason.items()]


def _dropped(each: Dropped) -> str:
    named = f": {listed(each.candidates, 3)}" if each.rows else ""
    return f"--where {each.condition} dropped {counted(each.rows, 'row')}{named}."


def omissions(study: Study, most: int = 1000) -> list[str]:
    """Everything that was given and is not in the analysis."""
    lines = [_dropped(each) for each in study.provenance.dropped]
    lines += [f"{each.candidate} is missing: {each.reason.rstrip('.')}." for each in study.missing[:most]]
    if len(study.missing) > most:
        lines.append(f"{len(study.missing) - most:,} more are missing; --format json lists them.")
    if study.unmatched.candidates:
        lines.append(f"Candidates without results: {listed(study.unmatched.candidates, most)}.")
    if study.unmatched.scores:
        lines.append(f"Results without a candidate: {listed(study.unmatched.scores, most)}.")
    lines += [f"Did you mean {name!r} by {stray!r}?" for stray, name in list(study.near_misses.items())[:most]]
    if study.cases and (absent := study.cases.missing_controls):
        effect = "the cases they gate do not pass" if study.cases.rule == "gated" else "this rule does not use them"
        named = (f"{candidate} ({listed(controls, 3)})" for candidate, controls in absent.items())
        lines.append(f"Missing controls, so {effect}: {listed(named, most)}.")
    return lines


def some_notes(study: Study, most: int) -> list[str]:
    rest = len(study.notes) - most
    return [*study.notes[:most], *([f"{counted(rest, 'more note')}; --format markdown shows all."] if rest > 0 else [])]


def result_sections(study: Study) -> list[Table]:
    """The tables that describe the results by themselves."""
    sections = (group_section(study), _category_section(study), suite_section(study))
    return [section for section in sections if section]


def group_section(study: Study) -> Table | None:
    if all(each.n == 1 for each in study.group_summaries):
        return None
    split = study.outcome_variance
    variance = f" {split.between:.0%} of its variance lies between groups, {split.within:.0%} within." if split else ""
    return Table(
        title="Groups",
        caption=f"{study.outcome} over each group's results. Min to max is descriptive, not a confidence interval."
        + variance,
        headers=("group", "results", "mean", "sd", "min", "max"),
        rows=tuple(
            (
                each.group,
                str(each.n),
                *(outcome_text(study, value) for value in (each.mean, each.sd, each.min, each.max)),
            )
            for each in study.group_summaries
        ),
    )


def _category_section(study: Study) -> Table | None:
    categories = study.categories
    if not categories:
        return None
    numbers = [str(number) for number in range(1, len(categories.names) + 1)]
    return Table(
        title="Categories",
        caption=f"Mean rates, and correlations between categories over {counted(len(categories.standings), 'group')}.",
        headers=("category", "rate", *numbers),
        rows=tuple(
            (f"{number} {name}", percent(rate), *map(signed, correlations))
            for number, name, rate, correlations in zip(
                numbers, categories.names, categories.rates, categories.correlations, strict=True
            )
        ),
    )


def suite_section(study: Study) -> Table | None:
    if not study.suites or not study.cases:
        return None
    cases, whole = study.cases, study.suites[0]
    extremes = "".join(
        f" {label}: {listed(names, 4)}."
        for label, names in (("Floor", whole.floor), ("Ceiling", whole.ceiling))
        if names
    )
    return Table(
        title="Test suite",
        caption=f"{cases.passed:,} of {cases.total:,} results pass ({cases.rule} rule); {cases.vacuous:,} vacuous, "
        f"{cases.inconclusive:,} inconclusive. Nobody passes a floor case and everybody passes a ceiling case, so "
        f"neither tells candidates apart. KR-20 is how consistently the cases rank them, up to 1.{extremes}",
        headers=("suite", "cases", "floor", "ceiling", "KR-20"),
        rows=tuple(
            (
                suite.category or "(all)",
                *(str(count) for count in (suite.cases, len(suite.floor), len(suite.ceiling))),
                UNKNOWN if suite.kr20 is None else f"{suite.kr20:.2f}",
            )
            for suite in study.suites
        ),
    )


def provenance_lines(study: Study) -> list[str]:
    provenance = study.provenance
    lines = [f"archscan {provenance.version}"]
    if settings := provenance.settings:
        tests = "included" if settings.include_tests else "left out"
        excluded = f", excluding {listed(settings.exclude)}" if settings.exclude else ""
        lines.append(f"{settings.counting} counting, tests {tests}{excluded}")
    lines += [f"--where {each.condition}: {counted(each.rows, 'row')} dropped" for each in provenance.dropped]
    lines += [f"{key}: {value}" for key, value in provenance.about.items()]
    lines += [f"{path}: SHA-256 {digest[:16]}" for path, digest in list(provenance.files.items())[:5]]
    if len(provenance.files) > 5 or provenance.trees:
        lines.append("The JSON report has the digest of every tree and score file.")
    return lines
