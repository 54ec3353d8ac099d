"""Lets Python functions stand in for the programs that `driftlock verify` runs.

The command starts a small shell script in a function's place. That tells this process where the
files are, waits until the function has been called, and ends as a program would.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import select
import shlex
import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._calls import read
from ._native import BackendUnavailable
from ._products import Clusters, Digits, Frame, Records, SectorTracks, Tracks
from ._tables import write_csv

Function = Callable[[Any], object]

FOLDER_VARIABLE = "DRIFTLOCK_FUNCTIONS"

_RELAY = """
folder=${2%/*}
mkfifo "$folder/reply" && exec 3<>"$folder/reply" || exit 127
echo "$1 $2" >"${0%/*}/requests"
read -r status <&3
cat "$folder/log"
exit "$status"
"""

_STAGES_THAT_GIVE_BYTES = ("sector-output", "column-writer", "compression", "encoding", "decoding")
_STATUS_OF_DECLINING = 77


class Declined(BackendUnavailable):
    """A function raises this for a frame that needs a feature which it lacks."""


def command_for(role: str, stages: list[str], has_decoder: bool) -> str:
    """It names a file for each kind of result that the function may return."""
    source = "raw" if stages[0] == "unpacking" else "h5"
    results = "{output.h5} {output.csv}"
    if role == "decoder":
        source = "bin"
    elif has_decoder:
        results = "{output.bin}"
    elif stages[-1] in _STAGES_THAT_GIVE_BYTES:
        results = "{output.h5} {output.bin}"
    elif stages[-1] == "merging":
        results += " {attachment.csv}"
    return f'sh "${FOLDER_VARIABLE}/relay" {role} {{input.{source}}} {results}'


def _fields_of(records: Records) -> dict[str, Any]:
    return {name: records[name] for name in records.dtype.names or ()}


def _columns_of(product: Digits | Clusters | SectorTracks | Tracks) -> dict[str, Any]:
    """Each column is a field of its records, or else an attribute of that name."""
    columns = {} if isinstance(product, Digits) else _fields_of(product.records)
    names = ["sector", "row", "labels", "flags", "clusters", "rejected_clusters", "attachment"]
    for name in names + (["pad", "time", "adc"] if isinstance(product, Digits) else []):
        if getattr(product, name, None) is not None:
            columns[name] = getattr(product, name)
    if isinstance(product, Clusters):
        columns["time_packed"] = columns.pop("time_and_flags") & 0xFFFFFF
    return columns


def _write_result(result: Any, folder: Path) -> None:
    if isinstance(result, Digits | Clusters | SectorTracks | Tracks):
        result = _columns_of(result)
    elif isinstance(result, np.ndarray) and result.dtype.names:
        result = _fields_of(result)
    elif isinstance(result, np.ndarray) and result.ndim == 1 and result.dtype == np.uint8:
        result = result.tobytes()
    if isinstance(result, Frame):
        result.write(folder / "output.h5")
    elif isinstance(result, bytes | bytearray | memoryview):
        (folder / "output.bin").write_bytes(bytes(result))
    elif hasattr(result, "keys"):  # A data frame is no Mapping.
        columns = dict(result)
        if "attachment" in columns:
            write_csv({"claim": columns.pop("attachment")}, folder / "attachment.csv")
        write_csv(columns, folder / "output.csv")
    else:
        raise TypeError(f"expected a Frame, a table or bytes, but it returned {result!r:.80}")


def _call(function: Function, source: Path) -> None:
    status, log = 0, ""
    try:
        result = function(read(source) if source.suffix == ".h5" else source.read_bytes())
        _write_result(result, source.parent)
    except Declined as refusal:
        status, log = _STATUS_OF_DECLINING, str(refusal)
    except BaseException as error:
        own_frames = error.__traceback__ and error.__traceback__.tb_next
        status, log = 1, "".join(traceback.format_exception(type(error), error, own_frames))
    with contextlib.suppress(OSError):  # After a hang, nobody waits any more.
        (source.parent / "log").write_text(log, "utf-8", "backslashreplace")
        reply = os.open(source.parent / "reply", os.O_WRONLY | os.O_NONBLOCK)
        os.write(reply, b"%d\n" % status)
        os.close(reply)


class Functions:
    """Each call has a thread of its own, so that one which hangs can be given up."""

    def __init__(self, by_role: Mapping[str, Function], folder: Path) -> None:
        self._by_role = by_role
        self._thread: threading.Thread | None = None
        (folder / "relay").write_text(_RELAY)
        os.mkfifo(folder / "requests")
        self._requests = os.open(folder / "requests", os.O_RDWR | os.O_NONBLOCK)

    def serve(self, seconds: float) -> None:
        """Waits that long for a request, and starts its call."""
        waiting = select.poll()
        waiting.register(self._requests, select.POLLIN)
        if not waiting.poll(1000 * seconds):
            return
        role, source = os.read(self._requests, 1 << 16).decode().split()[-2:]
        self._give_up_on_last_call()
        arguments = (self._by_role[role], Path(source))
        self._thread = threading.Thread(target=_call, args=arguments, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._give_up_on_last_call()
        os.close(self._requests)

    def _give_up_on_last_call(self) -> None:
        if self._thread is None:
            return
        self._thread.join(0.1)
        if self._thread.ident is not None and self._thread.is_alive():
            thread = ctypes.c_ulong(self._thread.ident)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))


def _name_of(role: str, function: Function) -> str:
    return getattr(function, "__name__", role)


def with_names_of_functions(text: str, by_role: Mapping[str, Function]) -> str:
    """Puts each function's name in place of the command that stands for it, also in JSON."""
    command = rf'sh \\?"\${FOLDER_VARIABLE}/relay\\?" (\w+)(?: {{[a-z]+\.\w+}})+'
    return re.sub(command, lambda found: _name_of(found[1], by_role[found[1]]), text)


def replay_as_call(replay: str, by_role: Mapping[str, Function]) -> str:
    """No shell can run a function, so the command becomes the same call of `verify`."""
    words = iter(shlex.split(replay)[2:])
    arguments: list[str] = []
    margins: dict[str, str] = {}
    for word in words:
        name = word.removeprefix("--").replace("-", "_")
        if not word.startswith("--"):
            arguments.append(repr(word))
        elif name in ("contract", "virtual_device", "unchecked"):
            arguments.append(f"{name}=True")
        elif name in by_role:
            next(words)
            arguments.append(f"{name}={_name_of(name, by_role[name])}")
        elif name == "set":
            settings = dict(item.split("=", 1) for item in next(words).split(";") if item)
            arguments.append(f"settings={settings!r}")
        elif name == "margin":
            figure, _, value = next(words).partition("=")
            margins[figure] = value
        elif name in ("schedules", "shrink", "timeout", "budget"):
            arguments.append(f"{name}={next(words)}")
        else:
            arguments.append(f"{'backends' if name == 'backend' else name}={next(words)!r}")
    arguments += [f"margins={margins!r}"] if margins else []
    return f"driftlock.verify({', '.join(arguments)})"
