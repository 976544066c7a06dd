import pytest
from sqlalchemy import URL, make_url

from service.history.connecting import connect
from service.history.database import migrate


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request, tmp_path):
    """A migrated, empty record."""
    is_sqlite = request.param == "sqlite"
    in_folder = URL.create("sqlite", database=str(tmp_path / "flawline.db"))
    engine = connect(in_folder if is_sqlite else make_url(request.getfixturevalue("postgres_url")))
    migrate(engine)
    yield engine
    engine.dispose()
