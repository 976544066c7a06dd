import re
from pathlib import Path

import pytest

from service.cli.serving import DEMO_BUNDLE
from service.config.reading import read_config
from service.config.recipes import build_recipes
from service.errors import EXPECTED_ERRORS
from tests.pictures import png
from tests.running import SIMULATOR, configured

RECIPE = f"[recipe]\nmodel = '{DEMO_BUNDLE}'\n"


def recipe_of(folder, text, encoding="utf-8"):
    (folder / "station.toml").write_bytes(text.encode(encoding))
    return build_recipes(read_config(folder / "station.toml"))[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "recipe.model: this key is required"),
        ("[recipe]\nmodel = 'nowhere'", "nowhere is not a bundle"),
        ('[recipe]\nmodel = "C:\\Users\\x"', "'single quotes'"),
        ("port = 8000 8001", "line 1"),
        ("prot = 1", "prot: unknown key; did you mean port?"),
        ("deadline_ms = 50", "deadline_ms: unknown key; it belongs in another table"),
        (RECIPE + "deadline_ms = -5", "recipe.deadline_ms: should be greater than 0, not -5"),
        (RECIPE + "deadline_ms = nan", "recipe.deadline_ms: should be a finite number"),
        (RECIPE + "deadline_ms = '50 ms'", "recipe.deadline_ms: should be a valid number"),
        (RECIPE + "rules.dent.min_score = 50", "recipe.rules.dent.min_score: should be less than or equal to 1"),
        (RECIPE + "rules.dent.max_count = true", "recipe.rules.dent: max_count can't be true"),
        (RECIPE + "rules.Dent = {}", "rules.Dent: the model of view upload has no such class; it has dent,"),
        (RECIPE + "rules.dent.max_length_mm = 1", "set mm_per_px"),
        (RECIPE + "rules.dent = {max_length_mm = 1, min_length_px = 2}", "mixes millimetres and pixels"),
        (RECIPE + "zones.a = {polygon = [[0,0],[9,9],[0,9],[9,0]], ignore = true}", "recipe.zones.a: its polygon"),
        (RECIPE + "zones.a = {polygon = [[0,0],[9,9],[0,9]], rules.rust = {}}", "rules.rust"),
        (RECIPE + "[cameras.top]\nsource = 'usb'", 'cameras.top: set source to "genicam"'),
        (RECIPE + "[cameras.top]\nsource = 'replay'", "cameras.top.path: this key is required"),
        (RECIPE + "[cameras.'a/b']\nsource = 'simulator'", "a name has"),
        (RECIPE + SIMULATOR + "[views.side]\ncamera = 'tpo'", "views.side.camera: set it to one of the cameras: top"),
        (RECIPE + SIMULATOR + "[views]\na.camera = 'top'\nb.camera = 'top'", "the same delay_ms"),
        (RECIPE + "deadline_ms = 50\n" + SIMULATOR + "[views.top]\ndelay_ms = 60", "recipe.deadline_ms"),
        (RECIPE + SIMULATOR + "[cameras.b]\nsource = 'genicam'\ntrigger = 'hardware'", "either all"),
        (RECIPE + "[recipes.2]\nname = 'b'", "recipes.2: recipe.model: this key is required"),
        (RECIPE + "[modbus]", "modbus: it needs cameras"),
        (RECIPE + SIMULATOR + "[modbus]\nhost = '0.0.0.0'", "list the PLC in allowed_clients"),
        (RECIPE + SIMULATOR + "[opcua]\nhost = '0.0.0.0'", "set certificate and private_key"),
        (RECIPE + "[webhooks.a]\nurl = 'http://me:pw@localhost'\nsecret = '0123456789abcdef'", "no name or password"),
        (RECIPE + SIMULATOR + "[line]\nannounce_ms = [0, 9]", "line.announce_ms"),
    ],
    ids=lambda text: text.removeprefix(RECIPE)[:30],
)
def test_a_mistake_names_its_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(EXPECTED_ERRORS, match=re.escape(message)):
        recipe_of(tmp_path, text)


def test_a_mistake_shows_no_secret(tmp_path):
    with pytest.raises(EXPECTED_ERRORS) as error:
        recipe_of(tmp_path, "[webhooks.a]\nurl = 'x:7351'\nsecret = '7351'\n[mqtt]\npassword = 7351\npasword = 7351")
    assert "7351" not in str(error.value).replace(str(tmp_path), "")


def test_a_file_from_notepad_gives_the_same_recipe(tmp_path):
    text = RECIPE + "name = '轴承'\nrules.dent.max_count = 1\n"
    assert recipe_of(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig").version == recipe_of(tmp_path, text).version
    with pytest.raises(EXPECTED_ERRORS, match="not UTF-8"):
        recipe_of(tmp_path, text, "utf-16")


def test_the_version_follows_what_can_change_a_verdict(tmp_path):
    changes = ["", "rules.dent.max_count = 1", "deadline_ms = 90", SIMULATOR, SIMULATOR + "mm_per_px = 0.1"]
    assert len({recipe_of(tmp_path, RECIPE + change).version for change in changes}) == len(changes)
    assert recipe_of(tmp_path, "port = 1\n" + RECIPE).version == recipe_of(tmp_path, RECIPE).version


def test_paths_count_from_the_file(tmp_path):
    (tmp_path / "rings").symlink_to(DEMO_BUNDLE)
    assert recipe_of(tmp_path, "[recipe]\nmodel = 'rings'").model.startswith("rings@")
    assert read_config(tmp_path / "station.toml").data_dir == tmp_path / "flawline-data"


def test_the_manuals_example_is_valid(tmp_path):
    (tmp_path / "rings").symlink_to(DEMO_BUNDLE)
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert list(recipe_of(tmp_path, re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]).views) == ["top", "side"]


def test_each_view_has_its_own_rules_and_none_may_be_missing(tmp_path):
    views = "[views.top]\nmm_per_px = 0.1\n[views.side]\nrules.dent.max_count = 1"
    with configured(tmp_path, views) as station:

        def send(**files):
            return station.http.post("/api/v1/inspections", files=files)

        assert send(top=png(), side=png("dent")).json()["verdict"] == "pass"
        (reason,) = send(top=png("dent"), side=png()).json()["reasons"]
        assert re.fullmatch(r"top: dent \d\.\d mm, none allowed", reason)
        assert send(top=png()).status_code == station.upload(png()).status_code == 422
        assert station.trigger().status_code == 409
