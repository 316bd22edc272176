"""One table of who may see what, checked against every read route (promises 3, 4 and 5)."""

import json
import uuid
from dataclasses import dataclass

import psycopg
import pytest

from cairn_core.errors import InvalidArgument
from cairn_core.proofs import token_proof
from cairn_identity.actions import credentials, principals, scopes
from tests.support.clients import Refused, eventually

SHARED = ["", "web", "web/api", "web/api/v2", "web-old", "data", "data/api"]

# Who: (their grants, their token's terms, the shared scopes that they read).
TABLE = {
    "nobody": ([], {}, []),
    "admin": ([("", "maintainer", False)], {}, [""]),
    "everything": ([("", "reader", True)], {}, SHARED),
    "team": ([("web", "writer", False)], {}, ["", "web"]),
    "cascade": ([("web", "maintainer", True)], {}, ["", "web", "web/api", "web/api/v2"]),
    "project": ([("web/api", "reader", False)], {}, ["", "web", "web/api"]),
    "two": (
        [("web/api", "reader", False), ("data/api", "writer", False)],
        {},
        ["", "web", "web/api", "data", "data/api"],
    ),
    "read-only": ([("data", "writer", True)], {"read_only": True}, ["", "data", "data/api"]),
    "held": ([("", "writer", True)], {"held_to": "web/api"}, ["", "web", "web/api", "web/api/v2"]),
    "held-elsewhere": ([("data", "writer", False)], {"held_to": "web"}, [""]),
}
BODY = "The quokka service restarts nightly."
FILES = [{"path": "a.bin", "base64": "AP8="}]


@dataclass
class World:
    org: object
    shared: dict  # by relative path: the memory, and the review that approved it
    personal: dict
    agents: dict

    def visible(self, who):
        own = [] if "held_to" in TABLE[who][1] else [self.personal[who]]
        return {memory["id"] for memory in [*(self.shared[path][0] for path in TABLE[who][2]), *own]}

    @property
    def memories(self):
        return [memory for memory, _ in self.shared.values()] + list(self.personal.values())


async def agent_of(org, who):
    """Gives a user the grants and the token of their row."""
    grants, terms, paths = TABLE[who]
    for grant in grants:
        await org.grant(who, *grant)
    held_to = terms.get("held_to")
    is_lost = held_to is not None and held_to not in paths
    if is_lost:  # a token can be held only to a scope that its holder reads at the time
        await org.grant(who, held_to, "reader")
    agent = await org.token(who, **{k: org / v if k == "held_to" else v for k, v in terms.items()})
    if is_lost:
        await org.revoke(who, held_to)
    return agent


@pytest.fixture(scope="module")
async def world(cairn):
    other, org = await cairn.org(), await cairn.org()
    await (await other.user("team", "web")).write(BODY, other / "web")
    author = await org.user("author", "", "maintainer", cascade=True)
    browser, world = await org.browser("author"), World(org, {}, {}, {})
    for path in SHARED:
        memory = await author.write(BODY, await org.scope(path), files=FILES)
        await browser.approve(review := await author.ask_review(memory))
        world.shared[path] = (memory, review)
    for who in TABLE:
        world.personal[who] = await (await org.user(who)).write(BODY, files=FILES)
        world.agents[who] = await agent_of(org, who)
    await cairn.embedded()
    await cairn.reranker_loaded(author, "quokka")
    return world


def ids(reply):
    return {row["id"] for row in reply["results"]}


async def outcome(call):
    try:
        return await call and "shown"
    except Refused as refused:
        return refused.fields


@pytest.mark.parametrize("who", TABLE)
async def test_collections_hold_what_the_table_allows(world, who):
    agent, visible = world.agents[who], world.visible(who)
    for mode in ("hybrid", "precise", "rrf", "text", "vector"):
        found = await agent.search(query="quokka restarts", mode=mode, limit=50, include_inactive=True)
        assert (ids(found), found["mode"]) == (visible, mode)
    for as_of in ("", "2999-01-01"):
        listed = await agent.list(as_of=as_of, group_by="scope", status="any")
        assert (ids(listed), listed["total"], sum(listed["groups"].values())) == (visible, len(visible), len(visible))

    approved, paths = visible - {world.personal[who]["id"]}, {world.org / path for path in TABLE[who][2]}
    brief = await agent.brief(max_chars=20_000)
    assert (ids(brief), brief["omitted"]) == (approved, 0)
    assert ids(json.loads((await agent.resource("cairn://brief")).partition("\n")[2])) == approved
    for reply in (brief, json.loads((await agent.resource("cairn://scopes")).partition("\n")[2])):
        assert {scope["path"] for scope in reply["scopes"]} - {"personal"} == paths


