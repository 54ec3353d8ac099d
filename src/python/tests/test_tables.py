import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import driftlock

SOURCE = Path(__file__).parents[3]

ANALYSED = ["clusters", "decoded-clusters", "sector-tracks", "tracks", "truth"]
PLAIN = ["digits", "truth-hits", "attachment", "geometry", "masked-pads", "calibration"]
PLAIN += ["distortion", "links", "chains"]
PLAIN += [f"compressed-{name}" for name in ("unattached", "rows", "attached", "steps", "chains")]


def command(*arguments):
    words = [driftlock.prefix() / "bin/driftlock", *map(str, arguments)]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def options_for(name):
    return {"analysis": name in ANALYSED, "labels": name.endswith(("digits", "clusters"))}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    command("simulate", "--tracks", 6, "--seed", 3, "-o", folder / "frame.h5")
    options = ["--trace", "--set", "cluster.labels=true"]
    command("reco", folder / "frame.h5", *options, "-o", folder / "result.h5")
    return folder


@pytest.fixture(scope="module")
def frames(folder):
    frame, result = (driftlock.read(folder / name) for name in ("frame.h5", "result.h5"))
    return {name: frame if name == "digits" else result for name in ANALYSED + PLAIN}


def from_parquet(path, name):
    return pytest.importorskip("pyarrow.parquet").read_table(path).to_pydict()


def from_root(path, name):
    with pytest.importorskip("uproot").open(path) as file:
        assert file[name].classname == "TTree"
        branches = file[name].arrays()
    counts = {f"n{field}" for field in branches.fields}
    return {field: branches[field].tolist() for field in branches.fields if field not in counts}


def from_hdf5(path, name):
    with pytest.importorskip("h5py").File(path) as file:
        columns = {key: dataset[:] for key, dataset in file[name].items()}
    for key in [key for key in columns if f"{key}_start" in columns]:
        columns[key] = driftlock.Lists(columns.pop(f"{key}_start"), columns[key])
    return columns


def assert_equal(table, read):
    assert read.keys() == table.keys()
    for key, column in table.items():
        if isinstance(column, driftlock.Lists):
            assert [len(each) for each in read[key]] == np.diff(column.start).tolist(), key
            assert [entry for each in read[key] for entry in each] == column.values.tolist(), key
        else:
            assert np.array_equal(np.array(read[key], float), column, equal_nan=True), key


@pytest.mark.parametrize(
    ("ending", "library", "read"),
    [
        ("parquet", "pyarrow", from_parquet),
        ("root", "uproot", from_root),
        ("h5", "h5py", from_hdf5),
    ],
)
def test_each_library_reads_every_table_back(frames, tmp_path, ending, library, read):
    pytest.importorskip(library)
    for name, frame in frames.items():
        path = tmp_path / f"{name}.{ending}"
        frame.export(path, name, **options_for(name))
        assert_equal(frame.table(name, **options_for(name)), read(path, name.replace("-", "_")))
    assert len(os.listdir(tmp_path)) == len(frames)


def test_the_command_writes_the_same_tables(frames, folder):
    for name in [*ANALYSED, "geometry", "compressed-steps"]:
        flags = [f"--{option}" for option, is_on in options_for(name).items() if is_on]
        text = command("export", folder / "result.h5", "--table", name, *flags, "-o", "-")
        rows = list(csv.DictReader(io.StringIO(text)))
        table = frames[name].table(name, **options_for(name))
        assert list(rows[0]) == list(table)
        read = {
            key: [list(map(int, row[key].split())) for row in rows]
            if isinstance(column, driftlock.Lists)
            else np.array([row[key] for row in rows]).astype(column.dtype)
            for key, column in table.items()
        }
        assert_equal(table, read)


