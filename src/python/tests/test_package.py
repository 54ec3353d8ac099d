import csv
import gc
import io
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import driftlock

SOURCE = Path(__file__).parents[3]


def command(*arguments):
    words = [sys.executable, "-m", "driftlock", *map(str, arguments)]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def frame():
    return driftlock.simulate("gun", tracks=20, seed=3)


@pytest.fixture(scope="module")
def result(frame):
    return driftlock.reconstruct(frame, settings={"cluster.labels": True})


def test_files_equal_those_of_the_command(frame, result, tmp_path):
    command("simulate", "--tracks", 20, "--seed", 3, "-o", tmp_path / "a.h5")
    command("reco", tmp_path / "a.h5", "--set", "cluster.labels=true", "-o", tmp_path / "b.h5")
    frame.write(tmp_path / "c.h5")
    result.write(tmp_path / "d.h5")
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "c.h5").read_bytes()
    assert command("info", tmp_path / "b.h5") == command("info", tmp_path / "d.h5")
    assert command("--version").split()[:2] == ["driftlock", driftlock.__version__]


def test_every_field_has_the_values_that_the_command_exports(frame, result, tmp_path):
    frame.write(tmp_path / "frame.h5")
    result.write(tmp_path / "result.h5")
    read = driftlock.read(tmp_path / "result.h5")
    clusters = {"time_packed": read.clusters.time * 64, "pad_packed": read.clusters.pad * 64}
    for file, table, product, records, others in [
        ("frame", "digits", frame.digits, None, {}),
        ("result", "clusters", read.clusters, read.clusters.records, clusters),
        ("result", "sector-tracks", read.sector_tracks, read.sector_tracks.records, {}),
        ("result", "tracks", read.tracks, read.tracks.records, {}),
        ("result", "truth", None, read.truth.particles, {"id": np.arange(20)}),
        ("result", "truth-hits", None, read.truth.hits, {}),
    ]:
        labels = ["--labels"] if table in ("digits", "clusters") else []
        text = command("export", tmp_path / f"{file}.h5", "--table", table, *labels, "-o", "-")
        rows = list(csv.DictReader(io.StringIO(text)))
        assert len(rows) > 10
        if records is not None:
            others = {name: records[name] for name in records.dtype.names} | others
        for name in rows[0].keys() - {"n_clusters"}:
            values = others[name] if name in others else getattr(product, name)
            if isinstance(values, driftlock.Lists):
                assert [" ".join(map(str, each)) for each in values] == [r[name] for r in rows]
            else:
                expected = np.array([row[name] for row in rows]).astype(values.dtype)
                assert np.array_equal(values, expected), (table, name)


def test_views_are_not_copies_and_outlast_their_frame():
    frame = driftlock.simulate(tracks=5)
    adc, expected = frame.digits.adc, frame.digits.adc.copy()
    assert np.shares_memory(adc, frame.digits.adc)
    assert not adc.flags.writeable
    del frame
    gc.collect()
    driftlock.simulate(tracks=5, seed=9)
    assert np.array_equal(adc, expected)


def test_steps_one_by_one_and_on_the_emulator_give_the_whole_chain(frame, result):
    done = frame
    for step in ["clustering", "tracking", "merging", "compression"]:
        done = driftlock.reconstruct(done, steps=[step], backend="emu")
    assert np.array_equal(done.compressed, result.compressed)
    assert np.array_equal(done.tracks.records, result.tracks.records)
    lossless = driftlock.reconstruct(frame, settings={"compress.modes": 6, "compress.reject": 0})
    assert np.array_equal(driftlock.decompress(lossless).clusters.records, result.clusters.records)


def test_raw_pages_and_empty_frames_are_read():
    pages = driftlock.read(SOURCE / "fixtures/o2/zs/pages_v2.bin.zst")
    listed = driftlock.read(SOURCE / "fixtures/o2/zs/digits.csv.zst")
    assert len(listed.digits) > 0
    assert np.array_equal(pages.digits.cell, listed.digits.cell)
    assert len(driftlock.reconstruct(driftlock.simulate(tracks=0)).tracks.records) == 0


def test_errors_have_their_kinds_and_causes(frame, result, tmp_path):
    with pytest.raises(driftlock.InputError, match="did you mean 'run.bz'"):
        driftlock.simulate(settings={"run.bzz": 1})
    with pytest.raises(driftlock.InputError, match="missing.h5"):
        driftlock.read(tmp_path / "missing.h5")
    with pytest.raises(driftlock.InputError, match="workflow.steps"):
        driftlock.reconstruct(frame, steps=["cluster"])
    with pytest.raises(driftlock.BackendUnavailable, match="opencl"):
        driftlock.reconstruct(frame, backend="opencl")
    with pytest.raises(driftlock.InputError, match="no such back-end module"):
        driftlock.verify(frame, backends=tmp_path / "mine.so")
    with pytest.raises(driftlock.InputError, match="clustering is not run"):
        driftlock.reconstruct(result, settings={"cluster.peakCut": 50})
    with pytest.raises(driftlock.InputError, match="this output is HDF5"):
        frame.write(tmp_path / "frame.raw")
    with pytest.raises(AttributeError, match="no tracks"):
        _ = frame.tracks


def test_the_virtual_device_gives_the_references_results(frame, result):
    if not (driftlock.prefix() / "lib/driftlock/backends/ptx.so").exists():
        pytest.skip("nvcc was not found")
    done = driftlock.reconstruct(frame, backend="ptx")
    assert np.array_equal(done.compressed, result.compressed)
    assert np.array_equal(done.tracks.records, result.tracks.records)


def test_verify_tells_exact_from_inexact_and_can_be_replayed(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert driftlock.verify(frame, backends=["emu"]).report["verdict"] == "identical"
    inexact = driftlock.prefix() / "lib/driftlock/examples/emu-fast-math.so"
    verdict = driftlock.verify(frame, backends=inexact)
    assert not verdict
    assert "First disagreement" in str(verdict)
    replay = verdict.report["runs"][0]["replay"]
    assert subprocess.run(replay, shell=True, capture_output=True).returncode == 1


def test_a_verification_of_nothing_is_no_pass(tmp_path):
    (tmp_path / "empty.csv").write_text("sector,row,pad,time,adc\n")
    verdict = driftlock.verify(tmp_path / "empty.csv", backends="emu")
    assert not verdict
    assert verdict.status == 3


def test_the_example_of_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec((SOURCE / "docs/python.md").read_text().split("```")[1].removeprefix("python"))
    assert len(driftlock.read("tracks.h5").tracks) > 7


def test_a_long_call_lets_another_thread_run_and_stops_for_its_signal(tmp_path):
    frame = driftlock.simulate("benchmark", tracks=300)
    settings = {"workflow.dumpFolder": tmp_path}

    def interrupt_once_begun():
        while not os.listdir(tmp_path):
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_begun, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        driftlock.reconstruct(frame, backend="emu", settings=settings)
    assert os.listdir(tmp_path) == []  # A call that had run to its end would have left its dump.
