"""Errors as pages."""

from dataclasses import dataclass
from urllib.parse import quote

from fastapi import Request, Response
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
from cairn_portal.forms import Fields, own_address, see
from cairn_portal.pages.account.sign_in import signed_out_page
from cairn_portal.rendering import HEADINGS, render
from cairn_portal.visitor import FromAnotherSignIn

_NOT_HERE = "This page does not exist, or is not open to you."
_SIGNED_OUT = "Your sign-in has ended, so nothing was done. Keep this page open, sign in, then send the form again."


@dataclass(frozen=True)
class UnsentForm:
    action: str
    fields: Fields


def _unsent(request: Request, posted: Fields, failure: Exception) -> UnsentForm | None:
    """The posted form, if sending it again could succeed. Sign-out and consent forms are never offered again."""
    may_pass = isinstance(failure, Unauthenticated | FromAnotherSignIn | Unavailable | Internal)
    if may_pass and posted["csrf_token"] and not request.url.path.startswith(("/sign-out", "/oauth/")):
        return UnsentForm(own_address(request), posted)
    return None


async def error_page(request: Request, failure: Exception) -> Response:
    if isinstance(failure, HTTPException) and (failure.status_code, request.method) == (405, "GET"):
        # Only a form goes to this address, which lies below that of its page.
        return see("/" + quote(request.scope["path"].rpartition("/")[0].lstrip("/")))
    posted: Fields = request.state.posted if hasattr(request.state, "posted") else Fields()
    unsent = _unsent(request, posted, failure)
    if isinstance(failure, Unauthenticated):
        if not unsent:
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
    _, heading = HEADINGS[error.code]
    if visit := getattr(request.state, "visit", None):
        page: HTMLResponse = visit.page("layout/error.html", heading=heading, error=error, unsent=unsent)
        return page
    return render(
        "layout/error.html",
        heading=heading,
        error=error,
        unsent=unsent,
        unplaced={} if unsent else posted.typed(),
    )


HANDLED = (CairnError, RequestValidationError, HTTPException)
