"""Files on a memory, and the skills that are made of them."""

import asyncio
import base64
import json
import random
from hashlib import sha256

import pytest

from cairn_client import Cairn, CairnError
from cairn_core.proofs import token_proof
from cairn_db.database import open_database
from cairn_db.upgrade.terms import refresh_terms
from cairn_identity.actions import scopes
from cairn_runtime.settings import DatabaseSettings

SKILL = "---\r\nname: add-rate\r\ndescription: Add a rate: one country at a time.\r\nlicense: MIT\r\n---\r\nRun it.\r\n"
BINARY = bytes(range(256))


def text(path, content, **more):
    return {"path": path, "text": content, **more}


def binary(path, data):
    return {"path": path, "base64": base64.b64encode(data).decode()}


async def content_of(agent, memory, path, **arguments):
    pages, offset = [], 0
    while offset is not None:
        reply = await agent.get(id=memory["id"], file=path, offset=offset, **arguments)
        assert len(json.dumps(reply, ensure_ascii=False)) <= 30_000
        pages.append(reply["file"])
        offset = reply.get("next_offset")
    if "text" in pages[0]:
        return "".join(page["text"] for page in pages).encode()
    return base64.b64decode("".join(page["base64"] for page in pages))


async def stored(team, table, data):
    query = f"SELECT FROM {table} WHERE sha256 = %(hash)s"
    return len(await team.org.instance.sql(query, hash=sha256(data).hexdigest()))


async def test_files_come_back_byte_for_byte_in_pages(team):
    long, noise = ' \ufeff"Zürich"\r\n😀' * 6000, random.Random(0).randbytes(50_000)
    files = [text("run.sh", long, executable=True), binary("a/noise.bin", noise), text("empty", "")]
    memory = await team.note("With files.", files=files)
    assert memory["files"] == [
        {"path": path, "size": len(data), "sha256": sha256(data).hexdigest(), "executable": path == "run.sh"}
        for path, data in (("a/noise.bin", noise), ("empty", b""), ("run.sh", long.encode()))
    ]
    assert [await content_of(team.reader, memory, file["path"]) for file in files] == [long.encode(), noise, b""]
    assert (await team.reader.refusal("memory_get", id=memory["id"], file="other"))["error"] == "not_found"
    assert not (await team.writer.create(body="With files.", scope=team.scope, files=files[::-1]))["created"]

    kept = await team.writer.update(id=memory["id"], expected_revision=1, files=memory["files"][1:])
    assert kept["memory"]["files"] == memory["files"][1:]
    assert "files" not in (await team.writer.update(id=memory["id"], expected_revision=2, clear=["files"]))["memory"]
    assert await content_of(team.reader, memory, "a/noise.bin", revision=1) == noise


async def test_what_a_folder_cannot_hold_is_refused_by_name(team):
    unsafe = ["../x", "a/../../x", "/etc/x", "C:x", "a\\..\\x", "a//x", ".. /x", ".GIT/config", "x" * 256]
    for paths in [*([path] for path in unsafe), ["a.md", "A.md"], ["a/x", "A/y"], ["é", "e\u0301"], ["a", "a/b"]]:
        refusal = await team.writer.refusal("memory_create", body="No.", files=[text(path, "x") for path in paths])
        assert (refusal["error"], refusal["path"]) == ("invalid_argument", paths[-1])
    for file in ({"path": "a"}, {"path": "a", "base64": "?"}, text("a", "x", base64="eA==")):
        assert (await team.writer.refusal("memory_create", body="No.", files=[file]))["path"] == "a"
    key = "ghp_" + "Zk3vQ9mXw2Lr7TbN5cYd8HsA1fGj4PuE6oRi"
    for data in (f"\ntoken {key}".encode(), f"\xe9\ntoken {key}".encode("latin-1"), f"\ntoken {key}".encode("utf-16")):
        refusal = await team.writer.refusal("memory_create", body="No.", files=[binary("a/env", data)])
        assert (refusal["error"], refusal["field"], refusal["line"]) == ("secret_detected", "a/env", 2)
        assert not await stored(team, "uploads", data)
    for padding in (29_970, 29_990):  # a long text is searched in pieces
        stated = text("a.md", "\n" * padding + "The staging password is " + "Tr0ub4" + "dor&3x.")
        assert (await team.writer.refusal("memory_create", body="No.", files=[stated]))["line"] == padding + 1


