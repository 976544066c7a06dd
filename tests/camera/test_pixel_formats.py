import numpy as np
import pytest
from harvesters.util.pfnc import dict_by_ints

from camera.pixel_formats import FORMATS, decode, find_format
from camera.source import CameraError

BY_NAME = {pixel_format.name: pixel_format for pixel_format in FORMATS.values()}

# Four pixels whose top 8 bits are these. Their low bits are set, so that any which leak show.
TOP_BITS = [0x12, 0xAB, 0x00, 0xFF]
KNOWN_BYTES = {
    "8": "12 ab 00 ff",
    "10": "4b00 af02 0300 ff03",
    "12": "2f01 bf0a 0f00 ff0f",
    "14": "bf04 ff2a 3f00 ff3f",
    "16": "ff12 ffab ff00 ffff",
    "10p": "4b bc 3a c0 ff",
    "12p": "2f f1 ab 0f f0 ff",
    "10Packed": "12 33 ab 00 33 ff",
    "12Packed": "12 ff ab 00 ff ff",
}
BAYER_DEPTHS = [depth for depth in KNOWN_BYTES if depth != "14"]
BAYER_CELLS = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}
ORANGE = {"R": 230, "G": 120, "B": 20}


def pack(top_bits, depth):
    """A slow encoder, straight from the standards."""
    if depth.endswith("Packed"):
        return b"".join(bytes([a, 0x33, b]) for a, b in zip(top_bits[::2], top_bits[1::2], strict=True))
    bits = int(depth.removesuffix("p"))
    step = bits if depth.endswith("p") or bits == 8 else 16
    stream = sum((value << (bits - 8)) << (index * step) for index, value in enumerate(top_bits))
    return stream.to_bytes(-(-len(top_bits) * step // 8), "little")


def test_codes_are_those_of_the_standard():
    assert {code: each.name for code, each in FORMATS.items()} == {code: dict_by_ints[code] for code in FORMATS}
    assert len(FORMATS) == 9 + 4 * 8 + 4


@pytest.mark.parametrize("padding", [b"", b"\x55", b"\x55" * 4])
@pytest.mark.parametrize("depth", KNOWN_BYTES)
def test_mono_keeps_the_top_8_bits(depth, padding):
    raw = (bytes.fromhex(KNOWN_BYTES[depth]) + padding) * 3
    pixels = decode(raw, BY_NAME[f"Mono{depth}"], 4, 3, len(padding))
    assert pixels.dtype == np.uint8
    assert pixels.tolist() == [TOP_BITS] * 3


@pytest.mark.parametrize("depth", ["10p", "12p"])
def test_packed_lines_may_end_within_a_byte(depth):
    lines = [[10, 20, 30], [40, 50, 60], [70, 80, 90]]
    unpadded = pack([value for line in lines for value in line], depth)
    padded = b"\x55".join(pack(line, depth) for line in lines)
    assert decode(unpadded, BY_NAME[f"Mono{depth}"], 3, 3).tolist() == lines
    assert decode(padded, BY_NAME[f"Mono{depth}"], 3, 3, padding_x=1).tolist() == lines


@pytest.mark.parametrize("padding", [b"", b"\x55" * 3])
@pytest.mark.parametrize("depth", BAYER_DEPTHS)
@pytest.mark.parametrize("pattern", BAYER_CELLS)
def test_an_orange_target_stays_orange_through_bayer(pattern, depth, padding):
    cell = [ORANGE[colour] for colour in BAYER_CELLS[pattern]]
    raw = (pack(cell[:2] * 4, depth) + padding + pack(cell[2:] * 4, depth) + padding) * 3
    pixels = decode(raw, BY_NAME[f"Bayer{pattern}{depth}"], 8, 6, len(padding))
    assert pixels.shape == (6, 8, 3)
    assert (pixels == list(ORANGE.values())).all()


@pytest.mark.parametrize("padding", [b"", b"\x55"])
@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("RGB8", "010203 040506"),
        ("BGR8", "030201 060504"),
        ("RGBa8", "010203ff 040506ff"),
        ("BGRa8", "030201ff 060504ff"),
    ],
)
def test_colour_comes_out_as_rgb(name, line, padding):
    pixels = decode((bytes.fromhex(line) + padding) * 2, BY_NAME[name], 2, 2, len(padding))
    assert pixels.tolist() == [[[1, 2, 3], [4, 5, 6]]] * 2


@pytest.mark.parametrize("padding_x", [0, 5])
@pytest.mark.parametrize("name", ["Mono8", "RGB8"])
def test_plain_formats_are_not_copied(name, padding_x):
    raw = bytes(100)
    assert np.shares_memory(decode(raw, BY_NAME[name], 4, 3, padding_x), np.frombuffer(raw, np.uint8))


def test_a_short_buffer_is_an_error():
    with pytest.raises(CameraError, match=r"has 23 bytes, but .* need 24"):
        decode(bytes(23), BY_NAME["Mono12"], 4, 3)


def test_an_unknown_format_is_an_error_that_names_others():
    with pytest.raises(CameraError, match=r"0x02100032 is not supported: set PixelFormat to a Mono"):
        find_format(0x02100032)