@pytest.mark.parametrize("who", TABLE)
async def test_hidden_and_missing_memories_answer_alike(world, who):
    agent = world.agents[who]
    routes = (
        lambda key: agent.get(id=key, history=True),
        lambda key: agent.get(id=key, revision=1, as_of="2999-01-01"),
        lambda key: agent.resource(f"cairn://memories/{key}?revision=1"),
        lambda key: agent.resource(f"cairn://memories/{key}/history"),
    )
    writes = (
        lambda key: agent.update(id=key, expected_revision=1, body="x"),
        lambda key: agent.retire(id=key, expected_revision=1),
        lambda key: agent.approve(id=key, revision=1),
        lambda key: agent.promote(id=key, revision=1),
        lambda key: agent.flag(id=key, revision=1, reason="x"),
        lambda key: agent.create(body="x", supersedes=key, supersedes_revision=1),
    )
    for route in routes + writes:
        missing = await outcome(route(str(uuid.uuid4())))
        assert missing["error"] == "not_found"
        for memory in world.memories:
            if memory["id"] not in world.visible(who):
                assert await outcome(route(memory["id"])) == missing
            elif route in routes:
                assert await outcome(route(memory["id"])) == "shown"


@pytest.mark.parametrize("who", TABLE)
async def test_p1_p2_a_named_scope_spans_its_ancestors_and_personal_or_seems_missing(world, who):
    agent, org = world.agents[who], world.org
    missing = await outcome(agent.list(scope=org / "nowhere"))
    for path in SHARED:
        for read in (agent.list(scope=org / path), agent.search(query="quokka", scope=org / path)):
            if path in TABLE[who][2]:
                above = [other for other in SHARED if f"{org / path}/".startswith(f"{org / other}/")]
                spanned = {world.shared[other][0]["id"] for other in above} | {world.personal[who]["id"]}
                assert ids(await read) == spanned & world.visible(who)
            else:
                assert await outcome(read) == missing | {"destination": org / path}


@pytest.mark.parametrize("who", [who for who in TABLE if not TABLE[who][1]])
async def test_the_portal_follows_the_table(world, who):
    person = await world.org.browser(who)
    missing = await person.get(f"/reviews/{uuid.uuid4()}")
    for path, (_, review) in world.shared.items():
        page = await person.get(review["url"])
        if path in TABLE[who][2]:
            assert BODY in page.text
        else:
            assert (page.status_code, page.text) == (404, missing.text)


@pytest.mark.parametrize("who", TABLE)
async def test_a_service_that_filters_nothing_still_sees_only_the_table(cairn, world, who):
    logins, visible = await cairn.logins(), world.visible(who)
    owned = await cairn.sql("SELECT scope_id FROM memories WHERE id = ANY (%(ids)s::uuid[])", ids=list(visible))
    scope_ids = {row["scope_id"] for row in owned}
    for service, tables in {
        "memory": ("memories", "revisions", "blobs", "events", "scope_counters"),
        "search": ("memories", "revisions", "blobs", "postings", "vectors", "scope_counters"),
    }.items():
        with psycopg.connect(logins[service]) as sql:
            for table in tables:
                assert sql.execute(f"SELECT count(*) FROM cairn.{table}").fetchone() == (0,)
            sql.execute("SELECT cairn.enter(%s)", [token_proof(world.agents[who].token)])
            for table in tables:
                assert {row[0] for row in sql.execute(f"SELECT scope_id FROM {table}")} == scope_ids
            by_access = dict(sql.execute("SELECT * FROM access()").fetchall())
            for row in await cairn.sql("SELECT id FROM scopes WHERE org_id >= %(id)s - 10", id=min(scope_ids)):
                assert sql.execute("SELECT role_in(%s)", [row["id"]]).fetchone() == (by_access.get(row["id"]),)
                sql.execute("SELECT set_config('cairn.within', %s, true)", [str(row["id"])])
                assert {row[0] for row in sql.execute("SELECT scope_id FROM memories")} <= scope_ids


async def test_p1_similar_names_nothing_hidden(org):
    await (await org.user("old", "web-old")).write(BODY, org / "web-old")
    agent = await org.user("new", "web")
    assert (await agent.create(body=BODY, scope=org / "web"))["similar"] == []
    assert len((await agent.create(body=BODY + " Really.", scope=org / "web"))["similar"]) == 1


