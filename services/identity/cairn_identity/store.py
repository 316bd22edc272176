"""Runs identity's statements on the session that it is given."""

from datetime import timedelta
from uuid import UUID

from cairn_core.errors import InvalidArgument, NotFound
from cairn_core.proofs import Proof, stored_hash, token_proof
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_identity.policy import REPEAT_WINDOW, Caller, Principal, Scope

_SQL = load_queries(__file__)
_PERSONAL_DESCRIPTION = "Your own notes and preferences. Nobody else reads them."


async def caller(session: Session) -> Caller | None:
    row = await session.row(_SQL["caller"])
    return Caller(**row) if row else None


async def authenticate(session: Session) -> tuple[Caller | None, bool]:
    """The caller, and whether it is time to record their credential's use again."""
    if not (row := await session.row(_SQL["authenticate"])):
        return None, False
    is_use_unrecorded = row.pop("is_use_unrecorded")
    return Caller(**row), is_use_unrecorded


async def prompts(session: Session, principal_id: int) -> Row:
    (row,) = await session.rows(_SQL["prompts"], id=principal_id)
    return row


async def record_use(session: Session) -> None:
    await session.rows(_SQL["record_use"])


async def lock_org(tx: Session, org: str) -> None:
    await tx.rows(_SQL["lock_org"], org=org)


async def find_scope(session: Session, path: str) -> Scope | None:
    row = await session.row(_SQL["find_scope"], path=path)
    return Scope(**row) if row else None


async def list_scopes(session: Session, include_managed: bool) -> list[Row]:
    return await session.rows(_SQL["list_scopes"], include_managed=include_managed)


async def list_all_scopes(session: Session) -> list[Row]:
    return await session.rows(_SQL["list_all_scopes"])


async def create_scope(tx: Session, parent_id: int | None, path: str, description: str, confirmed: bool) -> int:
    made: int = await tx.value(
        _SQL["create_scope"], parent_id=parent_id, path=path, description=description, confirmed=confirmed
    )
    return made


async def describe_scope(tx: Session, scope: Scope, description: str, confirmed: bool) -> None:
    await tx.rows(_SQL["describe_scope"], id=scope.id, description=description, confirmed=confirmed)


async def delete_scope(tx: Session, scope: Scope) -> None:
    await tx.rows(_SQL["delete_scope"], id=scope.id)


async def holds_others_scopes(tx: Session, scope: Scope) -> bool:
    return bool(await tx.value(_SQL["holds_others_scopes"], path=scope.path))


async def get_principal(session: Session, org: str, name: str) -> Principal:
    row = await session.row(_SQL["find_principal"], org=org, name=name)
    if row is None:
        raise NotFound(f"{org} has no user or agent named {name}.")
    return Principal(**row)


async def list_principals(session: Session, org: str) -> list[Row]:
    return await session.rows(_SQL["list_principals"], org=org)


async def create_principal(tx: Session, org_id: int, name: str, email: str = "", team: Scope | None = None) -> int:
    """Creates an agent if a team is given, and otherwise a user with a personal scope."""
    await tx.rows(_SQL["free_name"], org_id=org_id, name=name)
    made: int | None = await tx.value(
        _SQL["create_principal"],
        org_id=org_id,
        name=name,
        kind="agent" if team else "user",
        email=email,
        home_id=team and team.id,
    )
    if made is None:
        kept = " A deleted agent keeps its name while other scopes hold its work." if team else ""
        raise InvalidArgument(f"The name {name} is taken in this organization. Choose another.{kept}", field="name")
    if team is None:
        await tx.rows(_SQL["create_personal_scope"], id=made, description=_PERSONAL_DESCRIPTION)
    return made


async def mark_invited(tx: Session, principal_id: int) -> None:
    await tx.rows(_SQL["mark_invited"], id=principal_id)


async def disable_principal(tx: Session, principal: Principal) -> None:
    await tx.rows(_SQL["end_credentials"], id=principal.id)
    await tx.rows(_SQL["disable_principal"], id=principal.id)


async def pause_user(tx: Session, user_id: int, reason: str) -> None:
    await tx.rows(_SQL["pause_user"], id=user_id, reason=reason)


async def resume_user(tx: Session, user_id: int) -> None:
    """Resumes a paused user, and restarts the count of their days without a sign-in."""
    await tx.rows(_SQL["resume_user"], id=user_id)


async def admin_origins(tx: Session, org_id: int) -> set[str]:
    return {row["origin"] for row in await tx.rows(_SQL["admin_origins"], org_id=org_id)}


async def is_short_of_a_passkey(tx: Session, org_id: int) -> bool:
    """Whether the organization requires passkeys while no admin has one."""
    return bool(await tx.value(_SQL["is_short_of_a_passkey"], org_id=org_id))


async def granted_role(tx: Session, principal_id: int, scope_id: int) -> str | None:
    role: str | None = await tx.value(_SQL["granted_role"], principal_id=principal_id, scope_id=scope_id)
    return role


async def direct_grant(tx: Session, principal_id: int, scope_id: int) -> tuple[str, bool]:
    """Returns a direct grant's role and whether it cascades. The role is empty if there is no such grant."""
    row = await tx.row(_SQL["direct_grant"], principal_id=principal_id, scope_id=scope_id)
    return (row["role"], row["cascades"]) if row else ("", False)


async def grant_refusal(tx: Session, principal_id: int, scope_id: int, role: str, cascades: bool) -> str | None:
    """Returns what the caller lacks to give this grant, if anything."""
    lacking: str | None = await tx.value(
        _SQL["grant_refusal"], principal_id=principal_id, scope_id=scope_id, role=role, cascades=cascades
    )
    return lacking


