import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn

EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def serving(app, port=0):
    """Serve an ASGI app on loopback. Connections queue until it is ready."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1, ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)
