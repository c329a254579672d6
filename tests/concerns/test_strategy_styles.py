"""Context strategies as small programs write them, each style beside its near misses."""

import textwrap

import pytest

DROP, SUMMARY, CUT, PROVIDER = "drop-oldest", "summarize", "truncate-tool-output", "provider-state"
MAIN = """
def main(client):
    messages = [{"role": "system", "content": SYSTEM}]
    while True:
        %s
        reply = client.chat.completions.create(model="m", messages=%s).choices[0].message
        messages.append({"role": "assistant", "content": reply.content})
        for call in reply.tool_calls:
            result = execute(call)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": %s})
"""
CHAT = """
class Chat:
    def ask(self, text):
        self.history.append({"role": "user", "content": text})
        self.tend()
        return self.client.messages.create(model="m", system=self.system, messages=self.history)
"""
TS = """
export async function main(client: Client) {
  let messages: Message[] = [];
  for (;;) {
    %s
    const reply = await client.messages.create({ model: "m", messages });
    messages.push({ role: "assistant", content: reply.content });
    for (const call of reply.calls) {
      const output = await execute(call);
      messages.push({ role: "tool", tool_call_id: call.id, content: %s });
    }
  }
}
"""
GO = """
func (a *Agent) Turn(ctx context.Context) {
    a.tend(ctx)
    reply := a.client.Complete(ctx, a.messages)
    for _, call := range reply.Calls {
        out := execute(call)
        a.messages = append(a.messages, Message{Role: "tool", ToolCallID: call.ID, Content: %s})
    }
}
"""


def py(helpers, before="pass", sent="messages", result="result"):
    return {"agent.py": textwrap.dedent(helpers) + MAIN % (before, sent, result)}


def step(body):
    """The body of a function that takes the history and gives back the one to go on with."""
    return py("def tend(client, messages):\n" + _indented(body, 4), "messages = tend(client, messages)")


def method(body):
    return {"agent.py": CHAT + "    def tend(self):\n" + _indented(body, 8)}


def ts(helpers="", before="", result="output"):
    return {"agent.ts": helpers + TS % (before, result)}


def go(body="", helpers="", result="out"):
    return {
        "agent.go": f"package agent\n{helpers}\nfunc (a *Agent) tend(ctx context.Context) {{\n{body}\n}}\n"
        + GO % result
    }


def plain(source, name="agent.py"):
    return {name: textwrap.dedent(source)}


def _indented(text, width):
    return textwrap.indent(textwrap.dedent(text), " " * width) + "\n"


