"""Checks an installed archscan: it has every file of the checkout, and its commands run from another folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

import archscan

CHECKOUT = Path(__file__).resolve().parent.parent
SAMPLES = CHECKOUT / "samples"
ONE, OTHER = SAMPLES / "harnesses/layered", SAMPLES / "harnesses/per-tool-copies"
COMMANDS = (
    ["scan", ONE],
    ["scan", ONE, "--format", "html"],
    ["lint", ONE, "--profile", "doc2harness", "--fail-on", "never"],
    ["fix", OTHER],
    ["compare", ONE, OTHER, "--format", "html"],
    ["study", SAMPLES / "harnesses", "--scores", SAMPLES / "results.csv", "--format", "html"],
    ["explain", "propagation_cost"],
)


def main() -> None:
    package = Path(archscan.__file__).parent
    if package.is_relative_to(CHECKOUT):
        sys.exit(f"{package} is the checkout, not an installed package")
    listing = ["git", "-C", str(CHECKOUT), "ls-files", "archscan", "graphs", "metrics"]
    tracked = subprocess.check_output(listing, encoding="utf-8").splitlines()
    if missing := [path for path in tracked if not (package / path.removeprefix("archscan/")).is_file()]:
        sys.exit(f"not installed: {', '.join(missing)}")
    program = Path(sys.executable).with_name("archscan")
    with tempfile.TemporaryDirectory() as elsewhere:
        for arguments in COMMANDS:
            subprocess.run([program, *arguments], cwd=elsewhere, stdout=subprocess.DEVNULL, check=True)
    print(f"installed: {len(tracked)} files are present and {len(COMMANDS)} commands run")


if __name__ == "__main__":
    main()
