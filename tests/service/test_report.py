import base64
import dataclasses
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from models.bundle import REPORT, Bundle
from models.datasets.dataset import Sample
from models.detections import Detections
from models.images import image_size, read_image
from models.metrics import pair_boxes
from service.offline.drawing import RED, Mark, draw
from service.offline.results import finish_bundle
from tests.pictures import demo_bundle, png, ring
from tests.running import flawline, require

HOSTILE = "<img src=x onerror=alert(1)>划痕"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self._is_in_cell = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self._is_in_cell = True
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._is_in_cell &= tag not in ("td", "th")

    def handle_data(self, text):
        if self._is_in_cell:
            self.rows[-1][-1] += text.strip()


def labelled(folder, name, shown, stated):
    """A ring that shows one defect or none, labelled as `stated`."""
    drawing, path = ring(*shown), folder / f"{name}.png"
    path.write_bytes(png(*shown))
    boxes = np.array(drawing.boxes if shown else [[9, 9, 50, 50]], np.float32)[: len(stated)]
    return Sample(path, image_size(path), boxes, tuple(stated), bool(stated), None)


def test_the_report_counts_and_shows_each_kind_of_mistake(tmp_path):
    bundle = Bundle.open(shutil.copytree(demo_bundle().folder, tmp_path / "bundle"))
    losses = {"losses": [[10, 3.0], [20, 1.5], [40, 1.0]]}
    bundle.manifest.model_copy(update={"training": bundle.manifest.training | losses}).write(bundle.folder)
    parts = {
        "right": (["dent"], ["dent"]),
        "confused": (["stain"], ["dent"]),
        "escaped": ([], [HOSTILE]),
        "scrapped<&>": (["scratch"], []),
        "good": ([], []),
    }
    result = finish_bundle(bundle.folder, [], [], [labelled(tmp_path, name, *own) for name, own in parts.items()])
    page = Page(html := (bundle.folder / REPORT).read_text(encoding="utf-8"))

    assert (result.escape_rate, result.overkill_rate) == (1 / 3, 1 / 2)
    assert Bundle.open(bundle.folder).version == bundle.version
    assert ["Escape: defective parts that pass", "1 of 3", "33.3%", "86.5%"] in page.rows
    assert ["dent", "2", "100.0%", "50.0%"] in [[row[0], *row[2:]] for row in page.rows]
    start = next(index for index, row in enumerate(page.rows) if row[0].startswith("Labelled"))
    (_, *columns), *rows = page.rows[start:]
    cells = {(row[0], column): cell for row in rows for column, cell in zip(columns, row[1:], strict=True)}
    counted = {pair for pair, cell in cells.items() if cell not in ("0", "")}
    assert counted == {("dent", "dent"), ("dent", "stain"), (HOSTILE, "nothing"), ("nothing", "scratch")}

    images = [attributes for tag, attributes in page.tags if tag == "img"]
    assert [image["alt"].split("/")[1] for image in images] == ["escaped.png", "scrapped<&>.png"]
    assert all(image_size(base64.b64decode(image["src"].split(",")[1])) == (640, 640) for image in images)
    assert sum(tag == "polyline" for tag, _ in page.tags) == 4 and 'points="100.0,55.0 200.0,137.5 400.0,165.0"' in html
    assert "labelled: &lt;img src=x onerror=alert(1)&gt;划痕; found: nothing" in html
    assert not re.search(r"https?:|<script|<link", html)


@pytest.mark.parametrize("stated", [[], ["dent"]])
def test_a_report_on_parts_of_one_kind_says_what_is_unknown(tmp_path, stated):
    folder = shutil.copytree(demo_bundle().folder, tmp_path / "bundle")
    sample = labelled(tmp_path, "part", stated, stated)
    finish_bundle(folder, [], [], [sample, dataclasses.replace(sample)])
    assert f"there is no {'good' if stated else 'defective'} part" in (folder / REPORT).read_text(encoding="utf-8")


def test_a_box_pairs_once_and_with_its_own_class_first():
    truth = Detections.of([[0, 0, 10, 10], [50, 50, 60, 60]], [1, 1], ["a", "b"])
    found = Detections.of([[0, 0, 10, 10], [0, 0, 10, 8], [0, 0, 10, 7]], [0.9, 0.8, 0.7], ["b", "a", "a"])
    assert pair_boxes(truth, found, 0.5) == [("a", "a"), ("b", None), (None, "b"), (None, "a")]


def test_inspect_writes_each_image_with_its_defects_and_leaves_the_originals(tmp_path):
    parts, out = tmp_path / "parts", tmp_path / "marked"
    for name, content in {"a/1.png": png("dent"), "b/1.png": png(), "b/1.bmp": png(), "b/cut.png": b"x"}.items():
        (parts / name).parent.mkdir(parents=True, exist_ok=True)
        (parts / name).write_bytes(content)
    assert "choose another" in flawline("inspect", demo_bundle().folder, parts, "--annotate", parts / "out").stderr
    lines = flawline("inspect", demo_bundle().folder, parts, "--annotate", out, "--json").stdout.splitlines()

    assert [json.loads(line)["verdict"] for line in lines] == ["reject", "pass", "pass", "error"]
    assert sorted(str(path.relative_to(out)) for path in out.rglob("*.jpg")) == [
        "a/1.png.jpg",
        "b/1.bmp.jpg",
        "b/1.png.jpg",
    ]
    left, top, _, bottom = map(round, json.loads(lines[0])["defects"][0]["box"])
    redness = [
        np.subtract(*read_image(out / name)[(top + bottom) // 2, left - 1, :2], dtype=int)
        for name in ("a/1.png.jpg", "b/1.png.jpg")
    ]
    assert redness[0] > 40 and redness[1] == 0 and len(list(parts.rglob("*.*"))) == 4


def test_heat_tints_its_own_place():
    grey, heat = np.full((400, 200), 100, np.uint8), np.zeros((4, 4), np.float32)
    heat[0, 3] = 1
    tinted = draw(grey, [], heat)
    assert tinted[0, -1, 0] > 160 and (tinted[200:] == 100).all() and (tinted[:, :100] == 100).all()


def test_chinese_class_names_are_drawn_as_themselves():
    if not subprocess.check_output([require("fc-list"), ":lang=zh"]):
        pytest.skip("needs a Chinese font: apt-get install fonts-wqy-microhei")
    names = ("划痕", "裂纹", "??")
    drawn = {draw(np.zeros((400, 400), np.uint8), [Mark((50, 50, 99, 99), name, RED)]).tobytes() for name in names}
    assert len(drawn) == len(names)
