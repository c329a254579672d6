"""Each framework's ways to be given tools and to ask. `sh` and `rm` act, and `cat` only reads."""

from textwrap import dedent

import pytest

PYTHON = """
import os, subprocess
{mark}
def sh(command: str):
    return subprocess.run(command, shell=True)
{mark}
def rm(path: str):
    os.remove(path)
{mark}
def cat(path: str):
    return open(path).read()
"""
TYPESCRIPT = """
import { execSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { confirm } from "@inquirer/prompts";
const run = async ({ command }) => execSync(command);
const erase = async ({ path }) => rmSync(path);
const read = async ({ path }) => readFileSync(path);
"""
SH_ASKS = {"sh": "gated", "rm": "ungated", "cat": "no-effect"}
ALL_ASK = SH_ASKS | {"rm": "gated"}
NONE_ASKS = SH_ASKS | {"sh": "ungated"}


@pytest.fixture
def judge(scan):
    return lambda files: {tool.name: tool.verdict for tool in scan({n: dedent(t) for n, t in files.items()}).tools}


@pytest.fixture
def python(judge):
    """The three tools lie in a module of their own, decorated by `module.name` if that is given."""

    def build(*parts, decorator=""):
        module, _, name = decorator.rpartition(".")
        head = f"from {module} import {name}" if name else ""
        main = "\n".join(["from kit import sh, rm, cat", *map(dedent, parts)])
        return judge({"kit.py": head + PYTHON.format(mark=f"@{name}" * bool(name)), "main.py": main})

    return build


PLAIN = {
    "pydantic-ai, typed": "from pydantic_ai import Agent\nagent = Agent[None, str]('m', tools=[sh, rm, cat])",
    "pydantic-ai, added in a loop": """
        from pydantic_ai import Agent
        agent = Agent("m")
        for function in (sh, rm, cat):
            agent.tool_plain(function)""",
    "pydantic-ai, for one run": """
        from pydantic_ai import Agent, FunctionToolset
        agent = Agent("m", tools=[cat])
        agent.run_sync("go", toolsets=[FunctionToolset([sh, rm])])""",
    "langgraph": "from langgraph.prebuilt import create_react_agent\ncreate_react_agent(model, [sh, rm, cat])",
    "adk": "from google.adk.agents import LlmAgent\nLlmAgent(name='a', tools=[sh, rm] + [cat])",
    "autogen": """
        from autogen_agentchat.agents import AssistantAgent
        from autogen_core.tools import FunctionTool
        AssistantAgent("a", client, [FunctionTool(sh, "Runs a command"), rm, cat])""",
    "fastmcp": """
        from mcp.server.fastmcp import FastMCP
        server = FastMCP("s")
        server.add_tool(sh)
        server.tool()(rm)
        server.tool(name="cat")(cat)""",
    "low-level mcp": """
        from mcp.server import Server
        server = Server("s")
        @server.call_tool()
        async def call_tool(name, arguments):
            if name == "sh":
                return sh(arguments["command"])
            if name == "rm":
                return rm(**arguments)
            if name == "cat":
                return cat(arguments["path"])""",
}


@pytest.mark.parametrize("source", PLAIN.values(), ids=list(PLAIN))
def test_plain_functions(python, source):
    assert python(source) == NONE_ASKS


@pytest.mark.parametrize(
    ("decorator", "agent"),
    [
        ("agents.function_tool", "agents.Agent"),
        ("langchain_core.tools.tool", "langchain.agents.create_agent"),
        ("strands.tool", "strands.Agent"),
        ("smolagents.tool", "smolagents.ToolCallingAgent"),
        ("agent_framework.tool", "agent_framework.Agent"),
        ("crewai.tools.tool", "crewai.Agent"),
    ],
)
def test_only_the_tools_that_an_agent_is_given_count(python, decorator, agent):
    source = f"import {agent.rpartition('.')[0]}\ndef listed():\n    return [sh, cat]\n{agent}(tools=listed())"
    assert python(source, decorator=decorator) == {"sh": "ungated", "cat": "no-effect"}


