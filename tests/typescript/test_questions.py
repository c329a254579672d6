"""The ways in which a Node program puts a question to its user."""

import pytest

PROGRAM = """
import fs from "fs-extra";
import prompts from "prompts";
import readline from "node:readline";
const terminal = readline.createInterface({ input: process.stdin });
function signOff() { return ASK; }
async function dispatch(name, args) {
  switch (name) {
    case "erase":
      if (!(await signOff())) return "no";
      return fs.remove(args.path);
    case "save":
      if (!signOff()) return "no";
      return fs.writeFile(args.path, "");
  }
}
export async function main(client, messages) {
  const reply = await client.chat.completions.create({ messages });
  for (const call of reply.choices[0].message.tool_calls) await dispatch(call.function.name, call.function.arguments);
}
"""


def test_tools_in_the_options_of_a_framework_s_loop_go_by_their_keys(scan):
    source = """
    import { generateText, tool } from "ai";
    import { rm, readdir } from "node:fs/promises";
    const drop = tool({ execute: async ({ title }) => rm(title) });
    const spare = tool({ execute: async ({ title }) => rm(title) });
    await generateText({ tools: { dropNote: drop, list: tool({ execute: async () => readdir(".") }) } });
    """
    verdicts = {tool.name: tool.verdict for tool in scan({"main.ts": source}).tools}
    assert verdicts == {"dropNote": "ungated", "list": "no-effect"}


@pytest.mark.parametrize(("handler", "verdict"), [("console.warn(e)", "ungated"), ("{ throw e; }", "gated")])
def test_a_refusal_that_catch_swallows_stops_nothing(scan, handler, verdict):
    demand = 'async function demand() { if ((await terminal.question("> ")) !== "y") throw new Error(); }\n'
    source = PROGRAM.replace('if (!(await signOff())) return "no";', f"await demand().catch((e) => {handler});")
    tools = scan({"main.ts": source.replace("ASK", "true") + demand}).tools
    assert {tool.name: tool.verdict for tool in tools}["erase"] == verdict


@pytest.mark.parametrize(
    ("ask", "verdict"),
    [
        ('new Promise((resolve) => terminal.question("> ", (line) => resolve(line === "y")))', "gated"),
        (
            'new Promise((go) => terminal.question("> ", (s) => { if (s === "y") go(true); else go(false); }))',
            "gated",
        ),
        ('new Promise((resolve) => terminal.question("> ", resolve)).then((line) => line === "y")', "gated"),
        ('prompts({ type: "confirm", name: "ok" }).then((reply) => reply.ok)', "gated"),
        ('new Promise((resolve) => terminal.question("> ", () => resolve(true)))', "ungated"),
    ],
)
def test_a_promised_answer_gates_only_where_it_is_used_and_awaited(scan, ask, verdict):
    tools = scan({"main.ts": PROGRAM.replace("ASK", ask)}).tools
    assert {tool.name: tool.verdict for tool in tools} == {"erase": verdict, "save": "ungated"}
