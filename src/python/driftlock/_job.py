"""Waits for the native code, which works on threads of its own."""

from __future__ import annotations

import os
import select

from . import _native


def result_of(job: _native.Job) -> _native.Frame:
    """An exception from a signal handler stops the job, and is passed on."""
    process = os.getpid()
    ended = select.poll()
    ended.register(job, select.POLLIN)
    try:
        # A signal that another thread has received does not end the wait.
        while not ended.poll(50) and os.getpid() == process:
            pass
    except BaseException:
        job.stop()
        ended.poll(300)  # If it needs longer to clean up, it does so in the background.
        raise
    if os.getpid() != process:
        raise RuntimeError("a signal handler forked during this call, which stays with the parent")
    return job.result()
