"""The log and its indexes, on SQLite or PostgreSQL."""
