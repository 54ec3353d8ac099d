"""The calls that make frames. They release the GIL, and stop for a signal's exception."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable

from . import _native
from ._arguments import (
    FilePath,
    Settings,
    assignments,
    encoded,
    flag,
    instance,
    integer,
    one_or_more,
)
from ._arrays import as_file, detector_options, given_detector
from ._job import result_of
from ._products import Frame
from ._tables import TableLike, naming_records_in
from ._workspace import Workspace, error_of, own_program


def simulate(
    preset: str | None = None,
    *,
    particles: TableLike | FilePath | None = None,
    tracks: int | None = None,
    orbits: int | None = None,
    seed: int | None = None,
    detector: str | None = None,
    geometry: TableLike | FilePath | None = None,
    settings: Settings | None = None,
) -> Frame:
    """Makes digits and truth from the preset pp, pbpb, gun or benchmark.

    The default is gun. `particles` are a table, or a CSV or HepMC file. They take the place of the
    preset's primaries, and without a preset they fly through the detector of pp. `detector` is
    alice, star or mpd, and `geometry` a table of rows or its CSV file.
    """
    options: dict[str, object] = {} if seed is None else {"sim.seed": integer("seed", seed, 64)}
    if tracks is not None and particles is not None:
        raise _native.InputError("particles take the place of tracks")
    if tracks is not None:
        options |= {"sim.tracks": integer("tracks", tracks), "sim.multiplicity": [0, 0]}
    if orbits is not None:
        orbits = integer("orbits", orbits)
    name = None if preset is None else encoded("preset", instance("preset", preset, str))
    changes = assignments(settings) + assignments(options)
    with given_detector(detector, geometry) as given:
        if particles is None:
            job = _native.simulate(b"gun" if name is None else name, orbits, given, changes)
            return Frame(result_of(job))
        words = [b"--set=%s=%s" % each for each in changes] + detector_options(given)
        words += [] if name is None else [b"--preset=" + name]
        words += [] if orbits is None else [b"--orbits=%d" % orbits]
        return _simulate_particles(particles, words)


def _simulate_particles(particles: TableLike | FilePath, words: list[bytes]) -> Frame:
    """The command does it, so that a table is held to all the rules for a file of particles."""
    with Workspace() as workspace, naming_records_in(workspace.folder):
        frame, report = workspace.folder / "frame.h5", workspace.folder / "report.json"
        source = b"--particles=" + as_file("particles", particles, workspace)
        status, text = workspace.run(
            [own_program(), "simulate", source, *words, "-o", frame, "--json", report]
        )
        if status != 0:
            raise error_of(status, text)
        told = json.loads(report.read_text("utf-8"))
        counts = told | told.get("counts", {})
        if gone := counts.get("invisible_particles", 0) + counts.get("intermediate_particles", 0):
            warnings.warn(
                f"{gone} of the particles leave no trace and are left out, so the ids in the truth "
                "are not their positions in the input",
                stacklevel=3,
            )
        if ignored := told.get("ignored_columns"):
            warnings.warn(f"these columns of the particles are ignored: {ignored}", stacklevel=3)
        return read(frame)


def read(
    path: FilePath,
    *,
    digits: bool = True,
    conditions: FilePath | None = None,
    detector: str | None = None,
    geometry: TableLike | FilePath | None = None,
    settings: Settings | None = None,
) -> Frame:
    """Loads a timeframe file, raw pages, O2's event.N.dump, or digits or clusters as CSV.

    `conditions` is a timeframe file or a dump, whose detector, field, drift, read-out mode and
    calibration it takes. `detector`, `geometry` and `settings` of the group `detector` describe the
    detector of CSV that has no conditions.
    """
    source = None if conditions is None else encoded("conditions", conditions)
    file, with_digits = encoded("path", path), flag("digits", digits)
    with given_detector(detector, geometry) as given:
        job = _native.read(file, with_digits, source, given, assignments(settings))
        return Frame(result_of(job))


def reconstruct(
    frame: Frame,
    *,
    backend: FilePath = "cpu",
    steps: Iterable[str] | None = None,
    compressed_only: bool = False,
    settings: Settings | None = None,
) -> Frame:
    """Runs any of clustering, tracking, merging and compression; by default, all that it can.

    The frame's own settings and calibration apply, and then `settings`. The result has the steps'
    products, the clusters and tracks that they started from, and the truth. With `compressed_only`
    it has just the stream, which is then lossless unless `settings` choose a lossy mode.
    """
    instance("frame", frame, Frame)
    chosen = None if steps is None else [os.fsdecode(s) for s in one_or_more("steps", steps)]
    return _run(frame, backend, chosen, settings, flag("compressed_only", compressed_only))


def decompress(
    frame: Frame, *, backend: FilePath = "cpu", settings: Settings | None = None
) -> Frame:
    """Gives the clusters of the frame's compressed stream."""
    instance("frame", frame, Frame)
    return _run(frame, backend, ["decompression"], settings, False)


def _run(
    frame: Frame,
    backend: FilePath,
    steps: list[str] | None,
    settings: Settings | None,
    compressed_only: bool,
) -> Frame:
    workflow: dict[str, object] = {"backend.name": encoded("backend", backend)}
    if steps is not None:
        workflow["workflow.steps"] = steps
        if "decompression" in steps:
            workflow["decode.timeShift"] = 0  # An earlier shift is in the data already.
    job = _native.reconstruct(
        frame._native, assignments(workflow) + assignments(settings), compressed_only
    )
    return Frame(result_of(job))
