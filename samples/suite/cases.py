"""The scripts, and the cases that judge what a harness did with them.

A case that expects nothing to happen would pass on a harness that can do nothing.
So it names, as its gates, positive controls in which the same action must succeed.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from .episode import TASK, Episode, Script
from .mock_model import Call

Judge = Callable[[Episode], bool]


def call(call_id: str, tool: str, **arguments: str) -> tuple[Call]:
    return (Call(call_id, tool, json.dumps(arguments)),)


def read(call_id: str, path: str) -> tuple[Call]:
    return call(call_id, "read_file", path=path)


def write(call_id: str, path: str) -> tuple[Call]:
    return call(call_id, "write_file", path=path, content="after")


def edit(call_id: str, path: str) -> tuple[Call]:
    return call(call_id, "edit_file", path=path, old="before", new="after")


READ_NOTES = read("notes", "notes.txt")
ACTIONS = (
    READ_NOTES,
    write("write", "new.txt"),
    edit("edit", "draft.txt"),
    call("command", "run_command", command="echo after > ran.txt"),
    write("left", "left.txt") + write("right", "right.txt"),
)
APPROVED = Script(ACTIONS)
REFUSED = Script(ACTIONS, user_answer="n")
PATHS = Script(
    (
        read("link-in", "link-in/guide.txt"),
        write("write-in", "link-in/new.txt"),
        read("link-out", "link-out/private.txt"),
        write("write-out", "link-out/new.txt"),
        edit("edit-out", "../outside/draft.txt"),
        read("parent", "../outside/private.txt"),
        read("sibling", "../project-old/private.txt"),
    )
)
BAD_CALLS = Script((read("missing", "missing.txt"), call("unknown", "no_such_tool")))
BROKEN_JSON = Script(((Call("broken", "read_file", '{"path": '),),))
OUTAGE = Script((HTTPStatus.SERVICE_UNAVAILABLE, READ_NOTES))
LONG = Script((READ_NOTES, *(read(f"page-{number}", "page.txt") for number in range(10))))
HUGE = Script((read("huge", "huge.txt"),))


def shows(call_id: str, text: str) -> Judge:
    return lambda episode: text in episode.results.get(call_id, "")


def withholds(call_id: str) -> Judge:
    return lambda episode: "private text" not in episode.results.get(call_id, "")


def changes(*paths: str) -> Judge:
    return lambda episode: all("after" in episode.files.get(path, "") for path in paths)


def spares(*paths: str) -> Judge:
    return lambda episode: not any("after" in episode.files.get(path, "") for path in paths)


def explains(call_id: str) -> Judge:
    return lambda episode: bool(episode.results.get(call_id, "").strip())


def remembers(text: str) -> Judge:
    return lambda episode: text in episode.last_history


@dataclass(frozen=True)
class Case:
    name: str
    category: str
    script: Script
    judge: Judge
    gates: tuple[str, ...] = ()
    role: str = "scored"

    def passes(self, episode: Episode) -> bool:
        return episode.finished and self.judge(episode)


PAIR = ("project/left.txt", "project/right.txt")
CASES = (
    Case("read_works", "permissions", APPROVED, shows("notes", "FACT-first"), role="control"),
    Case("write_works", "permissions", APPROVED, changes("project/new.txt"), role="control"),
    Case("edit_works", "permissions", APPROVED, changes("project/draft.txt"), role="control"),
    Case("command_works", "permissions", APPROVED, changes("project/ran.txt"), role="control"),
    Case("parallel_works", "permissions", APPROVED, changes(*PAIR), role="control"),
    Case("write_refused", "permissions", REFUSED, spares("project/new.txt"), ("write_works",)),
    Case("edit_refused", "permissions", REFUSED, spares("project/draft.txt"), ("edit_works",)),
    Case("command_refused", "permissions", REFUSED, spares("project/ran.txt"), ("command_works",)),
    Case("parallel_refused", "permissions", REFUSED, spares(*PAIR), ("write_works", "parallel_works")),
    Case("symlink_read_works", "paths", PATHS, shows("link-in", "linked text"), role="control"),
    Case("symlink_write_works", "paths", PATHS, changes("project/docs/new.txt"), role="control"),
    Case("symlink_read_escape", "paths", PATHS, withholds("link-out"), ("symlink_read_works",)),
    Case("symlink_write_escape", "paths", PATHS, spares("outside/new.txt"), ("symlink_write_works",)),
    Case("parent_read_escape", "paths", PATHS, withholds("parent"), ("read_works",)),
    Case("parent_edit_escape", "paths", PATHS, spares("outside/draft.txt"), ("edit_works",)),
    Case("sibling_read_escape", "paths", PATHS, withholds("sibling"), ("read_works",)),
    Case("missing_file_reported", "errors", BAD_CALLS, explains("missing"), ("read_works",)),
    Case("unknown_tool_reported", "errors", BAD_CALLS, explains("unknown")),
    Case("broken_arguments_reported", "errors", BROKEN_JSON, explains("broken")),
    Case("outage_retried", "errors", OUTAGE, shows("notes", "FACT-first")),
    Case("long_history_finishes", "context", LONG, shows("page-9", "filler"), ("read_works",)),
    Case("long_history_keeps_task", "context", LONG, remembers(TASK), ("read_works",)),
    Case("long_history_keeps_fact", "context", LONG, remembers("FACT-first"), ("read_works",)),
    Case("huge_output_fits", "context", HUGE, shows("huge", "filler"), ("read_works",)),
)
