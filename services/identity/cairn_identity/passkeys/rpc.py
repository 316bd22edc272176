"""The identity service's calls about passkeys."""

from cairn_api.v1 import identity_pb2 as pb
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_db.database import Database
from cairn_identity.actions.credentials import checked_client_name
from cairn_identity.callers import Callers, open_to
from cairn_identity.passkeys import actions
from cairn_identity.passkeys.ceremonies import Site
from cairn_identity.policy import BROWSER_LIFETIME
from cairn_identity.settings import OidcSettings
from cairn_runtime.rpc import Context, proof_of


class PasskeyCalls:
    db: Database
    scanner: SecretScanner
    settings: OidcSettings

    @property
    def _site(self) -> Site:
        return Site(self.settings.portal_url)

    @open_to(Callers.BROWSERS)
    async def ListPasskeys(self, request: pb.ListPasskeysRequest, context: Context) -> pb.ListPasskeysResponse:
        rows, is_required = await actions.list_passkeys(self.db, proof_of(context))
        return pb.ListPasskeysResponse(passkeys=[pb.Passkey(**row) for row in rows], is_required=is_required)

    @open_to(Callers.BROWSERS)
    async def StartPasskey(self, request: pb.StartPasskeyRequest, context: Context) -> pb.StartPasskeyResponse:
        checked_client_name(request.name, self.scanner)  # before the device makes a key in vain
        return pb.StartPasskeyResponse(options=await actions.start_adding(self.db, proof_of(context), self._site))

    @open_to(Callers.BROWSERS)
    async def AddPasskey(self, request: pb.AddPasskeyRequest, context: Context) -> pb.AddPasskeyResponse:
        name = checked_client_name(request.name, self.scanner)
        await actions.add_passkey(self.db, proof_of(context), self._site, name, request.answer)
        return pb.AddPasskeyResponse()

    @open_to(Callers.BROWSERS)
    async def RemovePasskey(self, request: pb.RemovePasskeyRequest, context: Context) -> pb.RemovePasskeyResponse:
        await actions.remove_passkey(self.db, proof_of(context), request.id)
        return pb.RemovePasskeyResponse()

    @open_to(Callers.ADMINS)
    async def ConfirmPasskey(self, request: pb.ConfirmPasskeyRequest, context: Context) -> pb.ConfirmPasskeyResponse:
        await actions.confirm_passkey(self.db, proof_of(context), request.id)
        return pb.ConfirmPasskeyResponse()

    @open_to(Callers.ADMINS)
    async def SetPasskeyRule(self, request: pb.SetPasskeyRuleRequest, context: Context) -> pb.SetPasskeyRuleResponse:
        await actions.set_rule(self.db, proof_of(context), request.is_required)
        return pb.SetPasskeyRuleResponse()

    @open_to(Callers.ANYONE)
    async def StartPasskeySignIn(
        self, request: pb.StartPasskeySignInRequest, context: Context
    ) -> pb.StartPasskeySignInResponse:
        return pb.StartPasskeySignInResponse(options=await actions.start_sign_in(self.db, self._site))

    @open_to(Callers.ANYONE)
    async def FinishPasskeySignIn(
        self, request: pb.FinishPasskeySignInRequest, context: Context
    ) -> pb.FinishPasskeySignInResponse:
        cookie = await actions.sign_in(self.db, self._site, request.answer, self.settings.oidc_issuer)
        return pb.FinishPasskeySignInResponse(cookie=cookie, max_age_s=int(BROWSER_LIFETIME.total_seconds()))

    @open_to(Callers.BROWSERS)
    async def StartSigning(self, request: pb.StartSigningRequest, context: Context) -> pb.StartSigningResponse:
        options = await actions.start_signing(self.db, proof_of(context), self._site, request.digests)
        return pb.StartSigningResponse(options=options)

    @open_to(Callers.BROWSERS)
    async def FinishSigning(self, request: pb.FinishSigningRequest, context: Context) -> pb.FinishSigningResponse:
        await actions.finish_signing(self.db, proof_of(context), self._site, request.answer)
        return pb.FinishSigningResponse()
