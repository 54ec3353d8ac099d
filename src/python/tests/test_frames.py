import multiprocessing
import operator
import pickle
from pathlib import Path

import numpy as np
import pytest

import driftlock

SOURCE = Path(__file__).parents[3]

DIGITS = {"sector": [0, 0], "row": [5, 5], "pad": [7, 8], "time": [3, 3], "adc": [9.5, 4]}
RUN = {"run.bz": -5, "run.driftPerBin": 0.516, "run.lastTimeBin": 0}


@pytest.fixture(scope="module")
def frame():
    return driftlock.simulate(tracks=6, seed=3)


@pytest.fixture(scope="module")
def result(frame):
    return driftlock.reconstruct(frame, settings={"cluster.labels": True})


def backwards(table):
    return {name: list(column)[::-1] for name, column in table.items()}


def test_digits_in_any_order_give_the_same_results(frame, result):
    made = driftlock.from_arrays(
        digits=backwards(frame.table("digits", labels=True)),
        conditions=frame,
        truth=frame.table("truth"),
        truth_hits=frame.table("truth-hits"),
    )
    assert np.array_equal(made.digits.labels.values, frame.digits.labels.values)
    assert np.array_equal(made.truth.particles, frame.truth.particles)
    assert np.array_equal(made.truth.hits, frame.truth.hits)
    assert np.array_equal(driftlock.reconstruct(made).compressed, result.compressed)


@pytest.mark.parametrize(
    ("library", "maker"), [("pandas", "DataFrame"), ("pyarrow", "table"), ("awkward", "Array")]
)
def test_clusters_come_from_the_tables_of_other_libraries(result, tmp_path, library, maker):
    make = getattr(pytest.importorskip(library), maker)
    result.write(tmp_path / "r.h5")
    made = driftlock.from_arrays(
        clusters=make(result.table("clusters", labels=True)),
        conditions=tmp_path / "r.h5",
        calibration=make({"sector": [35], "row": [0], "pad": [0], "dead": [True]}),
    )
    assert made.table("calibration")["dead"].sum() == 1
    assert np.array_equal(made.clusters.labels.values, result.clusters.labels.values)
    assert np.array_equal(driftlock.reconstruct(made).tracks.records, result.tracks.records)


def test_conditions_are_never_guessed():
    with pytest.raises(driftlock.InputError, match="needs the field"):
        driftlock.reconstruct(driftlock.from_arrays(digits=DIGITS))
    gains = {"sector": [0], "row": [5], "pad": [7], "gain": [0.5]}
    charges = [
        driftlock.reconstruct(made).clusters.records["qmax"].tolist()
        for made in (
            driftlock.from_arrays(digits=DIGITS | {"adc": [20, 9]}, settings=RUN, calibration=pads)
            for pads in (None, gains)
        )
    ]
    assert charges == [[20], [40]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"digits": DIGITS | {"pad": [7, 7]}}, "record 1: duplicate digit: record 0"),
        ({"digits": DIGITS | {"pad": [7, 99]}}, "digits, record 1: .*pad"),
        ({"digits": DIGITS | {"pad": [7, 8.5]}}, "record 1: pad is 8.5"),
        ({"digits": DIGITS | {"time": [-1, 3]}}, "record 0: time is -1"),
        ({"digits": DIGITS | {"time": [2**32 + 3, 3]}}, "record 0: time is 4294967299"),
        ({"digits": DIGITS | {"sector": [0, 36]}}, "record 1: sector is 36"),
        ({"digits": DIGITS | {"adc": [1, np.nan]}}, "record 1: adc is nan"),
        ({"digits": DIGITS | {"adc": [1, 1024]}}, "digits, record 1: .*1024"),
        ({"digits": DIGITS | {"adc": ["1", "2"]}}, "one number for each record"),
        ({"digits": DIGITS | {"adc": [1]}}, "'adc' has 1 values"),
        ({"digits": DIGITS | {"event": [1, 2]}}, "several frames"),
        ({"digits": DIGITS | {"labels": [[1], [-1]]}}, "labels is -1"),
        ({"clusters": DIGITS}, "no column 'flags'"),
        ({}, "either digits or clusters"),
        ({"digits": DIGITS, "truth": {"pt": [1]}}, "together"),
        ({"digits": DIGITS, "settings": {"cluster.peakCut": 5}}, "no condition"),
        (
            {
                "digits": DIGITS,
                "calibration": {"sector": [0], "row": [0], "pad": [0], "gain": [90]},
            },
            "^calibration, record 0: the gain is 90",
        ),
    ],
)
def test_bad_arrays_are_refused_with_their_place(arguments, cause):
    with pytest.raises(driftlock.InputError, match=cause):
        driftlock.from_arrays(**arguments)


def test_particles_of_a_table_and_of_a_file_give_the_same_frame(tmp_path):
    (tmp_path / "p.csv").write_text("px,py,pz,pdg\n0.8,0.1,0.3,211\n-0.2,0.5,-0.1,-2212\n")
    table = {"px": [0.8, -0.2], "py": [0.1, 0.5], "pz": [0.3, -0.1], "pdg": np.array([211, -2212])}
    with pytest.warns(UserWarning, match="weight"):
        made = driftlock.simulate("gun", particles=table | {"weight": [1, 2]}, seed=4)
    assert made.truth.particles["pdg"].tolist() == [211, -2212]
    assert driftlock.compare(made, driftlock.simulate("gun", particles=tmp_path / "p.csv", seed=4))
    with pytest.warns(UserWarning, match="1 of the particles leave no trace"):
        driftlock.simulate("gun", particles=table | {"pdg": [22, 211]})
    with pytest.raises(driftlock.InputError, match="^particles, record 1: PDG code 7"):
        driftlock.simulate(particles=table | {"pdg": [211, 7]})


