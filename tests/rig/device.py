"""The fake camera's process. It has one thread, so triggers and exposures happen in one plain order."""

import ctypes
import random
import select
import socket
import time
from collections import deque
from dataclasses import dataclass

from tests.rig import gvsp
from tests.rig.gvcp import ControlChannel
from tests.rig.registers import TICKS_PER_S, TRIGGER_SOURCES, Memory, Register
from tests.rig.sensor import Sensor, encode, line_bytes

LAST_BLOCK_ID = 65535
LOCKED_WHILE_ACQUIRING = (Register.WIDTH, Register.HEIGHT, Register.PIXEL_FORMAT, Register.PACKET_BYTES)
EXPOSURE_STEP_US = 20


class World(ctypes.Structure):
    """What lies outside the camera. It is in shared memory, so it changes at once and outlasts a restart."""

    _fields_ = (("number", ctypes.c_uint32), ("noisy", ctypes.c_bool), ("packet_loss", ctypes.c_double))


@dataclass
class Mishap:
    """What will go wrong with the next frame."""

    is_lost: bool = False
    lost_packet: int | None = None
    delay_s: float = 0.0


def run(setup, world, commands):
    device = Device(setup, world)
    commands.send("ready")
    while True:
        ready, _, _ = select.select([*device.control.sockets, commands], [], [], device.idle_s())
        for channel in ready:
            if channel is not commands:
                device.control.serve(channel)
                continue
            try:
                name, args = commands.recv()
            except EOFError:
                return  # The test is gone.
            commands.send(getattr(device, name)(*args))
        device.advance()


class Device:
    def __init__(self, setup, world):
        self._setup = setup
        self._world = world
        self._memory = Memory(setup)
        self._update_payload_size()
        self.control = ControlChannel(setup.address, self._memory, self._write)
        self._stream = gvsp.StreamChannel(setup.address)
        self._sensor = Sensor(setup.size, setup.images)
        self._random = random.Random(setup.serial)
        self._powered_up_s = time.monotonic()
        self._block_id = setup.first_block_id
        self._exposure_end_s = self._next_free_frame_s = 0.0
        self._outbox = deque()  # (when it is due, packets), in the order of exposure
        self._mishap = Mishap()
        self._triggers_to_ignore = 0

    # What `FakeCamera` calls.

    def pulse(self):
        is_armed = self._memory[Register.TRIGGER_MODE] and self._is_streaming()
        return bool(is_armed) and self._trigger()

    def ignore_trigger(self):
        self._triggers_to_ignore += 1

    def plan_mishap(self, field, value):
        setattr(self._mishap, field, value)

    def read(self, register):
        return self._memory[register]

    # The passing of time.

    def idle_s(self):
        due_s = [self._outbox[0][0]] if self._outbox else []
        if self._is_free_running():
            due_s.append(self._next_free_frame_s)
        return max(0.0, min(due_s) - time.monotonic()) if due_s else None

    def advance(self):
        now_s = time.monotonic()
        if self._is_free_running() and now_s >= self._next_free_frame_s:
            self._expose()
            self._next_free_frame_s = max(now_s + 1 / self._memory[Register.FRAME_RATE], self._exposure_end_s)
        while self._outbox and self._outbox[0][0] <= time.monotonic():
            self._send(self._outbox.popleft()[1])

    # The camera's insides.

    def _write(self, address, value):
        if address in LOCKED_WHILE_ACQUIRING and self._memory[Register.ACQUIRING]:
            return False
        if address == Register.TRIGGER_SOFTWARE:
            if self._memory[Register.TRIGGER_SOURCE] == TRIGGER_SOURCES["Software"]:
                self.pulse()
            return True
        if address == Register.EXPOSURE_US:
            value -= value % EXPOSURE_STEP_US
        if address == Register.ACQUIRING:
            self._outbox.clear()
        self._memory[address] = value
        self._update_payload_size()
        return True

    def _update_payload_size(self):
        line = line_bytes(self._memory[Register.PIXEL_FORMAT], self._memory[Register.WIDTH]) + self._setup.padding_x
        self._memory[Register.PAYLOAD_BYTES] = line * self._memory[Register.HEIGHT]

    def _is_streaming(self):
        return self._memory[Register.ACQUIRING] and self._memory[Register.STREAM_PORT]

    def _is_free_running(self):
        return self._is_streaming() and not self._memory[Register.TRIGGER_MODE]

    def _trigger(self):
        if self._triggers_to_ignore:
            self._triggers_to_ignore -= 1
            return False
        if time.monotonic() < self._exposure_end_s:
            return False  # Like a real sensor, this one is deaf while it exposes.
        self._expose()
        return True

    def _expose(self):
        start_s = time.monotonic()
        self._exposure_end_s = start_s + self._memory[Register.EXPOSURE_US] / 1e6
        mishap, self._mishap = self._mishap, Mishap()
        packets = gvsp.packets(self._next_block(start_s), self._memory[Register.PACKET_BYTES] & 0xFFFF)
        if mishap.lost_packet is not None:
            del packets[mishap.lost_packet]
        if not mishap.is_lost:
            self._outbox.append((self._exposure_end_s + mishap.delay_s, packets))

    def _next_block(self, start_s):
        block_id, self._block_id = self._block_id, self._block_id % LAST_BLOCK_ID + 1
        ticks = round((start_s - self._powered_up_s) * TICKS_PER_S)
        width, height = self._memory[Register.WIDTH], self._memory[Register.HEIGHT]
        format_code, padding_x = self._memory[Register.PIXEL_FORMAT], self._setup.padding_x
        pixels = self._sensor.expose(self._world.number, width, height, self._world.noisy)
        return gvsp.Block(
            block_id, ticks, format_code, width, height, padding_x, encode(pixels, format_code, padding_x)
        )

    def _send(self, packets):
        if not self._is_streaming():
            return
        host = socket.inet_ntoa(self._memory[Register.STREAM_ADDRESS].to_bytes(4))
        destination = (host, self._memory[Register.STREAM_PORT] & 0xFFFF)
        for packet in packets:
            if self._random.random() >= self._world.packet_loss:
                self._stream.send(packet, destination)
