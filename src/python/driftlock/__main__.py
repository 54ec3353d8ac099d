"""The driftlock command, as the wheel carries it."""

import os
import signal
import sys

from ._workspace import own_program


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(own_program(), [str(own_program()), *sys.argv[1:]])


if __name__ == "__main__":
    main()
