"""The OAuth server and the provider's sign-in, over gRPC."""

import json
from dataclasses import asdict, dataclass

from cairn_api.v1 import oauth_pb2 as pb
from cairn_api.v1 import oauth_pb2_grpc
from cairn_core.errors import NotFound
from cairn_core.proofs import new_secret
from cairn_db.database import Database
from cairn_identity.callers import Callers, open_to
from cairn_identity.oauth.actions import Authorizer
from cairn_identity.oauth.policy import server_metadata
from cairn_identity.oauth.protocol import Reply
from cairn_identity.oidc import actions as oidc
from cairn_identity.oidc.policy import person_of
from cairn_identity.oidc.provider import Provider
from cairn_identity.settings import Settings
from cairn_runtime.rpc import Context, proof_of


def _encoded(reply: Reply) -> pb.ClientReply:
    return pb.ClientReply(status=reply.status, json=json.dumps(reply.body))


@dataclass
class OAuthService(oauth_pb2_grpc.OAuthServiceServicer):
    db: Database
    settings: Settings
    authorizer: Authorizer
    provider: Provider | None

    def _require_provider(self) -> Provider:
        if self.provider is None:
            raise NotFound("This Cairn has no sign-in provider. Ask the operator for a sign-in link.")
        return self.provider

    @open_to(Callers.ANYONE)
    async def GetServerMetadata(
        self, request: pb.GetServerMetadataRequest, context: Context
    ) -> pb.GetServerMetadataResponse:
        return pb.GetServerMetadataResponse(reply=_encoded(Reply(200, server_metadata(self.settings))))

    @open_to(Callers.ANYONE)
    async def RegisterClient(self, request: pb.RegisterClientRequest, context: Context) -> pb.RegisterClientResponse:
        return pb.RegisterClientResponse(reply=_encoded(await self.authorizer.register_client(request.sent.body)))

    @open_to(Callers.ANYONE)
    async def IssueTokens(self, request: pb.IssueTokensRequest, context: Context) -> pb.IssueTokensResponse:
        reply = await self.authorizer.issue_tokens(request.sent.body, request.sent.authorization)
        return pb.IssueTokensResponse(reply=_encoded(reply))

    @open_to(Callers.ANYONE)
    async def RevokeTokens(self, request: pb.RevokeTokensRequest, context: Context) -> pb.RevokeTokensResponse:
        reply = await self.authorizer.revoke_tokens(request.sent.body, request.sent.authorization)
        return pb.RevokeTokensResponse(reply=_encoded(reply))

    @open_to(Callers.BROWSERS)
    async def AskConsent(self, request: pb.AskConsentRequest, context: Context) -> pb.AskConsentResponse:
        return pb.AskConsentResponse(**asdict(await self.authorizer.ask_consent(proof_of(context), request.query)))

    @open_to(Callers.BROWSERS)
    async def DecideConsent(self, request: pb.DecideConsentRequest, context: Context) -> pb.DecideConsentResponse:
        url = await self.authorizer.decide_consent(
            proof_of(context), request.query, request.allow, request.read_only, request.held_to
        )
        return pb.DecideConsentResponse(redirect_url=url)

    @open_to(Callers.ANYONE)
    async def GetProvider(self, request: pb.GetProviderRequest, context: Context) -> pb.GetProviderResponse:
        return pb.GetProviderResponse(name=self.settings.oidc_name if self.provider else "")

    @open_to(Callers.ANYONE)
    async def StartProviderSignIn(
        self, request: pb.StartProviderSignInRequest, context: Context
    ) -> pb.StartProviderSignInResponse:
        attempt = new_secret("try")
        url = await self._require_provider().authorization_url(attempt)
        return pb.StartProviderSignInResponse(url=url, attempt=attempt)

    @open_to(Callers.ANYONE)
    async def FinishProviderSignIn(
        self, request: pb.FinishProviderSignInRequest, context: Context
    ) -> pb.FinishProviderSignInResponse:
        claims, sealed = await self._require_provider().verified_sign_in(request.attempt, request.query)
        cookie = await oidc.sign_in(self.db, self.settings, person_of(claims, self.settings), sealed)
        max_age_s = int(oidc.browser_lifetime(self.settings).total_seconds())
        return pb.FinishProviderSignInResponse(cookie=cookie, max_age_s=max_age_s)
