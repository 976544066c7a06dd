"""Stations, tallies, reviews, drift baselines and recipe versions. A station tallies old inspections as it starts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
PLACE_DEFECTS = """
    UPDATE defects SET cell = (
        SELECT 32 * min(31, max(0, CAST((y1 + y2) * 32 / (2 * json_extract(seen.value, '$.height')) AS integer)))
                  + min(31, max(0, CAST((x1 + x2) * 32 / (2 * json_extract(seen.value, '$.width')) AS integer)))
        FROM inspections, json_each(inspections.answer, '$.views') AS seen
        WHERE inspections.id = defects.inspection_id AND json_extract(seen.value, '$.name') = defects.view
    )
"""
GUARD_AUDIT = (
    "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
    "AS $$ BEGIN RAISE EXCEPTION 'the audit trail is append-only'; END $$",
    "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_change()",
)


def upgrade() -> None:
    op.add_column("inspections", sa.Column("station", sa.Text, nullable=False, server_default=""))
    op.add_column("defects", sa.Column("cell", sa.Integer))
    op.add_column("alarms", sa.Column("acknowledged_at", sa.DateTime))
    reviewable = sa.text("""verdict <> 'error' AND answer LIKE '%"image":"%'""")
    columns = ["verdict", "created_at", "id"]
    op.create_index("to_review", "inspections", columns, sqlite_where=reviewable, postgresql_where=reviewable)
    _create_tallies("tallies", *_required(sa.Float, "sum_ms", "max_ms"))
    _create_tallies("defect_tallies", *_required(sa.Text, "label", "camera", "view"), sa.Column("cells", sa.Text))
    op.create_table(
        "reviews",
        sa.Column("seq", KEY, primary_key=True),
        sa.Column("inspection_id", sa.Text, nullable=False),
        *_required(sa.Boolean, "defective", "sampled"),
        *_required(sa.Text, "review"),
    )
    op.create_index("reviews_by_inspection", "reviews", ["inspection_id"])
    op.create_table("baselines", sa.Column("recipe", sa.Text, primary_key=True), *_required(sa.Text, "baseline"))
    op.create_table(
        "recipe_versions",
        sa.Column("seq", KEY, primary_key=True),
        *_required(sa.Integer, "number"),
        *_required(sa.Text, "version", "actor"),
        *_required(sa.DateTime, "created_at"),
    )
    op.create_table(
        "stations",
        sa.Column("name", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text) for name in ("last_id", "url")),
        *_required(sa.BigInteger, "waiting"),
        *_required(sa.Text, "state"),
        *_required(sa.DateTime, "seen_at"),
    )
    # Before this revision, only SQLite held records.
    for statement in (PLACE_DEFECTS,) if op.get_bind().dialect.name == "sqlite" else GUARD_AUDIT:
        op.execute(statement)


def _create_tallies(name: str, *own: sa.Column[Any]) -> None:
    op.create_table(
        name,
        *_required(sa.BigInteger, "block", "last_seq"),
        *_required(sa.Integer, "slot", "number"),
        *_required(sa.Text, "station", "recipe", "verdict"),
        *(sa.Column(key, sa.Text) for key in ("lot", "order")),
        *_required(sa.Boolean, "challenge"),
        sa.Column("first_seq", sa.BigInteger),
        *own,
    )
    for column in ("block", "slot"):
        op.create_index(f"{name}_by_{column}", name, [column])


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]