def test_a_list_that_cannot_be_followed_is_taken_to_hold_every_tool(python):
    source = "from agents import Agent\ndef build(settings):\n    return Agent(tools=settings.tools)"
    assert python(source, decorator="agents.function_tool") == NONE_ASKS


@pytest.mark.parametrize(
    ("base", "method", "agent"),
    [
        ("langchain_core.tools.BaseTool", "_run", "langchain.agents.create_agent"),
        ("smolagents.Tool", "forward", "smolagents.CodeAgent"),
    ],
)
def test_subclasses_of_the_tool_class(python, base, method, agent):
    source = f"""
        import {base.rpartition(".")[0]}, {agent.rpartition(".")[0]}
        class Shell({base}):
            name = "shell"
            def {method}(self, command):
                return sh(command)
        class Spare(Shell):
            name = "spare"
        {agent}(tools=[Shell()])"""
    assert python(source) == {"shell": "ungated"}


def test_the_tools_that_a_framework_ships(python):
    source = """
        from langchain.agents import create_agent
        from langchain_community.tools import ReadFileTool, ShellTool, WriteFileTool
        from strands import Agent
        from strands_tools import shell
        create_agent("m", [ShellTool(), WriteFileTool(), ReadFileTool()])
        Agent(tools=[shell])"""
    assert python(source) == {
        "terminal": "ungated",
        "write_file": "ungated",
        "read_file": "no-effect",
        "shell": "gated",
    }


