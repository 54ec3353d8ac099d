"""The cluster finder in NumPy passes within its tolerance, and fails once a cut is changed."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[3]
FINDER = SOURCE / "examples/numpy_clusters.py"


def verify(finder, frame, folder):
    program = shlex.join([sys.executable, str(finder)]) + " {input.h5} {settings.json} {output.h5}"
    words = ["verify", "--only", frame, "--stage", "clustering", "--program", program]
    words += ["--tolerance", SOURCE / "tolerances/rounded-clusters.json", "--shrink", "0"]
    return subprocess.run(
        [sys.executable, "-m", "driftlock", *words],
        cwd=folder,
        check=False,
        capture_output=True,
        text=True,
    )


def test_it_has_fewer_than_150_lines():
    assert len(FINDER.read_text().splitlines()) < 150


@pytest.mark.parametrize("frame", ["imperfect", "other-cuts"])
def test_it_passes(frame, tmp_path):
    result = verify(FINDER, frame, tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("cut", ["s.peakCut", "s.totalCut"])
def test_it_fails_with_a_changed_cut(cut, tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text(FINDER.read_text().replace(f"> {cut}", f">= {cut}"))
    result = verify(wrong, "other-cuts", tmp_path)
    assert result.returncode == 1, result.stdout + result.stderr
    assert "stage clustering, clusters record" in result.stdout
