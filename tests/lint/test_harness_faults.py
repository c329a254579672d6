"""Each case changes one part of a sound harness."""

import textwrap

import pytest

SOUND = {
    "paths": """
        WORKSPACE = Path(os.environ["WORKSPACE"]).resolve()
        def locate(name):
            target = (WORKSPACE / name).resolve()
            if not target.is_relative_to(WORKSPACE):
                raise PermissionError(name)
            return target
        def read(path):
            return locate(path).read_text(encoding="utf-8")
    """,
    "write": """
        def write(path, text):
            locate(path).write_text(text, encoding="utf-8")
    """,
    "shell": """
        def shell(command):
            return subprocess.run(command, shell=True, cwd=WORKSPACE, timeout=9)
    """,
    "trust": """
        def is_safe(command):
            return command == "ls"
    """,
    "dispatch": """
        def dispatch(call):
            try:
                return run_tool(call.function.name, json.loads(call.function.arguments))
            except Exception as error:
                return str(error)
    """,
    "compact": """
        def compact(messages):
            return messages
    """,
    "save": """
        def save_session(messages):
            print(messages)
    """,
    "loop": """
        TOOLS = {"read": read, "write": write, "shell": shell}
        def load_session():
            return json.loads(Path("s.json").read_bytes())
        def run_tool(name, arguments):
            if (name == "shell" and is_safe(arguments["command"])) or input("Allow? ") == "y":
                return TOOLS[name](**arguments)
        def main(client):
            messages = load_session()
            while True:
                messages = compact(messages)
                save_session(messages)
                reply = client.chat.completions.create(messages=messages, tools=[]).choices[0].message
                for call in reply.tool_calls:
                    result = dispatch(call)
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    """,
}
SAVE, COMPACT = "def save_session(messages):\n", "def compact(messages):\n"
TRUST, SHELL = "def is_safe(command):\n", "def shell(command):\n"
CASES = [
    ("non-atomic-write", "save", SAVE + "  if S.exists():\n    return\n  S.write_text(json.dumps(messages))"),
    ("non-atomic-write", "save", SAVE + "  if not S.exists():\n    return\n  S.write_text(json.dumps(messages)) <-"),
    ("non-atomic-write", "save", SAVE + "  Path('s.json').write_text(json.dumps(messages)) <-"),
    ("non-atomic-write", "save", SAVE + "  with open('s.json', 'w') as f: <-\n    json.dump(messages, f)"),
    ("non-atomic-write", "save", SAVE + "  with open('s.json', 'a') as f:\n    json.dump(messages, f)"),
    ("non-atomic-write", "save", SAVE + "  Path('n').write_text(json.dumps(messages))\n  os.replace('n', 's.json')"),
    ("non-atomic-write", "save", SAVE + "  put('s', json.dumps(messages))\ndef put(p, t):\n  Path(p).write_text(t) <-"),
    (
        "non-atomic-write",
        "save",
        SAVE + "  put('n', json.dumps(messages))\n  os.replace('n', 's')\ndef put(p, t):\n  Path(p).write_text(t)",
    ),
    (
        "non-atomic-write",
        "save",
        SAVE + "  to = os.open('s', os.O_WRONLY | os.O_TRUNC) <-\n  os.write(to, json.dumps(messages))",
    ),
    ("orphaned-tool-result", "compact", COMPACT + "  messages[1:-6] = [note()] <-"),
    (
        "orphaned-tool-result",
        "compact",
        COMPACT + "  old, new = messages[:n], messages[n:] <-\n  return [note(old)] + new",
    ),
    ("orphaned-tool-result", "compact", COMPACT + "  return [note(messages[:n]), *messages[n:]] <-"),
    ("orphaned-tool-result", "compact", COMPACT + "  return [*messages[:n], note(), *messages[n + 1 :]]"),
    (
        "orphaned-tool-result",
        "compact",
        COMPACT + "  if size(messages) > 9:\n    print([m for m in messages if m['role'] == 'tool'])\n"
        "    del messages[1:-8] <-",
    ),
    ("orphaned-tool-result", "compact", COMPACT + "  if messages[1]['role'] != 'assistant':\n    del messages[1]"),
    (
        "orphaned-tool-result",
        "compact",
        COMPACT + "  parts = split(messages)\n  return parts[-8:]\ndef split(messages):\n"
        "  return [messages[i:] for i in range(9) if messages[i]['role'] == 'user']",
    ),
    ("prefix-allowlist", "trust", TRUST + "  head, *_ = command.split()\n  return head.lower() in SAFE <-"),
    (
        "prefix-allowlist",
        "trust",
        TRUST + "  return program(command) in SAFE <-\ndef program(c):\n  return c.split()[0]",
    ),
    ("prefix-allowlist", "trust", TRUST + "  return re.match('(ls|cat) ', command) <-"),
    ("prefix-allowlist", "trust", TRUST + "  return any(re.search(p, command) for p in SAFE) <-"),
    (
        "prefix-allowlist",
        "trust",
        TRUST + "  return risk(command)\nSAFE_COMMANDS = ['ls']\ndef risk(command):\n"
        "  return command.split()[0] in SAFE_COMMANDS <-",
    ),
    ("prefix-allowlist", "trust", TRUST + "  return command.strip() in SAFE"),
    ("orphaned-tool-result", "compact", COMPACT + "  turns = messages\n  while len(turns) > 8:\n    turns.pop(0)"),
    (
        "orphaned-tool-result",
        "compact",
        COMPACT + "  turns = messages\n  while len(turns) > 8:\n    turns.pop(0) <-\nFIRST = Turn(role='system')",
    ),
    (
        "missing-timeout",
        "shell",
        SHELL + "  if command.endswith('&'):\n    return subprocess.Popen(command, shell=True).pid\n"
        "  if command:\n    p = subprocess.Popen(command, shell=True) <-\n    return p.stdout.read()",
    ),
    (
        "missing-timeout",
        "shell",
        SHELL + "  p = subprocess.Popen(command, shell=True) <-\n  for line in p.stdout:\n    print(line)\n"
        "  p.wait(timeout=9)",
    ),
    (
        "missing-timeout",
        "shell",
        SHELL
        + "  p = subprocess.Popen(command, shell=True)\n  threading.Timer(9, p.kill).start()\n  return p.stdout.read()",
    ),
    ("missing-timeout", "shell", SHELL + "  subprocess.Popen(command, shell=True)\n  subprocess.run(['date'])"),
    (
        "missing-timeout",
        "write",
        "def write(path):\n  line = ['git', '-C', path, 'diff']\n  return subprocess.run(line)",
    ),
    ("missing-timeout", "write", "def write(path):\n  return subprocess.run('git diff ' + path, shell=True) <-"),
    (
        "uncaught-tool-error",
        "dispatch",
        "def dispatch(call):\n  return run(call.function.name, call.function.arguments)\ndef run(name, raw):\n"
        "  given = json.loads(raw) <-\n"
        "  try:\n    return run_tool(name, given)\n  except Exception as error:\n    return str(error)",
    ),
    ("orphaned-tool-result", "compact", COMPACT + "  return messages[:1] + messages[-8:] <-"),
    ("orphaned-tool-result", "compact", COMPACT + "  while len(messages) > 8:\n    messages.pop(1) <-"),
    ("orphaned-tool-result", "compact", COMPACT + "  while len(messages) > 8:\n    forget(messages.pop(0).turn_id)"),
    ("orphaned-tool-result", "compact", COMPACT + "  del messages[1:-8] <-\n  return messages"),
    ("orphaned-tool-result", "compact", COMPACT + "  return [note(messages)] + messages[-2:]"),
    ("orphaned-tool-result", "compact", COMPACT + "  print(messages[-8:])\n  return messages"),
    (
        "orphaned-tool-result",
        "compact",
        COMPACT + "  kept = messages[-8:]\n  while kept[0]['role'] == 'tool':\n    kept.pop(0)\n  return kept",
    ),
    (
        "orphaned-tool-result",
        "compact",
        COMPACT + "  cut = max(i for i, m in enumerate(messages) if m['role'] == 'user')\n  return messages[cut:]",
    ),
    (
        "orphaned-tool-result",
        "compact",
        COMPACT + "  kept = []\n  for m in reversed(messages):\n    if size(kept) > 9:\n      break\n"
        "    kept.insert(0, m) <-\n  return kept",
    ),
    ("prefix-allowlist", "trust", TRUST + "  return command.startswith(SAFE) <-"),
    ("prefix-allowlist", "trust", TRUST + "  return command.split()[0] in SAFE <-"),
    ("prefix-allowlist", "trust", TRUST + "  return all(c.startswith(SAFE) for c in re.split(';|&&', command)) <-"),
    (
        "prefix-allowlist",
        "trust",
        TRUST + "  return not re.search(r'[;&|`$\\n]', command) and command.startswith(SAFE)",
    ),
    ("prefix-allowlist", "trust", TRUST + "  return not command.startswith(DANGEROUS)"),
    ("missing-timeout", "shell", SHELL + "  return subprocess.run(command, shell=True) <-"),
    ("missing-timeout", "shell", SHELL + "  return subprocess.Popen(command, shell=True).communicate() <-"),
    ("missing-timeout", "shell", SHELL + "  return subprocess.Popen(command, shell=True).communicate(timeout=9)"),
    ("missing-timeout", "shell", SHELL + "  return subprocess.Popen(command, shell=True).pid"),
    ("missing-timeout", "shell", SHELL + "  return subprocess.run(['git', 'status'])"),
    ("unanchored-path", "shell", SHELL + "  return subprocess.run(command, shell=True) <-"),
    ("unanchored-path", "shell", SHELL + "  os.chdir('x')\n  return subprocess.run(command, shell=True)"),
    ("unanchored-path", "write", "def write(path):\n  return subprocess.run(['bash', '-n', locate(path)])"),
    ("unconfined-tool", "write", "def write(path, text):\n  (WORKSPACE / path).write_text(text) <-"),
    (
        "unconfined-tool",
        "write",
        "def write(path):\n  (WORKSPACE / slug(path)).touch()\ndef slug(s):\n  return re.sub(r'\\W', '', s)",
    ),
    ("prefix-allowlist", "trust", TRUST + "  return 0\ndef is_allowed(command):\n  return command.startswith(SAFE)"),
    (
        "prefix-allowlist",
        "trust",
        TRUST + "  return policy(command) == 'allow'\ndef policy(command):\n"
        "  if any(fnmatch(command, each) for each in TABLE): <-\n    return 'allow'\n  return 'ask'",
    ),
    (
        "missing-timeout",
        "shell",
        SHELL
        + "  p = subprocess.Popen(command, shell=True) <-\n  while line := p.stdout.readline():\n    print(line)\n"
        "  p.wait(timeout=9)",
    ),
    (
        "prefix-allowlist",
        "trust",
        TRUST + "  return text_only(command)\ndef text_only(command):\n  return re.search(KEY, command)",
    ),
    (
        "prefix-allowlist",
        "trust",
        TRUST + "  return read_only(command)\ndef read_only(command):\n  return re.search(KEY, command) <-",
    ),
    ("unconfined-tool", "write", "def write(path, text):\n  (WORKSPACE / 'notes').write_text(text)"),
    (
        "uncaught-tool-error",
        "dispatch",
        "def dispatch(call):\n  given = json.loads(call.function.arguments) <-\n"
        "  try:\n    return run_tool(call.function.name, given)\n  except Exception as error:\n    return str(error)",
    ),
]


