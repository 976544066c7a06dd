"""Runs the links that a station's config names. Each protocol's library loads only if it is used."""

import contextlib
from collections.abc import AsyncIterator

from service.links.link import Link
from service.station import Station
from service.tasks import task_group


@contextlib.asynccontextmanager
async def plc_links(station: Station) -> AsyncIterator[None]:
    config = station.config
    async with task_group() as tasks, contextlib.AsyncExitStack() as servers:
        links = []
        if config.modbus:
            from service.links.modbus import serve_modbus

            links.append(link := Link("modbus", station, config.modbus, tasks))
            await servers.enter_async_context(serve_modbus(link, config.modbus))
        if config.opcua:
            from service.links.opcua import serve_opcua

            links.append(link := Link("opcua", station, config.opcua, tasks))
            await servers.enter_async_context(serve_opcua(link, config.opcua, station.record.tokens))
        for link in links:
            servers.callback(tasks.create_task(link.beat()).cancel)
        yield
