"""A sample shop's database: one tool that reads it, and one that changes it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from langchain_core.tools import ArgsSchema, BaseTool, tool
from pydantic import BaseModel, Field

from agent.core.jsontext import Json
from agent.core.values import Change, Preview
from agent.tools.builtin.arithmetic import exact
from agent.tools.tool import ToolError


@dataclass(frozen=True)
class SampleDatabase:
    """Delete the file to start again."""

    path: Path

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with FileLock(f"{self.path}.lock", mode=0o600):
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path)) as connection, connection:
                connection.row_factory = sqlite3.Row
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    script = Path(__file__).with_name("sample.sql").read_text("utf-8")
                    connection.executescript(f"BEGIN; {script} COMMIT;")
                yield connection


class UserQuery(BaseModel):
    user: str = Field(min_length=1, description="A customer's name, email address or id.")


class QueryUserDb(BaseTool):
    name: str = "query_user_db"
    description: str = "Look up a customer and their orders in the shop's database."
    args_schema: ArgsSchema | None = UserQuery
    database: SampleDatabase

    def _run(self, user: str) -> list[Json] | str:
        with self.database.transaction() as connection:
            people = connection.execute(
                "SELECT * FROM users WHERE CAST(id AS TEXT) = :user OR lower(email) = :user "
                "OR instr(lower(name), :user)",
                {"user": user.strip().lower() or None},
            ).fetchall()
            found = [_customer(connection, person) for person in people]
        return found or f"No customer matches “{user}”."


def refund_tool(database: SampleDatabase) -> BaseTool:
    @tool
    def refund_order(
        order_id: Annotated[int, Field(ge=0, le=10**12, description="The order's number.")],
        amount: Annotated[float, Field(gt=0, le=1e9, description="Dollars to pay back.")],
    ) -> str:
        """Refund money on an order. This changes the shop's database."""
        with database.transaction() as connection:
            order, cents = _refundable(connection, order_id, amount)
            connection.execute(
                "UPDATE orders SET refunded = refunded + ? WHERE id = ?", (cents, order_id)
            )
            connection.execute(
                "INSERT INTO refunds (order_id, amount) VALUES (?, ?)", (order_id, cents)
            )
        return f"Refunded {_dollars(cents)} to {order['name']} on order {order_id}."

    def preview(arguments: Json) -> Preview:
        with database.transaction() as connection:
            order, cents = _refundable(connection, arguments["order_id"], arguments["amount"])
        refunded, kept = order["refunded"], order["paid"] - order["refunded"]
        return Preview(
            title=f"Order {order['id']}: {order['item']}, {order['name']}",
            changes=(
                Change(
                    label="Refunded", before=_dollars(refunded), after=_dollars(refunded + cents)
                ),
                Change(label="Shop keeps", before=_dollars(kept), after=_dollars(kept - cents)),
            ),
        )

    refund_order.metadata = {"preview": preview}
    return refund_order


def _refundable(
    connection: sqlite3.Connection, order_id: int, amount: float
) -> tuple[sqlite3.Row, int]:
    order = connection.execute(
        "SELECT orders.*, name FROM orders JOIN users ON users.id = user_id WHERE orders.id = ?",
        (order_id,),
    ).fetchone()
    if order is None:
        raise ToolError(f"There is no order {order_id}. Look up the customer to find their orders.")
    cents, left = exact(amount) * 100, order["paid"] - order["refunded"]
    if cents != int(cents):
        raise ToolError("The amount must be a whole number of cents.")
    if cents > left:
        raise ToolError(f"Only {_dollars(left)} of order {order_id} is left to refund.")
    return order, int(cents)


def _customer(connection: sqlite3.Connection, person: sqlite3.Row) -> Json:
    orders = connection.execute("SELECT * FROM orders WHERE user_id = ?", (person["id"],))
    return {
        **{key: value for key, value in dict(person).items() if value is not None},
        "orders": [
            {"order_id": row["id"], "item": row["item"]}
            | {key: _dollars(row[key]) for key in ("paid", "refunded")}
            for row in orders
        ],
    }


def _dollars(cents: int) -> str:
    return f"${cents / 100:,.2f}"