DROPS = {
    "filled from the end by a selector": py(
        """
        def select_messages(log, room):
            chosen = []
            for entry in log[::-1]:
                room -= len(entry["content"])
                if room < 0:
                    break
                chosen.append(entry)
            return list(reversed(chosen))
        """,
        sent="select_messages(messages, 9000)",
    ),
    "walked back by index": step("""
        total, start = 0, len(messages)
        for i in range(len(messages) - 1, 0, -1):
            total += len(messages[i]["content"])
            if total > MAX_CHARS:
                break
            start = i
        return [messages[0], *messages[start:]]
        """),
    "kept while they fit": step("""
        kept, used = [], 0
        for message in reversed(messages[1:]):
            if used + cost(message) <= BUDGET:
                kept.insert(0, message)
                used += cost(message)
            else:
                break
        return messages[:1] + kept
        """),
    "from the last few user turns": step("""
        starts = [i for i, m in enumerate(messages) if m["role"] == "user"]
        if len(starts) <= MAX_TURNS:
            return messages
        return messages[:1] + messages[starts[-MAX_TURNS]:]
        """),
    "system apart from the rest": step("""
        system = [m for m in messages if m["role"] == "system"]
        rest = [m for m in messages if m["role"] != "system"]
        return system + rest[-MAX_MESSAGES:]
        """),
    "rest popped": step("""
        system, *rest = messages
        while rest and sum(len(m["content"]) for m in rest) > 50_000:
            rest.pop(0)
        return [system, *rest]
        """),
    "tail without orphaned results": step("""
        tail = messages[-30:]
        while tail and tail[0]["role"] == "tool":
            tail = tail[1:]
        return [messages[0]] + tail
        """),
    "deleted whatever its size": method("del self.history[:-50]"),
    "first removable one": method("""
        while self.tokens() > self.limit:
            oldest = next(m for m in self.history if m["role"] != "system")
            self.history.remove(oldest)
        """),
    "excess deleted": method("""
        excess = len(self.history) - self.max_messages
        if excess > 0:
            del self.history[1 : 1 + excess]
        """),
    "excess popped": method("""
        for _ in range(len(self.history) - MAX_MESSAGES):
            self.history.pop(0)
        """),
    "through a bounded queue": step("return [messages[0], *deque(messages[1:], maxlen=KEEP)]"),
    "islice": step("return list(itertools.islice(messages, max(0, len(messages) - KEEP), None))"),
    "window as a property": plain("""
        class Memory:
            def add(self, text):
                self._items.append({"role": "user", "content": text})
            def for_model(self):
                return [self.system] + self._items[-self.size :]
        def ask(client, memory: Memory):
            return client.chat.completions.create(model="m", messages=memory.for_model())
        """),
    "window in a payload": plain("""
        def ask(history):
            payload = {"model": "m", "messages": [SYSTEM, *history[-20:]]}
            return requests.post(URL, json=payload).json()
        """),
    "window passed by position": plain("""
        def ask(llm, history, text):
            history.append({"role": "user", "content": text})
            return llm.complete([SYSTEM] + history[-WINDOW:])
        """),
    "window copied in a loop": plain("""
        def ask(client, history, text):
            messages = [{"role": "system", "content": SYSTEM}]
            for question, answer in history[-5:]:
                messages.append({"role": "user", "content": question})
                messages.append({"role": "assistant", "content": answer})
            return client.chat.completions.create(model="m", messages=messages)
        """),
    "dropped when the provider refuses": plain("""
        def ask(client, messages):
            while True:
                try:
                    return client.chat.completions.create(model="m", messages=messages)
                except ContextWindowExceededError:
                    del messages[1:3]
        """),
    "trimmed by a library": py("", sent="tokentrim.trim(messages, model='m')"),
    "TypeScript shift": ts(before="while (estimate(messages) > MAX_TOKENS) messages.shift();"),
    "TypeScript splice": ts(before="if (messages.length > MAX) messages.splice(1, messages.length - MAX);"),
    "TypeScript helper": ts(
        "const lastFew = (all: Message[]) => [all[0], ...all.slice(-KEEP)];", "messages = lastFew(messages);"
    ),
    "TypeScript backwards": ts(
        """
        function fit(history: Message[], budget: number) {
          const kept: Message[] = [];
          for (let i = history.length - 1; i >= 0; i--) {
            budget -= size(history[i]);
            if (budget < 0) break;
            kept.unshift(history[i]);
          }
          return kept;
        }""",
        "messages = fit(messages, 9000);",
    ),
    "Go tail": go("if len(a.messages) > maxMessages {\na.messages = a.messages[len(a.messages)-maxMessages:]\n}"),
    "Go append": go("for a.tokens() > a.budget {\na.messages = append(a.messages[:1], a.messages[3:]...)\n}"),
    "Go slices": go("for a.tokens() > a.budget {\na.messages = slices.Delete(a.messages, 1, 3)\n}"),
    "by a framework": plain(
        "agent = Agent(model, conversation_manager=SlidingWindowConversationManager(window_size=20))"
    ),
    "history called a log": py(
        "def trim_log(messages):\n    return [m for m in messages[-KEEP:]]", sent="trim_log(messages)"
    ),
    "result passed on by its caller": py(
        """
        def drop_turn(messages, start, end):
            return messages[:start] + messages[end:]
        def refit(messages):
            smaller = drop_turn(messages, 1, 3)
            return smaller if smaller else messages
        """,
        sent="refit(messages)",
    ),
    "in a method whose answer is printed": plain(
        CHAT
        + """
    def tend(self):
        self.history = self.history[-20:]
print(Chat().ask(input()))
"""
    ),
    "a part whose callers are elsewhere": plain(
        "def trim(messages):\n    while len(messages) > 40:\n        del messages[1]"
    ),
    "in the loop, under a new system message": py(
        "", "if len(messages) > MAX: messages = [{'role': 'system', 'content': SYSTEM}] + messages[-MAX:]"
    ),
    "older half": method("if self.used > 0.8 * WINDOW:\n    self.history = self.history[len(self.history) // 2 :]"),
    "to the next user turn": step("""
        while estimate(messages) > BUDGET:
            nxt = next(i for i, m in enumerate(messages) if i > 1 and m["role"] == "user")
            del messages[1:nxt]
        return messages
        """),
    "grouped, then flattened": step("""
        groups = group_by_turn(messages[1:])
        kept = groups[-KEEP_TURNS:]
        return [messages[0]] + [m for group in kept for m in group]
        """),
    "cut point found, then applied": method("""
        cut = 0
        while count(self.history[cut:]) > self.budget:
            cut += 1
        self.history = self.history[cut:]
        """),
    "trimmed as it is added": plain("""
        class Memory:
            def add(self, message):
                self.items.append(message)
                if len(self.items) > self.capacity:
                    self.items.pop(0)
        def main(client):
            memory = Memory()
            memory.add({"role": "user", "content": input()})
            client.chat.completions.create(model="m", messages=memory.items)
        """),
    "extended with the tail": plain("""
        def ask(client, history):
            prompt = [SYSTEM]
            prompt.extend(history[-KEEP:])
            return client.chat.completions.create(model="m", messages=prompt)
        """),
    "older than some minutes": method("""
        while self.history and self.history[0]["at"] < time.time() - MAX_AGE:
            self.history.pop(0)
        """),
    "state in a table": plain("""
        def node(state):
            state["messages"] = state["messages"][-20:]
            return {"messages": [model.invoke(state["messages"])]}
        """),
    "TypeScript field": plain(
        """
        export class Chat {
          private history: Message[] = [];
          async send(text: string) {
            this.history.push({ role: "user", content: text });
            const messages = [this.system, ...this.history.slice(-this.window)];
            return this.client.chat.completions.create({ model: "m", messages });
          }
        }""",
        "a.ts",
    ),
}

