import textwrap

import pytest

LOOP = """
def turn(client, history):
    reply = client.chat.completions.create(model="m", messages=history).choices[0].message
    history.append({"role": "assistant", "content": reply.content})
    for call in reply.tool_calls:
        raw = open(call.function.arguments).read()
%s
"""
KEEP = 'history.append({"role": "tool", "tool_call_id": call.id, "content": raw})'
DROP, SUMMARY, CUT, PROVIDER = "drop-oldest", "summarize", "truncate-tool-output", "provider-state"


def loop(lines, helpers=""):
    return textwrap.dedent(helpers) + LOOP % textwrap.indent(textwrap.dedent(lines), " " * 8)


def agent(lines, helpers=""):
    opening = """
class Agent:
    def ask(self, text):
        self.log.append({"role": "user", "content": text})
"""
    closing = "\n        return self.client.messages.create(model='m', messages=self.log)\n"
    return opening + textwrap.indent(textwrap.dedent(lines), " " * 8) + closing + textwrap.dedent(helpers)


CASES = {
    "whole history": (loop(KEEP), []),
    "last messages": (agent("self.log = self.log[-40:]"), [DROP]),
    "system and last": (agent("self.log = [self.log[0], *self.log[-KEEP:]]"), [DROP]),
    "assigned in place": (agent("self.log[:] = self.log[:1] + self.log[-KEEP:]"), [DROP]),
    "through a local": (agent("tail = self.log[-KEEP:]\nself.log = self.log[:1] + tail"), [DROP]),
    "deleted pair": (agent("while size(self.log) > BUDGET:\n    del self.log[1:3]"), [DROP]),
    "deleted front": (agent("if len(self.log) > 50:\n    del self.log[:-50]"), [DROP]),
    "deleted one": (agent("while self.weight() > LIMIT:\n    del self.log[1]"), [DROP]),
    "emptied slice": (agent("while self.tokens() > LIMIT:\n    self.log[1:3] = []"), [DROP]),
    "skipped in a loop": (agent("while cost(self.log) > MAX:\n    self.log = self.log[2:]"), [DROP]),
    "popped": (agent("while len(self.log) > 30:\n    self.log.pop(1)"), [DROP]),
    "popped under a predicate": (agent("while self.too_long():\n    self.log.popleft()"), [DROP]),
    "a note of what went": (
        agent("""
        old, new = self.log[:-20], self.log[-20:]
        self.log = [{"role": "user", "content": f"[{len(old)} earlier messages dropped]"}] + new
        """),
        [DROP],
    ),
    "bounded queue": (
        "from collections import deque\nclass A:\n  def __init__(self):\n    self.turns = deque(maxlen=20)\n",
        [DROP],
    ),
    "window in the request": (
        "def ask(client, history):\n    return client.chat.completions.create(model='m', messages=history[-12:])",
        [DROP],
    ),
    "window before the request": (
        """
        def ask(client, history):
            visible = [SYSTEM] + history[-WINDOW:]
            return client.chat.completions.create(model='m', messages=visible)
        """,
        [DROP],
    ),
    "helper with its own names": (
        agent("self.log = squeeze(self.log)", "def squeeze(items):\n    return items[:1] + items[-MAX_ITEMS:]"),
        [DROP],
    ),
    "newest that fit": (
        agent(
            "self.log = fitting(self.log, 900)",
            """
            def fitting(messages, budget):
                kept, used = [], 0
                for message in reversed(messages):
                    used += len(message["content"])
                    if used > budget:
                        break
                    kept.insert(0, message)
                return kept
            """,
        ),
        [DROP],
    ),
    "whole turns, flattened later": (
        """
        class Memory:
            def add(self, exchange):
                self.rounds.append(exchange)
                while self.size() > self.budget and len(self.rounds) > 1:
                    self.rounds.pop(0)
            def messages(self):
                return [SYSTEM] + [m for r in self.rounds for m in r]
        """,
        [DROP],
    ),
    "start moved forward": (
        """
        def visible(history, budget):
            start = 1
            while cost(history[start:]) > budget:
                start += 2
            return [history[0]] + history[start:]
        def ask(client, history):
            return client.messages.create(model="m", messages=visible(history, 900))
        """,
        [DROP],
    ),
    "queue under another name": (
        """
        class Chat:
            def __init__(self):
                self.window = collections.deque(maxlen=12)
            def ask(self, text):
                self.window.append({"role": "user", "content": text})
        """,
        [DROP],
    ),
    "in a script": (
        """
        chat = [{"role": "system", "content": "hi"}]
        while True:
            chat.append({"role": "user", "content": input()})
            client.chat.completions.create(model="m", messages=chat)
            if len(chat) > 21:
                chat = chat[:1] + chat[-20:]
        """,
        [DROP],
    ),
    "filtered by position": (
        agent("self.log = [m for i, m in enumerate(self.log) if i == 0 or i >= len(self.log) - KEEP]"),
        [DROP],
    ),
    "summary kept in the system prompt": (
        """
        class Chat:
            def roll(self):
                old, self.messages = self.messages[:-6], self.messages[-6:]
                prompt = f"Update this summary:\\n{self.summary}\\n{old}"
                self.summary = self.client.responses.create(model="m", input=prompt).output_text
        """,
        [SUMMARY],
    ),
    "summary by a helper, cleared and refilled": (
        agent("""
        if self.used > LIMIT:
            text = write_summary(self.client, self.log)
            self.log.clear()
            self.log.append({"role": "user", "content": text})
        """),
        [SUMMARY],
    ),
    "summary of everything by a helper": (
        agent("if self.used > LIMIT:\n    self.log = [{'role': 'user', 'content': summarize(self.client, self.log)}]"),
        [SUMMARY],
    ),
    "summary printed": (agent("if text == '/recap':\n    print(summarize(self.client, self.log[-10:]))"), []),
    "saved tail": (agent("json.dump(self.log[-50:], open('last.json', 'w'))"), []),
    "refuses when full": (agent("if count_tokens(self.log) > LIMIT:\n    raise Full()"), []),
    "trimmed copy never sent": (agent("recent = self.log[-10:]\nprint(len(recent))"), []),
    "lines capped": (
        loop("rows = raw.splitlines()\nif len(rows) > 200:\n    raw = '\\n'.join(rows[:200]) + '[more]'\n" + KEEP),
        [CUT],
    ),
    "read only so far": (loop("raw = open(call.path).read(MAX_BYTES)\n" + KEEP), [CUT]),
    "id shortened": (loop(KEEP.replace("call.id", "call.id[:MAX_ID]")), []),
    "cut for the log": (loop("logger.debug('got %s', raw[:LIMIT])\n" + KEEP), []),
    "id in a table": (
        "def body(self, items):\n    return {'model': 'm', 'input': items, 'previous_response_id': self.last}",
        [PROVIDER],
    ),
    "id filtered out": ("def body(o):\n    return {k: v for k, v in o.items() if k != 'previous_response_id'}", []),
    "id kept but never sent": ("def note(self, reply):\n    self.previous_response_id = reply.id", []),
    "undo": (agent("if text == '/undo':\n    self.log = self.log[:-2]"), []),
    "clear": (agent("if text == '/clear':\n    del self.log[1:]"), []),
    "failed request": (agent("if len(text) > LIMIT:\n    self.log.pop()"), []),
    "recent ones shown": (agent("for entry in self.log[-5:]:\n    print(entry)"), []),
    "system prompt replaced": (agent("self.log = [SYSTEM] + self.log[1:]"), []),
    "typed lines": (agent("self.command_history = self.command_history[-100:]"), []),
    "never called": (agent("pass", "def trim_history(messages):\n    messages[:] = messages[-9:]"), []),
    "summary by another name": (
        agent("""
        if len(self.log) > 40:
            head, tail = self.log[:-6], self.log[-6:]
            notes = self.client.messages.create(model="m", system=PROMPT, messages=head).content[0].text
            self.log = [{"role": "user", "content": notes}, *tail]
        """),
        [SUMMARY],
    ),
    "summary of everything": (
        agent("""
        if self.used > LIMIT:
            self.log.append({"role": "user", "content": "Summarize our work so far."})
            memo = self.client.messages.create(model="m", messages=self.log).content[0].text
            self.log = [{"role": "user", "content": memo}]
        """),
        [SUMMARY],
    ),
    "summary from an unknown call": (
        agent("""
        past, recent = self.log[:-8], self.log[-8:]
        self.log = [{"role": "user", "content": self.backend.boil_down(past)}, *recent]
        """),
        [SUMMARY],
    ),
    "summary that is only a count": (
        agent("""
        lost = len(self.log) - 8
        self.log = [{"role": "user", "content": f"Summary: {lost} messages omitted"}, *self.log[lost:]]
        """),
        [DROP],
    ),
    "summary in place": (
        agent("""
        recap = self.recap(self.log[1:-4])
        self.log[1:-4] = [{"role": "user", "content": recap}]
        """),
        [SUMMARY],
    ),
    "summary, then delete and insert": (
        agent("""
        digest = summarize(self.client, self.log[:-4])
        del self.log[:-4]
        self.log.insert(0, {"role": "user", "content": digest})
        """),
        [SUMMARY],
    ),
    "summary as a title": (
        agent(
            "self.title = summarize(self.client, self.log)",
            """
            def summarize(client, messages):
                request = [{"role": "user", "content": f"Summarize in five words: {messages[:4]}"}]
                return client.messages.create(model="m", messages=request).content[0].text
            """,
        ),
        [],
    ),
    "cut inline": (loop(KEEP.replace("raw}", "raw[:8000]}")), [CUT]),
    "tail kept": (loop("if len(raw) > LIMIT:\n    raw = '[...]' + raw[-LIMIT:]\n" + KEEP), [CUT]),
    "cut by a helper": (
        loop(
            "raw = squash(raw)\n" + KEEP,
            """
            def squash(blob):
                rows = blob.splitlines()
                return blob if len(rows) < 200 else "\\n".join(rows[:100] + ["<snip>"] + rows[-100:])
            """,
        ),
        [CUT],
    ),
    "cut by a one-line helper": (loop("raw = head(raw)\n" + KEEP, "def head(s):\n    return s[:MAX_CHARS]"), [CUT]),
    "cut in the tool": (
        loop(
            "raw = fetch(call)\n" + KEEP,
            "def fetch(call):\n    done = subprocess.run(call.cmd)\n    return (done.stdout + done.stderr)[-6000:]",
        ),
        [CUT],
    ),
    "cut by the library": (loop("raw = textwrap.shorten(raw, width=4000)\n" + KEEP), [CUT]),
    "old results cleared": (
        agent("""
        for entry in self.log[:-6]:
            if entry["role"] == "tool":
                entry["content"] = "[output removed]"
        """),
        [CUT],
    ),
    "cut for the screen": (loop("print(raw[:2000])\n" + KEEP), []),
    "cut for the screen by a helper": (
        loop(
            "seen = clip(raw)\nprint(seen)\n" + KEEP,
            "def clip(text):\n    return text[:LIMIT] + ' (truncated)' if len(text) > LIMIT else text",
        ),
        [],
    ),
    "id in the options": (
        """
        def send(client, items, last):
            options = {"model": "m", "input": items}
            if last:
                options["previous_response_id"] = last
            return client.responses.create(**options)
        """,
        [PROVIDER],
    ),
    "stored conversation": ("def send(c, t, id):\n    return c.responses.create(input=t, conversation=id)", [PROVIDER]),
    "id always empty": ("def send(c, t):\n    return c.responses.create(input=t, previous_response_id=None)", []),
    "id deleted": ("def send(c, o):\n    del o['previous_response_id']\n    return c.responses.create(**o)", []),
    "id only logged": ("def note(r):\n    logger.info('sent', extra={'previous_response_id': r.id})", []),
}


