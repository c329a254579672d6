import pytest

PERMISSIONS = {
    "mode": """
        def check(self, tool):
            if self.mode == "plan" and tool.writes:
                return False
            return True""",
    "mode under any name": """
        def _fine(state, path):
            if state.approval_mode == "yolo":
                return True
            return ask(path) in ("y", "a")""",
    "first rule that fits": """
        def ruling(allow, deny, request):
            for outcome, globs in ((NO, deny), (YES, allow)):
                if any(fnmatch(request.name, glob) for glob in globs):
                    return outcome""",
    "verdicts in other words": """
        def weigh(self, request):
            if request.level > self.ceiling:
                return Outcome.DENY
            return Outcome.ALLOW""",
    "table of modes": """
        def permission_for(mode, tool):
            return POLICY[mode].get(tool.kind, "ask")""",
    "reply": """
        def ok(name):
            return input(f"Allow {name}? [y/N] ").strip().lower().startswith("y")""",
    "reply in the tool": """
        def bash(command):
            if input(f"Run {command}? ") != "y":
                return "declined"
            return os.system(command)""",
    "raises": """
        def enforce(self, name):
            if name in self.denied_tools:
                raise PermissionError(name)""",
    "deny rule in a dispatcher": """
        def dispatch(self, name, args):
            if any(fnmatch(name, rule) for rule in self.deny):
                return {"error": f"{name} is denied"}
            return self.tools[name](args)""",
    "dangerous commands": """
        def is_dangerous(command):
            return any(re.search(pattern, command) for pattern in DANGEROUS_PATTERNS)""",
    "confirms for an action that no known tool makes": """
        def step(self, action):
            if self.state.confirmation_mode and action.runnable:
                action.confirmation_state = Status.AWAITING_CONFIRMATION
            self.stream.add(action)""",
    "sandbox": 'def wrap(argv):\n    return ["bwrap", "--unshare-net", *argv]',
}
NOT_PERMISSIONS = {
    "setting": "def set_mode(self, mode):\n    if mode == 'plan':\n        return 'Plan mode: edits are denied'",
    "label": "def badge(self):\n    if self.yolo:\n        return 'auto'\n    return 'manual'",
    "use": "def write(self, p):\n    if not self.gate.authorize('write', p):\n        return 'denied'\n    save(p)",
    "API key": "def authorize(request):\n    if request.headers['key'] != KEY:\n        return False\n    return True",
    "file mode": "def protect(path, mode):\n    if mode == 0o600:\n        os.chmod(path, mode)\n    return True",
    "another question": "def upgrade():\n    if input('Update now? ') == 'y':\n        install()",
}
PATHS = {
    "anchor": "def where(s, p):\n    return p if os.path.isabs(p) else os.path.join(s.cwd, p)",
    "join and resolve": "def locate(self, name):\n    return (self.root / name).resolve()",
    "argument": "def write(args, ctx):\n    (ctx.cwd / args['path']).write_text(args['content'])",
    "expand": "def read(path):\n    return open(os.path.expanduser(path)).read()",
    "parents": "def check(root, t):\n    if root not in t.parents:\n        raise Escape(t)",
    "common path": "def inside(a, b):\n    return os.path.commonpath([a, b]) == a",
    "prefix": "def guard(p):\n    if not os.path.realpath(p).startswith(ROOT):\n        raise ValueError(p)",
    "attempt": "def has(r, p):\n    try:\n        p.relative_to(r)\n    except ValueError:\n        return False",
}
NOT_PATHS = {
    "own folder": "def data():\n    return Path(__file__).resolve().parent / 'data'",
    "settings folder": "def config_path():\n    return Path('~/.agent').expanduser() / 'config.json'",
    "from the environment": "def home_path():\n    return Path(os.environ['AGENT_HOME']).expanduser().resolve()",
    "made-up name": "def session_path(self, name):\n    return self.root / f'{name}.json'",
    "shown": "def tidy(r, p):\n    try:\n        return p.relative_to(r)\n    except ValueError:\n        return p",
    "passed a fixed folder": "def tidy(p):\n    return p.expanduser().resolve()\ntidy(Path(__file__).parent)",
    "a future": "def answer(request, path):\n    request.resolve(path)",
}
ERRORS = {
    "retry": """
        def ask(client):
            for attempt in range(3):
                try:
                    return client.complete()
                except OSError:
                    time.sleep(2**attempt)""",
    "retry by other names": """
        def ask(client):
            for pause in (1, 2, 4):
                try:
                    return client.complete()
                except OSError:
                    time.sleep(pause)""",
    "retry by status": """
        def ask(client):
            for attempt in range(3):
                reply = client.post(URL)
                if reply.status_code != 429:
                    return reply
                time.sleep(2**attempt)""",
    "hierarchy": "class Fault(Exception): ...\nclass ToolFault(Fault): ...\nclass ModelFault(Fault): ...",
    "transient": "def is_retryable(error):\n    return error.status in (429, 503)",
    "dispatch": """
        def step(name, args):
            try:
                return HANDLERS[name](**args)
            except Exception as error:
                return f"error: {error}"
        """,
}
NOT_ERRORS = {
    "small handler": "def load(p):\n    try:\n        return json.load(p)\n    except ValueError:\n        return {}",
    "one private type": "class _Stop(Exception): ...",
    "polling": "def watch():\n    while True:\n        poll()\n        time.sleep(1)",
}
NOT_CONTEXT = {
    "token display": "def meter(tokens, limit):\n    print('full' if tokens > limit else tokens)",
    "context manager": "@contextmanager\ndef context(limit):\n    yield limit",
}

