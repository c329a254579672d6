"""A harness that is handed its client, and whose own names are in no English."""

import pytest

LIBRARY = """
import os, subprocess
def sichten(pfad):
    return open(pfad).read()
def tilgen(pfad):
    os.remove(pfad)
def starten(befehl):
    subprocess.call(befehl, shell=True)
def stapel(schritte):
    return [INNER(schritt["was"], schritt["womit"]) for schritt in schritte]
KISTE = {"sichten": sichten, "tilgen": tilgen, "starten": starten, EXTRA}
def roh(was, womit):
    return KISTE[was](**womit)
def gefragt(was, womit):
    if was in ("tilgen", "starten") and input("ja? ") != "j":
        return "nein"
    return roh(was, womit)
def arbeiten(orakel, auftrag):
    verlauf = [auftrag]
    for zug in orakel.frage(verlauf, list(KISTE)).tool_calls:
        verlauf.append(gefragt(zug.name, zug.arguments))
"""


@pytest.fixture
def judged(scan):
    def judge(extra="", inner="roh"):
        source = LIBRARY.replace("EXTRA", extra).replace("INNER", inner)
        return {tool.name: tool.verdict for tool in scan({"werk.py": source}).tools}

    return judge


def test_the_tools_are_the_names_that_the_reply_is_looked_up_among(judged):
    assert judged() == {"sichten": "no-effect", "tilgen": "gated", "starten": "gated"}


@pytest.mark.parametrize(("inner", "verdict"), [("gefragt", "gated"), ("roh", "ungated")])
def test_a_batch_may_name_any_of_them(judged, inner, verdict):
    found = judged('"stapel": stapel', inner)
    assert found == {"sichten": "no-effect", "tilgen": verdict, "starten": verdict, "stapel": verdict}


def test_a_client_that_is_asked_by_name_is_not_taken_for_the_user(scan):
    source = LIBRARY.replace("EXTRA", "").replace("orakel.frage", "orakel.ask")
    assert {tool.name: tool.verdict for tool in scan({"werk.py": source}).tools}["starten"] == "gated"


def test_a_call_that_the_harness_makes_out_of_prose_is_that_tool_s_too(verdicts):
    source = """
def main():
    tools = [{"function": {"name": "put"}}, {"function": {"name": "sh"}}]
    while said := openai.OpenAI().chat.completions.create(messages=[], tools=tools).choices[0].message:
        for call in said.tool_calls or []:
            if input("ok? ") == "y":
                {"put": put, "sh": sh}[call.function.name](**json.loads(call.function.arguments))
        if "```" in said.content:
            sh(said.content.split("```")[1])
"""
    assert verdicts(source) == {"put": "gated", "sh": "ungated"}


@pytest.mark.parametrize(("checked", "confined"), [("von, nach", True), ("von,", False)])
def test_each_argument_is_confined_by_itself(scan, checked, confined):
    move = f"""
from pathlib import Path
def schieben(von, nach):
    von, nach = Path(von).resolve(), Path(nach).resolve()
    for pfad in ({checked}):
        pfad.relative_to(Path.cwd())
    os.rename(von, nach)
"""
    source = move + LIBRARY.replace("EXTRA", '"schieben": schieben')
    tools = {tool.name: tool for tool in scan({"werk.py": source}).tools}
    assert tools["schieben"].confinement.confined is confined
