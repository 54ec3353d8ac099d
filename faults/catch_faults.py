"""Plants each fault of the catalogue, and prints which of the standard checks catches it.

Exit status: 0 all are caught, 1 one is not, 2 one cannot be planted or a check is broken.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from checks import BrokenCheck, Catch, first_catch
from planting import CannotPlant, Fault, copy_build, plant


def read_catalogue() -> dict[str, Fault]:
    entries = tomllib.loads((Path(__file__).parent / "catalogue.toml").read_text())
    return {name: Fault(name, **entry) for name, entry in entries.items()}


def try_fault(fault: Fault | None, seed: int) -> Catch | None:
    with tempfile.TemporaryDirectory(prefix="driftlock-fault-") as folder:
        copy_build(Path(folder))
        if fault:
            plant(fault, Path(folder))
        return first_catch(Path(folder), seed)


def line_of(fault: Fault, catch: Catch | None) -> str:
    outcome = "MISSED | | "
    if catch:
        outcome = f"{catch.check}: {catch.finding} | {catch.seconds:.0f} | {catch.smallest_input}"
    return f"| {fault.name} | {fault.title} | {outcome} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/faults", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="such as F05 (default: all)")
    parser.add_argument("--seed", type=int, default=1, help="of frames, schedules and properties")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--applies", action="store_true", help="only see that each still applies")
    mode.add_argument("--none", action="store_true", help="run the checks on the true source")
    arguments = parser.parse_args()
    catalogue = read_catalogue()
    if unknown := set(arguments.names) - set(catalogue):
        parser.error(f"the catalogue has no {', '.join(sorted(unknown))}")
    faults = [catalogue[name] for name in arguments.names or catalogue]

    for fault in faults:
        fault.faulty_text()
    if arguments.applies:
        print(f"{len(faults)} faults apply")
        return 0
    if arguments.none:
        alarm = try_fault(None, arguments.seed)
        print(f"FALSE ALARM: {alarm.check}: {alarm.finding}" if alarm else "No check has an alarm")
        return 1 if alarm else 0

    print("| | Fault | Caught by | Seconds | Shrunk to |\n|---|---|---|---|---|", flush=True)
    caught = 0
    for fault in faults:
        catch = try_fault(fault, arguments.seed)
        caught += catch is not None
        print(line_of(fault, catch), flush=True)
    print(f"{caught} of {len(faults)} caught")
    return 0 if caught == len(faults) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BrokenCheck, CannotPlant, OSError, subprocess.TimeoutExpired) as error:
        print(f"ci/faults: {error}", file=sys.stderr)
        sys.exit(2)
