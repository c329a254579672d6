"""Finds and loads modules as the gate's Python does, with the candidate and its sources on the search path."""

import ast
import posixpath
import sys
from collections.abc import Callable

from archscan.link.python import STANDARD_MODULES
from archscan.link.python_names import ADDED_IN, REMOVED_IN
from archscan.model.errors import suggestion
from archscan.rules.contract.machine import ROOT
from archscan.rules.contract.probe.objects import attribute, library_name
from archscan.rules.contract.probe.state import Failure, Run
from archscan.rules.contract.probe.values import UNKNOWN, Box, Frame, Module, Outside, Value

Bind = Callable[[str, Value], None]
_LOADED_AT_START = {*sys.builtin_module_names, "abc", "codecs", "encodings", "importlib", "io", "os", "site", "stat"}


def import_names(run: Run, node: ast.Import, bind: Bind) -> None:
    for alias in node.names:
        module, top = load(run, alias.name), alias.name.partition(".")[0]
        bind(alias.asname or top, module if alias.asname else load(run, top))


def import_from(run: Run, importer: Module, node: ast.ImportFrom, bind: Bind) -> None:
    module = load(run, absolute(run, "." * node.level + (node.module or ""), importer.names["__package__"]))
    for alias in node.names:
        if alias.name != "*":
            bind(alias.asname or alias.name, _take(run, module, alias.name))
        elif not isinstance(module, Module) or module.is_open:
            importer.is_open = True
        elif (listed := module.names.get("__all__")) is None:
            for name in [name for name in module.names if not name.startswith("_")]:
                bind(name, module.names[name])
        else:
            names = [name for name in listed.items.values() if isinstance(name, str)] if isinstance(listed, Box) else []
            importer.is_open |= not isinstance(listed, Box) or listed.is_open or len(names) < len(listed.items)
            for name in names:
                bind(name, _take(run, module, name))
    importer.reads_annotations &= not (node.module == "__future__" and "annotations" in (a.name for a in node.names))


def absolute(run: Run, name: str, package: str) -> str:
    rest = name.lstrip(".")
    level, parts = len(name) - len(rest), package.split(".") if package else []
    if level > len(parts):
        run.fail(ImportError, f"{name} reaches above the top package", "Use fewer dots, or an absolute import.")
    return ".".join(filter(None, [*parts[: len(parts) - level + 1], rest])) if level else name


def _take(run: Run, module: Value, name: str) -> Value:
    if isinstance(module, Outside):
        return library_name(run, module.name, name, ImportError)
    if not isinstance(module, Module):
        return UNKNOWN
    if name not in module.names and _find(run, module.folders, name):
        return load(run, f"{module.name}.{name}")
    try:
        return attribute(run, module, name)
    except Failure as failure:
        if failure.kind is AttributeError:
            failure.kind, failure.text = ImportError, failure.text.replace("AttributeError", "ImportError", 1)
        raise


def load(run: Run, name: str) -> Value:
    if name in run.modules:
        return run.modules[name]
    above, _, last = name.rpartition(".")
    parent = load(run, above) if above else None
    if name in run.modules:
        return run.modules[name]
    if isinstance(parent, Outside):
        return Outside(name)
    if above and not isinstance(parent, Module):
        return UNKNOWN
    folders = parent.folders if isinstance(parent, Module) else run.machine.search_path
    found = None if name in _LOADED_AT_START else _find(run, folders, last)
    if not above and not (found and found[0]) and (library := _library(run, name)):
        return library
    if found is None:
        return _absent(run, name, folders)
    path, folders = found
    module = run.modules[name] = Module(name=name, path=path, folders=folders, **run.now())
    try:
        _run_module(run, module)
    except Failure:
        del run.modules[name]
        raise
    module.is_loading = False
    if isinstance(parent, Module):
        parent.names[last] = module
    return module


def _find(run: Run, folders: list[str], name: str) -> tuple[str, list[str]] | None:
    """The module's file, and the folders of its submodules."""
    stems = [posixpath.join(folder, name) for folder in folders]
    for stem in stems:
        if run.machine.lists(f"{stem}/__init__.py"):
            return f"{stem}/__init__.py", [stem]
        if run.machine.lists(f"{stem}.py"):
            return f"{stem}.py", []
    portions = [stem for stem in stems if run.machine.lists(stem)]
    return ("", portions) if portions else None


def _library(run: Run, name: str) -> Outside | None:
    minor = run.machine.candidate.minor
    is_standard = name in STANDARD_MODULES and ADDED_IN.get(name, 0) <= minor < REMOVED_IN.get(name, minor + 1)
    return Outside(name) if is_standard or name in run.machine.modules else None


def _absent(run: Run, name: str, folders: list[str]) -> Value:
    machine, last = run.machine, name.rpartition(".")[2]
    is_built = any(
        entry.startswith(f"{last}.") and entry.endswith((".so", ".pyc"))
        for f in folders
        for entry in machine.listing(f)
    )
    may_be_found = run.edits_search_path or (
        "." not in name and (machine.has_more_modules or not machine.is_understood)
    )
    if is_built or run.edits_modules or (may_be_found and machine.has_copy_of(last)):
        run.doubts += run.sites()[-1:]
        return run.lose_track()
    if name in REMOVED_IN or name in ADDED_IN:
        run.fail(ModuleNotFoundError, f"Python 3.{machine.candidate.minor} has no {name}", "Use a module that it has.")
    if "." in name:
        beside = (entry.removesuffix(".py") for folder in folders for entry in machine.listing(folder))
        run.fail(ModuleNotFoundError, f"{name} does not exist", suggestion(last, beside, "Correct the import."))
    if own := next((path for path in machine.candidate.modules if path.endswith(f"/{name}.py")), None):
        run.fail(ModuleNotFoundError, f"{own} is not on the search path as {name}", "Import it through its package.")
    remedy = "Use the standard library, import it only where it is needed, or ship its wheel and install that offline."
    run.fail(ModuleNotFoundError, f"the installer does not supply {name}, and the gate has no package index", remedy)


def _run_module(run: Run, module: Module) -> None:
    package = module.name if module.folders else module.name.rpartition(".")[0]
    module.names = {"__name__": module.name, "__package__": package, "__file__": f"{ROOT}/{module.path}"}
    if not module.path:
        return
    candidate = run.machine.candidate
    run.way.append((module.path, 1, ""))
    try:
        if fault := candidate.syntax_fault(module.path):
            run.way[-1] = (module.path, fault.line, "")
            run.fail(SyntaxError, fault.message)
        if (parsed := candidate.parsed(module.path)) is None:
            run.doubts += run.sites()[-1:]
            module.is_open = bool(run.lose_track())
            return
        tree, removed = parsed
        module.is_rewritten = bool(removed)
        module.names |= dict.fromkeys(removed, UNKNOWN)
        for node in ast.walk(tree):
            run.shared_names.update(node.names if isinstance(node, ast.Global | ast.Nonlocal) else ())
        run.semantics.block(run, Frame(module=module, target=module, **run.now()), tree.body)
    finally:
        run.way.pop()
