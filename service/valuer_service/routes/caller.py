"""`/caller`: who the service takes a request's sender for."""

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field

from valuer.store.keys import Role
from valuer_service.protocol.auth import caller_of
from valuer_service.state import AppState


class CallerDescription(BaseModel):
    name: str | None = Field(description="The key's name, as the log has it. Null without a key.")
    role: Role | None = Field(description="Null for one who may value, but not read the log.")


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add `/caller`."""

    @app.get("/caller", tags=["Service"])
    async def show_caller(request: Request) -> CallerDescription:
        """The name and the role of the key that was sent."""
        return CallerDescription(**caller_of(request, state.keyring)._asdict())
