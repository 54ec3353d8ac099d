"""Forks children while other threads are in calls, and checks each child's results.

Usage: forks.py CHILDREN
"""

import collections
import itertools
import os
import signal
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import driftlock

AT_ONCE = 4
SETTINGS = {"processing.threads": 3}
SEEDS = 4
FRAMES = [driftlock.simulate(tracks=3, seed=seed, settings=SETTINGS) for seed in range(SEEDS)]


def chain(case, path):
    """Reconstructs a frame that is, by turns, inherited, simulated anew, or written and read."""
    frame = FRAMES[case % SEEDS]
    if case % 3 == 1:
        frame = driftlock.simulate(tracks=3, seed=case % SEEDS, settings=SETTINGS)
    elif case % 3 == 2:
        frame.write(path)
        frame = driftlock.read(path)
        os.remove(path)
    result = driftlock.reconstruct(frame, settings=SETTINGS)
    clusters = driftlock.decompress(result, settings=SETTINGS).clusters
    return result.tracks.records.tobytes(), result.compressed.tobytes(), clusters.records.tobytes()


def start_child(case, path, expected):
    if child := os.fork():
        return child
    try:
        signal.alarm(120)
        os._exit(0 if chain(case, path) == expected else 1)
    except BaseException:
        traceback.print_exc()
        os._exit(2)


def main(children, folder):
    expected = [chain(seed, folder / "first.h5") for seed in range(SEEDS)]
    assert len(set(expected)) == len(expected)
    done = threading.Event()
    in_threads = collections.Counter()

    def keep_busy(name):
        for case in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            in_threads[chain(case, folder / f"{name}.h5") == expected[case % SEEDS]] += 1

    threads = [threading.Thread(target=keep_busy, args=[name], daemon=True) for name in "ab"]
    for thread in threads:
        thread.start()
    statuses = collections.Counter()
    for i in range(children + AT_ONCE):
        if i >= AT_ONCE:
            statuses[os.waitstatus_to_exitcode(os.wait()[1])] += 1
        if i < children:
            start_child(i, folder / f"{i}.h5", expected[i % SEEDS])
    threads_lived = all(thread.is_alive() for thread in threads)
    done.set()
    for thread in threads:
        thread.join()
    print(f"Children by exit status: {dict(statuses)}. Right in the threads: {dict(in_threads)}.")
    return statuses[0] == children and threads_lived and in_threads.keys() == {True}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if main(int(sys.argv[1]), Path(name)) else 1)
