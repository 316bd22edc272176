"""Cairn suggests the multilingual model where much of the text is not English."""

import json

import pytest

from tests.support.instance import run_cairn

FOREIGN = [
    "Die Datenbank wird jede Nacht gesichert, und das Ergebnis ist nicht öffentlich.",
    "Les sauvegardes de la base sont faites chaque nuit pour le client.",
    "数据库每晚备份一次。",
    "Резервные копии создаются каждую ночь.",
]
ENGLISH = [
    "Workers die when memory runs out.",
    "See example.com and api.example.com/la/le.",
    "Ask José or Zoë about the café's Wi-Fi.",
    "`kubectl rollout undo deploy/web` — ✅ works → done",
]


@pytest.mark.parametrize("text", FOREIGN + ENGLISH)
async def test_which_texts_seem_foreign(cairn, text):
    assert await cairn.sql("SELECT seems_foreign(%(text)s) AS it", text=text) == [{"it": text in FOREIGN}]


async def test_doctor_and_the_status_page_suggest_it(cairn, org, team, tmp_path):
    async def suggested(agent):
        doctor = await run_cairn("doctor", "--json", cwd=tmp_path, url=cairn.mcp_url, token=agent.token)
        return any("=multilingual" in check["message"] for check in json.loads(doctor.out)["checks"])

    await org.user("ada", "", "maintainer")
    admin, outsider = await org.browser("ada"), await org.user("sam", "sales")
    for text in ENGLISH:
        await team.note(text)
    assert "=multilingual" not in (await admin.get("/status")).text
    for text in FOREIGN:
        await team.note(text)
    assert "=multilingual" in (await admin.get("/status")).text
    assert (await suggested(team.reader), await suggested(outsider)) == (True, False)
