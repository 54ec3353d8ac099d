"""Tries a seeded sample of mechanical mutants, and prints what catches each.

Exit status: 0 at least 97 % of those that are not known to be equivalent are caught, 1 fewer are,
2 a check is broken.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
import threading
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from checks import BrokenCheck, Catch, Check, Checks, require_pass
from mutations import Mutant, all_mutants
from planting import SOURCE, CannotPlant, Change, DoesNotCompile, Tree, planted

LEAST_PERCENT = 97
CHECKED_CASES = 30
SUITES = {
    "unpacking": ["Unpacking"],
    "clustering": ["Clustering", "Neural"],
    "nn": ["Neural"],
    "tracking": ["Tracking"],
    "sector_output": ["SectorBuffers"],
    "merging": ["Merging"],
    "compression": ["Codec"],
}


@cache
def properties_of(suite: str) -> list[Check]:
    with planted(None) as tree:
        listing = Checks(tree, 1).run(
            "bin/driftlock-properties", "--gtest_list_tests", f"--gtest_filter={suite}.*/emu"
        )
    names = re.findall(r"^  (\w+/emu)", listing.stdout, re.MULTILINE)
    return [partial(Checks.properties, backend="emu", names=f"{suite}.{name}") for name in names]


@cache
def checked_properties_of(suite: str) -> Check:
    names = f"{suite}.*"
    return partial(Checks.properties, backend="emu.checked", names=names, cases=CHECKED_CASES)


def checks_for(mutant: Mutant) -> list[Check]:
    """A part of the standard checks, so a mutant that escapes these may still be caught."""
    if "/core/" in mutant.file:
        # The reference and the oracles would have the mutant too, so agreement proves nothing.
        return [Checks.golden, Checks.formula_tests]
    suites = SUITES.get(Path(mutant.file).parent.name, [s for (s, *_) in SUITES.values()])
    plain = [check for suite in suites for check in properties_of(suite)]
    return [*plain, *map(checked_properties_of, suites)]


class Judge:
    """`unchanged` has the true source, built in the way that a mutant is."""

    def __init__(self, unchanged: Tree, equivalent: dict[str, str]) -> None:
        self.unchanged = unchanged
        self.equivalent = equivalent
        self.cpu_seconds: dict[Check, int] = {}
        self.lock = threading.Lock()

    def cpu_seconds_for(self, check: Check) -> int:
        with self.lock:
            if check not in self.cpu_seconds:
                checks = Checks(self.unchanged, 1, shrink=False)
                require_pass(check, checks)
                self.cpu_seconds[check] = 10 + int(6 * checks.cpu_seconds_used)
            return self.cpu_seconds[check]

    def catch(self, mutant: Mutant) -> Catch | None:
        with planted(mutant.change()) as tree:
            for check in checks_for(mutant):
                limit = self.cpu_seconds_for(check)
                if catch := check(Checks(tree, 1, shrink=False, cpu_seconds=limit)):
                    return catch
        return None

    def outcome_of(self, mutant: Mutant) -> tuple[str, str]:
        """One word for the count, and the detail."""
        try:
            catch = self.catch(mutant)
        except DoesNotCompile:
            return "uncompilable", ""
        reason = self.equivalent.get(mutant.name)
        if catch and reason:
            raise BrokenCheck(f"{mutant.name} is listed as equivalent, but {catch.finding} fails")
        if catch:
            return "caught", f"{catch.check}: {catch.finding}"
        return ("equivalent", reason) if reason else ("SURVIVED", "")


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/mutants", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MUTANT", help="only these, by their names")
    parser.add_argument("--seed", type=int, default=1, help="orders the mutants")
    parser.add_argument("--skip", type=int, default=0, help="how many of the first to leave out")
    parser.add_argument("--count", type=int, default=200, help="how many to try")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    mutants = all_mutants(arguments.seed)
    equivalent = tomllib.loads((Path(__file__).parent / "equivalent.toml").read_text())
    if unknown := {*arguments.names, *equivalent} - {mutant.name for mutant in mutants}:
        parser.error(f"the source has no mutant {', '.join(sorted(unknown))}")
    sample = mutants[arguments.skip : arguments.skip + arguments.count]
    if arguments.names:
        sample = [mutant for mutant in mutants if mutant.name in arguments.names]

    counts: Counter[str] = Counter()
    formulas = "include/driftlock/core/formulas.hpp"
    same = Change(formulas, (SOURCE / formulas).read_text(), quick=True)
    with planted(same) as unchanged, ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(Judge(unchanged, equivalent).outcome_of, sample)
        for mutant, (word, detail) in zip(sample, outcomes, strict=True):
            counts[word] += 1
            place = f"{mutant.file}:{mutant.line}"
            print(mutant.name, word, place, mutant.shown(), detail, sep="\t", flush=True)
    judged = counts["caught"] + counts["SURVIVED"]
    print(
        f"{counts['caught']} of {judged} caught; {counts['equivalent']} more are equivalent, "
        f"and {counts['uncompilable']} do not compile"
    )
    return 0 if judged > 0 and 100 * counts["caught"] >= LEAST_PERCENT * judged else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BrokenCheck, CannotPlant, OSError) as error:
        print(f"ci/mutants: {error}", file=sys.stderr)
        sys.exit(2)
