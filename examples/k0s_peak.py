"""Plots the K0S peak from reconstructed tracks alone. Usage: k0s_peak.py TRACKS.h5 PICTURE.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import driftlock

frame = driftlock.read(sys.argv[1])
t = {k: v for k, v in frame.table("tracks", analysis=True).items() if isinstance(v, np.ndarray)}
# Each track is a circle in the transverse plane, whose points are complex numbers here.
bend = -0.000299792458 * float(frame.settings["run.bz"]) * t["q_over_pt"].astype(float)
local = t["x"] + 1j * t["y"] + 1j * np.exp(1j * np.arcsin(t["sin_phi"])) / bend
centre, radius = local * np.exp(1j * np.radians(10 + 20 * t["sector"])), 1 / abs(bend)
good = (t["n_clusters"] > 60) & (t["pt"] > 0.15) & (abs(abs(centre) - radius) > 0.5)
plus, minus = (np.flatnonzero(good & (t["charge"] == sign)) for sign in (1, -1))
pair = np.array([(i, j) for i in plus for j in minus[abs(t["t0"][minus] - t["t0"][i]) < 30]]).T
# The decay is at the crossing of the two circles that is nearer to the beam.
(c0, c1), (r0, r1) = centre[pair], radius[pair]
angle = np.arccos(np.clip((r0**2 + abs(c1 - c0) ** 2 - r1**2) / (2 * r0 * abs(c1 - c0)), -1, 1))
a, b = (c0 + r0 * np.exp(1j * (np.angle(c1 - c0) + turn)) for turn in (angle, -angle))
vertex = np.where(abs(a) < abs(b), a, b)
pt = t["pt"][pair] * np.exp(1j * np.angle(1j * bend[pair] * (vertex - centre[pair])))
pz = t["pt"][pair] * t["dz_ds"][pair]
energy = np.sqrt(abs(pt) ** 2 + pz**2 + 0.13957**2)
mass = 1000 * np.sqrt(energy.sum(0) ** 2 - abs(pt.sum(0)) ** 2 - pz.sum(0) ** 2)
# The two tracks meet in drift time too, and their parent has come from the beam, a few cm away.
time = t["t0"][pair] - abs(vertex * t["dz_ds"][pair]) / float(frame.settings["run.driftPerBin"])
miss = abs(vertex - abs(vertex) * np.exp(1j * np.angle(pt.sum(0))))
mass = mass[(abs(time[0] - time[1]) < 3) & (miss < 0.7) & (abs(vertex) > 4)]

plt.figure(figsize=(5.5, 3.2), layout="constrained")
counts, edges, _ = plt.hist(mass, bins=25, range=(400, 600))
plt.axvline(497.611, color="black", linestyle=":")  # The mass of the K0S.
plt.gca().set(xlabel="mass of π⁺π⁻ (MeV/c²)", ylabel="pairs per 8 MeV/c²")
plt.savefig(sys.argv[2])
print(f"The peak is at {edges[np.argmax(counts)] + 4} MeV, with {np.max(counts):.0f} pairs")
