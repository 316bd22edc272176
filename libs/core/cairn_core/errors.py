"""One class for each public error code. A message says how to recover, and never holds a secret."""

from collections.abc import Collection
from typing import Any, ClassVar


class CairnError(Exception):
    code: ClassVar[str]

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.details = details

    def as_json(self) -> dict[str, Any]:
        return {"error": self.code, "message": self.message, **self.details}

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "CairnError":
        details = dict(fields)
        code = details.pop("error")
        kind = next((kind for kind in CairnError.__subclasses__() if kind.code == code), Internal)
        return kind(**details)


class InvalidArgument(CairnError):
    code = "invalid_argument"


class InvalidDestination(CairnError):
    code = "invalid_destination"


class NotFound(CairnError):
    code = "not_found"


class Forbidden(CairnError):
    code = "forbidden"


class InvalidState(CairnError):
    code = "invalid_state"


class Conflict(CairnError):
    code = "conflict"


class SecretDetected(CairnError):
    code = "secret_detected"


class Unauthenticated(CairnError):
    code = "unauthenticated"


class Unavailable(CairnError):
    code = "unavailable"


class Internal(CairnError):
    code = "internal"


class SetupError(Exception):
    """Something that the operator must put right, said in one sentence."""


def require_one_of(field: str, value: str, allowed: Collection[str]) -> str:
    if value not in allowed:
        raise InvalidArgument(f"`{field}` must be one of: {', '.join(allowed)}.", field=field, allowed=list(allowed))
    return value


def require_at_most(field: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InvalidArgument(f"`{field}` has {size:,} {unit}; the limit is {limit:,}.", field=field, limit=limit)


def no_live_credential() -> Unauthenticated:
    return Unauthenticated(
        "The credential is missing, expired, revoked or suspended. Sign in again, or use a new token."
    )
