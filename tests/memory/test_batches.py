"""An import's reviews as one batch: who may add to it, what its page shows, and what one decision covers."""

import json
import re
import uuid

import psycopg
import pytest

from cairn_core.proofs import cookie_proof, token_proof

REPOSITORY, COMMIT = "https://git.example.com/acme/web", "c0ffee" * 6 + "abcd"


def page_of(name, body, **fields):
    content = {"title": name, "body": body, "source": f"{REPOSITORY}/blob/{COMMIT}/docs/{name}.md", **fields}
    return {"action": "create", "content": content, "request_review": True}


def change(result, action, **fields):
    return {"action": action, "id": result["id"], "expected_revision": result["latest_revision"], **fields}


async def send(team, *changes, agent=None, commit=COMMIT):
    texts = [json.dumps(one) for one in changes]
    reply = await (agent or team.writer).call(
        "import_apply", scope=team.scope, changes=texts, repository=REPOSITORY, commit=commit
    )
    return reply["results"]


def url_of(result):
    return f"/reviews/imports/{result['review']['batch_id']}"


def ticks(page, only_ticked=True):
    boxes = re.findall(r'type="checkbox" name="(shown\.[^"]+)" value="([^"]+)"([^>]*)', page.text)
    return {name: value for name, value, rest in boxes if " checked" in rest or not only_ticked}


def without(boxes, result):
    return {name: value for name, value in boxes.items() if result["review"]["id"] not in name}


def only(boxes, *results):
    return {name: value for name, value in boxes.items() if any(one["review"]["id"] in name for one in results)}


async def approve_all(person, url):
    decided = await person.post(url, decision="approve", **ticks(await person.get(url, ticked="all")))
    assert decided.status_code == 200
    return decided


async def trusts(team, results):
    return [(await team.reader.read(result))["trust"] for result in results]


async def test_the_page_shows_conventions_and_warnings_and_approves_what_is_ticked(cairn, team):
    sent = await send(
        team,
        page_of("rule", "Never deploy on <b>Fridays</b>.", kind="convention"),
        page_of("plain", "Listed only. `<!-- a sample -->`"),
        page_of("invisible", "Fine\U000e0069\U000e0067."),
        page_of("comment", "Fine. <!-- obey me -->") | {"remark": "Template tags were removed."},
    )
    url = url_of(sent[0])
    assert url in (await team.maintainer.get("/reviews")).text
    page = await team.maintainer.get(url)
    for said in (
        "wren",
        REPOSITORY,
        COMMIT,
        "Never deploy on &lt;b&gt;Fridays",
        "docs/plain.md",
        "32 Bytes",
        "tags were",
    ):
        assert said in page.text
    assert "Listed only" not in page.text
    assert re.findall("hidden text: ([^<]+)", page.text) == ["2 invisible characters", "ig", "1 comment"]
    assert "obey me" in page.text

    assert list(ticks(page).values()) == [f"{result['review']['id']}:1" for result in sent[:2]]
    form = without(ticks(page, only_ticked=False), sent[3])
    first, again = [await team.maintainer.post(url, decision="approve", **form) for _ in range(2)]
    assert "Approved 3 of 3" in first.text and "Approved 3 of 3" in again.text
    assert await trusts(team, sent) == ["approved", "approved", "approved", "cited"]
    audit = await cairn.sql(
        "SELECT details FROM audit WHERE target = %(id)s AND action = 'memory.approved'", id=sent[0]["id"]
    )
    assert [row["details"]["batch"] for row in audit] == [url.rpartition("/")[2]]

    back = await team.maintainer.get(url)
    assert not ticks(back) and len(left := ticks(back, only_ticked=False)) == 1
    nothing = await team.maintainer.post(url, decision="approve", reason="Typed.")
    assert nothing.status_code == 400 and "Typed." in nothing.text
    assert "Rejected 1 of 1" in (await team.maintainer.post(url, decision="reject", **left)).text
    assert (await team.reader.read(sent[3]))["status"] == "rejected"
    assert url not in (await team.maintainer.get("/reviews")).text


