"""JUnit XML, as pytest, Maven, Jest and Go's converters write it."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from archscan.model.errors import UsageError
from archscan.studies.reading import names
from archscan.studies.reading.cases import gates_of, role_of
from archscan.studies.reading.entries import Case, Entry, Results, Verdict

_REPORT_WORDS = re.compile(r"^(junit|test|results?|report)[-_.]|[-_.](junit|tests?|results?|report)$", re.IGNORECASE)
_GENERIC_NAME = re.compile(r"(junit|tests?|pytest|results?|reports?|output|[-_.])*|TEST-.*\..*", re.IGNORECASE)


def read_junit(text: str, path: Path) -> Results:
    """An entry for each top-level suite, which may go by the name of the file, its folders or the suite."""
    root = _parse(text, path)
    if _tag(root) not in ("testsuites", "testsuite"):
        raise UsageError(f"{path}: not JUnit XML (its root is <{_tag(root)}>). Give a report with <testsuite> in it.")
    suites = [child for child in root if _tag(child) == "testsuite"] if _tag(root) == "testsuites" else []
    stem = names.clean(path.stem)
    folders = [names.clean(folder.name) for folder in path.absolute().parents[:4]]
    results = Results()
    for suite in suites if suites and not any(_tag(child) == "testcase" for child in root) else [root]:
        properties = _properties(root) | _properties(suite)
        titles = [names.clean(element.get("name", "")) for element in (suite, root)]
        guesses = (stem, _REPORT_WORDS.sub("", stem), folders[0], *titles, *folders[1:])
        stated = properties.get("candidate")
        results.entries.append(
            Entry(
                name=stated or (folders[0] if _GENERIC_NAME.fullmatch(stem) else stem),
                where=str(path),
                aliases=() if stated else guesses,
                group=properties.get(names.find(properties, names.GROUP) or ""),
                cases=_cases(suite, path),
            )
        )
    return results


def _parse(text: str, path: Path) -> Element:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    try:
        return fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise UsageError(f"{path}: this XML defines entities, which are not read. Remove its DOCTYPE.") from error
    except (ParseError, ValueError) as error:
        raise UsageError(f"{path}: not valid XML ({error}). If the run was cut short, run it again.") from error


def _cases(top: Element, path: Path) -> list[Case]:
    cases: dict[tuple[str, str], Case] = {}
    for suite, element in _testcases(top):
        properties = _properties(element)
        owner, name = names.clean(element.get("classname") or suite), names.clean(element.get("name", ""))
        where = f"{path}, test {name!r}"
        case = Case(
            name=f"{owner}::{name}" if owner else name,
            verdict=_verdict(element),
            where=where,
            task=properties.get("task", ""),
            category=properties.get("category", ""),
            role=role_of(properties.get("role", ""), where),
            gates=gates_of(properties.get("gates", "")),
        )
        # A rerun or a failed teardown repeats a test case, and only a clean one passes.
        if (earlier := cases.get((case.task, case.name))) is None or earlier.verdict == "pass":
            cases[case.task, case.name] = case
    return list(cases.values())


def _testcases(top: Element) -> Iterator[tuple[str, Element]]:
    for suite in top.iter():
        yield from ((suite.get("name", ""), child) for child in suite if _tag(child) == "testcase")


def _verdict(case: Element) -> Verdict:
    children = {_tag(child) for child in case}
    status = case.get("status", "").lower()
    if children & {"failure", "error"} or status in ("failed", "fail", "error"):
        return "fail"
    return "inconclusive" if "skipped" in children or status in ("notrun", "skipped", "disabled") else "pass"


def _properties(element: Element) -> dict[str, str]:
    return {
        names.column_key(item.get("name", "")): names.clean(item.get("value") or item.text or "")
        for child in element
        if _tag(child) == "properties"
        for item in child
    }


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()
