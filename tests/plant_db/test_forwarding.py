"""Each verdict reaches the plant's history once, whatever happens to either side."""

import shutil
import socket
from types import SimpleNamespace

import psycopg
import pytest

from service.config.plant import DatabaseSettings, ForwardingSettings
from service.config.reading import parse_config
from service.errors import StationError
from service.plant.database import open_plant_database, plant_engine, require_own_revision
from tests.pictures import png
from tests.plant_db.lines import alarms, has_caught_up, line, overview, plant_mode, through_an_outage
from tests.plant_db.postgres import PASSWORD
from tests.running import flawline, wait_until


def test_three_lines_through_a_crash_of_the_database(tmp_path, postgres):
    _, counts = through_an_outage(tmp_path, postgres, outage_s=1.5, around_s=1)
    assert counts["pass"] > 0 < counts["reject"]
    assert not any(PASSWORD in log.read_text() for log in tmp_path.rglob("*.log"))


@pytest.fixture(scope="module")
def works(tmp_path_factory, postgres):
    folder, url = tmp_path_factory.mktemp("works"), postgres.new_database()
    plant = plant_mode(folder, url, top="require_token = true")
    secret = flawline("token", "create", "Ana", "--role=viewer", "--config", folder / "plant" / "plant.toml").stdout
    with plant, psycopg.connect(url, autocommit=True) as database:
        plant.http.headers["Authorization"] = f"Bearer {secret.strip()}"
        yield SimpleNamespace(plant=plant, url=url, database=database)


def catch_up(works, name, station):
    wait_until(lambda: has_caught_up(works.plant, name, station), 60)


def test_a_station_that_is_killed_or_restored_repeats_and_skips_nothing(works, tmp_path):
    with line(tmp_path, works.url, "restored") as station:
        station.upload(png("dent"), "A/17 <b>", metadata='{"raw": "\\u0000"}')
        assert flawline("backup", tmp_path / "backup", "--data-dir", station.data_dir).returncode == 0
        station.upload(png())
        catch_up(works, "restored", station)
        lost = station.history()[0]
        station.process.kill()
    shutil.rmtree(station.data_dir)
    assert flawline("restore", tmp_path / "backup", "--data-dir", station.data_dir).returncode == 0
    with station:
        station.upload(png())
        new, old = station.history()
        wanted = [verdict["id"] for verdict in (new, lost, old)]
        wait_until(lambda: [item["id"] for item in works.plant.history(station="restored")] == wanted, 60)


def test_a_database_that_went_back_is_filled_up_and_a_name_is_not_shared(works, tmp_path):
    with line(tmp_path, works.url, "twin") as station:
        first, *later = (station.upload(png()).json()["id"] for _ in range(3))
        catch_up(works, "twin", station)
        with works.database.transaction():
            works.database.execute("DELETE FROM inspections WHERE id = ANY(%s)", [later])
            works.database.execute("UPDATE stations SET last_id = %s WHERE name = 'twin'", [first])
        catch_up(works, "twin", station)
        with line(tmp_path, works.url, "twin", own_folder="other") as other:
            assert "another station forwards as twin" in wait_until(lambda: alarms(other), 60)[0]
            assert other.upload(png()).json()["verdict"] == "pass"
    assert overview(works.plant)["twin"]["online"]
    works.database.execute("UPDATE stations SET seen_at = seen_at - interval '11 s'")
    assert not overview(works.plant)["twin"]["online"]


def test_plant_mode_needs_a_token_and_inspects_nothing(works):
    http, stranger = works.plant.http, {"Authorization": ""}
    paths = ("lines", "inspections", "filters", "charts/yield", "exports/inspections.csv")
    assert {http.get(f"/api/v1/{path}", headers=stranger).status_code for path in paths} == {401}
    assert {http.get(f"/api/v1/{path}").status_code for path in paths} == {200}
    assert http.get("/readyz", headers=stranger).json() == {"ready": True}
    assert http.get("/readyz").json()["plant"] == "Works" and "<html" in http.get("/").text
    assert http.get("/api/v1/inspections/%00").status_code in (404, 422)
    for refusal in (works.plant.trigger(), works.plant.upload(png()), works.plant.ask("A-17")):
        assert refusal.is_client_error and refusal.json()["reject"] is True


def test_a_database_that_never_answers_holds_up_neither_parts_nor_the_exit(tmp_path):
    mute = socket.create_server(("127.0.0.1", 0))
    mute.settimeout(60)
    url = f"postgresql://u@127.0.0.1:{mute.getsockname()[1]}/plant"
    with mute, line(tmp_path, url, "alone") as station, mute.accept()[0]:
        assert station.upload(png()).json()["verdict"] == "pass" and station.state()["ready"]
        station.process.terminate()
        assert station.process.wait(20) == 0


def test_a_station_leaves_other_releases_tables_alone(postgres_url):
    engine = plant_engine(settings := DatabaseSettings(database=postgres_url))
    with engine.begin() as connection, pytest.raises(StationError, match="start it in plant mode"):
        require_own_revision(connection)
    with open_plant_database(settings).begin() as connection:
        require_own_revision(connection)
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(StationError, match="upgrade this station"):
            require_own_revision(connection)


def test_a_database_that_could_not_hold_every_part_id_is_refused(postgres):
    url = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    with pytest.raises(StationError, match="create it with UTF8"):
        open_plant_database(DatabaseSettings(database=url))


@pytest.mark.parametrize(("typed", "password"), [("hu@sh", "hu@sh"), ("hu%2Fsh", "hu/sh"), ("h:ü+sh", "h:ü+sh")])
def test_a_password_is_read_as_typed(typed, password):
    url = plant_engine(ForwardingSettings(database=f" postgres://me:{typed}@db.invalid/plant?sslmode=require")).url
    assert (url.password, url.host, url.query["sslmode"]) == (password, "db.invalid", "require")


@pytest.mark.parametrize("url", ["mysql://me:hush@db/x", "postgresql://me:hush/1@db/x", "postgresql://me:1#hush@db/x"])
def test_a_wrong_url_is_refused_without_showing_it(url):
    with pytest.raises(StationError, match="must read postgresql://") as refusal:
        parse_config({"name": "Line 1", "plant": {"database": url}})
    assert "hush" not in str(refusal.value)


def test_a_station_that_forwards_needs_a_name():
    with pytest.raises(StationError, match="name"):
        parse_config({"plant": {"database": "postgresql://db.invalid/plant"}})
