import os

import numpy as np
import pytest

import driftlock
from driftlock import InputError, decompress, read, reconstruct, simulate, verify


@pytest.fixture(scope="module")
def frame():
    return simulate(tracks=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: simulate(orbits=np.float32(2.7)), "orbits must be an integer, not float32"),
        (lambda f: simulate(orbits=True), "orbits must be an integer, not bool"),
        (lambda f: simulate(tracks="5"), "tracks must be an integer, not str"),
        (lambda f: simulate(seed=1.0), "seed must be an integer, not float"),
        (lambda f: simulate(5), "preset must be a str, not int"),
        (lambda f: simulate(settings=[]), "settings must be a dict, not list"),
        (lambda f: simulate(settings={1: 2}), "key must be a str, not int"),
        (lambda f: simulate(settings={"sim.eta": {0: 5, 1: 6}}), "sim.eta must be .*, not dict"),
        (lambda f: simulate(settings={"sim.eta": {0, 1}}), "sim.eta must be a list.*, not set"),
        (lambda f: reconstruct(f, settings={"workflow.dumpFolder": None}), "not NoneType"),
        (lambda f: reconstruct(f, steps={"clustering": False}), "steps must be .*, not dict"),
        (lambda f: reconstruct(f, steps=[1]), "each of steps must be .*, not int"),
        (lambda f: reconstruct(f, backend=["cpu"]), "backend must be .*, not list"),
        (lambda f: reconstruct("frame.h5"), "frame must be a Frame, not str"),
        (lambda f: decompress(None), "frame must be a Frame, not NoneType"),
        (lambda f: read(3), "path must be a string or a path, not int"),
        (lambda f: read("frame.h5", digits="no"), "digits must be True or False, not str"),
        (lambda f: verify(f, unchecked="no"), "unchecked must be True or False, not str"),
        (lambda f: verify(f, schedules=2.5), "schedules must be an integer, not float"),
        (lambda f: verify(f, backends={"emu": False}), "backends must be .*, not dict"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(frame, call, message):
    with pytest.raises(TypeError, match=message):
        call(frame)


def test_numpys_numbers_and_arrays_are_taken():
    plain = simulate(tracks=2, orbits=2, seed=2**63, settings={"sim.eta": [0, 0.5], "run.bz": 2})
    settings = {"sim.eta": np.array([0, 0.5], np.float32), "run.bz": np.array(2.0)}
    made = simulate(tracks=np.int8(2), orbits=np.int64(2), seed=np.uint64(2**63), settings=settings)
    assert made.settings == plain.settings
    with pytest.raises(InputError, match="orbits is 4294967298, which is out of range"):
        simulate(orbits=2**32 + 2)


def test_a_nul_does_not_cut_a_path_short(frame, tmp_path):
    frame.write(tmp_path / "a.h5")
    cut = f"{tmp_path}/a.h5\0.h5"
    for call in [
        lambda: frame.write(f"{tmp_path}/b.h5\0.h5"),
        lambda: read(cut),
        lambda: verify(cut),
        lambda: reconstruct(frame, backend="cpu\0"),
        lambda: reconstruct(frame, settings={"workflow.dumpFolder": f"{tmp_path}\0"}),
    ]:
        with pytest.raises(InputError, match="has a NUL character"):
            call()
    assert os.listdir(tmp_path) == ["a.h5"]


def test_paths_and_messages_need_not_be_utf8(frame, tmp_path):
    path = os.fsencode(tmp_path) + b"/caf\xe9.h5"
    with pytest.raises(InputError, match=r"caf\\xe9.h5"):
        read(path)
    frame.write(os.fsdecode(path))
    assert os.listdir(os.fsencode(tmp_path)) == [b"caf\xe9.h5"]
    assert np.array_equal(read(path).digits.adc, frame.digits.adc)
    assert driftlock.verify(os.fsdecode(path), backends="cpu")
