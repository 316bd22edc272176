"""Registration, consent, and the issue and revocation of tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from authlib.oauth2 import OAuth2Error

from cairn_core.errors import InvalidArgument
from cairn_core.proofs import Proof
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_db.database import Database, Session
from cairn_identity.actions import credentials
from cairn_identity.actions.transaction import managing
from cairn_identity.oauth import policy, redirects, registration, store
from cairn_identity.oauth.documents import DocumentFetcher
from cairn_identity.oauth.protocol import Exchange, Reply, Request
from cairn_identity.policy import require_browser
from cairn_identity.settings import OAuthSettings

_DOCUMENT_MAX_AGE = timedelta(minutes=10)


@dataclass(frozen=True)
class Question:
    """What the consent page shows, or where to redirect a bad request."""

    refusal_url: str = ""
    client: str = ""
    redirect_host: str = ""
    is_local: bool = False
    document_host: str = ""


def _as_reply(error: OAuth2Error) -> Reply:
    return Reply(error.status_code, dict(error.get_body()))


def _as_page(error: OAuth2Error) -> InvalidArgument:
    """Turns a refusal into an error page, for a request that has no registered address to return to."""
    return InvalidArgument(f"The client's request was refused ({error.error}). {error.description}")


@dataclass(frozen=True)
class Authorizer:
    db: Database
    settings: OAuthSettings
    scanner: SecretScanner
    documents: DocumentFetcher

    async def register_client(self, body: bytes) -> Reply:
        try:
            client, reply = registration.registered_client(body, self.scanner)
        except OAuth2Error as error:
            return _as_reply(error)
        await store.save_client(self.db.session(None), client)
        return Reply(201, reply)

    async def _known_client(self, session: Session, client_id: str) -> policy.Client | None:
        if policy.is_document_url(client_id) and not self.settings.oauth_client_documents:
            return None
        return await store.find_client(session, client_id)

    async def _current_client(self, client_id: str) -> policy.Client | None:
        session = self.db.session(None)
        if not (policy.is_document_url(client_id) and self.settings.oauth_client_documents):
            return await self._known_client(session, client_id)
        if not (client := await store.find_client(session, client_id, _DOCUMENT_MAX_AGE)):
            client = registration.documented_client(client_id, await self.documents.fetch(client_id), self.scanner)
            await store.save_client(session, client)
        return client

    async def _authorization(self, proof: Proof, query: str) -> Exchange:
        """Reads an authorization request. Only a signed-in person can make Cairn fetch a client's document."""
        require_browser(await credentials.authenticate(self.db, proof))
        try:
            request = Request("GET", self.settings.portal_url, query.encode())
            return Exchange(self.settings, request, await self._current_client(request.client_id))
        except OAuth2Error as error:
            raise _as_page(error) from None

    @staticmethod
    def _refusal_url(exchange: Exchange, error: OAuth2Error) -> str:
        if not error.redirect_uri:
            raise _as_page(error) from None
        return exchange.handle_error_response(exchange.request, error).location

    async def ask_consent(self, proof: Proof, query: str) -> Question:
        exchange = await self._authorization(proof, query)
        try:
            grant = exchange.get_consent_grant(end_user=True)
        except OAuth2Error as error:
            return Question(self._refusal_url(exchange, error))
        client, redirect_uri = grant.request.client, str(grant.redirect_uri)
        return Question(
            client=client.name,
            redirect_host=redirects.shown_host(redirect_uri),
            is_local=redirects.is_local(redirect_uri),
            document_host=urlsplit(client.id).hostname or "",
        )

    async def decide_consent(self, proof: Proof, query: str, allow: bool, read_only: bool, held_to: str) -> str:
        """Returns where the browser goes next."""
        exchange = await self._authorization(proof, query)
        try:
            grant = exchange.get_consent_grant(end_user=True)
        except OAuth2Error as error:
            return self._refusal_url(exchange, error)
        reply = exchange.create_authorization_response(grant_user=allow or None, grant=grant)
        if exchange.code:
            async with managing(self.db, proof) as m:
                await store.create_connection(
                    m.tx,
                    grant.request.client,
                    exchange.code,
                    redirect_host=redirects.shown_host(str(grant.redirect_uri)),
                    redirect_uri=exchange.request.form.get("redirect_uri", ""),
                    code_challenge=exchange.request.form["code_challenge"],
                    resource=self.settings.resource,
                    read_only=read_only,
                    held_to=await credentials.held_scope_id(m, held_to),
                )
        return reply.location

    async def _exchange(
        self, body: bytes, authorization: str, secret_of: Callable[[Request], str], judge: Callable[[Exchange], Reply]
    ) -> Reply:
        try:
            request = Request("POST", self.settings.public_url, body, authorization)
        except OAuth2Error as error:
            return _as_reply(error)
        secret = secret_of(request)
        async with self.db.transaction(None) as tx:
            client = await self._known_client(tx, request.client_id)
            connection = await store.lock_connection(tx, secret, self.settings.oauth_refresh_grace)
            exchange = Exchange(self.settings, request, client, connection)
            reply = judge(exchange)
            if connection and exchange.ends_connection:
                await store.end_connection(tx, connection)
            elif connection and exchange.tokens:
                await store.save_tokens(tx, connection, secret, exchange.tokens, self.settings)
        return reply

    async def issue_tokens(self, body: bytes, authorization: str) -> Reply:
        def secret_of(request: Request) -> str:
            return request.form.get("refresh_token" if request.payload.grant_type == "refresh_token" else "code", "")

        return await self._exchange(body, authorization, secret_of, Exchange.create_token_response)

    async def revoke_tokens(self, body: bytes, authorization: str) -> Reply:
        """Ends the whole connection that the given token belongs to."""
        return await self._exchange(
            body,
            authorization,
            lambda request: request.form.get("token", ""),
            lambda exchange: exchange.create_endpoint_response("revocation"),
        )
