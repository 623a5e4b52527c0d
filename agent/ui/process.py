"""The one Sayso that this server runs."""

import gc
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agent.core.errors import SaysoError

if TYPE_CHECKING:
    from agent.service import Sayso

COLLECT_AFTER_OBJECTS = 50_000
SWITCH_SECONDS = 0.001
_lock = threading.Lock()
_opened: "list[Sayso]" = []


def operator() -> "Sayso":
    """Opened on first use. If that fails, the next page load tries again."""
    with _lock:
        if not _opened:
            from agent.service import Sayso

            _opened.append(Sayso.open(serving=True))
        return _opened[0]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # Imports make many objects and no garbage, so the collector would only slow them.
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    # A request waits this long for the interpreter, at each step, behind a thread that computes.
    sys.setswitchinterval(SWITCH_SECONDS)
    # In a thread, so that the browser fetches the page while the engine loads.
    threading.Thread(target=_start, daemon=True, name="start").start()
    yield
    for sayso in _opened:
        sayso.close()


def _start() -> None:
    from agent.ui.signin import announce

    try:
        announce(operator())
    except SaysoError as error:
        print(f"Sayso cannot start: {error}", flush=True)
