"""The authorization code flow against the provider, through Authlib's client."""

import asyncio
import hmac
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qsl

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from joserfc.errors import JoseError

from cairn_core.errors import Unauthenticated, Unavailable
from cairn_identity.settings import OidcSettings, trusted_authorities

_TIMEOUT_S = 8  # inside the portal's deadline, so that the page can name the cause

log = logging.getLogger(__name__)


class _Client(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client


def _derived(attempt: str, purpose: str) -> str:
    """State, nonce and verifier all come from the one secret in the browser, so no replica need remember them."""
    return hmac.new(attempt.encode(), purpose.encode(), "sha256").hexdigest()


class Provider:
    def __init__(self, settings: OidcSettings) -> None:
        self._settings = settings
        self._redirect_uri = f"{settings.portal_url}/oidc/callback"
        self._authorities = trusted_authorities(settings.oidc_ca_file)

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[_Client]:
        """A new one each time. It reads the provider's metadata and keys afresh, so a rotation holds at once."""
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
            log.warning("A sign-in through the provider was refused: %s: %r", failure.error, failure.description)
            raise Unauthenticated(f"The provider's answer was refused ({failure.error}). Sign in again.") from None
        except (httpx2.HTTPError, TimeoutError, ValueError, KeyError, RuntimeError) as failure:
            log.warning("The provider gave no usable answer: %r", failure)
            raise Unavailable("The sign-in provider did not answer as it should. Try again shortly.") from None

    async def authorization_url(self, attempt: str) -> str:
        async with self._client() as client:
            made = await client.create_authorization_url(
                self._redirect_uri, **{name: _derived(attempt, name) for name in ("state", "nonce", "code_verifier")}
            )
        return str(made["url"])

    async def verified_claims(self, attempt: str, query: str) -> dict[str, Any]:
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
            if self._wanted_claims() <= claims.keys() or "userinfo_endpoint" not in client.server_metadata:
                return dict(claims)
            more = await client.userinfo(token={**tokens, "userinfo": claims})  # Authlib compares the subjects
        if more.get("email") != claims.get("email", more.get("email")):
            more.pop(self._settings.oidc_email_verified_claim, None)  # it speaks of another address
        return {**more, **claims}

    def _wanted_claims(self) -> set[str]:
        """Some providers keep these out of the ID token, and give them at the UserInfo endpoint."""
        settings = self._settings
        uses_groups = settings.oidc_group_grants or settings.oidc_required_groups
        return {"email", settings.oidc_email_verified_claim, *([settings.oidc_groups_claim] if uses_groups else [])}
