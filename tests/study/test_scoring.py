import json

import pandas as pd
import pytest

HEADER = "candidate,case,role,gates,outcome\n"
# One candidate's cases, and its rate by the gated and the applicable rule.
CASES = {
    "control passes": ("ctl,control,,PASS|x,scored,ctl,PASS|y,scored,,FAIL", 0.5, 0.5),
    "control fails": ("ctl,control,,FAIL|x,scored,ctl,PASS", 0, 1),
    "control inconclusive": ("ctl,control,,INCONCLUSIVE|x,scored,ctl,PASS", 0, 1),
    "control missing": ("x,scored,ctl,PASS|y,scored,,PASS", 0.5, 1),
    "one of two controls fails": ("c1,control,,PASS|c2,control,,FAIL|x,scored,c1;c2,PASS", 0, 1),
    "controls listed with spaces": ("c1,control,,PASS|c2,control,,PASS|x,scored,c1 c2,PASS", 1, 1),
    "a control's name with a space": ("a b,control,,FAIL|a,control,,PASS|b,control,,PASS|x,scored,a b,PASS", 0, 1),
    "case inconclusive": ("x,scored,,skipped|y,scored,,PASS", 0.5, 1),
    "a gate is a control by default": ("ctl,,,PASS|x,,ctl,FAIL", 0, 0),
    "a name is no role": ("x_control,,,PASS|y,,,FAIL", 0.5, 0.5),
}


def case_table(cases):
    return HEADER + "".join(f"a,{line}\n" for line in cases.split("|"))


@pytest.mark.parametrize(("cases", "gated", "applicable"), CASES.values(), ids=list(CASES))
def test_rules(rates, cases, gated, applicable):
    assert rates(case_table(cases))["a"] == gated
    assert rates(case_table(cases), scoring="applicable")["a"] == applicable


def test_vacuous_passes_and_missing_controls_are_reported_apart(scored):
    totals = scored(case_table("c,control,,FAIL|x,scored,c,PASS|y,scored,c,FAIL|z,scored,gone,PASS")).cases
    assert (totals.passed, totals.total, totals.vacuous, totals.missing_controls) == (0, 3, 1, {"a": ("gone",)})


def test_nothing_applicable_is_missing_not_zero(scored):
    result = scored(HEADER + "a,x,,,inconclusive\nb,x,,,pass\n", scoring="applicable")
    assert ([row["candidate"] for row in result.rows], result.missing[0].candidate) == (["b"], "a")


TASKS = {
    "role": "candidate,task,case,role,outcome\na,t1,make,build,pass\na,t1,x,,pass\na,t1,y,,fail\n"
    "a,t2,make,build,pass\na,t2,x,,pass\n",
    "column": "candidate,task,check,built,outcome\na,t1,x,yes,pass\na,t1,y,yes,fail\na,t2,x,yes,pass\n",
}


@pytest.mark.parametrize("text", TASKS.values(), ids=list(TASKS))
def test_a_task_needs_all_its_checks_and_building_is_not_completing(scored, text):
    result = scored(text, outcome="task_completion")
    [row] = result.rows
    assert (row["pass_rate"], row["task_completion"], row["build_success"]) == (2 / 3, 0.5, 1)
    assert "On average 50% of tasks are complete, while 100% build." in result.summary


def test_a_gate_is_its_own_tasks(rates):
    rows = "a,t1,ctl,control,,pass\na,t1,x,scored,ctl,pass\na,t2,ctl,control,,fail\na,t2,x,scored,ctl,pass\n"
    assert rates("candidate,task,case,role,gates,outcome\n" + rows) == {"a": 0.5}


