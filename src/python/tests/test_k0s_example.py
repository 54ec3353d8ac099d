"""The example finds the K0S peak in a file of tracks, and finds none where there are no K0S."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parents[3] / "examples/k0s_peak.py"


def masses_with(kaons, monkeypatch):
    """In MeV, for collisions with so many neutral kaons for each charged primary."""
    settings = f"sim.rate=100;sim.eta=[-0.9,0.9];sim.secondaries=[0,0,0];sim.neutrals=[0,{kaons},0]"
    for words in (
        ["simulate", "--preset", "pp", "--orbits", "12", "--set", settings, "-o", "frame.h5"],
        ["reco", "frame.h5", "--products", "tracks", "-o", f"tracks-{kaons}.h5"],
    ):
        subprocess.run([sys.executable, "-m", "driftlock", *words], check=True)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), f"tracks-{kaons}.h5", "peak.png"])
    return runpy.run_path(str(EXAMPLE))["mass"]


def test_it_has_fewer_than_40_lines():
    assert len(EXAMPLE.read_text("utf-8").splitlines()) < 40


def test_the_peak_lies_at_the_mass_of_the_k0s(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    mass = masses_with(1.5, monkeypatch)
    assert (tmp_path / "peak.png").read_bytes().startswith(b"\x89PNG")
    distance = abs(mass - 497.611)
    peak = mass[distance < 20]
    assert len(peak) > 50 and len(peak) > 3 * np.sum((distance > 30) & (distance < 50))
    # The pions lose a few MeV before they reach the gas.
    assert abs(np.median(peak) - 497.611) < 6
    assert np.sum(abs(masses_with(0, monkeypatch) - 497.611) < 20) < len(peak) / 10