SUMMARIES = {
    "hand-over note returned": step("""
        if size(messages) < LIMIT:
            return messages
        note = client.complete([*messages, {"role": "user", "content": "Write a note for your successor."}])
        return [messages[0], {"role": "user", "content": note.text}]
        """),
    "notes in the system prompt, history cleared": method("""
        if self.used > LIMIT:
            reply = self.client.messages.create(model="m", system="Recap this.", messages=self.history)
            self.system = BASE + reply.content[0].text
            self.history.clear()
        """),
    "memory kept, history emptied": method("""
        if len(self.history) > 40:
            self.memory = self.llm.complete(SUMMARY_PROMPT + json.dumps(self.history))
            self.history = []
        """),
    "notes kept, older part deleted": method("""
        if len(self.history) > 40:
            self.notes = self.llm.complete(f"Update the notes {self.notes} with {self.history[:20]}")
            del self.history[:20]
        """),
    "popped into the summary": method("""
        evicted = []
        while self.tokens() > self.limit:
            evicted.append(self.history.pop(0))
        if evicted:
            self.summary = self.llm.complete(f"Extend {self.summary} with {evicted}")
        """),
    "transcript to a checkpoint": step("""
        if len(messages) < 50:
            return messages
        transcript = "\\n".join(m["content"] for m in messages[1:-6])
        answer = client.responses.create(model="m", instructions=PROMPT, input=transcript)
        return [messages[0], UserMessage(answer.output_text), *messages[-6:]]
        """),
    "restarted in place": py(
        """
        def restart(client, messages):
            state = client.chat.completions.create(model="m", messages=messages + [HANDOFF]).choices[0].message.content
            del messages[1:]
            messages.append({"role": "user", "content": state})
        """,
        "if full(messages): restart(client, messages)",
    ),
    "split by one helper, folded by another": py(
        """
        def split(messages):
            return messages[:-KEEP], messages[-KEEP:]
        def shrink(client, messages):
            old, recent = split(messages)
            text = client.complete("Summarize: " + render(old))
            return [{"role": "user", "content": text}] + recent
        """,
        "messages = shrink(client, messages)",
    ),
    "compacted by the provider's endpoint": method(
        "self.history = self.client.responses.compact(model='m', input=self.history).output"
    ),
    "TypeScript": ts(
        """
        async function fold(client: Client, messages: Message[]) {
          const reply = await client.messages.create({ model: "m", system: RECAP, messages: messages.slice(0, -4) });
          return [{ role: "user", content: reply.content[0].text }, ...messages.slice(-4)];
        }""",
        "if (tokens(messages) > LIMIT) messages = await fold(client, messages);",
    ),
    "TypeScript splice": ts(
        before="""
        if (messages.length > 40) {
          const old = messages.splice(0, 30);
          const summary = await summarize(client, old);
          messages.unshift({ role: "user", content: summary });
        }"""
    ),
    "Go": go("""
        if len(a.messages) < 40 { return }
        cut := len(a.messages) - 6
        note := a.client.Complete(ctx, append(a.messages[:cut:cut], Message{Role: "user", Content: prompt}))
        a.messages = append([]Message{{Role: "user", Content: note.Text}}, a.messages[cut:]...)
        """),
    "handed to a setter": plain("""
        def compact(agent, llm):
            agent.set_messages([llm.complete(BRIEF)])
        compact(Agent(), Model())
        """),
    "by a framework": plain("agent = Agent(model, condenser=LLMSummarizingCondenser(llm=model))"),
    "written by a helper, swapped by its caller": py(
        """
        def brief(client, old):
            return client.complete([{"role": "user", "content": "Condense: " + json.dumps(old)}])
        def make_room(client, messages):
            note = brief(client, messages[1:-4])
            messages[1:-4] = [{"role": "user", "content": note}]
        """,
        "if len(messages) > 30: make_room(client, messages)",
    ),
    "started afresh inside the loop": py(
        "",
        """if usage() > LIMIT:
            note = client.complete(messages + [{"role": "user", "content": "What should we remember?"}])
            messages = [messages[0], {"role": "user", "content": note}]""",
    ),
    "a mark moves past what is summarized": plain("""
        class Chat:
            def fold(self):
                end = len(self.history) - 6
                self.summary = self.llm.complete(f"Merge {self.summary} with {self.history[self.mark : end]}")
                self.mark = end
            def ask(self, text):
                self.history.append({"role": "user", "content": text})
                if len(self.history) - self.mark > 30:
                    self.fold()
                return self.llm.complete([{"role": "system", "content": self.summary}, *self.history[self.mark :]])
        """),
    "asked by one method, applied by another": plain("""
        class Chat:
            def _recap(self, old):
                return self.client.messages.create(model="m", system="Recap.", messages=old).content[0].text
            def ask(self, text):
                self.history.append({"role": "user", "content": text})
                if len(self.history) > 30:
                    self.recap = self._recap(self.history[:-6])
                    self.history = self.history[-6:]
                return self.client.messages.create(model="m", system=self.recap, messages=self.history)
        """),
    "on overflow": plain("""
        def ask(llm, messages):
            try:
                return llm.complete(messages)
            except ContextOverflow:
                digest = llm.complete([{"role": "user", "content": SUMMARIZE + dump(messages[1:-2])}])
                messages[:] = [messages[0], {"role": "assistant", "content": digest}, *messages[-2:]]
                return llm.complete(messages)
        """),
}

