"""Reading the files that people hand to Sayso, and writing its own."""

import codecs
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from agent.core import limits
from agent.core.errors import SaysoError


def decode(data: bytes, name: str) -> str:
    """UTF-8, or what Windows editors write. Guessing by language would misread short files."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_utf16 else ("utf-8-sig", "cp1252"):
        with suppress(UnicodeDecodeError):
            if "\0" not in (text := data.decode(encoding)):
                return text.replace("\r\n", "\n").replace("\r", "\n")
    raise SaysoError(f"{name} is not a text file. Save it as UTF-8.")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise SaysoError(f"{path} is larger than {limits.FILE_BYTES // 10**6} MB. Split it.")
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise SaysoError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read. A failed write leaves the old one whole."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_bytes(text.encode())
        else:
            _replace(path.resolve(), text.encode())
    except OSError as error:
        raise SaysoError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _replace(path: Path, data: bytes) -> None:
    with NamedTemporaryFile(dir=path.parent, prefix=".sayso-", delete=False) as draft:
        try:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
            draft.close()
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
