"""Tables for the PLC and MES links, tokens and the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "memory", sa.Column("key", sa.Text, primary_key=True), sa.Column("value", sa.BigInteger, nullable=False)
    )
    op.create_table(
        "owed_results",
        sa.Column("inspection_id", sa.Text, primary_key=True),
        sa.Column("link", sa.Text, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("boot", "acquisition_id", "recipe_number")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ejections",
        sa.Column("inspection_id", sa.Text, primary_key=True),
        sa.Column("confirmed_at", sa.DateTime, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("role", "sha256")),
    )
    op.create_index("tokens_by_hash", "tokens", ["sha256"], unique=True)
    op.create_table(
        "audit",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("at", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("actor", "action", "subject")),
    )
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit "
                "BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END"
            )
