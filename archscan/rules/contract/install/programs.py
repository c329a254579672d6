"""What the programs that installers call do to files. Each gives its success, or None if that is not known."""

import posixpath
import re

from archscan.rules.contract.install.pip import LAUNCHER, pip_install
from archscan.rules.contract.install.state import HOLE, Refused, Shell, shown
from archscan.rules.contract.machine import HOME, ON_PATH, SYSTEM_BIN, USER_BIN

_PYTHON = r"python(3(\.\d+)?)?"
_HARMLESS = r"""(?x) awk|basename|cat|chown|cmp|cut|date|diff|du|file|grep|hash|head|id|ls|mktemp|readlink|rg
    |sed|sleep|sort|stat|tail|tput|tr|trap|umask|uname|wait|wc|whoami|unset|shopt"""
_WRITES = r"write|copy|symlink|link_to|subprocess|os\.system|\bpip\b|extract|runpy|exec\("
_ON_PATH = (
    r"""\.local\b|/usr/(local/)?bin(?!/(env|python|bash))|["']scripts["']|USER_?BASE|getuserbase|sys\.executable\)"""
)


def locate(shell: Shell, name: str) -> str | None:
    """Where `command -v` finds a program: None if nowhere, and a hole if that is not known."""
    if "/" in name:
        return (
            name if shell.is_executable(shell.path(name)) else None if shell.exists(shell.path(name)) is False else HOLE
        )
    wanted = shell.machine.candidate.profile.console_script
    folders = ":".join(shell.variables.get("PATH", ())).split(":")
    for path in (f"{folder}/{name}" for folder in folders):
        if (path in shell.machine.files or path in shell.machine.links) and shell.is_executable(path):
            return path
    if re.fullmatch(rf"(python|pip)(3(\.{shell.machine.candidate.minor})?)?", name):
        return f"{SYSTEM_BIN}/{name}"
    is_absent = wanted and name in (wanted.name, *wanted.absent_programs)
    return None if (is_absent and shell.machine.is_understood) or re.fullmatch(_PYTHON, name) else HOLE


def run_program(shell: Shell, words: list[str], given: str) -> bool | None:
    """`given` is its standard input."""
    if (path := locate(shell, words[0])) is None:
        raise Refused(
            f"the gate's machine has no {shown(words[0])}",
            LAUNCHER if words[0] != "sudo" else "Leave it out: the installer runs as root.",
        )
    name, arguments = posixpath.basename(words[0]), words[1:]
    flags = "".join(word.lstrip("-") for word in arguments if re.match(r"-\w", word))
    paths = [shell.path(word) for word in arguments if not word.startswith("-")]
    home = posixpath.dirname(posixpath.dirname(shell.path(path)))
    environment = home if f"{home}/pyvenv.cfg" in shell.machine.files or shell.on_disk(home) else ""
    if re.fullmatch(r"pip[\d.]*", name):
        return _python(shell, ["-m", "pip", *arguments], "", environment)
    if re.fullmatch(_PYTHON, name):
        return _python(shell, arguments, given, environment)
    match name:
        case "mkdir":
            for folder in paths:
                if (
                    "p" not in flags
                    and "--parents" not in arguments
                    and shell.exists(posixpath.dirname(folder)) is False
                ):
                    raise Refused(f"{shown(posixpath.dirname(folder))} does not exist", "Use `mkdir -p`.")
                shell.make_folder(folder)
        case "touch" | "tee":
            for file in paths:
                shell.make_file(file)
        case "chmod":
            _change_mode(shell, [word for word in arguments if not re.fullmatch(r"-[Rfvc]+|--\w*", word)])
        case "cp" | "mv" | "ln" | "install":
            _copy(shell, name, arguments, flags)
        case "rm":
            for file in paths:
                shell.machine.files.pop(file, None)
                shell.machine.links.pop(file, None)
                shell.removed.add(file)
        case "dirname" | "basename" if len(paths) == 1:
            shell.output.append(getattr(posixpath, name)(arguments[-1].rstrip("/")) or ".")
        case "realpath" | "readlink" if len(paths) == 1 and (name == "realpath" or flags):
            shell.output.append(shell.followed(paths[0]))
        case "id" if arguments == ["-u"]:
            shell.output.append("0")
        case "uname" if flags in ("", "s"):
            shell.output.append("Linux")
        case "cat" if not paths:
            shell.output.append(given)
        case "mktemp":
            shell.output.append(made := f"/tmp/made-{shell.steps}")
            shell.make_folder(made) if "d" in flags else shell.make_file(made, executable=False)
        case "ls" if paths:
            shell.output += (
                word for word in arguments if shell.exists(shell.path(word)) and not shell.is_folder(shell.path(word))
            )
            shell.output += [HOLE] * any(map(shell.is_folder, paths))
            return None if None in map(shell.exists, paths) else all(map(shell.exists, paths))
        case "curl" | "wget" | "apt-get" | "apt" if "--version" not in arguments:
            raise Refused(f"{name} needs the network, which the gate does not have", LAUNCHER)
        case _:
            wanted = shell.machine.candidate.profile.console_script
            if not re.fullmatch(_HARMLESS, name) and not (wanted and name == wanted.name):
                shell.lose_track()
            shell.output.append(HOLE)
            return None
    return True