def harness(**parts):
    return "import json, os, re, subprocess\nfrom pathlib import Path\n" + "\n".join(
        map(textwrap.dedent, (SOUND | parts).values())
    )


@pytest.mark.parametrize(("rule", "part", "source"), CASES)
def test_one_change(check, rule, part, source):
    check(rule, harness(**{part: source}))


def test_the_sound_harness_has_none_of_them(lint):
    assert lint({"a.py": harness()}, select=[rule for rule, _, _ in CASES]).findings == ()


@pytest.mark.parametrize("handler", ["json.JSONDecodeError:\n    return 'bad'", "Exception:\n    print(1)\n    raise"])
def test_a_handler_that_lets_a_tools_exception_through(check, handler):
    run = "run_tool(call.function.name, json.loads(call.function.arguments))"
    source = harness(dispatch=f"def dispatch(call):\n  try:\n    return {run}\n  except {handler}")
    check("uncaught-tool-error", source.replace("= dispatch(call)", "= dispatch(call) <-"))


def test_results_that_go_back_as_text_cannot_be_orphaned(check):
    source = harness(compact=COMPACT + "  return messages[-8:]")
    check("orphaned-tool-result", source.replace('"role": "tool"', '"role": "user"'))


def test_unconfined_readers_share_one_finding(lint):
    tools = "def write(path):\n  return os.listdir(path)\ndef peek(path):\n  return open(path).read()"
    source = harness(write=tools).replace('"shell": shell', '"shell": shell, "peek": peek')
    (finding,) = lint({"a.py": source}, select="unconfined-tool").findings
    assert (finding.subject, finding.message.rpartition("; ")[2]) == ("tools peek write", "likewise 'write'")


