"""Imported once by the fork server, so that a process made to be killed starts in a moment."""

import gc
import ssl
from functools import cache

import alembic.command  # noqa: F401
import httpx2

import tests.support.faults  # noqa: F401
from agent.core.log import read_event
from agent.models.hosted import HostedModel
from agent.models.providers import PROVIDERS
from agent.tools import adapter
from agent.tools.registry import Loaded
from agent.tools.sources import BuiltIn

# These processes speak plain HTTP, and would each spend longest on reading the root certificates.
ssl.create_default_context = cache(ssl.create_default_context)
httpx2.Client().close()
HostedModel(PROVIDERS["custom"], "http://127.0.0.1:9/v1", "", "warm", 1)
# Nor do they call a built-in tool, or need their own tools' schemas checked at each start.
BuiltIn.load = lambda self: Loaded()
adapter.check_schema = lambda schema: None
read_event('{"type": "imported"}')
gc.freeze()
