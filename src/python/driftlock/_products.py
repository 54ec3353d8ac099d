"""A frame's products as read-only NumPy views of its own memory, which they keep alive."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _formats, _native
from ._arguments import FilePath, encoded, flag, instance
from ._job import result_of
from ._tables import Columns, Lists, table_of
from ._workspace import Workspace

Indices = NDArray[np.uint32]
Numbers = NDArray[np.int32]
Records = NDArray[np.void]

ROWS = 152


def _fields(kind: str, names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


_STATE = _fields("<f4", "x y z sin_phi dz_ds q_over_pt z_offset")
_STATE += _fields("<f4", "c_yy c_ys c_ss c_yq c_sq c_qq c_zz c_zt c_tt chi2")
CLUSTER = [
    ("time_and_flags", "<u4"),
    ("pad_packed", "<u2"),
    *_fields("u1", "sigma_time_packed sigma_pad_packed"),
    *_fields("<u2", "qmax qtot"),
]
_SECTOR_TRACK = _STATE + _fields("<u4", "id extrapolated")
_TRACK = _STATE + _fields("<u4", "sector crosses_electrode leg primary")
for _kind in ("dedx_total", "dedx_peak"):
    _TRACK += [(_kind + chamber, "<f4") for chamber in ("_0", "_1", "_2", "_3", "")]
PARTICLE = [
    ("charge", "<i4"),
    *_fields("<f4", "pt phi eta vertex_z t0"),
    ("rows_crossed", "<u4"),
    *_fields("<f4", "vertex_x vertex_y"),
    ("pdg", "<i4"),
    ("primary", "<u4"),
    *_fields("<f4", "entry_x entry_y entry_z entry_pt entry_phi entry_eta flight"),
    *_fields("<i4", "parent event generator_id"),
]
HIT = [("id", "<u4"), *_fields("<u2", "sector row"), *_fields("<f4", "pad time")]


def _spread(values: NDArray[Any], start: Indices) -> Numbers:
    """Each group's value, for each of its records."""
    return np.repeat(values.astype(np.int32), np.diff(start))


