"""Files that look like tests, build output or scratch work count after all once the program imports them."""

import posixpath
import re
from collections.abc import Iterator

from archscan.extract.discover import BUILD_OUTPUT, PACKAGE_COPY, TESTS, output_folder_of
from archscan.extract.languages import languages
from archscan.link.imports import Imports
from archscan.model.data import load_toml
from archscan.model.tree import Tree, TreeFile


def imported_after_all(tree: Tree, imports: Imports) -> set[str]:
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
