"""JUnit XML, as pytest, Maven, Jest and Go's converters write it."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from archscan.model.errors import UsageError
from archscan.studies.reading import names
from archscan.studies.reading.cases import gates_of, role_of
from archscan.studies.reading.entries import Case, NotResults, Results, Verdict
from archscan.studies.reading.labels import named_after


def read_junit(text: str, path: Path) -> Results:
    """An entry for each top-level suite, which may go by the name of the file, its folders or the suite."""
    root = _parse(text, path)
    if _tag(root) not in ("testsuites", "testsuite"):
        raise NotResults(f"{path}: not JUnit XML (its root is <{_tag(root)}>). Give a report with <testsuite> in it.")
    suites = [child for child in root if _tag(child) == "testsuite"] if _tag(root) == "testsuites" else []
    results = Results()
    for suite in suites if suites and not any(_tag(child) == "testcase" for child in root) else [root]:
        properties = _properties(root) | _properties(suite)
        entry = named_after(path, tuple(names.clean(element.get("name", "")) for element in (suite, root)))
        if stated := properties.get("candidate"):
            entry.name, entry.aliases = stated, ()
        entry.labels = {key: text for key, text in properties.items() if names.loose(key) in names.GROUP}
        entry.cases = [case for inner in suite.iter() for case in _cases(inner, path)]
        results.entries.append(entry)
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


def _cases(suite: Element, path: Path) -> list[Case]:
    """The suite's own count of its tests says whether a repeated title is another test or another try."""
    elements = [child for child in suite if _tag(child) == "testcase"]
    stated = suite.get("tests", "")
    surplus = len(elements) - int(stated) if stated.isdecimal() else None
    # jest-junit writes a `test.todo` as a pass that took no time, and leaves it out of the count.
    idle = [element for element in elements if len(element) == 0 and element.get("time") in ("0", "NaN")]
    if surplus is not None and 0 <= surplus <= len(idle):
        todo = set(idle[len(idle) - surplus :])
        return [_case(element, suite, path) for element in elements if element not in todo]
    cases: dict[tuple[str, str], Case] = {}
    for case in (_case(element, suite, path) for element in elements):
        # A rerun or a failed teardown repeats a test case, and only a clean one passes.
        if (earlier := cases.get((case.task, case.name))) is None or earlier.verdict == "pass":
            cases[case.task, case.name] = case
    return list(cases.values())


def _case(element: Element, suite: Element, path: Path) -> Case:
    properties = _properties(element)
    owner, name = names.clean(element.get("classname") or suite.get("name", "")), names.clean(element.get("name", ""))
    where = f"{path}, test {name!r}"
    return Case(
        name=f"{owner}::{name}" if owner else name,
        verdict=_verdict(element),
        where=where,
        task=properties.get("task", ""),
        category=properties.get("category", ""),
        role=role_of(properties.get("role", ""), where),
        gates=gates_of(properties.get("gates", "")),
        may_repeat=True,
    )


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
