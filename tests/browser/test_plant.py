"""The same pages, served by a plant."""

import pytest
from playwright.sync_api import expect

from tests.pictures import png
from tests.plant_db.lines import has_caught_up, line, plant_mode
from tests.running import wait_until

NAME = "<b>Line 1</b>"


@pytest.fixture(scope="module")
def station(tmp_path_factory, postgres):
    """The plant, with a line that has judged two parts and stopped."""
    folder, url = tmp_path_factory.mktemp("plant"), postgres.new_database()
    with plant_mode(folder, url) as plant:
        with line(folder, url, NAME, "line") as own:
            own.wait_ready()
            for part_id, picture in {"good": png(), "dented": png("dent")}.items():
                own.upload(picture, part_id)
            wait_until(lambda: has_caught_up(plant, NAME, own), 60)
        yield plant


def test_a_tile_leads_to_its_lines_history_and_charts_and_says_when_it_is_silent(page):
    page.goto("/")
    expect(page.locator(".top nav a")).to_have_text(["Lines", "History", "Charts"])
    expect(page.locator(".tile h2")).to_have_text(NAME)
    expect(page.locator(".tile dd")).to_have_text(["50.0%", "2", "1"])
    page.locator(".tile").get_by_role("link", name="History").click()
    expect(page.get_by_label("Line")).to_have_value(NAME)
    page.get_by_role("link", name="dented").click()
    expect(page.get_by_text("Pictures stay on their station")).to_be_visible()
    page.get_by_role("link", name="Charts").click()
    expect(page.locator("[data-chart=defect-map] rect")).to_have_count(1)
    page.get_by_role("link", name="Lines").click()
    expect(page.locator(".tile .lamp")).to_have_text("Silent")
