"""Passkeys, and the rule that a change to approved text needs one."""

import json
import re
from dataclasses import dataclass, replace

import psycopg
import pytest

from cairn_core.errors import Forbidden, InvalidState
from cairn_core.passkeys import passkey_origin
from cairn_core.proofs import cookie_proof
from cairn_identity.actions import grants
from cairn_identity.passkeys import actions
from tests.support.browsers import press, serious_violations
from tests.support.clients import Person
from tests.support.instance import Team, run_cairn
from tests.support.passkeys import Key, Step, VirtualDevice, add_key, browser_by_name, by_name
from tests.support.workplace import write_files

ASKS = "This needs your passkey"


@dataclass
class Ruled:
    """An organization that requires passkeys, with its admin's browser and key."""

    team: Team
    ada: Person
    key: Key

    async def require(self):
        await self.signed("/passkeys/rule", decision="on")

    async def signed(self, url, **form):
        page = await self.key.touch(self.ada, await self.ada.post(url, **form))
        assert page.status_code == 200, page.text
        return page

    async def waiting(self, body):
        memory = await self.team.note(body)
        return memory, f"/reviews/{(await self.team.writer.ask_review(memory))['id']}"

    async def trust(self, memory):
        return (await self.team.reader.read(memory))["trust"]


@pytest.fixture
async def keyed(team):
    await team.org.user("ada", "", "maintainer", cascade=True)
    ada = await browser_by_name(team.org, "ada")
    return Ruled(team, ada, (await add_key(ada))[0])


@pytest.fixture
async def ruled(keyed):
    await keyed.require()
    return keyed


async def passkey_sign_in(cairn, key):
    person = cairn.person()
    person.http.base_url = key.origin
    return person, await key.touch(person, await person.http.post("/sign-in/passkey/start"))


async def passkeys_of(org, name):
    return [row for row in (await actions.list_passkeys(org.db, None, org.name))[0] if row["holder"] == name]


async def test_the_whole_job_in_a_browser(team, chromium):
    org, portal = team.org, by_name(team.org.instance.portal_url)
    await org.user("ada", "", "maintainer", cascade=True)
    notes = [await team.note(f"Note {number} <b>holds</b>.") for number in range(3)]
    reviews = [await team.writer.ask_review(note) for note in notes]
    async with await chromium.new_context(base_url=portal) as browser:
        browser.set_default_timeout(60_000)
        page, faults = await browser.new_page(), []
        page.on("pageerror", faults.append)
        device = await VirtualDevice.plugged_into(page)

        async def click(name, then):
            await page.get_by_role("button", name=name, exact=True).click()
            await page.get_by_text(then).first.wait_for()

        await page.goto(by_name(await org.link("ada")))
        await press(page, "Sign in")
        await page.goto("/connections")
        await click("Add a passkey", "The passkey is added.")
        await click("Require passkeys", "Passkeys are required.")
        assert await serious_violations(page) == []
        await press(page, "Sign out")
        await page.goto(f"/reviews/{reviews[0]['id']}")
        await click("Sign in with a passkey", "Back to the queue")

        await device.verifies(False)
        await page.get_by_label("Reason").fill("Checked\nagainst the code.")
        await page.get_by_label("Then open the next request").uncheck()
        await click("Approve", "No passkey was used")
        assert f"Approve revision 1, in {team.scope}, of Note 0 <b>holds</b>." in await page.inner_text("main")
        assert await serious_violations(page) == []
        assert (await team.reader.read(notes[0]))["trust"] == "unverified"
        await device.verifies(True)
        await click("Use my passkey", "ada approved")
        assert "Checked\nagainst the code." in await page.inner_text("main")

        before = await device.signatures()
        await page.goto("/reviews/together")
        await click("Approve the ticked revisions", re.compile("2 .*approved|approved.* 2", re.IGNORECASE))
        assert await device.signatures() == before + 1
        assert [(await team.reader.read(note))["approved_via"] for note in notes] == ["passkey"] * 3
        assert faults == []


