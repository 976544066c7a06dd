import pytest
from playwright.sync_api import expect

from tests.browser.chromium import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, station):
    """On the module's station, far from the plant's time zone. No script may fail, and no request leave the station."""
    requested, errors = [], []
    options = {"viewport": {"width": 1280, "height": 800}, "timezone_id": "America/Los_Angeles", "locale": "en-US"}
    with browser.new_context(base_url=station.url, **options) as context:
        page = context.new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.on("websocket", lambda socket: requested.append(socket.url.replace("ws", "http", 1)))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert not errors
    assert not [url for url in requested if not url.startswith((f"{station.url}/", "blob:", "data:"))]
