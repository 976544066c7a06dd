"""From an edit to a live version and back."""

import pytest
from playwright.sync_api import expect

from tests.browser.chromium import drag, spot
from tests.pictures import png
from tests.running import configured, wait_until


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with configured(tmp_path_factory.mktemp("changeover")) as station:
        station.wait_ready()
        yield station


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def newest_view(station):
    return station.http.get("/api/v1/recipe-versions").json()[0]["views"]["upload"]


def test_draw_a_zone_try_it_shadow_it_go_live_and_roll_back(station, page):
    first = station.state()["recipe"]
    page.goto("/#/changeover")
    # No picture is stored yet, so the next part's is taken.
    wait_until(lambda: station.upload(png()) and page.locator(".photo").count(), 60)
    x1, y1, x2, y2 = (round(edge) for edge in station.upload(png("dent"), "stored").json()["defects"][0]["box"])
    corners = [(x1 - 9, y1 - 9), (x2 + 9, y1 - 9), (x2 + 9, y2 + 9), (x1 + 9, y2 - 9)]
    press(page, "Draw a zone")
    for corner in [*corners, corners[0]]:
        page.mouse.click(*spot(page, *corner))
    drag(page, corners[3], (x1 - 9, y2 + 9))
    page.get_by_label("Zone's name").fill("<b>stamp</b>")
    page.get_by_label("Ignore defects here").check()
    press(page, "Save as new version")

    press(page, "Try on stored images")
    expect(page.locator(".changes tbody tr")).to_have_text(["storedRejectPass"])
    polygon = newest_view(station)["zones"]["<b>stamp</b>"]["polygon"]
    assert polygon == [pytest.approx(corner, abs=1) for corner in [*corners[:3], (x1 - 9, y2 + 9)]]

    press(page, "Shadow")
    press(page, "Run in shadow")
    expect(page.locator(".versions")).to_contain_text("In shadow")
    assert station.upload(png("dent"), "shadowed").json()["verdict"] == "reject"
    expect(page.locator(".changes tbody tr")).to_have_text(["shadowedRejectPass"])

    press(page, "Go live")
    expect(page.locator(".differences")).to_contain_text("<b>stamp</b>")
    press(page, "Go live")
    expect(page.get_by_text("This version is live")).to_be_visible()
    assert station.upload(png("dent")).json()["verdict"] == "pass"

    page.locator(".versions a", has_text=first).click()
    press(page, "Roll back")
    press(page, "Roll back")
    expect(page.get_by_text("This version is live")).to_be_visible()
    told = station.upload(png("dent")).json()
    assert (told["verdict"], told["recipe"]) == ("reject", first)


def test_a_mistyped_limit_is_refused_and_the_edit_is_kept(station, page):
    page.goto("/#/changeover")
    page.get_by_label("dent: Max. count").fill("2")
    page.get_by_label("dent: Max. length").fill("1,5")
    press(page, "Save as new version")
    expect(page.get_by_role("alert")).to_contain_text("dent")
    for tab in ("History", "Changeover"):
        page.get_by_role("link", name=tab).click()
    expect(page.get_by_label("dent: Max. length")).to_have_value("1,5")
    page.get_by_label("dent: Max. length").fill(" \N{FULLWIDTH DIGIT ONE}.5")
    press(page, "Save as new version")
    expect(page.get_by_text("See which verdicts would change")).to_be_visible()
    stated = {key: value for key, value in newest_view(station)["rules"]["dent"].items() if value is not None}
    assert stated == {"max_count": 2, "max_length_px": 1.5}
