"""`cairn admin backup` and `restore`, on data folders."""

import re
import subprocess

import psycopg

from cairn_core.data_folder import DataFolder
from cairn_db.operator.purge import purge
from cairn_server.local.postgres import borrowed_postgres
from cairn_server.local.programs import postgres_programs
from tests.support.instance import cairn_up, new_team, reaching, run_cairn
from tests.support.oauth import OAuthClient
from tests.tables.making import Table


def schema_of(url):
    """Tables, policies and privileges, and whether everyone may make temporary tables."""
    dump = subprocess.check_output([postgres_programs() / "pg_dump", "--schema-only", "--create", url], text=True)
    lines = [line for line in dump.splitlines() if line.startswith(("GRANT", "REVOKE", "ALTER", "CREATE"))]
    # A comparison of rows is dumped as nested ORs, which a restore flattens.
    return [re.sub(r"[()]", "", line) if line.startswith("CREATE TRIGGER") else line for line in lines]


async def test_a_folder_returns_to_its_backup_with_no_credential_alive(tmp_path):
    """One test, because each start takes seconds."""
    data, file = tmp_path / "data", tmp_path / "cairn's bäckup"

    async def admin(*arguments, folder=data, **settings):
        ran = await run_cairn("admin", "--data", folder, *arguments, **settings)
        assert "Traceback" not in ran.err
        return ran.status, ran.err

    async def refusal(*arguments, **settings):
        status, message = await admin(*arguments, **settings)
        assert status == 1
        return message

    async with cairn_up(data, embedder="none") as (_, urls):
        with borrowed_postgres(DataFolder(data)) as url:
            async with reaching(urls, data, url) as cairn:
                team = await new_team(await cairn.org("acme"))
                approved, private = (
                    await team.approved("Releases need two approvals.", files=[{"path": "a.bin", "base64": "AP8="}]),
                    await team.writer.write("Mine."),
                )
                table = await Table.made(team.writer, team.scope, [{"name": "api"}])
                unused_link = (await team.org.link("mai")).removeprefix(cairn.portal_url)
                editor = await OAuthClient.registered(cairn)
                connection = await editor.connect(team.maintainer)
                assert await editor.works(connection)
                leaked = await team.note("Releases are signed by quokka.")
                assert (await admin("backup", file))[0] == 0
                await purge(cairn.db, leaked["id"])
                await team.org.revoke("mai", "web")
                await team.note("Releases written after the backup.")
                old_token, old_cookie = team.writer.token, team.maintainer.cookie
            schema = schema_of(url)
        assert "already running" in await refusal("restore", file, "--replace")
        assert "already exists" in await refusal("backup", file)
    assert file.stat().st_mode & 0o077 == 0

    assert "--replace" in await refusal("restore", file)
    assert "CAIRN_DATABASE_URL is set" in await refusal("restore", file, database_url=url)
    (bad := tmp_path / "bad").write_text("not a backup")
    assert "is not a Cairn backup" in await refusal("restore", bad, "--replace")
    bad.write_bytes(file.read_bytes()[:-1000])
    assert "nothing was changed" in await refusal("restore", bad, "--replace")
    status, said = await admin("restore", file, "--replace")
    assert status == 0 and leaked["id"] in said and "mai on acme/web" in said
    assert not [path for path in (data / "postgres").rglob("*") if path.is_file() and b"quokka" in path.read_bytes()]

    async with cairn_up(data, embedder="none") as (_, urls):
        with borrowed_postgres(DataFolder(data)) as url:
            assert schema_of(url) == schema
            async with reaching(urls, data, url) as cairn:
                assert (await cairn.agent(old_token).post("tools/list")).status_code == 401
                assert not await cairn.sql("SELECT FROM credentials WHERE revoked_at IS NULL")
                editor = OAuthClient(cairn, editor.id)
                assert not await editor.works(connection)
                assert (await editor.refresh(connection)).json()["error"] == "invalid_grant"
                assert not await cairn.sql("SELECT FROM refresh_tokens")
                browser = cairn.person()
                browser.http.cookies.set(browser.cookie_name, old_cookie)
                assert "csrf_token" not in (await browser.get("/")).text
                assert (await cairn.person().http.post(unused_link)).is_client_error
                org = await cairn.org("acme")
                writer, reader = await org.token("wren"), await org.token("rui")
                assert await reader.found("releases") == [approved["id"]]
                assert (await reader.read(approved), await writer.read(private)) == (approved, private)
                assert (await reader.get(id=approved["id"], file="a.bin"))["file"]["base64"] == "AP8="
                assert (await reader.refusal("memory_get", id=private["id"]))["error"] == "not_found"
                assert await table.used_by(reader).column("name") == ["api"]
                await writer.write("Life goes on.", org / "web")

    (former,) = data.glob("before-restore-*")
    with borrowed_postgres(DataFolder(former)) as url, psycopg.connect(url) as sql:
        assert sql.execute("SELECT count(*) FROM cairn.memories").fetchone() == (4,)

    (former / "postgres" / "global" / "pg_control").write_bytes(b"damaged")
    status, said = await admin("restore", file, "--replace", folder=former)
    assert status == 0 and "could not apply" in said and "PostgreSQL did not start" in said
