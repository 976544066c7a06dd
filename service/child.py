"""The start of every child process: `python -m service.child SOCKET NAME`. Its job comes over the socket."""

import contextlib
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection

from service import logs
from service.errors import EXPECTED_ERRORS


def main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # Either may reach us too, but the station finishes its parts first.
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_exit_when_orphaned, daemon=True).start()
    logs.start()
    station = Connection(int(sys.argv[1]))
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            station.recv()(station)
        except EXPECTED_ERRORS as error:
            station.send(error)


def _exit_when_orphaned() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns only when the station's end closes.
    os._exit(1)


if __name__ == "__main__":
    main()
