"""Runs a station behind its API, until SIGINT or SIGTERM."""

import contextlib
import gc
import signal
import socket
import sys
from collections.abc import Callable, Iterator

import uvicorn
import uvloop
from starlette.types import ASGIApp

from service.api.app import create_app
from service.api.live import BurstProtocol
from service.api.protocol import OneWriteProtocol
from service.config.station import StationConfig
from service.config.values import Served
from service.descriptors import make_room
from service.errors import StationError
from service.links.opening import plc_links
from service.mes.outbox import deliveries
from service.mes.receivers import receivers_of
from service.plant.forwarder import forwarding
from service.station import open_station
from service.systemd import watchdog

ACCEPTS_PER_TURN = 32
"""libuv accepts one connection for each socket and turn of the loop. In a rush, new ones would wait for seconds."""


def serve(config: StationConfig) -> None:
    # The recorder's thread needs the interpreter between each two statements, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0005)
    make_room()
    with bound(config) as listener:
        uvloop.run(_serve(config, listener))


async def _serve(config: StationConfig, listener: socket.socket) -> None:
    async with (
        open_station(config) as station,
        plc_links(station),
        deliveries(station, receivers_of(config)),
        forwarding(station),
    ):
        await serve_app(create_app(station), config, listener, lambda: station.problems, station.intake.deadline_s())


@contextlib.contextmanager
def bound(config: Served) -> Iterator[socket.socket]:
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((str(config.host), config.port))
        except OSError as error:
            raise StationError(f"port {config.port}: {error.strerror}; choose another with port (--port)") from None
        yield listener


async def serve_app(
    app: ASGIApp, config: Served, listener: socket.socket, problems: Callable[[], list[str]], deadline_s: float = 0
) -> None:
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            ssl_certfile=config.certificate,
            ssl_keyfile=config.private_key,
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=300,  # A PLC keeps its connection through a pause of the line.
            timeout_graceful_shutdown=max(5, round(deadline_s) + 1),
            http=OneWriteProtocol,
            ws=BurstProtocol,
            ws_per_message_deflate=False,
            ws_max_size=2**16,
        )
    )
    # Uvicorn raises the signal again when it has stopped, and the station must still finish its parts then.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    gc.freeze()  # Otherwise each full collection walks all modules' objects, and some part waits for that.
    gc.set_threshold(20_000)  # The usual 700 are reached by a few parts under way, which are no garbage.
    listener.listen()
    print(
        f"Flawline is at http{'s' if config.certificate else ''}://{config.host}:{listener.getsockname()[1]}",
        flush=True,
    )
    with watchdog(problems):
        await server.serve([listener.dup() for _ in range(ACCEPTS_PER_TURN)])