def test_a_tools_exception_is_traced_to_the_loop(check):
    dispatch = "def dispatch(call):\n  return run_tool(call.function.name, call.function.arguments)"
    source = harness(dispatch=dispatch).replace("= dispatch(call)", "= dispatch(call) <-")
    (finding,) = check("uncaught-tool-error", source)
    assert [site.function for site in finding.evidence][1:] == ["run_tool", "dispatch"]


@pytest.mark.parametrize(
    ("part", "head", "work", "severity"),
    [
        ("save", SAVE, "Path('s.json').write_text(json.dumps(messages))", "warning"),
        ("write", "def write(path, text):\n", "locate(path).write_text(text)", "warning"),
        ("trust", TRUST, "return check_permission(command)", "warning"),
        ("compact", COMPACT, "print(messages)", "note"),
    ],
)
def test_a_swallowed_error_counts_by_what_it_hides(lint, part, head, work, severity):
    source = harness(**{part: f"{head}  try:\n    {work}\n  except Exception:\n    pass"})
    assert [finding.severity for finding in lint({"a.py": source}, select="swallowed-error").findings] == [severity]


def test_a_missing_encoding_counts_where_the_model_chooses_the_command(lint):
    run = "subprocess.run({}, capture_output=True, text=True)"
    source = harness(shell=f"{SHELL}  return {run.format('command')}\n{run.format('DATE')}")
    findings = lint({"a.py": source}, select="missing-encoding").findings
    assert [(f.severity, "DATE" in f.source) for f in findings] == [("warning", False), ("note", True)]


