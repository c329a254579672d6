import pytest

HARNESS = """
import json, subprocess
from pathlib import Path

def approve(name):
    return input(f"Run {{name}}? ") == "y"

def note_path(name):
    return Path(".notes") / f"{{name}}.json"

def start(command):
    subprocess.run(command, shell=True)

def approved_start(command):
    if approve(command):
        start(command)

def shell(command):
    if approve(command):
        subprocess.run(command, shell=True)

def act(argument):
    {body}

TOOLS = {{"shell": shell, "act": act}}

def loop(client, messages):
    reply = client.chat.completions.create(messages=messages, tools=[])
    for call in reply.choices[0].message.tool_calls:
        TOOLS[call.function.name](**json.loads(call.function.arguments))
"""


@pytest.mark.parametrize(
    ("body", "severities"),
    [
        ("subprocess.run(argument, shell=True)", ["error"]),
        ("Path(argument).write_bytes(b'')", ["error"]),
        ("subprocess.run(['git', 'status'])", ["note"]),
        ("note_path(argument).write_bytes(b'')", ["note"]),
        ("return approved_start(argument) if argument.startswith('run') else start(argument)", ["note"]),
        ("approved_start(argument)", []),
        ("return Path(argument).read_bytes()", []),
    ],
)
def test_severity_follows_what_the_model_controls(lint, body, severities):
    found = lint({"a.py": HARNESS.format(body=body)}, select="ungated-tool").findings
    assert [(finding.subject, finding.severity) for finding in found] == [("tool act", each) for each in severities]