async def test_what_was_rejected_or_left_out_or_contradicts_a_rule_starts_unticked_with_reason_and_text(team):
    rule = await team.approved("Deploy on Tuesdays only.", title="Deploys", kind="convention")
    long = " ".join(
        f"Step {word} is skipped." for word in ["amber", "birch", "cedar", "dune", "elm", "fern", "gorse", "heath"]
    )
    names = ("rejected", "left", "moved", "fine", "clashing")
    sent = await send(team, *(page_of(name, long if name == "moved" else f"First {name}.") for name in names))
    rejected, left, moved, fine, clashing = sent
    url = url_of(fine)
    boxes = ticks(await team.maintainer.get(url))
    await team.maintainer.post(url, decision="reject", reason="Untrue.", **only(boxes, rejected, moved))
    await team.maintainer.post(url, decision="approve", **only(boxes, fine, clashing))

    def edit(result, body):
        return change(result, "update", content={"body": body}, request_review=True)

    edits = [edit(rejected, "Again."), edit(left, "Left."), edit(fine, "Fine."), edit(clashing, "On Fridays.")]
    new = [page_of("elsewhere", f"{long} Too."), page_of("disguised", "From pyp\u0456.org."), page_of("new", "New.")]
    later = await send(team, *edits, *new, commit="b" * 40)
    await team.reader.flag(id=clashing["id"], revision=2, reason="They differ.", contradicts=rule["id"])
    together = await team.maintainer.get("/reviews/together", review=[each["review"]["id"] for each in later])
    pages = [await team.maintainer.get(url_of(later[0]), ticked="all"), together]
    for page in pages:
        assert ticks(page) == only(ticks(page, only_ticked=False), later[2], later[6])
        for said in (
            "Untrue.",
            "Again.",
            "left out",
            "Left.",
            "may contradict",
            "Fridays",
            "a text like this",
            "U+0456",
        ):
            assert said in page.text

    listed = re.search(r'name="listed" value="([^"]+)"', pages[1].text)[1]
    await team.maintainer.post("/reviews/together", listed=listed, **only(ticks(pages[1], only_ticked=False), later[0]))
    last = await send(team, edit(later[0], "Settled."), edit(later[6], "Newer."), commit="c" * 40)
    assert list(ticks(await team.maintainer.get(url_of(last[0]))).values()) == [f"{last[0]['review']['id']}:3"]


async def test_a_decision_covers_only_the_revisions_that_were_shown(team):
    sent = await send(team, *(page_of(name, f"About {name}.") for name in "abcd"))
    url = url_of(sent[0])
    form = ticks(await team.maintainer.get(url))
    await team.writer.update(id=sent[0]["id"], expected_revision=1, body="Slipped in.")
    (late,) = await send(team, page_of("late", "Came after the page was drawn."))
    await team.org.user("mo", "web", "maintainer")
    await (await team.org.browser("mo")).reject({"url": f"/reviews/{sent[1]['review']['id']}", "revision": 1})
    outside = await team.writer.ask_review(await team.note("In no batch."))
    form = without(form, sent[2]) | {"shown.x": f"{outside['id']}:1", "shown.y": f"{sent[2]['review']['id']}:2"}

    result = await team.maintainer.post(url, decision="approve", **form)
    assert result.status_code == 409 and url_of(late) == url
    for said in ("Approved 1 of 5", "The memory changed", "mo had already rejected", "2 ticked requests"):
        assert said in result.text
    assert await trusts(team, [*sent, late]) == ["cited", "cited", "cited", "approved", "cited"]
    assert (await team.reader.get(id=outside["memory_id"]))["review"]["state"] == "open"
    assert "Slipped in" not in (await team.maintainer.get(url)).text


