"""Debian's Chromium, driven by Playwright. Tests and benchmarks share it."""

import contextlib

from playwright.sync_api import sync_playwright

from tests.running import require


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=["--disable-background-networking"])


def spot(page, x, y, side=384):
    """Where on the screen a pixel of the square picture is."""
    frame = page.locator(".zoomable .photo").bounding_box()
    return frame["x"] + frame["width"] * x / side, frame["y"] + frame["height"] * y / side


def drag(page, start, end):
    page.mouse.move(*spot(page, *start))
    page.mouse.down()
    page.mouse.move(*spot(page, *end), steps=3)
    page.mouse.up()
