"""Holds each request against the roles. Where tokens are required, a route without a rule is open to nobody."""

from fastapi import HTTPException, WebSocketException
from fastapi.requests import HTTPConnection

from service.history.tokens import Tokens, User
from service.roles import ENGINEER, OPERATE, READ, TRIGGER, Role

COOKIE = "flawline"
LOCAL_USER = User("local user", "engineer")
"""Anyone on this machine, where no token is required."""
PUBLIC = None

RULES: dict[str, frozenset[Role] | None] = {
    "GET /": PUBLIC,
    "GET /healthz": PUBLIC,
    "GET /readyz": PUBLIC,
    "POST /login": PUBLIC,
    "POST /logout": PUBLIC,
    "GET /metrics": READ,
    "GET /api/v1/session": READ,
    "WS /api/v1/live": READ,
    "GET /api/v1/parts/{part_id:path}/verdict": READ,
    "GET /api/v1/inspections": READ,
    "GET /api/v1/inspections/{id}": READ,
    "GET /api/v1/inspections/{id}/images/{view}": READ,
    "GET /api/v1/inspections/{id}/previews/{view}": READ,
    "GET /api/v1/inspections/{id}/ejection": READ,
    "GET /api/v1/feed": READ,
    "GET /api/v1/lines": READ,
    "GET /api/v1/filters": READ,
    "GET /api/v1/exports/inspections.csv": READ,
    "GET /api/v1/exports/inspections.jsonl": READ,
    "GET /api/v1/charts/yield": READ,
    "GET /api/v1/charts/p-chart": READ,
    "GET /api/v1/charts/pareto": READ,
    "GET /api/v1/charts/defect-map": READ,
    "GET /api/v1/shift": READ,
    "GET /api/v1/drift": READ,
    "GET /api/v1/review/queue": READ,
    "GET /api/v1/review/estimates": READ,
    "GET /api/v1/inspections/{id}/reviews": READ,
    "GET /api/v1/alarms": READ,
    "GET /api/v1/recipes": READ,
    "GET /api/v1/recipe-versions": READ,
    "GET /api/v1/shadow": READ,
    "POST /api/v1/inspections": TRIGGER,
    "POST /api/v1/triggers": TRIGGER,
    "POST /api/v1/announcements": TRIGGER,
    "PUT /api/v1/inspections/{id}/ejection": TRIGGER,
    "PUT /api/v1/alarms/acknowledgement": OPERATE,
    "PUT /api/v1/recipes/active": OPERATE,
    "GET /api/v1/audit": ENGINEER,
    "PUT /api/v1/inspections/{id}/review": ENGINEER,
    "PUT /api/v1/drift/baseline": ENGINEER,
    "GET /api/v1/exports/dataset.zip": ENGINEER,
    "POST /api/v1/recipe-versions": ENGINEER,
    "POST /api/v1/trials": ENGINEER,
    "PUT /api/v1/shadow": ENGINEER,
}


def user_of(connection: HTTPConnection) -> User | None:
    tokens: Tokens | None = connection.app.state.tokens
    if tokens is None:
        return LOCAL_USER
    scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
    token = bearer if scheme.lower() == "bearer" else connection.cookies.get(COOKIE)
    return tokens.user(token) if token else None


def actor_of(connection: HTTPConnection) -> str:
    return (user_of(connection) or LOCAL_USER).name


async def authorize(connection: HTTPConnection) -> None:
    path = connection.scope["route"].path
    roles = RULES.get(f"{connection.scope.get('method', 'WS')} {path}", frozenset())
    if roles is PUBLIC or ((user := user_of(connection)) and user.role in roles):
        return
    if connection.scope["type"] == "websocket":
        raise WebSocketException(1008)
    if user is None:
        raise HTTPException(401, "send a token as `Authorization: Bearer`", {"WWW-Authenticate": "Bearer"})
    raise HTTPException(403, f"the role {user.role} may not do this")