def test_suite_statistics(scored):
    import pingouin

    passes = pd.DataFrame({"never": 0, "always": 1, "hard": [0, 0, 1], "easy": [0, 1, 1]}, index=list("abc"))
    lines = [f"{name},{case},{'xy'[len(case) == 4]},{value}\n" for (name, case), value in passes.stack().items()]
    result = scored("candidate,case,category,outcome\n" + "".join(lines))
    whole, first, _ = result.suites
    assert (whole.cases, whole.floor, whole.ceiling) == (4, ("never",), ("always",))
    assert whole.kr20 == pytest.approx(pingouin.cronbach_alpha(passes)[0])
    assert (first.category, first.kr20) == ("x", None)
    assert result.categories.rates == (0.5, 0.5)


def test_candidates_with_fewer_cases_are_named(scored):
    result = scored(HEADER + "a,x,,,pass\na,y,,,pass\nb,x,,,pass\n")
    assert any("Fewer than 2: b (1)" in note for note in result.notes)


def junit(*cases, suite="pytest"):
    return f'<?xml version="1.0"?><testsuites><testsuite name="{suite}">{"".join(cases)}</testsuite></testsuites>'


def case(name, inside=""):
    return f'<testcase classname="tests.test_it" name="{name}">{inside}</testcase>'


def test_junit_reports_are_named_by_file_folder_or_suite(rates, write, tmp_path):
    write(
        "reports/TEST-a.xml", junit(case("x"), case("y", "<failure/>"), case("z", "<error/>"), case("w", "<skipped/>"))
    )
    write("reports/b/out/junit.xml", junit(case("x"), case("y"), case("y", "<error/>")))
    write("reports/last.xml", junit(case("x"), suite="c"))
    write("reports/b/package.json", '{"name": "b", "private": true}')
    assert rates(tmp_path / "reports") == {"a": 0.25, "b": 0.5, "c": 1}
    assert rates(tmp_path / "reports", scoring="applicable")["a"] == 1 / 3


def test_junit_roles_come_from_properties_or_a_catalogue(rates, write):
    gated = '<properties><property name="gates" value="works"/></properties>'
    assert rates(junit(case("works", "<failure/>"), case("x", gated)), "a.xml") == {"a": 0}
    plain = junit(case("works", "<failure/>"), case("x"))
    assert rates(plain, "a.xml") == {"a": 0.5}
    assert rates(plain, "a.xml", catalog=write("cat.csv", "case,role,gates\nworks,control,\nx,scored,works\n")) == {
        "a": 0
    }


def test_a_file_for_each_candidate(rates, write, tmp_path):
    write("out/a.csv", "case,outcome\nx,pass\ny,fail\n")
    write("out/b/results.json", '{"passed": 1, "total": 4}')
    write("out/run.json", json.dumps({"candidate": "c", "cases": [{"name": "x", "passed": True}]}))
    assert rates(tmp_path / "out") == {"a": 0.5, "b": 0.25, "c": 1}


def test_groups_can_come_from_a_second_file(scored, write):
    files = [write("cases.csv", HEADER + "a,x,,,pass\nb,x,,,fail\n"), write("groups.csv", "name,model\na,m\nb,m\n")]
    assert [(row["group"], row["pass_rate"]) for row in scored(files).rows] == [("m", 1), ("m", 0)]


def test_jest_tests_with_one_title_are_distinct_and_a_todo_is_no_test(scored):
    def test(title, time, inside=""):
        return f'<testcase classname=" {title}" name=" {title}" time="{time}">{inside}\n</testcase>'

    first = test("works", 0.002) + test("works", 0.001, "<failure/>") + test("quick", 0) + test("later", 0)
    suites = f'<testsuite tests="3">{first}</testsuite><testsuite tests="2">{test("works", 0.003) * 2}</testsuite>'
    cases = scored(f'<testsuites name="jest tests" tests="5">{suites}</testsuites>', "a.xml").cases
    assert (cases.passed, cases.total) == (4, 5)


def test_a_failed_teardown_is_no_second_test(rates):
    cases = case("x") + case("y", "<failure/>") + case("y", "<error/>")
    assert rates(f'<testsuite name="pytest" tests="2">{cases}</testsuite>', "a.xml") == {"a": 0.5}