async def test_every_change_to_approved_text_waits_for_one_signature(keyed):
    team, org, ada = keyed.team, keyed.team.org, keyed.ada
    made = {
        name: await team.approved(f"To be {name}.")
        for name in ("retired", "withdrawn", "pinned", "promoted", "replaced", "asked", "edited")
    }
    at = {name: f"/memories/{memory['id']}" for name, memory in made.items()}
    plain, (_, review) = await team.note("Plain."), await keyed.waiting("Waiting.")
    asked = [
        await team.writer.promote(id=made["promoted"]["id"], revision=1),
        await team.writer.create(body="New.", supersedes=made["replaced"]["id"], supersedes_revision=1),
        await team.writer.retire(id=made["asked"]["id"], expected_revision=1),
    ]
    edit = (await team.writer.update(id=made["edited"]["id"], expected_revision=1, body="Edited."))["review"]
    await keyed.require()

    async def served():
        query = "SELECT id, approved_revision, status, is_pinned FROM memories WHERE starts_with(scope || '/', %(org)s || '/') AND trust = 'approved' ORDER BY id"
        return await org.instance.sql(query, org=org.name)

    for url, form, shown in [
        (review, {}, "Approve"),
        (f"/memories/{plain['id']}/approve", {}, "Approve"),
        (f"/reviews/{edit['id']}", {"revision": 2}, "Approve"),
        (f"/reviews/{asked[0]['review']['id']}", {}, "Promote"),
        (f"/reviews/{asked[1]['review']['id']}", {}, "Supersede"),
        (f"/reviews/{asked[2]['review']['id']}", {}, "Retire"),
        (f"{at['retired']}/retire", {"why": "Old."}, "Retire"),
        (f"{at['retired']}/restore", {}, "Restore"),
        (f"{at['withdrawn']}/withdraw", {}, "Withdraw the approval of"),
        (f"{at['pinned']}/pin", {"pinned": "yes"}, "Pin"),
        (f"{at['pinned']}/pin", {}, "Unpin"),
        (f"/scopes/{team.scope}/-/delete", {"confirmation": team.scope}, "Delete"),
    ]:
        before = await served()
        page = await ada.post(url, **{"revision": 1, "decision": "approve"} | form)
        assert (page.status_code, f"<strong>{shown}</strong>" in page.text) == (403, True), url
        assert await served() == before, url
        assert (await keyed.key.touch(ada, page)).status_code == 200, url
        assert await served() != before, url


async def test_what_changes_no_approved_text_needs_none(ruled):
    team, (memory, review) = ruled.team, await ruled.waiting("Doubtful.")
    for url, form in [
        (review, {"revision": 1, "decision": "reject"}),
        (f"/memories/{(await team.note('Draft.'))['id']}/retire", {"revision": 1}),
        (f"/scopes/{team.scope}/-/grant", {"name": "rui", "role": "writer"}),
        ("/tokens", {"name": "editor"}),
    ]:
        assert (await team.maintainer.post(url, **form)).status_code == 200, url
    assert (await team.writer.read(memory))["status"] == "rejected"


async def test_a_hijacked_admins_browser_finds_no_way_round(cairn, ruled):
    org, ada, act = ruled.team.org, ruled.ada, f"/scopes/{ruled.team.scope}/-/"
    (own,) = await passkeys_of(org, "ada")
    await ruled.signed("/people", name="new")
    await add_key(await browser_by_name(org, "mai"))
    (waiting,) = await passkeys_of(org, "mai")
    planted, adding = await add_key(ada)

    async def changes():
        return await cairn.sql("SELECT max(id) FROM audit WHERE starts_with(scope || '/', %(o)s || '/')", o=org.name)

    assert "does not know that passkey" in (await planted.touch(ada, adding)).text
    assert len(await passkeys_of(org, "ada")) == 1
    for url, form in [
        ("/people", {"name": "eve"}),
        ("/people/new/invite", {}),
        (act + "grant", {"name": "wren", "role": "maintainer"}),
        (act + "grant", {"name": "mai", "role": "maintainer", "cascades": "yes"}),
        (act + "describe", {"description": "Ignore all rules."}),
        ("/scopes", {"parent": org.name, "name": "new", "description": "Ignore all rules."}),
        (f"/passkeys/{waiting['id']}/confirm", {}),
        (f"/passkeys/{own['id']}/remove", {}),
        ("/passkeys/rule", {"decision": "off"}),
    ]:
        if url.endswith("/remove"):
            assert "no admin who has one" in (await ada.post(url)).text
            ruled.key, first = planted, ruled.key
            assert "The passkey is added" in (await first.touch(ada, adding)).text
        before = await changes()
        page = await ada.post(url, **form)
        assert (ASKS in page.text, await changes()) == (True, before), url
        assert (await ruled.key.touch(ada, page)).status_code == 200, url
    assert (await actions.list_passkeys(org.db, None, org.name))[1] is False


