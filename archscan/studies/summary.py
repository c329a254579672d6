"""A study's conclusions in plain words."""

from collections import Counter
from statistics import median

from archscan.model.study import Association, Study
from archscan.model.study_text import listed, p_text
from archscan.model.text import counted

_MOST_FINDINGS = 5


def summarize(study: Study) -> tuple[str, ...]:
    tested = [entry for entry in study.associations if entry.p is not None]
    sentences = _findings(study, tested) if tested else _why_untested(study)
    sentences += _case_sentences(study) + _category_sentences(study)
    if any(entry.effect is not None for entry in study.associations):
        sentences.append(
            "These are associations, not causes: whatever shaped the design may also have shaped the result."
        )
    return tuple(sentences)


def _findings(study: Study, tested: list[Association]) -> list[str]:
    notable = [entry for entry in tested if entry.evidence != "none"]
    evidence = {entry.metric: entry.evidence for entry in tested}
    distinct = [entry for entry in notable if evidence.get(entry.same_as or "") != entry.evidence]
    shown = distinct[:_MOST_FINDINGS]
    sentences = []
    if len(tested) > 1 and not any(entry.evidence == "holds" for entry in tested):
        sentences.append(
            f"No association with {study.outcome} survives adjustment for the {len(tested)} metrics tested."
        )
    sentences += [_finding(study, entry, len(tested)) + _cautions(entry) for entry in shown]
    sentences += [sentence for entry in shown if (sentence := _one_finding(study, entry))]
    holding = [entry.metric for entry in distinct if entry.evidence == "holds" and not entry.is_control]
    if len(holding) > 1:
        sentences.append(
            "Each metric is tested by itself, so these may overlap. To see what the others add to the first, "
            f"give --control {','.join([*study.controls, holding[0]])}."
        )
    sentences += _overflow(distinct[_MOST_FINDINGS:])
    if quiet := [entry for entry in tested if entry.evidence == "none"]:
        sentences.append(_no_evidence(study, quiet, others=bool(notable)))
    for cause in ("counting rule", "log scale"):
        if unstable := [entry.metric for entry in tested if cause in entry.sign_depends_on and entry not in shown]:
            sentences.append(f"The sign depends on the {cause} for {listed(unstable, 3)}.")
    return sentences


def _finding(study: Study, entry: Association, tried: int) -> str:
    controlled = bool(study.controls) and not entry.is_control
    start = f"At equal {_controls(study)}, higher" if controlled else "Higher"
    claim = f"{start} {entry.metric} goes with {'higher' if (entry.effect or 0) > 0 else 'lower'} {study.outcome}"
    effect = _effect(study, entry)
    if tried == 1:
        return f"{claim} ({effect}, p {p_text(entry.p)})."
    if entry.evidence == "holds":
        return f"{claim} ({effect}, adjusted p {p_text(entry.p_adjusted)})."
    return (
        f"{claim} ({effect}, p {p_text(entry.p)}), but this does not survive adjustment for {tried} metrics "
        f"(adjusted p {p_text(entry.p_adjusted)})."
    )


def _effect(study: Study, entry: Association) -> str:
    return f"{'partial r' if study.controls and not entry.is_control else 'r'} {entry.effect:+.2f}"


def _one_finding(study: Study, entry: Association) -> str | None:
    repeats = [other for other in study.associations if other.same_as == entry.metric]
    if not repeats:
        return None
    given = f"at equal {_controls(study)}" if study.controls else "in these candidates"
    others = listed((other.metric for other in repeats), 4)
    others = others if len(repeats) == 1 else f"its near copies ({others})"
    sentence = f"Count {entry.metric} and {others} as one finding: {given}, they all but determine each other."
    if entry.evidence == "holds" and any(other.evidence in ("none", "unadjusted") for other in repeats):
        sentence += " It survives in one form and not in another, so treat it as tentative."
    return sentence


def _cautions(entry: Association) -> str:
    text = ""
    if driver := entry.driver:
        without = "nothing varies" if driver.r_without is None else f"it is {driver.r_without:+.2f}"
        text += f" One candidate drives it: without {driver.candidate}, {without}."
    elif entry.leave_one_out and entry.leave_one_out[0] < 0 < entry.leave_one_out[1]:
        text += " Leaving out a single group can reverse it."
    if "log scale" in entry.sign_depends_on:
        text += f" Its sign reverses on a log scale ({entry.log_r:+.2f})."
    if "counting rule" in entry.sign_depends_on:
        text += f" Its sign reverses under the other counting rule ({entry.other_counting_r:+.2f})."
    return text


def _overflow(entries: list[Association]) -> list[str]:
    wording = {"holds": "Also surviving adjustment", "unadjusted": "Also under p 0.05, but only before adjustment"}
    return [
        f"{words}: {listed(metrics, 5)}."
        for evidence, words in wording.items()
        if (metrics := [entry.metric for entry in entries if entry.evidence == evidence])
    ]


def _no_evidence(study: Study, quiet: list[Association], *, others: bool) -> str:
    subject = listed(entry.metric for entry in quiet) if len(quiet) <= 3 else f"the other {len(quiet)} metrics"
    sentence = f"There is no clear evidence for {subject}."
    if len(quiet) > 1 and not others:
        first = quiet[0]
        sentence = f"None is clear even before adjustment; the nearest is {first.metric} ({_effect(study, first)}, "
        sentence += f"p {p_text(first.p)})."
    reach = median(max(map(abs, entry.ci)) for entry in quiet if entry.ci)
    if reach >= 0.3:
        sentence += f" That is no proof of absence: correlations as strong as {reach:.1f} still fit the data."
    return sentence


def _why_untested(study: Study) -> list[str]:
    if not study.associations:
        return ["There are no metrics to test; only the results are described."]
    reasons = Counter(entry.withheld for entry in study.associations if entry.withheld != "constant")
    reason = reasons.most_common(1)[0][0] if reasons else "every metric is constant"
    sentence = f"No p-value can be given ({reason})."
    if study.groups == 1 < study.n:
        sentence += " If the candidates are independent although they share a group, give --group none."
    if any(entry.effect is not None for entry in study.associations):
        sentence += " The correlations only describe these candidates."
    return [sentence]


def _case_sentences(study: Study) -> list[str]:
    cases, sentences = study.cases, []
    if cases and cases.vacuous:
        treatment = "they count as failures" if cases.rule == "gated" else "the applicable rule counts them anyway"
        sentences.append(
            f"Vacuous passes, whose positive control did not pass: {cases.vacuous:,} in "
            f"{counted(cases.total, 'scored result')}; {treatment}."
        )
    if cases and cases.task_completion is not None:
        built = "" if cases.build_success is None else f", while {cases.build_success:.0%} build"
        sentences.append(f"On average {cases.task_completion:.0%} of tasks are complete{built}.")
    return sentences


def _category_sentences(study: Study) -> list[str]:
    categories = study.categories
    if not categories or categories.mean_correlation is None:
        return []
    sentence = f"The {len(categories.names)} categories have a mean pairwise correlation of "
    sentence += f"{categories.mean_correlation:.3f}"
    if drift := categories.largest_rank_drift:
        group = next(standing.group for standing in categories.standings if standing.drift == drift)
        sentence += f"; the largest rank drift between them is {drift} ({group})"
    return [sentence + "."]


def _controls(study: Study) -> str:
    return " and ".join(study.controls)
