"""The tools offered to the model."""

from .files import edit_file, list_files, read_file, write_file
from .shell import run_command
from .spec import Access, Tool

TOOLS = {
    tool.name: tool
    for tool in (
        Tool("list_files", "List a folder.", ("path",), Access.READ, list_files),
        Tool("read_file", "Read a text file.", ("path",), Access.READ, read_file),
        Tool("write_file", "Create or replace a file.", ("path", "content"), Access.WRITE, write_file),
        Tool("edit_file", "Replace one passage of a file.", ("path", "old", "new"), Access.WRITE, edit_file),
        Tool("run_command", "Run a shell command.", ("command",), Access.EXECUTE, run_command),
    )
}
