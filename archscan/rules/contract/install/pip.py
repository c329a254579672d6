"""What `pip install` can do from the wheels in the tree alone."""

import email
import os
import posixpath
import re
import tomllib
import zipfile
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from archscan.link.manifests import at
from archscan.link.python_manifests import setup_cfg
from archscan.link.python_names import normalised
from archscan.rules.contract.install.state import HOLE, Refused, Shell, shown
from archscan.rules.contract.machine import SYSTEM_BIN, USER_BIN

LAUNCHER = "Write a launcher into /usr/local/bin or ~/.local/bin and `chmod +x` it, which needs no download."
_VALUED = {
    "-r": "requirement",
    "-f": "find-links",
    "-t": "target",
    "-c": "constraint",
    "-i": "index-url",
    "-w": "wheel-dir",
}
_TAKES_VALUE = r"""(?x) requirement|find-links|target|prefix|root|constraint|(extra-)?index-url|timeout|retries|python
    | \S+-(binary|dir|action|host|strategy|bar|settings)"""
_LARGEST_METADATA = 1_000_000


class Distribution(NamedTuple):
    name: str
    needs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()


def pip_install(shell: Shell, words: list[str], environment: str) -> None:
    options: dict[str, list[str]] = {"find-links": " ".join(shell.variables.get("PIP_FIND_LINKS", ())).split()}
    targets: list[str] = []
    _read_words(shell, words, options, targets)
    if HOLE in "".join([*targets, *options["find-links"]]) or "python" in options or "root" in options:
        shell.lose_track()
        return
    seen = shell.machine.distributions if not environment else shell.elsewhere | {"pip"}
    pip = _Pip(shell, options, seen)
    found = pip.resolve([pip.located(target) for target in targets], with_needs="no-deps" not in options)
    folder = f"{environment}/bin" if environment else USER_BIN if "user" in options else SYSTEM_BIN
    for place in (*options.get("target", ()), *options.get("prefix", ())):
        folder = f"{shell.path(place)}/bin"
    for distribution in found if environment != HOLE else ():
        if folder in (SYSTEM_BIN, USER_BIN):
            shell.machine.distributions.add(distribution.name)
            shell.machine.modules.update(distribution.modules)
            shell.machine.has_more_modules |= not distribution.modules
        else:
            shell.elsewhere.add(distribution.name)
        shell.make_folder(folder)
        for script in distribution.scripts:
            shell.make_file(f"{folder}/{script}", executable=True)


def _read_words(shell: Shell, words: list[str], options: dict[str, list[str]], targets: list[str]) -> None:
    pending = iter(words)
    for word in pending:
        flag, has_value, value = word.partition("=")
        name = _VALUED.get(flag, flag.removeprefix("--"))
        if not word.startswith("-"):
            targets.append(word)
        elif not re.fullmatch(_TAKES_VALUE, name) or name in ("no-cache-dir", "prefer-binary"):
            options[name] = []
        elif (value := value if has_value else next(pending, "")) not in options.setdefault(name, []):
            options[name].append(value)
            if name == "requirement":
                if shell.exists(path := shell.path(value)) is False:
                    raise Refused(f"pip cannot open {shown(path)}")
                inside = shell.machine.in_tree(path) if path not in shell.machine.files else None
                text = HOLE if inside is None or HOLE in path else shell.machine.candidate.text(inside)
                text = re.sub(r"(?m)(^|\s)#.*|--hash\S+", "", text.lstrip("\ufeff").replace("\\\n", " "))
                for line in filter(None, map(str.strip, text.split("\n"))):
                    _read_words(shell, line.split() if line.startswith("-") else [line], options, targets)


