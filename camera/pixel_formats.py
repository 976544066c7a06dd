"""Turns a camera's raw bytes into 8-bit grey or RGB pixels, by the Pixel Format Naming Convention (PFNC).

Deeper formats keep the top 8 of their significant bits (Mono12: `value >> 4`), whatever the picture shows.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from camera.source import CameraError, Pixels


@dataclass(frozen=True, slots=True)
class Packing:
    """How samples lie in bytes: in repeating groups, whose bits count from the lowest one of the first byte."""

    group_bytes: int
    top_byte_at_bits: tuple[int, ...]
    """For each sample of a group, the bit at which its top 8 bits begin."""

    def bytes_for(self, samples: int) -> int:
        return -(-samples * self.group_bytes // len(self.top_byte_at_bits))


@dataclass(frozen=True, slots=True)
class PixelFormat:
    name: str
    packing: Packing
    channels: int = 1
    conversion: int | None = None
    """OpenCV's code for the way to RGB, where one is needed."""


_BYTES = Packing(1, (0,))

# By the end of a format's name. "p" is a plain stream of bits; "Packed" is GigE Vision's older layout,
# which keeps the low bits of two pixels in the byte between their top bits.
_PACKINGS = {
    "8": _BYTES,
    "10": Packing(2, (2,)),
    "12": Packing(2, (4,)),
    "14": Packing(2, (6,)),
    "16": Packing(2, (8,)),
    "10p": Packing(5, (2, 12, 22, 32)),
    "12p": Packing(3, (4, 16)),
    "10Packed": Packing(3, (0, 16)),
    "12Packed": Packing(3, (0, 16)),
}

_MONO_CODES = {
    "8": 0x01080001,
    "10": 0x01100003,
    "12": 0x01100005,
    "14": 0x01100025,
    "16": 0x01100007,
    "10p": 0x010A0046,
    "12p": 0x010C0047,
    "10Packed": 0x010C0004,
    "12Packed": 0x010C0006,
}

# OpenCV's two-letter names start from another pixel than GenICam's, and would swap red and blue.
_BAYER_PATTERNS = {
    "GR": cv2.COLOR_BayerGRBG2RGB,
    "RG": cv2.COLOR_BayerRGGB2RGB,
    "GB": cv2.COLOR_BayerGBRG2RGB,
    "BG": cv2.COLOR_BayerBGGR2RGB,
}

# In the order of the patterns above.
_BAYER_CODES = {
    "8": (0x01080008, 0x01080009, 0x0108000A, 0x0108000B),
    "10": (0x0110000C, 0x0110000D, 0x0110000E, 0x0110000F),
    "12": (0x01100010, 0x01100011, 0x01100012, 0x01100013),
    "16": (0x0110002E, 0x0110002F, 0x01100030, 0x01100031),
    "10p": (0x010A0056, 0x010A0058, 0x010A0054, 0x010A0052),
    "12p": (0x010C0057, 0x010C0059, 0x010C0055, 0x010C0053),
    "10Packed": (0x010C0026, 0x010C0027, 0x010C0028, 0x010C0029),
    "12Packed": (0x010C002A, 0x010C002B, 0x010C002C, 0x010C002D),
}

FORMATS: dict[int, PixelFormat] = {
    **{code: PixelFormat(f"Mono{depth}", _PACKINGS[depth]) for depth, code in _MONO_CODES.items()},
    **{
        code: PixelFormat(f"Bayer{pattern}{depth}", _PACKINGS[depth], conversion=conversion)
        for depth, codes in _BAYER_CODES.items()
        for code, (pattern, conversion) in zip(codes, _BAYER_PATTERNS.items(), strict=True)
    },
    0x02180014: PixelFormat("RGB8", _BYTES, 3),
    0x02180015: PixelFormat("BGR8", _BYTES, 3, cv2.COLOR_BGR2RGB),
    0x02200016: PixelFormat("RGBa8", _BYTES, 4, cv2.COLOR_RGBA2RGB),
    0x02200017: PixelFormat("BGRa8", _BYTES, 4, cv2.COLOR_BGRA2RGB),
}
"""By PFNC code, because cameras disagree on names (RGB8 was once RGB8Packed)."""


def find_format(code: int, name: str | None = None) -> PixelFormat:
    """The format with this code. `name` is what the camera calls it, for the error."""
    if code not in FORMATS:
        raise CameraError(
            f"pixel format {name or f'0x{code:08X}'} is not supported: "
            "set PixelFormat to a Mono or Bayer format, RGB8, BGR8, RGBa8 or BGRa8"
        )
    return FORMATS[code]


def decode(raw: bytes | memoryview, pixel_format: PixelFormat, width: int, height: int, padding_x: int = 0) -> Pixels:
    """Grey (height, width) or RGB (height, width, 3); for Mono8 and RGB8 a view of `raw`.

    `padding_x` is the number of bytes that follow each line.
    """
    # Without padding, a packed line may end in the middle of a byte, so the frame is read as one long line.
    line_count = height if padding_x else 1
    samples_per_line = width * height * pixel_format.channels // line_count
    lines = _split_lines(raw, line_count, pixel_format.packing.bytes_for(samples_per_line), padding_x)
    samples = _top_bytes(lines, pixel_format.packing, samples_per_line)
    pixels = samples.reshape((height, width) if pixel_format.channels == 1 else (height, width, -1))
    if pixel_format.conversion is None:
        return pixels
    return np.asarray(cv2.cvtColor(pixels, pixel_format.conversion), np.uint8)


def _split_lines(raw: bytes | memoryview, count: int, line_bytes: int, padding_x: int) -> NDArray[np.uint8]:
    needed = count * (line_bytes + padding_x) - padding_x
    if len(raw) < needed:
        raise CameraError(f"a frame has {len(raw)} bytes, but its size and pixel format need {needed}")
    return np.ndarray((count, line_bytes), np.uint8, raw, strides=(line_bytes + padding_x, 1))


def _top_bytes(lines: NDArray[np.uint8], packing: Packing, samples_per_line: int) -> NDArray[np.uint8]:
    if packing == _BYTES:
        return lines
    samples = np.empty((len(lines), samples_per_line), np.uint8)
    for position, bit in enumerate(packing.top_byte_at_bits):
        target = samples[:, position :: len(packing.top_byte_at_bits)]
        byte, shift = divmod(bit, 8)
        low, high = (lines[:, first :: packing.group_bytes][:, : target.shape[1]] for first in (byte, byte + 1))
        target[:] = (low >> shift) | (high << (8 - shift)) if shift else low
    return samples
