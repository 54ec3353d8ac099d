"""A hazard has the same outcome in Python as in the command."""

import subprocess
import sys

import pytest

import driftlock

HAZARDOUS = driftlock.prefix() / "lib/driftlock/examples/hazardous.so"


def test_a_hazard_raises_what_the_command_says(tmp_path):
    frame = driftlock.simulate("gun", tracks=2)
    frame.write(tmp_path / "frame.h5")
    words = ["reco", "frame.h5", "-o", "out.h5", "--quiet", "--backend", HAZARDOUS]
    command = subprocess.run(
        [sys.executable, "-m", "driftlock", *words],
        cwd=tmp_path,
        check=False,
        capture_output=True,
        text=True,
    )
    assert command.returncode == 1
    assert "race: " in command.stderr

    with pytest.raises(driftlock.DeviceFault) as reconstructing:
        driftlock.reconstruct(frame, backend=HAZARDOUS)
    assert command.stderr == f"driftlock: {reconstructing.value}\n"

    result = driftlock.reconstruct(frame)
    with pytest.raises(driftlock.DeviceFault) as decompressing:
        driftlock.decompress(result, backend=HAZARDOUS)
    assert command.stderr == f"driftlock: {decompressing.value}\n"
