"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "inspections",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("id", "part_id", "verdict", "recipe")),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("arrived_us", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("lot", "order")),
        sa.Column("reinspection", sa.Boolean, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("answer", sa.Text, nullable=False),
    )
    op.create_index("inspections_by_id", "inspections", ["id"], unique=True)
    op.create_index("inspections_by_part", "inspections", ["part_id", "arrived_us"])
    op.create_index("inspections_by_verdict", "inspections", ["verdict", "seq"])
    op.create_index("inspections_by_time", "inspections", ["created_at"])
    op.create_table(
        "defects",
        sa.Column("inspection_id", sa.Text, sa.ForeignKey("inspections.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("label", "camera", "view")),
        *(sa.Column(name, sa.Float, nullable=False) for name in ("score", "x1", "y1", "x2", "y2")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "under_way",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("arrived_us", sa.BigInteger, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("answer", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "recipes", sa.Column("version", sa.Text, primary_key=True), sa.Column("definition", sa.Text, nullable=False)
    )
    op.create_table(
        "alarms",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "message")),
        sa.Column("raised_at", sa.DateTime, nullable=False),
        sa.Column("cleared_at", sa.DateTime),
    )
    op.create_index("alarms_by_time", "alarms", ["raised_at"])
