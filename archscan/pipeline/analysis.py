"""From a folder to a linked tree."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from archscan.extract.discover import BUILD_OUTPUT, EXCLUDED, PACKAGE_COPY, TESTS, discover, output_folder_of
from archscan.extract.languages import languages
from archscan.link.analysis import Analysis
from archscan.link.imports import Imports
from archscan.measure.size import counts_in_paper
from archscan.model.data import load_toml
from archscan.model.errors import UsageError
from archscan.model.facts import FileFacts
from archscan.model.settings import RunOptions, Settings
from archscan.model.text import counted
from archscan.model.tree import Tree, TreeFile
from archscan.pipeline.extraction import gather_facts


def analyse(root: Path, settings: Settings, run: RunOptions) -> Analysis:
    tree = discover(root, settings)
    facts: dict[str, FileFacts] = {}
    admitted: set[str] = set()  # Once only, since its content can leave a file out again.
    while True:
        fresh = [file for path, file in tree.files.items() if file.language and not file.left_out and path not in facts]
        for path, found in gather_facts(tree, fresh, settings, run).items():
            if found.left_out:
                tree.files[path] = replace(tree.files[path], left_out=found.left_out)
            else:
                facts[path] = found
        facts = dict(sorted(facts.items()))
        imports = Imports(tree, facts)
        tests = set() if settings.include_tests else imports.test_files()
        for path in tests:
            tree.files[path] = replace(tree.files[path], left_out=TESTS)
            del facts[path]
        if tests:
            continue
        if not (wanted := _imported_after_all(tree, imports) - admitted):
            break
        admitted |= wanted
        for path in wanted:
            tree.files[path] = replace(tree.files[path], left_out=None)
    if settings.counting == "paper" and not any(map(counts_in_paper, tree.files.values())):
        raise UsageError(f"{root}: no .py file, and --counting paper counts nothing else. Use --counting standard.")
    if not facts and settings.counting != "paper":
        raise _no_source(root, tree)
    return Analysis(tree, facts, imports, settings)


def _no_source(root: Path, tree: Tree) -> UsageError:
    reasons = sorted({file.left_out for file in tree.files.values() if file.left_out})
    if not reasons and tree.problems:
        first = min(tree.problems)
        return UsageError(f"{root}: no source could be read ({first.path}: {first.message}). Check that path.")
    if not reasons:
        titles = ", ".join(language.title for language in languages().values())
        return UsageError(f"{root}: no source files found. Give a folder that holds {titles} code.")
    number = counted(sum(1 for file in tree.files.values() if file.left_out), "file")
    remedies = {EXCLUDED: "Exclude less.", TESTS: "Add --include-tests to count tests."}
    remedy = next((remedies[why] for why in reasons if why in remedies), "Give the folder of the harness's own code.")
    return UsageError(f"{root}: no source to count, with {number} left out ({', '.join(reasons)}). {remedy}")


def _imported_after_all(tree: Tree, imports: Imports) -> set[str]:
    """Files that look like tests, build output or scratch work count once the program imports them."""
    files = [tree.files[path] for path in imports.loaded_files() if path in tree.files]
    files = [file for file in files if file.language and file.left_out]
    return {
        *(file.path for file in files if file.left_out == TESTS),
        *(file.path for file in files if file.path in tree.maybe_tracked and not _may_be_compiled(file)),
        *_plugins_named_like_tests(tree, imports),
        *_in_imported_output(tree, files),
    }


def _may_be_compiled(file: TreeFile) -> bool:
    return languages()[file.language or ""].may_be_minified


def _plugins_named_like_tests(tree: Tree, imports: Imports) -> Iterator[str]:
    """Real tests can lie among the modules that a computed import chooses from."""
    sign = load_toml("graphs", "tree.toml")["test_sign"]
    if folders := {folder for named in imports.computed.values() for folder in named}:
        for path, file in tree.files.items():
            is_candidate = file.language and file.left_out == TESTS and posixpath.dirname(path) in folders
            if is_candidate and not re.search(sign, tree.read_text(path) or ""):
                yield path


def _in_imported_output(tree: Tree, imported: list[TreeFile]) -> list[str]:
    """The whole of a folder that is merely named `build`, unless it holds a package's compiled form."""
    places = set()
    for file in imported:
        if file.left_out == BUILD_OUTPUT:
            manifest = posixpath.join(posixpath.dirname(output_folder_of(file.path)), "package.json")
            if not (manifest in tree.files and _may_be_compiled(file)):
                places.add(_output_place(file.path))
    output = (path for path, file in tree.files.items() if file.left_out == BUILD_OUTPUT)
    return [path for path in output if _output_place(path) in places] if places else []


def _output_place(path: str) -> tuple[str, bool]:
    """An import of `build/steps.py` says nothing of the copies in `build/lib/`."""
    return output_folder_of(path), path.endswith(".py") and PACKAGE_COPY.search(path) is not None
