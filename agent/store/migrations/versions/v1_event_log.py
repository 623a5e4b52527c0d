"""The event log and its indexes."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _conversation_key() -> sa.Column[str]:
    return sa.Column("conversation", sa.String(64), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "conversations",
        sa.Column("id", sa.String(64), primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("owner", "title")),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("head", sa.Text, nullable=False),
        sa.Column("phase", sa.String(16), nullable=False, index=True),
        sa.Column("updated_at", sa.Double, nullable=False, index=True),
        sa.Column("family", sa.String(64), nullable=False, index=True),
        sa.Column("branch", sa.Text, nullable=False),
    )
    op.create_table(
        "events",
        _conversation_key(),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("hash", "body")),
    )
    op.create_table(
        "passages",
        _conversation_key(),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "waiting",
        _conversation_key(),
        sa.Column("call", sa.String(16), primary_key=True),
        sa.Column("since", sa.Double, nullable=False, index=True),
        sa.Column("deadline", sa.Double, index=True),
    )
    op.create_table("shares", _conversation_key(), sa.Column("person", sa.Text, primary_key=True))
    op.create_table(
        "documents",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("kind", "key")),
        sa.Column("body", sa.Text, nullable=False),
    )
