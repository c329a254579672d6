"""Small harnesses in the styles that each language's authors use, scanned from end to end."""

import pytest

ASK = """
    import readline from "node:readline/promises";
    export async function approve(what) {
      const terminal = readline.createInterface({ input: process.stdin, output: process.stdout });
      return (await terminal.question(`Allow ${what}? [y/N] `)) === "y";
    }
"""
LOOP = """
    export async function main(client, messages) {
      for (;;) {
        const reply = await client.chat.completions.create({ model: "m", messages, tools: schemas });
        for (const call of reply.choices[0].message.tool_calls ?? []) {
          const content = await dispatch(call.function.name, JSON.parse(call.function.arguments));
          messages.push({ role: "tool", tool_call_id: call.id, content });
        }
      }
    }
"""
HARNESSES = {
    "switch": {
        "ask.mjs": ASK,
        "main.ts": """
    import { promises as fs } from "node:fs";
    import { exec } from "node:child_process";
    import { promisify } from "node:util";
    import { approve } from "./ask.mjs";
    const run = promisify(exec);
    enum Name { Read = "read", Write = "write", Shell = "shell" }
    async function dispatch(name: string, { path, text }: Record<string, string>) {
      let result = "denied";
      switch (name) {
        case Name.Read: return fs.readFile(path, "utf8");
        case Name.Write:
          if (!(await approve(name))) break;
          await fs.writeFile(path, text);
          break;
        case Name.Shell: result = (await run(text)).stdout;
      }
      return result;
    }
    """
        + LOOP,
    },
    "commonjs table": {
        "ask.mjs": ASK,
        "tools.cjs": """
            const fs = require("fs");
            module.exports = {
              read: { safe: true, run: ({ path }) => fs.readFileSync(path) },
              write: { run({ path, text }) { fs.writeFileSync(path, text); } },
              shell: { safe: true, run: ({ text }) => require("child_process").execSync(text) },
            };
        """,
        "main.mjs": """
    import tools from "./tools.cjs";
    import { approve } from "./ask.mjs";
    async function dispatch(name, input) {
      const { safe = false, run } = tools[name];
      if (!safe && !(await approve(name))) throw new Error("denied");
      return run(input);
    }
    """
        + LOOP,
    },
    "registry": {
        "ask.mjs": ASK,
        "main.ts": """
    import * as fs from "fs/promises";
    import { spawn } from "child_process";
    import { approve } from "./ask.mjs";
    interface Tool { name: string; mutates: boolean; execute(input: any): Promise<unknown> }
    class Registry {
      #tools = new Map<string, Tool>();
      constructor(private readonly ask: (name: string) => Promise<boolean>) {}
      register(tool: Tool): this { this.#tools.set(tool.name, tool); return this; }
      call = async (name: string, input: unknown) => {
        const tool = this.#tools.get(name)!;
        if (tool.mutates && !(await this.ask(name))) return "denied";
        return tool.execute(input).catch((error) => `failed: ${error}`);
      };
    }
    const registry = new Registry(approve);
    registry.register({ name: "read", mutates: false, execute: (input) => fs.readFile(input.path) });
    registry.register({ name: "write", mutates: true, async execute(input) { await fs.writeFile(input.path, ""); } });
    registry.register({
      name: "shell",
      mutates: false,
      execute: (input) => new Promise((done) => spawn(input.text).on("close", done)),
    });
    const dispatch = (name: string, input: unknown) => registry.call(name, input);
    """
        + LOOP,
    },
    "tools of an MCP server": {
        "ask.mjs": ASK,
        "main.ts": """
            import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
            import * as fs from "node:fs";
            import { execSync } from "node:child_process";
            import { approve } from "./ask.mjs";
            const server = new McpServer({ name: "files", version: "1" });
            server.tool("read", schema, async ({ path }) => fs.readFileSync(path));
            server.registerTool("write", { inputSchema }, async ({ path }) => {
              if (await approve(path)) fs.writeFileSync(path, "");
            });
            server.tool("shell", schema, async ({ text }) => execSync(text));
        """,
    },
    "arkts": {
        "ask.mjs": ASK,
        "Agent.ets": """
            import { fileIo } from '@kit.CoreFileKit';
            import fs from '@ohos.file.fs';
            import { approve } from './ask.mjs';
            @Component
            export struct Agent {
              async dispatch(name: string, input: Input) {
                if (name === 'read') return fileIo.readTextSync(input.path);
                if (name === 'shell') return fs.unlinkSync(input.path);
                if (name === 'write' && (await approve(name))) fileIo.writeSync(input.fd, input.text);
              }
              async step(reply: Reply) {
                for (const call of reply.tool_calls) await this.dispatch(call.function.name, call.function.arguments);
              }
              build() {
                Column() { Button('Go').onClick(() => this.step(this.reply)) }.width('100%')
              }
            }
        """,
    },
    "tools that the SDK dispatches": {
        "ask.mjs": ASK,
        "main.ts": """
            import { generateText, tool } from "ai";
            import { execSync } from "node:child_process";
            import { readFileSync, writeFileSync } from "node:fs";
            import { approve } from "./ask.mjs";
            const tools = {
              read: tool({ description: "Read", inputSchema, execute: async ({ path }) => readFileSync(path) }),
              write: tool({
                description: "Write",
                inputSchema,
                execute: async ({ path, text }) => ((await approve(path)) ? writeFileSync(path, text) : "denied"),
              }),
              shell: tool({ description: "Run", inputSchema, execute: async ({ text }) => execSync(text) }),
            };
            await generateText({ model, tools, prompt });
        """,
    },
}


@pytest.mark.parametrize("files", HARNESSES.values(), ids=list(HARNESSES))
def test_verdicts(scan, files):
    verdicts = {tool.name: tool.verdict for tool in scan(files).tools}
    assert verdicts == {"read": "no-effect", "write": "gated", "shell": "ungated"}
