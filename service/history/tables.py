"""The tables as they are today. Each change to them needs a migration."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Index, Integer, MetaData, Table, Text, text

from service.history.dialects import UtcDateTime

OWN = ""
"""The `station` of a station's own inspections, so that renaming it changes nothing."""
IS_REVIEWABLE = text("""verdict <> 'error' AND answer LIKE '%"image":"%'""")
"""A query must say it in these very words, or SQLite leaves the index unused."""

metadata = MetaData()
Key = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows by itself only for INTEGER.

inspections = Table(
    "inspections",
    metadata,
    Column("seq", Key, primary_key=True),
    Column("id", Text, nullable=False),
    Column("part_id", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("recipe", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("arrived_us", BigInteger, nullable=False),  # On the station's clock, which is never set.
    Column("lot", Text),
    Column("order", Text),
    Column("reinspection", Boolean, nullable=False),
    Column("idempotency_key", Text),
    Column("answer", Text, nullable=False),  # The verdict's JSON, exactly as it was told.
    Column("station", Text, nullable=False, server_default=OWN),
    Index("inspections_by_id", "id", unique=True),
    Index("inspections_by_part", "part_id", "arrived_us"),
    Index("inspections_by_verdict", "verdict", "seq"),
    Index("inspections_by_time", "created_at"),
    Index("to_review", "verdict", "created_at", "id", sqlite_where=IS_REVIEWABLE, postgresql_where=IS_REVIEWABLE),
)

defects = Table(
    "defects",
    metadata,
    Column("inspection_id", Text, ForeignKey("inspections.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("label", Text, nullable=False),
    Column("score", Float, nullable=False),
    Column("camera", Text, nullable=False),
    Column("view", Text, nullable=False),
    *(Column(edge, Float, nullable=False) for edge in ("x1", "y1", "x2", "y2")),
    Column("cell", Integer),  # Where its centre lies on the defect map's grid.
    sqlite_with_rowid=False,
)


def _tally_table(name: str, *own: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        Column("block", BigInteger, nullable=False),  # The last `seq` of the inspections that were tallied together.
        Column("slot", Integer, nullable=False),  # Five minutes, counted from 1970.
        *(Column(key, Text, nullable=key in ("lot", "order")) for key in ("station", "recipe", "lot", "order")),
        Column("verdict", Text, nullable=False),
        Column("challenge", Boolean, nullable=False),
        Column("first_seq", BigInteger),  # Null once retention has deleted these inspections.
        Column("last_seq", BigInteger, nullable=False),
        Column("number", Integer, nullable=False),
        *own,
        Index(f"{name}_by_block", "block"),
        Index(f"{name}_by_slot", "slot"),
    )


tallies = _tally_table("tallies", *(Column(name, Float, nullable=False) for name in ("sum_ms", "max_ms")))

defect_tallies = _tally_table(
    "defect_tallies",
    *(Column(name, Text, nullable=False) for name in ("label", "camera", "view")),
    Column("cells", Text),  # Each defect's, with commas between.
)

reviews = Table(  # Only ever added to. An inspection's latest counts.
    "reviews",
    metadata,
    Column("seq", Key, primary_key=True),
    Column("inspection_id", Text, nullable=False),  # No foreign key: to break one would fail a whole group commit.
    *(Column(name, Boolean, nullable=False) for name in ("defective", "sampled")),
    Column("review", Text, nullable=False),
    Index("reviews_by_inspection", "inspection_id"),
)

baselines = Table(  # What drift is measured from.
    "baselines",
    metadata,
    Column("recipe", Text, primary_key=True),
    Column("baseline", Text, nullable=False),
)

under_way = Table(  # The `error` that each open inspection will have got if the station stops now.
    "under_way",
    metadata,
    Column("id", Text, primary_key=True),
    Column("arrived_us", BigInteger, nullable=False),
    Column("idempotency_key", Text),
    Column("answer", Text, nullable=False),
    sqlite_with_rowid=False,
)

recipes = Table(
    "recipes",
    metadata,
    Column("version", Text, primary_key=True),
    Column("definition", Text, nullable=False),
)

recipe_versions = Table(  # Which version stood under which number, from when.
    "recipe_versions",
    metadata,
    Column("seq", Key, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("version", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("actor", Text, nullable=False),
)

stations = Table(  # In a plant's database: the stations that forward to it.
    "stations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_id", Text),
    Column("waiting", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("url", Text),
    Column("seen_at", UtcDateTime, nullable=False),
)

alarms = Table(
    "alarms",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("raised_at", UtcDateTime, nullable=False),
    Column("cleared_at", UtcDateTime),
    Column("acknowledged_at", UtcDateTime),
    Index("alarms_by_time", "raised_at"),
)

memory = Table(  # What a station takes up again after a restart.
    "memory",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

owed_results = Table(  # Results that a PLC has not acknowledged.
    "owed_results",
    metadata,
    Column("inspection_id", Text, primary_key=True),
    Column("link", Text, nullable=False),
    *(Column(name, Integer, nullable=False) for name in ("boot", "acquisition_id", "recipe_number")),
    sqlite_with_rowid=False,
)

ejections = Table(
    "ejections",
    metadata,
    Column("inspection_id", Text, primary_key=True),
    Column("confirmed_at", UtcDateTime, nullable=False),
    sqlite_with_rowid=False,
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Index("tokens_by_hash", "sha256", unique=True),
)

audit = Table(  # Triggers refuse to update or delete its rows.
    "audit",
    metadata,
    Column("seq", Key, primary_key=True),
    Column("at", UtcDateTime, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("actor", "action", "subject")),
)