def test_a_check_of_a_store_says_nothing_of_the_workspace(check):
    source = harness(write="def write(path, text):\n  (WORKSPACE / path).write_text(text)")
    check("unconfined-tool", source.replace('"read": read', '"view_skill": read'))


def test_a_chosen_folder_may_go_by_another_name(check):
    source = harness(shell=SHELL + "  return subprocess.run(command, shell=True) <-")
    check("unanchored-path", source.replace("WORKSPACE", "BASE_DIR"))


def test_a_matcher_of_rules_may_rely_on_the_shell_tools_parser(check):
    rules = "import fnmatch\ndef wildcard_match(pattern, text):\n  return fnmatch.fnmatch(text, pattern) <-"
    source = harness(trust="import permissions\n" + TRUST + "  return permissions.wildcard_match(RULE, command)")
    check("prefix-allowlist", {"a.py": source, "permissions.py": rules})
    check("prefix-allowlist", {"a.py": "import bashlex\n" + source, "permissions.py": rules.removesuffix(" <-")})


def test_arguments_are_parsed_unguarded_in_a_loop_that_has_no_tools(check):
    source = """
        import json
        def chat(client, messages):
            reply = client.chat.completions.create(messages=messages, tools=[]).choices[0].message
            return [json.loads(call.function.arguments) for call in reply.tool_calls] <-
    """
    check("uncaught-tool-error", source)


def test_a_frameworks_loop_is_not_judged(check):
    source = """
        import subprocess
        from langchain.agents import create_agent
        def shell(arguments):
            return subprocess.run(arguments["command"], shell=True)
        class Registry:
            tools = {"shell": shell}
            def run_tool(self, name, arguments):
                return self.tools[name](arguments)
        create_agent("model", tools=adapt(Registry()))
    """
    check("uncaught-tool-error", source)


