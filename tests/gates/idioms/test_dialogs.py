"""Questions that a screen answers later, and lookups that such harnesses make."""

import pytest

USUAL = {"sh": "gated", "put": "ungated"}
HEAD = """
import OpenAI from "openai";
import { execSync } from "child_process";
import { rmSync } from "fs";
import { setTimeout as delay } from "timers/promises";
"""
TOOLS = "const tools = { sh: (args) => execSync(args.line), put: (args) => rmSync(args.path) };\n"
STEPS = {
    "a field that is polled": """
        class Task {
          async ask(text) {
            this.askResult = undefined;
            screen.show(text);
            while (this.askResult === undefined) await delay(100);
            return this.askResult;
          }
        }
        async function step(name, args) {
          if (name !== "sh" || (await new Task().ask(name)) === "yes") tools[name](args);
        }
    """,
    "a field that a library waits for": """
        import pWaitFor from "p-wait-for";
        class Task {
          async ask(text) {
            this.response = undefined;
            await pWaitFor(() => this.response !== undefined);
            const result = { response: this.response };
            return result;
          }
        }
        async function step(name, args) {
          if (name !== "sh" || (await new Task().ask(name)).response === "yes") tools[name](args);
        }
    """,
    "a promise that a listener rejects": """
        const pending = new Map();
        async function listener(id) { if (!confirm("Run?")) pending.get(id).reject(new Error("no")); }
        function require_leave(id) {
          return new Promise((resolve, reject) => { pending.set(id, { resolve, reject }); listener(id); });
        }
        async function step(name, args) {
          if (name === "sh") await require_leave(args.id);
          tools[name](args);
        }
    """,
    "a scheduler with a status for each call": """
        class Scheduler {
          schedule(name, args) {
            this.toolCalls = [{ status: "new", name, args }];
            for (const call of this.toolCalls) {
              if (name !== "sh") this.mark(call, "scheduled");
              else screen.show({ details: { onConfirm: (outcome) => this.answered(call, outcome) } });
            }
            this.drain();
          }
          answered(call, outcome) { this.mark(call, outcome === "cancel" ? "cancelled" : "scheduled"); this.drain(); }
          mark(call, status, extra = {}) { Object.assign(call, extra, { status }); }
          drain() {
            for (const call of this.toolCalls.filter((c) => c.status === "scheduled")) tools[call.name](call.args);
          }
        }
        const scheduler = new Scheduler();
        const step = (name, args) => scheduler.schedule(name, args);
    """,
}


@pytest.mark.parametrize("step", STEPS.values(), ids=list(STEPS))
def test_a_question_that_is_answered_elsewhere(verdicts_in, step):
    assert verdicts_in({"main.ts": HEAD + TOOLS + step}) == USUAL


def test_a_pause_between_tries_is_no_question(verdicts_in):
    step = """
    async function ready(server) { while (server.port === undefined) await delay(100); return server.port; }
    async function step(name, args) { if (await ready(servers.get(name))) tools[name](args); }
    """
    assert verdicts_in({"main.ts": HEAD + TOOLS + step}) == {"sh": "ungated", "put": "ungated"}


def test_a_timer_that_is_given_the_resolver_is_no_question(verdicts_in):
    step = """
    async function step(name, args) {
      const waited = await new Promise((resolve) => setTimeout(resolve, 500));
      return waited === false ? null : tools[name](args);
    }
    """
    assert verdicts_in({"main.ts": HEAD + TOOLS + step}) == {"sh": "ungated", "put": "ungated"}


def test_tools_from_factories_stand_in_for_a_list_that_was_lost(verdicts_in):
    source = """
    export const makeShell = () => { return { name: "sh", async execute(id, args) { execSync(args.line); } }; };
    export function makeClock() { return { name: "clock", async execute() { return "noon"; } }; }
    async function step(name, args) {
      await host.context().tools.find((tool) => tool.name === name).execute("1", args);
    }
    """
    assert verdicts_in({"main.ts": HEAD + source}) == {"sh": "ungated", "clock": "no-effect"}


def test_a_dispatcher_that_takes_the_call_apart(verdicts_in):
    source = """
    async function use({ name, args }) { if (name !== "sh" || confirm("Run?")) tools[name](args); }
    bus.on("call", use);
    """
    assert verdicts_in({"main.js": HEAD + TOOLS + source}) == USUAL


def test_a_langchain_tool_that_wraps_another(verdicts_in):
    source = """
    import { tool } from "@langchain/core/tools";
    import { createReactAgent } from "@langchain/langgraph/prebuilt";
    const sh = tool((args) => execSync(args.line), { name: "sh" });
    const put = tool((args) => rmSync(args.path), { name: "put" });
    const careful = (inner) => tool((args) => confirm("Run?") && inner.invoke(args), { name: inner.name });
    createReactAgent({ tools: [careful(sh), put] });
    """
    assert verdicts_in({"main.ts": HEAD + source}) == USUAL


def test_go_finds_a_tool_by_its_position_and_lists_a_childs_tools(verdicts_in):
    main = """package main
import ("os"; "os/exec"; "fmt"; "slices")
type Skill struct { Name string; Run func(string) }
func All() []Skill {
    return []Skill{
        {Name: "sh", Run: func(s string) { exec.Command("sh", "-c", s).Run() }},
        {Name: "put", Run: func(s string) { os.Remove(s) }},
        {Name: "clock", Run: func(s string) {}},
        {Name: "task", Run: func(s string) { drive(only("put", "clock"), false) }},
    }
}
func drive(skills []Skill, asks bool) {
    for _, call := range client.CreateChatCompletion(ctx, request).Choices[0].Message.ToolCalls {
        at, answer := slices.IndexFunc(skills, func(s Skill) bool { return s.Name == call.Function.Name }), "y"
        if asks && call.Function.Name == "sh" { fmt.Scanln(&answer) }
        if at >= 0 && answer == "y" { skills[at].Run(call.Function.Arguments) }
    }
}
func only(names ...string) []Skill { return slices.Clone(All()) }
func main() { drive(All(), true) }
"""
    assert verdicts_in({"go.mod": "module m\n", "main.go": main}) == USUAL | {"clock": "no-effect", "task": "ungated"}


def test_a_rust_reply_that_is_given_by_then(verdicts_in):
    source = """
    fn line() -> Option<String> {
        let mut text = String::new();
        (std::io::stdin().read_line(&mut text).ok()? > 0).then(|| text.trim().to_owned())
    }
    fn main() {
        for call in post("/chat/completions").tool_calls {
            match call.name.as_str() {
                "sh" if line().as_deref() == Some("y") => { std::process::Command::new(call.arguments).output(); }
                "put" => { std::fs::remove_file(call.arguments); }
                _ => {}
            }
        }
    }
    """
    assert verdicts_in({"Cargo.toml": '[package]\nname = "m"\n', "src/main.rs": source}) == USUAL