@pytest.mark.parametrize("typed", ["{}/wbe", "{}//web", "../{}", "{}/web/" + "x/" * 20, "%"])
async def test_p3_an_unknown_destination_stores_nothing(team, typed):
    refusal = await team.writer.refusal("memory_create", body="x", scope=typed.format(team.org.name))
    assert (refusal["error"], refusal["scopes"]) == ("invalid_destination", ["personal", team.scope])
    assert (await team.writer.list())["total"] == 0


async def test_scopes_match_as_typed_and_the_header_never_redirects_a_write(team):
    await team.org.grant("wren", "data", "writer")
    shared = await team.writer.write("In web.", f" {team.org.name.upper()} / Web/ ")
    await team.writer.write("In data.", team.org / "data")
    bound = team.writer.with_headers({"Cairn-Scope": team.scope})
    personal = await bound.write("No scope named.")
    assert personal["scope"] == "personal"
    assert ids(await bound.list()) == {shared["id"], personal["id"]}


async def test_limited_tokens_write_only_where_they_may(team):
    read_only, held = await team.org.token("wren", read_only=True), await team.org.token("wren", held_to=team.scope)
    memory = await held.write("Allowed.", team.scope)
    assert (await held.refusal("memory_create", body="x"))["scopes"] == [team.scope]
    for scope in ("personal", team.scope):
        assert (await read_only.refusal("memory_create", body="x", scope=scope))["error"] == "forbidden"
    assert (await read_only.refusal("memory_flag", id=memory["id"], revision=1, reason="x"))["error"] == "forbidden"


async def test_revocation_holds_from_the_next_call(cairn, team):
    org, memory = team.org, await team.note("A note.")
    assert await team.reader.found("note") == [memory["id"]]
    await org.revoke("rui", "web")
    assert await team.reader.found("note") == []

    for method, params in (("tools/list", {}), ("ping", {}), ("tools/call", {"name": "memory_list"})):
        agent = await org.token("wren")
        assert (await agent.post(method, params)).status_code == 200
        await credentials.revoke_credential(cairn.db, None, agent.token)
        assert (await agent.post(method, params)).status_code == 401

    await principals.disable_principal(cairn.db, None, "mai", org.name)
    assert (await team.maintainers_agent.post("ping")).status_code == 401
    assert (await team.maintainer.get("/")).status_code == 401


async def test_a_token_expires(cairn, org):
    agent = await org.user("brief")
    await agent.list()
    await cairn.sql(
        "UPDATE credentials SET expires_at = now() WHERE proof_hash = sha256(convert_to(%(proof)s, 'UTF8'))",
        proof=token_proof(agent.token),
    )
    assert (await agent.post("tools/call", {"name": "memory_list"})).status_code == 401


async def test_deleting_a_scope_purges_its_tree_and_disables_its_agents(cairn, team):
    org = team.org
    await principals.create_agent(cairn.db, None, await org.scope("web/api"), "bot")
    bot = await org.token("bot")
    assert (await bot.write("By the bot."))["scope"] == org / "web/api"
    await team.writer.ask_review(await team.note("Doomed."))
    kept = await team.writer.write("Mine.")
    await scopes.delete_scope(cairn.db, None, team.scope)
    assert (await bot.post("ping")).status_code == 401
    await org.grant("wren", "web", "writer", cascade=True)
    assert ids(await team.writer.list(status="any")) == {kept["id"]}
    assert await cairn.sql("SELECT FROM postings WHERE scope_id NOT IN (SELECT id FROM scopes)") == []


@pytest.mark.parametrize("work", ["note", "flag"])
async def test_a_deleted_agents_name_is_free_only_once_its_work_is_gone(cairn, team, work):
    org = team.org
    await principals.create_agent(cairn.db, None, await org.scope("old"), "bot")
    await org.grant("bot", "web", "writer")
    bot = await org.token("bot")
    await bot.write("Goes with its team.")
    if work == "note":
        left = await bot.write("Outlives its team.", team.scope)
    else:
        left = await team.note("Doubted.")
        await bot.flag(id=left["id"], revision=1, reason="It is out of date.")
    await scopes.delete_scope(cairn.db, None, org / "old")
    with pytest.raises(InvalidArgument, match="other scopes hold its work"):
        await principals.create_agent(cairn.db, None, team.scope, "bot")
    await cairn.sql("SELECT purge_memory(%(id)s)", id=left["id"])
    await principals.create_agent(cairn.db, None, team.scope, "bot")


