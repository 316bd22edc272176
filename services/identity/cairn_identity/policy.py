"""Who may manage what, and what names look like."""

import re
from dataclasses import dataclass
from datetime import timedelta

from cairn_core.errors import Forbidden, InvalidArgument, InvalidDestination
from cairn_core.scopes import MAX_DEPTH, PERSONAL, scope_path, unknown_scope

BROWSER_LIFETIME = timedelta(days=14)
LINK_LIFETIME = timedelta(hours=1)
INVITATION_LIFETIME = timedelta(days=7)
REPEAT_WINDOW = timedelta(minutes=1)  # in which a form that is sent twice gets the same secret again
DEFAULT_TOKEN_LIFETIME = "90d"
MAX_CLIENT_CHARS = 64

_NAME = re.compile(r"\w[\w.@+-]{0,127}")


@dataclass(frozen=True)
class Caller:
    principal_id: int
    org: str
    name: str
    kind: str
    channel: str
    read_only: bool
    coordinator: bool
    home: str
    is_admin: bool


@dataclass(frozen=True)
class Scope:
    """A scope, with what the caller may do in it."""

    id: int
    org_id: int
    path: str
    role: str | None
    is_managed: bool

    @property
    def org(self) -> str:
        return self.path.partition("/")[0]


@dataclass(frozen=True)
class Principal:
    id: int
    org_id: int
    name: str
    kind: str
    team: str
    is_disabled: bool
    is_new: bool  # a user who has never had a sign-in or a token
    is_paused: bool
    email: str


@dataclass(frozen=True)
class TokenTerms:
    client: str = ""
    read_only: bool = False
    held_to: str = ""
    coordinator: bool = False
    expires: str = ""


def principal_name(typed: str) -> str:
    name = typed.strip().lower()
    if not _NAME.fullmatch(name):
        raise InvalidArgument(
            "A name has up to 128 letters, digits and . _ @ + -, and starts with a letter or digit.", field="name"
        )
    return name


def new_scope_path(typed: str) -> str:
    try:
        path = scope_path(typed)
    except InvalidDestination:
        path = ""
    if not path or PERSONAL in path.split("/"):
        raise InvalidArgument(
            f"A scope's path is up to {MAX_DEPTH} parts, such as acme/platform/api. Each has up to 63 letters, "
            "digits and . _ -, starts with a letter or digit, and is not `personal`.",
            field="path",
        )
    return path


def require_browser(caller: Caller | None, *, or_coordinator: bool = False) -> None:
    """Refuses a token. In this module, a caller of None is the operator."""
    if caller is None or caller.channel == "browser" or (or_coordinator and caller.coordinator):
        return
    if or_coordinator:
        raise Forbidden("This needs a coordinator's token, or the portal.", needs="coordinator")
    raise Forbidden("A token cannot do this. Ask a person to do it in the portal.", needs="browser")


def require_admin(caller: Caller | None) -> None:
    require_browser(caller)
    if caller and not caller.is_admin:
        raise Forbidden("Only an admin of the organization can do this.", needs="admin")


def require_managed(caller: Caller | None, scope: Scope | None, path: str) -> Scope:
    if scope is None or (caller and not scope.role and not scope.is_managed):
        raise unknown_scope(path)
    if caller and not scope.is_managed:
        raise Forbidden(f"Only a maintainer of {scope.path} can do this.", needs="maintainer")
    return scope


def require_may_create(caller: Caller | None, existing: list[Scope], path: str) -> None:
    """Checks that the caller may create a scope.

    `existing` lists its ancestors, from the organization down. A refusal names the nearest one that the caller can see,
    never a hidden one.
    """
    if caller:
        known = [scope for scope in existing if scope.role or scope.is_managed]
        require_managed(caller, known[-1] if known else None, path)
        require_managed(caller, existing[-1], path)


def refused_grant(lacking: str, path: str) -> Forbidden:
    """Turns a result of the SQL function `grant_refusal` into an error."""
    reasons = {
        "maintainer": f"Only a maintainer of {path} can do this.",
        "cascade": f"Your own grant does not maintain the scopes below {path}, so you cannot give or raise one that "
        "reaches them. Keep it to this scope, or ask an admin.",
        "direct": f"Your role on {path} comes from a group at the sign-in provider, and a grant to yourself would "
        "outlast it. Ask another maintainer.",
    }
    return Forbidden(reasons[lacking], needs=lacking)


def capped_tokens_warning(agent: str, makers: list[str], path: str, role: str) -> str:
    if not makers:
        return ""
    return (
        f"A token reaches no further than its maker, so those that {', '.join(makers)} made for {agent} "
        f"do not get the role {role} on {path}. Give its maker that role too, or have the operator make the token."
    )


def require_may_touch(caller: Caller | None, *roles: str | None) -> None:
    """A coordinator never makes, changes or removes a maintainer."""
    if "maintainer" in roles:
        require_browser(caller)
