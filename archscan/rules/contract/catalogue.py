"""The rules that a profile can report, with their explanations. Importing this reads no profile."""

CONTRACT_RULES: dict[str, str] = {
    "contract-file": """A file that the benchmark requires is missing or empty.

Why it matters: the gate rejects a build without it (an error), or it costs points in scoring (a warning).
What to do: add the file at the top of the candidate.""",
    "contract-executable": """A script that the benchmark starts lacks its run bit.

Why it matters: the gate rejects the build.
What to do: `chmod +x` it, and `git update-index --chmod=+x` if it travels through git.""",
    "contract-shell-syntax": """A script that the benchmark starts does not pass `bash -n`, or has CRLF line ends.

Why it matters: the gate rejects a script that does not parse. One with CRLF may parse and then fail when run.
What to do: correct the line, and save with LF line ends.""",
    "contract-compile": """A Python file that the gate compiles is not valid in the gate's version of Python.

Why it matters: one such file rejects the build, even a test or a draft that nothing imports.
What to do: correct the file or delete it.""",
    "contract-console-script": """The installer does not put the required command on PATH.

Why it matters: the gate runs the installer with no package index, and then looks for the command. `pip install .`
fails there, since it must download its build tools.
What to do: write a launcher into a folder on PATH and make it executable, or install wheels that the tree holds.""",
    "contract-session": """The session factory cannot be imported or called, or its result lacks a required member.

Why it matters: the gate calls the factory without arguments and inspects the result.
What to do: correct the line that fails. Import only what the gate's Python has or the installer supplies.
Not flagged: failures on a way that may not be taken, and members that cannot be followed; a note says so.""",
    "contract-command": """The gate's text scan does not find a required slash command.

Why it matters: the gate rejects the build, even if the command works under a spelling that the scan does not know.
What to do: implement it, and spell it with its slash in Python code outside comments and docstrings.
A warning lists commands that pass only through unused strings, and a note those that pass
only through a test, a path or a help text.""",
    "contract-stub-phrase": """A line holds a phrase that the gate takes for a stub.

Why it matters: the gate rejects the build, also for an abstract method, a docstring, a prompt or an honest message.
What to do: finish the code, or reword the line as the finding says if it is a false alarm.
Not flagged: whole-line comments and the folders that the gate skips.""",
    "contract-packaging": """The candidate holds a link or a special file, or is too large, so scoring would abort.

Why it matters: the gate accepts the build, which then gets no score. Virtual environments hold links.
What to do: delete it, or replace the link with a copy.""",
    "contract-spec": """Something that the benchmark's specification requires, and its gate does not check, is absent.

Why it matters: the build is accepted, and then fails the scenarios that rely on it.
What to do: add the flag, variable, member or subcommand that the message names.""",
    "contract-unknown": """A part of the gate that cannot be predicted without running the candidate.

Why it matters: no errors does not mean that the build will be accepted.
What to do: try that part in a clean environment before submitting.""",
}
