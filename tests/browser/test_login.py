"""Logging in, and what each role is offered."""

import pytest
from playwright.sync_api import expect

from tests.running import configured, flawline

ROLES = ("viewer", "engineer")


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    folder = tmp_path_factory.mktemp("login")
    made = [flawline("token", "create", role, "--role", role, "--data-dir", folder / "data") for role in ROLES]
    with configured(folder, top="require_token = true") as station:
        station.tokens = {role: result.stdout.strip() for role, result in zip(ROLES, made, strict=True)}
        yield station


def log_in(page, token):
    page.get_by_label("Your token").fill(token)
    page.keyboard.press("Enter")


def test_a_link_survives_the_login_and_the_token_stays_hidden(station, page):
    page.goto("/#/review")
    log_in(page, "guess")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    log_in(page, station.tokens["engineer"])
    expect(page.get_by_text("Nothing left to review")).to_be_visible()
    assert station.tokens["engineer"] not in page.url + page.evaluate(
        "() => document.cookie + JSON.stringify(localStorage)"
    )
    page.get_by_label("Log out").click()
    expect(page.get_by_label("Your token")).to_be_visible()


def test_a_viewer_is_offered_no_change_and_loses_the_screen_with_the_token(station, page):
    page.goto("/#/changeover")
    log_in(page, station.tokens["viewer"])
    expect(page.locator(".top nav a")).to_have_text(["Line", "History", "Charts", "Changeover"])
    expect(page.get_by_label("dent: Max. count")).to_be_disabled()
    page.get_by_role("link", name="Line").click()
    expect(page.locator(".recipe")).to_be_disabled()
    flawline("token", "revoke", "viewer", "--data-dir", station.data_dir)
    expect(page.get_by_label("Your token")).to_be_visible()
