import textwrap

import pytest

from archscan.pipeline.lint import lint as lint_tree


@pytest.fixture
def lint(make_tree):
    return lambda files, **options: lint_tree(make_tree(files), cache=False, **options)


@pytest.fixture
def check(lint):
    """Asserts that a rule fires on exactly the lines that end in `<-`. A plain string is the file a.py."""

    def run(rule, files):
        files = {"a.py": files} if isinstance(files, str) else files
        texts = {path: textwrap.dedent(text).lstrip("\n") for path, text in files.items()}
        marked = [
            (path, number)
            for path, text in texts.items()
            for number, line in enumerate(text.splitlines(), 1)
            if line.endswith(" <-")
        ]
        report = lint(
            {path: text.replace(" <-\n", "\n").removesuffix(" <-") for path, text in texts.items()}, select=rule
        )
        assert report.problems == ()
        assert sorted((finding.path, finding.line) for finding in report.findings) == sorted(marked)
        return report.findings

    return run
