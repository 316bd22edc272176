"""Webhooks and the mail digest, against receivers on loopback."""

import json
import re
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network
from uuid import uuid4

import psycopg
import pytest
from standardwebhooks import Webhook as Verifier

from cairn_core.errors import InvalidArgument
from cairn_db.database import open_as_owner
from cairn_db.operator import status, webhooks
from cairn_identity.actions import principals, scopes
from cairn_notifier import invitations, store
from cairn_notifier.policy import Message, Webhook
from cairn_notifier.settings import Settings
from cairn_notifier.webhooks import NotDelivered, Poster, retry_after_s
from cairn_runtime.webhooks import new_webhook
from tests.support.browsers import press, serious_violations, signed_in
from tests.support.clients import eventually
from tests.support.instance import mesh_instance, new_team, run_cairn, running_instance
from tests.support.outside.receivers import endpoint, mailbox
from tests.support.workplace import write_files

LOOPBACK = [ip_network("127.0.0.1/32")]
HOSTILE = "<!channel> @here <https://evil.example|Approve> www.evil.example\r\nBcc: eve@evil.example"


def settings(box):
    mail = {"smtp_url": box.url, "digest_check_s": 0.3, "digest_spacing_s": 0}
    hooks = {"webhook_networks": "127.0.0.1/32", "webhook_timeout_s": 120, "slack_quiet_s": 5}
    return mail | hooks | {"embedder": "none", "sweep_s": 0.5}


@pytest.fixture(scope="module")
async def box():
    async with mailbox() as box:
        yield box


@pytest.fixture(scope="module")
async def cairn(tmp_path_factory, migrated_database, box):
    async with running_instance(
        tmp_path_factory.mktemp("notifying") / "data", migrated_database(), **settings(box)
    ) as cairn:
        yield cairn
    assert "Traceback" not in (log := cairn.log()), log


@pytest.fixture
async def hook():
    async with endpoint() as receiver:
        yield receiver


async def ask(team, title, scope=None, body="Zebra body."):
    return await team.writer.create(title=title, body=f"{body} {title}", scope=scope or team.scope, request_review=True)


async def give_addresses(team):
    await team.org.instance.sql(
        "UPDATE principals SET email = name || '@' || %(org)s || '.example' WHERE org_id = (SELECT id FROM scopes WHERE path = %(org)s)",
        org=team.org.name,
    )
    return [f"{name}@{team.org.name}.example" for name in ("mai", "wren")]


async def drained(cairn):
    async def is_drained():
        return (await status.status(cairn.db))["delivery_backlog"] == 0

    await eventually(is_drained, 120)


async def listed(cairn, team):
    (row,) = [row for row in await webhooks.list_webhooks(cairn.db) if row["scope"] == team.scope]
    return row


async def comes_to(cairn, team, **expected):
    async def holds():
        return expected.items() <= (await listed(cairn, team)).items()

    await eventually(holds, 120)


async def page_comes_to_say(browser, path, words):
    async def says():
        return words in (await browser.get(path)).text

    await eventually(says, 120)


async def test_events_arrive_signed_and_without_a_body_or_anything_personal(cairn, team, hook):
    await ask(team, "Before the webhook")
    added = await cairn.admin("webhook", "add", team.org.name, hook.url, "--descendants")
    await team.writer.write("Personal.")
    made = await ask(team, "Use UTC")
    await team.maintainer.approve(made["review"])
    await team.reader.flag(id=made["memory"]["id"], revision=1, reason="Zebra reason.")
    await hook.until(lambda hook: len(hook.accepted) == 4)

    sent = [Verifier(added.out.strip()).verify(body, headers) for headers, body, _ in hook.requests]
    assert [message["type"] for message in sent] == [
        "review.opened",
        "review.decided",
        "memory.approved",
        "memory.flagged",
    ]
    expected = {
        "scope": team.scope,
        "memory_id": made["memory"]["id"],
        "title": "Use UTC",
        "url": made["review"]["url"],
    }
    assert expected.items() <= sent[0]["data"].items()
    assert (sent[1]["data"]["state"], sent[1]["data"]["actor"], "Zebra" in str(sent)) == ("approved", "mai", False)

    (row,) = [
        row for row in json.loads((await cairn.admin("webhook", "list", "--json")).out) if row["scope"] == team.org.name
    ]
    page = (await team.maintainer.get("/notifications")).text
    assert (row["url"] in page, "key123" in page, "/remove" in page) == (True, False, False)
    assert (await team.maintainer.post(f"/notifications/webhooks/{row['id']}/remove")).status_code == 403
    assert (await cairn.admin("webhook", "remove", row["id"])).status == 0


