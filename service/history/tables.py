"""The tables as they are today. Each change to them needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, DateTime, Float, ForeignKey, Index, Integer, MetaData, Table, Text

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
    Column("created_at", DateTime, nullable=False),
    Column("arrived_us", BigInteger, nullable=False),  # On the station's clock, which is never set.
    Column("lot", Text),
    Column("order", Text),
    Column("reinspection", Boolean, nullable=False),
    Column("idempotency_key", Text),
    Column("answer", Text, nullable=False),  # The verdict's JSON, exactly as it was told.
    Index("inspections_by_id", "id", unique=True),
    Index("inspections_by_part", "part_id", "arrived_us"),
    Index("inspections_by_verdict", "verdict", "seq"),
    Index("inspections_by_time", "created_at"),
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
    sqlite_with_rowid=False,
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

alarms = Table(
    "alarms",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("raised_at", DateTime, nullable=False),
    Column("cleared_at", DateTime),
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
    Column("confirmed_at", DateTime, nullable=False),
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
    Column("at", DateTime, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("actor", "action", "subject")),
)