@pytest.mark.parametrize(
    "source",
    [
        COMPACT
        + "  added = [m for m in messages[start:] if m]\n  kept = earlier + added\n  return kept[-MAX_KEPT:] <-",
        COMPACT + "  return messages\ndef shorten_old(session):\n  while len(session.messages) > LIMIT:\n"
        "    session.messages.pop(0)",
        COMPACT + "  note(NODE)\n  return messages\ndef note(node):\n  node['history'] = node['history'][-LIMIT:]",
    ],
    ids=["points at the cut that bounds it", "nothing calls it", "another history"],
)
def test_lossy_context(check, source):
    check("lossy-context", harness(compact=source))


TURNS = """
    import json, subprocess
    def shell(command):
        return subprocess.run(command, shell=True)
    TOOLS = {{"shell": shell}}
    class Chat:
        def compact(self):
            self.messages = self.messages[-8:]{mark}
        def ask(self, client, text):
            self.compact()
            messages = {start}
            while True:
                reply = client.chat.completions.create(messages=messages, tools=[]).choices[0].message
                for call in reply.tool_calls:
                    result = TOOLS[call.function.name](**json.loads(call.function.arguments))
                    messages.append({{"role": "tool", "tool_call_id": call.id, "content": result}})
            {end}
    Chat().ask(CLIENT, input())
"""


@pytest.mark.parametrize(
    ("start", "end", "mark"),
    [
        ("[*self.messages, text]", "self.messages.append(reply.content)", ""),
        ("[*self.messages, text]", "self.messages = messages[1:]", " <-"),
        ("[*self.messages, text]", "self.messages.extend(messages)", " <-"),
        ("self.messages", "pass", " <-"),
    ],
)
def test_results_that_end_with_their_turn_cannot_be_orphaned(check, start, end, mark):
    check("orphaned-tool-result", TURNS.format(start=start, end=end, mark=mark))


def test_a_parse_error_under_another_name(check):
    parse = "def parse(call):\n  try:\n    return json.loads(call.function.arguments){}\n"
    parse += "  except ValueError as error:\n    raise BadCall() from error\n"
    guarded = "  try:\n    return run_tool(call.function.name, {})\n  except Exception as e:\n    return str(e)"
    check(
        "uncaught-tool-error",
        harness(dispatch=parse.format("") + "def dispatch(call):\n" + guarded.format("parse(call)")),
    )
    early = "def dispatch(call):\n  given = parse(call)\n" + guarded.format("given")
    check("uncaught-tool-error", harness(dispatch=parse.format(" <-") + early))


@pytest.mark.parametrize(
    ("part", "source", "severity"),
    [
        ("write", "def write(path, text):\n  locate(path).write_text(json.dumps(text))", "note"),
        ("write", "def write(path, text):\n  locate(path).write_text(text)\n  return json.dumps(path)", "warning"),
        ("compact", COMPACT + "  return [{'role': 'user', 'content': Path('a').read_text()}, *messages]", "warning"),
        ("compact", COMPACT + "  print(Path('a').read_text())\n  return messages", "note"),
        ("save", SAVE + "  with open('a', 'w') as f:\n    f.write(str(messages))", "warning"),
        ("save", SAVE + "  with open('a', 'w') as f:\n    f.write(str(VERSION))", "note"),
    ],
)
def test_a_missing_encoding_counts_where_the_text_is_the_conversations(lint, part, source, severity):
    findings = lint({"a.py": harness(**{part: source})}, select="missing-encoding").findings
    assert [finding.severity for finding in findings] == [severity]


@pytest.mark.parametrize(
    "body",
    [
        "  locate(path).write_text(text)\n  try:\n    subprocess.run(['black', path])\n  except Exception:\n    pass",
        "  try:\n    work()\n  except KeyboardInterrupt:\n"
        "    try:\n      save_session([])\n    except Exception:\n      pass",
    ],
    ids=["an extra after the work", "a last attempt"],
)
def test_a_swallowed_error_beside_the_work_is_a_note(lint, body):
    source = harness(write=f"def write(path, text):\n{body}")
    assert [finding.severity for finding in lint({"a.py": source}, select="swallowed-error").findings] == ["note"]