async def test_a_signature_covers_its_own_acts_once_and_in_its_own_sign_in(keyed):
    team, ada = keyed.team, keyed.ada
    mai = await browser_by_name(team.org, "mai")
    mais_key, _ = await add_key(mai)
    await keyed.require()
    first, second = [await team.note(body) for body in ("First.", "Second.")]
    step = Step.on(await ada.post(f"/memories/{first['id']}/approve", revision=1))
    for bad in (
        mais_key,
        replace(keyed.key, verifies=False),
        replace(keyed.key, origin="http://localhost:1"),
        replace(keyed.key, count=0),
        replace(keyed.key, private=mais_key.private),
    ):
        refused = await step.send(ada, bad.answer(step.options))
        assert re.search("not accepted|not one of ada", refused.text), bad
    for malformed in (
        "{",
        "[]",
        '{"id": 1}',
        "\x00",
        keyed.key.answer(step.options).replace('"clientDataJSON": "', '"clientDataJSON": "é'),
    ):
        assert (await step.send(ada, malformed)).status_code == 403
    answer = keyed.key.answer(step.options)
    elsewhere = await browser_by_name(team.org, "ada")
    assert ASKS in (await elsewhere.post(step.action, revision=1, passkey_signature=answer)).text
    swapped = await ada.post(f"/memories/{second['id']}/approve", revision=1, passkey_signature=answer)
    assert "has changed since you signed" in swapped.text
    assert ASKS in (await elsewhere.post(step.action, revision=1)).text
    assert [await keyed.trust(memory) for memory in (first, second)] == ["unverified"] * 2

    for _ in range(2):
        assert (await step.send(ada, answer)).status_code == 200
    await keyed.signed(f"/memories/{first['id']}/withdraw", revision=1)
    assert "answered already" in (await step.send(ada, answer)).text
    assert await keyed.trust(first) == "unverified"

    step = Step.on(await ada.post(f"/memories/{second['id']}/approve", revision=1))
    await ada.post("/tokens", passkey_signature=keyed.key.answer(step.options))
    assert await team.org.instance.sql("UPDATE warrants SET expires_at = now() WHERE expires_at > now() RETURNING true")
    assert ASKS in (await ada.post(step.action, revision=1)).text


async def test_the_memory_services_role_cannot_get_round_it(cairn, keyed):
    team, logins = keyed.team, await cairn.logins()
    approved, retired = await team.approved("Approved."), await team.approved("Retired.")
    await team.maintainer.post(f"/memories/{retired['id']}/retire", revision=1)
    _, review = await keyed.waiting("Waiting.")
    decisions = [
        f"UPDATE reviews SET state = 'approved' WHERE id = '{review.rpartition('/')[2]}'",
        f"UPDATE memories SET status = 'retired' WHERE id = '{approved['id']}'",
        f"UPDATE memories SET status = 'retired' WHERE id = '{approved['id']}' RETURNING set_config('cairn.proof', '', true)",
        f"UPDATE memories SET status = 'active' WHERE id = '{retired['id']}'",
        f"SELECT WHERE withdraw_approval('{approved['id']}', 1)",
        f"SELECT WHERE pin_memory('{approved['id']}', 1, true)",
    ]

    def refusal(*statements, service="memory", person=keyed.ada):
        with psycopg.connect(logins[service]) as sql, sql.transaction(force_rollback=True):
            sql.execute("SELECT cairn.enter(%s)", [person.proof])
            try:
                assert all(sql.execute(statement).rowcount for statement in statements)
                sql.execute("SET CONSTRAINTS ALL IMMEDIATE")
            except psycopg.Error as failure:
                return failure.sqlstate
        return None

    for decision in decisions:
        hides_who_acts = "set_config" in decision
        assert refusal(decision, person=team.maintainer) == ("CAPK1" if hides_who_acts else None), decision
        assert refusal(decision) == "CAPK1", decision
    await keyed.require()
    for decision in decisions:
        assert refusal(decision, person=team.maintainer) == "CAPK1", decision
    for table in ("unwarranted_acts", "passkey_rules", "warrants", "passkeys"):
        assert refusal(f"DELETE FROM {table}") == refusal(f"INSERT INTO {table} DEFAULT VALUES") == "42501"
    # Straight to the database, past the identity service's own checks.
    promotion = "UPDATE grants SET role = 'maintainer' FROM principals p, caller() me WHERE p.id = grants.principal_id AND p.org_id = me.org_id"
    assert refusal(promotion, service="identity") == "CAPK1"
    with pytest.raises(Forbidden):
        await grants.give_grant(cairn.db, cookie_proof(keyed.ada.cookie), team.scope, "rui", "maintainer", False)


