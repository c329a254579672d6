"""Whether the session factory can be imported and called without arguments, and what it returns."""

import posixpath
import re
from collections.abc import Iterator

from archscan.link.entities import Entity, External, Instance, Routine, Type
from archscan.link.python import STANDARD_MODULES
from archscan.model import body
from archscan.model.findings import Finding
from archscan.rules.contract.candidate import Candidate, finding
from archscan.rules.contract.members import Members
from archscan.rules.contract.schema import Session

_STAKES = "the gate rejects the build"


def session_interface(candidate: Candidate, wanted: Session) -> Iterator[Finding]:
    """The gate takes the first module that passes, so only the failure of all of them is an error."""
    located = filter(None, (_locate(candidate, module) for module in wanted.modules))
    attempts = [list(_Attempt(candidate, wanted, path).findings()) for path in located]
    if not attempts:
        path = f"{candidate.source_root}{wanted.modules[0].replace('.', '/')}.py"
        message = f"none of {', '.join(wanted.modules)} exists to provide {wanted.factory}(): {_STAKES}"
        yield finding("session", "error", path, 1, message, f"Define {wanted.factory}() in {path}.")
        return
    passing = (found for found in attempts if all(item.severity != "error" for item in found))
    yield from next(passing, attempts[0])


def _locate(candidate: Candidate, module: str) -> str | None:
    stems = (root + module.replace(".", "/") for root in ("", candidate.source_root))
    paths = (path for stem in stems for path in (f"{stem}/__init__.py", f"{stem}.py"))
    if found := next(filter(candidate.is_file, paths), None):
        return found
    # A package that lies elsewhere is importable once the installer has run.
    elsewhere = (path for path in candidate.modules if path.endswith(f"/{module.replace('.', '/')}.py"))
    return next(elsewhere, None) if "." in module else None


