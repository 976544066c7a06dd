"""Who may use the station. Only a token's hash is stored; it is random enough to need no slow one."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import Engine, bindparam, select
from sqlalchemy.exc import IntegrityError

from service.errors import StationError
from service.history.notes import audit_entry
from service.history.tables import tokens
from service.roles import Role

_BY_HASH = select(tokens.c.name, tokens.c.role).where(tokens.c.sha256 == bindparam("sha256"))


class User(NamedTuple):
    name: str
    role: Role


class Tokens:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def user(self, token: str) -> User | None:
        with self._engine.connect() as connection:
            row = connection.execute(_BY_HASH, {"sha256": _hash(token)}).first()
        return User(*row) if row else None

    def users(self) -> list[User]:
        with self._engine.connect() as connection:
            return [User(*row) for row in connection.execute(select(tokens.c.name, tokens.c.role).order_by("name"))]

    def create(self, user: User, actor: str) -> str:
        token = f"flw_{secrets.token_hex(20)}"
        try:
            with self._engine.begin() as connection:
                connection.execute(tokens.insert().values(**user._asdict(), sha256=_hash(token)))
                connection.execute(*audit_entry(actor, "token created", f"{user.name} ({user.role})"))
        except IntegrityError:
            raise StationError(f"{user.name} has a token already; revoke it first, or choose another name") from None
        return token

    def revoke(self, name: str, actor: str) -> None:
        with self._engine.begin() as connection:
            if not connection.execute(tokens.delete().where(tokens.c.name == name)).rowcount:
                raise StationError(f"{name} has no token; `flawline token list` shows who has")
            connection.execute(*audit_entry(actor, "token revoked", name))


def _hash(token: str) -> str:
    return hashlib.sha256(token.strip().encode()).hexdigest()
