"""Room for many connections."""

import fcntl
import os
import resource
import socket

MOST_OPEN = 65536


def make_room() -> None:
    """In a rush each waiting part holds a connection, and the usual limit of 1,024 would turn parts away unheard."""
    _, allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = min(allowed, MOST_OPEN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, allowed))
    # Whenever Linux doubles the table of a process with threads, that process stands still for up to 100 ms.
    with socket.socket() as any_file:
        os.close(fcntl.fcntl(any_file, fcntl.F_DUPFD, most - 1))
