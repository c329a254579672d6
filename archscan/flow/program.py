"""Finds the code that a question needs, by the names in the outlines, and lowers only that."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from archscan.flow.code import Code, Statement, holder_name, last_name, outer_holder
from archscan.flow.idioms import is_call_type, loops_over, sends_messages, tested_as_calls
from archscan.flow.landmarks import READS_CALLS, REQUESTS, SENDS_MESSAGES
from archscan.flow.models import keys, methods, says, subject_of, words_of
from archscan.link.analysis import Analysis
from archscan.link.entities import External, Routine, Type
from archscan.link.symbols import Variable
from archscan.model import body as b
from archscan.model.facts import Binding, Function

_FEW = 4
_TYPE_NAMES = re.compile(r"[^\W\d][\w.]*").findall


class _Mentions(NamedTuple):
    """The functions that do each thing to a name."""

    called: dict[str, list[Routine]]
    passed: dict[str, list[Routine]]
    bound: dict[str, list[Routine]]
    own: dict[str, list[Routine]]  # Stored as a field of the function's own object.
    stored: dict[str, list[Routine]]  # As a field of another.
    own_changed: dict[str, list[Routine]]
    changed: dict[str, list[Routine]]


class Program:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.symbols = analysis.symbols
        self._codes: dict[Routine | Type, Code] = {}
        self._definitions: dict[Routine | Type, list[b.Node]] = {}
        self._declared: dict[tuple[str, str], tuple[list[Type], str]] = {}
        self._checking: dict[Routine, bool] = {}
        self._live: dict[Routine, bool] = {}
        self._members: dict[Type, set[str]] = {}
        self._call_variables: dict[Code, set[str]] = {}
        self._loops_over_calls: dict[Code, list[range]] = {}
        self.set_aside: set[str] = {path for path in analysis.facts if _is_example(path)}
        if len(self.set_aside) * 2 > len(analysis.facts):
            self.set_aside = set()

    def code(self, routine: Routine) -> Code:
        if routine not in self._codes:
            parent = self.code(routine.parent) if routine.parent else None
            language = self.analysis.language(routine.path)
            self._codes[routine] = Code(routine, partial(self.analysis.body, routine), parent, language)
        return self._codes[routine]

    def class_code(self, kind: Type) -> Code:
        if kind not in self._codes:
            bodies, parent = self.analysis.bodies(kind.path), self.code(kind.parent)
            code = Code(kind.parent, partial(bodies.class_body, kind.outline), parent, parent.language)
            code.kind, code.receiver = kind, "this" if code.language.has_object_literals else ""
            self._codes[kind] = code
        return self._codes[kind]

    def top(self, path: str) -> Code:
        return self.code(self.symbols.routines[path][0])

    def constructor(self, kind: Type) -> Routine | None:
        return kind.method(self.analysis.language(kind.path).constructor)

    def is_singleton(self, path: str, annotation: str) -> bool:
        """Whether a declared type says which object it is, since only one function makes any."""
        kinds = self.declared(path, annotation)[0] if annotation and not holds_many(annotation) else []
        is_service = len(kinds) == 1 and not kinds[0].subclasses and not says(kinds[0].name, "definition")
        return is_service and len(list(islice(self.calls(kinds[0].name), 2))) == 1 and len(kinds[0].methods) > 2

    @cached_property
    def function_names(self) -> set[str]:
        return {routine.name for routine in self.symbols.all_routines()}

    @cached_property
    def functions_named(self) -> dict[str, list[Routine]]:
        """Those that are no methods."""
        found: dict[str, list[Routine]] = defaultdict(list)
        for routine in self.symbols.all_routines():
            if routine.parent and not routine.outline.owner and routine.path not in self.set_aside:
                found[routine.name].append(routine)
        return found

    @cached_property
    def classes_named(self) -> dict[str, list[Type]]:
        found: dict[str, list[Type]] = defaultdict(list)
        for kind in self.symbols.types:
            found[kind.name].append(kind)
        return dict(found)

    def named_after(self, tool: str) -> Routine | None:
        """The one function with a tool's name, bare or with a word such as `do` or `tool`."""
        found = self._by_subject.get(subject_of(tool), [])
        found = [routine for routine in found if words_of(routine.name) == words_of(tool)] or found
        return found[0] if len(found) == 1 else None

    def registered_as(self, tool: str) -> Iterator[Statement]:
        """What is passed beside a tool's name, as in `bind("shell", run_shell)`."""
        for name in (name for name in self._mentions.called if says(name, "registering")):
            for call in self.calls(name):
                given = given_to(call.node)
                if len(given) > 1 and type(given[0]) is b.Const and given[0].value == tool:
                    yield from (Statement(call.code, node) for node in given[1:] if type(node) is not b.Const)

    @cached_property
    def _by_subject(self) -> dict[tuple[str, ...], list[Routine]]:
        found: dict[tuple[str, ...], list[Routine]] = defaultdict(list)
        for routine in self.symbols.all_routines():
            if routine.parent and routine.path not in self.set_aside:
                found[subject_of(routine.name)].append(routine)
        found.pop((), None)
        return found

    @cached_property
    def reflects(self) -> bool:
        """Whether anything is reached by a name that is computed."""
        return any(map(self.calling, ("getattr", "globals", "vars", "getmembers", "methodcaller")))

    def variants_of(self, generic: Routine) -> Iterator[tuple[Routine, list[Type]]]:
        """The functions that are registered with a `singledispatch` one, each with the classes that it takes."""
        for variant in (*self._decorated.get("register", ()), *self._decorated.get("register()", ())):
            marks = self.code(variant).body if isinstance(variant, Routine) else None
            for mark in getattr(marks, "decorators", ()):
                if isinstance(variant, Routine) and f"{generic.name}.register" in b.chain(mark):
                    spelled = [*map(b.chain, given_to(mark)), *(p.annotation for p in variant.outline.parameters)]
                    yield variant, self.declared(variant.path, next(filter(None, spelled), ""))[0]

    def binding(self, topic: str) -> Iterator[Statement]:
        """The assignments to variables and fields with a word of this kind."""
        for mentions in (self._mentions.bound, self._mentions.own):
            for name in (name for name in mentions if says(name, topic)):
                for code in self._codes_of(mentions[name]):
                    yield from code.index.stores.get(name, ())
                    yield from (found.statement for found in code.index.bindings.get(name, ()) if found.statement)

    def has_field(self, kind: Type, name: str) -> bool:
        return name in self.member_names(kind) and not kind.method(name)

    def member_names(self, kind: Type) -> set[str]:
        if kind not in self._members:
            found = self._members[kind] = set()
            for base in kind.lineage():
                found.update(base.methods, (field.target for field in base.outline.fields))
                for method in base.methods.values():
                    targets = (binding.target.partition(".") for binding in method.outline.bindings)
                    found.update(name for holder, _, name in targets if holder == method.outline.receiver)
        return self._members[kind]

    def is_only_field(self, kind: Type, name: str) -> bool:
        lineage = kind.lineage()
        owners = {owner_of(routine) for routine in self._mentions.own.get(name, ())} | self._declaring.get(name, set())
        return bool(owners) and all(owner in lineage for owner in owners)

    @cached_property
    def _declaring(self) -> dict[str, set[Type]]:
        found: dict[str, set[Type]] = defaultdict(set)
        for kind in self.symbols.types:
            for field in kind.outline.fields:
                found[field.target].add(kind)
        return found

    def is_stored_from_outside(self, field: str) -> bool:
        return any(map(self.is_live, self._mentions.stored.get(field, ())))

    def stores_at_once(self, constructor: Routine, name: str) -> bool:
        return any(binding.target.partition(".")[2] == name for binding in constructor.outline.bindings)

    def is_nested(self, holder: str) -> bool:
        """Whether some statement changes an entry of what has this name."""
        return holder in self._nested

    @cached_property
    def _nested(self) -> set[str]:
        changing = {r for name in methods("changes") for r in self.calling(name)}
        holders = (chain.rpartition(".") for routine in changing for chain, _ in routine.outline.calls)
        return {holder_name(h) for h, _, name in holders if name in methods("changes") and h != outer_holder(h)}

    def changes_a_parameter(self, function: str) -> bool:
        return function in self._changers

    @cached_property
    def _changers(self) -> set[str]:
        changed = self._mentions.changed.items()
        return {r.name for name, rs in changed for r in rs if any(p.name == name for p in r.outline.parameters)}

    @cached_property
    def files_named(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for path in self.analysis.tree.files:
            found[path.rpartition("/")[2]].append(path)
        return found

    def local_annotation(self, routine: Routine, name: str) -> str:
        return next(
            (found.annotation for found in self.symbols.variables(routine).get(name, ()) if found.annotation), ""
        )

    def is_shape(self, kind: Type) -> bool:
        """A type that no class of the tree stands for, so that plain tables may."""
        return not kind.subclasses and (kind.outline.is_interface or "typing.TypedDict" in kind.external_bases)

    def is_declared_async(self, field: str) -> bool:
        declared = [
            (k, f.annotation) for k in self._declaring.get(field, ()) for f in k.outline.fields if f.target == field
        ]
        for kind, annotation in declared:
            aliases = self.top(kind.path).index.bindings.get(annotation.partition(" ")[0], ())
            parts = (last_name(part) for alias in aliases if alias.statement for part in b.walk(alias.statement.node))
            spelled = " ".join(parts) or annotation
            if "Awaitable" in spelled and "|" not in annotation.partition("Awaitable")[0] * ("Awaitable" in annotation):
                return True
        return False

    def top_names(self, path: str) -> list[str]:
        """The functions and classes that a file defines, and those that it imports and so passes on."""
        pairs = self.symbols.imports.of_file[path]
        imported = [found.alias for found, resolution in pairs if resolution.member]
        if self.analysis.language(path).has_object_literals:  # One that the file uses is not exported.
            used = {name for f in self.analysis.facts[path].functions for name in _roots(f)}
            imported = [name for name in imported if name not in used]
        return [*self.symbols.routines[path][0].defines, *imported]

    def uses_a_model(self) -> bool:
        names = (*self._packages, *self.analysis.facts)
        return bool(self.requesters or self.readers) or any(says(name, "model") for name in names)

    def imports_package(self, package: str) -> bool:
        return package in self._packages

    @cached_property
    def _packages(self) -> set[str]:
        found = (resolution.external for pairs in self.symbols.imports.of_file.values() for _, resolution in pairs)
        return {name.partition(".")[0] for name in found if name}

    def may_matter(self, function: str) -> bool:
        """Whether a call by this name may ask the user or decide on a tool call, with no argument to show it."""
        return function in self._askers or says(function, "permission") or says(function, "asking")

    @cached_property
    def _askers(self) -> set[str]:
        direct = {routine.name for name in methods("asks") for routine in self.calling(name)}
        direct.update(r.name for r in self.calling("read") if any("stdin" in chain for chain, _ in r.outline.calls))
        return (
            direct | methods("asks") | {r.name for name in direct - methods("common") for r in self.calling(name)[:9]}
        )

    def may_check(self, routine: Routine) -> bool:
        """Whether it calls anything that may ask the user or test a path."""
        if routine not in self._checking:
            calls = (chain.rpartition(".") for chain, _ in routine.outline.calls)
            self._checking[routine] = any(
                self.may_matter(name) or name in methods("tests_path") or says(holder, "permission")
                for holder, _, name in calls
            )
        return self._checking[routine]

    def is_call(self, path: str, annotation: str) -> bool:
        """Whether it declares a tool call. One of the tree's own classes for that has the tool's name."""
        kinds = self.declared(path, annotation)[0] if is_call_type(annotation) else None
        naming = keys("tool_name") | keys("tool_schema")
        return kinds is not None and (not kinds or any(not naming.isdisjoint(self.member_names(k)) for k in kinds))

    def call_variables(self, code: Code) -> set[str]:
        """The variables that hold a tool call, by their name, their type or a test of their kind."""
        if code not in self._call_variables:
            variables = self.symbols.variables(code.routine).items()
            found = {
                name
                for name, bound in variables
                if name in keys("tool_call_names") or self.is_call(code.routine.path, bound[0].annotation)
            }
            self._call_variables[code] = found | ({*tested_as_calls(code)} if code.routine in self.readers else set())
        return self._call_variables[code]

    def loops_over_calls(self, code: Code) -> list[range]:
        if code not in self._loops_over_calls:
            self._loops_over_calls[code] = list(loops_over(code, self.call_variables(code) | keys("tool_calls")))
        return self._loops_over_calls[code]

    @cached_property
    def readers(self) -> set[Routine]:
        return {routine for routine, _ in self.analysis.marks(READS_CALLS) if routine.path not in self.set_aside}

    @cached_property
    def requesters(self) -> dict[Routine, int]:
        """With the line of the request."""
        marked = {found: mark.line for found, mark in self.analysis.marks(REQUESTS) if found.path not in self.set_aside}
        for routine, _ in self.analysis.marks(SENDS_MESSAGES):
            calls = self.code(routine).index.calls if routine.path not in self.set_aside else {}
            outward = (s.node for name in calls if name not in self.function_names for s in calls[name])
            if (call := next(filter(sends_messages, outward), None)) and routine not in marked:
                marked[routine] = call.line
        return marked

    def is_live(self, routine: Routine) -> bool:
        """Whether, going by names, anything that runs by itself may lead to it."""
        if routine not in self._live:
            self._live[routine] = self._is_reached(routine)
        return self._live[routine]

    def _is_reached(self, start: Routine) -> bool:
        seen, pending = {start}, [start]
        while pending and len(seen) < 30:
            routine = pending.pop()
            if self._live.get(routine):
                return True
            is_plain = all(
                name.rpartition(".")[2] in methods("plain_decorators") for name in routine.outline.decorators
            )
            is_overriding = routine.owner is not None and any(base.external_bases for base in routine.owner.lineage())
            if (
                not routine.parent
                or not is_plain
                or routine.name in keys("entry_points")
                or not self._decorated.keys().isdisjoint((routine.name, routine.name + "()"))
                or (is_overriding and says(routine.name, "reporting"))
            ):
                return True
            name = (
                routine.owner.name if routine.owner and routine.name.startswith(("__", "constructor")) else routine.name
            )
            spellings = (name, *self._aliases.get(name, ()))
            users = {user for spelled in spellings for user in (*self.calling(spelled), *self.passing(spelled))}
            users.update([routine.parent] if routine.parent.parent else [])
            pending += users - seen
            seen |= users
        return bool(pending)

    def is_object(self, routine: Routine, name: str) -> bool:
        """Whether a variable is declared or made as one of the tree's classes that has methods."""
        return any(self._names_class(routine.path, bound) for bound in self.symbols.variables(routine).get(name, ()))

    def holds_object(self, kind: Type, name: str) -> bool:
        path, annotation = self.annotation_of(kind, name)
        made = self.constructor(kind)
        stores = [f for f in made.outline.bindings if f.target.partition(".")[2] == name] if made else []
        passed = made is not None and any(self.is_object(made, store.value) for store in stores)
        return passed or any(self._names_class(path, bound) for bound in (Binding(name, "", annotation), *stores))

    def _names_class(self, path: str, bound: Binding) -> bool:
        text = bound.annotation or (bound.value if bound.value.endswith("()") else "")
        return bool(text) and not holds_many(text) and any(kind.methods for kind in self.declared(path, text)[0])

    def merges_data(self, routine: Routine) -> bool:
        """A recursive function of a few arguments, such as a deep merge or a serializer."""
        return not routine.owner and any(chain == routine.name for chain, _ in routine.outline.calls)

    def is_near(self, routine: Routine, paths: Collection[str]) -> bool:
        """Whether its file is one of these, or imports one."""
        return routine.path in paths or not self.imported[routine.path].isdisjoint(paths)

    @cached_property
    def imported(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for edge in self.analysis.edges:
            found[edge.source].add(edge.target)
        for path, targets in [(path, list(targets)) for path, targets in found.items()]:
            packages = (
                target for target in targets if target.rpartition("/")[2].startswith(("__init__.", "index.", "mod."))
            )
            found[path].update(inner for package in packages for inner in list(found[package]))
        for path in self.analysis.facts:
            found[path].update(self.symbols.imports.resolver(path).siblings(path))
        return found

    @cached_property
    def loaded(self) -> set[str]:
        """The files that another imports, or that run some function of their own."""
        tops = (routines[0] for routines in self.symbols.routines.values() if routines)
        scripts = {top.path for top in tops if not top.defines.keys().isdisjoint(called_by(top))}
        return scripts.union(*self.imported.values()) - self.set_aside

    def is_abandoned(self, method: Routine) -> bool:
        """Whether it is of a subclass in a file that nothing loads."""
        is_apart = method.owner is not None and any(base.path != method.path for base in method.owner.bases)
        return is_apart and method.path not in self.loaded and not self.calling(method.outline.owner)

    def is_called_from(self, routine: Routine, callers: Collection[Routine]) -> bool:
        level = {routine}
        for _ in range(3):
            level = {user for used in level for user in (*self.calling(used.name)[:9], *self.passing(used.name)[:9])}
            if not level.isdisjoint(callers):
                return True
        return False

    def is_abstract(self, kind: Type) -> bool:
        names = {name for base in kind.lineage() for name in base.methods}
        decorators = (chain for name in names if (method := kind.method(name)) for chain in method.outline.decorators)
        return kind.outline.is_interface or any(chain.endswith("abstractmethod") for chain in decorators)

    def annotation_of(self, kind: Type, name: str) -> tuple[str, str]:
        """A field's declared type, with the file in which to read it."""
        for base in kind.lineage():
            made = self.constructor(base)
            own = (f for f in made.outline.bindings if f.target.partition(".")[2] == name) if made else ()
            for field in (*(f for f in base.outline.fields if f.target == name), *own):
                if field.annotation:
                    return base.path, field.annotation
        return kind.path, ""

    def definition(self, defined: Routine | Type) -> list[b.Node]:
        """The bare function or class, and then the call of each decorator on it, innermost first."""
        if defined not in self._definitions:
            line = defined.outline.line
            is_class = isinstance(defined, Type)
            steps: list[b.Node] = [
                b.FunctionValue(line, defined.index) if isinstance(defined, Routine) else b.Name(line, defined.name)
            ]
            if not all(name.rpartition(".")[2] in methods("plain_decorators") for name in defined.outline.decorators):
                body = (self.class_code(defined) if isinstance(defined, Type) else self.code(defined)).body
                for decorator in reversed(body.decorators if isinstance(body, b.Body) else ()):
                    if last_name(decorator) not in methods("plain_decorators"):
                        steps.append(b.Call(decorator.line, decorator, (steps[0 if is_class else -1],)))
            self._definitions[defined] = steps
        return self._definitions[defined]

    @cached_property
    def _mentions(self) -> _Mentions:
        found = _Mentions._make(defaultdict[str, list[Routine]](list) for _ in _Mentions._fields)
        changing = methods("changes")
        for routine in self.symbols.all_routines():
            if routine.path in self.set_aside:
                continue
            outline, receiver = routine.outline, receiver_of(routine)
            for chain in dict(outline.calls):
                holder, _, name = chain.rpartition(".")
                found.called[name].append(routine)
                if name in changing:
                    owner, _, holder = outer_holder(holder).rpartition(".")
                    (found.own_changed if owner and owner == receiver else found.changed)[holder].append(routine)
            for chain in outline.references:
                found.passed[chain.rpartition(".")[2]].append(routine)
            for binding in outline.bindings:
                holder, _, name = binding.target.rpartition(".")
                if name.endswith("[]"):
                    (found.own_changed if holder and holder == receiver else found.changed)[name.rstrip("[]")].append(
                        routine
                    )
                elif not holder:
                    found.bound[name].append(routine)
                else:
                    (found.own if holder == receiver else found.stored)[name].append(routine)
        return found

    @cached_property
    def _decorated(self) -> dict[str, list[Routine | Type]]:
        found: dict[str, list[Routine | Type]] = defaultdict(list)
        definitions: list[Routine | Type] = [*self.symbols.all_routines(), *self.symbols.types]
        for defined in definitions:
            for chain in defined.outline.decorators if defined.path not in self.set_aside else ():
                found[chain.rpartition(".")[2]].append(defined)
        return found

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for pairs in self.symbols.imports.of_file.values():
            for imported, _ in pairs:
                if imported.name and imported.alias and imported.name != imported.alias:
                    found[imported.name].add(imported.alias)
        return found

    def _codes_of(self, routines: Iterable[Routine]) -> Iterator[Code]:
        return (code for routine in dict.fromkeys(routines) for code in self.code(routine).family)

    def calling(self, name: str) -> list[Routine]:
        return self._mentions.called.get(name, [])

    def passing(self, name: str) -> list[Routine]:
        """The functions that hand something of this name on as a value."""
        return self._mentions.passed.get(name, [])

    def calls(self, name: str, routines: Sequence[Routine] | None = None) -> Iterator[Statement]:
        """The calls of anything by this name, with decorators. `name()` asks for the calls of its result."""
        for spelling in (name, *sorted(self._aliases.get(name, ()))):
            for code in self._codes_of(
                routines if routines is not None and spelling == name else self.calling(spelling)
            ):
                yield from code.index.calls.get(spelling, ())
            for defined in (*self._decorated.get(spelling, ()), *self._decorated.get(spelling + "()", ())):
                around = self.code(defined.parent) if defined.parent else None
                for node in b.walk(self.definition(defined)[1:]):
                    if around and type(node) is b.Call and _callee_name(node) == spelling:
                        yield Statement(around, node)

    def outside_calls(self, last_word: str) -> Iterator[Statement]:
        """The calls of names that end in this word, and that the tree does not define."""
        for name in list(self._mentions.called):
            is_own = name in self.function_names or name in self.classes_named
            if not is_own and words_of(name)[-1:] == (last_word,):
                yield from self.calls(name)

    def handovers(self, name: str) -> Iterator[Statement]:
        """The calls that are given something by this name."""
        for code in self._codes_of(self.passing(name)):
            for statement in code.index.all_calls():
                if any(last_name(given) == name for given in given_to(statement.node)):
                    yield statement

    def stores(self, field: str, kinds: Sequence[Type], homes: Collection[str]) -> Iterator[Statement]:
        """Leaves out what the methods of other classes store in their own object.

        Where many store a field of this name, only those count that can see one of `homes`.
        """
        by_owner = (self._own_stores.get((field, kind), ()) for kind in (*kinds, None))
        own = sorted((routine for found in by_owner for routine in found), key=lambda r: (r.path, r.index))
        others = self._mentions.stored.get(field, [])
        if len(others) > _FEW or not kinds:
            others = [routine for routine in others if self.is_near(routine, homes)]
        for code in self._codes_of((*own, *others)):
            yield from code.index.stores.get(field, ())

    @cached_property
    def _own_stores(self) -> dict[tuple[str, Type | None], list[Routine]]:
        found: dict[tuple[str, Type | None], list[Routine]] = defaultdict(list)
        for field, routines in self._mentions.own.items():
            for routine in routines:
                found[field, owner_of(routine)].append(routine)
        return found

    def changes(self, holder: str, scope: Routine | None, kinds: Sequence[Type] | None) -> Iterator[Statement]:
        """Those within `scope`. With `kinds`, leaves out what other classes do to their own object's field."""
        own = (r for r in self._mentions.own_changed.get(holder, ()) if kinds is None or owner_of(r) in (*kinds, None))
        routines = [r for r in (*own, *self._mentions.changed.get(holder, ())) if scope is None or is_within(r, scope)]
        return (statement for code in self._codes_of(routines) for statement in code.index.changes.get(holder, ()))

    def rebinding(self, scope: Code, name: str) -> Iterator[Code]:
        """The functions that may assign to a variable of `scope`."""
        around = scope.routine
        siblings = () if scope.parent else self.symbols.imports.resolver(around.path).siblings(around.path)
        routines = (r for r in self._mentions.bound.get(name, ()) if r.path in siblings or is_within(r, around))
        return (code for code in self._codes_of(routines) if name in code.index.rebindings)

    def declared(self, path: str, annotation: str) -> tuple[list[Type], str]:
        """The tree's classes that a type annotation names, or else the chain of a library's."""
        key = (path, annotation)
        if key not in self._declared:
            self._declared[key] = [], ""  # Ends a ring of aliases.
            self._declared[key] = self._read_annotation(path, annotation)
        return self._declared[key]

    def _read_annotation(self, path: str, annotation: str) -> tuple[list[Type], str]:
        names = [name for name in _TYPE_NAMES(annotation) if name.rpartition(".")[2] not in keys("transparent_types")]
        if "=>" in annotation or any(name.rpartition(".")[2] in keys("function_types") for name in names):
            return [], ""
        found = [self.symbols.lookup_dotted(self.symbols.routines[path][0], name) for name in names]
        kinds = [symbol for symbol in found if isinstance(symbol, Type)]
        for symbol in found:
            if isinstance(symbol, Variable):
                for alias in self.symbols.variables(symbol.scope)[symbol.name]:
                    kinds += self.declared(symbol.scope.path, alias.value or alias.annotation)[0]
        first = found[0] if found else None
        is_library = isinstance(first, External) and not first.name.startswith(("typing", "collections"))
        return kinds, f"{first.name}()" if is_library and isinstance(first, External) else ""


def _roots(function: Function) -> Iterator[str]:
    chains = (*(chain for chain, _ in function.calls), *function.references)
    return (chain.partition(".")[0].rstrip("()[]") for chain in chains)


def called_by(routine: Routine) -> Iterator[str]:
    """The last name of each of its calls."""
    return (chain.rpartition(".")[2] for chain, _ in routine.outline.calls)


def owner_of(routine: Routine | None) -> Type | None:
    while routine and not routine.owner:
        routine = routine.parent
    return routine.owner if routine else None


def receiver_of(routine: Routine | None) -> str:
    while routine and not routine.outline.receiver:
        routine = routine.parent
    return routine.outline.receiver if routine else ""


def takes_class(method: Routine) -> bool:
    return "classmethod" in method.outline.decorators or method.name in ("__init_subclass__", "__new__")


def is_within(routine: Routine | None, scope: Routine) -> bool:
    while routine and routine is not scope:
        routine = routine.parent
    return routine is scope


def holds_many(annotation: str) -> str:
    """The shape of the container that it declares, if it does."""
    names = {name.rpartition(".")[2] for name in _TYPE_NAMES(annotation)}
    return (
        "table" if names & keys("table_types") else "list" if "[]" in annotation or names & keys("list_types") else ""
    )


def given_to(call: b.Node) -> list[b.Node]:
    return [*call.arguments, *(pair.value for pair in call.keywords)] if isinstance(call, b.Call) else []


def _callee_name(call: b.Call) -> str:
    return last_name(call.callee.callee) + "()" if isinstance(call.callee, b.Call) else last_name(call.callee)


def _is_example(path: str) -> bool:
    *folders, name = path.split("/")
    return any(folder.lower() in keys("example_folders") for folder in folders) or says(name, "example")
