"""Listing and searching memories."""

import asyncio

from fastapi import APIRouter, Response

from cairn_core.errors import CairnError
from cairn_portal.forms import REFUSALS, Asked, blaming
from cairn_portal.pages.memories.filters import QUESTION_FIELDS, Answer, answer
from cairn_portal.scope_tree import as_tree, list_scopes
from cairn_portal.visitor import Visitor

router = APIRouter()

_PAGE_ROWS = 20


@router.get("/memories")
async def browse(visit: Visitor, asked: Asked) -> Response:
    async def answer_or_refusal() -> tuple[Answer, CairnError | None]:
        try:
            return await answer(visit, asked.only(*QUESTION_FIELDS, "cursor", "offset"), _PAGE_ROWS), None
        except REFUSALS as refusal:
            return Answer(), blaming(refusal)

    (found, error), scopes = await asyncio.gather(answer_or_refusal(), list_scopes(visit))
    return visit.page(
        "memories/memories.html",
        found=found,
        tree=as_tree(scopes),
        form=asked.only(*QUESTION_FIELDS),
        page_rows=_PAGE_ROWS,
        error=error,
    )