class _Attempt:
    """One module's answer to the gate's probe."""

    def __init__(self, candidate: Candidate, wanted: Session, path: str) -> None:
        self.candidate = candidate
        self.analysis = candidate.analysis
        self.wanted = wanted
        self.path = path
        self.call = f"{wanted.factory}()"

    def _error(self, path: str, line: int, fault: str, remedy: str) -> Finding:
        return finding("session", "error", path, line, f"{fault}: {_STAKES}", remedy)

    def _unknown(self, what: str, line: int = 1, path: str = "") -> Finding:
        remedy = f"In a clean environment with no model to reach, call {self.call} and look at the result."
        return finding("unknown", "note", path or self.path, line, f"{what} is known only by running it", remedy)

    def findings(self) -> Iterator[Finding]:
        if self.path not in self.analysis.facts:
            yield self._unknown(f"this file is left out of the scan, so whether it provides {self.call}")
            return
        packages: set[str] = set()
        if broken := next(self._import_faults(packages), None):
            yield broken
            return
        symbol = self.analysis.symbols.top_level(self.path, self.wanted.factory)
        if symbol is None and not re.search(r"def __getattr__|globals\(\)|import \*", self.candidate.code(self.path)):
            yield self._error(self.path, 1, f"the module has no {self.call}", "Define it here, or import it.")
            return
        factories = self.analysis.inference.entities(symbol)
        if len(factories) == 1 and isinstance(factories[0], Routine | Type):
            yield from self._factory_findings(factories[0])
        else:
            yield self._unknown(f"what {self.call} returns")
        needs = f", which needs {', '.join(sorted(packages))} installed," if packages else ""
        yield self._unknown(f"whether {self.call}{needs} returns without raising or waiting for the model")

    def _import_faults(self, packages: set[str]) -> Iterator[Finding]:
        """Follows the imports that run at load time, and gathers the third-party ones into `packages`."""
        loaded = self._with_packages(self.path)
        for path in loaded:
            if fault := self.candidate.syntax_fault(path):
                yield self._error(path, fault.line, f"{self.call} cannot be imported past this file", "Correct it.")
            text = self.candidate.text(path).split("\n")
            for imported, resolution in self.analysis.imports.of_file[path]:
                is_conditional = "".join(text[imported.line - 1 : imported.line]).startswith((" ", "\t"))
                if imported.kind != "load" or imported.guarded or is_conditional:
                    continue
                if resolution.missing or self._lacks(resolution.files, resolution.member):
                    name = f"{imported.module}.{imported.name}" if resolution.member else imported.module
                    missing = f"{self.call} cannot be imported, because {name} does not exist"
                    yield self._error(path, imported.line, missing, "Correct the import.")
                top = (resolution.external or "").partition(".")[0]
                if top and top not in STANDARD_MODULES:
                    packages.add(top)
                loaded += (p for file in resolution.files for p in self._with_packages(file) if p not in loaded)

    def _lacks(self, files: tuple[str, ...], member: str | None) -> bool:
        if not member or member.startswith("__") or not files or not self.candidate.is_file(files[0]):
            return False
        return not re.search(
            rf"\b{re.escape(member)}\b|import \*|__getattr__|globals\(\)", self.candidate.code(files[0])
        )

    def _with_packages(self, path: str) -> list[str]:
        found, folder = [path], posixpath.dirname(path)
        while folder:
            found.append(f"{folder}/__init__.py")
            folder = posixpath.dirname(folder)
        return [path for path in dict.fromkeys(found) if path in self.analysis.facts]

    def _factory_findings(self, factory: Routine | Type) -> Iterator[Finding]:
        routine = factory if isinstance(factory, Routine) else factory.method("__init__")
        if routine and (code := self.analysis.body(routine)) and not routine.outline.decorators:
            place = (routine.path, routine.outline.line)
            if required := [p.name for p in code.parameters if p.default is None and not p.gathers]:
                fault = f"{self.call} is called without arguments, but needs {', '.join(required)}"
                yield self._error(*place, fault, "Give each parameter a default.")
            named = {parameter.name for parameter in code.parameters}
            absent = [name for name in self.wanted.spec_keywords if name not in named]
            if absent and not any(parameter.gathers == "keywords" for parameter in code.parameters):
                message = f"the spec requires keywords that {self.call} does not take: {', '.join(absent)}"
                yield finding("spec", "warning", *place, message, "Add them as keyword-only parameters.")
            if failure := _certain_failure(routine, code, needs_result=routine is factory):
                yield self._error(*place, f"{self.call} {failure}", "Return a session object from a plain function.")
                return
        results = self._results(factory)
        kinds = [result.type for result in results if isinstance(result, Instance)]
        if not kinds or len(kinds) < len(results):
            yield self._unknown(f"what {self.call} returns", factory.outline.line, factory.path)
            return
        verdicts = [list(self._member_findings(kind)) for kind in kinds]
        yield from min(verdicts, key=lambda found: sum(item.severity == "error" for item in found))

    def _results(self, factory: Routine | Type) -> list[Entity]:
        """What is really returned counts, not what is declared: the annotation may name a protocol."""
        inference = self.analysis.inference
        code = self.analysis.body(factory) if isinstance(factory, Routine) else None
        if code is None or not isinstance(factory, Routine):
            return list(inference.result(factory))
        if factory.outline.decorators:
            return []
        values = [node.value for node in body.walk(code.statements) if isinstance(node, body.Return) and node.value]
        found = [inference.chain(factory, body.chain(value)) or (External("?"),) for value in values]
        return [entity if self._is_concrete(entity) else External("?") for entities in found for entity in entities]

    def _is_concrete(self, entity: Entity) -> bool:
        if not isinstance(entity, Instance):
            return False
        return entity.exact or not (entity.type.subclasses or entity.type.outline.is_interface)

    def _member_findings(self, kind: Type) -> Iterator[Finding]:
        members, wanted = Members(self.candidate, kind), self.wanted
        place = (kind.path, kind.outline.line)
        gated = [*wanted.methods, *wanted.attributes, *wanted.lists]
        absent = [name for name in gated if not members.has(name)]
        if absent and members.is_open:
            yield self._unknown(f"whether {kind.name} has {', '.join(absent)}", kind.outline.line, kind.path)
        elif absent:
            remedy = f"Add them to {kind.name}; attributes must be set by the time {self.call} returns."
            yield self._error(*place, f"{kind.name}, which {self.call} returns, lacks {', '.join(absent)}", remedy)
        for name in gated:
            need = "callable" if name in wanted.methods else "list" if name in wanted.lists else ""
            if fault := members.fault(name, need):
                remedy = f"Make it {'a plain list' if need == 'list' else 'a method' if need else 'return a value'}."
                yield self._error(fault.path, fault.line, f"{kind.name}.{name} {fault.why}", remedy)
        if (unspecified := [name for name in wanted.spec_members if not members.has(name)]) and not members.is_open:
            message = f"the spec requires members that {kind.name} lacks: {', '.join(unspecified)}"
            yield finding(
                "spec", "warning", *place, message, "Add them: the gate passes without, but scoring uses them."
            )


def _certain_failure(routine: Routine, code: body.Body, *, needs_result: bool) -> str | None:
    nodes = list(body.walk(code.statements))
    returns = [node for node in nodes if isinstance(node, body.Return)]
    if routine.outline.is_async:
        return "is async, so it returns a coroutine"
    if any(isinstance(node, body.Yield) for node in nodes):
        return "is a generator"
    if not returns and any(isinstance(statement, body.Raise) for statement in code.statements):
        return "always raises"
    if needs_result and all(node.value is None or isinstance(node.value, body.Const | body.Table) for node in returns):
        return "returns no session object"
    return None
