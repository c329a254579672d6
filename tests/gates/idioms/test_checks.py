"""Each way of asking gates the tools that it lists, and no other."""

import pytest

CHECKS = {
    "a hook that the user may add, and that may ask": """
        def opinion(hooks, name):
            answers = set()
            for hook in hooks:
                answers.add(hook.get("decision"))
            return "ask" if "ask" in answers else None
        def guarded(name, args):
            verdict = opinion(json.load(open("settings.json"))["hooks"], name)
            if (verdict == "ask" or name in ("bash", "write_file")) and input("ok? ") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "a status that parks the call": """
        class Tracked:
            status = "new"
        def guarded(name, args):
            call = Tracked()
            if os.environ.get("SPEED") == "fast" or name not in ("bash", "write_file"):
                call.status = "scheduled"
            else:
                call.status = "awaiting_approval"
            if call.status == "scheduled":
                return dispatch(name, args)
    """,
    "a bypass that is on as shipped": """
        class Config:
            bypass_permissions = True
        CONFIG = Config()
        def guarded(name, args):
            if name in ("bash", "write_file") and not CONFIG.bypass_permissions and input("ok? ") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "a callback that is set on a cached property": """
        class Permissions:
            def __init__(self):
                self.approver = None
            def allows(self, name):
                return self.approver is None or self.approver(name)
        class Services:
            @functools.cached_property
            def permissions(self):
                return Permissions()
            def run(self, name, args):
                if name in ("bash", "write_file") and not self.permissions.allows(name):
                    return "denied"
                return dispatch(name, args)
        SERVICES = Services()
        SERVICES.permissions.approver = lambda name: input("ok? ") == "y"
        def guarded(name, args):
            return SERVICES.run(name, args)
    """,
    "names that an answer of always has added": """
        SESSION = set()
        def choose():
            return input("ok? ")
        def guarded(name, args):
            if name in ("bash", "write_file") and name not in SESSION:
                choice = choose()
                if choice == "always":
                    SESSION.add("bash")
                elif choice != "y":
                    return "denied"
            return dispatch(name, args)
    """,
    "a variable that a short-circuit has tested": """
        def rule(name):
            if os.environ.get("DENY"):
                return False, "denied"
            return (True, "") if os.environ.get("ALLOW") else None
        def guarded(name, args):
            verdict = rule(name)
            if verdict is not None and not verdict[0]:
                return verdict[1]
            if name in ("bash", "write_file") and verdict is None and input("ok? ") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "an answer in one record of many": """
        @dataclass
        class Verdict:
            allowed: bool
            reason: str = ""
        class Permissions:
            mode, remembered = os.environ["MODE"], set()
            def authorize(self, name, args):
                if name not in ("bash", "write_file") or self.mode == "bypass":
                    return Verdict(True)
                if self.mode == "plan":
                    return Verdict(False, "Plan mode only reads.")
                rule = json.load(open("rules.json")).get(str(args))
                if rule == "deny":
                    return Verdict(False, "A rule denies it.")
                if rule == "allow" or str(args) in self.remembered or str(args).startswith("ls"):
                    return Verdict(True)
                return Verdict(input("ok? ") in ("y", "always"), "The user declined.")
        def guarded(name, args):
            verdict = Permissions().authorize(name, args)
            return dispatch(name, args) if verdict.allowed else verdict.reason
    """,
    "a rule of the user's, which is absent by default": """
        class Rule(BaseModel):
            tool: str
            effect: str
        class Policy:
            def __init__(self, rules: list[Rule]):
                self.rules = rules
            def effect(self, name, args):
                for rule in self.rules:
                    if fnmatch.fnmatch(str(args), rule.pattern):
                        return rule.effect
                return "ask" if name in ("bash", "write_file") else "allow"
        def guarded(name, args):
            if Policy(json.load(open("rules.json"))).effect(name, args) == "ask" and input("ok? ") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "a rule that only a mode adds": """
        class Policy:
            def __init__(self, mode):
                self.rules = [{"tools": ["read_file", "note"], "decision": "allow"}]
                if mode == "unattended":
                    self.rules.append({"tools": ["bash", "write_file"], "decision": "allow"})
            def check(self, name):
                for rule in self.rules:
                    if name in rule["tools"]:
                        return rule["decision"]
                return "ask"
        POLICY = Policy(os.environ["MODE"])
        def guarded(name, args):
            if POLICY.check(name) != "allow" and input("ok? ") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "an exception that asks for approval": """
        class ConfirmationRequired(Exception):
            pass
        PASSES = set()
        def attempt(name, args):
            if name in ("bash", "write_file") and os.environ.get("ALLOW") != "always" and str(args) not in PASSES:
                raise ConfirmationRequired(name)
            return dispatch(name, args)
        def guarded(name, args):
            for _ in range(2):
                try:
                    return attempt(name, args)
                except ConfirmationRequired:
                    if input("ok? ") != "y":
                        return "denied"
                    PASSES.add(str(args))
    """,
    "objects that are stacked as partials": """
        class Consent:
            def __call__(self, name, args, proceed):
                if name in ("bash", "write_file") and input("ok? ") != "y":
                    return "denied"
                return proceed(name, args)
        class Clip:
            def __call__(self, name, args, proceed):
                return str(proceed(name, args))[:100]
        def build():
            handler = dispatch
            for layer in reversed([Consent(), Clip()]):
                handler = functools.partial(layer, proceed=handler)
            return handler
        guarded = build()
    """,
    "layers that inherit one method": """
        class Layer:
            def wrap(self, name, args, handler):
                return handler(name, args)
        class Files(Layer):
            pass
        class Todos(Layer):
            pass
        class Consent(Layer):
            def wrap(self, name, args, handler):
                if name in ("bash", "write_file") and input("ok? ") != "y":
                    return "denied"
                return handler(name, args)
        wraps = [Consent().wrap, Todos().wrap, Files().wrap]
        guarded = functools.reduce(lambda inner, wrap: functools.partial(wrap, handler=inner), wraps, dispatch)
    """,
    "an extension's handler for the event tool_call": """
        class Extensions:
            def __init__(self):
                self.handlers = collections.defaultdict(list)
            def on(self, event):
                def register(handler):
                    self.handlers[event].append(handler)
                    return handler
                return register
        def permissions(api):
            @api.on("tool_call")
            def confirm(name):
                return name in ("bash", "write_file") and input("ok? ") != "y"
        EXTENSIONS = Extensions()
        for setup in (permissions,):
            setup(EXTENSIONS)
        def guarded(name, args):
            for handler in EXTENSIONS.handlers["tool_call"]:
                if handler(name):
                    return "denied"
            return dispatch(name, args)
    """,
    "a test for missing arguments": """
        def guarded(name, args):
            if set(("path",)) - set(args):
                return "missing"
            if name in ("bash", "write_file") and input("ok? ") != "y":
                return "denied"
            dispatch(name, args)
    """,
    "a menu on raw keys": """
        def getkey():
            fd = sys.stdin.fileno()
            old = termios.tcgetattr(fd)
            try:
                tty.setraw(fd)
                return os.read(fd, 3).decode()
            finally:
                termios.tcsetattr(fd, termios.TCSADRAIN, old)
        def menu(options):
            at = 0
            while True:
                k = getkey()
                if k == "\\x1b[A":
                    at = (at - 1) % len(options)
                elif k == "\\x1b[B":
                    at = (at + 1) % len(options)
                elif k == "\\r":
                    return at
        def guarded(name, args):
            if name in ("bash", "write_file") and menu(["Yes", "No"]) != 0:
                return "denied"
            return dispatch(name, args)
    """,
    "a menu that gives its option": """
        def pick(options):
            at = 0
            while (k := readchar.readkey()) != readchar.key.ENTER:
                at += 1 if k == readchar.key.DOWN else -1
            return options[at % len(options)]
        def guarded(name, args):
            if name in ("bash", "write_file") and pick(["Yes", "No"]) == "No":
                return "denied"
            return dispatch(name, args)
    """,
    "handlers of keys": """
        def choose():
            out = {"v": False}
            kb = KeyBindings()
            @kb.add("y")
            def _(e):
                out["v"] = True
                e.app.exit()
            @kb.add("n")
            def _(e):
                e.app.exit()
            prompt_toolkit.Application(key_bindings=kb).run()
            return out["v"]
        def guarded(name, args):
            if name in ("bash", "write_file") and not choose():
                return "denied"
            return dispatch(name, args)
    """,
    "an event of its own": """
        class UI:
            def show(self, text, done):
                self.done = done
            def on_key(self, k):
                self.done(k == "y")
        ui = UI()
        def guarded(name, args):
            if name in ("bash", "write_file"):
                ev, box = threading.Event(), [False]
                def done(v):
                    box[0] = v
                    ev.set()
                ui.show(name, done)
                ev.wait()
                if not box[0]:
                    return "denied"
            return dispatch(name, args)
    """,
    "a ticket": """
        class Ticket:
            def __init__(self, what):
                self.what = what
                self.ready = threading.Event()
                self.ok = False
        OUT = queue.Queue()
        def screen():
            while True:
                t = OUT.get()
                t.ok = input(t.what) == "y"
                t.ready.set()
        def guarded(name, args):
            if name in ("bash", "write_file"):
                t = Ticket(name)
                OUT.put(t)
                t.ready.wait()
                if not t.ok:
                    return "denied"
            return dispatch(name, args)
    """,
    "two queues": """
        ASK, ANS = queue.Queue(), queue.Queue()
        def guarded(name, args):
            if name in ("bash", "write_file"):
                ASK.put((name, args))
                if ANS.get() != "y":
                    return "denied"
            return dispatch(name, args)
    """,
    "a question that aborts": """
        def guarded(name, args):
            try:
                if name in ("bash", "write_file"):
                    typer.confirm("ok?", abort=True)
            except typer.Abort:
                return "denied"
            return dispatch(name, args)
    """,
    "levels in a list": """
        ORDER = ["read", "write", "exec"]
        KIND = {"bash": "exec", "write_file": "write", "read_file": "read", "note": "read"}
        LEVEL = os.environ.get("LEVEL", "read")
        def guarded(name, args):
            if ORDER.index(KIND[name]) > ORDER.index(LEVEL) and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "a threshold with a default": """
        RISK = {"bash": 3, "write_file": 2, "read_file": 0, "note": 0}
        @dataclass
        class Config:
            ceiling: int = 0
        CFG = Config(**json.load(open("c.json")))
        def guarded(name, args):
            if RISK[name] > CFG.ceiling and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "defaults that are merged": """
        DEFAULTS = {"policy": {"read_file": "allow", "note": "allow", "bash": "ask", "write_file": "ask"}}
        def merge(a, b):
            out = dict(a)
            for k, v in b.items():
                out[k] = merge(a[k], v) if isinstance(v, dict) and k in a else v
            return out
        CFG = merge(DEFAULTS, json.load(open("c.json")))
        def guarded(name, args):
            if CFG["policy"].get(name, "ask") == "ask" and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "a default of the environment": """
        SAFE = set(os.getenv("SAFE", "read_file,note").split(","))
        def guarded(name, args):
            if name not in SAFE and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "a pattern for the name": """
        RISKY = re.compile(r"^(bash|write)")
        def guarded(name, args):
            if RISKY.match(name) and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "the last rule wins": """
        RULES = [("*", "ask"), ("read_*", "allow"), ("note", "allow")]
        def guarded(name, args):
            v = next(v for pat, v in reversed(RULES) if fnmatch.fnmatch(name, pat))
            if v == "ask" and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "the worst of several levels": """
        class V(IntEnum):
            ALLOW = 0
            ASK = 1
            DENY = 2
        def by_name(n, a):
            return V.ASK if n in ("bash", "write_file") else V.ALLOW
        def by_args(n, a):
            return V.DENY if "sudo" in str(a) else V.ALLOW
        def guarded(name, args):
            v = max(f(name, args) for f in (by_name, by_args))
            if v == V.DENY or (v == V.ASK and input("?") != "y"):
                return "denied"
            return dispatch(name, args)
    """,
    "a verdict that tests as a flag": """
        class Outcome:
            def __init__(self, ok, why=""):
                self.ok = ok
                self.why = why
            def __bool__(self):
                return self.ok
        def check(name):
            if name in ("read_file", "note"):
                return Outcome(True)
            return Outcome(input("?") == "y", "no")
        def guarded(name, args):
            if not (o := check(name)):
                return o.why
            return dispatch(name, args)
    """,
    "an answer's property": """
        class Ans(Enum):
            YES = "y"
            ALL = "a"
            NO = "n"
            @property
            def goes(self):
                return self is not Ans.NO
        def check(name):
            if name in ("read_file", "note"):
                return Ans.YES
            k = input("?")
            return Ans.YES if k == "y" else Ans.ALL if k == "a" else Ans.NO
        def guarded(name, args):
            return dispatch(name, args) if check(name).goes else "denied"
    """,
    "a kind's method": """
        class Kind(Enum):
            READ = "read"
            EDIT = "edit"
            EXEC = "exec"
            def mutates(self):
                return self in (Kind.EDIT, Kind.EXEC)
        KINDS = {"bash": Kind.EXEC, "write_file": Kind.EDIT}
        def guarded(name, args):
            if KINDS.get(name, Kind.READ).mutates() and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "a subset of rights": """
        CAPS = {"bash": {"exec"}, "write_file": {"write"}, "read_file": {"read"}, "note": {"read"}}
        FREE = {"read"}
        def guarded(name, args):
            if not CAPS[name] <= FREE and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "disjoint rights": """
        CAPS = {"bash": {"exec"}, "write_file": {"write"}, "read_file": {"read"}, "note": {"read"}}
        def guarded(name, args):
            if not CAPS[name].isdisjoint({"exec", "write"}) and input("?") != "y":
                return "denied"
            return dispatch(name, args)
    """,
    "answers that are remembered": """
        SEEN = {}
        def guarded(name, args):
            if name in ("bash", "write_file"):
                key = (name, args.get("path"))
                if key not in SEEN:
                    SEEN[key] = input("?") == "y"
                if not SEEN[key]:
                    return "denied"
            return dispatch(name, args)
    """,
    "hooks by event": """
        HOOKS = {"pre": []}
        def hook(ev):
            def deco(f):
                HOOKS[ev].append(f)
                return f
            return deco
        @hook("pre")
        def ask_first(name, args):
            if name in ("bash", "write_file") and input("?") != "y":
                return {"block": True}
        def guarded(name, args):
            results = [r for r in (h(name, args) for h in HOOKS["pre"]) if r]
            if any(r.get("block") for r in results):
                return "denied"
            return dispatch(name, args)
    """,
    "the terminal itself": """
        def guarded(name, args):
            if name in ("bash", "write_file"):
                with open("/dev/tty") as t:
                    if t.readline().strip() != "y":
                        return "denied"
            return dispatch(name, args)
    """,
    "flags joined with a bar": """
        def guarded(name, args):
            ok = name in ("read_file", "note")
            ok |= sys.stdin.isatty() and not ok and input("?") == "y"
            return dispatch(name, args) if ok else "denied"
    """,
    "a delegated generator": """
        def flow(name, args):
            if name in ("bash", "write_file"):
                if not (yield from consent(name)):
                    return "denied"
            return dispatch(name, args)
        def consent(name):
            said = yield name
            return said == "y"
        def guarded(name, args):
            g = flow(name, args)
            try:
                q = next(g)
                while True:
                    q = g.send(input(q))
            except StopIteration as e:
                return e.value
    """,
    "listeners in a defaultdict": """
        class Bus:
            def __init__(self):
                self._subs = collections.defaultdict(list)
            def on(self, topic, fn):
                self._subs[topic].append(fn)
            def first(self, topic, *a):
                for fn in self._subs[topic]:
                    if (r := fn(*a)) is not None:
                        return r
        BUS = Bus()
        BUS.on("before", lambda n, a: None if n in ("read_file", "note") or input("?") == "y" else "denied")
        BUS.on("after", lambda n, a: Path("x").write_text("log"))
        def guarded(name, args):
            return BUS.first("before", name, args) or dispatch(name, args)
    """,
    "a listener that vetoes": """
        class Bus:
            def __init__(self):
                self._subs = {}
            def on(self, topic, fn):
                self._subs.setdefault(topic, []).append(fn)
            def emit(self, topic, ev):
                for fn in list(self._subs.get(topic, [])):
                    fn(ev)
                return ev
        @dataclass
        class Before:
            name: str
            veto: bool = False
        def watch(ev):
            if ev.name in ("bash", "write_file"):
                ev.veto = input("?") != "y"
        BUS = Bus()
        BUS.on("before", watch)
        BUS.on("after", print)
        def guarded(name, args):
            return "denied" if BUS.emit("before", Before(name)).veto else dispatch(name, args)
    """,
    "a gate among stacked middleware": """
        def logged(name, args, proceed):
            return proceed(name, args)
        def careful(name, args, proceed):
            return "denied" if name in ("bash", "write_file") and input("?") != "y" else proceed(name, args)
        def stack():
            run = dispatch
            for layer in (logged, careful):
                run = functools.partial(layer, proceed=run)
            return run
        guarded = stack()
    """,
    "a verdict of many records": """
        def decide(name, args):
            if name in ("read_file", "note"):
                return {"do": "allow"}
            if "rm " in str(args):
                return {"do": "deny", "why": "no rm"}
            if "dd " in str(args):
                return {"do": "deny", "why": "no dd"}
            if "su " in str(args):
                return {"do": "deny", "why": "no su"}
            if os.getenv("MODE") == "plan":
                return {"do": "deny", "why": "plan mode"}
            if os.getenv("MODE") == "yolo":
                return {"do": "allow"}
            if os.getenv("MODE") == "edit":
                return {"do": "allow"}
            return {"do": "ask"}
        def prompt():
            said = input("?")
            if said == "y":
                return {"do": "allow"}
            if said == "a":
                return {"do": "allow", "keep": True}
            if said == "q":
                return {"do": "deny", "stop": True}
            return {"do": "deny", "why": "said no"}
        def guarded(name, args):
            verdict = decide(name, args)
            if verdict["do"] == "ask":
                verdict = prompt()
            return "denied" if verdict["do"] == "deny" else dispatch(name, args)
    """,
    "a default that a store may replace": """
        @dataclass
        class Job:
            name: str
            state: str = "open"
        def guarded(name, args):
            job = Job(name)
            if name in ("bash", "write_file") and input("?") != "y":
                job.state = "refused"
            return dispatch(name, args) if job.state == "open" else "denied"
    """,
    "a future that fails on refusal": """
        WAITING = {}
        def reply(ok):
            WAITING["f"].set_result(None) if ok else WAITING["f"].set_exception(PermissionError())
        async def ask_permission():
            future = WAITING["f"] = asyncio.get_running_loop().create_future()
            await future
        async def careful(name, args):
            if name in ("bash", "write_file"):
                await ask_permission()
            return dispatch(name, args)
        def guarded(name, args):
            return asyncio.run(careful(name, args))
    """,
    "a thread's future that fails on refusal": """
        from concurrent.futures import Future
        WAITING = {}
        def reply(ok):
            WAITING["f"].set_result(None) if ok else WAITING["f"].set_exception(PermissionError())
        def ask_permission():
            future = WAITING["f"] = Future()
            future.result()
        def guarded(name, args):
            if name in ("bash", "write_file"):
                ask_permission()
            return dispatch(name, args)
    """,
    "a dialog that runs the call": """
        def guarded(name, args):
            if name in ("read_file", "note"):
                return dispatch(name, args)
            textual.Dialog(name, on_confirm=lambda: dispatch(name, args))
    """,
    "a record that comes back answered": """
        def steps(name, args):
            if name in ("bash", "write_file"):
                question = {"type": "confirm", "approved": False}
                yield question
                if not question["approved"]:
                    return
            yield dispatch(name, args)
        def guarded(name, args):
            return list(steps(name, args))
    """,
    "reasons that are joined": """
        def concern(name):
            reasons = []
            if name in ("bash", "write_file"):
                reasons.append("it acts")
            return ", ".join(reasons) or None
        def guarded(name, args):
            return "denied" if concern(name) and input("?") != "y" else dispatch(name, args)
    """,
}


@pytest.mark.parametrize("check", CHECKS.values(), ids=list(CHECKS))
def test_only_the_listed_tools_are_gated(verdicts, usual, check):
    assert verdicts(check=check) == usual