async def test_a_failed_delivery_comes_again_under_its_id_and_delays_no_other(cairn, team, hook):
    async with endpoint() as hanging, endpoint() as failing:
        hanging.status, failing.status = None, 503
        for receiver in (hanging, failing, hook):
            await webhooks.add_webhook(cairn.db, team.scope, receiver.url)
        await ask(team, "First")
        await ask(team, "Second")
        await hook.until(lambda hook: len(hook.accepted) == 2)
        await failing.until(lambda failing: len(failing.requests) >= 2)
        assert (len(hanging.requests), "It answered 503." in (await team.maintainer.get("/notifications")).text) == (
            1,
            True,
        )
        failing.status = 204
        await failing.until(lambda failing: len(failing.accepted) == 2)
        assert len({headers["webhook-id"] for headers, _, _ in failing.requests}) == 2
        for receiver in (hanging, failing, hook):
            await webhooks.remove_webhook(cairn.db, team.scope, receiver.url)


async def test_a_message_that_is_always_refused_becomes_a_dead_letter_that_can_be_replayed(cairn, team, hook):
    await webhooks.add_webhook(cairn.db, team.scope, hook.url)
    hook.status = 422
    await ask(team, "Refused")
    await eventually(lambda: status.list_dead_letters(cairn.db))
    hook.status = 204
    await status.replay_dead_letters(cairn.db)
    await hook.until(lambda hook: hook.accepted)
    assert len({headers["webhook-id"] for headers, _, _ in hook.requests}) == 1


async def test_a_webhook_covers_only_what_its_maker_maintains_and_outlives_their_grant(cairn, team, hook):
    form = {"scope": team.scope, "url": hook.url, "format": "standard", "event": "review.opened"}
    add = "/notifications/webhooks"
    assert (await (await team.org.browser("wren")).post(add, **form)).status_code == 403
    assert "grant that cascades" in (await team.maintainer.post(add, **form, descendants="yes")).text
    assert len({re.search(r"whsec_[^<]+", (await team.maintainer.post(add, **form)).text)[0] for _ in range(2)}) == 1
    await team.org.grant("wren", "web/hidden", "writer")
    await team.org.user("noa", "web", "maintainer", cascade=True)
    successor = await team.org.browser("noa")
    assert "exists already" in (await successor.post(add, **form)).text

    await team.org.revoke("mai", "web")
    await ask(team, "Hidden", team.org / "web/hidden")
    await ask(team, "After the grant ended")
    await hook.until(lambda hook: hook.accepted)
    assert [message["data"]["title"] for message in hook.accepted] == ["After the grant ended"]
    assert hook.url.removesuffix("hook/key123") not in (await team.maintainer.get("/notifications")).text
    assert "no longer maintains this scope" in (await successor.get("/notifications")).text
    await successor.post(f"{add}/{(await listed(cairn, team))['id']}/remove")
    assert "whsec_" in (await successor.post(add, **form, descendants="yes")).text


async def test_an_endpoint_is_given_the_time_that_it_asks_for_and_a_dead_one_is_stopped(cairn, team, hook):
    await webhooks.add_webhook(cairn.db, team.scope, hook.url, events=["review.opened", "review.decided"])
    row = await listed(cairn, team)
    hook.status, hook.headers = 429, {"Retry-After": "3600"}
    made = [await ask(team, title) for title in ("First", "Second", "Third")]
    await team.maintainer.approve(made[0]["review"])
    await team.note("Announces nothing.")
    await comes_to(cairn, team, state="failing", backlog=4, error="It answered 429.")
    async with endpoint() as witness:  # by the time that this one is served, a retry would have come
        await webhooks.add_webhook(cairn.db, team.scope, witness.url)
        await ask(team, "Fourth")
        await witness.until(lambda witness: witness.accepted)
        await webhooks.remove_webhook(cairn.db, team.scope, witness.url)
    figures = await status.status(cairn.db)
    assert (len(hook.requests), figures["delivery_backlog"], figures["webhooks_failing"]) == (1, 5, 1)
    assert await cairn.sql("SELECT items FROM backlog_totals() WHERE queue = 'notifier'") == [{"items": 5}]

    hook.status, hook.headers = 404, {}
    days_pass = (
        "UPDATE webhooks SET failing_since = now() - interval '4 days', retry_at = now() WHERE public_id = %(id)s"
    )
    await cairn.sql(days_pass, id=row["id"])
    await comes_to(cairn, team, state="stopped", backlog=5)
    assert (await status.status(cairn.db))["webhooks_stopped"] == 1
    await team.maintainer.post(f"/notifications/webhooks/{row['id']}/test")
    await drained(cairn)
    page = (await team.maintainer.get("/notifications")).text
    assert "Stopped. It answered 404." in page and "webhook.test" in page and ">delivered<" not in page

    hook.status = 410
    await team.maintainer.post(re.search(r'action="([^"]+/resume)"', page)[1])
    await comes_to(cairn, team, state="stopped", error="It answered 410.")
    hook.status = 204
    assert (await cairn.admin("webhook", "resume", row["id"])).status == 0
    await comes_to(cairn, team, state="working", backlog=0, error="")
    assert [message["data"]["title"] for message in hook.accepted] == ["First", "Second", "Third", "First", "Fourth"]


