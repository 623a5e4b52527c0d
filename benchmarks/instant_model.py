"""A loopback model that takes no time: it proposes `multiply`, and answers once it has a result."""

import itertools
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.provider import Reply, call, calls, stream_of

ANSWER = "The product is 3000."
ROLE = re.compile(rb'"role": ?"(\w+)"')
_ids = itertools.count()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        # Parsing a long history is a real model's work, so only the last role is read.
        request = self.rfile.read(int(self.headers["Content-Length"]))
        role = ROLE.match(request, request.rfind(b'"role":'))
        proposal = calls(call("multiply", id=f"call_{next(_ids)}", a=3, b=1000))
        body = b"".join(stream_of(Reply(ANSWER) if role and role[1] == b"tool" else proposal))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
