"""Lists the skills that the visitor can read."""

from fastapi import APIRouter, Response

from cairn_portal.forms import REFUSALS, Asked, Fields, blaming
from cairn_portal.pages.memories.filters import Answer, answer
from cairn_portal.scope_tree import list_scopes
from cairn_portal.visitor import Visitor

router = APIRouter()

_PAGE_ROWS = 50


@router.get("/skills")
async def skills(visit: Visitor, asked: Asked) -> Response:
    form, found, error = asked.only("query", "scope"), Answer(), None
    question = Fields(
        form | asked.only("cursor", "offset"), kinds="skill", sort="" if form["query"].strip() else "title"
    )
    try:
        found = await answer(visit, question, _PAGE_ROWS)
    except REFUSALS as refusal:
        error = blaming(refusal)
    return visit.page("files/skills.html", found=found, scopes=await list_scopes(visit), form=form, error=error)