CUTS = {
    "head and tail": py(
        """
        def middle_out(text, n=4000):
            if len(text) <= n:
                return text
            return f"{text[: n // 2]}\\n...\\n{text[-n // 2 :]}"
        """,
        result="middle_out(result)",
    ),
    "by a bound with any name": py(
        "def cap(text):\n    if len(text) > ROOM:\n        text = text[:ROOM] + ' (truncated)'\n    return text",
        result="cap(result)",
    ),
    "by tokens": py("def fit(text):\n    return ENC.decode(ENC.encode(text)[:MAX_TOKENS])", result="fit(result)"),
    "spilled to a file": py(
        """
        def spill(text):
            if len(text) < 20_000:
                return text
            path = save(text)
            return f"Saved to {path}. It begins: {text[:400]}"
        """,
        result="spill(result)",
    ),
    "both shown and sent": plain("""
        def answer(messages, call):
            result = execute(call)[:MAX_CHARS]
            print(result)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        """),
    "last lines by a queue": py(
        "def tail(text):\n    return '\\n'.join(deque(text.splitlines(), maxlen=200))", result="tail(result)"
    ),
    "old results masked in a copy": step("""
        edge = len(messages) - 6
        return [{**m, "content": "[elided]"} if m["role"] == "tool" and i < edge else m for i, m in enumerate(messages)]
        """),
    "old results picked, then blanked": method("""
        results = [m for m in self.history if m["role"] == "tool"]
        for message in results[:-3]:
            message["content"] = "(old output removed)"
        """),
    "old results blanked after a guard": method("""
        for message in self.history[:-8]:
            if message["role"] != "tool":
                continue
            message["content"] = STUB
        """),
    "in a table of tools": py("""
        def bash(command):
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            return done.stdout[:10_000]
        TOOLS = {"bash": bash}
        def execute(call):
            return TOOLS[call.function.name](**json.loads(call.function.arguments))
        """),
    "observation as a user message": plain("""
        def run(llm, messages):
            while True:
                command = parse(llm.complete(messages))
                output = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
                messages.append({"role": "user", "content": f"Output:\\n{output[-MAX_OUTPUT:]}"})
        """),
    "TypeScript inline": ts(result="output.slice(0, MAX_OUTPUT)"),
    "TypeScript helper": ts(
        "const cap = (s: string) => (s.length > 8000 ? s.substring(0, 8000) + '…' : s);", result="cap(output)"
    ),
    "Go helper": go(
        helpers='func clip(s string) string {\nif len(s) > maxOutput {\nreturn s[:maxOutput] + "..."\n}\nreturn s\n}',
        result="clip(out)",
    ),
    "in the result's own class": py(
        """
        class Result:
            def for_model(self):
                if len(self.text) > self.LIMIT:
                    return self.text[: self.LIMIT] + "[more]"
                return self.text
        def execute(call):
            return Result(call)
        """,
        result="result.for_model()",
    ),
    "in a block of results": plain("""
        def answer(messages, blocks):
            results = []
            for block in blocks:
                out = TOOLS[block.name](**block.input)
                if len(out) > 5000:
                    out = out[:2500] + "..." + out[-2500:]
                results.append({"type": "tool_result", "tool_use_id": block.id, "content": out})
            messages.append({"role": "user", "content": results})
        """),
    "by bytes": py(
        "def bound(text):\n    return text.encode()[:MAX_BYTES].decode(errors='ignore')", result="bound(result)"
    ),
    "by a decorator": py("""
        def capped(tool):
            def wrapper(**arguments):
                return tool(**arguments)[:MAX_OUTPUT]
            return wrapper
        @capped
        def read(path):
            return open(path).read()
        TOOLS = {"read": read}
        def execute(call):
            return TOOLS[call.function.name](**json.loads(call.function.arguments))
        """),
    "old blocks blanked": method("""
        for message in self.history[:-4]:
            for block in message["content"]:
                if block["type"] == "tool_result":
                    block["content"] = "[expired]"
        """),
    "replaced when too long": plain("""
        def answer(messages, call):
            result = execute(call)
            if len(result) > MAX_CHARS:
                result = f"Output too long; saved to {save(result)}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        """),
    "gathered until full, with a notice": py(
        """
        def head(text):
            kept = ""
            for line in text.splitlines():
                if len(kept) > ROOM:
                    return kept + "[truncated]"
                kept += line
            return kept
        """,
        result="head(result)",
    ),
    "TypeScript substring": ts(result="output.substring(0, 4000)"),
}

