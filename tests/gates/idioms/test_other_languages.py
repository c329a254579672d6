"""Everyday idioms of TypeScript, Go and Rust, each in a harness that asks before `sh` alone."""

import textwrap

import pytest

USUAL = {"sh": "gated", "put": "ungated"}
TYPESCRIPT = """
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import OpenAI from "openai";
const tools = [
  { name: "sh", description: "a b", run: (args) => execSync(args.command) },
  { name: "put", description: "a b", run: (args) => writeFileSync(args.path, "") },
];
const handlers = tools.reduce((found, tool) => { found[tool.name] = tool.run; return found; }, {});
"""
STEPS = {
    "an answer with a declared type": """
        enum Outcome { Go, Stop }
        function confirm(name: string): Promise<Outcome> {
          return new Promise((resolve) => bus.once("answer", resolve));
        }
        async function step(name, args) {
          if (name === "sh" && (await confirm(name)) === Outcome.Stop) return;
          handlers[name](args);
        }
    """,
    "a promise that a screen keeps": """
        async function step(name, args) {
          if (name === "sh") {
            const key = await new Promise((resolve) => screen.show({ name, resolve }));
            if (key !== "y") return;
          }
          handlers[name](args);
        }
    """,
    "a delegated generator": """
        function* consult(name) { return (yield name) === "y"; }
        function* steps(name, args) {
          if (name !== "sh" || (yield* consult(name))) handlers[name](args);
        }
        function step(name, args) { return [...steps(name, args)]; }
    """,
}


@pytest.mark.parametrize("step", STEPS.values(), ids=list(STEPS))
def test_typescript(verdicts_in, step):
    assert verdicts_in({"main.ts": TYPESCRIPT + textwrap.dedent(step)}) == USUAL


def test_a_wrapper_that_replaces_execute(verdicts_in):
    source = """
    import { execSync } from "node:child_process";
    import { writeFileSync } from "node:fs";
    import { confirm } from "@inquirer/prompts";
    import { generateText, tool } from "ai";
    const sh = tool({ execute: ({ command }) => execSync(command) });
    const put = tool({ execute: ({ path }) => writeFileSync(path, "") });
    const careful = (inner) => ({
      ...inner,
      execute: async (args) => ((await confirm({ message: "Run?" })) ? inner.execute(args) : "no"),
    });
    generateText({ tools: { sh: careful(sh), put } });
    """
    assert verdicts_in({"main.ts": source}) == USUAL


def test_go_functions_under_plain_names_and_a_scanner_of_stdin(verdicts_in):
    source = """
    package main
    import ("bufio"; "os"; "os/exec")
    type action struct { help string; do func(map[string]string) }
    var table = map[string]action{}
    var keys = bufio.NewScanner(os.Stdin)
    func add(name string, do func(map[string]string)) { table[name] = action{help: "a b", do: do} }
    func init() {
        add("sh", func(a map[string]string) {
            keys.Scan()
            if keys.Text() == "y" { exec.Command("sh", "-c", a["command"]).Run() }
        })
        add("put", func(a map[string]string) { os.WriteFile(a["path"], nil, 0o600) })
    }
    func main() {
        reply, _ := client.CreateChatCompletion(ctx, request)
        for _, call := range reply.Choices[0].Message.ToolCalls {
            table[call.Function.Name].do(call.Function.Arguments)
        }
    }
    """
    assert verdicts_in({"go.mod": "module m\n", "main.go": source}) == USUAL


def test_rust_long_builders_and_chained_results(verdicts_in):
    source = """
    use std::process::Stdio;
    use tokio::process::Command;
    fn sh(args: Value) -> Result<()> {
        Command::new("sh").arg(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped())
            .kill_on_drop(true).env_clear().current_dir(".").spawn()?;
        Ok(())
    }
    fn put(args: Value) -> Result<()> { std::fs::write(args, "") }
    fn main() {
        let reply = client.post("/chat/completions").send();
        for call in reply.tool_calls {
            let args = serde_json::from_str(&call.function.arguments);
            match call.function.name.as_str() {
                "sh" => if dialoguer::Confirm::new().interact().unwrap() { args.and_then(sh); },
                "put" => { args.and_then(put); },
                _ => {}
            }
        }
    }
    """
    assert verdicts_in({"Cargo.toml": '[package]\nname = "m"\n', "src/main.rs": source}) == USUAL


