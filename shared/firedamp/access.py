"""Who may do what, and where."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from firedamp.translation import N_

Scope = Literal["read", "write", "operate", "engineer", "administer"]
Role = Literal["viewer", "dispatcher", "engineer", "administrator"]
Via = Literal["session", "token", "command"]

ALL_SITES = "*"
ADMIN = "admin"

SCOPE_OF_ROLE: dict[Role, Scope] = {
    "viewer": "read",
    "dispatcher": "operate",
    "engineer": "engineer",
    "administrator": "administer",
}
SCOPE_WORDS: dict[Scope, str] = {
    "read": N_("read"),
    "write": N_("write"),
    "operate": N_("operate"),
    "engineer": N_("engineer"),
    "administer": N_("administer"),
}
_INCLUDES: dict[Scope, set[Scope]] = {
    "read": {"read"},
    "write": {"write"},
    "operate": {"read", "operate"},
    "engineer": {"read", "operate", "engineer"},
    "administer": {"read", "write", "operate", "engineer", "administer"},
}


@dataclass(frozen=True)
class Caller:
    """A signed-in user, the holder of a token, or whoever runs a command on the database."""

    name: str
    via: Via
    scopes: Mapping[str, Iterable[Scope]] = field(default_factory=dict)  # by site, or for ALL_SITES
    csrf_token: str | None = field(default=None, repr=False)
    language: str | None = None  # that a user has chosen for the console

    def may(self, scope: Scope, site: str) -> bool:
        return any(scope in _INCLUDES[held] for place in (site, ALL_SITES) for held in self.scopes.get(place, ()))
