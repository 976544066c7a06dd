"""Alembic migrations of the record. A station runs them when it starts."""