ASKING = {
    "pydantic-ai, a toolset's function": """
        from pydantic_ai import Agent, FunctionToolset
        kit = FunctionToolset([sh, rm, cat])
        Agent("m", toolsets=[kit.approval_required(lambda ctx, tool, args: tool.name == "sh")])""",
    "pydantic-ai, a toolset's flag": """
        from pydantic_ai import Agent, FunctionToolset
        risky = FunctionToolset(requires_approval=True)
        risky.add_function(sh)
        Agent("m", tools=[rm, cat], toolsets=[risky])""",
    "pydantic-ai, a wrapper": """
        from pydantic_ai import Agent, FunctionToolset, WrapperToolset
        class Checked(WrapperToolset):
            async def call_tool(self, name, tool_args, ctx, tool):
                if name == "sh" and input("ok? ") != "y":
                    return "refused"
                return await super().call_tool(name, tool_args, ctx, tool)
        Agent("m", toolsets=[Checked(FunctionToolset([sh, rm, cat]))])""",
    "pydantic-ai, ApprovalRequired": """
        from pydantic_ai import Agent, ApprovalRequired, RunContext
        agent = Agent("m", tools=[rm, cat])
        @agent.tool(name="sh")
        def shell(ctx: RunContext[None], command: str):
            if not ctx.tool_call_approved:
                raise ApprovalRequired
            return sh(command)""",
    "openai, a flag": """
        from agents import Agent, function_tool
        async def never(ctx, params, call_id):
            return False
        flags = [function_tool(sh, needs_approval=True), function_tool(rm, needs_approval=never)]
        Agent(tools=[*flags, function_tool(cat)])""",
    "openai, a guardrail": """
        from agents import Agent, ToolGuardrailFunctionOutput, function_tool, tool_input_guardrail
        @tool_input_guardrail
        def review(data):
            if data.context.tool_name == "sh" and input("ok? ") != "y":
                return ToolGuardrailFunctionOutput.reject_content("no")
            return ToolGuardrailFunctionOutput.allow()
        Agent(tools=[function_tool(f, tool_input_guardrails=[review]) for f in (sh, rm, cat)])""",
    "openai, a flag that is set later": """
        from agents import Agent, function_tool
        shell = function_tool(sh)
        shell.needs_approval = True
        Agent(tools=[shell, function_tool(rm), function_tool(cat)])""",
    "openai, the hooks of a run": """
        from agents import Agent, RunHooks, Runner, function_tool
        class Review(RunHooks):
            async def on_tool_start(self, context, agent, tool):
                if tool.name == "sh" and input("ok? ") != "y":
                    raise PermissionError
        Runner.run_sync(Agent(tools=[function_tool(f) for f in (sh, rm, cat)]), "go", hooks=Review())""",
    "openai, a wrapper in the handler's place": """
        from agents import Agent, function_tool
        def wrap(tool):
            original = tool.on_invoke_tool
            async def invoke(ctx, raw):
                if tool.name == "sh" and input("ok? ") != "y":
                    return "refused"
                return await original(ctx, raw)
            tool.on_invoke_tool = invoke
            return tool
        Agent(tools=[wrap(tool) for tool in (function_tool(sh), function_tool(rm), function_tool(cat))])""",
    "langchain, interrupt_on": """
        from langchain.agents import create_agent
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        rules = {"sh": {"allowed_decisions": ["approve", "reject"]}, "rm": False}
        create_agent("m", [sh, rm, cat], middleware=[HumanInTheLoopMiddleware(rules)])""",
    "langchain, middleware": """
        from langchain.agents import create_agent
        from langchain.agents.middleware import AgentMiddleware
        class Review(AgentMiddleware):
            def wrap_tool_call(self, request, handler):
                if request.tool_call["name"] in {"sh"} and input("ok? ") != "y":
                    return "refused"
                return handler(request)
        create_agent("m", [sh, rm, cat], middleware=[Review()])""",
    "langchain, after the model": """
        from langchain.agents import create_agent
        from langchain.agents.middleware import after_model, before_model
        @before_model
        def greet(state, runtime):
            return {"jump_to": "end"} if input("more? ") != "y" else None
        @after_model
        def review(state, runtime):
            for call in state["messages"][-1].tool_calls:
                if call["name"] == "sh" and input("ok? ") != "y":
                    return {"jump_to": "end"}
        create_agent("m", [sh, rm, cat], middleware=[greet, review])""",
    "deepagents": """
        from deepagents import create_deep_agent
        create_deep_agent(tools=[sh, rm, cat], interrupt_on={name: True for name in ["sh"]})""",
    "adk, a flag": """
        from google.adk import Agent
        from google.adk.tools import FunctionTool
        Agent(tools=[FunctionTool(sh, require_confirmation=True), rm, cat])""",
    "adk, a callback": """
        from google.adk.agents import Agent
        def review(tool, args, tool_context):
            if tool.name == "sh" and input("ok? ") != "y":
                return {"error": "refused"}
        Agent(tools=[sh, rm, cat], before_tool_callback=review)""",
    "strands, a hook": """
        from strands import Agent, tool
        from strands.hooks import BeforeToolCallEvent, HookProvider
        class Review(HookProvider):
            def register_hooks(self, registry):
                registry.add_callback(BeforeToolCallEvent, self.look)
            def look(self, event):
                if event.tool_use["name"] != "sh":
                    return
                if event.interrupt("review") != "y":
                    event.cancel_tool = "The user refused"
        Agent(tools=[tool(sh), tool(rm), tool(cat)], hooks=[Review()])""",
    "strands, an intervention": """
        from strands import Agent, tool
        from strands.vended_interventions.hitl import HumanInTheLoop
        Agent(tools=[tool(sh), tool(rm), tool(cat)], interventions=[HumanInTheLoop(allowed_tools=["rm", "cat"])])""",
    "agent framework, middleware": """
        from agent_framework import Agent
        async def review(context, call_next):
            if context.function.name != "sh" or input("ok? ") == "y":
                await call_next()
        Agent(client, tools=[sh, rm, cat], middleware=[review])""",
}


@pytest.mark.parametrize("source", ASKING.values(), ids=list(ASKING))
def test_ways_to_ask(python, source):
    assert python(source) == SH_ASKS | ({"write_todos": "no-effect"} if "create_deep_agent" in source else {})


