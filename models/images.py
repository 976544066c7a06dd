"""Image files to pixels. Training, uploads and replay all decode here, so that they see the same picture."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from models import jpeg
from models.errors import ImageError, ImageTooLargeError

Pixels = NDArray[np.uint8]
"""Grey (height, width) or RGB (height, width, 3)."""

MAX_PIXELS = 160_000_000
MAX_BYTES = 400 * 2**20  # A 65-megapixel RGB frame of 16 bits, uncompressed, is 372 MiB.
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})

Image.MAX_IMAGE_PIXELS = None  # `_opened` holds our own limit, with its own message.


def is_image_file(path: Path) -> bool:
    # Hidden files include the `._name.jpg` that macOS leaves beside each picture.
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()


def find_images(folder: Path) -> list[Path]:
    if paths := sorted(path for path in folder.rglob("*") if is_image_file(path)):
        return paths
    raise ImageError(f"{folder} holds no image; these are read: {' '.join(sorted(SUFFIXES))}")


def read_header(source: Path | bytes) -> tuple[tuple[int, int], str]:
    """The (width, height) that `read_image` will give, and a suffix that fits the format."""
    if isinstance(source, bytes) and (header := jpeg.plain_header(source, MAX_PIXELS)):
        return header.size, ".jpeg"
    with _opened(source) as image:
        # The base class's method, because PNG's own decodes every pixel to look for a late EXIF block.
        is_turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        # Pillow has already swapped a TIFF's sides.
        size = (image.height, image.width) if is_turned and image.format != "TIFF" else image.size
        return size, f".{image.format}".lower()


def image_size(source: Path | bytes) -> tuple[int, int]:
    return read_header(source)[0]


def read_image(source: Path | bytes, bit_depth: int = 16, is_colour_needed: bool = True) -> Pixels:
    """Decodes a whole image, upright. Of a 16-bit grey file, the top 8 of the lowest `bit_depth` bits are kept."""
    with _explained(source):
        content = source if isinstance(source, bytes) else source.read_bytes()
        pixels = jpeg.decode_plain(content, MAX_PIXELS, is_colour_needed)
    if pixels is not None and not jpeg.may_be_turned(content):
        return pixels
    with _opened(source) as image:
        if pixels is not None and image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
            return pixels
        ImageOps.exif_transpose(image, in_place=True)
        if _is_deep(image):
            return np.asarray((np.asarray(image) >> (bit_depth - 8)).clip(0, 255), np.uint8)
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        return np.asarray(image if image.mode == mode else image.convert(mode))


def read_image_or_none(path: Path, bit_depth: int) -> Pixels | None:
    try:
        return read_image(path, bit_depth)
    except ImageError as error:
        logging.getLogger(__name__).warning("%s", error)
        return None


def used_bits(source: Path | bytes) -> int | None:
    """How many bits the brightest pixel of a 16-bit grey file needs. None for other files."""
    with _opened(source) as image:
        return int(np.asarray(image).max()).bit_length() if _is_deep(image) else None


def to_channels(pixels: Pixels, channels: int) -> Pixels:
    if (pixels.ndim == 2) == (channels == 1):
        return pixels
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if channels == 1 else cv2.COLOR_GRAY2RGB))


def encode_image(pixels: Pixels, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I")


@contextmanager
def _opened(source: Path | bytes) -> Iterator[Image.Image]:
    with _explained(source) as name:
        if (len(source) if isinstance(source, bytes) else source.stat().st_size) == 0:
            raise ImageError(f"{name} is empty")
        # Given a path, Pillow maps an uncompressed TIFF into memory and then turns it wrongly.
        with (
            io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
            Image.open(file, formats=FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise ImageTooLargeError(
                    f"{name} has {image.width}x{image.height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels"
                )
            if image.mode == "F":
                raise ImageError(f"{name} has floating-point pixels; save it with 8 or 16 bits")
            yield image


@contextmanager
def _explained(source: Path | bytes) -> Iterator[str]:
    name = "the image" if isinstance(source, bytes) else str(source)
    try:
        yield name
    except UnidentifiedImageError:
        raise ImageError(f"{name} is not a readable {', '.join(FORMATS[:-1])} or {FORMATS[-1]} file") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:  # The decoders' ways to say "damaged".
        raise ImageError(f"{name} is cut off or can't be read: {error}") from None
