"""Tables as dictionaries of columns: those that a frame gives, and those that users do."""

from __future__ import annotations

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._job import result_of

Columns = dict[str, Any]
"""By name. Each is a NumPy array, or Lists."""

TableLike = Any
"""A dictionary of columns, a structured array, or a table of pandas, Arrow or awkward."""


@dataclass(frozen=True, eq=False)
class Lists:
    """A list of indices for each record: `lists[i]` is `values[start[i]:start[i + 1]]`."""

    start: NDArray[np.integer[Any]]
    values: NDArray[np.integer[Any]]

    def __len__(self) -> int:
        return len(self.start) - 1

    def __getitem__(self, record: SupportsIndex) -> NDArray[np.integer[Any]]:
        i = range(len(self))[record]
        return self.values[self.start[i] : self.start[i + 1]]

    def __iter__(self) -> Iterator[NDArray[np.integer[Any]]]:
        return map(self.__getitem__, range(len(self)))

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow  # Only pyarrow calls this.

        lists = pyarrow.LargeListArray.from_arrays(self.start.astype(np.int64), self.values)
        return lists if type is None else lists.cast(type)


def _signed(values: NDArray[Any]) -> NDArray[Any]:
    """A copy in a type that holds every value.

    PyTorch cannot compute with the wider unsigned types, and takes an index of bytes for a mask.
    """
    if values.dtype.kind != "u":
        return values.copy()
    return values.astype(np.int32 if values.itemsize < 4 else np.int64)


def table_of(
    frame: _native.Frame, name: bytes, labels: bool, analysis: bool, *, signed: bool = True
) -> tuple[Columns, dict[str, str]]:
    """The columns, and the units of those that have one."""
    made = _native.Columns()
    result_of(frame.fill_columns(name, labels, analysis, made))

    def array(view: Any, kind: str) -> NDArray[Any]:
        return _signed(np.frombuffer(view, kind)) if signed else np.frombuffer(view, kind)

    columns: Columns = {}
    units: dict[str, str] = {}
    for column, unit, kind, values, start in made.take():
        entries = array(values, kind)
        columns[column] = entries if start is None else Lists(array(start, "I"), entries)
        units |= {column: unit} if unit else {}
    return columns, units


def columns_in(name: str, table: TableLike) -> Columns:
    """Whatever library holds the table. Its columns are left as they are."""
    if isinstance(table, np.ndarray):
        names = table.dtype.names
    elif hasattr(table, "keys"):  # A data frame is no Mapping.
        names = tuple(table.keys())
    else:
        names = getattr(table, "column_names", None) or getattr(table, "fields", None)
    if not names:
        raise TypeError(f"{name} must be a table with named columns, not {type(table).__name__}")
    columns = {str(column): table[column] for column in names}
    if len(columns) < len(names):
        raise _native.InputError(f"{name}: two columns have the same name")
    first = next(iter(columns))
    for column, values in columns.items():
        if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
            raise TypeError(f"{name}: the column {column!r} must have a value for each record")
        if len(values) != len(columns[first]):
            raise _native.InputError(
                f"{name}: the column {column!r} has {len(values)} values, "
                f"but {first!r} has {len(columns[first])}"
            )
    return columns


def as_python(column: Any) -> Any:
    """Arrow and the array libraries wrap their single values in types of their own."""
    for method in ("to_pylist", "tolist"):
        if hasattr(column, method):
            return getattr(column, method)()
    return column


def _cell(value: Any) -> object:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return " ".join(map(str, value))
    return value


def write_csv(columns: Mapping[str, Any], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        cells = (
            as_python(each)
            if isinstance(each, np.ndarray) and each.ndim == 1 and each.dtype != object
            else map(_cell, as_python(each))
            for each in columns.values()
        )
        writer.writerows(zip(*cells, strict=True))


@contextlib.contextmanager
def naming_records_in(folder: Path) -> Iterator[None]:
    """An error about a line of the folder's NAME.csv comes to name a record of the table NAME."""

    def place(found: re.Match[str]) -> str:
        line = int(found[2] or 0)
        return f"{found[1]}, record {line - 2}" if line > 1 else found[1]

    try:
        yield
    except _native.InputError as error:
        pattern = re.escape(str(folder)) + r"/(\w+)\.(?:csv|h5)(?:, line (\d+))?"
        raise _native.InputError(re.sub(pattern, place, str(error))) from None