OTHER_LANGUAGES = [
    ("paths", "a.ts", "function locate(root: string, p: string) { return path.resolve(root, p); }"),
    ("paths", "a.ts", "function at(p: string) { return path.isAbsolute(p) ? p : path.join(process.cwd(), p); }"),
    ("paths", "a.ts", "function at(p: string) { return p.startsWith('~') ? os.homedir() + p.slice(1) : p; }"),
    ("paths", "tools.ts", "export function execute(args) { return readFile(resolve(cwd, args.path)); }"),
    ("paths", "a.go", 'func At(p string) string { if strings.HasPrefix(p, "~/") { h, _ := os.UserHomeDir(); '
     "return h + p[1:] }; return p }"),
    ("paths", "a.js", "function ok(r, p) { const rel = path.relative(r, p); return !rel.startsWith('..'); }"),
    ("paths", "a.go", "func At(d, p string) string { if filepath.IsAbs(p) { return p }; return filepath.Join(d, p) }"),
    ("paths", "a.go", 'func Ok(r, p string) bool { s, _ := filepath.Rel(r, p); return !strings.HasPrefix(s, "..") }'),
    ("paths", "a.rs", "fn ok(root: &Path, p: &Path) -> Result<bool> { Ok(p.canonicalize()?.starts_with(root)) }"),
    ("paths", "a.rs", "fn at(cwd: &Path, p: PathBuf) -> PathBuf { if p.is_absolute() { p } else { cwd.join(p) } }"),
    ("permissions", "a.ts", "function check(t) { if (mode === ApprovalMode.YOLO) { return 'allow'; } return 'ask'; }"),
    ("permissions", "a.go", "func (s *S) Request(tool string) bool { if s.yolo { return true }; return <-s.reply }"),
    ("permissions", "a.rs", "fn judge(t: &Tool) -> Verdict { if t.safe { Verdict::Allow } else { Verdict::Ask } }"),
    ("errors", "a.ts", "async function f() { for (let attempt = 0; attempt < 3; attempt++) "
     "{ try { return await send(); } catch (e) { await sleep(99); } } }"),
    ("errors", "a.js", "function step(tool, a) { return tool.execute(a).catch((e) => ({ error: e.message })); }"),
    ("errors", "a.go", "func F() { for attempt := 0; attempt < 3; attempt++ {\n"
     "err := send()\nif err != nil { time.Sleep(9); continue }\nreturn } }"),
    ("errors", "a.rs", "fn f() { for attempt in 0..3 { match send() { Ok(r) => return r, Err(e) => sleep(9) } } }"),
    ("errors", "error.rs", "pub enum AgentError { Timeout, Denied }"),
    ("context", "a.ts", "class A { add(m) { this.messages.push(m); this.messages = this.messages.slice(-40); } }"),
    ("context", "a.js", "function add(messages) { while (messages.length > MAX) { messages.shift(); } }"),
    ("context", "a.go", "func (a *A) Add() { if len(a.messages) > max { a.messages = a.messages[cut:] } }"),
    ("context", "a.rs", "impl A { fn add(&mut self) { while self.turns.len() > MAX { self.turns.remove(0); } } }"),
]  # fmt: skip


def cases(**tables):
    return [pytest.param(c, text, id=f"{c}: {name}") for c, table in tables.items() for name, text in table.items()]


@pytest.mark.parametrize(("concern", "source"), cases(permissions=PERMISSIONS, paths=PATHS, errors=ERRORS))
def test_does_the_work(scan, concern, source):
    assert scan({"unit.py": source}).concerns[concern].modules == ("unit.py",)


@pytest.mark.parametrize(
    ("concern", "source"), cases(permissions=NOT_PERMISSIONS, paths=NOT_PATHS, errors=NOT_ERRORS, context=NOT_CONTEXT)
)
def test_false_lead(scan, concern, source):
    assert scan({"unit.py": source}).concerns[concern].modules == ()


@pytest.mark.parametrize(("concern", "path", "source"), OTHER_LANGUAGES)
def test_idioms_of_other_languages(scan, concern, path, source):
    opening = "package a\n" if path.endswith(".go") else ""
    assert scan({path: opening + source + "\n"}).concerns[concern].modules == (path,)
