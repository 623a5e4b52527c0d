import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from agent.core.errors import SaysoError
from agent.models.local.weights import Weights

CONTENT = bytes(range(256)) * 4096
CHUNK = len(CONTENT) // 8


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(send=False)

    def do_GET(self):
        self.answer(send=True)

    def answer(self, send):
        content = self.server.files.get(self.path.rpartition("/resolve/main/")[2])
        if content is None:
            return self.send_error(404)
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        if send:
            self.server.starts.append(start)
            self.wfile.write(self.server.in_transit(content[start:]))
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A loopback model hub."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.files, server.starts, server.in_transit = {"m.gguf": CONTENT}, [], bytes
        server.handle_error = lambda *_: None
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", CHUNK)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def quietly(activity, progress):
    pass


def test_an_interrupted_download_goes_on_where_it_stopped(hub, tmp_path):
    def interrupt(activity, progress):
        if progress and progress >= 0.25:
            raise KeyboardInterrupt

    weights = Weights("owner/repo/m.gguf", tmp_path / "models")
    with pytest.raises(KeyboardInterrupt):
        weights.fetch(interrupt)
    assert not weights.path.exists()

    assert weights.fetch(quietly).read_bytes() == CONTENT
    assert hub.starts[0] == 0 and hub.starts[1] >= len(CONTENT) // 4
    weights.fetch(quietly)
    assert len(hub.starts) == 2 and not list(weights.folder.glob("*.download"))


def test_a_damaged_download_is_never_used(hub, tmp_path):
    weights, hub.in_transit = Weights("owner/repo/m.gguf", tmp_path), lambda data: data[::-1]
    with pytest.raises(SaysoError, match="arrived damaged"):
        weights.fetch(quietly)
    hub.in_transit = bytes
    assert weights.fetch(quietly).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("owner/repo/absent.gguf", "Could not get owner/repo/absent.gguf"),
        ("owner/other-family", "Only SmolLM2 checkpoints"),
        ("./absent.gguf", "There is no model at"),
        ("nonsense", "There is no model at"),
    ],
)
def test_a_wrong_name_is_explained(hub, tmp_path, source, said):
    hub.files["config.json"] = b'{"model_type": "bert"}'
    with pytest.raises(SaysoError, match=said):
        Weights(source, tmp_path).fetch(quietly)


def test_a_file_that_is_no_model_fails_the_turn_with_a_reason(open_sayso, tmp_path):
    (tmp_path / "notes.gguf").write_text("Not a model.")
    chat = open_sayso(SAYSO_MODEL=f"local:{tmp_path / 'notes.gguf'}").chat()
    chat.send("Hello")
    assert "notes.gguf could not be loaded" in chat.wait(200).turn.failure.message
