"""Moving a history from one database to another."""

from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from agent.store.database import Database, StoreError
from agent.store.schema import conversations, documents, metadata

ROWS_AT_A_TIME = 5000


def copy_history(source: Database, home: Path, url: str) -> int:
    """All or nothing. The source is left as it is."""
    count = sa.select(sa.func.count()).select_from(conversations)
    with closing(Database(home, url)) as target, source.reading() as old, target.writing() as new:
        if new.scalar(count):
            raise StoreError(
                f"{target.name} holds conversations already. Copy into an empty database."
            )
        old.exec_driver_sql("BEGIN")  # one snapshot across the tables
        for table in metadata.sorted_tables:
            for rows in old.execute(table.select()).mappings().partitions(ROWS_AT_A_TIME):
                if table is documents:
                    keys = [(row["kind"], row["key"]) for row in rows]
                    new.execute(
                        table.delete().where(sa.tuple_(table.c.kind, table.c.key).in_(keys))
                    )
                new.execute(table.insert(), [dict(row) for row in rows])
        return int(new.scalar(count) or 0)