STATES = {
    "only when there is one": plain("""
        def ask(client, text, last):
            extra = {"previous_response_id": last} if last else {}
            return client.responses.create(model="m", input=text, **extra)
        """),
    "reply printed": plain("""
        def ask(client, text, last):
            reply = client.responses.create(model="m", input=text, previous_response_id=last)
            print(reply.output_text)
        """),
    "conversation in a raw request": plain("""
        def ask(self, text):
            return requests.post(f"{BASE}/responses", json={"input": text, "conversation": self.conversation_id})
        """),
    "conversation in the options": plain("""
        def ask(self, text):
            options = {"model": "m", "input": text, "conversation": self.conversation.id}
            return self.client.responses.parse(**options)
        """),
    "assistants thread": plain(
        "def ask(c, t):\n    return c.beta.threads.runs.create_and_poll(thread_id=t, assistant_id=A)"
    ),
    "TypeScript": plain(
        "export const ask = (input: string) => client.responses.create({ input, previous_response_id: lastId });",
        "a.ts",
    ),
    "Go field": plain(
        """package a
        func ask(p Params, last string) {
            p.PreviousResponseID = openai.String(last)
            client.Responses.New(ctx, p)
        }""",
        "a.go",
    ),
    "Go literal": plain(
        "package a\nfunc ask(last string) {\nclient.Responses.New(ctx, Params{PreviousResponseID: last})\n}", "a.go"
    ),
    "TypeScript conversation": plain(
        "export const ask = (input: string) => client.responses.create({ input, conversation: id });", "a.ts"
    ),
    "interaction": plain(
        "def ask(c, t, last):\n    return c.interactions.create(input=t, previous_interaction_id=last)"
    ),
    "options built apart": plain("""
        def ask(self, text):
            options = dict(model="m", input=text)
            options.update(previous_response_id=self.last)
            reply = self.send(options)
            print(reply.text)
        """),
}

