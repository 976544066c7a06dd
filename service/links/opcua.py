"""The handshake over OPC UA."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Any

from asyncua import Server, ua
from asyncua.common.callback import CallbackType, ServerItemCallback
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.user_managers import UserManager

from service.config.links import OpcUaSettings
from service.errors import StationError
from service.history.tokens import Tokens
from service.links.link import Link
from service.links.nodes import NAMESPACE, node_name, variant
from service.links.registers import Signal
from service.links.signals import Inputs, Outputs
from service.roles import TRIGGER

ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
SERVER_URI = "urn:flawline:station"


class TokenUsers(UserManager):
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def get_user(
        self, iserver: Any, username: str | None = None, password: str | None = None, certificate: Any = None
    ) -> User | None:
        # The library opens an unencrypted channel even where it offers none. Only an encrypted one has a certificate.
        user = self._tokens.user(password) if certificate and password else None
        return User(UserRole.User, user.name) if user and user.name == username and user.role in TRIGGER else None


@contextlib.asynccontextmanager
async def serve_opcua(link: Link, settings: OpcUaSettings, tokens: Tokens) -> AsyncIterator[None]:
    logging.getLogger("asyncua").setLevel(logging.ERROR)
    server = await _secured_server(settings, tokens)
    nodes = await _add_variables(server, link.outputs)

    def on_write(event: ServerItemCallback, _: object) -> None:
        """Once for a whole request, so that signals which are written together are heard together."""
        if not event.is_external:
            return
        values = (server.read_attribute_value(nodes[name]).Value for name in Inputs._fields)
        heard = (value.Value if value and value.Value else idle for value, idle in zip(values, Inputs(), strict=True))
        link.hear(Inputs._make(heard))

    try:
        await server.start()
    except OSError as error:
        raise StationError(f"opcua.port: can't listen on {settings.host}:{settings.port}: {error.strerror}") from None
    server.subscribe_server_callback(CallbackType.PostWrite, on_write)
    publishing = asyncio.create_task(_publish(server, nodes, link))
    try:
        yield
    finally:
        publishing.cancel()
        await server.stop()


async def _secured_server(settings: OpcUaSettings, tokens: Tokens) -> Server:
    server = Server(user_manager=TokenUsers(tokens) if settings.certificate else None)
    await server.init()
    await server.set_application_uri(SERVER_URI)
    server.set_server_name("Flawline")
    server.set_endpoint(f"opc.tcp://{settings.host}:{settings.port}")
    server.allow_remote_admin(False)
    server.disable_clock()
    if settings.certificate and settings.private_key:
        try:
            await server.load_certificate(settings.certificate)
            await server.load_private_key(settings.private_key)
        except (ValueError, TypeError) as error:
            raise StationError(f"opcua: certificate and private_key must be .pem or .der files: {error}") from None
    server.set_security_policy(ENCRYPTED if settings.certificate else [ua.SecurityPolicyType.NoSecurity])
    server.set_identity_tokens([ua.UserNameIdentityToken if settings.certificate else ua.AnonymousIdentityToken])
    return server


async def _add_variables(server: Server, outputs: Outputs) -> dict[str, ua.NodeId]:
    index, nodes = await server.register_namespace(NAMESPACE), {}
    groups = {"Inputs": Inputs()._asdict(), "Status": outputs.status._asdict(), "Result": outputs.result._asdict()}
    for group, signals in groups.items():
        folder = await server.nodes.objects.add_object(f"ns={index};s={group}", f"{index}:{group}")
        for signal, value in signals.items():
            name = node_name(signal)
            variable = await folder.add_variable(f"ns={index};s={name}", f"{index}:{name}", variant(value))
            await variable.set_writable(group == "Inputs")
            nodes[signal] = variable.nodeid
    return nodes


async def _publish(server: Server, nodes: dict[str, ua.NodeId], link: Link) -> None:
    published: dict[str, Signal] = {}
    while True:
        link.changed.clear()
        status, result = link.outputs
        # For subscribers, which see each variable on its own: a flag rises after its data, and falls before it.
        flags = {"trigger_ack": status.trigger_ack, "results_valid": status.results_valid}
        data = {name: value for name, value in (result._asdict() | status._asdict()).items() if name not in flags}
        falling = {name: value for name, value in flags.items() if not value}
        for name, value in (falling | data | flags).items():
            if published.get(name) != value:
                published[name] = value
                await server.write_attribute_value(nodes[name], ua.DataValue(variant(value)))
        await link.changed.wait()