async def makers_short_of(tx: Session, agent_id: int, scope_id: int, role: str) -> list[str]:
    return [
        row["name"] for row in await tx.rows(_SQL["makers_short_of"], agent_id=agent_id, scope_id=scope_id, role=role)
    ]


async def holds_more_than_caller(session: Session, agent_id: int) -> bool:
    return bool(await session.value(_SQL["holds_more_than_caller"], agent_id=agent_id))


async def give_grant(tx: Session, principal_id: int, scope_id: int, role: str, cascades: bool) -> None:
    await tx.rows(_SQL["give_grant"], principal_id=principal_id, scope_id=scope_id, role=role, cascades=cascades)


async def revoke_grant(tx: Session, principal_id: int, scope_id: int) -> bool:
    return bool(await tx.rows(_SQL["revoke_grant"], principal_id=principal_id, scope_id=scope_id))


async def list_grants(session: Session, scope: Scope | None, name: str) -> list[Row]:
    return await session.rows(_SQL["list_grants"], scope_id=scope and scope.id, name=name)


async def holder_of_address(session: Session, org_id: int, email: str, besides: str) -> str:
    return str(await session.value(_SQL["holder_of_address"], org_id=org_id, email=email, name=besides) or "")


async def set_address(tx: Session, user_id: int, email: str) -> None:
    await tx.rows(_SQL["set_address"], id=user_id, email=email)


async def reaches_scope(session: Session, principal_id: int, scope_id: int) -> bool:
    return bool(await session.value(_SQL["reaches_scope"], principal_id=principal_id, scope_id=scope_id))


async def list_other_readers(session: Session, scope: Scope) -> list[Row]:
    return await session.rows(_SQL["list_other_readers"], path=scope.path)


async def is_just_issued(tx: Session, proof: Proof) -> bool | None:
    """Whether the credential was issued a moment ago. Returns None if it was never issued."""
    is_recent: bool | None = await tx.value(_SQL["is_just_issued"], proof_hash=stored_hash(proof), window=REPEAT_WINDOW)
    return is_recent


async def issue_credential(
    tx: Session,
    principal_id: int,
    proof: Proof,
    lifetime: timedelta,
    *,
    channel: str,
    client: str = "",
    signed_in_by: str = "",
    read_only: bool = False,
    held_to: int | None = None,
    coordinator: bool = False,
    by_invitation: bool = False,
) -> UUID:
    issued: UUID = await tx.value(
        _SQL["issue_credential"],
        principal_id=principal_id,
        proof_hash=stored_hash(proof),
        lifetime=lifetime,
        channel=channel,
        client=client,
        signed_in_by=signed_in_by,
        read_only=read_only,
        held_to=held_to,
        coordinator=coordinator,
        by_invitation=by_invitation,
    )
    return issued


async def list_credentials(session: Session, org: str, name: str, include_ended: bool = False) -> list[Row]:
    return await session.rows(_SQL["list_credentials"], org=org, name=name, include_ended=include_ended)


async def tokens_held_or_made(session: Session, principal_id: int) -> list[Row]:
    return await session.rows(_SQL["tokens_held_or_made"], id=principal_id)


async def tokens_resting_on_grant(
    session: Session, user_id: int, scope_id: int, role: str, cascades: bool
) -> list[Row]:
    return await session.rows(
        _SQL["tokens_resting_on_grant"], id=user_id, scope_id=scope_id, role=role, cascades=cascades
    )


async def list_suspended(session: Session, user_id: int) -> list[Row]:
    return await session.rows(_SQL["list_suspended"], id=user_id)


async def settle_suspended(tx: Session, item_id: UUID, is_theirs: bool) -> bool:
    return bool(await tx.value(_SQL["settle_suspended"], id=item_id, is_theirs=is_theirs))


async def find_credential(session: Session, credential_id: UUID | None, token: str) -> Row | None:
    return await session.row(
        _SQL["find_credential"],
        id=credential_id,
        proof_hash=stored_hash(token_proof(token)),
        secret_hash=stored_hash(token),
    )


async def revoke_credential(tx: Session, credential_id: UUID) -> None:
    await tx.rows(_SQL["revoke_credential"], id=credential_id)


async def sign_out(session: Session) -> None:
    await session.rows(_SQL["sign_out"])


async def create_link(
    tx: Session, principal_id: int, secret: str, lifetime: timedelta, *, by_invitation: bool = False
) -> None:
    await tx.rows(
        _SQL["create_link"],
        secret_hash=stored_hash(secret),
        principal_id=principal_id,
        lifetime=lifetime,
        by_invitation=by_invitation,
    )


async def mails_invitations(session: Session) -> bool:
    return bool(await session.value(_SQL["mails_invitations"]))


async def is_mailed(session: Session, secret: str) -> bool | None:
    """Whether the invitation with this secret goes by mail. Returns None if there is no such invitation."""
    by_mail: bool | None = await session.value(_SQL["is_mailed"], secret_hash=stored_hash(secret))
    return by_mail


async def end_links(tx: Session, principal_id: int) -> None:
    await tx.rows(_SQL["end_links"], id=principal_id)


async def link_holder(session: Session, secret: str) -> Row | None:
    return await session.row(_SQL["link_holder"], secret_hash=stored_hash(secret))


async def use_link(tx: Session, secret: str) -> Row | None:
    return await tx.row(_SQL["use_link"], secret_hash=stored_hash(secret))
