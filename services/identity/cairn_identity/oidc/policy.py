"""What the provider's claims say about a person, and what follows from the settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from cairn_core.errors import InvalidArgument, Unauthenticated
from cairn_core.text.validation import UNSTORABLE, email_address
from cairn_identity.settings import GroupGrant, OidcSettings

_MAX_SUBJECT_CHARS = 255


@dataclass(frozen=True)
class Person:
    issuer: str
    subject: str
    verified_email: str  # empty unless the provider vouches for it
    username: str
    groups: frozenset[str]


def _text(value: Any) -> str:
    return value if isinstance(value, str) and not UNSTORABLE.search(value) else ""


def _verified_email(claims: Mapping[str, Any], settings: OidcSettings) -> str:
    email = _text(claims.get("email"))
    # Lower-casing maps some other letters to ASCII ones, which would let one address pose as another.
    if claims.get(settings.oidc_email_verified_claim) not in (True, "true") or not email.isascii():
        return ""
    try:
        return email_address(email)
    except InvalidArgument:
        return ""


def person_of(claims: Mapping[str, Any], settings: OidcSettings) -> Person:
    subject = _text(claims.get("sub"))
    if not 0 < len(subject) <= _MAX_SUBJECT_CHARS:
        raise Unauthenticated("The provider did not say who you are.")
    groups = claims.get(settings.oidc_groups_claim)
    return Person(
        settings.oidc_issuer,
        subject,
        _verified_email(claims, settings),
        _text(claims.get("preferred_username")),
        frozenset(map(_text, groups if isinstance(groups, list) else [groups])) - {""},
    )


def has_required_group(person: Person, settings: OidcSettings) -> bool:
    return not settings.oidc_required_groups or not person.groups.isdisjoint(settings.oidc_required_groups)


def may_join(person: Person, settings: OidcSettings) -> bool:
    domains = {domain.lower().removeprefix("@") for domain in settings.oidc_join_domains} - {""}
    return "*" in domains or person.verified_email.partition("@")[2] in domains


def names_for(person: Person) -> tuple[str, str]:
    """A name for a new user, and one to take if that is in use."""
    wanted = (person.verified_email or person.username).partition("@")[0].lower()
    name = re.sub(r"[^a-z0-9_.+-]+", "-", wanted).strip(".+-")[:64] or "user"
    return name, f"{name}-{sha256(f'{person.issuer} {person.subject}'.encode()).hexdigest()[:8]}"


def mapped_grants(person: Person, settings: OidcSettings) -> list[tuple[str, GroupGrant]]:
    """Returns the grants that the person's groups give, each with its group."""
    return [(group, grant) for group in sorted(person.groups) for grant in settings.oidc_group_grants.get(group, [])]
