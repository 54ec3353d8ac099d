"""Forks, threads, signals and the end of the interpreter. Each program runs in its own process."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import driftlock

PRELUDE = """
import concurrent.futures, multiprocessing, os, signal, sys, threading, time
import driftlock

def wait_until(condition):
    while not condition():
        time.sleep(0.001)

def start(work):
    threading.Thread(target=work, daemon=True).start()

def threads():
    return len(os.listdir("/proc/self/task"))
"""


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    path = tmp_path_factory.mktemp("big") / "big.h5"
    driftlock.simulate("benchmark", tracks=1000).write(path)
    return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def start(big, folder):
    """Starts a program, whose working and temporary folder is `folder`."""
    started = []

    def start(text):
        script = folder.parent / "script.py"
        script.write_text(f"{PRELUDE}\nBIG = {str(big)!r}\n{textwrap.dedent(text)}")
        environment = os.environ | {"TMPDIR": str(folder)}
        started.append(subprocess.Popen([sys.executable, script], cwd=folder, env=environment))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link.parent.name] if link.readlink() == folder else []
        except OSError:
            continue
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_children_forked_amid_other_threads_calls_give_the_right_results():
    subprocess.run([sys.executable, Path(__file__).with_name("forks.py"), "30"], check=True)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pools_give_the_parents_results(start, method):
    program = f"""
        def stream(seed):
            frame = driftlock.simulate(tracks=3, seed=seed)
            return driftlock.reconstruct(frame).compressed.tobytes()

        if __name__ == "__main__":
            expected = list(map(stream, range(6)))
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                assert pool.map(stream, range(6)) == expected
        """
    assert start(program).wait(120) == 0


def test_a_read_that_waits_for_a_pipe_holds_up_nothing(start, folder):
    program = """
        os.mkfifo("slow.csv")
        os.mkfifo("silent.csv")
        start(lambda: driftlock.read("silent.csv"))
        reading = concurrent.futures.ThreadPoolExecutor().submit(driftlock.read, "slow.csv")
        with open("slow.csv", "w") as pipe:
            if os.fork() == 0:
                driftlock.simulate(tracks=1).write("child.h5")
                os._exit(0)
            assert os.wait()[1] == 0
            assert len(driftlock.read("child.h5").truth.particles) == 1
            pipe.write("sector,row,pad,time,adc\\n0,1,2,3,4\\n")
        assert list(reading.result().digits.adc) == [4]
        sys.exit(7)
        """
    assert start(program).wait(120) == 7


def test_a_signal_handler_may_make_calls_during_a_call(start):
    program = """
        small, count, calls = driftlock.simulate(tracks=2), len(driftlock.read(BIG).digits), []

        def handle(*_):
            small.write("small.h5")
            calls.append(len(driftlock.read("small.h5").digits))
            signal.setitimer(signal.ITIMER_REAL, 0.005 if len(calls) < 5 else 0)

        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 0.005)
        while len(calls) < 5:
            assert len(driftlock.read(BIG).digits) == count
        assert calls == [len(small.digits)] * 5
        """
    assert start(program).wait(120) == 0


@pytest.mark.parametrize(
    "call",
    [
        "driftlock.simulate('pbpb', orbits=32)",
        "driftlock.read(BIG)",
        "frame.write('out.h5')",
        "driftlock.reconstruct(frame)",
        "driftlock.reconstruct(frame, backend='emu', settings={'workflow.dumpFolder': '.'})",
        "driftlock.verify(frame, schedules=1000)",
    ],
)
def test_the_program_may_end_while_a_daemon_thread_is_in_a_call(start, folder, call):
    program = f"""
        frame = driftlock.read(BIG)

        def work():
            while True:
                {call}

        start(work)
        time.sleep(0.1)
        sys.exit(7)
        """
    assert start(program).wait(120) == 7
    eventually(lambda: not processes_in(folder))
    assert set(os.listdir(folder)) <= {"out.h5"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_verify_leaves_nothing_behind_however_python_ends(start, folder, ending):
    process = start("driftlock.verify(driftlock.simulate(), backends='emu', schedules=1000)")
    eventually(lambda: len(processes_in(folder)) >= 4)  # Python, the guard, the command, a worker.
    assert list(folder.glob("*/*.h5"))
    process.send_signal(ending)
    assert process.wait(120) == -ending
    eventually(lambda: not processes_in(folder))
    assert os.listdir(folder) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_write_leaves_no_part_of_the_file(start, folder, ending):
    process = start("frame = driftlock.read(BIG)\nwhile True: frame.write('out.h5')")
    eventually(lambda: any(name.endswith(".part") for name in os.listdir(folder)))
    process.send_signal(ending)
    assert process.wait(120) == -ending
    assert set(os.listdir(folder)) <= {"out.h5"}


def test_ctrl_c_ends_the_threads_of_a_call_and_the_next_call_works(start):
    program = """
        before = threads()
        start(lambda: (time.sleep(0.3), os.kill(os.getpid(), signal.SIGINT)))
        try:
            driftlock.simulate("pbpb", orbits=64)
            sys.exit("the call was not stopped")
        except KeyboardInterrupt:
            wait_until(lambda: threads() == before)
        assert len(driftlock.simulate(tracks=2).truth.particles) == 2
        """
    assert start(program).wait(60) == 0


def test_too_many_threads_for_a_memory_limit_give_the_same_files(folder):
    def make(name, limit, threads):
        program = driftlock.prefix() / "bin/driftlock"
        script = f"""ulimit -v {limit}
            "$0" simulate --threads {threads} -o {name}.h5
            "$0" reco {name}.h5 --threads {threads} -o {name}-tracks.h5"""
        subprocess.run(["sh", "-ec", script, program], cwd=folder, check=True, capture_output=True)
        return [(folder / f"{name}{part}.h5").read_bytes() for part in ["", "-tracks"]]

    assert make("many", 1000000, 4096) == make("one", "unlimited", 1)
    assert len(os.listdir(folder)) == 4
