from collections import Counter

import numpy as np
import pytest
from PIL import Image

from models.datasets.reading import read_dataset
from models.datasets.splitting import hold_out, reported_split
from tests.models.datasets.writers import BOX, Part, cvat_voc, encode, noise, picture, write


def samples_of(root, counts):
    parts = [
        Part(f"{label}{index}", () if label == "good" else [(label, *BOX[1:])])
        for label, count in counts.items()
        for index in range(count)
    ]
    return read_dataset(write(root, cvat_voc(parts, []))).samples


def kinds(samples):
    return Counter(sample.labels[0] if sample.labels else "good" for sample in samples)


def pictures(samples):
    return {sample.fingerprint for sample in samples}


def test_each_class_and_the_good_parts_give_their_share_twice_over(tmp_path):
    samples = samples_of(tmp_path, {"good": 50, "dent": 20, "chip": 2, "hole": 1})

    kept, held = hold_out(samples, 0.2)

    assert kinds(held) == {"good": 10, "dent": 4, "chip": 1}
    assert Counter(kept + held) == Counter(samples)
    assert kinds(hold_out(kept, 0.25)[1]) == {"good": 10, "dent": 4}


def test_order_and_new_images_barely_move_the_split(tmp_path):
    samples = samples_of(tmp_path, {"good": 41})
    held = set(hold_out(samples[:40], 0.25)[1])

    assert set(hold_out(samples[39::-1], 0.25)[1]) == held
    assert len(held - set(hold_out(samples, 0.25)[1])) <= 1


def test_copies_stay_together_whatever_their_name_and_format(tmp_path):
    files = {f"{index}.png": picture(str(index)) for index in range(10)}
    files |= {
        f"copy {index}.bmp": encode(Image.fromarray(noise(str(index))).convert("RGB"), "BMP") for index in range(10)
    }

    kept, held = hold_out(read_dataset(write(tmp_path, files)).samples, 0.3)

    assert (len(held), len(pictures(held))) == (6, 3)
    assert pictures(kept).isdisjoint(pictures(held))


def test_dim_16_bit_pictures_are_not_copies(tmp_path):
    files = {f"{name}.png": encode(Image.fromarray(noise(name).astype(np.uint16))) for name in "ab"}

    assert len(pictures(read_dataset(write(tmp_path, files)).samples)) == 2


@pytest.mark.parametrize("share", [0.01, 0.99])
@pytest.mark.parametrize(
    "counts, sizes", [({"good": 2}, [1, 1]), ({"dent": 1, "chip": 1}, [1, 1]), ({"dent": 1}, [1, 0])]
)
def test_two_pictures_fill_both_sides(tmp_path, counts, sizes, share):
    assert [len(side) for side in hold_out(samples_of(tmp_path, counts), share)] == sizes


@pytest.mark.parametrize("share", [0, 1, 20])
def test_a_share_must_leave_two_sides(share):
    with pytest.raises(ValueError, match="between 0 and 1"):
        hold_out([], share)


@pytest.mark.parametrize(
    "splits, reported", [(["train", "val", "test"], "test"), (["train", "val"], "val"), (["train"], "train")]
)
def test_the_reported_split_is_the_least_seen(tmp_path, splits, reported):
    dataset = read_dataset(write(tmp_path, cvat_voc([Part(split, split=split) for split in splits], [])))

    assert [sample.split for sample in reported_split(dataset)] == [reported]