def test_clusters_with_their_positions_are_still_a_frame(frames, tmp_path):
    frames["clusters"].export(tmp_path / "c.csv", "clusters", analysis=True)
    read = driftlock.read(tmp_path / "c.csv")
    assert np.array_equal(read.clusters.records, frames["clusters"].clusters.records)
    assert read.settings["run.bz"] == frames["clusters"].settings["run.bz"]


def test_other_libraries_take_the_columns_as_they_are(frames):
    pandas, awkward = pytest.importorskip("pandas"), pytest.importorskip("awkward")
    for name in ("tracks", "decoded-clusters"):
        table = frames[name].table(name, **options_for(name))
        assert_equal(table, pandas.DataFrame(table).to_dict("list"))
        records = awkward.Array(table)
        assert_equal(table, {field: records[field].tolist() for field in records.fields})
    for name, frame in frames.items():  # What PyTorch needs to share an array, and to index by it.
        for column in frame.table(name, **options_for(name)).values():
            for array in vars(column).values() if isinstance(column, driftlock.Lists) else [column]:
                assert array.dtype in (np.int32, np.int64, np.float32)
                assert array.flags.writeable and array.flags.c_contiguous


def test_the_geometry_is_that_of_the_manual(frames):
    geometry = frames["geometry"].table("geometry")
    assert ",".join(geometry) == "row,chamber,x_cm,pads,pad_width_cm,pad_height_cm"
    assert np.bincount(geometry["chamber"]).tolist() == [63, 34, 30, 25]
    assert geometry["pads"].sum() == 14560
    assert [column[100] for column in geometry.values()] == pytest.approx(
        [100, 2, 175, 96, 0.608, 1.2]
    )


@pytest.mark.parametrize(("last_bin", "t0", "bz"), [(0, 0, 5), (1500, 700, -5)])
def test_positions_and_momenta_are_those_of_the_particles(last_bin, t0, bz):
    particles = {"pt": [0.5, 0.8, 2, 0.4], "phi": [0.5, 2.3, 4, 5.8], "eta": [0.6, -0.5, 0.2, -0.7]}
    particles |= {"charge": [1, -1, -1, 1], "t0": [t0] * 4, "vertex_z": [0] * 4}
    run = {"run.lastTimeBin": last_bin, "run.bz": bz}
    result = driftlock.reconstruct(driftlock.simulate("gun", particles=particles, settings=run))
    truth = result.table("truth", analysis=True)
    assert truth["event"].tolist() == [0] * 4 and truth["parent"].tolist() == [-1] * 4
    for name in ("sector-tracks", "tracks"):
        tracks = result.table(name, analysis=True)
        long = tracks["n_clusters"] > 100
        own = tracks["particle"][long]
        assert len(set(own)) >= (4 if name == "tracks" else 3)  # A boundary cuts one in half.
        assert np.array_equal(tracks["charge"][long], truth["charge"][own])
        assert tracks["pt"][long] == pytest.approx(truth["pt"][own], rel=0.1)
        assert tracks["phi"][long] == pytest.approx(truth["phi"][own], abs=0.02)
        assert tracks["eta"][long] == pytest.approx(truth["eta"][own], abs=0.02)
    assert tracks["t0"][long] == pytest.approx(t0, abs=3)

    clusters = result.table("clusters", analysis=True)
    assert np.array_equal(np.isnan(clusters["global_z"]), (clusters["track"] < 0) & (last_bin > 0))
    for track in np.flatnonzero(long):
        ids, particle = tracks["clusters"][track], tracks["particle"][track]
        assert (clusters["track"][ids] == track).all()
        x, y, z = (clusters[f"global_{axis}"][ids] for axis in "xyz")
        curvature = -0.000299792458 * bz * truth["charge"][particle] / truth["pt"][particle]
        half_turn = np.arcsin(np.hypot(x, y) * curvature / 2)
        miss = np.angle((x + 1j * y) * np.exp(-1j * (truth["phi"][particle] + half_turn)))
        assert abs(miss).max() < 0.02
        assert z == pytest.approx(
            2 * half_turn / curvature * np.sinh(truth["eta"][particle]), abs=1
        )
        drift = t0 * float(result.settings["run.driftPerBin"]) * np.sign(z)
        assert clusters["apparent_z"][ids] == pytest.approx(z - drift, abs=2)


