"""A temporary folder and a run of the command, neither of which outlasts Python."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from . import _native
from ._arguments import FilePath

# The guard waits for a line, or for the end of Python and the command, which hold its input open.
_GUARD = 'trap "" HUP INT TERM; read line; exec rm -rf -- "$0"'

# A process that is forked while another starts would hold open the pipes that subprocess waits for.
_starting = threading.RLock()
_lifelines: set[int] = set()


def _forget_the_parents_workspaces() -> None:
    global _starting
    _starting = threading.RLock()
    while _lifelines:
        os.close(_lifelines.pop())


os.register_at_fork(
    before=lambda: _starting.acquire(),
    after_in_parent=lambda: _starting.release(),
    after_in_child=_forget_the_parents_workspaces,
)


def prefix() -> Path:
    """The folder with bin, include and lib, for CMAKE_PREFIX_PATH."""
    return Path(os.fsdecode(_native.installation_folder()))


def own_program() -> Path:
    return prefix() / "bin" / "driftlock"


def error_of(status: int, text: str) -> Exception:
    """For a command that ended with that status and output, and has given no result."""
    errors = {2: _native.InputError, 3: _native.BackendUnavailable}
    return errors.get(status, _native.DeviceFault)(text.rpartition("driftlock: ")[2].strip())


class Workspace:
    """A process of its own removes the folder, so that this happens even if Python is killed."""

    def __enter__(self) -> Workspace:
        self.folder = Path(tempfile.gettempdir(), f"driftlock-{os.urandom(8).hex()}")
        with _starting:
            guards_end, self._lifeline = os.pipe()
            _lifelines.add(self._lifeline)
            try:
                self._guard = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD, self.folder],
                    stdin=guards_end,
                    env={"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"},
                    start_new_session=True,
                )
                self.folder.mkdir(mode=0o700)
            except BaseException:
                self._let_go()
                raise
            finally:
                os.close(guards_end)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._lifeline in _lifelines:
            with contextlib.suppress(BrokenPipeError):
                os.write(self._lifeline, b"\n")
            self._let_go()
            self._guard.wait()

    def _let_go(self) -> None:
        with _starting:
            _lifelines.remove(self._lifeline)
            os.close(self._lifeline)

    def run(
        self,
        words: list[FilePath],
        variables: Mapping[str, str] | None = None,
        meanwhile: Callable[[float], None] | None = None,
    ) -> tuple[int, str]:
        """Gives the command's exit status, and what it printed.

        `meanwhile` is called again and again, and should take no longer than the seconds it gets.
        """
        output = self.folder / "output.txt"
        process = None
        try:
            with _starting, output.open("wb") as file:
                process = subprocess.Popen(
                    words,
                    stdout=file,
                    stderr=file,
                    env={**os.environ, **(variables or {}), "DRIFTLOCK_PARENT": str(os.getpid())},
                    pass_fds=[self._lifeline],
                    start_new_session=True,
                )
            while process.returncode is None:
                if meanwhile:
                    meanwhile(0.05)
                # A signal that another thread has received does not end a wait.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0 if meanwhile else 0.05)
        finally:
            if process is not None and process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
                process.wait()
        return process.returncode, output.read_text("utf-8", "replace")
