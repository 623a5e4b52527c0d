"""The people who may sign in, and what is shared with whom."""

import hashlib
import re
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass

from agent.core.errors import Forbidden, SaysoError
from agent.core.people import ROLES, Person, Role
from agent.runtime.engine import Engine
from agent.service.caller import Caller

PEOPLE, LINKS = "person", "link"
NAME = re.compile(r"[\w][\w .@+'-]{0,199}")
REVOKED = "Your access has ended. Ask an admin for a new invitation link."

Identify = Callable[[], Person]


@dataclass(frozen=True)
class Team:
    caller: Caller

    def people(self) -> list[Person]:
        self.caller.require("member", "see who is on the team")
        stored = self.caller.engine.documents.all(PEOPLE)
        return [Person(name, entry["role"]) for name, entry in sorted(stored.items())]

    def invite(self, name: str, role: Role) -> str:
        """A new link's secret. Only its hash is kept, and the person's older link stops working."""
        secret = secrets.token_urlsafe(32)
        self._enrol(name, role, _hash(secret))
        return secret

    def admit(self, email: str, role: Role) -> None:
        """Give a role to someone who signs in through the organisation's provider."""
        self._enrol(email.casefold(), role, None)

    def revoke(self, name: str) -> None:
        self.caller.require("admin", "revoke access")
        documents = self.caller.engine.documents
        entry = documents.get(PEOPLE, name)
        if entry is None:
            raise SaysoError(f"Nobody called {name} has access. List people with: sayso people")
        documents.delete(PEOPLE, name)
        documents.delete(LINKS, entry["link"] or "")
        self.caller.engine.signals.notify_all()

    def shared_with(self, conversation: str) -> list[str]:
        self.caller.reader_of(conversation)
        return self.caller.engine.directory.shared_with(conversation)

    def share(self, conversation: str, names: Collection[str]) -> None:
        """Let exactly these people watch the conversation."""
        self.caller.author_of(conversation)
        engine = self.caller.engine
        if engine.directory.header(conversation) is None:
            raise SaysoError("There is nothing to share yet. Send a message first.")
        engine.directory.share(conversation, names)
        engine.signals.notify(conversation)

    def _enrol(self, name: str, role: Role, link: str | None) -> None:
        self.caller.require("admin", "invite people")
        name = " ".join(name.split())
        if not NAME.fullmatch(name) or name == "rule":
            raise SaysoError("Give a name or an email address, of letters, digits and . @ + - _")
        if role not in ROLES:
            raise SaysoError(f"There is no role {role}. Choose from: {', '.join(ROLES)}.")
        documents = self.caller.engine.documents
        if link:
            documents.put(LINKS, link, name)
        documents.put(PEOPLE, name, {"role": role, "link": link})
        self.caller.engine.signals.notify_all()


def invitation_link(site: str, secret: str) -> str:
    """`site` is the address that people open, such as https://sayso.example.com."""
    return f"{site.rstrip('/')}/join#{secret}"


def holder_of(engine: Engine, secret: str) -> Identify:
    link = _hash(secret)
    name = engine.documents.get(LINKS, link)

    def identify() -> Person:
        entry = name and engine.documents.get(PEOPLE, name)
        if not entry or entry["link"] != link:
            raise Forbidden(REVOKED)
        return Person(name, entry["role"])

    return identify


def signed_in_as(engine: Engine, email: str) -> Identify:
    name = email.casefold()

    def identify() -> Person:
        if entry := engine.documents.get(PEOPLE, name):
            return Person(name, entry["role"])
        raise Forbidden(f"{name} has no role here yet. Ask an admin to add you on the Team page.")

    return identify


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
