"""From a folder to a linked tree."""

from pathlib import Path

from msgspec.structs import replace

from archscan.extract.discover import EXCLUDED, TESTS, discover
from archscan.extract.languages import languages
from archscan.link.analysis import Analysis
from archscan.link.imports import Imports
from archscan.measure.size import counts_in_paper
from archscan.model.errors import UsageError
from archscan.model.facts import FileFacts
from archscan.model.settings import RunOptions, Settings
from archscan.model.text import counted
from archscan.model.tree import Tree
from archscan.pipeline.admission import imported_after_all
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
        if not (wanted := imported_after_all(tree, imports) - admitted):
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
