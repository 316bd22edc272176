"""Tokens, sign-in links and browser sign-ins. A secret is returned once, and only its hash is kept."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from cairn_core.errors import (
    CairnError,
    Forbidden,
    InvalidArgument,
    InvalidState,
    NotFound,
    Unauthenticated,
    Unavailable,
    no_live_credential,
    require_at_most,
)
from cairn_core.proofs import Proof, cookie_proof, new_secret, repeatable_secret, token_proof
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_core.scopes import scope_path, unknown_scope
from cairn_core.text.validation import require_storable
from cairn_core.times import parse_duration
from cairn_db.database import Database, Row, Session
from cairn_identity import policy, store
from cairn_identity.actions.transaction import Management, managing


def checked_client_name(typed: str, scanner: SecretScanner) -> str:
    """Checks a token's name, which is shown beside everything that the token writes."""
    require_at_most("client", len(typed), policy.MAX_CLIENT_CHARS, "characters")
    scanner.refuse_secrets({"client": require_storable("client", typed)})
    return " ".join(typed.split())


async def authenticate(db: Database, proof: Proof) -> policy.Caller:
    caller, is_use_unrecorded = await store.authenticate(db.session(proof))
    if caller is None:
        raise no_live_credential()
    if is_use_unrecorded:
        with suppress(Unavailable):  # a full disk must not stop reads
            await store.record_use(db.session(proof))
    return caller


async def prompts(db: Database, caller: policy.Caller) -> Row:
    """Returns what the portal should ask this person to do. For a token it skips the query."""
    return await store.prompts(db.session(None), caller.principal_id) if caller.channel == "browser" else {}


async def _holder(m: Management, name: str) -> policy.Principal:
    """Returns whose credentials are meant: the caller, or an agent of a team that they manage.

    The operator may name anyone.
    """
    policy.require_browser(m.caller)
    principal = await m.principal(name or (m.caller.name if m.caller else ""))
    if m.caller and principal.id != m.caller.principal_id:
        if principal.kind == "user":
            raise Forbidden("You cannot manage another person's credentials.", needs="owner")
        await m.managed_principal(principal.name)
    return principal


def _require_enabled(principal: policy.Principal) -> None:
    if principal.is_disabled:
        raise InvalidState(f"{principal.name} is disabled.", status="disabled")
    if principal.is_paused:
        raise InvalidState(
            f"{principal.name} is paused until they sign in through the provider, or `cairn admin user resume`.",
            status="paused",
        )


async def held_scope_id(m: Management, typed_path: str) -> int | None:
    """Returns the scope that a new token is limited to, if any."""
    if not (path := scope_path(typed_path)):
        return None
    scope = await store.find_scope(m.tx, path)
    if scope is None or scope.org != m.org or (m.caller and not scope.role and not scope.is_managed):
        raise unknown_scope(path)
    return scope.id


async def create_token(
    db: Database, proof: Proof | None, name: str, terms: policy.TokenTerms, org: str = "", request_id: str = ""
) -> str:
    lifetime = parse_duration("expires", terms.expires or policy.DEFAULT_TOKEN_LIFETIME)
    if terms.read_only and terms.coordinator:
        raise InvalidArgument("A coordinator's token cannot be read-only.", field="coordinator")
    async with managing(db, proof, org) as m:
        principal = await _holder(m, name)
        _require_enabled(principal)
        token = repeatable_secret("pat", proof, request_id, principal.id, terms) if proof else new_secret("pat")
        if (is_recent := await store.is_just_issued(m.tx, token_proof(token))) is not None:
            if is_recent:
                return token
            raise InvalidState("This form has made its token already. It cannot be shown again.", status="issued")
        held_to = await held_scope_id(m, terms.held_to)
        if held_to and not await store.reaches_scope(m.tx, principal.id, held_to):
            raise InvalidArgument(
                f"{principal.name} cannot read {scope_path(terms.held_to)}. Give them a role there first.",
                field="held_to",
            )
        await store.issue_credential(
            m.tx,
            principal.id,
            token_proof(token),
            lifetime,
            channel="token",
            client=terms.client,
            read_only=terms.read_only,
            held_to=held_to,
            coordinator=terms.coordinator,
        )
        return token