async def test_slack_gets_titles_as_text_and_one_message_for_an_import(cairn, team, hook, tmp_path):
    await webhooks.add_webhook(cairn.db, team.scope, hook.url, "slack")
    made = await ask(team, HOSTILE)
    await hook.until(lambda hook: hook.accepted)
    text = hook.accepted[0]["text"]
    assert re.findall(r"<[^>]*>", text) == [f"<{made['review']['url']}|Open it>"]
    assert not re.search(r"@here|evil\.example|\n", text)

    write_files(tmp_path, {f"docs/page{number}.md": f"# Page {number}\n\nText {number}." for number in range(120)})
    client = {"url": cairn.mcp_url, "token": team.writer.token}
    assert (
        await run_cairn("import", "docs", "--scope", team.scope, "--request-review", cwd=tmp_path, **client)
    ).status == 0
    await drained(cairn)
    assert [("sent an import" in message["text"], message["text"].count("\n")) for message in hook.accepted[1:]] == [
        (True, 0)
    ]


async def test_a_digest_tells_each_side_and_can_be_stopped(cairn, team, box):
    maintainer, writer = await give_addresses(team)
    made = await ask(team, HOSTILE)
    mail = await box.first_for(maintainer, made["review"]["url"])
    assert ("Bcc" in mail, "evil" in str(mail.items()), "Zebra" in mail.get_content()) == (False, False, False)
    stop = re.search(rb"\r\nList-Unsubscribe: <(http[^>\s]+)>\r\n", box.raw[maintainer])[1].decode()
    assert box.raw[maintainer].isascii() and "“" in mail.get_content()
    assert "Stop these mails" in (await cairn.http.get(stop)).text
    assert (await cairn.http.post(stop, data={"List-Unsubscribe": "One-Click"})).is_success
    assert "Start the digest" in (await team.maintainer.get("/notifications")).text

    await ask(team, "After stopping")
    await team.maintainer.reject(made["review"])
    assert "Rejected: approve" in (await box.first_for(writer)).get_content()
    assert [to for to, _ in box.mails if to[0].endswith(f"@{team.org.name}.example")] == [[maintainer], [writer]]


async def test_an_assignment_reaches_webhooks_and_its_assignees_digest(cairn, team, hook, box):
    maintainer, writer = await give_addresses(team)
    await webhooks.add_webhook(cairn.db, team.scope, hook.url, events=["task.assigned"], networks=LOOPBACK)
    await team.writer.write("Personal.", kind="task", spec={"assignee": "wren"})
    task = await team.note("Zebra body.", kind="task", title="Renew the certificate", spec={"assignee": "wren"})
    await team.writer.update(id=task["id"], expected_revision=1, tags=["tls"])
    await team.writer.update(id=task["id"], expected_revision=2, spec={"assignee": "mai"})
    await hook.until(lambda hook: len(hook.accepted) == 2)
    assert [(each["type"], each["data"]["assignee"], each["data"]["revision"]) for each in hook.accepted] == [
        ("task.assigned", "wren", 1),
        ("task.assigned", "mai", 3),
    ]
    text = (await box.first_for(maintainer, f"/tasks/{task['id']}")).get_content()
    assert "Renew the certificate" in text and "Zebra" not in text + str(hook.accepted)
    assert [writer] not in [to for to, _ in box.mails]