class _Pip:
    def __init__(self, shell: Shell, options: dict[str, list[str]], installed: set[str]) -> None:
        self.shell, self.options, self.installed = shell, options, installed
        self.candidate, self.minor = shell.machine.candidate, shell.machine.candidate.minor
        places = (shell.path(link.removeprefix("file://")) for link in options["find-links"])
        self.archives = [path for place in places for path in shell.matching(f"{place}/*") if not path.endswith("*")]

    def located(self, target: str) -> Distribution | str:
        path = self.shell.path(re.sub(r"\[[\w, -]*\]$", "", target))
        if target.endswith(".whl"):
            return self._wheel(path)
        if "://" in target:
            raise Refused(f"pip cannot download {target}", LAUNCHER)
        return self._project(path) if target.startswith(".") or "/" in target else target

    def resolve(
        self, wanted: list[Distribution | str], *, with_needs: bool = True, why: str = ""
    ) -> list[Distribution]:
        found = {each.name: each for each in wanted if isinstance(each, Distribution)}
        pending = [each for each in wanted if isinstance(each, str)]
        pending += (need for each in found.values() for need in each.needs if with_needs)
        system = {"python_version": f"3.{self.minor}", "python_full_version": f"3.{self.minor}.0", "extra": ""}
        system |= {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
        for text in pending:
            try:
                requirement = Requirement(text)
            except InvalidRequirement as error:
                raise Refused(f"pip cannot read the requirement {text}") from error
            name = normalised(requirement.name)
            is_there = name in found or (name in self.installed and not why)
            if is_there or (requirement.marker and not requirement.marker.evaluate(system)):
                continue
            found[name] = self._find(requirement, why)
            pending += found[name].needs if with_needs else ()
        return list(found.values())

    def _find(self, requirement: Requirement, why: str) -> Distribution:
        name = normalised(requirement.name)
        for path in self.archives:
            file = posixpath.basename(path)
            if normalised(file).startswith(f"{name}-") and not file.endswith(".whl"):
                self.shell.lose_track()  # It would have to be built.
                return Distribution(name)
            try:
                given, version, _, tags = parse_wheel_filename(file)
            except InvalidWheelFilename:
                continue
            fits = (
                re.search("any|linux", tag.platform)
                and tag.interpreter != "py2"
                and tag.abi in ("none", "abi3", f"cp3{self.minor}")
                for tag in tags
            )
            if given == name and requirement.specifier.contains(version, prereleases=True) and any(fits):
                return self._wheel(path)
        links = ", ".join(map(shown, self.options["find-links"]))
        where = links and f"{links} has no wheel for it and "
        remedy = LAUNCHER if why else "Ship its wheel and give pip `--no-index --find-links wheels`, or do without it."
        raise Refused(f"pip needs {requirement}{why}, but {where}the gate has no package index", remedy)

    def _wheel(self, path: str) -> Distribution:
        place = self.shell.on_disk(path)
        if place is None or not os.path.isfile(place):
            if self.shell.exists(path) is False:
                raise Refused(f"{shown(path)} does not exist", LAUNCHER)
            self.shell.lose_track()
            return Distribution(path)
        try:
            name = parse_wheel_filename(posixpath.basename(path))[0]
            with zipfile.ZipFile(place) as wheel:
                texts = {}
                for entry in wheel.namelist():
                    if found := re.fullmatch(r"[^/]+\.dist-info/(METADATA|WHEEL|entry_points\.txt)", entry):
                        with wheel.open(entry) as file:
                            texts[found[1]] = file.read(_LARGEST_METADATA).decode("utf-8", "replace")
                entries = wheel.namelist()
            groups = setup_cfg(texts.get("entry_points.txt", ""))
            needs = email.message_from_string(texts["METADATA"] + texts["WHEEL"][:0]).get_all("Requires-Dist", [])
        except Exception as error:  # zipfile raises many kinds on a damaged archive.
            raise Refused(
                f"{shown(path)} is no valid wheel", "Build it with `pip wheel`, or do not install it."
            ) from error
        scripts = [
            *groups.get("console_scripts", ()),
            *(posixpath.basename(e) for e in entries if ".data/scripts/" in e),
        ]
        modules = {re.split(r"[/.]", re.sub(r"^[^/]+\.data/\w+lib/", "", entry))[0] for entry in entries}
        return Distribution(name, tuple(needs), tuple(modules), tuple(scripts))

    def _project(self, path: str) -> Distribution:
        folder = self.shell.machine.in_tree(path)
        if folder is None or (self.shell.exists(path) is not False and not self.shell.is_folder(path)):
            self.shell.lose_track()
            return Distribution(path)
        name = posixpath.join(folder, "pyproject.toml")
        if not any(self.candidate.is_file(posixpath.join(folder, each)) for each in ("pyproject.toml", "setup.py")):
            raise Refused(f"pip finds no project in {shown(path)}", LAUNCHER)
        try:
            manifest = tomllib.loads(self.candidate.text(name))
        except (ValueError, RecursionError) as error:
            raise Refused(f"{name} is not valid TOML ({error})", "Correct it.") from error
        tools = _texts(at(manifest, "build-system", "requires"), ["setuptools"])
        if "no-build-isolation" not in self.options:
            self.resolve([*tools], why=" to build the project")
        elif tools and not any(normalised(re.split(r"[^\w.-]", tool)[0]) in self.installed for tool in tools):
            raise Refused(f"the gate's Python has no {tools[0]} to build the project with", LAUNCHER)
        if not tools:
            self.shell.lose_track()  # A backend of its own may do anything.
        title = normalised(str(at(manifest, "project", "name") or at(manifest, "tool", "poetry", "name")))
        needs = _texts(at(manifest, "project", "dependencies"), [])
        return Distribution(title, needs=tuple(needs), scripts=tuple(self.candidate.scripts(folder)))


def _texts(listed: object, default: list[str]) -> list[str]:
    return list(map(str, listed)) if isinstance(listed, list) else default
