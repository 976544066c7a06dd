"""What the fake camera sees: a part's picture, with the part's number in its top left corner."""

import cv2
import numpy as np

PIXEL_FORMATS = {
    "Mono8": 0x01080001,
    "Mono12": 0x01100005,
    "Mono10Packed": 0x010C0004,
    "BayerRG8": 0x01080009,
    "RGB8": 0x02180014,
    "YUV422_8": 0x02100032,  # Offered so that a client can refuse it; it yields no frames.
}

# Each byte of the number fills a grey square, whose centre survives demosaicing.
NUMBER_BYTES = 4
SQUARE_PIXELS = 3


def read_number(pixels):
    """The number of the part that stood before the camera when this decoded frame was exposed."""
    centres = pixels[1, 1 : NUMBER_BYTES * SQUARE_PIXELS : SQUARE_PIXELS]
    return int.from_bytes(centres.reshape(NUMBER_BYTES, -1)[:, 0].tobytes())


def line_bytes(format_code, width):
    bits_per_pixel = format_code >> 16 & 0xFF
    return width * bits_per_pixel // 8


class Sensor:
    def __init__(self, size, images):
        width, height = size
        ramp = np.linspace(40, 200, width, dtype=np.uint8)[None]
        self._images = [cv2.resize(image, size) for image in images or [ramp]]
        self._random = np.random.default_rng()
        # Frames cut their noise from this at random places, which is far quicker than making it anew.
        self._noise = self._random.integers(0, 4, width * height * 3 + 1_000_000, np.uint8)

    def expose(self, number, width, height, noisy):
        pixels = self._images[number % len(self._images)][:height, :width].copy()
        if noisy:
            start = self._random.integers(len(self._noise) - pixels.size)
            pixels ^= self._noise[start : start + pixels.size].reshape(pixels.shape)
        for index, byte in enumerate(number.to_bytes(NUMBER_BYTES)):
            pixels[:SQUARE_PIXELS, index * SQUARE_PIXELS : (index + 1) * SQUARE_PIXELS] = byte
        return pixels


def encode(pixels, format_code, padding_x):
    """The bytes on the wire, for a grey or RGB picture."""
    name = next(name for name, code in PIXEL_FORMATS.items() if code == format_code)
    lines = _encode_lines(pixels, name).reshape(len(pixels), -1)
    return np.pad(lines, ((0, 0), (0, padding_x)), constant_values=0x55).ravel() if padding_x else lines.ravel()


def _encode_lines(pixels, name):
    match name:
        case "Mono8":
            return _grey(pixels)
        case "Mono12":
            return (_grey(pixels).astype("<u2") << 4 | 0xF).view(np.uint8)
        case "Mono10Packed":
            return np.insert(_grey(pixels).reshape(-1, 2), 1, 0x33, axis=1)
        case "RGB8":
            return _rgb(pixels)
        case "BayerRG8":
            red, mosaic, blue = cv2.split(_rgb(pixels))
            mosaic[::2, ::2] = red[::2, ::2]
            mosaic[1::2, 1::2] = blue[1::2, 1::2]
            return mosaic
    raise ValueError(f"the rig can't make {name} frames")


def _grey(pixels):
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _rgb(pixels):
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
