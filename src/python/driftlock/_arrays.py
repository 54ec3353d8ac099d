"""Makes a frame of users' arrays. Here they become records, which the native code validates."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._arguments import FilePath, Settings, assignments, encoded, instance
from ._job import result_of
from ._native import InputError
from ._products import CLUSTER, HIT, PARTICLE, ROWS, Frame
from ._tables import Columns, Lists, TableLike, as_python, columns_in, naming_records_in, write_csv
from ._workspace import Workspace

_SECTORS = 36
_DIGIT = [("sector", "<u4"), ("row", "<u4"), ("pad", "<u4"), ("time", "<u4"), ("adc", "<f4")]
_MOST = {"sector": _SECTORS - 1, "row": ROWS - 1, "time_packed": 0xFFFFFF, "primary": 1}

# Those of a particle that a table may lack, and what they then are.
_DETAILS = {name: 0 for name, _ in PARTICLE[7:]} | {"primary": 1}
_DETAILS |= {"parent": -1, "event": -1, "generator_id": -1}


def _converted(table: str, column: str, given: Any, kind: DTypeLike) -> NDArray[Any]:
    """A value that the type cannot hold is refused. Only a real number may be rounded."""
    values = np.asarray(given)
    if values.ndim != 1 or (values.size > 0 and values.dtype.kind not in "biuf"):
        raise InputError(f"{table}: the column {column!r} must have one number for each record")
    if values.size == 0:
        return np.zeros(0, kind)
    if np.dtype(kind).kind == "f":
        with np.errstate(over="ignore"):
            fits, wanted = np.isfinite(values.astype(kind)), "a finite number"
    else:
        limits = np.iinfo(np.dtype(kind).str)
        most = _MOST.get(column, limits.max)
        exact = values.astype(np.float64)  # A narrower type would round the limits.
        fits = (exact >= limits.min) & (exact <= most) & (exact == np.floor(exact))
        wanted = f"a whole number from {limits.min} to {most}"
    if not fits.all():
        i = int(fits.argmin())
        raise InputError(f"{table}, record {i}: {column} is {values[i]}, but must be {wanted}")
    return values.astype(kind)


class _Table:
    def __init__(self, name: str, table: TableLike) -> None:
        self.name = name
        self.columns: Columns = columns_in(name, table)
        self.size = len(next(iter(self.columns.values())))

    def column(self, column: str, kind: DTypeLike) -> NDArray[Any]:
        if column not in self.columns:
            raise InputError(f"{self.name}: there is no column {column!r} in {list(self.columns)}")
        return _converted(self.name, column, self.columns[column], kind)

    def records(self, fields: list[tuple[str, str]], given: Mapping[str, Any]) -> bytes:
        """`given` has the values of those fields that do not come from a column."""
        records = np.empty(self.size, fields)
        for name, kind in fields:
            records[name] = given[name] if name in given else self.column(name, kind)
        return records.tobytes()

    def refuse_several_frames(self) -> None:
        for name, column in self.columns.items():
            if _native.numbers_frames(name) and len(np.unique(np.asarray(column))) > 1:
                raise InputError(
                    f"{self.name}: the column {name!r} has several values, so the table seems to "
                    "hold several frames; give one frame's records, or remove the column"
                )

    def labels(self) -> dict[str, bytes]:
        if "labels" not in self.columns:
            return {}
        labels = self.columns["labels"]
        if isinstance(labels, Lists):
            start, values = labels.start, labels.values
        else:
            lists = [each if hasattr(each, "__len__") else [each] for each in as_python(labels)]
            start = np.cumsum([0, *map(len, lists)])
            values = np.array(list(itertools.chain.from_iterable(lists)))
        return {
            name: _converted(f"the labels of the {self.name}", name, each, "<u4").tobytes()
            for name, each in (("labels_start", start), ("labels", values))
        }


def _digits(table: _Table) -> dict[str, bytes]:
    table.refuse_several_frames()
    return {"digits": table.records(_DIGIT, {})} | table.labels()


def _clusters(table: _Table) -> dict[str, bytes]:
    table.refuse_several_frames()
    flags = table.column("flags", "u1").astype(np.uint32)
    joined = {
        "time_and_flags": table.column("time_packed", "<u4") | flags << np.uint32(24),
        "global_row": table.column("sector", "<u4") * ROWS + table.column("row", "<u4"),
    }
    return {"clusters": table.records([*CLUSTER, ("global_row", "<u4")], joined)} | table.labels()


def _truth(particles: _Table, hits: _Table) -> dict[str, bytes]:
    if "id" in particles.columns and (particles.column("id", "<u4") != range(particles.size)).any():
        raise InputError("truth: a particle's id must be its position in the table, from 0")
    lacking = {name: value for name, value in _DETAILS.items() if name not in particles.columns}
    return {"particles": particles.records(PARTICLE, lacking), "crossings": hits.records(HIT, {})}


def as_file(name: str, given: Frame | TableLike | FilePath, workspace: Workspace) -> bytes:
    """The path of a file that holds it, in the workspace unless it is a path already."""
    if isinstance(given, str | bytes | os.PathLike):
        return os.path.abspath(encoded(name, given))
    path = workspace.folder / f"{name}.{'h5' if isinstance(given, Frame) else 'csv'}"
    if isinstance(given, Frame):
        given.write(path)
    else:
        write_csv(columns_in(name, given), path)
    return bytes(path)


@contextlib.contextmanager
def given_detector(
    detector: str | None, geometry: TableLike | FilePath | None
) -> Iterator[tuple[bytes, bytes]]:
    """The name, and the path of a file with the rows. Each is empty if it is not given."""
    name = b"" if detector is None else encoded("detector", instance("detector", detector, str))
    if detector == "":
        raise InputError("detector is an empty name")
    if geometry is None:
        yield name, b""
        return
    with Workspace() as workspace, naming_records_in(workspace.folder):
        yield name, as_file("geometry", geometry, workspace)


def detector_options(given: tuple[bytes, bytes]) -> list[bytes]:
    names = (b"--detector=", b"--geometry=")
    return [name + value for name, value in zip(names, given, strict=True) if value]


def from_arrays(
    *,
    digits: TableLike | None = None,
    clusters: TableLike | None = None,
    conditions: Frame | FilePath | None = None,
    detector: str | None = None,
    geometry: TableLike | FilePath | None = None,
    settings: Settings | None = None,
    calibration: TableLike | FilePath | None = None,
    distortion: TableLike | FilePath | None = None,
    truth: TableLike | None = None,
    truth_hits: TableLike | None = None,
) -> Frame:
    """A frame of digits or of clusters, whose records may come in any order.

    Each table has the columns of the CSV file of its name. The frame takes the detector, the `run`
    settings and the maps of `conditions`, and then `detector`, `geometry`, `settings`,
    `calibration` and `distortion`.
    """
    if (digits is None) == (clusters is None):
        raise InputError("give either digits or clusters")
    if (truth is None) != (truth_hits is None):
        raise InputError("truth and truth_hits must be given together")
    run = assignments(settings)
    like = conditions._native if isinstance(conditions, Frame) else None
    file = b"" if conditions is None or like else encoded("conditions", conditions)
    if clusters is None:
        arrays = _digits(_Table("digits", digits))
    else:
        arrays = _clusters(_Table("clusters", clusters))
    if truth is not None:
        arrays |= _truth(_Table("truth", truth), _Table("truth_hits", truth_hits))
    with given_detector(detector, geometry) as given, contextlib.ExitStack() as stack:
        maps = {"calibration": b"", "distortion": b""}
        for name, table in (("calibration", calibration), ("distortion", distortion)):
            if table is not None:
                workspace = stack.enter_context(Workspace())
                stack.enter_context(naming_records_in(workspace.folder))
                maps[name] = as_file(name, table, workspace)
        empty = result_of(
            _native.conditions_of(like, file, given, run, maps["calibration"], maps["distortion"])
        )
    return Frame(result_of(_native.frame_of(arrays, empty)))
