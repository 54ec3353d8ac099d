"""Forks children while other threads are in calls, and checks each child's results.

Usage: forks.py CHILDREN
"""

import collections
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


def chain(seed, path):
    """Makes every call that works in this process."""
    driftlock.simulate(tracks=3, seed=seed, settings=SETTINGS).write(path)
    result = driftlock.reconstruct(driftlock.read(path), settings=SETTINGS)
    os.remove(path)
    clusters = driftlock.decompress(result, settings=SETTINGS).clusters
    return result.tracks.records.tobytes(), result.compressed.tobytes(), clusters.records.tobytes()


def start_child(seed, path, expected):
    if child := os.fork():
        return child
    try:
        signal.alarm(120)
        os._exit(0 if chain(seed, path) == expected else 1)
    except BaseException:
        traceback.print_exc()
        os._exit(2)


def main(children, folder):
    expected = [chain(seed, folder / "first.h5") for seed in range(5)]
    assert len(set(expected)) == len(expected)
    done = threading.Event()
    in_threads = collections.Counter()

    def keep_busy(seed):
        while not done.is_set():
            in_threads[chain(seed, folder / f"thread-{seed}.h5") == expected[seed]] += 1

    threads = [threading.Thread(target=keep_busy, args=[seed], daemon=True) for seed in range(2)]
    for thread in threads:
        thread.start()
    statuses = collections.Counter()
    for i in range(children + AT_ONCE):
        if i >= AT_ONCE:
            statuses[os.waitstatus_to_exitcode(os.wait()[1])] += 1
        if i < children:
            start_child(i % 5, folder / f"{i}.h5", expected[i % 5])
    threads_lived = all(thread.is_alive() for thread in threads)
    done.set()
    for thread in threads:
        thread.join()
    print(f"Children by exit status: {dict(statuses)}. Right in the threads: {dict(in_threads)}.")
    return statuses[0] == children and threads_lived and in_threads.keys() == {True}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if main(int(sys.argv[1]), Path(name)) else 1)
