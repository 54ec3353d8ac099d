"""Builds parts of the project with one source file changed. The checkout is never written.

It repeats the build's own commands for the objects that the file goes into, and links them with
the build's other objects, in a tree like the build's.
"""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"
PROGRAMS = ("bin/driftlock", "bin/driftlock-properties", "bin/core-tests")


def module_of(backend: str) -> str:
    return f"lib/driftlock/backends/{backend}.so"


class CannotPlant(Exception):
    """The change no longer applies to the source, or its copy does not build."""


class DoesNotCompile(CannotPlant):
    pass


@dataclass
class Change:
    file: str
    text: str
    only: list[str] = field(default_factory=list)
    """For a header: the sources that see the change, if not all."""
    quick: bool = False
    """Compile with little optimisation, and with the standard library precompiled."""


def run(command: list[str], failure: type[CannotPlant] = CannotPlant) -> str:
    result = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if result.returncode != 0:
        raise failure(f"{shlex.join(command)}\n{result.stdout}{result.stderr}")
    return result.stdout


def command_in(line: str) -> list[str]:
    """For nvcc it is the bare command, with its object named as the linker's command names it."""
    words = shlex.split(line.removeprefix(": && ").removesuffix(" && :"))
    if not any(word.endswith("/keep-device-code") for word in words):
        return words
    command = words[words.index("&&") + 3 :]
    command = command[: command.index("-o") + 2]
    command[-1] = str(Path(command[-1]).relative_to(BUILD))
    return command


def is_nvcc(command: list[str]) -> bool:
    return "-gencode" in command


def only_newest_ptx(command: list[str]) -> list[str]:
    """The virtual device runs nothing else, and the rest takes most of nvcc's time."""
    targets = [word for word in command if word.startswith("arch=")]
    unwanted = {"-gencode", "--keep", *targets}
    return [word for word in command if word not in unwanted] + ["-gencode", targets[-1]]


@cache
def commands_of(target: str) -> list[list[str]]:
    """Those that compile an object of the target or of its archives, and last its link."""
    text = run(["ninja", "-t", "commands", target]).replace("\\$ORIGIN", "$ORIGIN")
    *others, link = (command_in(line) for line in text.splitlines())
    linked = set(link)
    for command in others:
        if "qc" in command and command[after("qc", command)] in link:
            linked.update(command)
    return [c for c in others if "-c" in c and "-o" in c and c[after("-o", c)] in linked] + [link]


def same_build_id(target: str) -> list[str]:
    """Twins know each other by it, and both are rebuilt with the change."""
    found = re.search(r"Build ID: (\w+)", run(["readelf", "--notes", str(BUILD / target)]))
    return [f"-Wl,--build-id=0x{found[1]}"] if found else []


@cache
def headers_of(output: str) -> str:
    return run(["ninja", "-t", "deps", output])


def after(option: str, command: list[str]) -> int:
    return command.index(option) + 1


def reads(command: list[str], change: Change) -> bool:
    source = command[after("-c", command)]
    if not change.file.endswith(".hpp"):
        return source == str(SOURCE / change.file)
    if change.only and not source.endswith(tuple(change.only)):
        return False
    if is_nvcc(command):
        headers = Path(command[after("-MF", command)]).read_text().split()
        return any(header.endswith(f"/{change.file}") for header in headers)
    return f"/{change.file}\n" in headers_of(command[after("-o", command)])


@cache
def precompiled(command: tuple[str, ...]) -> str:
    """A header of the standard library, for a command that lacks only its files."""
    header = Path(tempfile.mkdtemp(dir=PRECOMPILED.name)) / "library.hpp"
    header.write_text("#include <bits/stdc++.h>\n")
    run([*command, "-x", "c++-header", "-c", str(header), "-o", f"{header}.gch"])
    return str(header)


PRECOMPILED = tempfile.TemporaryDirectory(prefix="driftlock-headers-")
PRECOMPILING = threading.Lock()


class Tree:
    """Programs and back ends, each of which is the build's until `rebuild` is called for it."""

    def __init__(self, path: Path, change: Change | None) -> None:
        self.path = path
        self.change = change
        self.reached: dict[str, bool] = {}
        self.compiled: dict[str, str] = {}  # By the build's object, which targets may share.
        (path / "bin").mkdir()
        for program in PROGRAMS:  # Real copies, because they look for back ends beside themselves.
            shutil.copy(BUILD / program, path / program)
        shutil.copytree(
            BUILD / "lib", path / "lib", copy_function=lambda a, b: Path(b).symlink_to(a)
        )
        if change:
            copy = path / change.file
            copy.parent.mkdir(parents=True)
            copy.write_text(change.text)

    def rebuild(self, target: str) -> bool:
        """Returns whether the change reaches the target."""
        if self.change is None or target in self.reached:
            return self.reached.get(target, False)
        *compilations, link = (list(command) for command in commands_of(target))
        affected = [command for command in compilations if reads(command, self.change)]
        for command in affected:
            original = command[after("-o", command)]
            if original not in self.compiled:
                self.compiled[original] = str(self.path / f"{len(self.compiled)}.o")
                self.compile(command, self.change, self.compiled[original])
            changed = self.compiled[original]
            if original in link:
                link[link.index(original)] = changed
            else:  # Ahead of the archive that holds the original, which is then left there.
                link.insert(after("-o", link) + 1, changed)
        if affected:
            (self.path / target).unlink()
            link[after("-o", link)] = str(self.path / target)
            run([*link, *same_build_id(target)])
        self.reached[target] = bool(affected)
        return bool(affected)

    def compile(self, original: list[str], change: Change, output: str) -> None:
        source = original[after("-c", original)]
        if not change.file.endswith(".hpp"):
            source = str(self.path / change.file)
        compiler, *options = (
            word for word in original[: original.index("-MD")] if not word.endswith("/ccache")
        )
        options = [*(only_newest_ptx(options) if is_nvcc(original) else options), "-w"]
        if change.quick:
            options.append("-O1")
            with PRECOMPILING:
                options += ["-include", precompiled((compiler, *options))]
        copies = [f"-I{self.path}/include", f"-I{self.path}"]
        run([compiler, *copies, *options, "-o", output, "-c", source], DoesNotCompile)


@contextmanager
def planted(change: Change | None) -> Iterator[Tree]:
    with tempfile.TemporaryDirectory(prefix="driftlock-fault-") as folder:
        yield Tree(Path(folder), change)
