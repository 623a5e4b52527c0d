"""A small service to put behind the gate. Its tickets last until it stops.

export SAYSO_API_HELPDESK_KEY=choose-a-long-key
uvicorn examples.openapi.helpdesk:app --port 8001 &
SAYSO_OPENAPI=helpdesk=http://127.0.0.1:8001/openapi.json sayso
"""

import os
import secrets
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, Field


def check_key(key: Annotated[str, Depends(APIKeyHeader(name="X-API-Key"))]) -> None:
    if not secrets.compare_digest(key, os.environ["SAYSO_API_HELPDESK_KEY"]):
        raise HTTPException(401, "That key is wrong.")


app = FastAPI(
    title="Helpdesk",
    dependencies=[Depends(check_key)],
    generate_unique_id_function=lambda route: route.name,  # the operationId names the tool
)


class NewTicket(BaseModel):
    title: str = Field(min_length=1, description="What is wrong, in a line.")
    priority: int = Field(3, ge=1, le=5, description="1 is the most urgent.")


class Ticket(NewTicket):
    id: int
    status: Literal["open", "closed"] = "open"


tickets: dict[int, Ticket] = {}


@app.get("/tickets")
def list_tickets(status: Literal["open", "closed"] = "open") -> list[Ticket]:
    """List the helpdesk's tickets."""
    return [ticket for ticket in tickets.values() if ticket.status == status]


@app.post("/tickets", status_code=201)
def open_ticket(ticket: NewTicket) -> Ticket:
    """Report a problem to the helpdesk."""
    opened = Ticket(id=len(tickets) + 1, **ticket.model_dump())
    tickets[opened.id] = opened
    return opened


@app.post("/tickets/{ticket_id}/close")
def close_ticket(ticket_id: int) -> Ticket:
    """Mark a ticket as dealt with."""
    if ticket_id not in tickets:
        raise HTTPException(404, "There is no such ticket.")
    tickets[ticket_id].status = "closed"
    return tickets[ticket_id]