async def test_links_confirmations_and_counts_reveal_no_hidden_memory(cairn, world, memory_db):
    everyone = await world.org.token("everything")
    top = world.shared[""][0]
    for path in SHARED[1:]:
        memory = world.shared[path][0]
        await everyone.flag(id=memory["id"], revision=1, reason="It differs.", contradicts=top["id"])
        await everyone.confirm(id=memory["id"], revision=1)
        await everyone.read(memory)
    await cairn.sql("UPDATE links SET state = 'confirmed' WHERE %(id)s IN (memory_id, other_id)", id=top["id"])

    async def is_counted():
        return await cairn.sql("SELECT FROM uses WHERE memory_id = %(id)s AND served > 0", id=memory["id"])

    await eventually(is_counted)
    for who, (_, terms, paths) in TABLE.items():
        agent, below = world.agents[who], {world.shared[path][0]["id"] for path in paths if path}
        if paths:
            got = await agent.get(id=top["id"])
            assert ({link["id"] for link in got["links"]}, got.get("links_omitted")) == (below, None)
            conflicts = set(got["memory"].get("conflicts_with", []))
            assert conflicts <= below and len(conflicts) == min(len(below), 3)
        session, shared = memory_db.session(token_proof(agent.token)), world.visible(who)
        for column, table in (
            ("memory_id", "links"),
            ("other_id", "links"),
            ("memory_id", "confirmations"),
            ("memory_id", "uses"),
        ):
            assert {row["id"] for row in await session.rows(f"SELECT {column}::text AS id FROM {table}")} <= shared
        every_id = [memory["id"] for memory in world.memories]
        assert set(await session.value("SELECT signals(%(ids)s::uuid[])", ids=every_id)) == below | (
            {top["id"]} if below else set()
        )
        hidden = next((memory["id"] for memory in world.memories if memory["id"] not in shared), None)
        if paths and not terms.get("read_only"):
            for tool, arguments in (
                ("memory_confirm", {"id": None}),
                ("memory_flag", {"id": top["id"], "reason": "x", "duplicates": None}),
            ):
                hidden_reply, missing_reply = [
                    await agent.refusal(tool, revision=1, **{name: value or other for name, value in arguments.items()})
                    for other in (hidden, str(uuid.uuid4()))
                ]
                assert hidden_reply == missing_reply


@pytest.mark.parametrize("who", TABLE)
async def test_rest_shows_what_the_table_allows(world, who):
    rest, visible = world.agents[who].rest, world.visible(who)
    for path in ("/memories", "/search?query=quokka&limit=50"):
        assert ids((await rest("GET", path)).json()) == visible
    assert ids((await rest("GET", "/brief?max_chars=30000")).json()) == visible - {world.personal[who]["id"]}
    recalled = (await rest("POST", "/recall", json={"task": "quokka", "max_chars": 30_000})).json()
    assert {row["id"] for row in recalled["passages"] + recalled["more"]} <= visible
    missing = await rest("GET", f"/memories/{uuid.uuid4()}")
    for memory in world.memories:
        reply = await rest("GET", f"/memories/{memory['id']}")
        assert reply.is_success if memory["id"] in visible else (reply.status_code, reply.text) == (404, missing.text)


async def test_open_reviews_are_listed_to_those_who_read_their_scope(world):
    author = await world.org.token("author")
    for memory, _ in world.shared.values():
        await author.retire(id=memory["id"], expected_revision=1)
    for who, (_, _, paths) in TABLE.items():
        listed = (await world.agents[who].rest("GET", "/reviews")).json()
        assert ({review["scope"] for review in listed["results"]}, listed["total"]) == (
            {world.org / path for path in paths},
            len(paths),
        )
    narrowed = await author.reviews(scope=world.org / "web/api", limit=3)
    assert ([review["scope"] for review in narrowed["results"]], narrowed["total"], narrowed["next_offset"]) == (
        [world.org / path for path in SHARED[:3]],
        4,
        3,
    )


@pytest.mark.parametrize("who", TABLE)
async def test_the_policies_reach_is_exactly_the_callers_access(world, memory_db, who):
    session = memory_db.session(token_proof(world.agents[who].token))
    assert sorted(await session.value("SELECT readable_scopes()")) == sorted(
        row["scope_id"] for row in await session.rows("SELECT scope_id FROM access()")
    )


