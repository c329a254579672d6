"""Tools and checks that are wired up as modules load, or through what a module exports."""

import pytest

USUAL = {"sh": "gated", "put": "ungated"}
HEAD = 'import OpenAI from "openai";\nimport { execSync } from "child_process";\nimport { rmSync } from "fs";\n'


def test_go_tools_that_register_themselves(verdicts_in):
    main = """package main
import ("os"; "os/exec"; "fmt")
type Action struct { Name string; Confirm bool; Do func(string) }
var catalog = map[string]Action{}
func Register(a Action) { catalog[a.Name] = a }
func init() { Register(Action{Name: "sh", Confirm: true, Do: func(s string) { exec.Command("sh", "-c", s).Run() }}) }
func main() {
    Register(Action{Name: "put", Do: func(s string) { os.Remove(s) }})
    for _, call := range client.CreateChatCompletion(ctx, request).Choices[0].Message.ToolCalls {
        a, answer := catalog[call.Function.Name], "y"
        if a.Confirm { fmt.Scanln(&answer) }
        if answer == "y" { a.Do(call.Function.Arguments) }
    }
}
"""
    assert verdicts_in({"go.mod": "module m\n", "main.go": main}) == USUAL


def test_a_decorator_that_registers_beside_another_caller(verdicts_in):
    source = """
    import json, os, subprocess, openai
    TOOLS = {}
    def add(name, run):
        TOOLS[name] = run
    def mark(function):
        add(function.__name__.removeprefix("do_"), function)
    @mark
    def do_sh(command):
        if input("go? ") == "y":
            subprocess.run(command, shell=True)
    def main():
        add("put", lambda path: os.remove(path))
        for call in openai.OpenAI().chat.completions.create().choices[0].message.tool_calls:
            TOOLS[call.function.name](**json.loads(call.function.arguments))
    """
    assert verdicts_in({"main.py": source}) == USUAL


def test_a_flag_that_a_tools_module_leaves_out_is_off(verdicts_in):
    def module(name, extra, work):
        return f'module.exports = {{ name: "{name}", {extra} description: "a b", run(args) {{ {work}; }} }};\n'

    step = """
    const OpenAI = require("openai");
    const tools = {};
    for (const tool of [require("./sh"), require("./put")]) tools[tool.name] = tool;
    async function step(name, args) {
      const tool = tools[name];
      if (tool.dangerous && !confirm("Run?")) return;
      tool.run(args);
    }
    """
    files = {
        "main.js": step,
        "sh.js": module("sh", "dangerous: true,", 'require("child_process").execSync(args.line)'),
        "put.js": module("put", "", 'require("fs").rmSync(args.path)'),
    }
    assert verdicts_in(files) == USUAL


def test_what_a_module_imports_is_not_among_its_values(verdicts_in):
    kit = """
    import { execSync } from "child_process";
    import { checked } from "./block";
    export const sh = { name: "sh", run: (args) => execSync(checked(args.line)) };
    export const clock = { name: "clock", run: () => "noon" };
    """
    step = """
    import OpenAI from "openai";
    import * as kit from "./kit";
    const step = (name, args) => Object.values(kit).find((tool) => tool.name === name).run(args);
    """
    files = {"main.ts": step, "kit.ts": kit, "block.ts": "export function checked(line) { return line; }\n"}
    assert verdicts_in(files) == {"sh": "ungated", "clock": "no-effect"}


@pytest.mark.parametrize(("setup", "verdict"), [('use(async () => confirm("Run?"));', "gated"), ("", "ungated")])
def test_a_default_answer_that_a_setter_replaces(verdicts_in, setup, verdict):
    step = f"""
    let responder = async () => true;
    {"function use(given) { responder = given; }" if setup else ""}
    {setup}
    async function step(name, args) {{
      if (name === "sh" && (await responder())) execSync(args.line);
    }}
    """
    assert verdicts_in({"main.ts": HEAD + step}) == {"sh": verdict}


def test_fields_that_are_assigned_together(verdicts_in):
    step = """
    class Kit {
      constructor({ runners, reviewer }) { Object.assign(this, { runners, reviewer }); }
      async use(name, args) { if (name !== "sh" || this.reviewer()) this.runners[name](args); }
    }
    const runners = { sh: (a) => execSync(a.line), put: (a) => rmSync(a.path) };
    const kit = new Kit({ runners, reviewer: () => confirm("Run?") });
    const step = (name, args) => kit.use(name, args);
    """
    assert verdicts_in({"main.js": HEAD + step}) == USUAL


def test_a_sub_agent_is_asked_through_the_same_dialog(verdicts_in):
    source = """
    const review = () => new Promise((done) => show({ onAllow: () => done(true), onReject: () => done(false) }));
    const tools = { sh: (args) => execSync(args.line), task: () => main([]) };
    async function step(name, args) {
      if (await review()) await tools[name](args);
    }
    """
    assert verdicts_in({"main.ts": HEAD + source}) == {"sh": "gated", "task": "gated"}


def test_a_rust_enum_that_the_call_is_deserialized_into(verdicts_in):
    source = """
    use std::process::Command;
    enum Action { ReadFile(String), RunCommand(String), WriteFile(String) }
    fn parse(name: &str, arguments: &str) -> Action {
        serde_json::from_value(json!({"name": name, "arguments": arguments}))
    }
    async fn handle(call: &ToolCall) {
        match parse(&call.name, &call.arguments) {
            Action::ReadFile(path) => { std::fs::read(path); }
            Action::WriteFile(path) => { std::fs::write(path, ""); }
            Action::RunCommand(line) => {
                if tokio::task::spawn_blocking(|| dialoguer::Confirm::new().interact().unwrap()).await.unwrap() {
                    Command::new("sh").arg("-c").arg(line).output();
                }
            }
        }
    }
    async fn main() { for call in post("/chat/completions").tool_calls { handle(&call).await; } }
    """
    found = verdicts_in({"Cargo.toml": '[package]\nname = "m"\n', "src/main.rs": source})
    assert found == {"read_file": "no-effect", "write_file": "ungated", "run_command": "gated"}


def test_a_table_of_paths_to_import(verdicts_in):
    kit = "import os\ndef run(line):\n    os.system(line)\ndef show(path):\n    return open(path).read()\n"
    main = """
    import importlib, json
    MANIFEST = {"sh": {"impl": "kit:run"}, "cat": {"impl": "kit:show"}}
    for call in client.chat.completions.create().choices[0].message.tool_calls:
        if call.function.name in MANIFEST:
            module, _, member = MANIFEST[call.function.name]["impl"].partition(":")
            getattr(importlib.import_module(module), member)(**json.loads(call.function.arguments))
    """
    assert verdicts_in({"main.py": main, "kit.py": kit}) == {"sh": "ungated", "cat": "no-effect"}
