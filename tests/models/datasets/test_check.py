import re

import pytest

from models.datasets.check import check_dataset
from models.datasets.reading import read_dataset
from tests.models.datasets.writers import BOX, Part, labelimg_voc, picture, voc_xml, write


def check(root, parts, extra=None):
    return check_dataset(read_dataset(write(root, labelimg_voc(parts, []) | (extra or {}))))


def test_a_clean_dataset_is_counted(tmp_path):
    report = check(tmp_path, [Part("a", [BOX, ("chip", 0, 0, 4, 2)]), Part("b", ()), Part("c", split="val")])

    assert report.model_dump() == {
        "images": 3,
        "good_parts": 1,
        "boxes": 3,
        "classes": {"chip": 1, "dent": 2},
        "splits": {"train": 2, "val": 1},
        "box_sizes": {
            "width_px": {"smallest": 4, "median": 24, "largest": 24},
            "height_px": {"smallest": 2, "median": 18, "largest": 18},
        },
        "problems": [],
    }
    assert report.summary().splitlines() == [
        "Images: 3 (1 good parts, 2 defective)",
        "Splits: train 2, val 1",
        "Boxes: 3 (chip 1, dent 2)",
        "Box widths: 4 to 24 px (median 24)",
        "Box heights: 2 to 18 px (median 18)",
        "Problems: none",
    ]


def test_good_parts_alone_have_no_box_sizes(tmp_path):
    report = check(tmp_path, [], {"good/a.png": picture()})

    assert (report.good_parts, report.box_sizes, report.problems) == (1, None, [])
    assert "Boxes: 0\n" in report.summary()


PROBLEMS = {
    "outside": ([Part(boxes=[("dent", 8, 6, 99, 24)])], {}, "a.xml: .* outside the 64x48 image"),
    "doubled": ([Part(boxes=[BOX, BOX])], {}, r"a.png: the box \(8, 6, 32, 24\) is doubled"),
    "nearly doubled": ([Part(boxes=[BOX, ("chip", 8, 6, 33, 24)])], {}, "doubled, as dent and as chip"),
    "case": ([Part(), Part("b", [("Dent", *BOX[1:])])], {}, "'Dent' and 'dent' differ only in case"),
    "imbalance": ([*map(Part, "abcdefghijk"), Part("z", [("chip", *BOX[1:])])], {}, "'chip' has 1 .* 'dent' has 11"),
    "cut off": ([Part()], {"train/b.png": picture()[:200]}, "b.png: unreadable"),
    "leak": (
        [Part()],
        {"val/b.bmp": picture(kind="BMP"), "val/b.xml": voc_xml()},
        r"a.png and .*b.bmp are the same picture in different splits \(train, val\)",
    ),
    "contradiction": ([Part()], {"train/b.png": picture()}, "once as a good part"),
}


@pytest.mark.parametrize("parts, extra, problem", PROBLEMS.values(), ids=PROBLEMS)
def test_problems_are_found_and_no_box_is_lost(tmp_path, parts, extra, problem):
    report = check(tmp_path, parts, extra)

    (found,) = report.problems
    assert re.search(problem, found)
    assert report.boxes == sum(len(part.boxes) for part in parts) + ("val/b.xml" in extra)


def test_the_summary_stays_short(tmp_path):
    assert check(tmp_path, [Part(boxes=[BOX] * 26)]).summary().endswith("and 5 more, which --json lists")
