"""Writes a table as Parquet or as a ROOT tree, through the libraries of those formats."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Callable, Mapping
from typing import IO, Any

from . import _native
from ._tables import Columns, Lists, table_of

# ROOT limits a basket to 2 GiB, and a track has at most 152 clusters.
_RECORDS_IN_A_BASKET = 1 << 18


def _write_parquet(file: IO[bytes], name: str, columns: Columns, units: Mapping[str, str]) -> None:
    import pyarrow.parquet

    table = pyarrow.table(columns)
    fields = [
        field.with_metadata({"unit": units[field.name]}) if field.name in units else field
        for field in table.schema
    ]
    table = table.cast(pyarrow.schema(fields, {"table": name}))
    pyarrow.parquet.write_table(table, file, compression="zstd")


def _write_tree(file: IO[bytes], name: str, columns: Columns, units: Mapping[str, str]) -> None:
    import awkward
    import uproot

    def branch(column: Any) -> Any:
        if not isinstance(column, Lists):
            return awkward.Array(column)
        return awkward.unflatten(column.values, column.start[1:] - column.start[:-1])

    branches = {column: branch(values) for column, values in columns.items()}
    with uproot.recreate(file) as directory:
        tree = directory.mktree(name, {key: each.type.content for key, each in branches.items()})
        for first in range(0, len(next(iter(branches.values()))), _RECORDS_IN_A_BASKET):
            end = first + _RECORDS_IN_A_BASKET
            tree.extend({key: awkward.to_packed(each[first:end]) for key, each in branches.items()})


_Writer = Callable[[IO[bytes], str, Columns, Mapping[str, str]], None]

# By the file's ending, which is also the name of the package's extra.
_WRITERS: dict[bytes, tuple[str, _Writer]] = {
    b".parquet": ("pyarrow", _write_parquet),
    b".root": ("uproot", _write_tree),
}


def _ending_of(path: bytes) -> bytes:
    return os.path.splitext(path)[1].lower()


def needs_library(path: bytes) -> bool:
    return _ending_of(path) in _WRITERS


def export(frame: _native.Frame, path: bytes, name: bytes, labels: bool, analysis: bool) -> None:
    library, write = _WRITERS[_ending_of(path)]
    try:
        importlib.import_module(library)
    except ImportError as error:
        raise ImportError(
            f"{os.fsdecode(path)}: this format needs {library}; install it with "
            f"'pip install {library}', or install driftlock with its extra "
            f"[{_ending_of(path)[1:].decode()}]",
            name=library,
        ) from error
    with contextlib.closing(_native.Output(path)) as output:
        columns, units = table_of(frame, name, labels, analysis)
        try:
            # A library that is given a name may take it for a URL.
            with open(output.working_path(), "w+b") as file:
                write(file, name.decode().replace("-", "_"), columns, units)
        except OSError as error:
            raise _native.InputError(f"{os.fsdecode(path)}: cannot write: {error}") from error
        output.commit()
