"""The authorization code flow against the provider, and its refresh, through Authlib's client."""

import asyncio
import hmac
import logging
from base64 import urlsafe_b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from cryptography.fernet import Fernet, InvalidToken
from joserfc.errors import JoseError

from cairn_core.errors import Unauthenticated, Unavailable
from cairn_identity.settings import OidcSettings, trusted_authorities

_TIMEOUT_S = 8  # inside the portal's deadline, so that the page can name the cause

Tokens = dict[str, Any]

log = logging.getLogger(__name__)


class _Client(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client


class Refused(Exception):
    """The provider no longer honours a refresh token."""


class AnswerLost(Exception):
    """A refresh token may have reached the provider, and so been replaced, but no answer came."""


def _derived(attempt: str, purpose: str) -> str:
    """Derives the state, nonce or verifier from one secret in the browser, so no replica has to remember them."""
    return hmac.new(attempt.encode(), purpose.encode(), "sha256").hexdigest()


class Provider:
    def __init__(self, settings: OidcSettings) -> None:
        self._settings = settings
        self._redirect_uri = f"{settings.portal_url}/oidc/callback"
        self._authorities = trusted_authorities(settings.oidc_ca_file)
        # A public client has no secret to seal a refresh token with, so it keeps none.
        secret = settings.oidc_client_secret.get_secret_value()
        self._keeps_tokens = bool(secret) and settings.oidc_offline_access
        self._seal = Fernet(urlsafe_b64encode(hmac.digest(secret.encode(), b"refresh tokens", "sha256")))

    def sealed_refresh_token(self, tokens: Tokens) -> bytes | None:
        token = tokens.get("refresh_token")
        return self._seal.encrypt(token.encode()) if self._keeps_tokens and token and isinstance(token, str) else None

    def unsealed(self, sealed: bytes) -> str:
        """Decrypts a refresh token.

        It is empty if the client's secret has changed, or refresh tokens were turned off.
        """
        try:
            return self._seal.decrypt(sealed).decode() if self._keeps_tokens else ""
        except InvalidToken:
            return ""

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[_Client]:
        """Makes a new client, which reads the provider's metadata and keys again. So a rotated key works at once."""
        settings = self._settings
        secret = settings.oidc_client_secret.get_secret_value()
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                yield _Client(
                    FrameworkIntegration("provider"),
                    client_id=settings.oidc_client_id,
                    client_secret=secret or None,
                    server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
                    issuer=settings.oidc_issuer,
                    client_kwargs={
                        "scope": settings.oidc_scopes,
                        "code_challenge_method": "S256",
                        "token_endpoint_auth_method": settings.oidc_client_auth if secret else "none",
                        "verify": self._authorities,
                    },
                )
        except (AuthlibBaseError, JoseError) as failure:
            log.warning("An exchange with the provider was refused: %s: %r", failure.error, failure.description)
            raise Unauthenticated(f"The provider's answer was refused ({failure.error}). Sign in again.") from None
        except (httpx2.HTTPError, TimeoutError, ValueError, KeyError, RuntimeError) as failure:
            log.warning("The provider gave no usable answer: %r", failure)
            raise Unavailable("The sign-in provider gave no usable answer. Try again shortly.") from None

    async def require_answering(self) -> None:
        async with self._client() as client:
            await client.load_server_metadata()

    def _offline_access(self, metadata: dict[str, Any]) -> dict[str, str]:
        """The parameters that ask for a refresh token which outlasts the person's sign-in at the provider."""
        host, scopes = urlsplit(self._settings.oidc_issuer).hostname or "", self._settings.oidc_scopes.split()
        if not self._keeps_tokens:
            return {}
        if host == "accounts.google.com":  # it has a parameter in place of the scope
            return {"access_type": "offline", "prompt": "consent"}
        if "offline_access" not in (*metadata.get("scopes_supported", ()), *scopes):
            return {}
        scope = " ".join(dict.fromkeys([*scopes, "offline_access"]))
        # OpenID Connect wants the prompt. Entra ID does not, and with it stops users who may not give consent.
        return {"scope": scope} if host.startswith("login.microsoftonline.") else {"scope": scope, "prompt": "consent"}

    async def authorization_url(self, attempt: str) -> str:
        async with self._client() as client:
            parameters = {name: _derived(attempt, name) for name in ("state", "nonce", "code_verifier")}
            parameters |= self._offline_access(await client.load_server_metadata())
            made = await client.create_authorization_url(self._redirect_uri, **parameters)
        return str(made["url"])

    async def verified_sign_in(self, attempt: str, query: str) -> tuple[dict[str, Any], bytes | None]:
        """The person's claims, and their sealed refresh token if there is one."""
        answer = dict(parse_qsl(query))
        if not attempt or not hmac.compare_digest(
            answer.get("state", "").encode(), _derived(attempt, "state").encode()
        ):
            raise Unauthenticated("This sign-in was not started in this browser, or took too long. Sign in again.")
        if answer.get("iss", self._settings.oidc_issuer) != self._settings.oidc_issuer:
            raise Unauthenticated("The answer came from another provider. Sign in again.")
        if "code" not in answer:
            raise Unauthenticated(f"The provider did not sign you in ({answer.get('error', 'no code')[:100]}).")
        async with self._client() as client:
            tokens = await client.fetch_access_token(
                self._redirect_uri, code=answer["code"], code_verifier=_derived(attempt, "code_verifier")
            )
            claims = await client.parse_id_token(tokens, _derived(attempt, "nonce"))
            if claims is None:
                raise Unauthenticated("The provider sent no ID token.")
            # Without offline access, a refresh token ends with the sign-in at the provider, which is no departure.
            is_lasting = bool(self._offline_access(client.server_metadata))
            return await self._completed(client, tokens, claims), self.sealed_refresh_token(
                tokens
            ) if is_lasting else None

    async def refreshed(self, refresh_token: str) -> Tokens:
        """Uses a refresh token. Raises Refused only if the provider itself says that the token is invalid."""
        async with self._client() as client:
            await client.load_server_metadata()
            try:
                async with asyncio.timeout(_TIMEOUT_S / 2):
                    return await client.fetch_access_token(
                        grant_type="refresh_token", refresh_token=refresh_token, scope=None
                    )
            except AuthlibBaseError as failure:
                if failure.error == "invalid_grant":
                    raise Refused from None
                raise
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                raise
            except (httpx2.TransportError, TimeoutError):
                raise AnswerLost from None

    async def refreshed_claims(self, tokens: Tokens, subject: str) -> dict[str, Any] | None:
        """Returns the claims after a refresh, or None if the groups are unknown: there is no ID token, and UserInfo has
        no groups.
        """
        async with self._client() as client:
            claims = await client.parse_id_token(tokens, None) or {"sub": subject}
            if claims["sub"] != subject:
                raise ValueError("The refreshed ID token is about someone else.")
            claims = await self._completed(client, tokens, claims)
        groups = self._wanted_claims() & {self._settings.oidc_groups_claim}
        return claims if "id_token" in tokens or groups <= claims.keys() else None

    async def _completed(self, client: _Client, tokens: Tokens, claims: dict[str, Any]) -> dict[str, Any]:
        if self._wanted_claims() <= claims.keys() or "userinfo_endpoint" not in await client.load_server_metadata():
            return dict(claims)
        more = await client.userinfo(token={**tokens, "userinfo": claims})  # Authlib compares the subjects
        if more.get("email") != claims.get("email", more.get("email")):
            more.pop(self._settings.oidc_email_verified_claim, None)  # it speaks of another address
        return {**more, **claims}

    def _wanted_claims(self) -> set[str]:
        """The claims to look for in UserInfo too, since some providers leave them out of the ID token."""
        settings = self._settings
        uses_groups = settings.oidc_group_grants or settings.oidc_required_groups
        return {"email", settings.oidc_email_verified_claim, *([settings.oidc_groups_claim] if uses_groups else [])}
