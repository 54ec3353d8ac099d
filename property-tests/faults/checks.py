"""The standard checks. None of them knows of any fault."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from planting import SOURCE, Tree, module_of

MOST_SECONDS = 3600
MOST_ADDRESS_SPACE = 32 << 30
TOO_SLOW_WHEN_CHECKED = "*.CountsBeyond16Bits*"


class BrokenCheck(Exception):
    """It ended in neither a pass nor a finding."""


@dataclass
class Catch:
    check: str
    finding: str
    smallest_input: str = ""
    seconds: float = 0


@dataclass
class Checks:
    """Each returns None if it finds nothing."""

    tree: Tree
    seed: int
    shrink: bool = True
    cpu_seconds: int = MOST_SECONDS
    """A program that takes longer is ended, and has hung."""
    cpu_seconds_used: float = 0

    def run(self, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        limits = ["prlimit", f"--cpu={self.cpu_seconds}", f"--as={MOST_ADDRESS_SPACE}", "--core=0"]
        with subprocess.Popen(
            ["timeout", "--foreground", "--signal=KILL", str(MOST_SECONDS), *limits, *command],
            cwd=self.tree.path,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            output = process.stdout.read() if process.stdout else ""
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        self.cpu_seconds_used += usage.ru_utime + usage.ru_stime
        return subprocess.CompletedProcess(command, process.returncode, output)

    def verify(self, backend: str = "emu") -> Catch | None:
        self.tree.rebuild(module_of(backend))
        self.tree.rebuild(module_of(f"{backend}.checked"))
        result = self.run(
            *("bin/driftlock", "verify", "--backend", backend, "--tracks", "60"),
            *("--schedules", "2"),
            *("--seed", str(self.seed), "--set", f"processing.scheduleSeed={self.seed}"),
            *("--shrink", "10" if self.shrink else "0", "--json", "report.json"),
        )
        if result.returncode == 0:
            return None
        if result.returncode != 1:
            raise BrokenCheck(result.stdout)
        report = json.loads((self.tree.path / "report.json").read_text())
        findings = [each["kind"] for each in report["findings"]] + [
            f"{stage['stage']} {stage['verdict']}"
            for each in report["runs"]
            for stage in each["isolated"] + each["chained"]
            if stage["verdict"] in ("differs", "failed")
        ]
        shrunk = report.get("shrunk")
        return Catch("verify", findings[0], f"{shrunk['to']} {shrunk['unit']}" if shrunk else "")

    def golden(self, backend: str = "emu") -> Catch | None:
        self.tree.rebuild(module_of(backend))
        program = str(self.tree.path / "bin/driftlock")
        result = self.run(str(SOURCE / "ci/golden"), "--backend", backend, DRIFTLOCK=program)
        if result.returncode == 0:
            return None
        changed = re.search(r"^\+(\w\S* \w+)", result.stdout, re.MULTILINE)
        return Catch("golden hashes", changed[1] if changed else f"the chain {end_of(result)}")

    def formula_tests(self) -> Catch | None:
        self.tree.rebuild("bin/core-tests")
        return catch_of("formula tests", self.run("bin/core-tests", "--gtest_fail_fast"))

    def run_properties(
        self, backend: str, names: str, cases: int
    ) -> subprocess.CompletedProcess[str]:
        self.tree.rebuild(module_of(backend))
        left_out = TOO_SLOW_WHEN_CHECKED if backend.endswith(".checked") else ""
        return self.run(
            *(
                "bin/driftlock-properties",
                "--gtest_fail_fast",
                f"--gtest_filter={names}-{left_out}",
            ),
            DRIFTLOCK_BACKENDS=backend,
            RC_PARAMS=f"seed={self.seed} max_success={cases} noshrink={int(not self.shrink)}",
        )

    def properties(self, backend: str, names: str = "*", cases: int = 100) -> Catch | None:
        return catch_of(f"properties on {backend}", self.run_properties(backend, names, cases))


Check = Callable[[Checks], Catch | None]


def require_pass(check: Check, checks: Checks) -> None:
    """On the true source. A check that fails there would catch anything."""
    if alarm := check(checks):
        raise BrokenCheck(f"the true source fails {alarm.check}: {alarm.finding}")


def end_of(result: subprocess.CompletedProcess[str]) -> str:
    return "hung" if result.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL) else "crashed"


def catch_of(check: str, result: subprocess.CompletedProcess[str]) -> Catch | None:
    """From what a GoogleTest program has printed."""
    started = re.findall(r"^\[ RUN +\] ([\w.]+)", result.stdout, re.MULTILINE)
    if result.returncode == 0 and started and "SKIPPED" not in result.stdout:
        return None
    if result.returncode == 0 or not started:
        raise BrokenCheck(result.stdout)
    failed = re.findall(r"^\[  FAILED +\] (\w+\.\w+)", result.stdout, re.MULTILINE)
    records = len(re.findall(r"^\d+,\d+,", result.stdout, re.MULTILINE))
    finding = failed[0] if failed else f"{started[-1]} {end_of(result)}"
    return Catch(check, finding, f"{records} records" if records > 0 else "")
