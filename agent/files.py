"""Reading the files that people hand to Sayso, and writing its own."""

import os
from pathlib import Path

from agent.core import limits
from agent.core.errors import SaysoError


def decode(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # UTF-8 wins whenever it decodes: guessing by language misreads short files.
    match = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0, preemptive_behaviour=False
    )
    by_encoding = {name: each for each in match for name in each.could_be_from_charset}
    best = by_encoding.get("utf_8") or match.best()
    if best is None:
        raise SaysoError(f"{name} is not a text file. Save it as UTF-8.")
    return str(best).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise SaysoError(f"{path} is larger than {limits.FILE_BYTES // 10**6} MB. Split it.")
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise SaysoError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read. A failed write leaves the old one whole."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise SaysoError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