async def is_capped(db: Database, proof: Proof, name: str) -> bool:
    """Whether a token that the caller makes for this agent reaches less than the agent's grants."""
    async with managing(db, proof) as m:
        principal = await _holder(m, name)
        return principal.kind == "agent" and await store.holds_more_than_caller(m.tx, principal.id)


async def list_ending_tokens(
    db: Database, proof: Proof | None, name: str, path: str = "", role: str = "", cascades: bool = False, org: str = ""
) -> list[Row]:
    """Lists the tokens that would end if this person's grant on `path` became `role`.

    With no role, it assumes that the grant is revoked. With no path, it assumes that they are disabled.
    """
    async with managing(db, proof, path or org) as m:
        policy.require_browser(m.caller)
        if not path:
            return await store.tokens_held_or_made(m.tx, (await m.managed_principal(name)).id)
        scope, maker = await m.managed_scope(path), await m.member(name, "")
        return await store.tokens_resting_on_grant(m.tx, maker.id, scope.id, role.strip().lower(), cascades)


async def list_credentials(
    db: Database, proof: Proof | None, name: str = "", org: str = "", include_ended: bool = False
) -> list[Row]:
    """Lists credentials. For the operator, a blank name or organization means all."""
    async with managing(db, proof, org) as m:
        holder = (await _holder(m, name)).name if m.caller or name else ""
        return await store.list_credentials(m.tx, m.org, holder, include_ended)


async def revoke_credential(db: Database, proof: Proof | None, id_or_token: str) -> bool:
    """Returns False where it was revoked already."""
    unknown = NotFound("No such token. Give its id from the list of tokens, or the token itself.")
    credential_id = None
    with suppress(ValueError):
        credential_id = UUID(id_or_token.strip())
    async with managing(db, proof) as m:
        policy.require_browser(m.caller)
        found = await store.find_credential(m.tx, credential_id, id_or_token.strip())
        if found is None or (m.caller and found["org"] != m.org):
            raise unknown
        if m.caller:
            try:
                await _holder(m, found["name"])
            except CairnError:
                raise unknown from None
        await store.revoke_credential(m.tx, found["id"])
        return not found["is_revoked"]


async def create_sign_in_link(db: Database, org: str, name: str) -> str:
    """Creates a sign-in link, and returns its secret. Only the operator may."""
    async with managing(db, None, org) as m:
        principal = await m.principal(name)
        _require_enabled(principal)
        if principal.kind != "user":
            raise InvalidArgument(f"{principal.name} is an agent, and agents never sign in.", field="name")
        secret = new_secret("lnk")
        await store.create_link(m.tx, principal.id, secret, policy.LINK_LIFETIME)
        return secret


async def start_browser_sign_in(
    tx: Session, principal_id: int, signed_in_by: str, lifetime: timedelta, cookie: str = "", *, by_invitation: bool
) -> str:
    """Starts a sign-in, and returns its cookie. Call it only after this service has itself verified the person."""
    cookie = cookie or new_secret("web")
    await store.issue_credential(
        tx,
        principal_id,
        cookie_proof(cookie),
        lifetime,
        channel="browser",
        signed_in_by=signed_in_by,
        by_invitation=by_invitation,
    )
    return cookie


def _dead_link() -> Unauthenticated:
    return Unauthenticated("This sign-in link was already used, or has expired. Ask for a new one.")


async def link_holder(db: Database, link_secret: str) -> Row:
    if holder := await store.link_holder(db.session(None), link_secret):
        return holder
    raise _dead_link()


async def sign_in(db: Database, link_secret: str, request_id: str = "") -> str:
    """Signs in by a link. A double click gets the same cookie twice, since a browser drops the first answer."""
    cookie = repeatable_secret("web", link_secret, request_id)
    async with db.transaction(None) as tx:
        if link := await store.use_link(tx, link_secret):
            return await start_browser_sign_in(
                tx, link["id"], "link", policy.BROWSER_LIFETIME, cookie, by_invitation=link["by_invitation"]
            )
        if await store.is_just_issued(tx, cookie_proof(cookie)):
            return cookie
    raise _dead_link()


async def sign_out(db: Database, proof: Proof) -> None:
    await store.sign_out(db.session(proof))
