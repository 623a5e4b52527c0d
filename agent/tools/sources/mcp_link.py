"""A blocking connection to one MCP server, over the asynchronous SDK."""

import logging
import tempfile
import threading
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import CONNECTION_CLOSED, REQUEST_TIMEOUT

from agent.tools.sources.mcp_config import ServerEntry
from agent.tools.tool import Invocation, OutcomeUnknown, ToolError

CONNECT_SECONDS = 60  # the first `uvx` or `npx` run downloads the server
MOST_PAGES = 1000

# Its failures reach the person as messages; its own log would print tracebacks and URLs.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Link:
    def __init__(self, entry: ServerEntry) -> None:
        self._entry = entry
        self._lock = threading.Lock()
        with ExitStack() as stack:
            self._errors = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            self._portal = stack.enter_context(start_blocking_portal())
            self._resources = stack.pop_all()
        self._client: Client | None = None
        self._holder: Future[None] | None = None
        self._refusal = ""

    def list_tools(self) -> list[Any]:
        """Connects, or connects again, as needed."""
        with self._lock:
            if self._client:
                with suppress(Exception):
                    return self._portal.call(_all_pages, self._client)
            try:
                self._disconnect()
                self._client = self._connect()
                return self._portal.call(_all_pages, self._client)
            except Exception as error:
                raise ToolError(self._explain(error)) from None

    def call(self, name: str, invocation: Invocation) -> Any:
        if (client := self._client) is None or invocation.cancelled.is_set():
            raise ToolError(f"Nothing was sent to {self._entry.name}: the call was interrupted.")
        sent = self._portal.start_task_soon(client.call_tool, name, invocation.arguments)
        while not (wait([sent], timeout=0.05).done or sent.done()):
            if invocation.cancelled.is_set():
                sent.cancel()
                raise OutcomeUnknown("The server was asked to cancel the call.")
        try:
            return sent.result()
        except MCPError as error:
            if error.code not in (CONNECTION_CLOSED, REQUEST_TIMEOUT):
                raise ToolError(f"{self._entry.name} answered with an error: {error}") from None
            raise OutcomeUnknown(f"{self._entry.name} went away during the call.") from None
        except (Exception, CancelledError) as error:
            raise OutcomeUnknown(f"The server's answer could not be read: {error}") from None

    def close(self) -> None:
        """Returns once the server's process has gone."""
        with suppress(RuntimeError):  # closed already
            self._portal.call(self._portal.stop, True)
        self._client = None
        self._resources.close()

    def _connect(self) -> Client:
        self._refusal = ""
        ready: Future[Client] = Future()
        self._holder = holder = self._portal.start_task_soon(self._hold, ready)
        either: list[Future[Any]] = [ready, holder]
        wait(either, timeout=CONNECT_SECONDS, return_when="FIRST_COMPLETED")
        if not ready.done():
            holder.cancel()
            raise (not holder.cancelled() and holder.exception()) or TimeoutError(
                "it did not answer"
            )
        return ready.result()

    def _disconnect(self) -> None:
        self._client = None
        if self._holder:
            self._holder.cancel()

    async def _hold(self, ready: Future[Client]) -> None:
        """The SDK wants one task to both open and close a connection."""
        async with self._open() as client:
            ready.set_result(client)
            await anyio.sleep_forever()

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Client]:
        entry = self._entry
        async with AsyncExitStack() as stack:
            if entry.command:
                program = StdioServerParameters(
                    command=_at_home(entry.command),
                    args=entry.args,
                    env=entry.env,
                    cwd=entry.cwd and _at_home(entry.cwd),
                )
                transport = stdio_client(program, errlog=self._errors)
            elif entry.type == "sse":
                transport = sse_client(entry.url, headers=entry.headers)
            else:
                http = httpx2.AsyncClient(
                    headers=entry.headers,
                    timeout=httpx2.Timeout(30, read=None),
                    event_hooks={"response": [self._note_refusal]},
                )
                await stack.enter_async_context(http)
                transport = streamable_http_client(entry.url, http_client=http)
            yield await stack.enter_async_context(Client(transport, cache=None))

    async def _note_refusal(self, response: httpx2.Response) -> None:
        """The SDK's error leaves out the status, which is what a person needs."""
        if response.request.method == "POST":
            status = response.status_code
            advice = (
                'its "headers"' if status in (401, 403) else 'its "url", and that it is running'
            )
            self._refusal = f"it answered HTTP {status}. Check {advice}" if status >= 300 else ""

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._errors.closed:
            return f"The connection to {self._entry.name} was closed. Try again."
        if isinstance(error, FileNotFoundError):
            missing = error.filename or self._entry.command
            return f"{missing} was not found. Install it, or mend the path in the MCP file."
        self._errors.seek(0)
        last_words = self._errors.read().strip().rpartition("\n")[2][:300]
        cause = self._refusal or str(error).rstrip(".") or type(error).__name__
        said = f" Its last words: {last_words}" if last_words else ""
        return f"Could not connect to {self._entry.name}: {cause}.{said}"


def _at_home(path: str) -> str:
    return str(Path(path).expanduser()) if path.startswith("~/") else path


async def _all_pages(client: Client) -> list[Any]:
    tools: list[Any] = []
    cursor = None
    with anyio.fail_after(CONNECT_SECONDS):
        for _ in range(MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                return tools
    raise ToolError(f"its list of tools has more than {MOST_PAGES} pages")
