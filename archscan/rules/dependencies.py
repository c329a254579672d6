"""Imports of outside packages that no manifest declares."""

import posixpath
from collections.abc import Iterator

from archscan.link.analysis import Analysis
from archscan.link.manifests import Manifest
from archscan.link.python_names import package_of
from archscan.model.facts import Import
from archscan.model.findings import Severity
from archscan.rules.manifests import Ecosystem
from archscan.rules.python.manifests import Python
from archscan.rules.queries import Harness
from archscan.rules.reach import ENTRY
from archscan.rules.reading import is_aside, table
from archscan.rules.rule import Hit, rule


@rule("undeclared-dependency", "error", whole_tree=True)
def undeclared_dependency(harness: Harness) -> Iterator[Hit]:
    """A module imports an outside package that no manifest declares.

    It is an error if the import runs as the module loads, and a warning inside a function. It is a note in a side
    script or a bundled skill, if the declared packages may supply it or bring it in, if the tree has no manifest at
    all, or if another import of it has had the warning.

    Why it matters: it works where the package happens to be installed, and fails after a clean install.

    What to do: add the package to the manifest, or use the standard library.

    Not flagged: imports inside a handler for their failure or only for types, and packages in any extra or
    dependency group. Go and Rust are not checked, since their compilers refuse such an import.
    """
    analysis = harness.analysis
    ecosystems: dict[str, Ecosystem] = {}
    imported_packages = {
        package_of(resolution.external)
        for pairs in analysis.imports.of_file.values()
        for _, resolution in pairs
        if resolution.external
    }
    answers: dict[tuple[str, str], tuple[Severity, str] | None] = {}
    warned: set[str] = set()
    for path, pairs in analysis.imports.of_file.items():
        family = analysis.language(path).family
        if not (idioms := table("undeclared-dependency").get(family)):
            continue
        if family not in ecosystems:
            ecosystems[family] = _ecosystem(family)(analysis.tree, idioms)
        ecosystem = ecosystems[family]
        needed: dict[str, Import] = {}
        optional: set[str] = set()
        for imported, resolution in sorted(pairs, key=lambda pair: pair[0].kind != "load"):
            if resolution.external and imported.kind != "type" and (package := ecosystem.package(imported, resolution)):
                needed.setdefault(package, imported)
                optional.update([package] if imported.guarded else ())
        for package, imported in needed.items():
            if package in optional and (imported.guarded or imported.kind == "lazy"):
                continue
            if (key := (posixpath.dirname(path), package)) not in answers:
                answers[key] = _judge(ecosystem, ecosystem.manifests.above(path), package, imported_packages)
            if (answer := answers[key]) and not _is_local(analysis, ecosystem, path, package):
                hit = _hit(path, imported, package, *answer, is_script=is_aside(analysis.tree, path))
                if beside := [other for other in ecosystem.local_files(package, key[0]) if other != path]:
                    message = f"{package} is imported as an outside package, so {beside[0]} is not found"
                    hit = hit._replace(message=message, remedy="Import it through its own package.")
                if hit.severity == "warning" and hit.message in warned:
                    hit = hit._replace(severity="note")
                warned.add(hit.message)
                yield hit


def _ecosystem(family: str) -> type[Ecosystem]:
    if family == "python":
        return Python
    from archscan.rules.node_manifests import Node  # A scan of Python alone loads no other language's code.

    return Node


def _judge(
    ecosystem: Ecosystem, manifests: list[Manifest], package: str, imported: set[str]
) -> tuple[Severity, str] | None:
    if any(manifest.names is None for manifest in manifests):
        return None
    direct = [manifest for manifest in manifests if not manifest.indirect]
    declared = frozenset[str]().union(*(manifest.names or () for manifest in direct))
    if ecosystem.provides(declared, package):
        return None
    if not direct:
        return "note", "the tree has no manifest to declare it"
    brought_by = ecosystem.idioms.get("brought-by", {})
    bringers = sorted(declared.intersection(brought_by.get(package, ())))
    locks = [m.path for m in manifests if m.indirect and ecosystem.provides(m.names or frozenset(), package)]
    if bringers or locks:
        return "note", f"it is installed only through {(bringers or locks)[0]}"
    order = ecosystem.idioms["main-manifests"]
    main = next((m for name in order for m in direct if posixpath.basename(m.path) == name), direct[0])
    understood = {*ecosystem.idioms.get("understood", ()), *(name for names in brought_by.values() for name in names)}
    unknown = declared - understood
    if len(unknown) > (0 if package in brought_by else table("undeclared-dependency")["most-unknown"]):
        return "note", f"{main.path} does not declare it; at best another package brings it in"
    is_well_known = package.lower().replace("_", "-") in understood
    if not is_well_known and (others := ecosystem.unexplained(unknown, imported)):
        return "note", f"{main.path} does not declare it, unless {others[0]} supplies it"
    return "error", f"{main.path} does not declare it"


def _is_local(analysis: Analysis, ecosystem: Ecosystem, path: str, package: str) -> bool:
    if ecosystem.provides(ecosystem.inline(path), package):
        return True
    # Scripts find the files beside them, even in a folder that is also a package.
    folder = posixpath.dirname(path)
    has_scripts = any(posixpath.dirname(routine.path) == folder for routine, _ in analysis.marks(ENTRY))
    return any(other != path for other in ecosystem.local_files(package, folder if has_scripts else None))


def _hit(path: str, imported: Import, package: str, severity: Severity, why: str, *, is_script: bool) -> Hit:
    if imported.kind != "load" or is_script:
        severity = "warning" if severity == "error" and not is_script else "note"
    remedy = "Add the package to the manifest, or use the standard library."
    subject = f"{path}: {package}"
    return Hit(path, imported.line, f"{package} is imported, but {why}", remedy, severity=severity, subject=subject)
