"""The demo in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pictures import png
from tests.running import Running, configured, flawline, require

expect.set_options(timeout=20_000)


@pytest.fixture
def page():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"]).new_page()


def test_the_demo_shows_parts_boxes_and_counts_and_asks_no_other_host(tmp_path, page):
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    with Running(tmp_path, "demo") as station:
        page.goto(station.url)
        expect(page.locator("#rejects .box").first).to_be_visible()
        expect(page.locator("#count-pass")).not_to_have_text("0")
        expect(page.locator("#connection-lost")).to_be_hidden()
        page.goto(f"{station.url}/docs")
        expect(page.get_by_text("/api/v1/triggers")).to_be_visible()
    assert not errors and all(url.startswith((station.url, "blob:", "data:")) for url in requested)


def test_a_part_id_stays_text_and_a_silent_station_shows(tmp_path, page):
    with configured(tmp_path) as station:
        page.goto(station.url)
        expect(page.locator("#count-pass")).to_have_text("0")
        station.upload(png("dent"), "<b>x</b>")
        expect(page.locator("#verdict")).to_have_text("REJECT")
        expect(page.locator("#part-id")).to_have_text("<b>x</b>")
        expect(page.locator("#pictures .box")).to_have_count(1)
        station.process.suspend()
        try:
            expect(page.locator("#connection-lost")).to_be_visible()
        finally:
            station.process.resume()
        expect(page.locator("#connection-lost")).to_be_hidden()


def test_logging_in_and_losing_the_token(tmp_path, page):
    token = flawline("token", "create", "Ana", "--role=viewer", "--data-dir", tmp_path / "data").stdout
    with configured(tmp_path, top="require_token = true") as station:
        page.goto(station.url)
        for typed, shown in [("guess", "#refused"), (token.strip(), "#log-out")]:
            page.fill("#token", typed)
            page.click("text=Log in")
            expect(page.locator(shown)).to_be_visible()
        assert token.strip() not in page.url + page.evaluate("() => document.cookie")
        flawline("token", "revoke", "Ana", "--data-dir", tmp_path / "data")
        expect(page.locator("#token")).to_be_visible()