def test_of_two_saves_the_sessions_is_reported(check):
    summary = "def save_summary(messages):\n  Path('n').write_text(json.dumps(messages[0]))\n"
    check("non-atomic-write", harness(save=summary + SAVE + "  Path('s').write_text(json.dumps(messages)) <-"))


@pytest.mark.parametrize(("work", "severity"), [("open(path).read()", "note"), ("os.remove(path)", "warning")])
def test_a_check_that_decides_whether_to_ask_leaves_readers_free(lint, work, severity):
    permissions = """
        from pathlib import Path
        def is_allowed(name, arguments):
            if name == "write" and not Path(arguments["path"]).resolve().is_relative_to(Path.cwd()):
                return input("Allow? ") == "y"
            return True
    """
    main = f"""
        import json, os
        from permissions import is_allowed
        def write(path, text):
            open(path, "w").write(text)
        def other(path):
            return {work}
        TOOLS = dict(write=write, other=other)
        def main(client, messages):
            for call in client.chat.completions.create(messages=messages, tools=[]).choices[0].message.tool_calls:
                arguments = json.loads(call.function.arguments)
                if is_allowed(call.function.name, arguments):
                    TOOLS[call.function.name](**arguments)
    """
    findings = lint({"main.py": main, "permissions.py": permissions}, select="unconfined-tool").findings
    assert [finding.severity for finding in findings] == [severity]


def test_results_gathered_into_one_message_stay_in_the_history(check):
    source = TURNS.format(start="self.messages", end="    messages.append({'content': results})", mark=" <-")
    source = source.replace("for call in", "results = []\n                for call in")
    check("orphaned-tool-result", source.replace('messages.append({"role"', 'results.append({"role"'))


def test_a_handler_around_a_second_attempt_does_not_guard_the_first(check):
    run = "run_tool(call.function.name, call.function.arguments)"
    again = f"    try:\n      return {run}\n    except Exception as error:\n      return str(error)"
    source = harness(dispatch=f"def dispatch(call):\n  try:\n    return {run}\n  except Pending:\n{again}")
    check("uncaught-tool-error", source.replace("= dispatch(call)", "= dispatch(call) <-"))


@pytest.mark.parametrize(("caught", "mark"), [("Exception", ""), ("KeyError", " <-")])
def test_each_branch_may_have_a_handler_of_its_own_after_bookkeeping(check, caught, mark):
    source = f"""
        import os, tools
        def main(client, messages):
            for call in client.chat.completions.create(messages=messages, tools=[]).choices[0].message.tool_calls:
                run(call.function.name, call.function.arguments){mark}
        def run(name, path):
            if name == "read":
                os.mkdir("log")
                try:
                    return tools.read(path)
                except {caught} as error:
                    return error
            elif name == "drop":
                try:
                    return tools.drop(path)
                except Exception as error:
                    return error
    """
    tools = "import os\ndef read(path):\n  return open(path).read()\ndef drop(path):\n  os.remove(path)"
    check("uncaught-tool-error", {"a.py": source, "tools.py": tools})


def test_a_tool_that_changes_the_workspace_need_not_stay_in_it(check):
    source = harness(write="def write(path):\n  Path(path).mkdir()")
    check("unconfined-tool", source.replace('"write": write', '"new_workspace": write'))
    check("unconfined-tool", source.replace("mkdir()", "mkdir() <-"))


@pytest.mark.parametrize(("errors", "severity"), [("", "warning"), (", errors='replace'", "note")])
def test_a_commands_output_may_be_read_leniently(lint, errors, severity):
    source = harness(shell=f"{SHELL}  return subprocess.run(command, capture_output=True, text=True{errors})")
    assert [f.severity for f in lint({"a.py": source}, select="missing-encoding").findings] == [severity]


@pytest.mark.parametrize(("part", "severity"), [("content", "note"), ("tool_calls", "warning")])
def test_a_plain_chat_may_forget(lint, part, severity):
    source = f"""
        def main(client, messages):
            while True:
                messages = messages[-MAX_KEPT:]
                for part in client.chat.completions.create(messages=messages).choices[0].message.{part}:
                    messages.append(part)
        main(CLIENT, [])
    """
    assert [finding.severity for finding in lint({"a.py": source}, select="lossy-context").findings] == [severity]


