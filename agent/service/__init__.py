"""Commands and queries: the only door for pages, the command line and scripts."""

from agent.service.chat import Chat
from agent.service.session import Sayso

__all__ = ["Chat", "Sayso"]
