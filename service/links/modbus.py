"""The handshake over Modbus TCP."""

import contextlib
import logging
from collections.abc import AsyncIterator
from ipaddress import IPv4Address

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from service.config.links import ModbusSettings
from service.errors import StationError
from service.links.link import Link
from service.links.registers import BLOCK_WORDS, INPUTS_AT, OUTPUTS_AT, to_inputs, to_words

BIT_FUNCTIONS = (1, 2, 5, 15)

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serve_modbus(link: Link, settings: ModbusSettings) -> AsyncIterator[None]:
    async def on_request(
        function: int, _start: int, address: int, _count: int, words: list[int], written: list[int] | list[bool] | None
    ) -> ExcCodes | None:
        """Runs before each access, without a pause, so every read is one snapshot."""
        if function in BIT_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        if written:
            words[address : address + len(written)] = written
            link.hear(to_inputs(words[INPUTS_AT:]))
        else:
            status, result = link.outputs
            words[OUTPUTS_AT : OUTPUTS_AT + BLOCK_WORDS] = to_words((*status, *result))
        return None

    class Connection(ServerRequestHandler):
        def callback_connected(self) -> None:
            super().callback_connected()
            assert self.transport is not None
            client = IPv4Address(self.transport.get_extra_info("peername")[0])
            if settings.allowed_clients and not any(client in network for network in settings.allowed_clients):
                log.warning("modbus: refused %s, which is not in allowed_clients", client)
                self.close()

    class Server(ModbusTcpServer):
        def callback_new_connection(self) -> ServerRequestHandler:
            return Connection(self, None, None, None)

    blocks = [
        SimData(address, BLOCK_WORDS, 0, DataType.REGISTERS, readonly=address == OUTPUTS_AT)
        for address in (INPUTS_AT, OUTPUTS_AT)
    ]
    # Device 0 answers for every unit id. Connections that a PLC's restart left open must not use up the places.
    device = SimDevice(0, blocks, action=on_request)
    server = Server(device, address=(str(settings.host), settings.port), max_silence=600)
    if not await server.listen():
        raise StationError(f"modbus.port: can't listen on {settings.host}:{settings.port}; choose another")
    try:
        yield
    finally:
        await server.shutdown()
