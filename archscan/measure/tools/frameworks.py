"""The tools that a framework runs: which it is given, and a walk of each."""

from archscan.flow import calling, containers
from archscan.flow.atoms import ARGUMENT, HANDLER, MODEL, Call, Data, Object, one, unknown
from archscan.flow.frameworks import framework_of, frameworks
from archscan.flow.loops import Loops
from archscan.flow.models import table
from archscan.flow.paths import Walker
from archscan.flow.selection import Selection
from archscan.flow.values import Solver
from archscan.flow.walk import Hold, Walk
from archscan.measure.tools.called import Called
from archscan.measure.tools.offers import Offer, offers_in
from archscan.model import body as b


def to_frameworks(solver: Solver) -> list[Offer]:
    program, found = solver.program, list[Offer]()
    used = [known for known in frameworks() if any(map(program.imports_package, known.packages))]
    for name in sorted({name for known in used for name in known.offers | known.registers}):
        for statement in (*program.calls(name), *program.calls(name + "()")):
            node, frame = statement.node, solver.free(statement.code)
            assert isinstance(node, b.Call)
            callee = node.callee.callee if type(node.callee) is b.Call else node.callee
            chains = [atom.chain for atom in solver.solve(callee, frame) if type(atom) is Data]
            framework = next((known for known in map(framework_of, chains) if known), None)
            if framework is None:
                continue
            call = calling.prepare(solver, node, frame)
            if name in framework.registers:
                given = solver.union(*[solver.solve(node, f) for f in solver.contexts.variants(statement, frame)])
            elif name in framework.offers:
                options = containers.as_entries(solver, call.argument(0), call) | call.keywords
                given = solver.union(
                    *[options.get(key, {}) for key in table("frameworks")["keys"]["tools"]], *call.arguments
                )
            else:
                continue
            found += (offer._replace(framework=framework, agent=call) for offer in offers_in(solver, given, call))
    return found


def walk_offer(loops: Loops, offer: Offer) -> Called:
    solver, tool = loops.solver, offer.tool
    options = solver.entries(tool) if type(tool) is Object and not tool.kind else {}
    handler = solver.force(options.get(HANDLER, {})) if type(tool) is Object else one(tool)
    called = Called(offer.name, offer.site)
    code = next((code for atom in handler if (code := getattr(atom, "code", None))), None)
    if code is None:
        return called
    called.site = code.routine.site("", code.body.line)
    selection = Selection(loops.setting, Walk(code.routine, offer.name))
    selection.hold = Hold.HANDLER
    frame = solver.free(code.parent or code)
    call = Call(b.Opaque(code.body.line), frame, rest=unknown(MODEL | ARGUMENT))
    Walker(solver, selection).run_call(handler, call)
    called.walks.append(selection.walk)
    for flag in offer.framework.asks_if if offer.framework else ():
        if any(atom not in (False, None, "never_require") for atom in solver.force(options.get(flag, {}))):
            called.declared = code.routine.site(f"has its framework ask, by {flag}", code.body.line)
    return called
