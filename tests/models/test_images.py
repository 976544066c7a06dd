import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from models.errors import ImageError
from models.images import encode_image, image_size, read_image, to_channels
from tests.pictures import ring

COLOURED = np.dstack([ring(seed=seed).pixels[:96, :128] for seed in range(3)])


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("padding", [b"", b"\0\0\0\0\0\0\0\0\0\0\0\0"])
def test_a_jpeg_reads_as_a_viewer_shows_it(mode, orientation, padding):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(COLOURED).convert(mode).save(file := io.BytesIO(), "JPEG", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(file)).convert("L" if mode == "L" else "RGB")
    content = file.getvalue()[:-2] + padding + file.getvalue()[-2:]
    assert np.array_equal(read_image(content), expected) and image_size(content) == expected.size


def test_an_orientation_behind_other_segments_counts():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(COLOURED).save(file := io.BytesIO(), "JPEG", exif=exif)
    comment = b"\xff\xfe\x00\x04\xff\xda"  # Its text looks like the start of the pixels.
    content = file.getvalue()[:2] + comment + file.getvalue()[2:]
    assert image_size(content) == (96, 128) and read_image(content).shape == (128, 96, 3)


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("is_progressive", [False, True])
def test_a_jpeg_without_exif_reads_the_same_and_its_grey_is_its_brightness(subsampling, is_progressive):
    Image.fromarray(COLOURED).save(file := io.BytesIO(), "JPEG", subsampling=subsampling, progressive=is_progressive)
    colour, grey = (read_image(file.getvalue(), is_colour_needed=is_needed) for is_needed in (True, False))
    assert np.array_equal(colour, Image.open(file)) and image_size(file.getvalue()) == (128, 96)
    assert abs(to_channels(colour, 1).astype(int) - grey).mean() < 0.1


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from([".png", ".jpg", ".bmp", ".tif", ".webp", ".ppm"]), st.floats(0, 0.99))
def test_a_cut_off_file_is_never_a_picture(suffix, share):
    content = encode_image(COLOURED, suffix)
    with pytest.raises(ImageError):
        read_image(content[: int(share * len(content))])
