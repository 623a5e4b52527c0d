"""What a model has made of its prompt's fixed start, kept on disk for the next process.

llama.cpp goes on from whatever part of it still matches, so a bookmark is never out of date.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import httpx2

from agent.core.request import new_id

PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Bookmark:
    """It only saves time, so a failure to read or write one is passed over."""

    folder: Path
    weights: Path
    address: str
    key: str

    def restore(self) -> None:
        with suppress(OSError, httpx2.HTTPError):
            self._ask("restore", self._file)

    def save(self) -> None:
        draft = self.folder / f"{self._model}-{new_id()}"
        with suppress(OSError, httpx2.HTTPError):
            try:
                self._ask("save", draft)
                draft.replace(self._file)
            finally:
                for other in set(self.folder.glob(f"{self._model}-*")) - {self._file}:
                    other.unlink()

    @property
    def _model(self) -> str:
        return _short_hash(self.weights.resolve())

    @property
    def _file(self) -> Path:
        """Other weights under the same name, or another llama.cpp, must not take it up."""
        status = self.weights.stat()
        edition = _short_hash((status.st_size, status.st_mtime_ns, version("xllamacpp")))
        return self.folder / f"{self._model}-{edition}"

    def _ask(self, action: str, file: Path) -> None:
        httpx2.post(
            f"{self.address}/slots/0",
            params={"action": action},
            json={"filename": file.name},
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        ).raise_for_status()


def _short_hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]
