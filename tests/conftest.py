import pytest
from hypothesis import settings

import models  # noqa: F401 - switches dependencies' telemetry off before any test imports them

pytest_plugins = ["tests.plant_db.postgres"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.running", "tests.plant", "tests.rig.faulty_line")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail any test that skips, unless it needs a GPU.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector)


def _fail_if_skipped(report, node):
    if report.skipped and node.config.getoption("--no-skips") and not node.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
