"""The standard checks, the quickest first. None of them knows of any fault."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from planting import SOURCE

TIME_LIMIT_S = 3600


class BrokenCheck(Exception):
    """It ended in neither a pass nor a finding."""


@dataclass
class Catch:
    check: str
    finding: str
    smallest_input: str = ""
    seconds: float = 0


def run(command: list[str], tree: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=tree,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=TIME_LIMIT_S,
    )


def verify(tree: Path, seed: int) -> Catch | None:
    command = ["bin/driftlock", "verify", "--backend", "emu", "--tracks", "60", "--seed", str(seed)]
    command += ["--schedules", "2", "--set", f"processing.scheduleSeed={seed}"]
    result = run([*command, "--shrink", "10", "--json", "report.json"], tree)
    if result.returncode == 0:
        return None
    if result.returncode != 1:
        raise BrokenCheck(result.stdout)
    report = json.loads((tree / "report.json").read_text())
    findings = [each["kind"] for each in report["findings"]] + [
        f"{stage['stage']} {stage['verdict']}"
        for each in report["runs"]
        for stage in each["isolated"] + each["chained"]
        if stage["verdict"] in ("differs", "failed")
    ]
    shrunk = report.get("shrunk")
    return Catch("verify", findings[0], f"{shrunk['to']} {shrunk['unit']}" if shrunk else "")


def golden(tree: Path, _seed: int) -> Catch | None:
    command = [str(SOURCE / "ci/golden"), "--backend", "emu"]
    result = run(command, tree, DRIFTLOCK=str(tree / "bin/driftlock"))
    if result.returncode == 0:
        return None
    changed = re.search(r"^\+(\w\S* \w+)", result.stdout, re.MULTILINE)
    if changed is None:
        raise BrokenCheck(result.stdout)
    return Catch("golden hashes", changed[1])


def properties_on(backend: str) -> Callable[[Path, int], Catch | None]:
    def properties(tree: Path, seed: int) -> Catch | None:
        command = ["bin/property-tests", "--gtest_fail_fast"]
        result = run(command, tree, DRIFTLOCK_BACKENDS=backend, RC_PARAMS=f"seed={seed}")
        started = re.findall(r"^\[ RUN +\] \w+\.(\w+)", result.stdout, re.MULTILINE)
        if result.returncode == 0 and started and "SKIPPED" not in result.stdout:
            return None
        if result.returncode == 0 or not started:
            raise BrokenCheck(result.stdout)
        failed = re.findall(r"^\[  FAILED +\] \w+\.(\w+)", result.stdout, re.MULTILINE)
        records = len(re.findall(r"^\d+,\d+,", result.stdout, re.MULTILINE))
        return Catch(
            f"properties on {backend}",
            failed[0] if failed else f"{started[-1]} crashed",
            f"{records} records" if records > 0 else "",
        )

    return properties


def first_catch(tree: Path, seed: int) -> Catch | None:
    """The time is that of all the checks up to the catch, shrinking included."""
    start = time.monotonic()
    for check in (verify, golden, properties_on("emu"), properties_on("emu.checked")):
        if catch := check(tree, seed):
            catch.seconds = time.monotonic() - start
            return catch
    return None