def _change_mode(shell: Shell, words: list[str]) -> None:
    mode = words[0] if words else ""
    for path in map(shell.path, words[1:]):
        if shell.exists(path) is False:
            raise Refused(f"chmod finds no {shown(path)}")
        if HOLE in mode + posixpath.basename(path) or "*" in path:
            shell.lose_track()
        elif not shell.is_folder(path) and (runs := _run_bit(mode)) is not None:
            shell.machine.files[shell.followed(path)] = runs


def _run_bit(mode: str) -> bool | None:
    if mode.isdecimal():
        return any(digit in "1357" for digit in mode[-3:])
    return True if re.search(r"[+=][rw]*x", mode) else False if re.search(r"^a?-[rw]*x", mode) else None


def _copy(shell: Shell, name: str, arguments: list[str], flags: str) -> None:
    line = (
        re.sub(r"(^|\n)(?:-(\w*?)m\n?|--mode[=\n])([^\n]+)", r"\1-\2m\3", "\n".join(arguments))
        if name == "install"
        else ""
    )
    mode = re.search(r"(?m)^-\w*?m(.+)", line)
    *sources, target = [word for word in (line.split("\n") if line else arguments) if not word.startswith("-")] or [""]
    if "t" in flags or (name == "install" and "d" in flags) or not sources:
        for word in (*sources, target) if "d" in flags else ():
            shell.make_folder(shell.path(word))
        if "d" not in flags:
            shell.lose_track()
        return
    for source in sources:
        made, origin = shell.path(target), shell.path(source)
        made = f"{made}/{posixpath.basename(origin)}" if shell.is_folder(made) or target.endswith("/") else made
        if "D" in flags:
            shell.make_folder(posixpath.dirname(made))
        if name == "ln" and "s" in flags:
            relative = source if source.startswith(HOLE) else posixpath.join(posixpath.dirname(made), source)
            shell.make_file(made, link_to=origin if "r" in flags else posixpath.normpath(relative))
        elif shell.exists(origin) is False:
            raise Refused(f"{name} finds no {shown(origin)}")
        elif name == "install":
            shell.make_file(made, executable=not mode or bool(_run_bit(mode[1])))
        elif shell.is_folder(origin):
            shell.make_folder(made)
            shell.machine.is_disk_known, shell.machine.has_more_modules = False, True
            shell.machine.is_understood &= made not in ON_PATH
        elif (runs := shell.is_executable(origin)) is None:
            shell.lose_track()
        else:
            shell.make_file(made, executable=runs)


