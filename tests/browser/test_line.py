"""The operator's screen."""

import re

import pytest
from playwright.sync_api import expect

from models.detections import Detections
from service.rules.judge import judge
from service.rules.settings import Rules
from tests.pictures import png
from tests.plant import replay, second_recipe
from tests.running import configured, wait_until

ZONE = "zones.lettering = { polygon = [[0, 0], [20, 0], [20, 20]], ignore = true }"


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    with configured(folder, replay(folder) + second_recipe(), ZONE) as station:
        station.wait_ready()
        yield station


@pytest.fixture
def screen(page):
    page.goto("/")
    expect(page.locator(".verdict")).to_have_text("Waiting for a part")
    return page


def test_a_live_reject_shows_with_its_box_and_zone_and_opens_to_a_zoomable_picture(station, screen):
    told = station.upload(png("dent"), "<b>x</b>").json()
    expect(screen.locator(".verdict strong")).to_have_text("Reject")
    expect(screen.locator(".verdict b")).to_have_text("<b>x</b>")
    expect(screen.locator(".verdict li")).to_have_text(told["reasons"])
    expect(screen.locator(".pictures .zone")).to_have_text("lettering")
    photo, box = (screen.locator(f".pictures {name}").bounding_box() for name in (".photo", ".box"))
    drawn = [384 * (box[axis] - photo[axis]) / photo["width"] for axis in "xy"]
    assert drawn == pytest.approx(told["defects"][0]["box"][:2], abs=1)
    shift = station.http.get("/api/v1/shift").json()
    expect(screen.locator(".counts [data-verdict=reject] dd")).to_have_text(str(shift["rejected"]))

    screen.locator(".card", has_text="<b>x</b>").click()
    expect(screen.locator("dialog .ruling li")).to_have_text(told["reasons"])
    box = screen.locator("dialog .box")
    whole = box.bounding_box()["width"]
    for times in (1.5, 3, 5):
        screen.get_by_label("Zoom in").click()
        wait_until(lambda times=times: box.bounding_box()["width"] > times * whole)
        expect(box).to_be_in_viewport(ratio=0.99)
    screen.get_by_label("Boxes").uncheck()
    expect(screen.locator("dialog .box")).to_have_count(0)


def test_a_silent_station_shows_within_two_seconds_and_its_last_pass_does_not_come_back(station, page):
    page.clock.install()
    page.goto("/")
    expect(page.locator(".verdict")).to_have_text("Waiting for a part")
    station.upload(png(), "last")
    expect(page.locator(".verdict strong")).to_have_text("Pass")
    page.locator(".recipe").click()
    station.process.suspend()
    try:
        # On the page's own clock, so that a busy machine changes nothing.
        page.clock.pause_at(page.evaluate("() => Date.now()") / 1000 + 1)
        page.clock.run_for(1000)
        expect(page.locator(".lost")).to_contain_text("Connection lost")
        expect(page.locator("dialog, .verdict[data-verdict], .pictures .chip")).to_have_count(0)
    finally:
        station.process.resume()
    page.clock.resume()
    expect(page.locator(".lost")).to_be_hidden()
    expect(page.locator(".verdict")).to_have_text("Waiting for a part")


def test_an_alarm_is_loud_until_acknowledged_and_goes_with_its_cause(station, screen):
    for _ in range(10):
        station.upload(png("dent"))
    expect(screen.locator(".alarms")).to_contain_text("10 rejects in a row")
    screen.get_by_role("button", name="Acknowledge").click()
    expect(screen.locator(".alarms")).to_have_attribute("data-acknowledged", "true")
    expect(screen.locator(".card")).to_have_count(8)
    station.upload(png())
    expect(screen.locator(".alarms")).to_be_hidden()


def test_the_operator_triggers_a_part_and_changes_the_recipe(station, screen):
    screen.get_by_role("button", name="Trigger a part").click()
    expect(screen.locator(".pictures img")).to_be_visible()
    for number in (2, 1):
        screen.locator(".recipe").click()
        screen.locator(".recipes button:enabled").click()
        screen.get_by_role("button", name="Change over").click()
        expect(screen.locator(".recipe")).to_contain_text(f"Recipe {number}")
        assert station.state()["recipe_number"] == number


def test_chinese_is_kept_and_reaches_the_stations_own_words(station, screen):
    screen.get_by_role("button", name="中文").click()
    expect(screen.locator(".verdict")).to_have_text("等待来料")
    screen.reload()
    expect(screen.locator(".verdict")).to_have_text("等待来料")
    station.upload(png("dent"))
    expect(screen.locator(".verdict strong")).to_have_text("不合格")
    expect(screen.locator(".verdict li")).to_have_text(re.compile(r"^dent [\d.]+ px.不允许出现$"))


def test_every_kind_of_reason_has_its_chinese(screen):
    found = Detections.of([[0, 0, 30, 40]] * 2, [0.9] * 2, ["a dent"] * 2)
    reasons = set()
    for rule in ({}, {"max_count": 1, "max_length_mm": 1, "max_area_mm2": 1}):
        zones = {"rim": {"polygon": [[0, 0], [9, 0], [9, 9]], "rules": {"a dent": rule}}}
        reasons.update(judge(found, Rules(thresholds={}, by_class={"a dent": rule}, zones=zones, mm_per_px=1)).reasons)
    script = """async (reasons) => {
        const { speak, translated } = await import("/static/common/language.js");
        await speak("zh-CN");
        return reasons.map(translated);
    }"""
    sentences = screen.evaluate(script, [f"top: {reason}" for reason in [*reasons, "the frame was lost"]])
    assert len(set(sentences)) == 9
    assert set(re.findall("[a-z]+", " ".join(sentences))) == {"top", "a", "dent", "rim", "mm"}


def test_a_page_that_fails_shows_no_verdict(station, browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(station.url)
        expect(page.locator(".verdict")).to_be_visible()
        station.upload(png())
        expect(page.locator(".verdict strong")).to_have_text("Pass")
        page.route("**/charts/pareto*", lambda route: route.fulfill(json={"bars": [None]}))
        expect(page.get_by_text("This page has failed")).to_be_visible()
        expect(page.locator(".verdict")).to_have_count(0)


def test_the_api_page_needs_no_other_host(page):
    page.goto("/docs")
    expect(page.get_by_text("/api/v1/triggers")).to_be_visible()