@pytest.mark.parametrize(("source", "expected"), CASES.values(), ids=list(CASES))
def test_strategy(scan, source, expected):
    assert list(scan({"agent.py": source}).context_strategy) == expected


def test_provider_state_names_its_provider_and_line(scan):
    (evidence,) = scan({"agent.py": CASES["id in the options"][0]}).context_evidence
    assert (evidence.provider, evidence.sites[0].line) == ("OpenAI", 4)


def test_a_cut_that_only_serves_the_summary_is_no_strategy(scan):
    source = """
        def drop_front(messages):
            return messages[len(messages) // 5 :]

        def compact(client, messages):
            request = [*drop_front(messages), {"role": "user", "content": "Summarize this."}]
            summary = client.chat.completions.create(messages=request)
            messages[:] = [{"role": "user", "content": summary}]

        compact(client, [])
    """
    assert scan({"agent.py": source}).context_strategy == (SUMMARY,)


@pytest.mark.parametrize(
    ("span", "strategies"), [("..extra", ["drop-oldest"]), ("0..extra", ["drop-oldest"]), ("extra..", [])]
)
def test_a_drained_range_drops_the_oldest_only_if_it_starts_at_the_front(scan, span, strategies):
    main = f"""
async fn turn(client: &Client, messages: &mut Vec<Message>) {{
    if messages.len() > MAX_MESSAGES {{
        let extra = messages.len() - MAX_MESSAGES;
        messages.drain({span});
    }}
    client.post("/chat/completions").json(&json!({{"messages": messages}})).send().await;
}}
fn main() {{ turn(&client, &mut history); }}
"""
    assert list(scan({"Cargo.toml": '[package]\nname = "m"\n', "src/main.rs": main}).context_strategy) == strategies