def _python(shell: Shell, arguments: list[str], given: str, environment: str) -> bool | None:
    while arguments and re.fullmatch(r"-[BEIOsSu]+", arguments[0]):
        arguments = arguments[1:]
    match arguments:
        case ["-m", "pip", *rest] if "install" in rest:
            pip_install(shell, [word for word in rest if word != "install"], environment)
            return True
        case ["-m", "pip", "wheel" | "download", *rest]:
            pip_install(shell, rest, HOLE)  # It needs what installing needs.
        case ["-m", "pip", *rest]:
            return True if "--version" in rest else None
        case ["-m", "venv", *rest] if "--system-site-packages" not in rest and rest:
            folder = shell.path(next((word for word in reversed(rest) if not word.startswith("-")), HOLE))
            shell.make_folder(f"{folder}/bin")
            for name in ("pyvenv.cfg", "bin/activate", "bin/python", "bin/python3", "bin/pip", "bin/pip3"):
                shell.make_file(f"{folder}/{name}", executable=name.startswith("bin/p"))
            return True
        case ["-m", "site", "--user-base"]:
            shell.output.append(f"{HOME}/.local")
            return True
        case ["-m", "compileall" | "py_compile" | "ensurepip" | "site", *_] | ["--version" | "-V"]:
            shell.output.append(HOLE)
            return True
        case ["-m", "build" | "virtualenv" | "setuptools" | "pipx" | "uv" as module, *_] if (
            module not in shell.machine.modules
        ):
            raise Refused(f"the gate's Python has no {module}", LAUNCHER)
        case ["-c", code, *_]:
            return _helper(shell, code, arguments[2:])
        case ["-", *rest] | ([] as rest):
            return _helper(shell, given, rest)
        case [script, *rest] if not script.startswith("-") and shell.on_disk(path := shell.path(script)):
            if shell.exists(path) is False:
                raise Refused(f"Python finds no {shown(path)}")
            return run_helper(shell, path, rest)
    shell.lose_track()
    shell.output.append(HOLE)
    return None


def run_helper(shell: Shell, path: str, arguments: list[str]) -> bool | None:
    candidate, inside = shell.machine.candidate, shell.machine.in_tree(path) or ""
    if fault := candidate.syntax_fault(inside):
        raise Refused(f"{inside} does not compile ({fault.message})")
    code = candidate.code(inside) if candidate.is_file(inside) else HOLE
    if re.search(r"(?m)^(from|import) (setuptools|distutils)\b", code) and "setuptools" not in shell.machine.modules:
        raise Refused(f"the gate's Python has no setuptools to run {inside} with", LAUNCHER)
    return _helper(shell, code, arguments)


def _helper(shell: Shell, code: str, arguments: list[str]) -> bool | None:
    """Python code is judged by what it mentions."""
    wanted = shell.machine.candidate.profile.console_script
    if not wanted:
        return None
    asks = {r"""get_path\(["']scripts["']\)\)""": SYSTEM_BIN, r"print\(sys\.executable\)": f"{SYSTEM_BIN}/python3"}
    shell.output.append(next((answer for ask, answer in asks.items() if re.search(ask, code)), HOLE))
    text = " ".join([code, *arguments])
    if not re.search(
        rf"{_WRITES}|{HOLE}|\bimport {wanted.name}|\bfrom (?!pathlib|__future__)\w+\S* import|setup\(", code
    ):
        return None
    was_understood = shell.machine.is_understood
    shell.lose_track()
    if wanted.name in text and re.search(_ON_PATH, text) and re.search(r"write|copy|symlink", code):
        runs = re.search(r"chmod|symlink|copy2?\(|0o[157]", code) is not None
        if runs or "chmod" not in shell.machine.candidate.script(wanted.installer):
            shell.make_folder(USER_BIN)
            shell.make_file(f"{USER_BIN}/{wanted.name}", executable=runs)
            shell.machine.is_understood = was_understood and not re.search(
                r"subprocess|os\.system|pip|zip|site|\.pth", code
            )
    return None
