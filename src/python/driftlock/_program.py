"""The calls that run the driftlock command, so that a back end's crash cannot take Python along."""

from __future__ import annotations

import json
import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _native
from ._arguments import FilePath, Settings, assignments, encoded, flag, integer, one_or_more
from ._arrays import detector_options, given_detector
from ._functions import (
    FOLDER_VARIABLE,
    Function,
    Functions,
    command_for,
    replay_as_call,
    with_names_of_functions,
)
from ._products import Frame
from ._tables import TableLike, columns_in, write_csv
from ._workspace import Workspace, error_of, own_program

Program = str | Iterable[FilePath] | Function
"""A command for the shell, a list of its words, or a function."""


@dataclass(frozen=True)
class Verdict:
    """True only if everything that was asked for was checked, and held."""

    passed: bool
    text: str
    """What the command prints."""
    report: dict[str, Any] = field(repr=False)
    """Its JSON report."""

    @property
    def status(self) -> int:
        """The command's: 0 if it passed, 1 for a finding, and 3 if something was not checked."""
        return int(self.report["status"])

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.text


def _command_of(name: str, given: object) -> bytes:
    if isinstance(given, str | bytes):
        return encoded(name, given)
    return os.fsencode(shlex.join(map(os.fsdecode, one_or_more(name, given))))


def _program_options(
    stage: Iterable[str] | None, programs: Mapping[str, Program | None]
) -> list[bytes]:
    stages = [] if stage is None else os.fsdecode(b",".join(one_or_more("stage", stage))).split(",")
    options = [b"--stage=" + os.fsencode(",".join(stages))] if stages else []
    for role, given in programs.items():
        if given is None:
            continue
        if not stages:
            raise _native.InputError(f'{role} needs a stage, such as stage="clustering"')
        has_decoder = programs["decoder"] is not None
        command = command_for(role, stages, has_decoder) if callable(given) else given
        options.append(b"--%s=%s" % (role.encode(), _command_of(role, command)))
    return options


def _with_replays_as_calls(texts: list[str], functions: Mapping[str, Function]) -> list[str]:
    """`texts` are what the command printed, and its JSON report."""
    report = json.loads(texts[1])
    parts = [*report.get("runs", []), report.get("shrunk", {}), report.get("saved", {})]
    for replay in {part["replay"] for part in parts if "replay" in part}:
        call = replay_as_call(replay, functions)
        old, new = (json.dumps(each, ensure_ascii=False)[1:-1] for each in (replay, call))
        texts = [texts[0].replace(replay, call), texts[1].replace(old, new)]
    return [with_names_of_functions(each, functions) for each in texts]


def verify(
    frame: Frame | FilePath | None = None,
    *,
    backends: Iterable[FilePath] | FilePath = (),
    stage: Iterable[str] | None = None,
    program: Program | None = None,
    reference: Program | None = None,
    decoder: Program | None = None,
    virtual_device: bool = False,
    contract: bool = False,
    margins: Mapping[str, float | str] | None = None,
    budget: float | None = None,
    only: str | None = None,
    schedules: int | None = None,
    unchecked: bool = False,
    may_decline: bool = False,
    tolerance: FilePath | None = None,
    timeout: int | None = None,
    shrink: int | None = None,
    fixtures: FilePath | None = None,
    detector: str | None = None,
    geometry: TableLike | FilePath | None = None,
    settings: Settings | None = None,
) -> Verdict:
    """Checks back ends or a program against the reference, by default on the standard frames.

    Each keyword is the command's option of that name. `program`, `reference` and `decoder` may
    also be functions. A frame that fails is kept in the folder `fixtures`, by default
    driftlock-failures. A back end that was named and cannot run raises BackendUnavailable.
    """
    programs = {"program": program, "reference": reference, "decoder": decoder}
    options = [b"--backend=" + backend for backend in one_or_more("backends", backends)]
    options += _program_options(stage, programs)
    options += [b"--set=%s=%s" % assignment for assignment in assignments(settings)]
    options += [b"--margin=%s=%s" % assignment for assignment in assignments(margins)]
    options += [
        b"--%s=%s" % each for each in assignments({"budget": budget} if budget is not None else {})
    ]
    for name, number in (("schedules", schedules), ("timeout", timeout), ("shrink", shrink)):
        options += [] if number is None else [f"--{name}={integer(name, number)}".encode()]
    for name, text in (("only", only), ("tolerance", tolerance), ("fixtures", fixtures)):
        options += [] if text is None else [f"--{name}=".encode() + encoded(name, text)]
    flags = {"virtual_device": virtual_device, "contract": contract}
    for name, is_on in (flags | {"unchecked": unchecked, "may_decline": may_decline}).items():
        options += [b"--" + name.replace("_", "-").encode()] if flag(name, is_on) else []
    functions = {role: given for role, given in programs.items() if callable(given)}
    is_path = isinstance(geometry, str | bytes | os.PathLike)
    with given_detector(detector, geometry if is_path else None) as given:
        options += detector_options(given)
    folder = os.fsdecode(fixtures or "driftlock-failures")
    return _verdict_of(frame, None if is_path else geometry, options, functions, folder)


def _verdict_of(
    frame: Frame | FilePath | None,
    rows: TableLike | None,
    options: list[bytes],
    functions: Mapping[str, Function],
    fixtures: str,
) -> Verdict:
    with Workspace() as workspace, closing(Functions(functions, workspace.folder)) as server:
        report = workspace.folder / "report.json"
        written = workspace.folder / f"{workspace.folder.name}.h5"
        if isinstance(frame, Frame):
            frame.write(written)
            frame = written
        inputs = [] if frame is None else [os.path.abspath(encoded("frame", frame))]
        if rows is not None:
            write_csv(columns_in("geometry", rows), written.with_suffix(".csv"))
            inputs.append(b"--geometry=" + bytes(written.with_suffix(".csv")))
        status, text = workspace.run(
            [own_program(), "verify", *inputs, *options, "--json", report],
            {FOLDER_VARIABLE: str(workspace.folder)},
            server.serve if functions else None,
        )
        if report.exists() and "error" not in json.loads(report.read_text("utf-8")):
            texts = [text, report.read_text("utf-8")]
            texts = _with_replays_as_calls(texts, functions) if functions else texts
            for file in (written, written.with_suffix(".csv")):
                if status == 1 and file.exists():  # The replay commands need it.
                    kept = Path(fixtures, file.name)
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(file, kept)
                    texts = [each.replace(str(file), str(kept)) for each in texts]
            return Verdict(status == 0, texts[0], json.loads(texts[1]))
    raise error_of(status, text)
