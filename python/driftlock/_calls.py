"""The calls that work in this process. They release the GIL, and stop for a signal's exception."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from . import _native
from ._products import Frame

Settings = Mapping[str, object]
"""By key, as {"run.bz": -2, "error.scale": [1, 2], "nn.enabled": True}."""

_GIVES = {
    "clustering": "clusters",
    "tracking": "sector-tracks",
    "merging": "tracks",
    "compression": "compressed",
}


def _text_of(value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{','.join(map(_text_of, value))}]"
    return str(value)


def assignments(settings: Settings | None) -> list[tuple[str, str]]:
    return [(key, _text_of(value)) for key, value in (settings or {}).items()]


def simulate(
    preset: str = "gun",
    *,
    tracks: int | None = None,
    orbits: int | None = None,
    seed: int | None = None,
    settings: Settings | None = None,
) -> Frame:
    """Makes digits and truth from the preset pp, pbpb, gun or benchmark."""
    options: dict[str, object] = {} if seed is None else {"sim.seed": seed}
    if tracks is not None:
        options |= {"sim.tracks": tracks, "sim.multiplicity": [0, 0]}
    return Frame(_native.simulate(preset, orbits, assignments(settings) + assignments(options)))


def read(path: str | os.PathLike[str], *, digits: bool = True) -> Frame:
    """Loads a timeframe file, raw pages, or digits or clusters as CSV."""
    return Frame(_native.read(os.fspath(path), digits))


def reconstruct(
    frame: Frame,
    *,
    backend: str | os.PathLike[str] = "cpu",
    steps: Iterable[str] | None = None,
    settings: Settings | None = None,
) -> Frame:
    """Runs any of clustering, tracking, merging and compression; by default, all that it can.

    The frame's own settings and calibration apply, and then `settings`. The result has the steps'
    products, the clusters and tracks that they started from, and the truth.
    """
    if steps is None:
        steps = [step for step in _GIVES if step != "clustering" or "digits" in frame.products]
    chosen = [steps] if isinstance(steps, str) else list(steps)
    inputs = ["digits" if "clustering" in chosen else "clusters"]
    if inputs == ["clusters"] and "tracking" not in chosen:
        if "merging" in chosen:
            inputs.append("sector-tracks")
        elif "tracks" in frame.products:
            inputs.append("tracks")
    outputs = [_GIVES[step] for step in chosen if step in _GIVES]
    return _run(frame, backend, chosen, inputs, outputs, settings)


def decompress(
    frame: Frame, *, backend: str | os.PathLike[str] = "cpu", settings: Settings | None = None
) -> Frame:
    """Gives the clusters of the frame's compressed stream."""
    # An earlier shift is in the data already.
    settings = {"decode.timeShift": 0, **(settings or {})}
    return _run(frame, backend, ["decompression"], ["compressed"], ["clusters"], settings)


def _run(
    frame: Frame,
    backend: str | os.PathLike[str],
    steps: list[str],
    inputs: list[str],
    outputs: list[str],
    settings: Settings | None,
) -> Frame:
    workflow = {
        "backend.name": os.fspath(backend),
        "workflow.steps": steps,
        "workflow.inputs": inputs,
        "workflow.outputs": outputs,
    }
    return Frame(_native.reconstruct(frame._native, assignments(workflow) + assignments(settings)))
