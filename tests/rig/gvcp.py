"""The camera's side of GVCP, GigE Vision's control protocol: discovery, registers, and one controlling client."""

import socket
import struct
import time

from tests.rig.registers import Register

PORT = 3956
COMMAND_HEADER = struct.Struct(">BBHHH")  # key, flags, command, length, request id
ANSWER_HEADER = struct.Struct(">HHHH")  # status, command + 1, length, request id
DISCOVER, READ_REGISTER, WRITE_REGISTER, READ_MEMORY, WRITE_MEMORY = 0x02, 0x80, 0x82, 0x84, 0x86
SUCCESS, NOT_IMPLEMENTED, ACCESS_DENIED = 0, 0x8001, 0x8006
DISCOVERY_BYTES = 0xF8


class ControlChannel:
    def __init__(self, address, memory, write):
        """`write(address, value)` carries out a client's write, and says whether it was allowed."""
        self.sockets = [_listen(address), _listen("255.255.255.255")]
        self._memory = memory
        self._write = write
        self._controller = None
        self._last_heard_s = 0.0

    def serve(self, ready_socket):
        packet, client = ready_socket.recvfrom(1024)
        _, _, command, _, request_id = COMMAND_HEADER.unpack_from(packet)
        self._watch_heartbeat(client)
        status, body = self._answer(command, packet[COMMAND_HEADER.size :], client)
        self.sockets[0].sendto(ANSWER_HEADER.pack(status, command + 1, len(body), request_id) + body, client)

    def _answer(self, command, body, client):
        if command == DISCOVER:
            return SUCCESS, self._memory.bytes[:DISCOVERY_BYTES]
        if command in (READ_REGISTER, READ_MEMORY):
            address = int.from_bytes(body[:4])
            if command == READ_REGISTER:
                return SUCCESS, self._memory.bytes[address : address + 4]
            return SUCCESS, body[:4] + self._memory.bytes[address : address + int.from_bytes(body[6:8])]
        if command in (WRITE_REGISTER, WRITE_MEMORY):  # Alike here, as every writable feature is one word.
            is_allowed = self._write_for(client, *struct.unpack_from(">II", body))
            return SUCCESS if is_allowed else ACCESS_DENIED, (1 if command == WRITE_REGISTER else 4).to_bytes(4)
        return NOT_IMPLEMENTED, b""

    def _write_for(self, client, address, value):
        if address == Register.PRIVILEGE and self._controller in (None, client):
            self._grant(client if value else None, value)
            return True
        return client == self._controller and self._write(address, value)

    def _watch_heartbeat(self, client):
        now_s = time.monotonic()
        if self._controller and now_s - self._last_heard_s > self._memory[Register.HEARTBEAT_TIMEOUT_MS] / 1000:
            self._grant(None, 0)
        if self._controller in (None, client):
            self._last_heard_s = now_s

    def _grant(self, client, privilege):
        self._controller = client
        self._memory[Register.PRIVILEGE] = privilege
        if client is None:
            self._memory[Register.STREAM_PORT] = 0


def _listen(address):
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # All cameras hear the same broadcasts.
    listener.bind((address, PORT))
    return listener
