"""Keeping secrets out of the log, the screen and the model."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from agent.core.jsontext import storable

MASK = "[redacted]"
SHORTEST_SECRET = 8  # shorter values are placeholders such as "none", and would mask prose
SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
SECRET_SHAPES = re.compile(
    r"([?&](?:api[_-]?key|key|access_token|token|secret|password|appid)=)[^&\s\"'\\)]+"
    r"|(://[^/\s:@\"]{0,200}:)[^/\s@\"]{1,200}(?=@)"
    r"|(\bBearer )[\w.~+/=-]{16,}"
    r"|\bsk-(?=[\w-]{0,40}\d)[\w-]{20,}",
    re.IGNORECASE,
)


class Redactor:
    def __init__(self, secrets: Iterable[str] = (), shortest: int = SHORTEST_SECRET) -> None:
        self._shortest = shortest
        self._secrets: set[str] = set()
        self.add(*secrets)

    def add(self, *secrets: str) -> None:
        self._secrets |= {
            form
            for secret in secrets
            if len(secret) >= self._shortest
            for form in (secret, quote(storable(secret), safe=""), json.dumps(secret)[1:-1])
        }

    def known(self, text: str) -> str:
        """Mask the secrets that we hold. Anything else that a person or model wrote stays."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return storable(text)

    def __call__(self, text: str) -> str:
        """Also mask whatever has the shape of a credential. For errors."""
        return SECRET_SHAPES.sub(
            lambda found: (found[1] or found[2] or found[3] or "") + MASK, self.known(text)
        )

    def within(self, value: Any) -> Any:
        """Mask the known secrets in every string of a JSON value."""
        if isinstance(value, str):
            return self.known(value)
        if isinstance(value, dict):
            return {self.within(key): self.within(child) for key, child in value.items()}
        if isinstance(value, list | tuple):
            return [self.within(child) for child in value]
        return value

    def also(self, values: Iterable[str]) -> "Redactor":
        """A copy that masks these values too, however short they are."""
        wider = Redactor(filter(None, map(str.strip, values)), shortest=1)
        wider._secrets |= self._secrets
        return wider