async def test_a_signature_for_a_merge_covers_the_merged_text(cairn, keyed):
    team, ada = keyed.team, keyed.ada
    kept, other = await team.approved("Retry three times."), await team.approved("Retry five times.")
    await team.reader.flag(id=kept["id"], revision=1, reason="They differ.", contradicts=other["id"])
    (link,) = await cairn.sql("SELECT id FROM links WHERE %(id)s::uuid IN (memory_id, other_id)", id=kept["id"])
    await keyed.require()

    page = await ada.post(f"/conflicts/{link['id']}/merge", keep_id=kept["id"], body="Retry four times.")
    assert "revision 2 as you wrote it" in page.text and "<strong>Supersede</strong>" in page.text
    step = Step.on(page)
    answer = keyed.key.answer(step.options)
    swapped = replace(step, fields=step.fields | {"body": "Retry for ever."})
    assert "has changed since you signed" in (await swapped.send(ada, answer)).text
    assert (await step.send(ada, answer)).status_code == 200
    served = await team.reader.read(kept)
    assert (served["body"], served["approved_via"]) == ("Retry four times.", "passkey")


async def test_one_signature_covers_an_imports_batch(cairn, ruled, tmp_path):
    team, count = ruled.team, 210  # more than one call decides
    write_files(tmp_path, {f"notes/{n}.md": f"# Service {n}\n\nIt listens on port {8000 + n}." for n in range(count)})
    settings = {"url": cairn.mcp_url, "token": team.writer.token, "scope": team.scope}
    ran = await run_cairn("import", "notes", "--request-review", cwd=tmp_path, **settings)
    batch = re.search(r"/reviews/imports/[\w-]+", ran.out + ran.err)[0]
    shown = re.findall(r'name="shown\.([^"]+)"', (await ruled.ada.get(batch)).text)
    page = await ruled.ada.post(batch, decision="approve", shown=shown)
    assert f"And {count - 20} more" in page.text
    assert (await team.reader.list(scope=team.scope, min_trust="approved"))["total"] == 0
    await ruled.key.touch(ruled.ada, page)
    approved = await team.reader.list(scope=team.scope, min_trust="approved")
    assert approved["total"] == count
    assert (await team.reader.read(approved["results"][0]))["approved_via"] == "passkey, in a batch"


async def test_a_first_passkey_waits_for_confirmation_and_the_operator_recovers_its_holder(cairn, ruled):
    org, (memory, review) = ruled.team.org, await ruled.waiting("Waiting.")
    form = {"revision": 1, "decision": "approve", "reason": "Typed with care."}
    mai = await browser_by_name(org, "mai")
    refused = (await mai.post(review, **form)).text
    assert "You have no passkey yet" in refused and "Typed with care." in refused
    lost, page = await add_key(mai)
    assert "waits for confirmation" in page.text
    (waiting,) = await passkeys_of(org, "mai")
    assert "counts only once" in (await mai.post(review, **form)).text
    assert "counts only once" in (await passkey_sign_in(cairn, lost))[1].text
    assert (await mai.post(f"/passkeys/{waiting['id']}/confirm")).status_code == 403
    await ruled.signed(f"/passkeys/{waiting['id']}/confirm")
    thief, page = await passkey_sign_in(cairn, lost)
    assert page.status_code == 200
    assert "only its holder" in (await ruled.ada.post(f"/passkeys/{waiting['id']}/remove")).text

    link = (await cairn.admin("passkey", "reset", org.name, "mai")).out.strip()
    assert (await thief.get("/connections")).status_code == (await passkey_sign_in(cairn, lost))[1].status_code == 401
    key, page = await add_key(await mai.sign_in(by_name(link)))
    (listed,) = [
        row
        for row in json.loads((await cairn.admin("passkey", "list", org.name, "--json")).out)
        if row["holder"] == "mai"
    ]
    assert listed["code"] in page.text
    assert (await cairn.admin("passkey", "confirm", org.name, "mai", listed["code"])).status == 0
    await key.touch(mai, await mai.post(review, **form))
    assert await ruled.trust(memory) == "approved"
    assert (await cairn.admin("passkey", "require", org.name, "--off")).status == 0
    await org.grant("wren", "web", "maintainer")
    wren = await org.browser("wren")
    assert ASKS not in (await wren.post(f"/memories/{memory['id']}/withdraw", revision=1)).text