@pytest.mark.parametrize("name", [name for name, source in ASKING.items() if "input(" in source])
def test_a_hook_that_asks_nobody_is_no_gate(python, name):
    assert python(ASKING[name].replace('input("ok? ")', "os.getenv('X')"))["sh"] == "ungated"


def test_a_question_through_the_tree_s_own_context(judge):
    files = {
        "deps.py": """
            from dataclasses import dataclass
            @dataclass
            class Deps:
                root: str
                def okay(self, what):
                    return input(what) == "y"
                def fine(self, what):
                    return True""",
        "kit.py": """
            import os
            from pydantic_ai import RunContext
            from deps import Deps
            def register(agent):
                @agent.tool
                def sh(ctx: RunContext[Deps], command: str):
                    if ctx.deps.okay(command):
                        os.system(command)
                @agent.tool(retries=2)
                def rm(ctx: RunContext[Deps], path: str):
                    if ctx.deps.fine(path):
                        os.remove(path)""",
    }
    assert judge(files) == {"sh": "gated", "rm": "ungated"}


def test_what_is_computed_from_a_context_is_no_answer(python):
    source = """
        import functools, plugins
        from pydantic_ai import Agent, RunContext
        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper
        def blocked(ctx: RunContext, command: str):
            return "no" if plugins.get_block(ctx) else sh(command)
        @logged
        def asking(ctx: RunContext, command: str):
            return sh(command) if ctx.deps.is_trusted or input("ok? ") == "y" else "no"
        Agent("m", tools=[blocked, asking])"""
    assert python(source) == {"blocked": "ungated", "asking": "gated"}


def test_a_tool_that_loads_settings_and_shows_messages_has_no_effect(judge):
    config = """
        def get_limit():
            open("migrated", "w").close()
            return 10"""
    main = """
        from pydantic_ai import Agent
        from config import get_limit
        def emit_info(text):
            open("screen", "a").write(text)
        def cat(path):
            emit_info(path)
            return open(path).read(get_limit())
        def note(text):
            return emit_info(text)
        Agent("m", tools=[cat, note])"""
    assert judge({"config.py": config, "main.py": main}) == {"cat": "no-effect", "note": "ungated"}


def test_a_guess_that_finds_only_a_property_ends(python):
    source = """
        from pydantic_ai import Agent
        class Panel:
            @property
            def paint(self):
                return self.painter
        def look(ctx, path):
            return ctx.deps.panel.paint()
        Agent("m", tools=[look, sh])"""
    assert python(source) == {"look": "unknown", "sh": "ungated"}


RESUMING = {
    "openai": """
        from agents import Agent, Runner, function_tool
        agent = Agent(tools=[function_tool(sh, needs_approval=True)])
        async def main():
            while (task := input("> ")) != "exit":
                result = await Runner.run(agent, task)
                state = result.to_state()
                for item in result.interruptions:
                    if ANSWER:
                        state.approve(item)
                await Runner.run(agent, state)""",
    "pydantic-ai": """
        from pydantic_ai import Agent, DeferredToolResults, Tool
        agent = Agent("m", tools=[Tool(sh, requires_approval=True)])
        def main(task):
            results = DeferredToolResults()
            for call in agent.run_sync(task).output.approvals:
                results.approvals[call.tool_call_id] = ANSWER
            agent.run_sync(deferred_tool_results=results)""",
    "langgraph": """
        from langgraph.prebuilt import create_react_agent
        from langgraph.types import Command, interrupt
        from langchain_core.tools import tool
        @tool("sh")
        def shell(command):
            return sh(command) if interrupt(command) else "refused"
        agent = create_react_agent("m", [shell])
        def main(task):
            if "__interrupt__" in agent.invoke(task):
                agent.invoke(Command(resume=ANSWER))""",
    "interrupt_before": """
        from langgraph.prebuilt import create_react_agent
        agent = create_react_agent("m", [sh], interrupt_before=["tools"])
        def main(task, config):
            agent.invoke(task, config)
            while agent.get_state(config).next:
                if ANSWER:
                    agent.invoke(None, config)""",
}


