"""From measured candidates and their results to a Study."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from archscan.model.data import metric_definitions
from archscan.model.errors import UsageError, suggestion
from archscan.model.study import Dropped, Missing, Provenance, Study
from archscan.model.text import listed
from archscan.studies.associations import associate
from archscan.studies.candidates import Candidate
from archscan.studies.dataset import Dataset, arrange
from archscan.studies.descriptives import describe_suites, summarize_categories, summarize_groups, total_cases
from archscan.studies.join import Joined
from archscan.studies.measured import strategy_indicators
from archscan.studies.observations import BUILT_BY, Observation
from archscan.studies.reading import names
from archscan.studies.reading.entries import Results
from archscan.studies.reading.names import encodable
from archscan.studies.reading.numbers import is_absent
from archscan.studies.reading.request import Request
from archscan.studies.statistics.correlation import split_variance
from archscan.studies.summary import summarize


def check_label_flags(candidates: list[Candidate], results: Results, request: Request) -> None:
    options = request.options
    columns = {*results.columns, *request.known_parts, *(key for entry in results.entries for key in entry.labels)}
    built_by = BUILT_BY if any(candidate.group for candidate in candidates) else ()
    scanned = [*metric_definitions(), *strategy_indicators(())] if request.scanned else []
    uses = [
        ("--group", options.group, ["none", *built_by, *(names.GROUP if names.find(columns, names.GROUP) else ())]),
        ("--parent", options.parent, []),
        *(("--candidate", name, []) for name in names.split(options.candidate)),
        *(("--where", each.column, ["candidate", "pass_rate", *built_by, *scanned]) for each in request.conditions),
    ]
    for flag, name, implied in uses:
        if name and not names.find_named([*columns, *implied], name):
            hint = suggestion(name, columns, f"The columns are: {listed(sorted(columns))}.")
            raise UsageError(f"{flag}: there is no column {name!r}. {hint}")


def analyse(
    name: str,
    candidates: list[Candidate],
    joined: Joined,
    rows: list[Observation],
    results: Results,
    request: Request,
    provenance: Provenance,
    shown: Callable[[str], str],
) -> Study:
    """`shown` rewrites the paths in a text."""
    options = provenance.options
    if not rows and results.missing:
        first = results.missing[0]
        raise UsageError(f"no candidate with results could be measured. {first.candidate}: {first.reason}")
    if not rows:
        raise UsageError(f"--where {' '.join(options.where)} leaves no row. Check the values against the file.")
    data = arrange(rows, results, options)
    groups, controls = int(data.units.groups.max()) + 1, (*data.controls, *data.design.fixed_effects)
    about = {key: sorted(text for other, text in results.about if other == key) for key in sorted(dict(results.about))}
    notes = [*results.notes, *joined.notes, *_notes(data, results, about)]
    missing = sorted(set(results.missing))
    study = Study(
        name=encodable(name),
        n=len(data.rows),
        trees=int(data.design.trees.max()) + 1,
        groups=groups,
        outcome=data.outcome,
        outcome_is_rate=data.outcome_is_rate,
        control=",".join(controls) or None,
        controls=controls,
        fixed_effects=tuple(data.design.fixed_effects),
        method="cluster-jackknife" if groups < len(data.units.groups) else "textbook",
        associations=associate(data),
        outcome_variance=split_variance(data.columns[data.outcome], data.groups),
        group_summaries=summarize_groups(data),
        categories=summarize_categories(data),
        cases=total_cases(data, options.scoring),
        suites=describe_suites(data),
        unmatched=joined.unmatched,
        near_misses=joined.near_misses,
        missing=tuple(Missing(each.candidate, encodable(shown(each.reason))) for each in missing),
        notes=tuple(dict.fromkeys(encodable(shown(note)) for note in notes)),
        provenance=replace(
            provenance,
            files={encodable(shown(path)): digest for path, digest in sorted(results.files.items())},
            trees={each.name: each.measured.digest for each in candidates if each.measured},
            about={key: ", ".join(values) for key, values in about.items()} | provenance.about,
            dropped=_dropped(results, request),
        ),
        rows=data.plain_rows(),
        parents=tuple(data.design.parents),
        observations=data.plain_units(),
    )
    return replace(study, summary=summarize(study))


def _dropped(results: Results, request: Request) -> tuple[Dropped, ...]:
    found = []
    for each in request.conditions:
        rows = [name for column, name in results.dropped if column == each.column]
        found.append(Dropped(condition=" ".join(each.given), rows=len(rows), candidates=tuple(sorted(set(rows)))))
    return tuple(found)


def _notes(data: Dataset, results: Results, about: dict[str, list[str]]) -> list[str]:
    design = data.design
    notes = [
        f"The results mix several values of {key}: {listed(values, 4)}."
        for key, values in about.items()
        if len(values) > 1 and key not in design.fixed_effects
    ]
    ungrouped = [row.candidate.name for row, group in zip(data.rows, design.groups, strict=True) if group is None]
    if 0 < len(ungrouped) < len(data.rows):
        notes.append(f"Without a group, so each is a group of its own: {listed(ungrouped, 5)}.")
    for key in (*data.controls, *design.fixed_effects):
        if unknown := [row.candidate.name for row in data.rows if row.values.get(key, row.labels.get(key)) is None]:
            notes.append(f"No {key} for {listed(unknown, 5)}, so no part in the partial correlations.")
    roots = [row for row, parent in zip(data.rows, design.parents, strict=False) if parent is None]
    if orphans := [
        row.candidate.name for row in roots if not is_absent(row.labels.get(design.parent_column or "", ""))
    ]:
        notes.append(f"Their parent is not in the study, so each starts a lineage: {listed(orphans, 5)}.")
    firsts = np.unique(design.trees, return_index=True)[1][design.trees]
    if of_runs := [key for key in data.metrics if (abs(data.columns[key] - data.columns[key][firsts]) > 0).any()]:
        notes.append(f"These differ between the rows of one tree, so they describe its runs: {listed(of_runs, 5)}.")
    from_files = [
        key for key in data.metrics if key in results.columns and any(key in each.values for each in results.entries)
    ]
    if gappy := [key for key in from_files if any(row.values.get(key) is None for row in data.rows)]:
        notes.append(f"Tested on fewer candidates, because some cells are empty: {listed(gappy, 5)}.")
    return notes
