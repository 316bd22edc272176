"""Clients and connections, in the shapes that Authlib asks for."""

import hmac
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from authlib.oauth2.rfc6749 import AuthorizationCodeMixin, ClientMixin, TokenMixin

from cairn_core.proofs import stored_hash
from cairn_identity.oauth import redirects
from cairn_identity.settings import OAuthSettings

CODE_LIFETIME = timedelta(minutes=5)
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
GRANT_TYPES = ["authorization_code", "refresh_token"]


@dataclass(frozen=True)
class Client(ClientMixin):
    id: str
    name: str
    redirect_uris: list[str]
    may_refresh: bool
    secret_hash: bytes | None = None

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        return ""  # the person narrows access at consent; OAuth's scopes play no part

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirects.matches(registered, redirect_uri) for registered in self.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(self.secret_hash or b"", stored_hash(client_secret))

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.secret_hash is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type == "authorization_code" or self.may_refresh


@dataclass(frozen=True)
class Connection(AuthorizationCodeMixin, TokenMixin):
    """A client's connection, found by one of its secrets: its code, a refresh token or an access token."""

    id: UUID
    client_id: str
    resource: str
    redirect_uri: str
    code_challenge: str
    found_by: str  # code, refresh_token or access_token
    is_live: bool  # that secret has not expired
    is_replayed: bool  # that secret was used before, and any grace period is over
    has_standing: bool  # its person may still have what they allowed

    code_challenge_method = "S256"

    def check_client(self, client: Client) -> bool:
        return client.id == self.client_id

    def get_redirect_uri(self) -> str:
        return self.redirect_uri

    def get_scope(self) -> None:
        return None


def is_document_url(client_id: str) -> bool:
    return client_id.startswith("https://")


def server_metadata(settings: OAuthSettings) -> dict[str, Any]:
    return {
        "issuer": settings.public_url,
        "authorization_endpoint": f"{settings.portal_url}/oauth/authorize",
        "token_endpoint": f"{settings.public_url}/oauth/token",
        "registration_endpoint": f"{settings.public_url}/oauth/register",
        "revocation_endpoint": f"{settings.public_url}/oauth/revoke",
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "code_challenge_methods_supported": ["S256"],
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": settings.oauth_client_documents,
    }