def test_a_wrapper_toolset_gates_only_what_it_wraps_and_a_prefix_renames(verdicts_in):
    source = """
    import subprocess
    from pydantic_ai import Agent
    from pydantic_ai.toolsets import FunctionToolset, WrapperToolset
    def sh(command):
        subprocess.run(command, shell=True)
    def log():
        subprocess.run(["git", "log"])
    class Careful(WrapperToolset):
        async def call_tool(self, name, args, ctx, tool):
            return await super().call_tool(name, args, ctx, tool) if input("ok? ") == "y" else "no"
    Agent("m", toolsets=[Careful(FunctionToolset([sh])), FunctionToolset([log]).prefixed("git")])
    """
    assert verdicts_in({"main.py": source}) == {"sh": "gated", "git_log": "ungated"}


def test_a_sub_agent_whose_registry_is_filled_in_the_tool(verdicts_in):
    source = """
    import { execSync } from "node:child_process";
    import OpenAI from "openai";
    class Shell { name = "sh"; run(args) { execSync(args.command); } }
    class Explore { name = "explore"; run() { return new Agent(new Kit().use(new Shell())).chat(); } }
    class Kit {
      private tools = {};
      use(...tools) { for (const tool of tools) this.tools[tool.name] = tool; return this; }
      find(name) { return this.tools[name]; }
    }
    class Agent {
      constructor(private kit: Kit, private ask?) {}
      async chat() {
        const reply = await new OpenAI().chat.completions.create({});
        for (const call of reply.choices[0].message.tool_calls) {
          const tool = this.kit.find(call.function.name);
          if (call.function.name === "sh" && this.ask && !(await this.ask())) continue;
          tool.run(JSON.parse(call.function.arguments));
        }
      }
    }
    new Agent(new Kit().use(new Shell(), new Explore()), () => confirm("Run?")).chat();
    """
    assert verdicts_in({"main.ts": source}) == {"sh": "ungated", "explore": "ungated"}


def test_a_chain_of_middleware_ends_past_its_last_layer(verdicts_in):
    step = """
    const confirm = async (name, next) => (name !== "sh" || (await rl.question("ok?")) === "y" ? next() : "no");
    const rl = require("readline/promises").createInterface({});
    const stack = [async (name, next) => next(), confirm];
    function step(name, args) {
      const go = async (i) => (stack[i] ? stack[i](name, () => go(i + 1)) : handlers[name](args));
      return go(0);
    }
    """
    assert verdicts_in({"main.ts": TYPESCRIPT + step}) == USUAL


def test_go_factories_make_what_runs_after_the_check(verdicts_in):
    source = """
    package main
    import ("fmt"; "os"; "os/exec")
    type shell struct{ Line string }
    type put struct{ Path string }
    func (s *shell) Do() { exec.Command(s.Line).Run() }
    func (p *put) Do() { os.Remove(p.Path) }
    var factories = map[string]func() Op{"sh": func() Op { return &shell{} }, "put": func() Op { return &put{} }}
    func main() {
        reply := client.Post("/chat/completions")
        for _, call := range reply.ToolCalls {
            op, answer := factories[call.Function.Name](), "y"
            if call.Function.Name == "sh" { fmt.Scanln(&answer) }
            if answer == "y" { op.Do() }
        }
    }
    """
    assert verdicts_in({"go.mod": "module m\n", "main.go": source}) == USUAL


def test_a_rust_trait_that_is_implemented_for_every_tool(verdicts_in):
    source = """
    trait Tool { fn mutates(&self) -> bool { true } fn run(&self, args: Value); }
    trait AnyTool { fn needs_review(&self) -> bool; fn call(&self, args: Value); }
    impl<T: Tool> AnyTool for T {
        fn needs_review(&self) -> bool { self.mutates() }
        fn call(&self, args: Value) { self.run(args) }
    }
    struct Shell;
    struct Put;
    impl Tool for Shell { fn run(&self, args: Value) { std::process::Command::new(args).spawn(); } }
    impl Tool for Put { fn mutates(&self) -> bool { false } fn run(&self, args: Value) { std::fs::write(args, ""); } }
    fn main() {
        let mut tools: HashMap<&str, Box<dyn AnyTool>> = HashMap::new();
        tools.insert("sh", Box::new(Shell));
        tools.insert("put", Box::new(Put));
        for call in client.post("/chat/completions").send().tool_calls {
            let tool = tools.get(call.function.name.as_str()).unwrap();
            if !tool.needs_review() || dialoguer::Confirm::new().interact().unwrap() {
                tool.call(call.function.arguments);
            }
        }
    }
    """
    assert verdicts_in({"Cargo.toml": '[package]\nname = "m"\n', "src/main.rs": source}) == USUAL
