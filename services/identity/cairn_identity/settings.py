"""The identity service's settings."""

import json
import ssl
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import httpx2
from authlib.common.security import is_secure_transport
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    IPvAnyNetwork,
    SecretStr,
    model_validator,
)
from pydantic_settings import NoDecode

from cairn_core.errors import CairnError, SetupError
from cairn_core.scopes import scope_path
from cairn_core.times import parse_duration
from cairn_runtime.settings import CacheSettings, DatabaseSettings, Limits, PublicUrls


def _duration(typed: Any) -> Any:
    try:
        return parse_duration("it", typed) if isinstance(typed, str) else typed
    except CairnError:
        raise ValueError("it must be a length of time, such as 30s, 12h or 7d") from None


def _path(typed: str) -> str:
    try:
        return scope_path(typed)
    except CairnError:
        raise ValueError(f"{typed!r} is not a scope's path") from None


def _items(typed: Any) -> Any:
    return [item.strip() for item in typed.split(",") if item.strip()] if isinstance(typed, str) else typed


def _json(typed: Any) -> Any:
    try:
        return json.loads(typed) if isinstance(typed, str) else typed
    except ValueError as failure:
        raise ValueError(f"it must be JSON ({failure})") from None


Duration = Annotated[timedelta, BeforeValidator(_duration)]
ScopePath = Annotated[str, AfterValidator(_path)]
Names = Annotated[list[str], NoDecode, BeforeValidator(_items)]


class OAuthSettings(PublicUrls):
    oauth_access_lifetime: Duration = timedelta(hours=1)  # how long an OAuth access token lasts
    # How long an OAuth refresh token lasts. Each refresh gives a new pair of tokens.
    oauth_refresh_lifetime: Duration = timedelta(days=30)
    # How long a used refresh token still works, for clients that refresh twice at once.
    oauth_refresh_grace: Duration = timedelta(seconds=60)
    # Accept a public https URL as a client's id, and fetch its metadata. The client must need no secret or key.
    oauth_client_documents: bool = False
    # Private ranges that client documents may come from.
    oauth_client_document_networks: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_items)] = Field([])
    oauth_ca_file: FilePath | None = None  # a private certificate authority, for fetching client documents

    @property
    def resource(self) -> str:
        return f"{self.public_url}/mcp"


class GroupGrant(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    scope: ScopePath
    role: Literal["reader", "writer", "maintainer"]
    cascade: bool = False


class OidcSettings(PublicUrls):
    oidc_issuer: str = ""  # the sign-in provider's issuer URL
    oidc_client_id: str = ""  # the id of Cairn's application at the provider
    oidc_client_secret: SecretStr = SecretStr("")  # the secret of that application
    oidc_client_auth: Literal["client_secret_basic", "client_secret_post"] = "client_secret_basic"
    oidc_org: ScopePath = ""  # the organization that the provider's people belong to
    oidc_name: str = "single sign-on"  # the label of the sign-in button
    oidc_scopes: str = "openid email profile"  # the OpenID scopes to ask for, separated by spaces
    oidc_groups_claim: str = "groups"  # the claim that lists a person's groups, in the ID token or in UserInfo
    oidc_email_verified_claim: str = "email_verified"  # the claim that says that an address is verified
    # Verified addresses in these domains get an account at their first sign-in. `*` admits all.
    oidc_join_domains: Names = Field([])
    oidc_required_groups: Names = Field([])  # if set, a person must be in one of them
    # The grants that each group gives, as JSON.
    oidc_group_grants: Annotated[dict[str, list[GroupGrant]], NoDecode, BeforeValidator(_json)] = Field({})
    # How long a sign-in lasts. Clients' refreshes and groups' grants last this long after the provider's last answer.
    oidc_lifetime: Duration = timedelta(days=7)
    oidc_offline_access: bool = True  # Ask for a refresh token. Turn it off if the provider then refuses sign-ins.
    oidc_recheck_every: Duration = timedelta(minutes=15)  # how often the provider is asked about each user
    # A user who has no refresh token is paused after this long without a sign-in.
    oidc_pause_after: Duration = timedelta(days=30)
    oidc_ca_file: FilePath | None = None  # a private certificate authority, for reaching the provider

    @model_validator(mode="after")
    def _require_whole_provider(self) -> Self:
        if not (self.oidc_issuer or self.oidc_client_id):
            return self
        if not (self.oidc_issuer and self.oidc_client_id and self.oidc_org):
            raise SetupError("A provider needs all of CAIRN_OIDC_ISSUER, CAIRN_OIDC_CLIENT_ID and CAIRN_OIDC_ORG.")
        if not is_secure_transport(self.oidc_issuer):
            raise SetupError("CAIRN_OIDC_ISSUER must be an https URL, or http on loopback.")
        if "/" in self.oidc_org:
            raise SetupError("CAIRN_OIDC_ORG must be an organization, not a scope inside one.")
        if "openid" not in self.oidc_scopes.split():
            raise SetupError("CAIRN_OIDC_SCOPES must include openid, with spaces between the scopes.")
        for group, grants in self.oidc_group_grants.items():
            if any(grant.scope.partition("/")[0] != self.oidc_org for grant in grants):
                raise SetupError(f"CAIRN_OIDC_GROUP_GRANTS gives {group} a scope outside {self.oidc_org}.")
            if len({grant.scope for grant in grants}) < len(grants):
                raise SetupError(f"CAIRN_OIDC_GROUP_GRANTS names one scope twice for {group}.")
        return self


class Settings(DatabaseSettings, CacheSettings, Limits, OAuthSettings, OidcSettings):
    listen: str = "127.0.0.1:7710"


def trusted_authorities(ca_file: Path | None) -> ssl.SSLContext:
    """Trusts the authorities in the file if one is given, and otherwise the system's."""
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else httpx2.create_ssl_context()
    except ssl.SSLError:
        raise SetupError(f"{ca_file} holds no PEM certificate.") from None
