"""OAuth's authorization endpoint, where a person lets a client act as them."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from cairn_api.v1 import oauth_pb2 as pb
from cairn_core.errors import CairnError, InvalidDestination
from cairn_core.scopes import PERSONAL
from cairn_portal.forms import Fields, Posted, blaming
from cairn_portal.scope_tree import list_scopes
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

# The usual policy without form-action. Browsers hold every redirect after a form to that directive, and a
# client's callback may go on to another site or to an app.
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)


async def _consent_page(visit: Visit, query: str, form: Fields, error: CairnError | None = None) -> Response:
    question = await visit.call(visit.services.oauth.AskConsent, pb.AskConsentRequest(query=query))
    if question.refusal_url:
        return RedirectResponse(question.refusal_url, 303)
    scopes = [scope.path for scope in await list_scopes(visit) if scope.path != PERSONAL]
    page = visit.page("account/consent.html", question=question, query=query, scopes=scopes, form=form, error=error)
    page.headers["Content-Security-Policy"] = _POLICY
    return page


@router.get("/oauth/authorize")
async def ask(request: Request, visit: Visitor) -> Response:
    return await _consent_page(visit, request.url.query, Fields())


@router.post("/oauth/authorize")
async def decide(request: Request, visit: Visitor, form: Posted) -> Response:
    decision = pb.DecideConsentRequest(
        query=request.url.query,
        allow=form["decision"] == "allow",
        read_only=bool(form["read_only"]),
        held_to=form["held_to"],
    )
    try:
        return RedirectResponse((await visit.call(visit.services.oauth.DecideConsent, decision)).redirect_url, 303)
    except InvalidDestination as error:
        return await _consent_page(visit, request.url.query, form, blaming(error, "held_to"))
