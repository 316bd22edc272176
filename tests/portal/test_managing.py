"""Access, tokens, scopes and the audit log, in Chromium."""

import csv
import io

from cairn_identity.actions import principals
from tests.support.browsers import press, serious_violations, signed_in


async def test_the_access_table_and_the_audit_log_say_what_is_so(team, chromium):
    await team.org.user("pia", "web/api")
    await team.org.grant("rui", "", "writer", cascade=True)
    await team.note("Ten.", title="The pool holds ten connections")
    await team.note("Blue.", title="The pool is blue")
    async with signed_in(chromium, team.org, "mai") as page:
        await page.goto(f"/scopes/{team.scope}")
        rows = [" ".join(row.split()) for row in await page.locator("tbody tr").all_inner_texts()]
        assert rows == [
            "mai maintainer Granted here. Revoke",
            "pia reader A member of a sub-scope that you do not manage reads its ancestors.",
            f"rui writer Granted here. The grant on {team.org.name} cascades. Revoke",
            "wren writer Granted here. Revoke",
        ]

        await page.goto("/audit")
        await page.get_by_label("Target").fill("Connections  pool")
        assert "The pool holds ten connections" in await press(page, "Filter")
        export = await page.request.get(await page.get_by_role("link", name="Export as CSV").get_attribute("href"))
        entries = csv.DictReader(io.StringIO(await export.text()))
        assert {entry["title"] for entry in entries} == {"The pool holds ten connections"}


async def test_tokens_and_the_audit_log_have_pages(team, chromium):
    await team.org.grant("mai", "", "maintainer")
    for number in range(42):
        await team.org.token("mai", client=f"Token {number}")
    async with signed_in(chromium, team.org, "mai") as page:
        await page.goto("/tokens")
        assert "21 to 40 of 43" in await press(page, "Next", "link")
        assert await serious_violations(page) == []
        assert "21 to 40 of 43" in await press(page, "Revoke")
        assert "Revoked and expired" in await press(page, "Next", "link")
        await press(page, "Previous", "link")
        assert "Token 41" in await press(page, "Previous", "link")

        await page.goto("/audit")
        assert "51 to " in await press(page, "Next", "link")
        assert "1 to 50" in await press(page, "Previous", "link")


async def test_a_deleted_scope_ends_its_tokens_and_useless_requests_are_refused(team, chromium):
    org = team.org
    await org.grant("mai", "", "maintainer", cascade=True)
    held = await org.token("mai", client="Held", held_to=await org.scope("web/api"))
    await principals.create_agent(org.db, None, team.scope, "bot")
    await org.token("bot", client="Nightly")
    data = await org.scope("data")
    async with signed_in(chromium, org, "mai") as page:
        await page.goto("/tokens?agent=bot")
        await page.get_by_label("Name").fill("Useless")
        await page.get_by_label("Held to").select_option(data)
        assert f"bot cannot read {data}" in await press(page, "Create the token")
        for name, said in (("pat", "/sign-in/"), ("patricia", "pat has that address already")):
            await page.goto("/people")
            await page.get_by_label("Name").fill(name)
            await page.get_by_label("Email").fill("Pat@example.com")
            assert said in await press(page, "Invite")

        await page.goto(f"/scopes/{team.scope}")
        await page.get_by_label("to confirm").fill(team.scope)
        await press(page, "Delete for good")
        for path, name in (("/tokens", "Held"), ("/tokens?agent=bot", "Nightly")):
            await page.goto(path)
            assert "revoked 2" in await page.locator("li", has_text=name).inner_text()
        assert (await held.post("tools/list")).status_code == 401
        await page.goto("/audit?action=scope.deleted")
        assert await page.locator("td .scope").all_inner_texts() == [team.scope, f"{team.scope}/api"]
        await page.goto(f"/scopes/{data}")
        await page.get_by_label("New agent's name").fill("bot")
        assert "Saved." in await press(page, "Add the agent")