def test_lineage_survives_pickling_and_arrays_and_is_compared():
    table = {"px": [1, 2], "py": [0, 1], "pz": [0, 1], "pdg": [310, 211], "id": [70, 80]}
    made = driftlock.simulate(particles=table)
    particles = made.truth.particles
    assert particles["generator_id"][:4].tolist() == [70, 80, -1, -1]
    assert particles["parent"][:4].tolist() == [-1, -1, 0, 0] and not particles["event"].any()
    assert np.array_equal(pickle.loads(pickle.dumps(made)).truth.particles, particles)

    tables = {"digits": made.table("digits"), "truth_hits": made.table("truth-hits")}
    truth = made.table("truth")
    same = driftlock.from_arrays(truth=truth, **tables)
    assert np.array_equal(same.truth.particles, particles)
    truth["parent"][3] = 1
    other = driftlock.from_arrays(truth=truth, **tables)
    assert driftlock.compare(same, other).status == 1
    for parent, cause in ((2, "descends from itself"), (999, "its parent is 999")):
        truth["parent"][0] = parent
        with pytest.raises(driftlock.InputError, match=cause):
            driftlock.from_arrays(truth=truth, **tables)


def test_qa_gives_figures_and_holds_them_to_requirements(frame, result, tmp_path):
    scored = driftlock.qa(result, html=tmp_path / "qa.html")
    assert scored and scored.status == 0 and scored.report["tracks"]["efficiency"] == 1
    assert (tmp_path / "qa.html").stat().st_size > 0
    assert driftlock.qa(result, require="tracks.efficiency<=0.5").status == 1
    assert scored.report["matching"] == "position" and "joined" in scored.report["loopers"]
    with pytest.raises(driftlock.InputError, match="neither position nor labels"):
        driftlock.qa(result, match="best")
    own = driftlock.qa(result.table("tracks"), clusters=result, truth=frame)
    assert own.report["tracks"]["efficiency"] == 1
    with pytest.raises(driftlock.InputError, match="^frame holds no clusters"):
        driftlock.qa(frame)


def test_compare_finds_one_changed_value(result):
    clusters = result.table("clusters")
    assert driftlock.compare(result, clusters, only="clustering")
    clusters["qtot"][5] += 1
    verdict = driftlock.compare(result, clusters, only=["clustering"])
    assert verdict.status == 1 and not verdict and "qtot" in str(verdict)


def test_check_finds_a_race(tmp_path):
    source = SOURCE / "examples/broken_reduction.cu"
    verdict = driftlock.check(source, engine="emu", schedules=1)
    assert verdict.status == 1 and "race" in str(verdict)
    with pytest.raises(driftlock.InputError, match="missing.cu"):
        driftlock.check(tmp_path / "missing.cu")


def test_a_pickled_frame_comes_back_whole(frame, result, tmp_path):
    neural = driftlock.reconstruct(frame, settings={"nn.enabled": True, "processing.threads": 1})
    bare = driftlock.from_arrays(digits=DIGITS, settings={"run.bz": 2})
    for each in (frame, result, neural, bare):
        back = pickle.loads(pickle.dumps(each))
        assert (back.products, back.losses) == (each.products, each.losses)
        assert back.settings == each.settings
        each.write(tmp_path / "a.h5", embed_networks=each is neural)
        back.write(tmp_path / "b.h5", embed_networks=each is neural)
        assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()
        (tmp_path / "a.h5").unlink()
        (tmp_path / "b.h5").unlink()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_take_and_return_frames(frame, result, method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        done = pool.apply_async(driftlock.reconstruct, [frame]).get(60)
        tracks = pool.apply_async(operator.methodcaller("table", "tracks"), [done]).get(60)
    assert np.array_equal(done.compressed, result.compressed)
    assert np.array_equal(tracks["clusters"].values, result.tracks.clusters.values)


def test_a_detector_goes_with_its_frame():
    sectors = {"detector.sectorsPerSide": 8, "detector.driftLength": 150}
    own = driftlock.simulate(tracks=2, geometry=SOURCE / "examples/rows.csv", settings=sectors)
    rows = own.table("geometry")
    assert len(rows["row"]) == 60
    assert pickle.loads(pickle.dumps(own)).settings == own.settings
    wide = DIGITS | {"row": [59, 59], "pad": [150, 151]}
    made = driftlock.from_arrays(digits=wide, geometry=rows, settings=sectors)
    assert made.settings["detector.rows"] == own.settings["detector.rows"]
    with pytest.raises(driftlock.InputError, match="sector 16 is outside 0 to 15"):
        driftlock.from_arrays(digits=DIGITS | {"sector": [0, 16]}, conditions=own)
    with pytest.raises(driftlock.InputError, match="contradicts the frame"):
        driftlock.reconstruct(own, settings={"detector.driftLength": 100})