async def test_rules_and_their_counts_follow_the_table(cairn, world, memory_db):
    author, browser, rules = await world.org.token("author"), await world.org.browser("author"), {}
    for path in SHARED:
        rules[path] = await author.write(f"The rule of <{path}>.", world.org / path, kind="convention")
        await browser.approve(await author.ask_review(rules[path]))
    for who, (_, terms, paths) in TABLE.items():
        agent, visible = world.agents[who], {rules[path]["id"] for path in paths}
        await agent.rule_counts(counts=[{"id": rule["id"], "sent": 1} for rule in rules.values()])
        assert ids(await agent.rules()) == ids(await agent.rule_usage()) == visible
        rows = await memory_db.session(token_proof(agent.token)).rows("SELECT memory_id::text AS id FROM rule_counts")
        assert {row["id"] for row in rows} == visible
        if not terms:
            page = await (await world.org.browser(who)).get("/rules")
            assert {rule["id"] for rule in rules.values() if rule["id"] in page.text} == visible
    assert {rule["id"]: rule["sent"] for rule in (await author.rule_usage())["results"]} == {
        rule["id"]: sum(path in paths for _, _, paths in TABLE.values()) for path, rule in rules.items()
    }
    for rule in rules.values():  # the other tests share this world
        await cairn.sql("SELECT purge_memory(%(id)s)", id=rule["id"])


async def test_secrets_are_listed_and_resolve_as_the_table_allows(cairn, world):
    author, browser, org, secrets = await world.org.token("author"), await world.org.browser("author"), world.org, {}
    for number, path in enumerate(SHARED):
        spec = {"reference": f"vault://kv/app{number}#key"}
        secrets[path] = await author.write("A key.", org / path, kind="secret", title="APP_KEY", spec=spec)
        await browser.approve(await author.ask_review(secrets[path]))
    for who, (_, terms, paths) in TABLE.items():
        agent, visible = world.agents[who], {secrets[path]["id"] for path in paths}
        assert ids(await agent.call("secret_list")) == visible
        elsewhere = (await agent.refusal("secret_resolve", names=["APP_KEY"]))["exists_in"]
        assert set(elsewhere) == {org / path for path in paths}
        missing = await agent.refusal("secret_resolve", names=["APP_KEY"], scope=org / "nowhere")
        for path in SHARED:
            resolving = agent.call("secret_resolve", names=["APP_KEY"], scope=org / path)
            if path in paths:
                assert ids(await resolving) == {secrets[path]["id"]}
            else:
                assert await outcome(resolving) == missing | {"destination": org / path}
        if not terms:
            page = await (await org.browser(who)).get("/secrets")
            assert {secret["id"] for secret in secrets.values() if secret["id"] in page.text} == visible
    for secret in secrets.values():  # the other tests share this world
        await cairn.sql("SELECT purge_memory(%(id)s)", id=secret["id"])


async def test_tasks_and_their_notes_and_runs_follow_the_table(cairn, world, memory_db):
    author, browser, tasks, runs = await world.org.token("author"), await world.org.browser("author"), {}, {}
    for path in SHARED:
        tasks[path] = await author.write("A job.", world.org / path, kind="task")
        runs[path] = await author.write("A run.", world.org / path, kind="task", spec={"schedule": "DTSTART:20200101"})
        await browser.approve(await author.ask_review(runs[path]))
        for claimed in (await author.call("task_claim", id=tasks[path]["id"]), await author.call("task_claim_run")):
            await author.call("task_report", claim=claimed["claim"]["id"], state="released", note="Half done.")
    for who, (_, terms, paths) in TABLE.items():
        agent, visible = world.agents[who], {kind[path]["id"] for path in paths for kind in (tasks, runs)}
        assert ids(await agent.call("task_list")) == visible
        session = memory_db.session(token_proof(agent.token))
        for table in ("tasks", "task_claims", "task_notes", "task_runs"):
            rows = await session.rows(f"SELECT memory_id::text AS id FROM {table}")
            assert {row["id"] for row in rows} == ({runs[p]["id"] for p in paths} if table == "task_runs" else visible)
        for tool in ("task_get", "task_notes", "task_claim", "task_reopen"):
            missing = await agent.refusal(tool, id=str(uuid.uuid4()))
            for path in set(SHARED) - set(paths):
                assert await agent.refusal(tool, id=tasks[path]["id"]) == missing
        writable = {scope["path"] for scope in (await agent.brief())["scopes"] if scope["role"] != "reader"}
        taken = []
        while not terms.get("read_only") and (claimed := await agent.call("task_claim"))["task"]:
            taken.append(claimed)
        assert {claimed["task"]["scope"] for claimed in taken} == writable - {"personal"}
        for claimed in taken:
            await agent.call("task_report", claim=claimed["claim"]["id"], state="released")
        if not terms:
            page = await (await world.org.browser(who)).get("/tasks")
            assert {task["id"] for task in (*tasks.values(), *runs.values()) if task["id"] in page.text} == visible
    for task in (*tasks.values(), *runs.values()):  # the other tests share this world
        await cairn.sql("SELECT purge_memory(%(id)s)", id=task["id"])