@pytest.mark.parametrize(
    ("helper", "test", "mark"),
    [
        ("is_trusted", "command.startswith(TRUSTED + os.sep)", ""),
        ("is_trusted", "command.startswith(TRUSTED)", " <-"),
        ("render_safe", "command.startswith(SAFE)", ""),
        ("pattern_matches", "RULE.search(command)", ""),
        ("pattern_matches", "RULE.match(command)", " <-"),
    ],
)
def test_other_tests_of_a_start_are_no_allowlist(check, helper, test, mark):
    files = {
        "a.py": harness(trust=f"import permissions\n{TRUST}  return permissions.{helper}(command)"),
        "permissions.py": f"import os\ndef {helper}(command):\n  return {test}{mark}",
    }
    check("prefix-allowlist", files)


@pytest.mark.parametrize(("kind", "severity"), [("FileLock", "note"), ("Writer", "warning")])
def test_a_lock_that_cannot_be_taken_is_not_the_tools_work(lint, kind, severity):
    helper = (
        f"class {kind}:\n  def take(self, path):\n    try:\n      open(path, 'w')\n    except Exception:\n      pass"
    )
    source = harness(write=f"{helper}\ndef write(path):\n  {kind}().take(path)")
    assert [finding.severity for finding in lint({"a.py": source}, select="swallowed-error").findings] == [severity]


@pytest.mark.parametrize(("end", "mark"), [("pass", ""), ("self.messages.extend(messages)", " <-")])
def test_results_may_be_added_by_a_helper(check, end, mark):
    result = '{"role": "tool", "tool_call_id": call.id, "content": result}'
    source = TURNS.format(start="[*self.messages, text]", end=end, mark=mark)
    source = source.replace(f"messages.append({result})", "messages = add_result(messages, call, result)")
    helper = (
        f"    def add_result(messages, call, result):\n        messages.append({result})\n        return messages\n"
    )
    check("orphaned-tool-result", source + helper)


@pytest.mark.parametrize(("holder", "mark"), [("pending_messages", ""), ("messages", " <-")])
def test_a_queue_is_no_history(check, holder, mark):
    source = f"{COMPACT}  STATE.{holder}.pop(0){mark}\n  return messages"
    check("orphaned-tool-result", harness(compact=source))


@pytest.mark.parametrize(("test", "mark"), [("each.id == STATE.summary_id", ""), ("each.size > LIMIT", " <-")])
def test_the_history_may_start_at_a_summary(check, test, mark):
    search = f"  start = 0\n  for at, each in enumerate(messages):\n    if {test}:\n      start = at\n"
    check("orphaned-tool-result", harness(compact=f"{COMPACT}{search}  return messages[start:]{mark}"))


@pytest.mark.parametrize(("text", "mark"), [("Summarize our talk", ""), ("Dropping old turns", " <-")])
def test_a_summary_may_be_asked_for_as_an_ordinary_turn(check, text, mark):
    check("lossy-context", harness(compact=f"{COMPACT}  submit({text!r})\n  return messages[-LIMIT:]{mark}"))


@pytest.mark.parametrize(
    ("comment", "severity"),
    [("# Only a label.", "note"), ("# noqa: S110 - only a label", "note"), ("# noqa: S110", "warning")],
)
def test_a_comment_excuses_a_swallowed_write(lint, comment, severity):
    save = f"{SAVE}  try:\n    Path('s').write_text(NAME)\n  except Exception:\n    pass  {comment}"
    assert [f.severity for f in lint({"a.py": harness(save=save)}, select="swallowed-error").findings] == [severity]


def test_a_file_is_judged_by_the_writes_within_its_block(lint):
    save = SAVE + "".join(f"  with open('a', 'w') as f:\n    f.write(str({text}))\n" for text in ("messages", "V"))
    findings = lint({"a.py": harness(save=save)}, select="missing-encoding").findings
    assert [finding.severity for finding in findings] == ["warning", "note"]


