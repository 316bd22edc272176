"""Declares who may make each call. A call that declares nothing is refused."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any, TypeVar

from cairn_core.errors import Forbidden, no_live_credential
from cairn_core.proofs import Proof
from cairn_db.database import Database
from cairn_identity import policy, store
from cairn_runtime.rpc import Context, proof_of

Method = TypeVar("Method", bound=Callable[..., Awaitable[Any]])

_is_serving_a_call = ContextVar("is_serving_a_call", default=False)


class Callers(Enum):
    """The kinds of caller, each narrower than the one before.

    The action decides which scopes and people they may touch.
    """

    ANYONE = auto()
    CREDENTIALS = auto()
    COORDINATORS = auto()  # and browsers
    BROWSERS = auto()
    ADMINS = auto()  # in a browser


def open_to(callers: Callers) -> Callable[[Method], Method]:
    def declare(method: Method) -> Method:
        vars(method)["callers"] = callers
        return method

    return declare


def refuse_absent_caller(proof: Proof | None) -> None:
    """Refuses a network call that has no proof.

    Inside a program that holds the database, no proof means the operator.
    """
    if proof is None and _is_serving_a_call.get():
        raise no_live_credential()


class Gate:
    """Wraps a servicer, and lets a call through only for the callers that its method declares."""

    def __init__(self, servicer: object, db: Database) -> None:
        self._servicer = servicer
        self._db = db

    async def _admit(self, callers: Callers | None, context: Context) -> None:
        if callers is None:
            raise Forbidden("Nobody may make this call.")
        if callers is Callers.ANYONE:
            return
        proof = proof_of(context)
        if callers is Callers.CREDENTIALS:
            return  # PostgreSQL refuses a dead one at the first statement, which spares every request a trip
        if not (caller := await store.caller(self._db.session(proof))):
            raise no_live_credential()
        policy.require_browser(caller, or_coordinator=callers is Callers.COORDINATORS)
        if callers is Callers.ADMINS:
            policy.require_admin(caller)

    def __getattr__(self, name: str) -> Callable[[Any, Context], Awaitable[Any]]:
        method = getattr(self._servicer, name)

        async def admitted(request: Any, context: Context) -> Any:
            _is_serving_a_call.set(True)  # each call has a task of its own
            await self._admit(getattr(method, "callers", None), context)
            return await method(request, context)

        return admitted