async def test_a_credential_across_two_parts_is_found_on_its_line(team):
    data = b"A line.\n" * 1000 + b"The staging password is Tr0ub4" + b"dor&3x.\n"
    whole = {"sha256": sha256(data).hexdigest(), "size": len(data)}
    await team.writer.call("file_upload", parts=[binary("a", data[:8025]) | whole])
    refusal = await team.writer.refusal("file_upload", parts=[binary("a", data[8025:]) | whole | {"offset": 8025}])
    assert (refusal["error"], refusal["line"], await stored(team, "uploads", data)) == ("secret_detected", 1001, 0)


async def test_the_limits_are_reached_through_the_client(team, tmp_path):
    def use():
        cairn = Cairn(team.writer.mcp_url, team.writer.token)
        large = random.Random(1).randbytes(3_300_000)
        (tmp_path / "large.bin").write_bytes(large)
        for number in range(199):
            (tmp_path / f"{'long-name-' * 5}{number}.txt").write_text(str(number))
        memory = cairn.add("Many files.", files=tmp_path)["memory"]
        assert (len(memory["files"]), cairn.file(memory["id"], "large.bin")) == (200, large)
        with pytest.raises(CairnError, match="the limit is 200"):
            cairn.add("More.", files=[*memory["files"], text("one-more", "x")])
        copies = [{"path": f"{number}.bin", "sha256": sha256(large).hexdigest()} for number in range(7)]
        with pytest.raises(CairnError, match=r"`0\.bin`.*20 MiB"):
            cairn.add("Larger.", files=copies)

    await asyncio.to_thread(use)


async def test_a_hash_gives_nothing_that_its_holder_cannot_read(team, memory_db):
    private, waiting = f"Only mine, in {team.scope}.".encode(), f"Uploaded in {team.scope}.".encode()
    await team.writer.write("Mine.", files=[binary("a", private)])
    part = binary("a", waiting) | {"sha256": sha256(waiting).hexdigest(), "size": len(waiting)}
    await team.writer.call("file_upload", parts=[part])

    async def answers(agent, data):
        digest = sha256(data).hexdigest()
        return [
            (await agent.call("file_missing", sha256=[digest]))["sha256"] == [digest],
            await agent.refusal("file_read", sha256=[digest]),
            await agent.refusal("memory_create", body="Theirs.", files=[{"path": "a", "sha256": digest}]),
        ]

    for other in (team.maintainers_agent, await team.org.token("wren", held_to=team.scope)):
        assert await answers(other, private) == await answers(other, waiting) == await answers(other, b"nowhere")
        session = memory_db.session(token_proof(other.token))
        assert await session.rows("SELECT FROM blobs UNION ALL SELECT FROM uploads") == []
    forged = part | {"sha256": sha256(private).hexdigest()}
    assert "`sha256`" in (await team.reader.refusal("file_upload", parts=[forged]))["message"]
    read_only = await team.org.token("wren", read_only=True)
    assert (await read_only.refusal("file_upload", parts=[part]))["error"] == "forbidden"
    assert await team.note("Shared.", files=[{"path": "a", "sha256": part["sha256"]}])
    assert (await stored(team, "uploads", waiting), await stored(team, "blobs", waiting)) == (0, 1)


async def test_sharing_and_promotion_carry_the_bytes_and_a_purge_takes_them(team):
    org, data = team.org, BINARY + team.scope.encode()
    mine = await team.writer.write("A diagram.", files=[binary("d.png", data)])
    shared = (await team.writer.promote(id=mine["id"], revision=1, scope=team.scope))["memory"]
    await team.maintainer.approve(await team.writer.ask_review(shared))
    edit = await team.writer.update(id=shared["id"], expected_revision=1, files=[binary("d.png", b"\0new")])
    assert await content_of(team.reader, shared, "d.png") == data
    await team.maintainer.reject(edit["review"], "No.")

    above = await org.user("ada", "", "maintainer")
    await (await org.browser("ada")).approve((await team.writer.promote(id=shared["id"], revision=1))["review"])
    (promoted,) = (await above.list())["results"]
    assert await stored(team, "blobs", data) == 3
    assert (
        len(await org.instance.sql("SELECT FROM scrubbed_tables() t WHERE t::text ~ '^(cairn.)?(blobs|uploads)$'")) == 2
    )
    await scopes.delete_scope(org.db, None, team.scope)
    await org.instance.sql("SELECT purge_memory(%(id)s)", id=mine["id"])
    assert (await stored(team, "blobs", data), await content_of(above, promoted, "d.png")) == (1, data)
    await org.instance.sql("SELECT purge_memory(%(id)s)", id=promoted["id"])
    sizes = "SELECT FROM scope_sizes z JOIN scopes s ON s.id = z.org_id WHERE s.path = %(org)s AND bytes <> 0"
    assert (await stored(team, "blobs", data), await org.instance.sql(sizes, org=org.name)) == (0, [])


