"""JPEG through libjpeg-turbo alone: twice as fast as through Pillow, which also paints over damage without a word."""

from typing import NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

DAMAGE = ("premature", "bad huffman", "instead of rst")
_START_OF_SCAN, _EXIF_OR_XMP = b"\xff\xda", b"\xff\xe1"
_PLAIN_SEGMENTS = {bytes([0xFF, code]) for code in range(0xC0, 0xFF)} - {_START_OF_SCAN, _EXIF_OR_XMP}


class Header(NamedTuple):
    size: tuple[int, int]
    is_grey: bool


def plain_header(content: bytes, max_pixels: int) -> Header | None:
    """None for all but an ordinary JPEG that has nothing to say about its orientation."""
    header = _header(content, max_pixels)
    return header if header and not may_be_turned(content) else None


def decode_plain(content: bytes, max_pixels: int, is_colour_needed: bool) -> NDArray[np.uint8] | None:
    """As stored, not turned. None leaves the file to Pillow. Any JPEG with damaged data raises `ValueError`."""
    if (header := _header(content, max_pixels)) is None:
        return None
    is_grey = header.is_grey or not is_colour_needed
    try:
        pixels: NDArray[np.uint8] = simplejpeg.decode_jpeg(content, "GRAY" if is_grey else "RGB", strict=True)
    except ValueError as error:
        if any(damage in str(error).lower() for damage in DAMAGE):
            raise
        return None  # Such as padding before a marker, which many cameras write.
    return pixels[..., 0] if is_grey else pixels


def _header(content: bytes, max_pixels: int) -> Header | None:
    if not content.startswith(b"\xff\xd8"):
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
    except (ValueError, KeyError):  # The second is for a subsampling that it has no name for.
        return None
    is_ordinary = colours in ("Gray", "YCbCr") and 0 < width * height <= max_pixels
    return Header((width, height), colours == "Gray") if is_ordinary else None


def may_be_turned(content: bytes) -> bool:
    """Unless the pixels begin with no EXIF or XMP segment before them."""
    at = 2
    while (marker := content[at : at + 2]) in _PLAIN_SEGMENTS:
        at += 2 + int.from_bytes(content[at + 2 : at + 4])
    return marker != _START_OF_SCAN