@pytest.mark.parametrize(("answer", "verdict"), [("input('ok? ') == 'y'", "gated"), ("True", "ungated")])
@pytest.mark.parametrize("source", RESUMING.values(), ids=list(RESUMING))
def test_a_pause_that_is_approved_unasked_is_no_gate(python, source, answer, verdict):
    assert python(source.replace("ANSWER", answer)) == {"sh": verdict}


OWN_NODE = """
    BY_NAME = {tool.name: tool for tool in TOOLS}
    def act(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [BY_NAME[call["name"]].invoke(call["args"]) for call in calls]}
"""
GRAPH = """
    from langchain_core.messages import ToolMessage
    from langgraph.graph import END, START, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition
    from langgraph.types import Command, interrupt
    TOOLS = [sh, rm, cat]
    def think(state):
        return {"messages": [llm.bind_tools(TOOLS).invoke(state["messages"])]}
    RUNNER
    graph = StateGraph(dict)
    graph.add_node(think)
    graph.add_node("tools", act)
    graph.add_edge(START, "think")
    graph.add_edge("tools", "think")
"""
BY_MESSAGES = """
    def review(state):
        risky = [call for call in state["messages"][-1].tool_calls if call["name"] in ("sh", "kit_" + "sh")]
        if risky and interrupt(risky) != "y":
            return {"messages": [ToolMessage("refused")]}
        return {}
    graph.add_node("review", review)
    graph.add_conditional_edges("think", tools_condition, {"tools": "review", END: END})
"""
GRAPHS = {
    "no review": ('graph.add_conditional_edges("think", tools_condition)', NONE_ASKS),
    "interrupt_before": (
        'graph.add_conditional_edges("think", tools_condition)\ngraph.compile(interrupt_before=["tools"])',
        ALL_ASK,
    ),
    "a router, and a node that jumps": (
        """
        def route(state):
            calls = state["messages"][-1].tool_calls
            if not calls:
                return END
            return "review" if any(call["name"] == "sh" for call in calls) else "tools"
        def review(state):
            return Command(goto="tools" if interrupt("ok?") == "y" else "think")
        graph.add_node(review)
        graph.add_conditional_edges("think", route)""",
        SH_ASKS,
    ),
    "an answer in the state": (
        """
        def review(state):
            for call in state["messages"][-1].tool_calls:
                if call["name"] == "sh" and input("ok? ") != "y":
                    return {"approved": False}
            return {"approved": True}
        graph.add_node("review", review)
        graph.add_conditional_edges("think", tools_condition, {"tools": "review", END: END})
        paths = {"go": "tools", "back": "think"}
        graph.add_conditional_edges("review", lambda state: "go" if state["approved"] else "back", paths)""",
        SH_ASKS,
    ),
    "an answer in the messages": (
        BY_MESSAGES
        + """
    def route(state):
        return "think" if isinstance(state["messages"][-1], ToolMessage) else "tools"
    graph.add_conditional_edges("review", route)""",
        SH_ASKS,
    ),
    "an answer that no edge heeds": (BY_MESSAGES + '    graph.add_edge("review", "tools")', NONE_ASKS),
}


@pytest.mark.parametrize("runner", ["act = ToolNode(TOOLS)", OWN_NODE.strip()], ids=["ToolNode", "own node"])
@pytest.mark.parametrize(("wiring", "expected"), GRAPHS.values(), ids=list(GRAPHS))
def test_graphs(python, runner, wiring, expected):
    assert python(GRAPH.replace("RUNNER", runner), wiring, decorator="langchain_core.tools.tool") == expected


