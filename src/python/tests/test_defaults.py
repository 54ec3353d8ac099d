"""What a script gets if it asks for nothing in particular."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import driftlock

NETWORKS = Path(__file__).parents[3] / "fixtures/networks/fp16"


@pytest.fixture(scope="module")
def frame():
    return driftlock.simulate("pp", tracks=60, orbits=2, settings={"run.bz": 2})


@pytest.fixture(scope="module")
def result(frame):
    return driftlock.reconstruct(frame)


@pytest.mark.parametrize("name", ["d.raw", "d.csv"])
def test_conditions_travel_with_the_digits_or_must_be_given(frame, result, tmp_path, name):
    whole, digits = tmp_path / "f.h5", tmp_path / name
    frame.write(whole)
    subprocess.run([sys.executable, "-m", "driftlock", "convert", whole, "-o", digits], check=True)
    wanted = result.tracks.records.tobytes()
    assert driftlock.reconstruct(driftlock.read(digits)).tracks.records.tobytes() == wanted

    (tmp_path / f"{name}.conditions.h5").unlink()
    bare = driftlock.read(digits)
    assert "run.bz" not in bare.settings
    for start in (bare, driftlock.reconstruct(bare, steps="clustering")):
        with pytest.raises(driftlock.InputError, match="needs the field.*read-out mode"):
            driftlock.reconstruct(start)
    given = driftlock.read(digits, conditions=whole)
    assert driftlock.reconstruct(given).tracks.records.tobytes() == wanted


def test_a_stream_alone_is_lossless_and_one_beside_its_clusters_is_not(frame, result):
    for stream in (
        driftlock.reconstruct(frame, compressed_only=True),
        driftlock.reconstruct(frame, settings={"workflow.outputs": ["compressed"]}),
        driftlock.reconstruct(result, steps="compression", compressed_only=True),
    ):
        assert "clusters" not in stream.products
        restored = driftlock.decompress(stream)
        assert np.array_equal(restored.clusters.records, result.clusters.records)
        assert restored.losses == []
    again = driftlock.reconstruct(result, steps="compression")
    assert np.array_equal(again.compressed, result.compressed)
    assert "clusters: compress.reject=1 dropped" in driftlock.decompress(again).losses[0]


def test_networks_are_written_only_on_request(tmp_path):
    settings = {"nn.enabled": True, "calibration.networks": NETWORKS}
    result = driftlock.reconstruct(driftlock.simulate(tracks=2), settings=settings)
    weights = (NETWORKS / "single.onnx").read_bytes()[1000:1064]
    result.write(tmp_path / "hashes.h5")
    result.write(tmp_path / "whole.h5", embed_networks=True)
    assert weights not in (tmp_path / "hashes.h5").read_bytes()
    assert weights in (tmp_path / "whole.h5").read_bytes()


def test_masked_pads_are_listed():
    noisy = driftlock.simulate("pp", tracks=1, orbits=2, settings={"sim.noisyPads": 0.00002})
    settings = {"cluster.noisyOccupancy": 100}
    pads = driftlock.reconstruct(noisy, steps="clustering", settings=settings).masked_pads
    assert len(pads) > 0
    digits = noisy.digits
    for sector, row, pad, _ in pads:
        assert np.sum((digits.sector == sector) & (digits.row == row) & (digits.pad == pad)) > 200


def test_a_setting_without_effect_is_refused(frame):
    with pytest.raises(driftlock.InputError, match="nothing is simulated"):
        driftlock.reconstruct(frame, settings={"sim.noise": 5})
    with pytest.raises(driftlock.InputError, match="clustering is not run"):
        driftlock.simulate(settings={"cluster.peakCut": 5})
    for settings in ({"display.limit": 5}, {"qa.histograms": True}, {"backend.tracking": "emu"}):
        with pytest.raises(driftlock.InputError, match="no effect in this call"):
            driftlock.reconstruct(frame, steps="clustering", settings=settings)


def test_no_write_replaces_digits_or_belies_its_name(frame, result, tmp_path):
    frame.write(tmp_path / "f.h5")
    with pytest.raises(driftlock.InputError, match="holds digits"):
        result.write(tmp_path / "f.h5")
    with pytest.raises(driftlock.InputError, match=r"should end in \.h5"):
        result.write(tmp_path / "t.parquet")
    assert "digits" in driftlock.read(tmp_path / "f.h5").products


def test_calls_that_share_a_dump_folder_take_the_next_free_number(frame, tmp_path):
    for _ in range(3):
        driftlock.reconstruct(frame, settings={"workflow.dumpFolder": tmp_path})
    assert sorted(each.name for each in tmp_path.iterdir()) == [f"frame-{n}.txt" for n in range(3)]