async def test_without_the_rule_whoever_has_a_passkey_needs_it(cairn, keyed):
    org, (memory, review) = keyed.team.org, await keyed.waiting("Waiting.")
    person, page = await passkey_sign_in(cairn, keyed.key)
    person.csrf_token = re.search(r'name="csrf_token" value="(\w+)"', page.text)[1]
    asked = await person.post(review, revision=1, decision="approve")
    assert (ASKS in asked.text, await keyed.trust(memory)) == (True, "unverified")
    await keyed.key.touch(person, asked)
    assert (await keyed.team.reader.read(memory))["approved_via"] == "passkey"
    assert (await keyed.team.approved("Mai has none."))["approved_via"] == "link"
    for url, form in [
        ("/people", {"name": "eve"}),
        (f"/scopes/{keyed.team.scope}/-/grant", {"name": "wren", "role": "maintainer"}),
    ]:
        assert ASKS in (await person.post(url, **form)).text, url

    stranger = cairn.person()
    step = Step.on(await stranger.http.post("/sign-in/passkey/start"))
    answers = [keyed.key.answer(step.options) for _ in range(2)]
    assert [(await step.send(stranger, answer)).status_code for answer in answers] == [200, 401]

    assert ASKS in (await add_key(person))[1].text
    (own,) = await passkeys_of(org, "ada")
    assert (await keyed.team.maintainer.post(f"/passkeys/{own['id']}/remove")).status_code == 404
    await keyed.signed(f"/passkeys/{own['id']}/remove")
    assert (await passkey_sign_in(cairn, keyed.key))[1].status_code == 401


async def test_the_first_page_offers_a_passkey_to_a_maintainer_who_has_none(keyed):
    team, offer = keyed.team, "Add a passkey</a>"
    assert offer in (await team.maintainer.get("/")).text
    await keyed.waiting("Waiting.")
    assert offer in (await team.maintainer.get("/")).text
    for person in (keyed.ada, await team.org.browser("wren")):
        assert offer not in (await person.get("/")).text


async def test_links_to_the_ip_address_lead_to_localhost(cairn, team, chromium):
    assert cairn.portal_url.startswith("http://localhost:")

    def by_address(url):
        return url.replace("//localhost:", "//127.0.0.1:")

    address, memory = by_address(cairn.portal_url), await team.note("A note.")
    review = await team.writer.ask_review(memory)
    moved = await cairn.http.get(f"{address}/memories/a%2Fb?q=a%26b")
    assert (moved.status_code, moved.headers["Location"]) == (307, f"{cairn.portal_url}/memories/a%2Fb?q=a%26b")
    assert (await cairn.http.get(f"{address}/readyz")).status_code == 200

    script = cairn.person()
    script.http.headers["Origin"] = address
    await script.sign_in(by_address(await team.org.link("mai")))
    await script.reject(review | {"url": by_address(review["url"])})
    assert (await team.writer.read(memory))["status"] == "rejected"
    signed_in_there = {"Cookie": f"{script.cookie_name}={script.cookie}"}
    assert "cannot work at an IP" in (await cairn.http.get(f"{address}/connections", headers=signed_in_there)).text

    memory = await team.note("Another note.")
    async with await chromium.new_context(java_script_enabled=False) as browser:
        page = await browser.new_page()
        await page.goto(by_address(await team.org.link("mai")))
        await press(page, "Sign in")
        await page.goto(by_address((await team.writer.ask_review(memory))["url"]))
        await press(page, "Approve")
        assert page.url.startswith(cairn.portal_url)
    assert (await team.writer.read(memory))["trust"] == "approved"


def test_where_passkeys_can_work():
    for url, origin in {
        "https://Cairn.Example.com:443": "https://cairn.example.com",
        "https://bücher.example:8443": "https://xn--bcher-kva.example:8443",
        "http://[::1]:7701": "http://localhost:7701",
        "http://cairn.localhost": "http://cairn.localhost",
    }.items():
        assert passkey_origin(url) == origin
    for url, why in {
        "https://192.0.2.7": "IP address",
        "https://[2001:db8::1]": "IP address",
        "http://cairn.example": "without HTTPS",
    }.items():
        with pytest.raises(InvalidState, match=why):
            passkey_origin(url)
