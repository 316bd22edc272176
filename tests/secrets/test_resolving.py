"""What the server stores of a secret, and when it resolves."""

import asyncio

import pytest

from cairn_client import Cairn
from tests.support.pages import words

KEYRING = {"reference": "keyring://stripe/me"}


def secret(reference="vault://kv/stripe#key", title="STRIPE_KEY"):
    return {"body": "For test payments.", "kind": "secret", "title": title, "spec": {"reference": reference}}


async def references(agent, scope, *names):
    found = await agent.call("secret_resolve", scope=scope, names=names or ["STRIPE_KEY"])
    return [memory["spec"]["reference"] for memory in found["results"]]


async def test_a_value_or_a_dangerous_name_is_refused_on_every_way_in(team):
    for fields in (secret("correct horse"), secret("sops://../horse#k"), secret(title="PATH"), secret(title="horse!")):
        refusal = await team.writer.refusal("memory_create", **fields)
        assert refusal["error"] == "invalid_argument" and "horse" not in str(refusal)
    assert "required" in (await team.writer.refusal("memory_create", **secret() | {"spec": {}}))["message"]
    assert (await team.writer.list())["total"] == 0

    made = await team.writer.write(**secret())
    for change in ({"title": "LD_PRELOAD"}, {"spec": {"reference": "horse"}}, {"clear": ["spec"]}):
        refusal = await team.writer.refusal("memory_update", id=made["id"], expected_revision=1, **change)
        assert refusal["error"] == "invalid_argument"


@pytest.mark.parametrize(
    "reference",
    [
        "vault://secret/prod/db2/password#password",
        "op://Production/3kfj2l5nq7xwz4b6c8d9e1g0hy/credential",
        "sops://deploy/secrets.enc.yaml#aws.secret_access_key",
        "keyring://api-token/ci42",
    ],
)
async def test_a_reference_is_not_taken_for_a_credential(team, reference):
    assert (await team.writer.write(**secret(f" {reference}\n")))["spec"] == {"reference": reference}


async def test_the_keychain_stays_personal(team):
    own, shared = await team.writer.write(**secret() | {"spec": KEYRING}), await team.note(**secret(title="OTHER_KEY"))
    for tool, arguments in (
        ("memory_create", secret() | {"spec": KEYRING, "scope": team.scope}),
        ("memory_update", {"id": shared["id"], "expected_revision": 1, "spec": KEYRING}),
        ("memory_promote", {"id": own["id"], "revision": 1, "scope": team.scope}),
    ):
        assert "personal secrets only" in (await team.writer.refusal(tool, **arguments))["message"]
    assert (await team.writer.read(own))["status"] == "active"


async def test_a_name_resolves_in_one_scope_and_only_as_approved(team):
    org, agent = team.org, team.writer
    await org.grant("wren", "web/api", "writer")
    await (await org.user("oli", "data")).write(**secret(), scope=org / "data")
    own, shared = await agent.write(**secret("op://me/stripe/key")), await team.note(**secret())

    async def refusal(scope, *names):
        return await agent.refusal("secret_resolve", scope=scope, names=names or ["STRIPE_KEY"])

    assert "until it is approved" in (await refusal(team.scope))["message"]
    assert (await refusal("personal"))["url"].endswith(own["id"])
    await team.maintainer.approve(await agent.ask_review(shared))
    await (await org.browser("wren")).post(f"/memories/{own['id']}/enable", revision=1)
    await agent.update(id=shared["id"], expected_revision=1, spec={"reference": "vault://kv/bank#key"})
    assert await references(team.reader, team.scope) == ["vault://kv/stripe#key"]
    assert await references(agent, "personal") == ["op://me/stripe/key"]

    for scope, code in ((org / "web/api", "not_found"), ("", "invalid_argument")):
        missing = await refusal(scope)
        assert (missing["error"], set(missing["exists_in"])) == (code, {team.scope, "personal"})
    assert "(as STRIPE_KEY)" in (await refusal(team.scope, "stripe_key"))["message"]
    assert "No scope" in (await refusal(team.scope, "STRIPE_KEY", "OTHER_KEY"))["message"]

    logged = await org.instance.sql(
        "SELECT actor, scope, target FROM audit WHERE action = 'secret.resolved' AND details ->> 'memory' = ANY (%(ids)s)"
        " ORDER BY id",
        ids=[own["id"], shared["id"]],
    )
    assert [tuple(row.values()) for row in logged] == [
        ("rui", team.scope, "STRIPE_KEY"),
        ("wren", "personal", "STRIPE_KEY"),
    ]
    assert "STRIPE_KEY" in words(await team.maintainer.get("/audit", action="secret.resolved"))
    assert set(await agent.found("test payments")) == {own["id"], shared["id"]}


async def test_secrets_are_added_moved_and_listed_in_the_terminal(work, team):
    made = await work.json("secret", "add", "STRIPE_KEY", "vault://kv/stripe#key", "For", "payments.")
    await team.maintainer.approve(made["review"])
    assert "until you confirm" in (await work.run("secret", "add", "OWN_KEY", "keyring://a/b")).out
    assert "horse" not in (await work.run("secret", "add", "KEY", "horse", status=2, url="http://127.0.0.1:23399")).err

    moved = await work.json("secret", "move", made["memory"]["id"][:8], "op://team/stripe/key")
    assert 'STRIPE_KEY  vault://kv/stripe#key\n  "For payments."' in (await work.run("secret", "list")).out
    await team.maintainer.approve(moved["review"])
    listed = await asyncio.to_thread(lambda: list(Cairn(team.writer.mcp_url, team.writer.token).secrets()))
    assert listed == (await work.json("secret", "list"))["results"]
    assert [memory["spec"]["reference"] for memory in listed] == ["keyring://a/b", "op://team/stripe/key"]


async def test_secrets_are_added_edited_and_listed_in_the_portal(team):
    browser, form = team.maintainer, {"scope": team.scope, "name": "STRIPE_KEY", "purpose": "For payments."}
    assert "sops://FILE#KEY" in (await browser.get("/secrets/new")).text
    refused = await browser.post("/secrets/new", **form, reference="correct horse")
    assert (refused.status_code, "horse" in refused.text, "For payments." in refused.text) == (400, False, True)
    assert "op://a/b/c" in (await browser.post("/secrets/new", **form | {"name": "PATH"}, reference="op://a/b/c")).text

    await browser.post("/secrets/new", **form, reference="op://a/b/c")
    assert "1Password: op://a/b/c" in (listed := words(await browser.get("/secrets"))) and "until approved" in listed
    (review,) = (await team.writer.reviews())["results"]
    assert "op://a/b/c" in words(await browser.get(review["url"]))
    await browser.approve(review)

    (memory,) = (await team.reader.list(kinds=["secret"]))["results"]
    assert 'value="op://a/b/c"' in (await browser.get(f"/memories/{memory['id']}/edit")).text
    edit = f"/secrets/{memory['id']}/edit"
    await browser.post(edit, **form, reference="op://a/b/d", expected_revision=1)
    stale = await browser.post(edit, **form, reference="op://a/b/e", expected_revision=1)
    assert (stale.status_code, "op://a/b/e" in stale.text) == (409, True)
    assert await references(team.reader, team.scope) == ["op://a/b/c"]