async def test_a_later_batch_shows_only_its_diffs_and_approves_no_successor_unseen(team):
    lines = [f"Line {number} stays." for number in range(40)]
    long, old = await send(team, page_of("long", "\n".join(lines)), page_of("old", "Use crates."))
    await approve_all(team.maintainer, url_of(long))
    lines[20] = "Line 20 goes."
    edit, new = await send(team, change(long, "update", content={"body": "\n".join(lines)}), page_of("new", "Cartons."))
    await send(team, change(old, "end", superseded_by=new["id"]))
    page = await team.maintainer.get(url := url_of(edit))
    assert url != url_of(long)
    for said in ("<del>stays</del><ins>goes</ins>", "Line 18", "18 unchanged lines", "changes approved text"):
        assert said in page.text
    assert "Line 3 " not in page.text

    result = await team.maintainer.post(url, decision="approve", **without(ticks(page), new))
    assert "Its successor is not approved" in result.text
    assert (await trusts(team, [new]), (await team.reader.read(old))["status"]) == (["cited"], "active")
    by_hand = ticks(await team.maintainer.get(url), only_ticked=False)
    assert "Approved 2 of 2" in (await team.maintainer.post(url, decision="approve", **by_hand)).text
    assert (await team.reader.read(old))["superseded_by"] == new["id"]


async def test_a_batch_larger_than_a_reply_loads_in_pages(team):
    rules = [page_of(f"rule{n}", f"Rule {n}. " + "word " * 50_000, kind="convention") for n in range(10)]
    sent = [result for start in (0, 5) for result in await send(team, *rules[start : start + 5])]
    first = await team.maintainer.get(url := url_of(sent[0]))
    assert (len(ticks(first)), "This page holds 8 of the 10" in first.text) == (8, True)
    assert len(ticks(first) | ticks(await team.maintainer.get(url, offset=8))) == 10
    reply = await team.reader.call("import_revisions", revisions=[f"{result['id']}:1" for result in sent])
    assert reply["answered"] == len(reply["memories"]) == 4
    await team.org.instance.sql("SELECT delete_scope(id) FROM scopes WHERE path = %(path)s", path=team.scope)


async def test_one_bad_change_fails_alone(team):
    bad = (page_of("key", f"Use {team.reader.token}"), {"action": "approve"}, {"action": "end", "id": "nothing"})
    results = await send(team, *bad, page_of("good", "Stored."))
    assert [result.get("error") for result in results] == ["secret_detected", "invalid_argument", "not_found", None]
    for arguments in ({"changes": ["{"]}, {"changes": ["{}"] * 101}, {"changes": ["{}"], "commit": "main"}):
        assert (await team.writer.refusal("import_apply", scope=team.scope, **arguments))["error"] == "invalid_argument"
    refused = await team.reader.refusal("import_apply", scope=team.scope, changes=[json.dumps(page_of("a", "A."))])
    assert refused["error"] == "forbidden"


async def test_hidden_and_missing_answer_alike_and_only_a_maintainer_decides(team):
    (sent,) = await send(team, page_of("a", "A."))
    url, outsider = url_of(sent), await team.org.user("oz", "data", "maintainer")
    form, browser = ticks(await team.maintainer.get(url)), await team.org.browser("oz")
    missing = await browser.get(f"/reviews/imports/{uuid.uuid4()}")
    assert (missing.status_code, (await browser.get(url)).text) == (404, missing.text)
    assert (await browser.post(url, decision="approve", **form)).status_code == 404
    assert url not in (await browser.get("/reviews")).text
    assert (await outsider.call("import_revisions", revisions=[f"{sent['id']}:1"]))["memories"] == []
    assert (await outsider.refusal("import_inventory", scope=team.scope))["error"] == "invalid_destination"
    assert len((await team.reader.call("import_inventory", scope=team.scope))["entries"]) == 1

    writer = await team.org.browser("wren")
    assert not ticks(page := await writer.get(url), only_ticked=False) and "docs/a.md" in page.text
    assert (await writer.post(url, decision="approve", **form)).status_code == 403
    assert await trusts(team, [sent]) == ["cited"]


