"""Turns what a run saw into a tool's verdict, traces and confinement."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Candidate, Flow, Run
from archscan.measure.gates.vocabulary import names, says
from archscan.model.evidence import Site
from archscan.model.tools import Confinement, Tool, Trace, Verdict

_MOST_TRACES = 4


def _place(site: Site) -> str:
    return f"{site.path}:{site.line}"


class Followed(NamedTuple):
    tool: Candidate
    run: Run
    is_dispatched: bool  # A dispatcher in the tree was seen to reach it.


def judge_all(followed: Sequence[Followed], some_check: Site | None) -> tuple[Tool, ...]:
    harness_asks = any(one.run.questions for one in followed)
    central = next((one.run.questions[0] for one in followed if one.is_dispatched and one.run.questions), None)
    # Where undispatched tools ask for themselves, a check in the missing dispatcher is unlikely.
    ask_themselves = any(one.run.questions for one in followed if not one.is_dispatched)
    unseen = central or (None if ask_themselves else some_check)
    return _with_skipped_checks([_judge(one, harness_asks=harness_asks, unseen_check=unseen) for one in followed])


def _judge(followed: Followed, *, harness_asks: bool, unseen_check: Site | None) -> Tool:
    tool, run, is_dispatched = followed
    declared = None if is_dispatched else _declared_approval(tool)

    def check_of(flow: Flow) -> Site | None:
        passed = flow.settled()
        return passed.approval or declared or (None if harness_asks else passed.grant)

    # Making a folder counts only for a tool that does nothing else.
    effects = [e for e in run.effects if e.kind != "folder"] or [e for e in run.effects if e.model_chosen]
    traces = [
        Trace(
            dispatcher=effect.flow.dispatcher if is_dispatched else None,
            check=check_of(effect.flow),
            effect=effect.site,
            kind="process" if effect.kind == "process" else "file",
            model_chosen=effect.model_chosen,
            via=effect.via,
        )
        for effect in effects
    ]
    traces.sort(key=lambda trace: (trace.check is not None, not trace.model_chosen, len(trace.via)))
    unfollowed = None if run.questions or run.own_allows else run.unfollowed_check
    missed = run.skipped_check or (unfollowed if is_dispatched else unseen_check)
    verdict, reason = _verdict(followed, traces, [(site, check_of(flow)) for site, flow in run.doubts], missed)
    return Tool(
        name=tool.name,
        verdict=verdict,
        path=tool.site.path,
        line=tool.site.line,
        reason=reason,
        traces=_most_telling(traces),
        confinement=_confinement(run),
    )


def _most_telling(traces: Sequence[Trace]) -> tuple[Trace, ...]:
    """The worst first, and one that is checked if there is any."""
    distinct: dict[tuple[Site, bool], Trace] = {}
    for trace in traces:
        distinct.setdefault((trace.effect, trace.check is None), trace)
    unchecked = [trace for trace in distinct.values() if not trace.check][: _MOST_TRACES - 1]
    return (*unchecked, *(trace for trace in distinct.values() if trace.check))[:_MOST_TRACES]


def _verdict(
    followed: Followed, traces: Sequence[Trace], doubts: Sequence[tuple[Site, Site | None]], missed: Site | None
) -> tuple[Verdict, str]:
    """`missed` is permission code that may come first by a way that was not followed."""
    tool, run, is_dispatched = followed
    if traces and traces[0].check is None:
        if missed:
            acts = _place(traces[0].effect)
            return (
                "unknown",
                f"it acts at {acts}; whether the check at {_place(missed)} comes first could not be followed",
            )
        return "ungated", _why_ungated(traces, run)
    if open_doubts := [site for site, check in doubts if check is None]:
        return "unknown", f"{_place(open_doubts[0])} {open_doubts[0].why}"
    if check := traces[0].check if traces else next((check for _, check in doubts), None):
        return "gated", f"a refusal at {_place(check)} stops {'it' if traces else 'a call that could not be followed'}"
    if says(tool.name, "acting_tool") and not says(tool.name, "in_memory"):
        if run.loose_ends:
            return "unknown", f"no effect was found, but {_place(run.loose_ends[0])} {run.loose_ends[0].why}"
        if not is_dispatched and missed:
            return "unknown", "no effect was found, but neither was the dispatcher that runs it"
    return "no-effect", "it starts no process and changes no file"


def _why_ungated(traces: Sequence[Trace], run: Run) -> str:
    first = traces[0]
    checked = next((trace for trace in traces if trace.check), None)
    if checked and checked.dispatcher and first.dispatcher and checked.dispatcher != first.dispatcher:
        return f"the dispatch at {_place(first.dispatcher)} skips the check that {_place(checked.dispatcher)} follows"
    if run.questions:
        return f"a way to {_place(first.effect)} is not stopped by a refusal at {_place(run.questions[0])}"
    if run.own_allows:
        return f"{_place(run.own_allows[-1])} {run.own_allows[-1].why}, and nobody is asked"
    return f"no permission check lies on the way to {_place(first.effect)}"


def _declared_approval(tool: Candidate) -> Site | None:
    fields = tool.value.attributes if isinstance(tool.value, v.Function) else getattr(tool.value, "entries", {})
    flag = next(
        (key for key in sorted(names("framework_approval")) if getattr(fields.get(key), "value", None) is True), None
    )
    return replace(tool.site, why=f"has its framework ask, by {flag}") if flag else None


def _confinement(run: Run) -> Confinement | None:
    if not run.uses:
        return None
    worst = min(run.uses, key=lambda use: (use.inside, use.resolver is not None))
    return Confinement(
        resolved=all(use.resolver for use in run.uses),
        confined=all(use.inside and use.resolver for use in run.uses),
        use=worst.site,
        resolver=worst.resolver,
        check=run.path_checks[0] if run.path_checks else None,
    )


def _with_skipped_checks(tools: Sequence[Tool]) -> tuple[Tool, ...]:
    """Name, for each file tool with no path check, the one that most of its siblings make."""
    made = Counter(tool.confinement.check.function for tool in tools if tool.confinement and tool.confinement.check)
    usual = next((name for name, count in made.most_common(1) if count > 1), None)
    return tuple(
        replace(tool, confinement=replace(tool.confinement, skips=usual))
        if usual and tool.confinement and not tool.confinement.check
        else tool
        for tool in tools
    )