@pytest.mark.parametrize(("outside", "count"), [("print('outside')\n      continue", 0), ("print(name)", 1)])
def test_a_tool_may_make_a_check_of_its_own(lint, outside, count):
    write = "def write(paths):\n  kept = []\n  for name in paths:\n    path = os.path.realpath(name)\n"
    write += f"    if not path.startswith(ROOT_DIR):\n      {outside}\n    kept.append(path)\n"
    write += "  return [open(each).read() for each in kept]"
    assert len(lint({"a.py": harness(write=write)}, select="unconfined-tool").findings) == count


@pytest.mark.parametrize(("first", "count"), [("if not confirm(path): return", 0), ("pass", 1)])
def test_a_tool_that_always_asks_is_stricter_than_one_that_asks_outside(lint, first, count):
    source = f"""
        import json
        from pathlib import Path
        def confirm(path):
            return input("Allow? ") == "y"
        def read(path):
            if not Path(path).resolve().is_relative_to(Path.cwd()):
                if not confirm(path):
                    raise PermissionError(path)
            return open(path).read()
        def write(path, text):
            {first}
            open(path, "w").write(text)
        TOOLS = dict(read=read, write=write)
        def main(client, messages):
            for call in client.chat.completions.create(messages=messages, tools=[]).choices[0].message.tool_calls:
                TOOLS[call.function.name](**json.loads(call.function.arguments))
    """
    assert len(lint({"a.py": source}, select="unconfined-tool").findings) == count


@pytest.mark.parametrize(
    ("start", "mark"), [("'tmux', 'send-keys'", ""), ("'tmux', 'new-session'", ""), ("'bash', '-c'", " <-")]
)
def test_keys_sent_to_another_terminal_are_not_awaited(check, start, mark):
    check("missing-timeout", harness(shell=f"{SHELL}  return subprocess.run([{start}, command]){mark}"))


@pytest.mark.parametrize(("test", "count"), [("context.is_within_workspace(path)", 0), ("path.strip()", 1)])
def test_a_tool_may_validate_its_path_in_an_earlier_step(lint, test, count):
    tool = f"def validate(context, path):\n  return {test}\ndef write(path, text):\n  open(path, 'w').write(text)"
    files = {"a.py": harness(write="from writing import write"), "writing.py": tool}
    assert len(lint(files, select="unconfined-tool").findings) == count


@pytest.mark.parametrize(("name", "severity"), [("save_session", "warning"), ("session_label", "note")])
def test_a_swallowed_write_is_a_save_only_in_a_function_that_saves(lint, name, severity):
    source = f"def {name}(path, text):\n  try:\n    path.write_text(text)\n  except Exception:\n    pass"
    assert [finding.severity for finding in lint({"a.py": source}, select="swallowed-error").findings] == [severity]


@pytest.mark.parametrize(
    ("within", "between", "severity"), [("trim(messages)", "", "warning"), ("", "trim(messages)", "note")]
)
def test_only_a_cut_within_the_loop_can_lose_the_task(lint, within, between, severity):
    source = f"""
        def trim(messages):
            while len(messages) > MAX_KEPT:
                messages.pop(0)
        def turn(client, messages):
            while True:
                {within}
                for call in client.chat.completions.create(messages=messages).choices[0].message.tool_calls:
                    messages.append(call)
        def main(messages):
            turn(CLIENT, messages)
            {between}
        main([])
    """
    assert [finding.severity for finding in lint({"a.py": source}, select="lossy-context").findings] == [severity]


@pytest.mark.parametrize(("caller", "mark"), [("should_reject", ""), ("approve", " <-")])
def test_a_prefix_that_refuses_a_command_allows_nothing(check, caller, mark):
    source = f"""
        def is_read_only(command):
            return command.startswith(READ_ONLY){mark}
        def {caller}(command):
            return is_read_only(command)
        {caller}(input())
    """
    check("prefix-allowlist", source)


@pytest.mark.parametrize(("saver", "severity"), [("save_messages", "warning"), ("save_message", "note")])
def test_a_record_of_one_message_may_be_best_effort(lint, saver, severity):
    source = f"def show(text):\n  try:\n    {saver}(text)\n  except Exception:\n    pass"
    assert [finding.severity for finding in lint({"a.py": source}, select="swallowed-error").findings] == [severity]