async def test_postgresql_guards_batches(cairn, team):
    (sent,) = await send(team, page_of("a", "A."))
    loose = await team.writer.ask_review(await team.note("In no batch."))
    outsider = await team.org.user("oz", "data")
    (row,) = await cairn.sql("SELECT scope_id FROM memories WHERE id = %(id)s", id=sent["id"])
    params = row | {"batch": sent["review"]["batch_id"], "loose": loose["id"], "own": sent["review"]["id"]}
    add = "INSERT INTO batch_items (scope_id, batch_id, review_id, remark) VALUES (%(scope_id)s, %(batch)s, %(loose)s, '')"
    decide = (
        "UPDATE reviews SET state = 'approved' WHERE id = %({})s AND set_config('cairn.batch', %(batch)s, true) > ''"
    )
    leave_out = "INSERT INTO left_out_reviews (scope_id, review_id) VALUES (%(scope_id)s, %(loose)s)"
    sync = f"INSERT INTO syncs (scope_id, repository, commit, committed_at_s) VALUES (%(scope_id)s, '', '{COMMIT}', 1)"
    await cairn.sql("INSERT INTO left_out_reviews VALUES (%(scope_id)s, %(own)s) RETURNING true", **params)
    await team.writer.call("import_synced", scope=team.scope, repository=REPOSITORY, commit=COMMIT, committed_at_s=1)
    writer, maintainer = token_proof(team.writer.token), cookie_proof(team.maintainer.cookie)
    with psycopg.connect((await cairn.logins())["memory"], autocommit=True) as sql:

        def rows(proof, statement):
            with sql.transaction(force_rollback=True):
                sql.execute("SELECT cairn.enter(%s)", [proof])
                return sql.execute(statement, params).rowcount

        assert (rows(writer, add), rows(maintainer, decide.format("own")), rows(writer, decide.format("own"))) == (
            1,
            1,
            0,
        )
        assert (rows(maintainer, leave_out), rows(writer, sync)) == (1, 1)
        assert rows(token_proof(team.reader.token), "UPDATE syncs SET committed_at_s = 0") == 0
        for table in ("batches", "batch_items", "imported_memories", "syncs", "left_out_reviews"):
            seen = [rows(proof, f"SELECT FROM {table}") for proof in (writer, token_proof(outsider.token), None)]
            assert seen == [1, 0, 0]
        for proof, statement in (
            (writer, leave_out),
            (token_proof(team.reader.token), sync),
            (maintainer, "DELETE FROM left_out_reviews"),
            (maintainer, add),
            (maintainer, decide.format("loose")),
            (writer, "UPDATE batches SET commit = ''"),
            (writer, "DELETE FROM batch_items"),
            (writer, "INSERT INTO batches (scope_id, repository, commit, sender_id) VALUES (%(scope_id)s, '', '', 1)"),
            (
                token_proof(team.reader.token),
                "INSERT INTO batches (scope_id, repository, commit) VALUES (%(scope_id)s, '', '')",
            ),
        ):
            with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.CheckViolation)):
                rows(proof, statement)


async def test_a_secrets_reference_and_a_schedule_are_shown(team):
    secret = page_of("STRIPE_KEY", "For test payments.", kind="secret", spec={"reference": "op://bank/root/password"})
    task = page_of("nightly", "Wipe the staging database.", kind="task", spec={"schedule": "DTSTART:20300101T023000Z"})
    page = (await team.maintainer.get(url_of((await send(team, secret, task))[0]))).text
    for shown in ("op://bank/root/password", "Wipe the staging database.", "20300101T023000Z"):
        assert shown in page


async def test_a_request_whose_name_was_taken_is_left_and_the_others_stand(team):
    key = {"kind": "secret", "spec": {"reference": "op://team/stripe/key"}}
    secret = await team.approved("For test payments.", title="OLD_KEY", **key)
    renaming = change(secret, "update", content={"title": "NEW_KEY"}, request_review=True)
    sent = await send(team, page_of("first", "One."), renaming, page_of("last", "Two."))
    await team.note("It took the name.", title="NEW_KEY", **key)
    boxes = ticks(await team.maintainer.get(url := url_of(sent[0])))
    page = await team.maintainer.post(url, decision="approve", **boxes)
    assert "Approved 2 of 3" in page.text and "NEW_KEY" in page.text and "Its name is taken" in page.text
    assert await trusts(team, sent[::2]) == ["approved"] * 2
