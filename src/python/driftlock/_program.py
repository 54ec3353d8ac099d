"""The calls that run the driftlock command, so that a back end's crash cannot take Python along."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _native
from ._arguments import FilePath, Settings, assignments, encoded, flag, integer, one_or_more
from ._products import Frame
from ._workspace import Workspace


def prefix() -> Path:
    """The folder with bin, include and lib, for CMAKE_PREFIX_PATH."""
    return Path(os.fsdecode(_native.installation_folder()))


def program() -> Path:
    return prefix() / "bin" / "driftlock"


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


def verify(
    frame: Frame | FilePath | None = None,
    *,
    backends: Iterable[FilePath] | FilePath = (),
    schedules: int | None = None,
    unchecked: bool = False,
    tolerance: FilePath | None = None,
    settings: Settings | None = None,
) -> Verdict:
    """Checks back ends against the reference: by default all of them, on the standard frames.

    Hazards are looked for too, unless `unchecked` is true. A frame that fails is kept in the
    folder driftlock-failures. A back end that was named and cannot run raises BackendUnavailable.
    """
    options = [b"--backend=" + backend for backend in one_or_more("backends", backends)]
    options += [b"--set=%s=%s" % assignment for assignment in assignments(settings)]
    options += [] if schedules is None else [b"--schedules=%d" % integer("schedules", schedules)]
    options += [b"--unchecked"] if flag("unchecked", unchecked) else []
    options += [] if tolerance is None else [b"--tolerance=" + encoded("tolerance", tolerance)]
    with Workspace() as workspace:
        report = workspace.folder / "report.json"
        written = workspace.folder / f"{workspace.folder.name}.h5"
        if isinstance(frame, Frame):
            frame.write(written)
            frame = written
        inputs = [] if frame is None else [os.path.abspath(encoded("frame", frame))]
        status, text = workspace.run([program(), "verify", *inputs, *options, "--json", report])
        if report.exists() and "error" not in json.loads(report.read_text("utf-8")):
            texts = [text, report.read_text("utf-8")]
            if status == 1 and written.exists():  # The replay commands need it.
                kept = Path("driftlock-failures", written.name)
                kept.parent.mkdir(exist_ok=True)
                shutil.move(written, kept)
                texts = [each.replace(str(written), str(kept)) for each in texts]
            return Verdict(status == 0, texts[0], json.loads(texts[1]))
    errors = {2: _native.InputError, 3: _native.BackendUnavailable}
    raise errors.get(status, _native.DeviceFault)(text.rpartition("driftlock: ")[2].strip())
