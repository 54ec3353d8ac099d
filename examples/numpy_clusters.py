"""A cluster finder in NumPy, by the steps of docs/clustering.md, which also tells how to run it."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace as Settings

import h5py
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
PAD_COUNTS = """66 66 66 68 68 68 70 70 70 72 72 72 74 74 74 74 76 76 76 76 78 78 78 80 80 80 82 82
82 84 84 84 86 86 86 88 88 88 90 90 90 90 92 92 92 94 94 94 92 92 92 94 94 94 96 96 96 98 98 98 100
100 100 76 76 76 76 78 78 78 80 80 80 80 82 82 82 84 84 84 84 86 86 86 88 88 88 90 90 90 90 92 92 92
94 94 94 94 96 96 96 98 98 98 100 100 102 102 102 104 104 104 106 110 110 112 112 112 114 114 114
116 116 116 118 118 118 118 118 120 120 122 122 124 124 124 126 126 128 128 128 130 130 132 132 132
134 134 136 136 138 138"""
PADS = np.tile(np.array(PAD_COUNTS.split(), int), 36)  # Here a row's number is 152 * sector + row.
FIRST_PAD = np.cumsum(PADS) - PADS
O2_ROWS = """2 3 5 7 13 14 16 17 19 22 27 29 30 32 39 40 41 43 45 48 50 53 58 60 61 63 65 67 75 76
77 79 81 88 89 90 92 94 97 102 104 105 108 113 119 120 122 124 127 132 133 135 138 143 144 146
151"""
A, B = np.mgrid[-2:3, -2:3].reshape(2, 25, 1)  # The 5 x 5 block's offsets, in pads and time bins.
OUTER = np.maximum(abs(A), abs(B)) == 2
FRONT = (12 + 5 * np.sign(A) + np.sign(B)).ravel()  # The inner cell that a cell lies behind.
PACKED = ["time_packed", "pad_packed", "sigma_time_packed", "sigma_pad_packed"]


def noisy_pads(digits: Ints, first: int, end: int, s: Settings) -> Ints:
    """Step 3, for a fragment that owns the bins from first to end - 1."""
    row, time, pad, q = digits[:, (first <= digits[1]) & (digits[1] < end) & (digits[3] > 0)]
    pad_id = FIRST_PAD[row] + pad
    cells = np.sort(pad_id << 20 | time)
    runs = np.flatnonzero(np.diff(cells, prepend=-2) != 1)
    long_runs = runs[np.diff(runs, append=len(cells)) >= (s.noisyRun or np.inf)]
    crowded = np.bincount(pad_id) >= (s.noisyOccupancy * (end - first) // 1000 or np.inf)
    noisy = np.union1d(cells[long_runs] >> 20, np.flatnonzero(crowded))
    exempt = q >= (16 * s.noisyExemption or np.inf)
    if s.o2NoisyPads:
        exempt |= np.isin(row % 152, np.array(O2_ROWS.split(), int)) & (pad < 8)
        exempt |= (row % 152 == 151) & (pad >= 136)
    return np.setdiff1d(noisy, pad_id[exempt])


def find_peaks(digits: Ints, masked: Ints, s: Settings) -> tuple[Ints, Ints, Ints]:
    """Steps 4 to 6. Returns the peaks, and the members' shares and sharers around each."""
    row, time, pad, q = np.pad(digits, [(0, 0), (0, 1)])  # The extra digit is every absent cell.
    key = row << 28 | (time + 3) << 8 | (pad + 2)
    absent, key[-1] = len(q) - 1, 1 << 62

    def at(centres: Ints, a: Ints | int, b: Ints | int) -> Ints:
        found = np.searchsorted(key, wanted := key[centres] + 256 * b + a)
        return np.where(key[found] == wanted, found, absent)

    healthy = ~np.isin(FIRST_PAD[row] + pad, masked)
    peaks = np.flatnonzero(healthy & (q // 16 > s.peakCut))
    for a, b in (-1, -1), (-1, 0), (-1, 1), (0, -1):
        peaks = peaks[(q[peaks] >= q[at(peaks, a, b)]) & (q[peaks] > q[at(peaks, -a, -b)])]
    candidate = np.bincount(peaks, minlength=len(q)) > 0

    da, db = np.mgrid[-2:3, -3:4].reshape(2, 35, 1)
    rivals, towards = at(peaks, da, db), (np.sign(db), np.where(abs(db) == 3, 2, 1) * np.sign(db))
    dip = q[peaks] - np.minimum(*(q[at(peaks, np.sign(da), step)] for step in towards))
    valley = (dip > 16 * s.valleyDepth) & (255 * dip > s.valleyFraction * q[peaks])
    peaks = peaks[~(candidate[rivals] & (q[rivals] > q[peaks]) & ~valley).any(axis=0)]

    block = at(peaks, A, B)  # One column for each peak.
    bridge = candidate | (healthy & (q > 16 * s.bridgeThreshold))
    near = np.bincount(block[~OUTER & (block != absent)], minlength=len(q))[block]
    claims = np.bincount(block[OUTER & (block != absent) & bridge[block[FRONT]]], minlength=len(q))
    sharers = np.where(near > 0, near, claims[block])
    share = q[block] // np.maximum(sharers, 1)
    member = ~OUTER | ((share[FRONT] > 16 * s.bridgeThreshold) & (near == 0))
    return digits[:, peaks], share * member, sharers * member


def measure(peaks: Ints, share: Ints, sharers: Ints, s: Settings) -> Ints:
    """Steps 7 and 8, in double precision. Returns the peaks' time bins, and then the records."""
    (row, time, pad, q), z = peaks, share.sum(axis=0)
    mean_pad, mean_time = ((share * offset).sum(axis=0) / z for offset in (A, B))
    sigma_pad = np.sqrt((share * A * A).sum(axis=0) / z - mean_pad**2)
    sigma_time = np.sqrt((share * B * B).sum(axis=0) / z - mean_time**2)
    low, high = pad == 0, pad == PADS[row] - 1
    if s.wideEdge:
        low |= (pad == 1) & (share[12 - 5] >= 16)
        high |= (pad == PADS[row] - 2) & (share[12 + 5] >= 16)
        mean_pad[(low & (mean_pad > 0)) | (high & (mean_pad < 0))] = 0

    total, shifted = (z + 8) // 16, time + mean_time - s.timeShift
    kept = (total > s.totalCut) & (shifted >= 0)
    kept &= (sigma_time > 0) | (q > 16 * s.singleTimeCut)
    kept &= (sigma_pad > 0) | (q > 16 * s.singlePadCut)
    split = [((sharers > 1) & (offset != 0)).sum(axis=0) >= s.splitMinimum for offset in (A, B)]
    flags = split[0] + 2 * split[1] + 4 * (low | high) + 8 * (sigma_pad * sigma_time == 0)
    packed = np.array([64 * shifted, 64 * (pad + mean_pad), 32 * sigma_time, 32 * sigma_pad]) + 0.5
    records = np.vstack([time, row // 152, row % 152, packed.astype(int), q // 16, total, flags])
    return records[:, kept]


def find_clusters(digits: Ints, last_bin: int, s: Settings) -> Ints:
    """Takes the digits' rows, time bins, pads and charges, and works a fragment at a time."""
    length, time, masked, parts = s.fragmentLength, digits[1], np.zeros(0, int), []
    last_bin = time.max(initial=1) if last_bin < 0 else last_bin
    limit = max(length, last_bin) + 1 if last_bin else max(length, 601)
    for start in range(0, limit - 16, length - 16):
        first, end = start + 8 * (start > 0), min(start + length, limit)
        fragment = digits[:, (start <= time) & (time < end)]
        end -= 8 * (end < limit)
        if s.noisyCheck and (start == 0 or not s.noisyFirstFragmentOnly):
            masked = np.union1d(masked, noisy_pads(fragment, first, end, s))
        found = measure(*find_peaks(fragment, masked, s), s)
        parts.append(found[1:, (first <= found[0]) & (found[0] < end)])
    return np.hstack(parts)


def main(input_path: str, settings_path: str, output_path: str) -> None:
    settings = json.loads(Path(settings_path).read_text())
    for group, name in ("cluster", "labels"), ("nn", "enabled"):
        if settings[group][name]:
            print(f"{group}.{name} is not implemented", file=sys.stderr)
            sys.exit(77)  # This status declines the frame.
    with h5py.File(input_path) as file:
        row = 152 * file["digits/sector"][:].astype(int) + file["digits/row"][:]
        time, pad, adc = (file["digits"][name][:] for name in ("time", "pad", "adc"))
        if len(codes := file.get("calibration/gain_code", [])[:]):
            adc *= codes[FIRST_PAD[row] + pad].astype(np.float32) / np.float32(32767)
    digits = np.array([row, time, pad, np.minimum(16383, 16 * adc)]).astype(int)
    table = find_clusters(digits, settings["run"]["lastTimeBin"], Settings(**settings["cluster"]))
    with h5py.File(output_path, "w") as file:  # The clusters may come in any order.
        names = ["sector", "row", *PACKED, "qmax", "qtot", "flags"]
        file.create_group("clusters").update(zip(names, table, strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