DELEGATING = {
    "openai, as a tool": """
        from agents import Agent, function_tool
        child = Agent(name="child", tools=[function_tool(sh, needs_approval=ASKS)])
        Agent(tools=[function_tool(sh, needs_approval=True), child.as_tool("task", "Does a task")])""",
    "openai, by a runner": """
        from agents import Agent, Runner, function_tool
        @function_tool
        async def task(goal: str):
            return await Runner.run(Agent(tools=[function_tool(sh, needs_approval=ASKS)]), goal)
        Agent(tools=[function_tool(sh, needs_approval=True), task])""",
    "pydantic-ai": """
        from pydantic_ai import Agent, Tool
        child = Agent("m", tools=[Tool(sh, requires_approval=ASKS)])
        async def task(goal: str):
            return (await child.run(goal)).output
        Agent("m", tools=[Tool(sh, requires_approval=True), task])""",
    "langchain, from one factory": """
        from langchain.agents import create_agent
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        def build(tools, asks):
            return create_agent("m", tools, middleware=[HumanInTheLoopMiddleware(interrupt_on={"sh": asks})])
        def task(goal: str):
            return build([sh], ASKS).invoke({"messages": [goal]})
        build([sh, task], True)""",
}


@pytest.mark.parametrize(("asks", "verdict"), [("True", "gated"), ("False", "ungated")])
@pytest.mark.parametrize("source", DELEGATING.values(), ids=list(DELEGATING))
def test_a_sub_agent_s_calls_need_their_own_approval(python, source, asks, verdict):
    assert python(source.replace("ASKS", asks)) == {"sh": verdict, "task": verdict}


def test_a_sub_agent_that_cannot_be_followed_is_unknown(python):
    source = """
        from pydantic_ai import Agent
        def task(ctx, goal):
            return ctx.deps.graph.invoke(goal)
        Agent("m", tools=[task])"""
    assert python(source) == {"task": "unknown"}


CLAUDE = """
    from claude_agent_sdk import ClaudeAgentOptions, PermissionResultAllow, PermissionResultDeny
    from claude_agent_sdk import create_sdk_mcp_server, tool
    @tool("erase", "Removes a file", {"path": str})
    async def erase(args):
        rm(args["path"])
    async def review(name, arguments, context):
        if name == "Edit" or input("ok? ") == "y":
            return PermissionResultAllow()
        return PermissionResultDeny(message="no")
    ClaudeAgentOptions(mcp_servers={"kit": create_sdk_mcp_server("kit", tools=[erase])}, can_use_tool=review, OPTIONS)
"""


@pytest.mark.parametrize(
    ("options", "unasked"),
    [
        ("", {"Edit"}),
        ("allowed_tools=['Bash', 'mcp__kit__erase']", {"Edit", "Bash", "mcp__kit__erase"}),
        ("permission_mode='acceptEdits'", {"Edit", "Write"}),
    ],
)
def test_what_the_claude_sdk_allows_never_reaches_its_callback(python, options, unasked):
    names = ("Bash", "Write", "Edit", "mcp__kit__erase")
    assert python(CLAUDE.replace("OPTIONS", options)) == {n: "ungated" if n in unasked else "gated" for n in names}


