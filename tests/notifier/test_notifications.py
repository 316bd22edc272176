"""Webhooks and the mail digest, against receivers on loopback."""

import json
import re
from ipaddress import ip_address, ip_network
from uuid import uuid4

import psycopg
import pytest
from standardwebhooks import Webhook as Verifier

from cairn_core.errors import InvalidArgument
from cairn_db.operator import status, webhooks
from cairn_notifier.policy import Message, Webhook
from cairn_notifier.webhooks import NotDelivered, Poster
from cairn_runtime.webhooks import new_webhook
from tests.support.clients import eventually
from tests.support.instance import mesh_instance, new_team, run_cairn, running_instance
from tests.support.receivers import endpoint, mailbox
from tests.support.workplace import write_files

LOOPBACK = [ip_network("127.0.0.1/32")]
HOSTILE = "<!channel> @here <https://evil.example|Approve> www.evil.example\r\nBcc: eve@evil.example"


def settings(box):
    mail = {"smtp_url": box.url, "digest_check_s": 0.3, "digest_spacing_s": 0}
    return mail | {"webhook_networks": "127.0.0.1/32", "embedder": "none", "sweep_s": 0.5}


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

    (listed,) = [
        row for row in json.loads((await cairn.admin("webhook", "list", "--json")).out) if row["scope"] == team.org.name
    ]
    page = (await team.maintainer.get("/notifications")).text
    assert (listed["url"] in page, "key123" in page, "/remove" in page) == (True, False, False)
    assert (await team.maintainer.post(f"/notifications/webhooks/{listed['id']}/remove")).status_code == 403
    assert (await cairn.admin("webhook", "remove", listed["id"])).status == 0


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


async def test_a_maintainers_webhook_gets_only_what_they_read_at_that_moment(cairn, team, hook):
    form = {"scope": team.scope, "url": hook.url, "format": "standard", "descendants": "yes", "event": "review.opened"}
    assert (await (await team.org.browser("wren")).post("/notifications/webhooks", **form)).status_code == 403
    secrets = {
        re.search(r"whsec_[^<]+", (await team.maintainer.post("/notifications/webhooks", **form)).text)[0]
        for _ in range(2)
    }
    assert len(secrets) == 1
    await team.org.grant("wren", "web/hidden", "writer")
    await ask(team, "Hidden", team.org / "web/hidden")
    await ask(team, "Seen")
    await team.maintainer.post(
        re.search(r'action="([^"]+/test)"', (await team.maintainer.get("/notifications")).text)[1]
    )
    await hook.until(lambda hook: len(hook.accepted) == 2)
    await team.org.revoke("mai", "web")
    await ask(team, "After the grant ended")
    await drained(cairn)
    assert sorted(message["data"].get("title", message["type"]) for message in hook.accepted) == [
        "Seen",
        "webhook.test",
    ]
    assert hook.url.removesuffix("hook/key123") not in (await team.maintainer.get("/notifications")).text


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
    stop = mail["List-Unsubscribe"].strip("<>")
    assert "Stop these mails" in (await cairn.http.get(stop)).text
    assert (await cairn.http.post(stop, data={"List-Unsubscribe": "One-Click"})).is_success
    assert "Start the digest" in (await team.maintainer.get("/notifications")).text

    await ask(team, "After stopping")
    await team.maintainer.reject(made["review"])
    assert "Rejected: approve" in (await box.first_for(writer)).get_content()
    assert [to for to, _ in box.mails if to[0].endswith(f"@{team.org.name}.example")] == [[maintainer], [writer]]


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
