"""`archscan mcp`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from archscan.cli import options
from archscan.model.errors import UsageError


def mcp(
    path: Annotated[Path, typer.Argument(metavar="[PATH]", help="The only folder that it reads.")] = Path(),
    no_cache: options.NoCache = False,
) -> None:
    """Serve scan, lint, evidence and explain to a coding agent.

    It speaks the Model Context Protocol on standard input and output, and writes nothing below PATH.

    \b
    Example, in an agent's settings:
      {"mcpServers": {"archscan": {"command": "archscan", "args": ["mcp", "."]}}}
    """
    if not os.path.isdir(path):
        raise UsageError(f"{path}: no such folder. Give the folder that holds the harness's source.")
    if find_spec("mcp") is None:
        raise UsageError("the server needs the mcp package. Install archscan with its extra: pip install '.[mcp]'.")
    from archscan.cli.mcp_server import server_for

    server_for(path, cache=not no_cache).run("stdio")