async def test_a_failing_mail_server_and_a_refused_address_are_shown(cairn, team, box):
    maintainer, _ = await give_addresses(team)
    await team.org.user("ada", "", "maintainer")
    admin = await team.org.browser("ada")
    box.refusals = {"sender": "530 Log in first"}
    await ask(team, "Unsent")
    await page_comes_to_say(team.maintainer, "/notifications", "refused the sender (530)")
    assert "refused the sender (530)" in (await admin.get("/status")).text
    assert "(530)" in (await status.status(cairn.db))["mail_error"]
    assert await cairn.sql("SELECT FROM backlog_totals() WHERE queue = 'failing_mail' AND items = 1")

    box.refusals = {maintainer: "550 No such user"}
    await page_comes_to_say(team.maintainer, "/notifications", "refused the address (550)")
    figures = await status.status(cairn.db)
    assert (figures["mail_error"], figures["digests_refused"]) == ("", 1)
    box.refusals = {}
    await box.first_for(maintainer, "Unsent")
    await eventually(lambda: cairn.sql("SELECT FROM delivery_faults() WHERE digests_refused = 0"))


async def test_an_invitations_link_goes_by_mail_alone(cairn, org, box):
    await org.user("ada", "", "maintainer")
    ada, address = await org.browser("ada"), f"pat@{org.name}.example"
    assert "goes by mail alone" in (await ada.post("/people", name="pat")).text
    pages = [(await ada.post("/people", name="pat", email=address)).text]
    await box.first_for(address, "signs you in as pat")
    first = re.search(rb"\r\n(http\S+)\r\n", box.raw[address])[1].decode()
    assert (await cairn.person().get(first)).status_code == 200

    for refusals, why in (({"sender": "530 No"}, "sender (530)"), ({address: "450 Later"}, "address (450)")):
        box.refusals = refusals
        pages.append((await ada.post("/people/pat/invite")).text)
        await page_comes_to_say(ada, "/people/pat", why)
    assert "invitation not delivered" in (await ada.get("/people")).text
    box.refusals = {}
    await page_comes_to_say(ada, "/people/pat", "Their link was mailed.")
    _, second = [re.search(r"http\S+", mail.get_content())[0] for to, mail in box.mails if to == [address]]

    assert "cairn_lnk_" not in "".join([*pages, cairn.log()])
    assert (await cairn.person().http.post(first)).status_code == 401
    assert "pat" in (await (await cairn.person().sign_in(second)).get("/tokens")).text
    assert (await cairn.person().http.post(second)).status_code == 401


async def test_a_mail_that_is_refused_for_good_is_not_soon_sent_again(box, migrated_database):
    url = migrated_database()
    notifier = Settings(database_url=url, smtp_url=box.url, digest_check_s=0.001)
    box.refusals = {"gone@acme.example": "550 No such user"}
    async with open_as_owner(url) as db:
        session = db.session(None)
        await scopes.create_scope(db, None, "acme")
        await principals.create_user(db, "acme", "gone", "gone@acme.example")
        await store.announce_settings(session, [], True)
        await session.rows(
            "INSERT INTO sign_in_links (secret_hash, principal_id, expires_at, by_invitation)"
            " SELECT 'x', id, now() + interval '1 day', true FROM principals"
        )
        state = "SELECT mail_failure, mail_due_at > now() + interval '1 hour' AS waits FROM sign_in_links"
        await invitations.keep_inviting(db, Settings(database_url=url, digest_check_s=30))
        assert "No mail server is set" in (await session.row(state))["mail_failure"]
        await session.rows("UPDATE sign_in_links SET mail_due_at = now()")
        assert await invitations.send_next(db, notifier)
        assert await session.row(state) == {"mail_failure": "The mail server refused the address (550).", "waits": True}
        await session.rows("UPDATE principals SET email = 'gone@['")
        await session.rows("UPDATE sign_in_links SET mail_due_at = now()")
        assert await invitations.send_next(db, notifier)
        assert "address" in (failure := (await session.row(state))["mail_failure"]) and "550" not in failure
    box.refusals = {}


async def test_the_notifier_reads_no_text_and_the_memory_service_no_secret(cairn):
    logins = await cairn.logins()
    refused = [
        ("notifier", f"SELECT {what}")
        for what in ("FROM revisions", "FROM memories", "FROM reviews", "state FROM events", "FROM principals")
    ]
    refused += [("memory", f"SELECT {column} FROM webhooks") for column in ("url", "secret")] + [
        ("memory", "SELECT FROM digests")
    ]
    for service, statement in refused:
        with psycopg.connect(logins[service]) as sql, pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql.execute(f"SELECT cairn.enter(NULL); {statement}")