@pytest.mark.parametrize("decays", [False, True])
def test_events_and_originals_in_a_frame_of_many_collisions(decays):
    settings = {"run.lastTimeBin": 600, "sim.rate": 25, "sim.decays": decays}
    result = driftlock.reconstruct(driftlock.simulate("pp", seed=2, settings=settings))
    truth = result.table("truth", analysis=True)
    assert truth["event"].max() > 1 and not truth["primary"].all()
    assert np.array_equal(truth["event"], np.unique(truth["t0"], return_inverse=True)[1])
    assert (truth["parent"] >= 0).any() == decays and (truth["generator_id"] == -1).all()

    clusters, decoded = result.table("clusters"), result.table("decoded-clusters")
    original = decoded["original"]
    assert np.array_equal(decoded["qtot"], driftlock.decompress(result).clusters.records["qtot"])
    assert len(set(original)) == len(original) < len(clusters["row"])
    for key in ("sector", "row", "time_packed", "pad_packed", "flags"):
        assert np.array_equal(decoded[key], clusters[key][original])
    assert decoded["qtot"] == pytest.approx(clusters["qtot"][original], rel=1 / 16)


def test_clusters_at_one_place_name_their_own_originals():
    # Truncation makes the widths equal, so the charges come to decide the order.
    table = {"sigma_time_packed": [32, 33], "qmax": [80, 20], "qtot": [400, 100]}
    same = {"sector": 1, "row": 2, "time_packed": 640, "pad_packed": 640, "sigma_pad_packed": 8}
    table |= {key: [value] * 2 for key, value in (same | {"flags": 0}).items()}
    run = {"run.bz": 5, "run.driftPerBin": 0.5, "run.lastTimeBin": 0}
    frame = driftlock.from_arrays(clusters=table, settings=run)
    result = driftlock.reconstruct(frame, steps=["compression"])
    assert result.table("decoded-clusters")["original"].tolist() == [1, 0]
    alone = driftlock.reconstruct(frame, steps=["compression"], compressed_only=True)
    assert "original" not in alone.table("decoded-clusters")


def test_what_cannot_be_exported_is_refused_and_leaves_no_file(frames, tmp_path, monkeypatch):
    frame = frames["digits"]
    unknown = driftlock.from_arrays(clusters=frames["clusters"].table("clusters"))
    for source, name, options, cause in [
        (frame, "track", {}, "no table is called 'track'"),
        (frame, "tracks", {}, "no table 'tracks'"),
        (frame, "digits", {"analysis": True}, "no columns for analysis"),
        (frame, "truth", {"labels": True}, "no truth labels"),
        (unknown, "clusters", {"analysis": True}, "needs the field"),
    ]:
        for ending in ("csv", "h5"):
            with pytest.raises(driftlock.InputError, match=cause):
                source.export(tmp_path / f"t.{ending}", name, **options)
    for ending, library in (("parquet", "pyarrow"), ("root", "uproot")):
        monkeypatch.setitem(sys.modules, library, None)
        with pytest.raises(ImportError, match=f"pip install {library}"):
            frame.export(tmp_path / f"t.{ending}", "truth")
    assert os.listdir(tmp_path) == []


def test_the_example_of_the_manual_runs(folder, monkeypatch):
    for library in ("pandas", "pyarrow", "uproot"):
        pytest.importorskip(library)
    monkeypatch.chdir(folder)
    text = (SOURCE / "docs/analysis.md").read_text()
    exec(text.split("```python")[1].split("```")[0].replace("tracks.h5", "result.h5"))
    assert len(from_root("tracks.root", "tracks")["pt"]) > 3
