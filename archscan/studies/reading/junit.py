"""JUnit XML, as pytest, Maven, Jest and Go's converters write it."""

from collections import Counter
from collections.abc import Callable
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from archscan.model.errors import UsageError
from archscan.studies.reading import names
from archscan.studies.reading.entries import NotResults
from archscan.studies.reading.table import Table, table_from_rows


def read_junit(text: str, origin: str, owner: Callable[..., str]) -> Table:
    """A row for each test. `owner` says whose a top-level suite is, given its titles."""
    try:
        root = fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise UsageError(f"{origin}: this XML defines entities, which are not read. Remove its DOCTYPE.") from error
    except (ParseError, ValueError) as error:
        raise UsageError(f"{origin}: not valid XML ({error}). If the run was cut short, run it again.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag not in ("testsuites", "testsuite"):
        raise NotResults(f"{origin}: not JUnit XML (its root is <{root.tag}>). Give a report with <testsuite> in it.")
    suites = root.findall("testsuite") if root.tag == "testsuites" and root.find("testcase") is None else []
    rows, namesakes = [], Counter[tuple[str, ...]]()
    for suite in suites or [root]:
        properties = _properties(root) | _properties(suite)
        about = {"candidate": properties.get("candidate") or owner(suite.get("name", ""), root.get("name", ""))}
        about |= {key: text for key, text in properties.items() if names.loose(key) in names.GROUP}
        for place, row in (test for inner in suite.iter() for test in _tests(inner)):
            namesakes[title := (*about.values(), row["category"], row["task"], row["case"])] += 1
            row["case"] += f" ({namesakes[title]})" * (namesakes[title] > 1)
            rows.append((place, about | row))
    return table_from_rows(origin, rows)


def _tests(suite: Element) -> list[tuple[str, dict[str, str]]]:
    """The suite's own count of its tests says whether a repeated title is another test or another try."""
    elements, stated = suite.findall("testcase"), suite.get("tests", "")
    surplus = len(elements) - int(stated) if stated.isdecimal() else None
    # jest-junit writes a `test.todo` as a pass that took no time, and leaves it out of the count.
    idle = [element for element in elements if len(element) == 0 and element.get("time") in ("0", "NaN")]
    if surplus is not None and 0 <= surplus <= len(idle):
        todo = set(idle[len(idle) - surplus :])
        return [_test(element, suite) for element in elements if element not in todo]
    tests: dict[tuple[str, str], tuple[str, dict[str, str]]] = {}
    for place, row in (_test(element, suite) for element in elements):
        # A rerun or a failed teardown repeats a test case, and only a clean one passes.
        if (key := (row["task"], row["case"])) not in tests or tests[key][1]["outcome"] == "pass":
            tests[key] = place, row
    return list(tests.values())


def _test(element: Element, suite: Element) -> tuple[str, dict[str, str]]:
    owner, name = names.clean(element.get("classname") or suite.get("name", "")), names.clean(element.get("name", ""))
    said, properties = {element.get("status", "").lower(), *(child.tag for child in element)}, _properties(element)
    outcome = "skipped" if said & {"skipped", "notrun", "disabled"} else "pass"
    return f"test {name!r}", {
        "case": f"{owner}::{name}" if owner else name,
        "outcome": "fail" if said & {"failure", "error", "failed", "fail"} else outcome,
        **{key: properties.get(key, "") for key in ("task", "category", "role", "gates")},
    }


def _properties(element: Element) -> dict[str, str]:
    items = element.iterfind("properties/*")
    return {names.column_key(item.get("name", "")): names.clean(item.get("value") or item.text or "") for item in items}
