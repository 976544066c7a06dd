"""A view's picture on its way through the station."""

from dataclasses import dataclass

from camera.ring import FrameRef, Ring
from models.images import Pixels, read_header


@dataclass(frozen=True, slots=True)
class Upload:
    """An image file, still encoded. Nothing has to be held for it."""

    content: bytes
    size: tuple[int, int]
    suffix: str

    @classmethod
    def of(cls, content: bytes) -> "Upload":
        return cls(content, *read_header(content))

    @property
    def reference(self) -> bytes:
        return self.content

    def copy(self) -> bytes:
        return self.content

    def hold(self) -> None: ...

    def release(self) -> None: ...


class HeldFrame:
    """A frame in a ring. Its slot is freed when the last holder releases it; its maker is the first."""

    suffix = ".png"

    def __init__(self, ring: Ring, reference: FrameRef, held: set[FrameRef]) -> None:
        self.reference, self._ring, self._held, self._holders = reference, ring, held, 1
        self.size = reference.shape[1], reference.shape[0]
        held.add(reference)

    def copy(self) -> Pixels:
        return self._ring.read(self.reference).copy()

    def hold(self) -> None:
        self._holders += 1

    def release(self) -> None:
        self._holders -= 1
        if self._holders == 0:
            self._held.remove(self.reference)
            self._ring.release(self.reference)


Picture = Upload | HeldFrame