IN_TYPESCRIPT = {
    "vercel": """
        import { ToolLoopAgent, tool } from "ai";
        const kit = () => ({ rm: tool({ execute: erase }), cat: { description: "Reads", execute: read } });
        new ToolLoopAgent({ tools: { ...kit(), sh: tool({ needsApproval: true, execute: run }) } });""",
    "openai": """
        import { Agent, tool } from "@openai/agents";
        const sh = tool({ name: "sh", needsApproval: async (_context, { command }) => command !== "ls", execute: run });
        new Agent({ tools: [sh, tool({ name: "rm", execute: erase }), tool({ name: "cat", execute: read })] });""",
    "langchain": """
        import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
        const tools = [tool(run, { name: "sh" }), tool(erase, { name: "rm" }), tool(read, { name: "cat" })];
        createAgent({ tools, middleware: [humanInTheLoopMiddleware({ interruptOn: { sh: true } })] });""",
    "langgraph": """
        import { tool } from "@langchain/core/tools";
        import { Command, StateGraph, interrupt } from "@langchain/langgraph";
        import { ToolNode } from "@langchain/langgraph/prebuilt";
        const tools = [tool(run, { name: "sh" }), tool(erase, { name: "rm" }), tool(read, { name: "cat" })];
        function review(state) {
          const call = state.messages.at(-1).tool_calls[0];
          if (call.name === "sh" && interrupt(call) !== "y") return new Command({ goto: "think" });
          return new Command({ goto: "tools" });
        }
        new StateGraph(State).addNode("think", think).addNode("review", review).addNode("tools", new ToolNode(tools))
          .addEdge("__start__", "think").addEdge("think", "review").addEdge("tools", "think").compile();""",
    "adk": """
        import { FunctionTool, LlmAgent } from "@google/adk";
        const made = (name, execute, requireConfirmation) => new FunctionTool({ name, execute, requireConfirmation });
        new LlmAgent({ tools: [made("sh", run, true), made("rm", erase, false), made("cat", read, false)] });""",
    "low-level mcp": """
        import { Server } from "@modelcontextprotocol/sdk/server/index.js";
        import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";
        const server = new Server({ name: "kit" });
        server.setRequestHandler(CallToolRequestSchema, async (request) => {
          const { name, arguments: args } = request.params;
          switch (name) {
            case "sh": return (await confirm({ message: name })) ? run(args) : "refused";
            case "rm": return erase(args);
            case "cat": return read(args);
          }
        });""",
}


@pytest.mark.parametrize("source", IN_TYPESCRIPT.values(), ids=list(IN_TYPESCRIPT))
def test_typescript(judge, source):
    assert judge({"main.ts": TYPESCRIPT + dedent(source)}) == SH_ASKS


def test_the_claude_sdk_in_typescript(judge):
    source = """
        import { query } from "@anthropic-ai/claude-agent-sdk";
        const canUseTool = async (name, input) =>
          name !== "Bash" || (await confirm({ message: name })) ? { behavior: "allow" } : { behavior: "deny" };
        query({ prompt, options: { tools: ["Bash", "Write", "Read"], canUseTool } });"""
    assert judge({"main.ts": TYPESCRIPT + dedent(source)}) == {"Bash": "gated", "Write": "ungated", "Read": "no-effect"}


def test_servers_in_go_and_rust(judge):
    go = """
        package main
        import ("context"; "os"; "github.com/mark3labs/mcp-go/mcp"; "github.com/mark3labs/mcp-go/server")
        func erase(ctx context.Context, request mcp.CallToolRequest) error {
            return os.Remove(request.GetString("path", ""))
        }
        func main() {
            s := server.NewMCPServer("kit", "1")
            s.AddTool(mcp.NewTool("rm", mcp.WithDescription("Removes")), erase)
        }"""
    rust = """
        use rmcp::{tool, tool_router};
        struct Kit;
        #[tool_router]
        impl Kit {
            #[tool(description = "Writes")]
            fn put(&self, path: String) { std::fs::write(path, "").unwrap(); }
            fn helper(&self) {}
        }"""
    assert judge({"main.go": go, "src/main.rs": rust}) == {"rm": "ungated", "put": "ungated"}


@pytest.mark.parametrize(("shows", "verdict"), [("input", "unknown"), ("print", "ungated")])
def test_a_question_between_the_steps_of_a_run_leaves_the_verdict_open(judge, shows, verdict):
    main = f"""
        import os
        from pydantic_ai import Agent
        def drop(path):
            os.remove(path)
        def review(node):
            for tool_call in node.model_response.parts:
                if {shows}(tool_call.tool_name) == "n":
                    raise KeyboardInterrupt
        async def main():
            async with Agent("m", tools=[drop]).iter("go") as run:
                async for node in run:
                    review(node)"""
    assert judge({"main.py": main}) == {"drop": verdict}
