"""Plants each fault of the catalogue, and prints which of the standard checks catches it.

Exit status: 0 all are caught, 1 one is not, 2 one cannot be planted or a check is broken.
"""

from __future__ import annotations

import argparse
import re
import sys
import time
import tomllib
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from checks import BrokenCheck, Catch, Check, Checks, catch_of, require_pass
from planting import BUILD, SOURCE, CannotPlant, Change, module_of, planted


@cache
def quickest_first(backend: str) -> list[Check]:
    return [
        partial(Checks.verify, backend=backend),
        partial(Checks.golden, backend=backend),
        partial(Checks.properties, backend=backend),
        partial(Checks.properties, backend=f"{backend}.checked"),
    ]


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
    hidden: str = ""

    def change(self) -> Change:
        if not (SOURCE / self.file).is_file():
            raise CannotPlant(f"{self.name}: there is no {self.file}")
        text = (SOURCE / self.file).read_text()
        for right, wrong in self.edits:
            if text.count(right) != 1:
                raise CannotPlant(f"{self.name}: {self.file} has {text.count(right)} of {right!r}")
            text = text.replace(right, wrong)
        return Change(self.file, text, self.only)


def read_catalogue(backend: str) -> dict[str, Fault]:
    entries = tomllib.loads((Path(__file__).parent / "catalogue.toml").read_text())
    faults = {}
    for name, entry in entries.items():
        on_ptx = entry.pop("ptx", {})
        faults[name] = Fault(name, **(entry | on_ptx if backend == "ptx" else entry))
    return faults


@cache
def confirm(check: Check, seed: int) -> None:
    with planted(None) as tree:
        require_pass(check, Checks(tree, seed))


def try_fault(fault: Fault, backend: str, seed: int) -> Catch | None:
    """The time is that of all checks up to the catch, shrinking included."""
    with planted(fault.change()) as tree:
        for module in [backend, f"{backend}.checked"] + (["cpu"] if fault.shared else []):
            if not tree.rebuild(module_of(module)):
                raise CannotPlant(f"{fault.name}: {fault.file} is no part of {module}")
        start = time.monotonic()
        for check in quickest_first(backend):
            if catch := check(Checks(tree, seed)):
                catch.seconds = time.monotonic() - start
                confirm(check, seed)
                return catch
    return None


def count_false_alarms(backend: str, seeds: range, cases: int) -> int:
    """Checks that take no seed are run once, and the checked properties at every tenth seed."""
    alarms = 0
    names = "*"
    with planted(None) as tree:
        for seed in seeds:
            checks = Checks(tree, seed)
            alarm = checks.verify(backend) or (checks.golden(backend) if seed == seeds[0] else None)
            twin = [f"{backend}.checked"] if (seed - seeds[0]) % 10 == 0 else []
            for module in [backend, *twin]:
                result = checks.run_properties(module, names, cases)
                alarm = alarm or catch_of(f"properties on {module}", result)
            if names == "*" and not alarm:
                seeded = re.findall(r"^([\w.]+)/\w+ held in", result.stdout, re.MULTILINE)
                names = ":".join(f"{name}/*" for name in seeded)
            alarms += alarm is not None
            outcome = f"FALSE ALARM: {alarm.check}: {alarm.finding}" if alarm else "no alarm"
            print(f"Seed {seed}: {outcome}", flush=True)
    return alarms


def line_of(fault: Fault, catch: Catch | None) -> str:
    outcome = "MISSED | | "
    if catch:
        outcome = f"{catch.check}: {catch.finding} | {catch.seconds:.0f} | {catch.smallest_input}"
    return f"| {fault.name} | {fault.title} | {outcome} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/faults", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="such as F05 (default: all)")
    parser.add_argument("--seed", type=int, default=1, help="of frames, schedules and properties")
    parser.add_argument("--backend", choices=["emu", "ptx"], default="emu", help="to plant them in")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--applies", action="store_true", help="only see that each still applies")
    mode.add_argument("--none", type=int, metavar="N", help="check the true source, with N seeds")
    parser.add_argument("--cases", type=int, default=100, help="of each property, with --none")
    arguments = parser.parse_args()
    catalogue = read_catalogue(arguments.backend)
    if unknown := set(arguments.names) - set(catalogue):
        parser.error(f"the catalogue has no {', '.join(sorted(unknown))}")
    faults = [catalogue[name] for name in arguments.names or catalogue]

    for fault in catalogue.values():
        fault.change()
    if arguments.applies:
        print(f"{len(catalogue)} faults apply")
        return 0
    if not (BUILD / module_of(arguments.backend)).is_file():
        raise BrokenCheck(f"the back end {arguments.backend} was not built")
    if arguments.none is not None:
        if min(arguments.none, arguments.cases) < 1:
            parser.error("--none and --cases take 1 or more")
        seeds = range(arguments.seed, arguments.seed + arguments.none)
        alarms = count_false_alarms(arguments.backend, seeds, arguments.cases)
        print(f"{alarms} false alarms in {len(seeds)} seeds")
        return 1 if alarms > 0 else 0

    print("| | Fault | Caught by | Seconds | Shrunk to |\n|---|---|---|---|---|", flush=True)
    caught = 0
    visible = [fault for fault in faults if not fault.hidden]
    for fault in faults:
        if fault.hidden:
            print(f"| {fault.name} | {fault.title} | NOT TRIED: {fault.hidden} | | |", flush=True)
            continue
        catch = try_fault(fault, arguments.backend, arguments.seed)
        caught += catch is not None
        print(line_of(fault, catch), flush=True)
    print(f"{caught} of {len(faults)} caught, and {len(faults) - len(visible)} not tried")
    return 0 if caught == len(visible) > 0 else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BrokenCheck, CannotPlant, OSError) as error:
        print(f"ci/faults: {error}", file=sys.stderr)
        sys.exit(2)
