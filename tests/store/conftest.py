from tests.support.databases import database_url, env  # noqa: F401
from tests.support.postgres import postgres, postgres_url  # noqa: F401
