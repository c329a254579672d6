"""Lists the tools that a harness offers, however it registers them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from archscan.link.entities import Type
from archscan.measure.gates.candidates import Candidates, is_tool_name, site_of
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Candidate, Run
from archscan.measure.gates.follow.interpreter import Interpreter
from archscan.measure.gates.registrations import Registrations
from archscan.measure.gates.vocabulary import last_name, names, says

_CONFIG_FILES = (".yaml", ".yml", ".toml", ".json")
_LARGEST_CONFIG = 50_000
_MOST_SCHEMA_FILES = 40


class Catalogue:
    def __init__(self, machine: Interpreter, probes: Sequence[Run], *, is_generous: bool = False) -> None:
        """`is_generous` drops the need for names that speak of tools, for when a dispatcher was found and no tool."""
        self._machine = machine
        self._analysis = machine.analysis
        self._probes = probes
        self._members = [name for probe in probes for name in sorted(probe.members) if name.isidentifier()]
        self._candidates = Candidates(machine, self._members)
        containers = [chain for probe in probes for chain in probe.containers]
        self._registrations = Registrations(machine, self._candidates, containers, takes_any=is_generous)
        self._is_generous = is_generous
        self._found: dict[str, Candidate] = {}

    def tools(self) -> list[Candidate]:
        """The surest sources come first, and the later ones look at what those found."""
        sources = (self._from_tables, self._registrations.tools, self._from_classes, self._from_modules)
        for source in (*sources, self._from_branches):
            for tool in source():
                is_machinery = (
                    isinstance(tool.entry, v.Function)
                    and not tool.entry.literal
                    and tool.entry.routine in self._machine.dispatching
                )
                if is_tool_name(tool.name) and not (
                    is_machinery and any(tool.name in probe.guessed for probe in self._probes)
                ):
                    self._found.setdefault(tool.name, tool)
        return sorted(self._found.values(), key=lambda tool: tool.name)

    def _from_tables(self) -> Iterator[Candidate]:
        """What the dispatchers look the name up in, where that could be worked out."""
        for probe in self._probes:
            for name, value, site in probe.found:
                if value is not None and (tool := self._candidates.read(name, value, site)):
                    yield tool
                elif value is not None and probe.names_methods:
                    texts = (v.text_of(leaf) or "" for leaf in v.leaves([value]))
                    methods = [m for text in texts for m in self._analysis.symbols.methods_named.get(text, ())]
                    yield from (Candidate(name, method.site(""), value, v.Function(method)) for method in methods[:1])

    def _from_modules(self) -> list[Candidate]:
        """A folder of plug-ins: sibling modules that each define what the dispatcher calls on the tool."""
        folders: dict[str, list[Candidate]] = {}
        for path, routines in () if self._found else self._analysis.symbols.routines.items():
            if routines and any(member in routines[0].defines for member in self._members):
                module, site = v.Module(self._analysis.imports.namespace_of(path)), routines[0].site("")
                file = PurePosixPath(path)
                by_file_name = file.stem if says(file.parent.name, "tool") else None
                tool = self._candidates.read(None, module, site) or self._candidates.read(by_file_name, module, site)
                folders.setdefault(str(file.parent), []).extend([tool] if tool else ())
        return [tool for siblings in folders.values() if len(siblings) > 1 for tool in siblings]

    def _from_branches(self) -> list[Candidate]:
        """Names that a dispatcher's own branches serve. Beside a registry, a branch may only prepare a call."""
        served = {
            name: site
            for probe in self._probes
            for name, value, site in reversed(probe.found)
            if value is None and (site.path, site.line) in probe.branches
        }
        return [Candidate(name, site) for name, site in served.items() if not self._found or self._has_schema(name)]

    def _has_schema(self, name: str) -> bool:
        spelled = re.compile(
            rb"""(?:name["']?\s*[:=]|(?i:schema|spec|tool|fn|def)\()\s*["']%s["']""" % re.escape(name).encode()
        )
        return any(map(spelled.search, self._schema_sources))

    @cached_property
    def _schema_sources(self) -> list[bytes]:
        paths = {routine.path for routine in self._machine.dispatching}
        paths.update(path for path in self._analysis.facts if says(path.rpartition("/")[2], "schema_file"))
        return [self._analysis.source(path) or b"" for path in sorted(paths)[:_MOST_SCHEMA_FILES]]

    def _from_classes(self) -> Iterable[Candidate]:
        registered = {tool.value.type for tool in self._found.values() if isinstance(tool.value, v.Object)}
        kinds = [
            kind for kind in self._analysis.symbols.types if kind not in registered and self._looks_like_tool(kind)
        ]
        offered = list(filter(self._is_offered, kinds))
        # Where hardly any is mentioned, the harness finds them by itself.
        chosen = offered if registered or 2 * len(offered) >= len(kinds) else kinds
        return filter(None, (self._candidates.read(None, self._candidates.instance(k), site_of(k)) for k in chosen))

    def _looks_like_tool(self, kind: Type) -> bool:
        entry = kind.method(self._candidates.entry_method(kind) or "")
        if entry is None or kind.outline.is_interface or any("abstract" in name for name in entry.outline.decorators):
            return False
        family = (
            name for owner in kind.lineage() for name in (owner.name, *owner.external_bases, *owner.outline.decorators)
        )
        if says(" ".join(family), "tool"):
            return True
        is_described = says(kind.path, "tool") or any(
            self._candidates.declares(kind, f) for f in names("schema_fields")
        )
        return (is_described or self._is_generous) and any(map(kind.method, self._members))

    def _is_offered(self, kind: Type) -> bool:
        return kind.name in self._mentioned or any(not name.endswith("dataclass") for name in kind.outline.decorators)

    @cached_property
    def _mentioned(self) -> set[str]:
        """Names that the code uses as values, or that its configuration lists outside comments."""
        outlines = [routine.outline for routine in self._analysis.symbols.all_routines()]
        chains = {binding.value for outline in outlines for binding in outline.bindings}
        chains.update(*(outline.references for outline in outlines))
        found = self._registrations.called_names.union(map(last_name, chains))
        tree = self._analysis.tree
        configs = (
            path for path, file in tree.files.items() if path.endswith(_CONFIG_FILES) and file.size < _LARGEST_CONFIG
        )
        for text in filter(None, map(tree.read_text, configs)):
            if "tool" in text:
                found.update(re.findall(r"\w+", re.sub(r"(?m)^\s*#.*", "", text)))
        return found
