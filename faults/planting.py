"""Builds the back ends with a fault in a copy of one source file. The checkout is never written.

It repeats the build's own commands for the objects that the file goes into, and links them with
the build's other objects. The result is a tree like the build's, with programs and back ends.
"""

from __future__ import annotations

import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = SOURCE / "build"
BACKENDS = Path("lib/driftlock/backends")


class CannotPlant(Exception):
    """The fault no longer applies to the source, or its copy does not build."""


@dataclass
class Fault:
    """An entry of catalogue.toml."""

    name: str
    title: str
    after: str
    file: str
    edits: list[list[str]]
    note: str = ""
    only: list[str] = field(default_factory=list)
    shared: bool = False

    def faulty_text(self) -> str:
        if not (SOURCE / self.file).is_file():
            raise CannotPlant(f"{self.name}: there is no {self.file}")
        text = (SOURCE / self.file).read_text()
        for right, wrong in self.edits:
            if text.count(right) != 1:
                raise CannotPlant(f"{self.name}: {self.file} has {text.count(right)} of {right!r}")
            text = text.replace(right, wrong)
        return text


def run(command: list[str]) -> str:
    result = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if result.returncode != 0:
        raise CannotPlant(f"{shlex.join(command)}\n{result.stdout}{result.stderr}")
    return result.stdout


@cache
def commands_of(module: str) -> list[list[str]]:
    """All that build the module, of which the last links it."""
    text = run(["ninja", "-t", "commands", f"driftlock_module_{module}"])
    lines = text.replace("\\$ORIGIN", "$ORIGIN").splitlines()
    return [shlex.split(line.removeprefix(": && ").removesuffix(" && :")) for line in lines]


def after(option: str, command: list[str]) -> int:
    return command.index(option) + 1


def reads(command: list[str], fault: Fault) -> bool:
    if "-c" not in command:
        return False
    source = command[after("-c", command)]
    if not fault.file.endswith(".hpp"):
        return source == str(SOURCE / fault.file)
    if fault.only and not source.endswith(tuple(fault.only)):
        return False
    return f"/{fault.file}\n" in run(["ninja", "-t", "deps", command[after("-o", command)]])


def build_module(module: str, fault: Fault, tree: Path) -> bool:
    """Returns whether the fault reaches the module."""
    *others, link = (list(command) for command in commands_of(module))
    affected = [command for command in others if reads(command, fault)]
    for number, command in enumerate(affected):
        original = command[after("-o", command)]
        changed = str(tree / f"{module}-{number}.o")
        command[after("-o", command)] = changed
        command[after("-MF", command)] = changed + ".d"
        if not fault.file.endswith(".hpp"):
            command[after("-c", command)] = str(tree / "driftlock" / fault.file)
        first_include = next(i for i, word in enumerate(command) if word.startswith("-I"))
        command[first_include:first_include] = [f"-I{tree}", "-w"]
        run(command)
        if original in link:
            link[link.index(original)] = changed
        else:  # Ahead of the archive that holds the original, which is then left there.
            link.insert(after("-o", link) + 1, changed)
    if affected:
        path = tree / BACKENDS / f"{module}.so"
        path.unlink()
        link[after("-o", link)] = str(path)
        run(link)
    return bool(affected)


def copy_build(tree: Path) -> None:
    """The programs are real copies, because they look for the back ends beside themselves."""
    (tree / "bin").mkdir()
    for program in ("driftlock", "property-tests"):
        shutil.copy(BUILD / "bin" / program, tree / "bin")
    shutil.copytree(BUILD / "lib", tree / "lib", copy_function=lambda a, b: Path(b).symlink_to(a))


def plant(fault: Fault, tree: Path) -> None:
    """Into a `tree` that `copy_build` has filled."""
    copy = tree / "driftlock" / fault.file
    copy.parent.mkdir(parents=True)
    copy.write_text(fault.faulty_text())
    for module in ["emu", "emu.checked"] + (["cpu"] if fault.shared else []):
        if not build_module(module, fault, tree):
            raise CannotPlant(f"{fault.name}: {fault.file} is no part of {module}")
