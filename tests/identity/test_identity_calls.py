"""Who may make each of identity's calls, over the wire."""

import pytest

from cairn_api.v1 import identity_pb2, identity_pb2_grpc, oauth_pb2, oauth_pb2_grpc
from cairn_core.errors import CairnError, Forbidden, Unauthenticated, no_live_credential
from cairn_core.proofs import cookie_proof, token_proof
from cairn_identity import app
from cairn_identity.actions import credentials, principals, scopes
from cairn_identity.callers import Callers, Gate, open_to
from cairn_runtime import rpc

# From the least to the most that someone can present. Each may make the calls of its row and of those above.
ACCESS = {
    "nobody": "GetLinkHolder SignIn GetServerMetadata RegisterClient IssueTokens RevokeTokens GetProvider "
    "StartProviderSignIn FinishProviderSignIn StartPasskeySignIn FinishPasskeySignIn",
    "revoked token": "",
    "token": "Authenticate ListScopes SignOut",
    "coordinator": "CreateScope ListPrincipals ListGrants GiveGrant RevokeGrant",
    "browser": "DescribeScope DeleteScope CreateAgent DisablePrincipal ListAccess ListCredentials CreateToken "
    "RevokeCredential AskConsent DecideConsent ListPasskeys StartPasskey AddPasskey RemovePasskey StartSigning "
    "FinishSigning ListEndingTokens ListSuspended SettleSuspended",
    "admin's browser": "InviteUser ReinviteUser ConfirmPasskey SetPasskeyRule",
}
STUBS = {identity_pb2: identity_pb2_grpc.IdentityServiceStub, oauth_pb2: oauth_pb2_grpc.OAuthServiceStub}


async def is_admitted(method, request, proof):
    try:
        await rpc.call(method, request, proof)
    except CairnError as error:
        assert error.code not in ("internal", "unavailable"), type(request)
        is_unknown = error.message == no_live_credential().message
        return not is_unknown and error.details.get("needs") not in ("coordinator", "browser", "admin")
    return True


async def test_every_call_admits_exactly_its_callers(cairn, org):
    revoked = await org.user("ada", "", "maintainer")
    await credentials.revoke_credential(org.db, None, revoked.token)
    await org.user("mai", "web", "maintainer")
    proofs = {
        "nobody": None,
        "revoked token": token_proof(revoked.token),
        "token": token_proof((await org.token("ada")).token),
        "coordinator": token_proof((await org.token("ada", coordinator=True)).token),
        "browser": cookie_proof((await org.browser("mai")).cookie),
        "admin's browser": cookie_proof((await org.browser("ada")).cookie),
    }
    settings = app.Settings(database_url=(await cairn.logins())["identity"], listen="127.0.0.1:0")
    async with app.running(settings) as address, rpc.channel(address) as channel:
        calls = [
            (name, getattr(stub(channel), name), getattr(messages, f"{name}Request")())
            for messages, stub in STUBS.items()
            for service in messages.DESCRIPTOR.services_by_name.values()
            for name in service.methods_by_name
        ]
        calls.sort(key=lambda call: call[0] == "SignOut")
        allowed = set()
        for who, names in ACCESS.items():
            allowed |= set(names.split())
            admitted = {name for name, method, request in calls if await is_admitted(method, request, proofs[who])}
            assert admitted == allowed, who
    assert allowed == {name for name, _, _ in calls}


async def test_a_call_that_declares_nothing_or_passes_on_no_caller_is_refused(org):
    class Careless(identity_pb2_grpc.IdentityServiceServicer):
        async def SignOut(self, request, context):
            return identity_pb2.SignOutResponse()

        @open_to(Callers.ANYONE)
        async def ListScopes(self, request, context):
            await scopes.list_scopes(org.db, None)

        @open_to(Callers.ANYONE)
        async def InviteUser(self, request, context):
            await principals.create_user(org.db, org.name, "pat")

    add, proof = identity_pb2_grpc.add_IdentityServiceServicer_to_server, token_proof((await org.user("ada")).token)
    async with rpc.serving("127.0.0.1:0", add, Gate(Careless(), org.db)) as address, rpc.channel(address) as channel:
        stub = identity_pb2_grpc.IdentityServiceStub(channel)
        for name, error in {"SignOut": Forbidden, "ListScopes": Unauthenticated, "InviteUser": Unauthenticated}.items():
            with pytest.raises(error):
                await rpc.call(getattr(stub, name), getattr(identity_pb2, f"{name}Request")(), proof)
        await principals.create_user(org.db, org.name, "pat")  # a program in the same process is still the operator
