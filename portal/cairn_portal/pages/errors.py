"""Errors as pages."""

from dataclasses import dataclass
from urllib.parse import quote

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from cairn_core.errors import (
    CairnError,
    Internal,
    InvalidArgument,
    InvalidDestination,
    NotFound,
    Unauthenticated,
    Unavailable,
)
from cairn_portal.forms import Fields
from cairn_portal.pages.account.sign_in import signed_out_page
from cairn_portal.rendering import render
from cairn_portal.visitor import FromAnotherSignIn

_NOT_HERE = "This page does not exist, or is not open to you."
_SIGNED_OUT = "Your sign-in has ended, so nothing was done. Keep this page open, sign in, then send the form again."
_HEADINGS = {
    "invalid_argument": (400, "That cannot be used"),
    "secret_detected": (400, "That looks like a credential"),
    "unauthenticated": (401, "Sign in again"),
    "forbidden": (403, "Not allowed"),
    "not_found": (404, "Not found"),
    "invalid_destination": (404, "Not found"),
    "conflict": (409, "Something changed"),
    "invalid_state": (409, "Something changed"),
    "internal": (500, "Something went wrong"),
    "unavailable": (503, "Try again"),
}


@dataclass(frozen=True)
class Held:
    action: str
    fields: Fields


def status_of(error: CairnError | None) -> int:
    return _HEADINGS[error.code][0] if error else 200


def _held(request: Request, posted: Fields, failure: Exception) -> Held | None:
    """The form, where sending it again can succeed. Signing out and consenting are better begun afresh."""
    may_pass = isinstance(failure, Unauthenticated | FromAnotherSignIn | Unavailable | Internal)
    if may_pass and posted["csrf_token"] and not request.url.path.startswith(("/sign-out", "/oauth/")):
        return Held(f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?"), posted)
    return None


async def error_page(request: Request, failure: Exception) -> HTMLResponse:
    posted: Fields = request.state.posted if hasattr(request.state, "posted") else Fields()
    held = _held(request, posted, failure)
    if isinstance(failure, Unauthenticated):
        if not held:
            return await signed_out_page(request, failure)
        error: CairnError = Unauthenticated(_SIGNED_OUT)
    elif isinstance(failure, NotFound | InvalidDestination):
        error = NotFound(_NOT_HERE)
    elif isinstance(failure, CairnError):
        error = failure
    elif isinstance(failure, RequestValidationError):
        error = InvalidArgument(f"`{failure.errors()[0]['loc'][-1]}` is missing or malformed.")
    elif isinstance(failure, HTTPException) and failure.status_code == 400:
        error = InvalidArgument(failure.detail)
    else:
        error = NotFound(_NOT_HERE)
    status, heading = _HEADINGS[error.code]
    if visit := getattr(request.state, "visit", None):
        page: HTMLResponse = visit.page("layout/error.html", status, heading=heading, error=error, held=held)
        return page
    return render(
        "layout/error.html", status, heading=heading, error=error, held=held, unplaced={} if held else posted.typed()
    )


HANDLED = (CairnError, RequestValidationError, HTTPException)
