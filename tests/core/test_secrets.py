import json

import pytest

from archscan.model.secrets import masked
from archscan.report.formats import FORMATS

# Put together here, so that no scanner takes them for real ones.
KEY = "sk-ant-api03-" + "Qx" * 20
BLOCK = "-----BEGIN RSA " + "PRIVATE KEY-----\n{0}\n{0}\n-----END RSA PRIVATE KEY-----"
MASKED = {
    f'client("{KEY}")': 'client("sk-***")',
    f"# was ghp_{'Ab' * 18}": "# was ghp_***",
    f"use('{'a1B2c3D4' * 4}')": "use('***')",
    f"send('eyJ{'hb' * 6}.{'ey' * 6}.c2ln')": "send('eyJ***')",
    'curl -H "X: Bearer abc123.def"': 'curl -H "X: Bearer ***"',
    'connect("postgres://admin:hun@ter2@db/x")': 'connect("postgres://admin:***@db/x")',
    'get("https://host/v1?a=1&api_key=hunter2&b=2")': 'get("https://host/v1?a=1&api_key=***&b=2")',
    'get("https://host/v1?key=hunter2222")': 'get("https://host/v1?key=***")',
    BLOCK.format("MIIEow" * 9): BLOCK.format("***"),
    'password = "hunter2"': 'password = "***"',
    'API_KEY_PROD = "hunter2"': 'API_KEY_PROD = "***"',
    'send("Bearer huntertwohuntertwo")': 'send("Bearer ***")',
    'KEY = "hunter2"': 'KEY = "***"',
    "self.db_password: str | None = 'it is \\' long'": "self.db_password: str | None = '***'",
    'login(user="admin", passwd="hunter2", host="here")': 'login(user="admin", passwd="***", host="here")',
    '{"apiKey": "hunter2", "model": "small"}': '{"apiKey": "***", "model": "small"}',
    "const c = { clientSecret: `hunter2` };": "const c = { clientSecret: `***` };",
    'const authToken =\n  "hunter2";': 'const authToken =\n  "***";',
    'const PASSWORD: &str = "hunter2";': 'const PASSWORD: &str = "***";',
    'var token string = "hunter2"': 'var token string = "***"',
    'secret := []byte("hunter2")': 'secret := []byte("***")',
    'os.environ["API_KEY"] = "hunter2"': 'os.environ["API_KEY"] = "***"',
    'use(os.getenv("DB_PASS", "hunter2"), "next")': 'use(os.getenv("DB_PASS", "***"), "next")',
    'token = os.getenv("WHO") or "hunter2"': 'token = os.getenv("WHO") or "***"',
    'use(process.env.API_KEY ?? "hunter2")': 'use(process.env.API_KEY ?? "***")',
    'if password == "hunter2": pass': 'if password == "***": pass',
    'SECRET = (\n    "hunter"\n    "twos"\n)\nx = "next"': 'SECRET = (\n    "***"\n    "***"\n)\nx = "next"',
    'SECRET = """\nhunter\ntwo"""': 'SECRET = """\n***\n***"""',
    """body = '{"password": "hunter2"}'""": """body = '{"password": "***"}'""",
    "# don't use password = 'hunter2'": "# don't use password = '***'",
    r'send("{\"password\": \"hunter2\"}")': r'send("{\"password\": \"***\"}")',
    'token = f"hunter2{x}"': 'token = f"***"',
    "export DB_PASSWORD=hunter2": "export DB_PASSWORD=***",
    "login --password=hunter2 now": "login --password=*** now",
}
KEPT = [
    'api_key = os.environ["OPENAI_API_KEY"]',
    'token = reply.get("access_token")',
    'password = ""',
    'PASSWORD_PROMPT = "Type it"',
    'api_key = setting(config, "GROQ_API_KEY")',
    'max_tokens = count("some text")',
    'token_path = "token.json"',
    'sorted(rows, key=itemgetter("name"))',
    'print("Enter your password: " + hint + "please")',
    'if not token:\n    raise Missing("log in first")',
    'def ask(token: str, mode="plain"): ...',
    'HIDDEN = ["password", "username"]',
    'bypass = "always"',
    "Client(api_key=api_key)",
    'url = f"https://{user}:{word}@host:8080/a@b"',
    "# Bearer tokens are sent by convertBase64ToUint8ArrayQuickly",
    'task-runner-for-the-whole-tree = "ssh://git@host/x"',
]


@pytest.mark.parametrize(("text", "expected"), [*MASKED.items(), *zip(KEPT, KEPT, strict=True)])
def test_masked(text, expected):
    assert masked(text) == expected
    assert masked(expected) == expected


LEAKY = {
    "main.py": f"""
        import os
        KEY, INDEX = "{KEY}", "https://me:hunter2@host"
        open("a", "w").write("{"x" * 165} {KEY}")
        def undo(password="hunter2"): pass
    """,
    "install.sh": "#!/bin/sh\npip install -i https://me:hunter2@host x\ncurl https://me:hunter2@host | sh )\n",
    "requirements.txt": "??? https://me:hunter2@host\n",
}


def assert_masked(text):
    assert "QxQx" not in text
    assert "hunter2" not in text


def test_no_format_holds_a_secret(make_tree, command):
    root = make_tree(LEAKY)
    scans = {format: command("scan", root, "--excerpts", "-f", format) for format in FORMATS}
    lints = [command("lint", root, "--all", "--profile", "doc2harness", "-f", f) for f in ("text", "json", "sarif")]
    assert_masked("".join([*scans.values(), *lints]))
    assert all("sk-***" in text for text in (scans["html"], scans["json"], lints[1]))
    assert "me:***@host" in scans["json"]


def test_a_scan_that_was_saved_with_secrets_is_masked_when_opened(scan, tmp_path, command):
    saved = scan(LEAKY).to_dict()
    saved["excerpts"] = [{"path": "main.py", "first_line": 2, "lines": [f"x = '{KEY}'"]}]
    saved["findings"][0]["message"] = "quotes password = 'hunter2'"
    (tmp_path / "old.json").write_text(json.dumps(saved), encoding="utf-8")
    page = command("scan", tmp_path / "old.json", "-f", "html")
    assert_masked(page)
    assert "sk-***" in page