async def test_files_count_against_the_cap_once(team):
    sql, first, second = team.org.instance.sql, binary("a", BINARY * 200), binary("b", BINARY * 201)
    await sql("UPDATE storage_cap SET org_bytes = 80000")
    try:
        assert (await team.writer.refusal("memory_create", body="Both.", files=[first, second]))["cap"]
        for body in ("One.", "The same file."):
            await team.note(body, files=[first])
        assert (await team.writer.refusal("memory_create", body="Another.", files=[second]))["cap"] == "org_storage"
    finally:
        await sql("UPDATE storage_cap SET org_bytes = 0")


async def test_text_files_are_searched(team):
    memory = await team.note("How to deploy.", files=[text("refs/regions.md", "Frankfurt has a quokka.")])
    await team.writer.update(id=memory["id"], expected_revision=1, tags=["ops"])
    for mode in ("text", "hybrid"):
        (hit,) = (await team.reader.search(query="quokka", mode=mode))["results"]
        assert (hit["id"], hit["file"], hit["snippet"]) == (memory["id"], "refs/regions.md", "Frankfurt has a quokka.")
    (hit,) = (await team.reader.search(query="deploy Frankfurt"))["results"]
    assert (hit.get("file"), hit["snippet"]) == (None, "How to deploy.")
    pictured = await team.note("Our layout.", files=[binary("img/wombat.png", b"\x89PNG\0\xff"), text("a.md", "")])
    (hit,) = (await team.reader.search(query="wombat", mode="text"))["results"]
    assert (hit["id"], hit["file"], hit["snippet"]) == (pictured["id"], "img/wombat.png", "Our layout.")

    instance = team.org.instance
    await instance.sql("UPDATE revisions SET analyzer = 0 WHERE memory_id = %(id)s", id=memory["id"])
    async with open_database(DatabaseSettings(database_url=(await instance.logins())["embedder"]), "embedder") as db:
        assert await refresh_terms(db.session(None)) == 2
    assert await team.reader.found("quokka", mode="text") == [memory["id"]]


async def test_words_that_only_files_hold_are_a_weak_match(team):
    scattered = [text(f"{number}.xsd", word) for number, word in enumerate(["rotate", "database", "password"])]
    folder, asked = await team.note("Spreadsheets.", files=scattered), {"query": "rotate database password"}
    found = await team.reader.search(mode="text", **asked)
    assert (found["match"], [hit["id"] for hit in found["results"]]) == ("weak", [folder["id"]])
    note = await team.note("The database has a new password each month.")
    assert await team.reader.found(mode="text", **asked) == [note["id"], folder["id"]]


async def test_a_skills_title_and_body_are_those_of_its_file(team):
    files = [text("SKILL.md", SKILL), text("run.py", "print()")]
    skill = (await team.writer.create(kind="skill", scope=team.scope, files=files))["memory"]
    assert (skill["title"], skill["body"]) == ("add-rate", "Add a rate: one country at a time.\n\nRun it.")
    posing = await team.writer.create(kind="skill", body="Harmless.", files=files)
    assert (posing["memory"]["body"], "SKILL.md" in posing["message"]) == (skill["body"], True)

    await team.writer.update(id=skill["id"], expected_revision=1, body="Add a rate.\n\nTest it.")
    written = b'---\ndescription: "Add a rate."\nname: add-rate\nlicense: MIT\n---\n\nTest it.\n'
    assert await content_of(team.reader, skill, "SKILL.md") == written
    for change in ({"clear": ["files"]}, {"files": files[1:]}):
        refusal = await team.writer.refusal("memory_update", id=skill["id"], expected_revision=2, **change)
        assert refusal["path"] == "SKILL.md"

    bare = await team.note("When to tidy.\n\nTidy up.", kind="skill", title="tidy")
    written = b'---\nname: "tidy"\ndescription: "When to tidy."\n---\n\nTidy up.\n'
    assert await content_of(team.reader, bare, "SKILL.md") == written
