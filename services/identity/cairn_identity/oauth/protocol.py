"""Authlib's authorization server, for one request.

Authlib is synchronous and the database is not. So an action loads and locks what the request names, Authlib
judges it here without any I/O, and the action stores the outcome in the same transaction.
"""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationServer,
    InvalidGrantError,
    InvalidRequestError,
    OAuth2Request,
    RefreshTokenGrant,
)
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc6749.util import extract_basic_authorization
from authlib.oauth2.rfc6750 import BearerTokenGenerator
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter

from cairn_core.proofs import new_secret
from cairn_core.text.validation import UNSTORABLE
from cairn_identity.oauth.policy import AUTH_METHODS, Client, Connection
from cairn_identity.settings import OAuthSettings

_MAX_PARAMETERS = 50


@dataclass(frozen=True)
class Reply:
    status: int
    body: dict[str, Any]
    location: str = ""


class Request(OAuth2Request[Client, Any]):
    """Raises OAuth2Error where the query or form is malformed."""

    def __init__(self, method: str, url: str, encoded: bytes, authorization: str = "") -> None:
        super().__init__(method, url, headers={"Authorization": authorization})
        try:
            pairs = parse_qsl(encoded.decode(), errors="strict", max_num_fields=_MAX_PARAMETERS)
        except ValueError:
            raise InvalidRequestError(f"Send at most {_MAX_PARAMETERS} parameters, form-encoded in UTF-8.") from None
        self.resources = [value for name, value in pairs if name == "resource"]
        pairs = [(name, value) for name, value in pairs if name not in ("resource", "scope")]
        self._fields = dict(pairs)
        if len(self._fields) < len(pairs):
            raise InvalidRequestError("A parameter is repeated.")
        self.payload = BasicOAuth2Payload(self._fields)
        self.client_id = extract_basic_authorization(self.headers)[0] or self._fields.get("client_id", "")
        if any(map(UNSTORABLE.search, [self.client_id, *self._fields.values()])):
            raise InvalidRequestError("A parameter holds a NUL.")

    @property
    def form(self) -> dict[str, str]:
        return self._fields

    def require_resource(self, resource: str) -> None:
        """Checks the `resource` parameter (RFC 8707). A request without one means this server."""
        if any(named.rstrip("/").lower() != resource.lower() for named in self.resources):
            raise OAuth2Error("The resource is not this server's MCP URL.", error="invalid_target")


class _S256Always(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012

    def is_code_challenge_required(self, request: object) -> bool:
        return True


class _Issuer(IssuerParameter):
    def __init__(self, issuer: str) -> None:
        self._issuer = issuer

    def get_issuer(self) -> str:
        return self._issuer


class _CodeGrant(AuthorizationCodeGrant[Client, Any, Connection]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: "Exchange"
    request: Request

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        self.request.require_resource(self.server.settings.resource)

    def generate_authorization_code(self) -> str:
        return new_secret("cod")

    def save_authorization_code(self, code: str, request: object) -> None:
        self.server.code = code

    def query_authorization_code(self, code: str, client: Client) -> Connection | None:
        return self.server.redeemable("code")

    def authenticate_user(self, authorization_code: Connection) -> Connection:
        return authorization_code

    def delete_authorization_code(self, authorization_code: Connection) -> None:
        """Does nothing here. The code is used up when the tokens are stored."""


class _RefreshGrant(RefreshTokenGrant[Client, Any, Connection]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    INCLUDE_NEW_REFRESH_TOKEN = True
    server: "Exchange"

    def authenticate_refresh_token(self, refresh_token: str) -> Connection | None:
        return self.server.redeemable("refresh_token")

    def authenticate_user(self, refresh_token: Connection) -> Connection:
        return refresh_token

    def revoke_old_credential(self, refresh_token: Connection) -> None:
        """Does nothing here. The old token's grace period starts when the new tokens are stored."""


class _Revocation(RevocationEndpoint[Client, Any, Connection]):
    server: "Exchange"

    def query_token(self, token_string: str, token_type_hint: str) -> Connection | None:
        return self.server.connection

    def revoke_token(self, token: Connection, request: object) -> None:
        self.server.ends_connection = True


class Exchange(AuthorizationServer[Client, Any, Reply]):
    """Judges one request, given its client and connection. The outcome is in `code`, `tokens` and `ends_connection`."""

    def __init__(
        self, settings: OAuthSettings, request: Request, client: Client | None, connection: Connection | None = None
    ) -> None:
        super().__init__()
        self.settings, self.request, self.client, self.connection = settings, request, client, connection
        self.code = ""
        self.tokens: dict[str, Any] = {}
        self.ends_connection = False
        self.register_extension(_Issuer(settings.public_url))
        self.register_grant(_CodeGrant, [_S256Always()])
        self.register_grant(_RefreshGrant)
        self.register_endpoint(_Revocation(self))  # type: ignore[arg-type]  # it narrows the type of `server`
        lifetime_s = int(settings.oauth_access_lifetime.total_seconds())
        self.register_token_generator(
            "default", BearerTokenGenerator(lambda **_: new_secret("oat"), lambda **_: new_secret("ort"), lifetime_s)
        )

    def redeemable(self, kind: str) -> Connection | None:
        """Returns the connection if its secret can still be redeemed.

        Authlib asks only after the client has authenticated.
        """
        found = self.connection
        if not (found and self.client and found.check_client(self.client) and found.found_by == kind):
            return None
        if found.is_replayed:
            self.ends_connection = True  # two parties hold the secret, and either may be a thief
            raise InvalidGrantError(f"This {kind} was already used, so its connection has ended. Authorize again.")
        if not found.is_live or found.resource != self.settings.resource:
            return None
        if not found.has_standing:
            raise InvalidGrantError("The person's sign-in or membership has ended. Authorize again.")
        self.request.require_resource(found.resource)
        return found

    def query_client(self, client_id: str) -> Client | None:
        return self.client if self.client and self.client.id == client_id else None

    def save_token(self, token: dict[str, Any], request: object) -> None:
        self.tokens = token

    def create_oauth2_request(self, request: object) -> Request:
        return self.request

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> Reply:
        return Reply(status or 200, body or {}, dict(headers).get("Location", ""))

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Does nothing, since Cairn uses none of Authlib's signals."""
