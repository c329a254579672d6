"""From measured candidates and their results to a Study."""

from collections.abc import Callable

from msgspec.structs import replace

from archscan.model.errors import UsageError, suggestion
from archscan.model.study import Missing, Provenance, Study, StudyOptions
from archscan.model.study_text import listed
from archscan.studies.associations import associate
from archscan.studies.candidates import Candidate
from archscan.studies.dataset import Dataset, arrange
from archscan.studies.descriptives import describe_suites, summarize_categories, summarize_groups, total_cases
from archscan.studies.join import Joined
from archscan.studies.observations import observe
from archscan.studies.reading import names
from archscan.studies.reading.cases import Catalog
from archscan.studies.reading.entries import Results
from archscan.studies.reading.names import encodable
from archscan.studies.statistics.variance import split_variance
from archscan.studies.summary import summarize


def check_label_flags(candidates: list[Candidate], results: Results, options: StudyOptions) -> None:
    tagged = any(candidate.group for candidate in candidates) or any(entry.group for entry in results.entries)
    group = (
        None
        if options.group == "none" or (tagged and names.loose(options.group or "") in names.GROUP)
        else options.group
    )
    for flag, name in (("--group", group), ("--candidate", options.candidate)):
        if name and not names.find_named(results.columns, name):
            hint = suggestion(name, results.columns, f"The columns are: {listed(sorted(results.columns))}.")
            raise UsageError(f"{flag}: there is no column {name!r}. {hint}")


def analyse(
    name: str,
    candidates: list[Candidate],
    joined: Joined,
    results: Results,
    catalog: Catalog,
    provenance: Provenance,
    shorten: Callable[[str], str],
) -> Study:
    options = provenance.options
    found = observe(candidates, joined, results, catalog, options)
    if not found.rows:
        first = found.missing[0]
        raise UsageError(f"no candidate with results could be measured. {first.candidate}: {first.reason}")
    data = arrange(found, results, options)
    groups = len(data.group_names)
    notes = [*results.notes, *joined.notes, *found.notes, *_notes(data, results)]
    study = Study(
        name=encodable(name),
        n=len(data.rows),
        groups=groups,
        outcome=data.outcome,
        outcome_is_rate=data.outcome_is_rate,
        control=",".join(data.controls) or None,
        controls=tuple(data.controls),
        method="cluster-jackknife" if groups < len(data.rows) else "textbook",
        associations=associate(data),
        outcome_variance=split_variance(data.columns[data.outcome], data.groups),
        group_summaries=summarize_groups(data),
        categories=summarize_categories(data),
        cases=total_cases(data, options.scoring),
        suites=describe_suites(data),
        unmatched=joined.unmatched,
        near_misses=joined.near_misses,
        missing=tuple(
            Missing(each.candidate, encodable(shorten(each.reason))) for each in sorted(found.missing + data.missing)
        ),
        notes=tuple(dict.fromkeys(encodable(shorten(note)) for note in notes)),
        provenance=replace(
            provenance,
            files={encodable(shorten(path)): digest for path, digest in sorted(results.files.items())},
            trees={each.name: each.measured.digest for each in candidates if each.measured},
            about={key: ", ".join(sorted(values)) for key, values in sorted(results.about.items())} | provenance.about,
        ),
        rows=data.plain_rows(),
    )
    return replace(study, summary=summarize(study))


def _notes(data: Dataset, results: Results) -> list[str]:
    notes = [
        f"The results mix several values of {key}: {listed(sorted(values), 4)}."
        for key, values in sorted(results.about.items())
        if len(values) > 1
    ]
    ungrouped = [row.candidate for row in data.rows if row.group is None]
    if 0 < len(ungrouped) < len(data.rows):
        notes.append(f"Without a group, so each is a group of its own: {listed(ungrouped, 5)}.")
    for control in data.controls:
        if unknown := [row.candidate for row in data.rows if row.values.get(control) is None]:
            notes.append(f"No {control} for {listed(unknown, 5)}, so no part in the partial correlations.")
    from_files = [key for key in data.metrics if key in results.columns]
    if gappy := [key for key in from_files if any(row.values.get(key) is None for row in data.rows)]:
        notes.append(f"Tested on fewer candidates, because some cells are empty: {listed(gappy, 5)}.")
    return notes
