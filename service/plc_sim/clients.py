"""A PLC's connections. Each exchange writes the inputs and reads the outputs, and raises `OSError` if it can't."""

import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from service.links.registers import BLOCK_WORDS, INPUTS_AT, OUTPUTS_AT, to_outputs, to_words
from service.links.signals import Inputs, Outputs, Result, Status

TIMEOUT_S = 2
Exchange = Callable[[Inputs], Awaitable[Outputs]]


class Target(NamedTuple):
    host: str
    port: int
    token: str | None = None
    user: str | None = None
    certificate: Path | None = None
    private_key: Path | None = None


@contextlib.asynccontextmanager
async def modbus(target: Target) -> AsyncIterator[Exchange]:
    from pymodbus import ModbusException
    from pymodbus.client import AsyncModbusTcpClient

    async def exchange(inputs: Inputs) -> Outputs:
        reply = await client.readwrite_registers(
            read_address=OUTPUTS_AT, read_count=BLOCK_WORDS, write_address=INPUTS_AT, values=to_words(inputs)
        )
        if reply.isError():
            raise ConnectionError(str(reply))
        return to_outputs(reply.registers)

    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    try:
        async with AsyncModbusTcpClient(
            target.host, port=target.port, timeout=TIMEOUT_S, retries=0, reconnect_delay=0
        ) as client:
            yield exchange
    except ModbusException as error:
        raise ConnectionError(str(error)) from None


@contextlib.asynccontextmanager
async def opcua(target: Target) -> AsyncIterator[Exchange]:
    from asyncua import Client, ua
    from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

    from service.links.nodes import NAMESPACE, node_name, variant

    written: Inputs | None = None

    async def exchange(inputs: Inputs) -> Outputs:
        nonlocal written
        # All at first, as the station may have restarted; then what has changed.
        changed = [place for place, value in enumerate(inputs) if written is None or value != written[place]]
        if changed:
            await client.write_values([ours[place] for place in changed], [variant(inputs[place]) for place in changed])
        written, values = inputs, await client.read_values(theirs)
        return Outputs(Status._make(values[: len(Status._fields)]), Result._make(values[len(Status._fields) :]))

    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    client = Client(f"opc.tcp://{target.host}:{target.port}", timeout=TIMEOUT_S)
    try:
        if target.certificate and target.private_key:
            client.set_user(target.user or "")
            client.set_password(target.token or "")
            await client.set_security(SecurityPolicyBasic256Sha256, target.certificate, target.private_key)
        async with client:
            index = await client.get_namespace_index(NAMESPACE)
            ours, theirs = (
                [client.get_node(f"ns={index};s={node_name(signal)}") for signal in signals]
                for signals in (Inputs._fields, (*Status._fields, *Result._fields))
            )
            yield exchange
    except ua.UaError as error:
        raise ConnectionError(str(error)) from None
