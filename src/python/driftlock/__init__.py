"""Simulates, reconstructs and verifies TPC timeframes."""

from ._arguments import Settings
from ._calls import decompress, read, reconstruct, simulate
from ._functions import Declined
from ._native import BackendUnavailable, DeviceFault, InputError
from ._native import version as __version__
from ._products import Clusters, Digits, Frame, Lists, SectorTracks, Tracks, Truth
from ._program import Verdict, prefix, verify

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
    "decompress",
    "prefix",
    "read",
    "reconstruct",
    "simulate",
    "verify",
]
