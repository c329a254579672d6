"""Call the model, run the tools that it asks for, and repeat."""

import json

from .context import History
from .errors import AgentError, ToolError
from .model import ModelClient
from .permissions import Gate
from .tools import TOOLS
from .workspace import Workspace


class Agent:
    def __init__(self, client: ModelClient, gate: Gate, workspace: Workspace) -> None:
        self.client = client
        self.gate = gate
        self.workspace = workspace

    def run(self, history: History, max_steps: int) -> str:
        schemas = [tool.schema() for tool in TOOLS.values()]
        for _ in range(max_steps):
            history.compact(self.client)
            reply = self.client.complete(history.messages, schemas)
            history.add_reply(reply)
            if not reply.get("tool_calls"):
                return str(reply["content"])
            for call in reply["tool_calls"]:
                history.add_result(call["id"], self.dispatch(call["function"]["name"], call["function"]["arguments"]))
        raise AgentError(f"no answer after {max_steps} steps")

    def dispatch(self, name: str, raw_arguments: str) -> str:
        tool = TOOLS.get(name)
        if tool is None:
            return f"Error: there is no tool named {name}. Choose from {', '.join(TOOLS)}."
        try:
            arguments = json.loads(raw_arguments)
            if not self.gate.allows(tool, arguments[tool.parameters[0]]):
                return "Permission denied."
            return tool.run(self.workspace, **arguments)
        except ToolError as error:
            return f"Error: {error}"
        except Exception as error:
            return f"Error: {name} failed with {type(error).__name__}: {error}"
