"""A part with two views, and what is drawn on them."""

import base64

import numpy as np
import pytest
from playwright.sync_api import expect

from models.images import encode_image, read_image
from tests.pictures import png
from tests.running import configured


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with configured(tmp_path_factory.mktemp("views"), "[views.top]\n[views.side]") as station:
        station.wait_ready()
        yield station


def dented_on_its_side(station):
    return station.http.post("/api/v1/inspections", files={"top": png(), "side": png("dent")}).json()


def test_a_box_is_drawn_on_its_own_view_only(station, page):
    page.goto("/")
    expect(page.locator(".verdict")).to_be_visible()
    dented_on_its_side(station)
    expect(page.locator(".pictures figcaption")).to_have_text(["top", "side"])
    assert [figure.locator(".box").count() for figure in page.locator(".pictures figure").all()] == [0, 1]
    expect(page.locator(".card .box").first).to_be_visible()


def test_a_part_is_called_good_only_after_every_view_was_shown(station, page):
    page.goto(f"/#/review?id={dented_on_its_side(station)['id']}")
    expect(page.locator("[data-key=C]")).to_be_enabled()
    expect(page.locator("[data-key=O]")).to_be_disabled()
    page.keyboard.press("v")
    expect(page.locator("[data-key=O]")).to_be_enabled()
    page.keyboard.press("o")
    expect(page.get_by_text("Overruled · good")).to_be_visible()


def test_a_heat_map_colours_what_is_above_the_threshold_and_nothing_cool(station, page):
    part, heat = dented_on_its_side(station), np.full((8, 8), 40, np.uint8)
    heat[:4, 4:] = 200
    part["views"][1]["heat"], part["defects"][0]["box"] = base64.b64encode(encode_image(heat)).decode(), [0, 0, 1, 1]
    page.route(f"**/inspections/{part['id']}", lambda route: route.fulfill(json=part))
    page.goto(f"/#/part?id={part['id']}")

    def tint(across, down):
        pixels = read_image(page.locator(".photo").screenshot())
        return np.ptp(pixels[int(down * pixels.shape[0]), int(across * pixels.shape[1])])

    assert tint(0.75, 0.25) > 80 and tint(0.25, 0.75) < 3
    page.get_by_label("Heat map").uncheck()
    expect(page.locator(".heat")).to_have_count(0)
