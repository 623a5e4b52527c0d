"""Who is acting, and what each role may do."""

from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["viewer", "member", "approver", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Person:
    name: str
    """Unique among the people of one installation. Decisions are recorded under it."""
    role: Role

    def is_at_least(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)
