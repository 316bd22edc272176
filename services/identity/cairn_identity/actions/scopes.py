"""The scope tree."""

from cairn_core.errors import Forbidden, require_at_most
from cairn_core.proofs import Proof
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_core.scopes import lineage
from cairn_core.text.validation import require_storable
from cairn_db.database import Database, Row
from cairn_identity import policy, store
from cairn_identity.actions.transaction import managing
from cairn_identity.callers import refuse_absent_caller
from cairn_runtime.settings import Limits

_DESCRIPTIONS_BYTES = 4_000_000  # a quarter of gRPC's limit


def checked_description(typed: str, limits: Limits, scanner: SecretScanner) -> str:
    """Checks a scope's description. Call it before you pass one to the actions below."""
    require_at_most("description", len(typed), limits.max_note_chars, "characters")
    scanner.refuse_secrets({"description": require_storable("description", typed)})
    return typed.strip()


def _within_a_reply(scopes: list[Row]) -> list[Row]:
    """Cuts long descriptions so that the list fits a reply. Every scope stays, since most pages need the whole list."""
    if sum(len(scope["description"].encode()) for scope in scopes) > _DESCRIPTIONS_BYTES:
        share = _DESCRIPTIONS_BYTES // len(scopes)
        for scope in scopes:
            if len(encoded := scope["description"].encode()) > share:
                scope["description"] = encoded[:share].decode(errors="ignore") + "…"
    return scopes


async def list_scopes(db: Database, proof: Proof | None, include_managed: bool = False) -> list[Row]:
    refuse_absent_caller(proof)
    if proof is None:
        return await store.list_all_scopes(db.session(None))
    return _within_a_reply(await store.list_scopes(db.session(proof), include_managed))


async def create_scope(db: Database, proof: Proof | None, typed_path: str, description: str = "") -> tuple[str, bool]:
    """Makes missing parents too, and adds no members. Returns the path, and whether it is new."""
    path = policy.new_scope_path(typed_path)
    async with managing(db, proof, path) as m:
        policy.require_browser(m.caller, or_coordinator=True)
        missing, existing = lineage(path), list[policy.Scope]()
        while missing and (found := await store.find_scope(m.tx, missing[0])):
            missing, existing = missing[1:], [*existing, found]
        policy.require_may_create(m.caller, existing, path)
        nearest = existing[-1] if existing else None
        by_person = m.caller is None or m.caller.channel == "browser"
        parent_id = nearest.id if nearest else None
        for step in missing:
            text = description if step == path else ""
            parent_id = await store.create_scope(m.tx, parent_id, step, text, by_person or not text)
        if nearest and not missing and description and m.caller is None:
            await store.describe_scope(m.tx, nearest, description, confirmed=True)
        return path, bool(missing)


async def describe_scope(db: Database, proof: Proof | None, path: str, description: str) -> None:
    """Saving a description in the browser also confirms it."""
    async with managing(db, proof, path) as m:
        policy.require_browser(m.caller)
        await store.describe_scope(m.tx, await m.managed_scope(path), description, confirmed=True)


async def delete_scope(db: Database, proof: Proof | None, path: str) -> None:
    async with managing(db, proof, path) as m:
        policy.require_browser(m.caller)
        scope = await m.managed_scope(path)
        if m.caller and scope.id == scope.org_id:
            raise Forbidden("Only the operator can delete an organization.", needs="operator")
        if m.caller and not m.caller.is_admin and await store.holds_others_scopes(m.tx, scope):
            raise Forbidden(
                f"{scope.path} holds sub-scopes that you do not maintain, so nothing was deleted. Ask an admin.",
                needs="admin",
            )
        await store.delete_scope(m.tx, scope)