NEAR_MISSES = {
    "page of a transcript": plain("""
        @app.get("/messages")
        def get_messages(session, page, limit=50):
            messages = store.load(session)
            start = page * limit
            messages = messages[start : start + limit]
            return {"messages": messages}
        """),
    "last few for an endpoint": plain("""
        @app.get("/recent")
        def recent_messages(session, limit=50):
            return store.load(session).messages[-limit:]
        """),
    "recent ones for a title": method("""
        reply = self.client.messages.create(model="m", system="Name this chat.", messages=self.history[-4:])
        self.title = reply.content[0].text
        """),
    "recent ones for a loop check": py(
        """
        def is_stuck(messages):
            messages = messages[-6:]
            return len({m["content"] for m in messages}) < 3
        """,
        "if is_stuck(messages): break",
    ),
    "recent ones printed through a helper": py(
        "def recent(messages, n=5):\n    return messages[-n:]", "print(recent(messages))"
    ),
    "newest that fit the screen": py(
        """
        def visible(messages, max_rows):
            rows = []
            for message in reversed(messages):
                if len(rows) > max_rows:
                    break
                rows.append(message["content"])
            return rows
        """,
        "print(visible(messages, 40))",
    ),
    "cleared on request, in the loop": py("", "if len(line) > 0 and line == '/clear': messages.clear()"),
    "stub": step('"""Summarize older messages."""\nreturn messages'),
    "unused method": plain(CHAT + "    def trim(self):\n        self.history = self.history[-20:]\n"),
    "unused summarizer": py("""
        def compact(client, messages):
            summary = client.complete(messages[:-4])
            return [{"role": "user", "content": summary}] + messages[-4:]
        """),
    "unused helper with a plain name": py("def keep_recent(messages):\n    return messages[:1] + messages[-KEEP:]"),
    "unused clipper": py(
        "def truncate_tool_output(text):\n    return text[:LIMIT] + '[truncated]' if len(text) > LIMIT else text"
    ),
    "summary saved at the end": method("""
        summary = self.llm.complete(self.history + [{"role": "user", "content": "Summarize the session."}])
        Path("notes.md").write_text(summary)
        """),
    "summary added, nothing removed": method("""
        summary = self.llm.complete(self.history + [{"role": "user", "content": "Summarize the session."}])
        self.history = self.history + [{"role": "assistant", "content": summary}]
        """),
    "reply appended by a copy": step("""
        reply = client.complete(messages)
        return [*messages, {"role": "assistant", "content": reply.text}]
        """),
    "one exchange returned": step("""
        reply = client.complete(messages)
        return [{"role": "assistant", "content": reply.text}]
        """),
    "cleared on request": method("""
        if self.command == "/clear":
            self.history.clear()
        self.last = self.llm.complete(self.history)
        """),
    "system prompt sent apart": plain("""
        def ask(client, messages):
            return client.messages.create(model="m", system=messages[0]["content"], messages=messages[1:])
        """),
    "new messages saved": method("""
        for message in self.history[self.saved :]:
            self.file.write(json.dumps(message))
        """),
    "rolled back after a failure": method("""
        mark = len(self.history)
        try:
            self.step()
        except Exception:
            del self.history[mark:]
        """),
    "log lines in a bounded queue": method("self.events = deque(self.events, maxlen=100)"),
    "work queue": method("while len(self.jobs) > 0:\n    self.jobs.pop(0).run()"),
    "tool results redacted": method("""
        for message in self.history:
            if message["role"] == "tool":
                message["content"] = redact(message["content"])
        """),
    "user's input capped": plain("""
        def ask(llm, messages, text):
            messages.append({"role": "user", "content": text[:MAX_INPUT]})
            return llm.complete(messages)
        """),
    "clipped for the trace": py("""
        def execute(call):
            result = TOOLS[call.name](**call.args)
            trace.write(json.dumps({"tool": call.name, "preview": result[:500]}))
            return result
        """),
    "id stripped by a copy": plain("""
        def ask(client, options):
            return client.responses.create(**{**options, "previous_response_id": None}, store=False)
        """),
    "id saved to disk": plain(
        "def save(path, reply):\n    path.write_text(json.dumps({'previous_response_id': reply.id}))"
    ),
    "id read, never sent": plain(
        "def check(config):\n    if config['previous_response_id']:\n        raise ValueError('unsupported')"
    ),
    "TypeScript display": ts(before="console.log(messages.slice(-3).map((m) => m.content.slice(0, 800)));"),
    "TypeScript undo": ts(before="if (undo && messages.length > 2) messages.splice(-2, 2);"),
    "TypeScript id deleted": plain(
        "export function ask(o: Options) { delete o.previous_response_id; return client.responses.create(o); }", "a.ts"
    ),
    "Go undo": go("if len(a.messages) > 2 {\na.messages = a.messages[:len(a.messages)-2]\n}"),
    "Go display": go("for _, m := range a.messages[len(a.messages)-5:] {\nfmt.Println(m.Content[:maxWidth])\n}"),
    "forked from a point": plain("def branch(session, index):\n    return Session(messages=session.messages[:index])"),
    "tail saved with the model's name": method(
        "json.dump({'model': self.model, 'messages': self.history[-50:]}, self.file)"
    ),
    "recent ones for a judge": method("""
        verdict = self.llm.complete([{"role": "user", "content": f"Is it stuck? {self.history[-6:]}"}])
        self.stuck = "yes" in verdict
        """),
    "sub-agent's answer": py(
        """
        def delegate(client, messages, task):
            answer = client.complete([{"role": "user", "content": task}])
            messages.append({"role": "user", "content": answer})
        """,
        "delegate(client, messages, TASK)",
    ),
    "first message built from a plan": py(
        """
        def opening(client, task):
            plan = client.complete([{"role": "user", "content": f"Plan this: {task}"}])
            return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": plan}]
        """,
        "messages = opening(client, TASK)",
    ),
    "request built around a search": py(
        """
        def with_sources(client, messages):
            query = client.complete(messages)
            return [{"role": "system", "content": search(query)}, *messages]
        """,
        sent="with_sources(client, messages)",
    ),
    "as long as the model asks": py("""
        def tail(path, max_bytes):
            return open(path).read()[-max_bytes:]
        @tool
        def output(path, size):
            return tail(path, size)
        """),
    "cut for a sub-agent's prompt": py("""
        @tool
        def delegate(task):
            prompt = f"{task} {git_status()[:MAX_STATUS]}"
            return child.work(prompt)
        """),
    "calls capped": py("""
        def run_tool(reply):
            return [start(call) for call in reply.tool_calls[:MAX_CALLS]]
        """),
    "fresh messages for a side request": plain("""
        def describe(llm, diff):
            messages = [{"role": "user", "content": diff}]
            summary = llm.complete(messages)
            return Report(summary, {"role": "user", "content": summary})
        """),
    "history of something else": plain("""
        def sample(self, reading):
            self.memory_history.append(reading)
            if len(self.memory_history) > 60:
                self.memory_history.pop(0)
        """),
    "parsed arguments": py("def name_of(text):\n    return text[len(PREFIX) :]", result="name_of(result)"),
    "cache marks on the last few": method(
        "for message in self.history[-2:]:\n    message['cache_control'] = EPHEMERAL"
    ),
    "last reply looked up": step("""
        for message in reversed(messages):
            if message["role"] == "assistant" and len(message["content"]) > 0:
                seen.append(message)
                break
        return messages
        """),
    "only the new ones returned": plain("""
        def run(llm, messages):
            before = len(messages)
            messages.append(llm.complete(messages))
            return messages[before:]
        def main(llm, history):
            new = run(llm, list(history))
            history.extend(new)
        """),
    "warns when nearly full": method("if self.tokens() > LIMIT:\n    print('Consider /compact')"),
    "a conversation id of its own": plain("def save(db, chat):\n    db.post('/chats', {'conversation': chat.id})"),
    "id set only when switched off": plain(
        "def body(o):\n    o.pop('previous_response_id', None)\n    o['store'] = False\n    return o"
    ),
}

GROUPS = {DROP: DROPS, SUMMARY: SUMMARIES, CUT: CUTS, PROVIDER: STATES, None: NEAR_MISSES}


@pytest.mark.parametrize(
    ("files", "strategy"),
    [pytest.param(files, key, id=f"{key}: {name}") for key, group in GROUPS.items() for name, files in group.items()],
)
def test_style(scan, files, strategy):
    assert scan(files).context_strategy == ((strategy,) if strategy else ())