@dataclass(frozen=True, eq=False)
class _ByRow:
    row_start: Indices
    """The first record of each of the 36 x 152 rows, and the total."""
    labels: Lists | None
    """For each record the particles that made it."""

    def __len__(self) -> int:
        return int(self.row_start[-1])

    @property
    def sector(self) -> Numbers:
        return _spread(np.arange(len(self.row_start) - 1) // ROWS, self.row_start)

    @property
    def row(self) -> Numbers:
        return _spread(np.arange(len(self.row_start) - 1) % ROWS, self.row_start)


@dataclass(frozen=True, eq=False)
class Digits(_ByRow):
    """By sector, row, time and pad. The properties compute new arrays."""

    cell: Indices
    """256 x the time bin + the pad."""
    adc: NDArray[np.float32]

    @property
    def pad(self) -> Numbers:
        return self.cell.astype(np.uint8).astype(np.int32)

    @property
    def time(self) -> Numbers:
        return (self.cell >> np.uint32(8)).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Clusters(_ByRow):
    """In canonical order. The properties compute new arrays."""

    records: Records

    @property
    def pad(self) -> NDArray[np.float32]:
        return self.records["pad_packed"].astype(np.float32) / np.float32(64)

    @property
    def time(self) -> NDArray[np.float32]:
        packed: Indices = self.records["time_and_flags"].astype(np.uint32) & np.uint32(0xFFFFFF)
        return packed.astype(np.float32) / np.float32(64)

    @property
    def flags(self) -> NDArray[np.uint8]:
        return (self.records["time_and_flags"].astype(np.uint32) >> 24).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class SectorTracks:
    sector_start: Indices
    records: Records
    clusters: Lists

    def __len__(self) -> int:
        return len(self.records)

    @property
    def sector(self) -> Numbers:
        return _spread(np.arange(len(self.sector_start) - 1), self.sector_start)


@dataclass(frozen=True, eq=False)
class Tracks:
    records: Records
    clusters: Lists
    rejected_clusters: Lists
    attachment: Indices
    """For each cluster the claim of its track, or 0."""

    def __len__(self) -> int:
        return len(self.records)


@dataclass(frozen=True, eq=False)
class Truth:
    particles: Records
    """A particle's position is its id and its label, and is what a `parent` names."""
    hits: Records


class _Views:
    def __init__(self, frame: _native.Frame, product: str) -> None:
        self.views: dict[str, Any] = frame.views(product)
        if not self.views:
            raise AttributeError(f"the frame has no {product}, only {frame.products()}")

    def array(self, name: str, dtype: DTypeLike = np.uint32) -> NDArray[Any]:
        return np.frombuffer(self.views[name], dtype)

    def lists(self, name: str) -> Lists:
        return Lists(self.array(f"{name}_start"), self.array(name))

    def labels(self) -> Lists | None:
        return self.lists("labels") if len(self.array("labels_start")) > 0 else None


def _table_request(name: str, labels: bool, analysis: bool) -> tuple[bytes, bool, bool]:
    table = encoded("table", instance("table", name, str))
    return table, flag("labels", labels), flag("analysis", analysis)


def _unpickled(products: bytes, record: dict[str, list[bytes]]) -> Frame:
    """`products` are the bytes of a timeframe file, whose version is checked as any file's is."""
    with Workspace() as workspace:
        path = workspace.folder / "pickled.h5"
        path.write_bytes(products)
        return Frame(result_of(_native.read_products(bytes(path), record)))


class Frame:
    """What is known of one timeframe. A product that it lacks raises AttributeError."""

    def __init__(self, native: _native.Frame) -> None:
        self._native = native

    def __repr__(self) -> str:
        return f"<driftlock.Frame with {', '.join(self.products) or 'nothing'}>"

    def __reduce__(self) -> tuple[Callable[..., Frame], tuple[object, ...]]:
        with Workspace() as workspace:
            path = workspace.folder / "pickled.h5"
            result_of(self._native.write_products(bytes(path)))
            return _unpickled, (path.read_bytes(), self._native.record())

    # A frame never changes, so it is its own copy.
    def __copy__(self) -> Frame:
        return self

    def __deepcopy__(self, memo: object) -> Frame:
        return self

    @property
    def products(self) -> list[str]:
        return self._native.products()

    @property
    def settings(self) -> dict[str, str]:
        return self._native.settings()

    @property
    def digits(self) -> Digits:
        v = _Views(self._native, "digits")
        return Digits(v.array("row_start"), v.labels(), v.array("cell"), v.array("adc", np.float32))

    @property
    def clusters(self) -> Clusters:
        v = _Views(self._native, "clusters")
        return Clusters(v.array("row_start"), v.labels(), v.array("records", CLUSTER))

    @property
    def sector_tracks(self) -> SectorTracks:
        v = _Views(self._native, "sector_tracks")
        records = v.array("records", _SECTOR_TRACK)
        return SectorTracks(v.array("sector_start"), records, v.lists("clusters"))

    @property
    def tracks(self) -> Tracks:
        v = _Views(self._native, "tracks")
        records = v.array("records", _TRACK)
        return Tracks(records, v.lists("clusters"), v.lists("rejected"), v.array("attachment"))

    @property
    def compressed(self) -> NDArray[np.uint8]:
        """The entropy-coded stream."""
        return _Views(self._native, "compressed").array("bytes", np.uint8)

    @property
    def truth(self) -> Truth:
        v = _Views(self._native, "truth")
        return Truth(v.array("particles", PARTICLE), v.array("crossings", HIT))

    def between(self, table: str) -> dict[str, NDArray[Any] | Lists]:
        """Copies the columns of a table that lies between two substages, such as "links"."""
        if not self._native.has_between(table):
            raise KeyError(f"the frame has no table {table!r} between substages")
        return table_of(self._native, table.encode(), False, False, signed=False)[0]

    def table(self, name: str, *, labels: bool = False, analysis: bool = False) -> Columns:
        """Copies the columns that `driftlock export` writes. All whole numbers are signed."""
        return table_of(self._native, *_table_request(name, labels, analysis))[0]

    def export(
        self, path: FilePath, table: str, *, labels: bool = False, analysis: bool = False
    ) -> None:
        """Writes a table as .csv, .h5, .parquet or .root, which appears whole or not at all."""
        target, request = encoded("path", path), _table_request(table, labels, analysis)
        if _formats.needs_library(target):
            _formats.export(self._native, target, *request)
        else:
            result_of(self._native.export(target, *request))

    @property
    def masked_pads(self) -> Records:
        """The noisy pads that hold no cluster's peak from their `first_time` on."""
        return np.frombuffer(
            self._native.masked_pads(), _fields("<u4", "sector row pad first_time")
        )

    @property
    def losses(self) -> list[str]:
        """What was dropped or changed on the way to the frame's products."""
        return [line.decode(errors="replace") for line in self._native.losses()]

    def write(self, path: FilePath, *, embed_networks: bool = False) -> None:
        """As a timeframe file, which appears whole or not at all."""
        result_of(self._native.write(encoded("path", path), flag("embed_networks", embed_networks)))
