"""The camera's side of GVSP, GigE Vision's streaming protocol: a frame is a leader, its data, and a trailer."""

import errno
import socket
import struct
from dataclasses import dataclass

import numpy as np

HEADER = struct.Struct(">HHI")  # status, block id, then the packet's kind (1 byte) and number (3 bytes)
IMAGE_LEADER = struct.Struct(">HHQIIIIIHH")  # 0, payload type, ticks, format, size, offsets, paddings
IMAGE_TRAILER = struct.Struct(">HHI")  # 0, payload type, height
LEADER, TRAILER, DATA = 1, 2, 3
IMAGE_PAYLOAD = 1
OVERHEAD_BYTES = 20 + 8 + HEADER.size  # IP, UDP and GVSP headers all count towards the packet size.
IP_MTU_DISCOVER, NEVER_FRAGMENT = 10, 2  # Linux has them, and Python's socket module does not.


@dataclass(frozen=True)
class Block:
    block_id: int
    ticks: int
    format_code: int
    width: int
    height: int
    padding_x: int
    data: np.ndarray


def packets(block, packet_bytes):
    geometry = (block.width, block.height, 0, 0, block.padding_x, 0)
    data, step = memoryview(block.data), packet_bytes - OVERHEAD_BYTES
    bodies = [
        (LEADER, IMAGE_LEADER.pack(0, IMAGE_PAYLOAD, block.ticks, block.format_code, *geometry)),
        *((DATA, data[start : start + step]) for start in range(0, len(data), step)),
        (TRAILER, IMAGE_TRAILER.pack(0, IMAGE_PAYLOAD, block.height)),
    ]
    return [HEADER.pack(0, block.block_id, kind << 24 | number) + body for number, (kind, body) in enumerate(bodies)]


class StreamChannel:
    def __init__(self, address):
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.IPPROTO_IP, IP_MTU_DISCOVER, NEVER_FRAGMENT)
        self._socket.bind((address, 0))

    def send(self, packet, destination):
        try:
            self._socket.sendto(packet, destination)
        except OSError as error:
            if error.errno != errno.EMSGSIZE:  # A switch drops a packet above its MTU without a word.
                raise
