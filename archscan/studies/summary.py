"""A study's conclusions in plain words."""

from collections import Counter
from statistics import median

from archscan.model.study import Association, Study, held_equal, p_text
from archscan.model.text import counted, listed

_MOST_FINDINGS = 5
_NEARLY_ALL = 2 / 3


def summarize(study: Study) -> tuple[str, ...]:
    tested = [entry for entry in study.associations if entry.p is not None]
    sentences = _mostly_constant(study) + (_findings(study, tested) if tested else _why_untested(study))
    sentences += _design_sentences(study)
    sentences += _case_sentences(study) + _category_sentences(study)
    if any(entry.effect is not None for entry in study.associations):
        sentences.append(
            "These are associations, not causes: whatever shaped the design may also have shaped the result."
        )
    return tuple(sentences)


def _mostly_constant(study: Study) -> list[str]:
    known = [entry for entry in study.associations if entry.n]
    varying = [entry.metric for entry in known if entry.withheld != "constant"]
    constant = len(known) - len(varying)
    if study.n < 2 or constant < max(3, _NEARLY_ALL * len(known)):
        return []
    alike = "do not change from parent to child" if study.parents else "are constant across the candidates"
    rest = f" Only these vary: {listed(varying, 8)}." if varying else ""
    return [
        f"{constant} of {len(known)} metrics {alike}, so they cannot explain a difference in {study.outcome}.{rest}"
    ]


def _design_sentences(study: Study) -> list[str]:
    sentences = []
    changes = sum(parent is not None for parent in study.parents)
    if 0 < len(study.observations) < (changes or study.n):
        repeated = "Equal changes" if changes else "Equal trees"
        sentences.append(
            f"{repeated} count once, at their mean {study.outcome}, which leaves "
            f"{counted(len(study.observations), 'observation')} of {changes or study.n:,}."
        )
    if study.fixed_effects:
        independent = counted(study.groups, "independent tree" if study.groups == study.trees else "independent group")
        sentences.append(
            f"Candidates are only compared under the same {' and '.join(study.fixed_effects)}, "
            f"and the uncertainty is taken over {independent}."
        )
    return sentences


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
    held = held_equal(study, study.fixed_effects if entry.is_control else None)
    more, less = ("a rise in", "a fall in") if study.parents else ("higher", "lower")
    start = f"At equal {held}, {more}" if held else more.capitalize()
    claim = f"{start} {entry.metric} goes with {more if (entry.effect or 0) > 0 else less} {study.outcome}"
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
    given = f"at equal {held_equal(study)}" if study.controls else "in these candidates"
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
    varying = [entry for entry in study.associations if entry.withheld != "constant"]
    reasons = Counter(entry.withheld for entry in [entry for entry in varying if entry.n] or varying)
    reason = reasons.most_common(1)[0][0] if reasons else "every metric is constant"
    sentence = f"No p-value can be given ({reason})."
    if study.groups == 1 < (study.trees or 0) and not study.parents:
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
