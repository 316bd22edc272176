"""Identity over gRPC."""

from dataclasses import asdict, dataclass, field

from cairn_api.v1 import identity_pb2 as pb
from cairn_api.v1 import identity_pb2_grpc, types_pb2
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_db.database import Database
from cairn_identity import policy
from cairn_identity.actions import credentials, grants, invitations, principals, scopes
from cairn_identity.callers import Callers, open_to
from cairn_identity.passkeys.rpc import PasskeyCalls
from cairn_identity.settings import OidcSettings
from cairn_runtime.rpc import Context, proof_of
from cairn_runtime.settings import Limits


@dataclass
class IdentityService(PasskeyCalls, identity_pb2_grpc.IdentityServiceServicer):
    db: Database
    limits: Limits
    scanner: SecretScanner
    settings: OidcSettings = field(default_factory=OidcSettings.model_construct)

    @open_to(Callers.CREDENTIALS)
    async def Authenticate(self, request: pb.AuthenticateRequest, context: Context) -> pb.AuthenticateResponse:
        caller = await credentials.authenticate(self.db, proof_of(context))
        return pb.AuthenticateResponse(caller=pb.Caller(**asdict(caller), **await credentials.prompts(self.db, caller)))

    @open_to(Callers.ANYONE)
    async def GetLinkHolder(self, request: pb.GetLinkHolderRequest, context: Context) -> pb.GetLinkHolderResponse:
        return pb.GetLinkHolderResponse(**await credentials.link_holder(self.db, request.link_secret))

    @open_to(Callers.ANYONE)
    async def SignIn(self, request: pb.SignInRequest, context: Context) -> pb.SignInResponse:
        cookie = await credentials.sign_in(self.db, request.link_secret, request.request_id)
        return pb.SignInResponse(cookie=cookie, max_age_s=int(policy.BROWSER_LIFETIME.total_seconds()))

    @open_to(Callers.CREDENTIALS)
    async def SignOut(self, request: pb.SignOutRequest, context: Context) -> pb.SignOutResponse:
        await credentials.sign_out(self.db, proof_of(context))
        return pb.SignOutResponse()

    @open_to(Callers.CREDENTIALS)
    async def ListScopes(self, request: pb.ListScopesRequest, context: Context) -> pb.ListScopesResponse:
        rows = await scopes.list_scopes(self.db, proof_of(context), request.include_managed)
        return pb.ListScopesResponse(scopes=[types_pb2.Scope(**row) for row in rows])

    @open_to(Callers.COORDINATORS)
    async def CreateScope(self, request: pb.CreateScopeRequest, context: Context) -> pb.CreateScopeResponse:
        description = scopes.checked_description(request.description, self.limits, self.scanner)
        path, created = await scopes.create_scope(self.db, proof_of(context), request.path, description)
        return pb.CreateScopeResponse(path=path, created=created)

    @open_to(Callers.BROWSERS)
    async def DescribeScope(self, request: pb.DescribeScopeRequest, context: Context) -> pb.DescribeScopeResponse:
        description = scopes.checked_description(request.description, self.limits, self.scanner)
        await scopes.describe_scope(self.db, proof_of(context), request.path, description)
        return pb.DescribeScopeResponse()

    @open_to(Callers.BROWSERS)
    async def DeleteScope(self, request: pb.DeleteScopeRequest, context: Context) -> pb.DeleteScopeResponse:
        await scopes.delete_scope(self.db, proof_of(context), request.path)
        return pb.DeleteScopeResponse()

    @open_to(Callers.COORDINATORS)
    async def ListPrincipals(self, request: pb.ListPrincipalsRequest, context: Context) -> pb.ListPrincipalsResponse:
        rows = await principals.list_principals(self.db, proof_of(context))
        return pb.ListPrincipalsResponse(
            principals=[pb.Principal(**row) for row in rows], mails_invitations=await invitations.are_mailed(self.db)
        )

    @open_to(Callers.ADMINS)
    async def InviteUser(self, request: pb.InviteUserRequest, context: Context) -> pb.InviteUserResponse:
        secret = await invitations.invite_user(
            self.db, proof_of(context), request.name, request.email, request.request_id
        )
        return pb.InviteUserResponse(link_secret=secret)

    @open_to(Callers.ADMINS)
    async def ReinviteUser(self, request: pb.ReinviteUserRequest, context: Context) -> pb.ReinviteUserResponse:
        secret = await invitations.reinvite_user(self.db, proof_of(context), request.name, request.request_id)
        return pb.ReinviteUserResponse(link_secret=secret)

    @open_to(Callers.BROWSERS)
    async def CreateAgent(self, request: pb.CreateAgentRequest, context: Context) -> pb.CreateAgentResponse:
        await principals.create_agent(self.db, proof_of(context), request.team, request.name)
        return pb.CreateAgentResponse()

    @open_to(Callers.BROWSERS)
    async def DisablePrincipal(
        self, request: pb.DisablePrincipalRequest, context: Context
    ) -> pb.DisablePrincipalResponse:
        before = await principals.disable_principal(self.db, proof_of(context), request.name)
        return pb.DisablePrincipalResponse(was_disabled=before.is_disabled, kind=before.kind)

    @open_to(Callers.COORDINATORS)
    async def ListGrants(self, request: pb.ListGrantsRequest, context: Context) -> pb.ListGrantsResponse:
        rows = await grants.list_grants(self.db, proof_of(context), request.path, request.name, request.kind)
        return pb.ListGrantsResponse(grants=[pb.Grant(**row) for row in rows])

    @open_to(Callers.BROWSERS)
    async def ListAccess(self, request: pb.ListAccessRequest, context: Context) -> pb.ListAccessResponse:
        rows = await grants.list_access(self.db, proof_of(context), request.path)
        return pb.ListAccessResponse(grants=[pb.Grant(**row) for row in rows])

    @open_to(Callers.COORDINATORS)
    async def GiveGrant(self, request: pb.GiveGrantRequest, context: Context) -> pb.GiveGrantResponse:
        warning = await grants.give_grant(
            self.db,
            proof_of(context),
            request.path,
            request.name,
            request.role,
            request.cascades,
            request.kind,
            keep_cascade=request.keep_cascade,
            expected_role=request.expected_role,
        )
        return pb.GiveGrantResponse(warning=warning)

    @open_to(Callers.COORDINATORS)
    async def RevokeGrant(self, request: pb.RevokeGrantRequest, context: Context) -> pb.RevokeGrantResponse:
        revoked = await grants.revoke_grant(self.db, proof_of(context), request.path, request.name, request.kind)
        return pb.RevokeGrantResponse(revoked=revoked)

    @open_to(Callers.BROWSERS)
    async def ListCredentials(self, request: pb.ListCredentialsRequest, context: Context) -> pb.ListCredentialsResponse:
        rows = await credentials.list_credentials(
            self.db, proof_of(context), request.name, include_ended=request.include_ended
        )
        return pb.ListCredentialsResponse(credentials=[pb.Credential(**row) for row in rows])

    @open_to(Callers.BROWSERS)
    async def CreateToken(self, request: pb.CreateTokenRequest, context: Context) -> pb.CreateTokenResponse:
        client = credentials.checked_client_name(request.client, self.scanner)
        terms = policy.TokenTerms(client, request.read_only, request.held_to, request.coordinator, request.expires)
        token = await credentials.create_token(
            self.db, proof_of(context), request.name, terms, request_id=request.request_id
        )
        is_capped = await credentials.is_capped(self.db, proof_of(context), request.name)
        return pb.CreateTokenResponse(token=token, is_capped=is_capped)

    @open_to(Callers.BROWSERS)
    async def RevokeCredential(
        self, request: pb.RevokeCredentialRequest, context: Context
    ) -> pb.RevokeCredentialResponse:
        was_live = await credentials.revoke_credential(self.db, proof_of(context), request.id)
        return pb.RevokeCredentialResponse(was_revoked=not was_live)

    @open_to(Callers.BROWSERS)
    async def ListEndingTokens(
        self, request: pb.ListEndingTokensRequest, context: Context
    ) -> pb.ListEndingTokensResponse:
        rows = await credentials.list_ending_tokens(
            self.db, proof_of(context), request.name, request.path, request.role, request.cascades
        )
        return pb.ListEndingTokensResponse(tokens=[pb.Credential(**row) for row in rows])

    @open_to(Callers.BROWSERS)
    async def ListSuspended(self, request: pb.ListSuspendedRequest, context: Context) -> pb.ListSuspendedResponse:
        rows = await invitations.list_suspended(self.db, proof_of(context))
        return pb.ListSuspendedResponse(items=[pb.Suspended(**row) for row in rows])

    @open_to(Callers.BROWSERS)
    async def SettleSuspended(self, request: pb.SettleSuspendedRequest, context: Context) -> pb.SettleSuspendedResponse:
        await invitations.settle_suspended(self.db, proof_of(context), request.id, request.is_theirs)
        return pb.SettleSuspendedResponse()
