"""Turns what a run saw into a tool's verdict, traces and confinement."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from archscan.measure.gates import values as v
from archscan.measure.gates.flow import Candidate, Flow, Run
from archscan.measure.gates.vocabulary import names
from archscan.model.evidence import Site
from archscan.model.tools import Confinement, Tool, Trace, Verdict

_MOST_TRACES = 4


def _place(site: Site) -> str:
    return f"{site.path}:{site.line}"


def judge(tool: Candidate, run: Run, *, harness_asks: bool, dispatch_seen: bool, unseen_check: Site | None) -> Tool:
    """`unseen_check` is permission code that may stand before a tool whose dispatcher was not found."""
    declared = _declared_approval(tool) if not dispatch_seen else None

    def check_of(flow: Flow) -> Site | None:
        passed = flow.settled()
        return passed.approval or declared or (None if harness_asks else passed.grant)

    effects = [e for e in run.effects if e.kind != "folder"] or [e for e in run.effects if e.model_chosen]
    traces = [
        Trace(
            dispatcher=effect.flow.dispatcher if dispatch_seen else None,
            check=check_of(effect.flow),
            effect=effect.site,
            kind="process" if effect.kind == "process" else "file",
            model_chosen=effect.model_chosen,
            via=effect.via,
        )
        for effect in effects
    ]
    traces.sort(key=lambda trace: (trace.check is not None, not trace.model_chosen, len(trace.via)))
    distinct: dict[tuple[Site, bool], Trace] = {}
    for trace in traces:
        distinct.setdefault((trace.effect, trace.check is None), trace)
    doubts = [site for site, flow in run.doubts if check_of(flow) is None]
    covered = next(filter(None, (check_of(flow) for _, flow in run.doubts)), None)
    verdict, reason = _verdict(traces, doubts, covered, run)
    if verdict == "ungated" and not dispatch_seen and unseen_check:
        verdict = "unknown"
        reason = f"it acts at {_place(traces[0].effect)}, but no dispatcher was found that would show whether the check at {_place(unseen_check)} comes first"
    return Tool(
        name=tool.name,
        verdict=verdict,
        path=tool.site.path,
        line=tool.site.line,
        reason=reason,
        traces=tuple(distinct.values())[:_MOST_TRACES],
        confinement=_confinement(run),
    )


def _verdict(traces: Sequence[Trace], doubts: Sequence[Site], covered: Site | None, run: Run) -> tuple[Verdict, str]:
    if traces and traces[0].check is None:
        return "ungated", _why_ungated(traces, run)
    if doubts:
        return "unknown", f"{_place(doubts[0])} {doubts[0].why}"
    if check := traces[0].check if traces else covered:
        return "gated", f"a refusal at {_place(check)} stops {'it' if traces else 'a call that could not be followed'}"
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


def with_skipped_checks(tools: Sequence[Tool]) -> tuple[Tool, ...]:
    """Name, for each file tool with no path check, the one that most of its siblings make."""
    made = Counter(tool.confinement.check.function for tool in tools if tool.confinement and tool.confinement.check)
    usual = made.most_common(1)[0][0] if made else None
    return tuple(
        replace(tool, confinement=replace(tool.confinement, skips=usual))
        if usual and tool.confinement and not tool.confinement.check
        else tool
        for tool in tools
    )