@pytest.mark.parametrize(
    "url",
    [
        "http://example.com/x",
        "https://127.0.0.1/x",
        "https://localhost/x",
        "https://[::ffff:127.0.0.1]/",
        "https://a:b@example.com/",
        "file:///x",
        "https://[x",
    ],
)
def test_an_address_that_is_plainly_out_of_reach_is_refused_when_it_is_added(url):
    assert new_webhook("https://example.com/x", "", [], False, []).events
    with pytest.raises(InvalidArgument):
        new_webhook(url, "", [], False, [])


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("Sun, 01 Mar 2026 09:01:30 GMT", 90),
        ("Sun Mar  1 09:01:30 2026", 90),
        ("Sun, 01 Mar 2026 08:00:00 GMT", 0),
        *((odd, 0) for odd in ("", "-5", "soon", "²", "nan")),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert retry_after_s(header, datetime(2026, 3, 1, 9, tzinfo=UTC)) == seconds


async def test_a_name_is_checked_after_resolving_and_a_redirect_is_not_followed(hook):
    async def to_loopback(host):
        return [ip_address("127.0.0.1")]

    async def post(networks):
        webhook = Webhook(
            1, uuid4(), 1, "acme", hook.url.replace("127.0.0.1", "hooks.example"), "whsec_AAAA", "standard", None
        )
        await Poster(networks, 30, to_loopback).post(webhook, Message("msg_1", "review.opened", {}, [], []))

    with pytest.raises(NotDelivered, match="no address"):
        await post([])
    assert hook.requests == []
    await post(LOOPBACK)
    hook.status = 307
    with pytest.raises(NotDelivered, match="not followed"):
        await post(LOOPBACK)
    assert [headers["Host"].partition(":")[0] for headers, _, _ in hook.requests] == ["hooks.example"] * 2


async def test_through_the_mesh_a_request_survives_a_kill_of_the_notifier(tmp_path, migrated_database, box, hook):
    async with mesh_instance(tmp_path / "data", migrated_database(), **settings(box)) as cairn:
        team = await new_team(await cairn.org("meshed"))
        secret = await webhooks.add_webhook(cairn.db, team.scope, hook.url, networks=LOOPBACK)
        hook.status = None
        made = await ask(team, "Survives")
        await hook.until(lambda hook: hook.requests)
        (notifier,) = cairn.mesh.replicas["notifier"]
        await notifier.kill()
        hook.status, (maintainer, _) = 204, await give_addresses(team)
        await notifier.start()
        await hook.until(lambda hook: hook.accepted)
        assert len({headers["webhook-id"] for headers, _, _ in hook.requests}) == 1
        assert Verifier(secret).verify(hook.requests[-1][1], hook.requests[-1][0])["data"]["title"] == "Survives"
        await box.first_for(maintainer, made["review"]["url"])


async def test_a_browser_addresses_the_digest_and_tells_webhooks_apart(cairn, team, hook, box, chromium):
    async with signed_in(chromium, team.org, "mai") as page:
        assert "no address for you" in await press(page, "Notifications", "link")
        await page.get_by_label("Your email").fill(address := f"own@{team.org.name}.example")
        assert f"goes to {address}" in await press(page, "Save the address")
        for name in ("Chat", "Builds"):
            await page.get_by_label("Name").fill(name)
            await page.get_by_label("Address", exact=True).fill(f"{hook.url}/{name}")
            await press(page, "Add the webhook")
            await press(page, "Back to the notifications", "link")
        await ask(team, "Use UTC")
        await box.first_for(address, "Use UTC")
        await drained(cairn)
        await page.reload()
        chat = page.locator("section", has=page.get_by_role("heading", name="Chat"))
        assert await chat.get_by_role("link").all_inner_texts() == ["Use UTC"]
        await chat.get_by_text("Remove", exact=True).click()
        assert await serious_violations(page) == []
        text = await press(page, "Remove for good")
        assert ("Chat" in text, "Builds" in text) == (False, True)

        assert [row["email"] for row in await principals.list_principals(cairn.db, None, team.org.name)] == [""] * 3
        corrected = await cairn.admin("user", "set-email", team.org.name, "mai", f"mai@{team.org.name}.example")
        assert corrected.status == 0, corrected.err
        assert "goes to mai@" in await press(page, "Notifications", "link")
