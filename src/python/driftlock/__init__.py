"""Simulates, reconstructs and verifies TPC timeframes."""

from ._arguments import Settings
from ._arrays import from_arrays
from ._calls import decompress, read, reconstruct, simulate
from ._checks import check, compare, qa
from ._functions import Declined
from ._native import BackendUnavailable, DeviceFault, InputError
from ._native import version as __version__
from ._products import Clusters, Digits, Frame, SectorTracks, Tracks, Truth
from ._program import Verdict, verify
from ._tables import Lists
from ._workspace import prefix

__all__ = [
    "BackendUnavailable",
    "Clusters",
    "Declined",
    "DeviceFault",
    "Digits",
    "Frame",
    "InputError",
    "Lists",
    "SectorTracks",
    "Settings",
    "Tracks",
    "Truth",
    "Verdict",
    "__version__",
    "check",
    "compare",
    "decompress",
    "from_arrays",
    "prefix",
    "qa",
    "read",
    "reconstruct",
    "simulate",
    "verify",
]
