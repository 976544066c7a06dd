"""History, a part's page, charts and review."""

import csv
import io
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.browser.chromium import drag
from tests.pictures import png
from tests.running import configured

AWKWARD = ["<b>x</b>", "=1+1", "../x", "A/17 B", "a&b=c#d%20+e"]
ZONE = "Asia/Shanghai"


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    tables = f"[calendar]\ntime_zone = '{ZONE}'\n[review]\npass_share = 1"
    with configured(tmp_path_factory.mktemp("history"), tables) as station:
        station.wait_ready()
        for number in range(50):
            station.upload(png(), f"good-{number}", lot="plain")
        for text in AWKWARD:
            station.upload(png("dent"), text, lot=text)
        station.upload(png(), "escape", lot="few")
        station.upload(png("dent"), "overkill", lot="few")
        yield station


def part_ids(page):
    return page.locator("tbody a")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path().read_bytes()


def test_filters_pages_and_an_export_of_what_is_shown(page):
    page.goto("/#/history")
    expect(part_ids(page)).to_have_count(50)
    page.get_by_label("Older").click()
    expect(part_ids(page)).to_have_text([f"good-{number}" for number in reversed(range(7))])
    page.get_by_label("Verdict").select_option("reject")
    rejects = ["overkill", *reversed(AWKWARD)]
    expect(part_ids(page)).to_have_text(rejects)
    rows = csv.DictReader(io.StringIO(downloaded(page, "CSV").decode("utf-8-sig")))
    assert sorted(row["part_id"].lstrip("'") for row in rows) == sorted(rejects)
    assert len(downloaded(page, "JSON Lines").splitlines()) == len(rejects)


def test_any_text_stays_text_and_can_be_looked_up(page):
    page.goto("/#/history")
    for text in AWKWARD:
        page.get_by_label("Part id").fill(text)
        page.keyboard.press("Enter")
        expect(part_ids(page)).to_have_text([text])
        part_ids(page).click()
        expect(page.locator("h2")).to_have_text(text)
        expect(page.locator(".facts dd").get_by_text(text, exact=True)).to_be_visible()
        expect(page.locator(".photo .box")).to_have_count(1)
        page.get_by_label("Back").click()
        expect(page.get_by_label("Part id")).to_have_value(text)


def test_times_are_shown_and_typed_on_the_plants_clock(station, page):
    (part,) = station.history(part_id="escape")
    local = datetime.fromisoformat(part["created_at"]).astimezone(ZoneInfo(ZONE))
    page.goto("/#/history?part_id=escape&period=times")
    page.get_by_label("From").fill(f"{local:%Y-%m-%dT%H:%M}")
    expect(page.locator("tbody time")).to_have_text(f"{local:%Y-%m-%d %H:%M:%S}")
    page.get_by_label("Until").fill(f"{local:%Y-%m-%dT%H:%M}")
    expect(page.get_by_text("No parts found")).to_be_visible()


def test_a_typed_time_is_right_around_a_change_of_the_clocks(page):
    page.goto("/#/history")
    walls = [f"2027-{day}T{hour:02}:30" for day in ("03-28", "10-31") for hour in (0, 1, 3, 4)]
    script = """async (walls) => {
        const { setTimeZone, instantOf } = await import("/static/common/format.js");
        setTimeZone("Europe/Berlin");
        return walls.map(instantOf);
    }"""
    expected = [datetime.fromisoformat(wall).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp() for wall in walls]
    assert [datetime.fromisoformat(own).timestamp() for own in page.evaluate(script, walls)] == expected


def test_charts_show_the_record_and_lead_to_its_parts(page):
    page.goto("/#/charts?period=week")
    expect(page.locator("[data-chart=yield] dd")).to_have_text(["89.4%", "57", "51", "6", "0"])
    expect(page.locator("canvas")).to_have_count(3)
    expect(page.locator("[data-chart=defect-map] rect")).to_have_text(["6"])
    pareto = page.locator("[data-chart=pareto] canvas")
    assert pareto.evaluate("canvas => Chart.getChart(canvas).data.datasets[1].data") == [6]
    pareto.click()
    expect(page.locator("canvas")).to_have_count(0)  # The charts have a choice of class too.
    expect(page.get_by_label("Class")).to_have_value("dent")
    expect(part_ids(page)).to_have_count(6)


def reviews_of(station, part_id):
    (part,) = station.history(part_id=part_id)
    return part, station.http.get(f"/api/v1/inspections/{part['id']}/reviews").json()


def test_review_by_keyboard_gives_estimates_and_a_dataset_and_leaves_the_verdicts(station, page):
    keys = {"escape": ["n", "ArrowRight", "Shift+ArrowDown", "2", "o"], "overkill": ["o"]}
    page.goto("/#/review?lot=few")
    name = page.locator("aside header a")
    while keys:
        expect(page.locator("[data-key=O]")).to_be_enabled()
        shown = name.text_content()
        for key in keys.pop(shown):
            page.keyboard.press(key)
        expect(name.filter(has_text=shown)).to_have_count(0)
    expect(page.get_by_text("Nothing left to review")).to_be_visible()
    expect(page.locator(".estimates dd:not(.note)")).to_have_text(["100.0%", "100.0%"])

    part, (review,) = reviews_of(station, "escape")
    label = station.http.get("/api/v1/recipes").json()[0]["classes"][1]
    assert (part["verdict"], review["decision"], review["sampled"]) == ("pass", "overruled", True)
    assert review["boxes"] == [{"view": "upload", "label": label, "box": [175, 173, 213, 213]}]
    images = zipfile.ZipFile(io.BytesIO(downloaded(page, "Dataset"))).namelist()
    assert sum(name.endswith(".png") for name in images) == 2


def test_a_chosen_part_is_reviewed_with_the_pointer_and_is_no_sample(station, page):
    part, _ = reviews_of(station, "=1+1")
    page.goto(f"/#/part?id={part['id']}")
    page.get_by_role("link", name="Review this part").click()
    expect(page.locator("[data-key=C]")).to_be_enabled()
    page.keyboard.press("Delete")
    drag(page, (100, 120), (140, 150))
    drag(page, (120, 135), (130, 135))
    drag(page, (150, 150), (160, 170))
    page.keyboard.press("c")
    expect(page.get_by_text("Confirmed · defective")).to_be_visible()
    _, (review,) = reviews_of(station, "=1+1")
    assert not review["sampled"] and [box["box"] for box in review["boxes"]] == [
        pytest.approx([110, 120, 160, 170], abs=1)
    ]
