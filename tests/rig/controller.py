"""A test's hands on a fake camera."""

import multiprocessing
import os
import signal
import threading
from dataclasses import dataclass

from tests.rig import device
from tests.rig.network import require_own_network

ANSWER_TIMEOUT_S = 30
SPAWN = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Setup:
    serial: str = "RIG1"
    address: str = "127.0.0.1"
    """Each camera needs its own, from 127.0.0.0/8."""
    user_name: str = ""
    size: tuple[int, int] = (160, 120)
    """Width and height."""
    pixel_format: str = "Mono8"
    padding_x: int = 0
    images: tuple = ()
    """Grey or RGB arrays, resized to `size`. Part n shows image n modulo their count. Without any, a grey ramp."""
    first_block_id: int = 1
    frames_per_s: int = 50
    """When free-running. 100,000 is as fast as the process can go, which may outrun the receiver and tear frames."""


class FakeCamera:
    """A GigE Vision camera in a process of its own, which runs for the length of a `with` block.

    The arguments are the fields of `Setup`. While the camera is killed or frozen, it misses pulses and faults.
    """

    def __init__(self, *args, **kwargs):
        self.setup = Setup(*args, **kwargs)
        self._world = SPAWN.RawValue(device.World, 0, True, 0.0)
        self._lock = threading.RLock()
        self._process = self._commands = None
        self._is_answering = False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def show(self, number):
        """Puts this part before the camera. Frames exposed from now on carry its number."""
        self._world.number = number

    def pulse(self):
        """A signal on Line0, or a stray exposure in software mode. Returns after it, with whether it exposed."""
        return bool(self._call("pulse"))

    def set_noise(self, noisy):
        """Without noise, all frames of a part are the same to the bit."""
        self._world.noisy = noisy

    def set_packet_loss(self, share):
        """Loses this share, from 0 to 1, of the stream's packets."""
        self._world.packet_loss = share

    def lose_next_frame(self):
        """The next exposure uses up its id, but nothing of it arrives."""
        self._call("plan_mishap", "is_lost", True)

    def tear_next_frame(self, lost_packet=1):
        """The next frame lacks one packet: 0 is its leader, and -1 its trailer."""
        self._call("plan_mishap", "lost_packet", lost_packet)

    def delay_next_frame(self, delay_s):
        """The next frame is exposed on time and sent late. Later frames wait behind it."""
        self._call("plan_mishap", "delay_s", delay_s)

    def ignore_next_trigger(self):
        """The next trigger exposes nothing, and uses up no id."""
        self._call("ignore_trigger")

    def read(self, register):
        return self._call("read", register)

    def start(self):
        require_own_network()
        with self._lock:
            self._commands, far_end = SPAWN.Pipe()
            self._process = SPAWN.Process(target=device.run, args=(self.setup, self._world, far_end), daemon=True)
            self._process.start()
            far_end.close()
            self._receive()
            self._is_answering = True

    def kill(self):
        with self._lock:
            self._is_answering = False
            self._process.kill()
            self._process.join()
            self._commands.close()

    def restart(self):
        """A power cycle: settings, frame ids and the clock start anew."""
        self.kill()
        self.start()

    def freeze(self):
        with self._lock:
            self._is_answering = False
            os.kill(self._process.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, self._process.pid, os.WSTOPPED)

    def thaw(self):
        with self._lock:
            os.kill(self._process.pid, signal.SIGCONT)
            self._is_answering = True

    def _call(self, name, *args):
        with self._lock:
            if not self._is_answering:
                return None
            self._commands.send((name, args))
            return self._receive()

    def _receive(self):
        if not self._commands.poll(ANSWER_TIMEOUT_S):
            raise TimeoutError(f"fake camera {self.setup.serial} does not answer")
        return self._commands.recv()
