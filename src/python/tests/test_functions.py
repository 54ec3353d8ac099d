"""Programs and functions as stages."""

import subprocess
import zlib

import numpy as np
import pytest

import driftlock


@pytest.fixture(scope="module")
def frame():
    return driftlock.simulate("gun", tracks=5, seed=3)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_of(clusters):
    columns = {name: clusters.records[name] for name in clusters.records.dtype.names[1:]}
    packed = clusters.records["time_and_flags"] & 0xFFFFFF
    return columns | {
        "sector": clusters.sector,
        "row": clusters.row,
        "flags": clusters.flags,
        "time_packed": packed,
    }


def find_clusters(given):
    return driftlock.reconstruct(given, steps="clustering")


def with_a_higher_cut(given):
    return driftlock.reconstruct(given, steps="clustering", settings={"cluster.peakCut": 9})


def test_a_function_may_return_a_frame_or_a_table_and_is_called_once(frame):
    calls = []

    def as_table(given):
        calls.append(given.products)
        return table_of(find_clusters(given).clusters)

    assert driftlock.verify(frame, stage="clustering", program=find_clusters)
    assert driftlock.verify(frame, stage="clustering", program=as_table)
    assert calls == [["digits"]]


@pytest.mark.parametrize(
    ("stage", "product"),
    [("clustering", "clusters"), ("tracking", "sector_tracks"), ("merging", "tracks")],
)
def test_a_function_may_return_a_product(frame, stage, product):
    def ours(given):
        return getattr(driftlock.reconstruct(given, steps=stage), product)

    verdict = driftlock.verify(frame, stage=stage, program=ours)
    assert verdict
    assert verdict.report["runs"][0]["modules"] == ["ours"]


def test_a_command_may_be_a_list_of_words(frame):
    words = [driftlock.prefix() / "bin/driftlock", "reco", "{input.h5}", "-o", "{output.h5}"]
    assert driftlock.verify(frame, stage=["tracking", "merging"], program=words)


def test_a_wrong_function_is_shrunk_and_its_replay_is_a_call(frame, tmp_path):
    verdict = driftlock.verify(
        frame, stage="clustering", program=with_a_higher_cut, fixtures=tmp_path
    )
    assert verdict.status == 1
    assert verdict.report["shrunk"]["to"] <= 30
    replay = verdict.report["shrunk"]["replay"]
    assert f"Replay: {replay}" in verdict.text
    assert eval(replay).status == 1
    assert driftlock.verify(
        frame, stage="clustering", program=with_a_higher_cut, reference=with_a_higher_cut
    )


def test_an_exception_a_hang_and_no_result_are_findings(frame):
    def spin(_):
        while True:
            pass

    for function, words in (
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (spin, "did not finish"),
        (lambda _: None, "it returned None"),
    ):
        verdict = driftlock.verify(frame, stage="clustering", program=function, timeout=1, shrink=0)
        assert verdict.status == 1
        assert words in verdict.text


def test_a_function_may_decline(frame):
    def declines(_):
        raise driftlock.Declined("no gains here")

    verdict = driftlock.verify(frame, stage="clustering", program=declines)
    assert verdict.status == 3
    assert "no gains here" in verdict.text


def test_a_tracker_and_a_codec_are_held_to_their_contracts(frame):
    def tracker(given):
        return {"clusters": [ids[1:] for ids in driftlock.reconstruct(given).tracks.clusters]}

    def pack(given):
        columns = table_of(given.clusters)
        return zlib.compress(np.rec.fromarrays(list(columns.values()), kind).tobytes())

    def unpack(packed):
        return np.frombuffer(zlib.decompress(packed), kind)

    kind = np.dtype([(name, "<u4") for name in table_of(find_clusters(frame).clusters)])
    assert driftlock.verify(frame, stage="tracking,merging", program=tracker, contract=True)
    strict = {"coverage": "0%"}
    codec = {"stage": "compression", "program": pack, "decoder": unpack, "contract": True}
    assert driftlock.verify(frame, budget=200, **codec)
    assert driftlock.verify(frame, budget=30, **codec).status == 1
    verdict = driftlock.verify(
        frame, stage="tracking,merging", program=tracker, contract=True, margins=strict
    )
    assert "tracks, coverage" in verdict.text


def test_a_function_can_be_a_substage_that_reads_the_data_before_it(frame):
    frame.write("frame.h5")
    subprocess.run(
        [driftlock.prefix() / "bin/driftlock", "reco", "frame.h5", "-o", "all.h5", "--trace"],
        check=True,
    )
    traced = driftlock.read("all.h5")

    def constructor(given):
        assert np.array_equal(given.between("links")["up"], traced.between("links")["up"])
        with pytest.raises(KeyError):
            given.between("tracklets")
        return traced.between("tracklets")

    assert driftlock.verify(frame, stage="tracklet-constructor", program=constructor, shrink=0)
