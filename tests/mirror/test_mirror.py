"""The git mirror, read back with the git program."""

import json
import os
import shutil
import socket
import subprocess

import paramiko
import psycopg
import pytest

from cairn_core.errors import InvalidArgument
from cairn_db.operator import mirrors, status
from cairn_mirror.addresses import checked_remote
from cairn_mirror.policy import push_wait_s
from cairn_mirror.remotes.https import login_for
from tests.conftest import missing
from tests.support.clients import eventually
from tests.support.outside.git_remotes import Repository, https_server, loopback_certificate, ssh_server


@pytest.fixture
def repository(tmp_path):
    if not shutil.which("git"):
        missing("needs the system package git")
    return Repository(tmp_path / "memory.git").create()


@pytest.fixture
async def mirror(cairn, org):
    """Adds mirrors, and removes them afterwards."""

    async def add(scope, remote, **options):
        await mirrors.add_mirror(cairn.db, scope, str(remote), **options)
        await announce(cairn, scope)

    yield add
    for row in await mirrors.list_mirrors(cairn.db):
        if row["scope"].split("/")[0] == org.name:
            await mirrors.remove_mirror(cairn.db, row["scope"], row["remote"])


@pytest.fixture
def secrets(cairn):
    (folder := cairn.data / "mirror-secrets").mkdir()
    yield folder
    shutil.rmtree(folder)


async def announce(cairn, scope):
    """Spares the wait for the next sweep. A notice may always be repeated."""
    await cairn.sql("SELECT pg_notify('cairn_events', id || ' 0 ') FROM scopes WHERE path = %(path)s", path=scope)


async def reaches(cairn, remote, state="current", saying=""):
    async def check():
        (row,) = [row for row in await mirrors.list_mirrors(cairn.db) if row["remote"] == str(remote)]
        return row["state"] == state and saying in row["error"] and row

    return await eventually(check)


def kinds(repository):
    return [kind for _, _, kind in repository.events()]


async def test_each_change_is_one_commit_and_approved_text_stays_in_force(cairn, team, repository, mirror):
    memory = await team.note("Deploy on Mondays.", title="Deploys: when", tags=["ops"])
    await team.writer.write("Mine alone.")
    added = await cairn.admin("mirror", "add", team.scope, f"file://{repository.path}")
    assert added.status == 0, added.err
    await team.maintainer.approve(await team.writer.ask_review(memory))
    edit = await team.writer.update(id=memory["id"], expected_revision=1, body="Deploy any day.", title="Shipping")
    await team.maintainer.approve(edit["review"])
    await team.maintainer.approve((await team.writer.retire(id=memory["id"], expected_revision=2))["review"])
    await reaches(cairn, repository.path)

    assert kinds(repository) == ["created", "approved", "revised", "approved", "retired"]
    history = [repository.document(memory, f"main~{back}") for back in (4, 3, 2, 1, 0)]
    assert [(d["body"], d["trust"], d["status"], d.get("pending_revision")) for d in history] == [
        ("Deploy on Mondays.", "unverified", "active", None),
        ("Deploy on Mondays.", "approved", "active", None),
        ("Deploy on Mondays.", "approved", "active", 2),
        ("Deploy any day.", "approved", "active", None),
        ("Deploy any day.", "approved", "retired", None),
    ]
    assert {d["file"] for d in history} == {f"{team.scope}/_{memory['id'][:2]}/deploys-when--{memory['id']}.md"}
    assert repository.git("log", "--reverse", "--format=%an").split() == ["wren", "mai", "wren", "mai", "mai"]
    assert len(repository.files()) == 1
    repository.git("fsck", "--strict")

    (listed,) = [m for m in json.loads((await cairn.admin("mirror", "list", "--json")).out) if m["scope"] == team.scope]
    assert (listed["head"], listed["backlog"]) == (repository.head, 0)
    assert json.loads((await cairn.admin("status", "--json")).out)["mirror_backlog"] == 0
    assert (await cairn.admin("mirror", "remove", team.scope)).status == 0
    assert "no such mirror" in (await cairn.admin("mirror", "remove", team.scope)).err


async def test_descendants_awkward_names_and_a_deleted_scope(cairn, org, repository, mirror, tmp_path):
    agent = await org.user("dev", "", "maintainer", cascade=True)
    top_only = Repository(tmp_path / "top.git").create()
    await mirror(org.name, repository.path, descendants=True)
    await mirror(org.name, top_only.path)
    await agent.write("At the top.", org.name)
    for title in ("CI/CD", "ci/cd", "CON", "🙂", "語" * 300, "../.git/config"):
        await agent.write(f"About {title}.", await org.scope("aux/v1."), title=title)
    await reaches(cairn, repository.path)
    await reaches(cairn, top_only.path)
    assert len(top_only.files()) == 1
    assert sum(name.startswith(f"{org.name}/_aux_/_v1._/_") for name in repository.files()) == 6

    await cairn.sql("SELECT delete_scope(id) FROM scopes WHERE path = %(path)s", path=org / "aux")
    reborn = await agent.write("In a new scope of the old name.", await org.scope("aux/v1."))
    await reaches(cairn, repository.path)
    assert len(repository.files()) == 2
    assert repository.document(reborn)["body"] == "In a new scope of the old name."
    repository.git("fsck", "--strict")


async def test_files_are_mirrored_as_they_are_served_and_leave_with_a_purge(cairn, team, repository, mirror):
    files = [{"path": "bin/run", "text": "one\r\n", "executable": True}, {"path": ".gitmodules", "text": "["}]
    memory = await team.approved("With files.", files=files)
    await team.writer.update(id=memory["id"], expected_revision=1, files=[{"path": "bin/run", "text": "unapproved"}])
    await mirror(team.scope, repository.path)
    await reaches(cairn, repository.path)
    listed = [line.split() for line in repository.git("ls-tree", "-rl", "main").splitlines()]
    assert {path.partition(".files/")[2]: (mode, size) for mode, _, _, size, path in listed if ".files/" in path} == {
        "bin/run": ("100755", "5"),
        "_.gitmodules": ("100644", "1"),
    }
    repository.git("fsck", "--strict")
    await cairn.sql("SELECT purge_memory(%(id)s)", id=memory["id"])
    await announce(cairn, team.scope)
    await reaches(cairn, repository.path)
    assert repository.files() == []


async def test_a_purge_leaves_the_tree_and_names_the_remotes(cairn, team, repository, mirror, tmp_path):
    former = Repository(tmp_path / "former.git").create()
    leaked = await team.note("The door code is on the whiteboard.")
    for each in (repository, former):
        await mirror(team.scope, each.path)
        await reaches(cairn, each.path)
    await mirrors.remove_mirror(cairn.db, team.scope, str(former.path))

    said = (await cairn.admin("purge", leaked["id"])).out
    assert f"from {repository.path}, whose history" in said
    assert f"{former.path} is no longer mirrored to" in said
    await reaches(cairn, repository.path)
    assert (repository.files(), kinds(repository)) == ([], ["created", "purged"])
    assert not await cairn.sql(
        "SELECT FROM mirror_trees WHERE position(%(id)s IN content) > 0", id=leaked["id"].encode()
    )

    later = Repository(tmp_path / "later.git").create()
    await mirror(team.scope, later.path)
    await reaches(cairn, later.path)
    assert "door" not in later.git("log", "-p")


async def test_someone_elses_commit_stops_the_mirror_until_it_is_resumed(cairn, team, repository, mirror):
    repository.commit_by_hand("README.md")
    await team.note("First.")
    await mirror(team.scope, repository.path)
    await reaches(cairn, repository.path)
    theirs = repository.commit_by_hand("NOTES.md")
    await team.note("Second.")

    stopped = await reaches(cairn, repository.path, "stopped", f"Someone else changed `main`: it is at {theirs[:12]}")
    assert (repository.head, stopped["backlog"]) == (theirs, 1)
    assert (await cairn.admin("mirror", "resume", team.scope)).status == 0
    await announce(cairn, team.scope)
    await reaches(cairn, repository.path)
    assert repository.git("rev-parse", "main^").strip() == theirs
    assert (kinds(repository), len(repository.files())) == (["created", "created"], 4)


@pytest.mark.parametrize("is_built_upon", [False, True])
async def test_a_crash_between_push_and_cursor_repeats_no_commit(cairn, team, repository, mirror, is_built_upon):
    await mirror(team.scope, repository.path)
    await reaches(cairn, repository.path)

    async def is_pushed():
        return repository.head

    async def cut_off_the_mirror():
        return server.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_locks"
            " WHERE relation = 'cairn.mirror_cursors'::regclass AND NOT granted"
        ).fetchall()

    with psycopg.connect(cairn.database_url) as server:
        server.execute("LOCK cairn.mirror_cursors IN SHARE MODE")
        await team.note("Pushed, and then the lights went out.")
        await eventually(is_pushed)
        if is_built_upon:
            repository.commit_by_hand("README.md")
        await eventually(cut_off_the_mirror)
    await team.note("Afterwards.")
    if is_built_upon:
        await reaches(cairn, repository.path, "stopped")
        await mirrors.resume_mirror(cairn.db, team.scope)
        await announce(cairn, team.scope)
    await reaches(cairn, repository.path)
    assert repository.events() == [(team.scope, 1, "created"), (team.scope, 2, "created")]


async def test_stuck_remotes_hold_up_no_other(cairn, team, repository, mirror, tmp_path):
    absent = Repository(tmp_path / "absent.git")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for number in range(8):  # more than the service has database connections
            await mirror(team.scope, f"http://127.0.0.1:{silent.getsockname()[1]}/{number}.git")
        await mirror(team.scope, absent.path)
        await mirror(team.scope, repository.path)
        await team.note("Gets through.")
        await reaches(cairn, repository.path)
        states = [m["state"] for m in await mirrors.list_mirrors(cairn.db) if m["remote"].startswith("http://")]
        assert states == ["working"] * 8
    await reaches(cairn, absent.path, "failing", "no git repository")

    lock = Repository(tmp_path / "made.git").create().path / "refs/heads/main.lock"
    lock.touch()
    os.utime(lock, (0, 0))  # as a killed writer leaves it
    (tmp_path / "made.git").rename(absent.path)
    await reaches(cairn, absent.path)
    assert absent.head == repository.head


async def test_an_event_that_cannot_be_committed_is_set_aside_and_replayed(cairn, team, repository, mirror):
    async def name_the_first_actor(name):
        await cairn.sql(
            "UPDATE events SET actor = jsonb_set(actor, '{name}', %(name)s::jsonb)"
            " WHERE memory_id = %(id)s::uuid AND type = 'created'",
            name=name,
            id=memory["id"],
        )

    async def letters():
        return [row for row in await status.list_dead_letters(cairn.db) if row["scope"] == team.scope]

    async def has_no_letters():
        return not await letters()

    memory = await team.note("First wording.")
    await name_the_first_actor("7")
    await team.writer.update(id=memory["id"], expected_revision=1, body="Second wording.")
    await mirror(team.scope, repository.path)
    await reaches(cairn, repository.path)
    assert kinds(repository) == ["revised"]
    assert [(row["memory_id"], row["type"]) for row in await letters()] == [(memory["id"], "created")]

    await name_the_first_actor('"wren"')
    await status.replay_dead_letters(cairn.db)
    await announce(cairn, team.scope)
    await eventually(has_no_letters)
    assert repository.document(memory)["body"] == "Second wording."


async def test_a_dead_remote_shows_with_nothing_to_push(cairn, team, repository, mirror):
    await team.note("Pushed.")
    await mirror(team.scope, repository.path)
    await reaches(cairn, repository.path)
    shutil.rmtree(repository.path)
    await cairn.sql("UPDATE mirrors SET seen_at = now() - interval '1 h' WHERE scope = %(scope)s", scope=team.scope)
    await reaches(cairn, repository.path, "failing", "no git repository")


def test_a_busy_mirror_keeps_to_its_pushes_a_minute():
    times = [0.0]
    while times[-1] < 600:
        times.append(times[-1] + 0.01 + push_wait_s([times[-1] - at for at in times], 6))
    assert all(later - earlier >= 60 for earlier, later in zip(times, times[6:], strict=False))
    assert times[1] < 2
    assert len(times) > 50
    assert push_wait_s([0] * 9, 0) == 0


async def test_https_needs_a_trusted_certificate_and_a_login(cairn, team, repository, mirror, secrets, tmp_path):
    certificate, key = loopback_certificate(tmp_path)
    repository.commit_by_hand("README.md")
    await team.note("Over HTTPS.")
    with https_server(repository, certificate, key, "bot:right/pass") as url:
        await mirror(team.scope, url)
        await reaches(cairn, url, "failing", "CERTIFICATE_VERIFY_FAILED")
        (secrets / "git-credentials").write_text(url.replace("//", "//bot:wrong-pass@"))
        shutil.copy(certificate, secrets / "ca.crt")
        await reaches(cairn, url, "failing", "refused the login")

        (secrets / "git-credentials").write_text(url.replace("//", "//reader:any@"))
        await reaches(cairn, url, "failing", "403. Write access to repository not granted.")

        hook = repository.path / "hooks/pre-receive"
        hook.write_text(f"#!/bin/sh\necho '--- Signed commits only: a/_00/door-code--{'0' * 36}.md' >&2\nexit 1\n")
        hook.chmod(0o755)
        (secrets / "git-credentials").write_text(url.replace("//", "//bot:right%2Fpass@"))
        await reaches(cairn, url, "failing", f"hook declined. Signed commits only: a/_00/{'0' * 36}")
        hook.unlink()
        await reaches(cairn, url)
        theirs = repository.commit_by_hand("NOTES.md")
        await team.note("Must not overwrite.")
        await reaches(cairn, url, "stopped")
    assert (kinds(repository), repository.head) == (["created"], theirs)
    assert not any(secret in cairn.log() for secret in ("wrong-pass", "right/pass", "right%2Fpass"))


async def test_ssh_checks_the_host_key(cairn, team, repository, mirror, secrets):
    host_key, other_key, user_key = (paramiko.ECDSAKey.generate() for _ in range(3))
    user_key.write_private_key_file(secrets / "deploy_key")
    repository.commit_by_hand("README.md")
    await team.note("Over SSH.")
    with ssh_server(host_key, user_key) as port:

        def know(key, revoked=user_key):
            lines = {"@cert-authority *.example.com": other_key, "@revoked *": revoked, f"[127.0.0.1]:{port}": key}
            (secrets / "known_hosts").write_text(
                "".join(f"{start} {each.get_name()} {each.get_base64()}\n" for start, each in lines.items())
            )

        (secrets / "known_hosts").touch()
        await mirror(team.scope, url := f"ssh://git@127.0.0.1:{port}{repository.path}", ssh_key="deploy_key")
        await reaches(cairn, url, "failing", "is not in known_hosts")
        know(other_key)
        await reaches(cairn, url, "failing", "differs")
        know(host_key, revoked=host_key)
        await reaches(cairn, url, "failing", "is revoked")
        assert kinds(repository) == []
        know(host_key)
        await reaches(cairn, url)
    assert kinds(repository) == ["created"]


async def test_the_mirrors_role_reads_only_what_is_mirrored(cairn, org, team, repository, mirror):
    await team.note("Mirrored.")
    await team.writer.write("Personal.")
    await (await org.user("sam", "sales")).write("Shared, and not mirrored.", org / "sales")
    await mirror(team.scope, repository.path)
    with pytest.raises(InvalidArgument, match="never mirrored"):
        await mirror("personal", repository.path)
    with psycopg.connect((await cairn.logins())["mirror"], autocommit=True) as role:
        assert role.execute("SELECT body FROM cairn.revisions").fetchall() == [("Mirrored.",)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            role.execute("UPDATE cairn.mirrors SET descendants = true")


async def test_the_status_page_shows_an_admin_their_own_mirrors(cairn, org, team, mirror, tmp_path):
    elsewhere = await cairn.org()
    for each in (org, elsewhere):
        await each.user("ada", "", "maintainer")
    await team.note("Waiting.")
    await mirror(team.scope, remote := tmp_path / "<b>.git")
    await reaches(cairn, remote, "failing")

    page = (await (await org.browser("ada")).get("/status")).text
    assert all(part in page for part in ("&lt;b&gt;.git", "no git repository", 'id="mirror-backlog">1<'))
    assert "No scope is mirrored" in (await (await elsewhere.browser("ada")).get("/status")).text
    assert (await team.maintainer.get("/status")).status_code == 403


@pytest.mark.parametrize(
    "typed",
    [
        "https://bot:hunter2@git.example.com/a.git",
        "https://hunter2@git.example.com/a.git",
        "https://git.example.com/a.git?token=hunter2",
        "ssh://git:hunter2@git.example.com/a.git",
        "bot:hunter2@git.example.com:a.git",
        "https://bot:hunter2/x@git.example.com/a.git",
        "http://git.example.com/a.git",
        "git://git.example.com/a.git",
        "https:///a.git",
        "a\nb",
        " ",
    ],
)
def test_a_bad_remote_is_refused_without_being_repeated(typed):
    with pytest.raises(InvalidArgument) as refusal:
        checked_remote(typed)
    assert "hunter2" not in refusal.value.message


def test_a_login_goes_only_to_its_own_server_and_path():
    lines = "https://all:1@git.example.com\n\nhttps://team:2@git.example.com/team/\nhttps://other:3@example.org"
    assert login_for("https://git.example.com/team/a.git", lines) == ("team", "2")
    assert login_for("https://git.example.com/teammate/a.git", lines) == ("all", "1")
    assert login_for("https://git.example.com:8443/team/a.git", lines) == (None, None)


async def test_a_spec_is_mirrored(cairn, team, repository, mirror, tmp_path):
    await team.note("For payments.", kind="secret", title="STRIPE_KEY", spec={"reference": "vault://kv/stripe#key"})
    await mirror(team.scope, repository.path)
    await reaches(cairn, repository.path)
    subprocess.run(["git", "clone", "-q", repository.path, tmp_path / "clone"], check=True)
    (page,) = (tmp_path / "clone").rglob("stripe-key--*.md")
    assert "\nspec:\n  reference: vault://kv/stripe#key\n" in page.read_text()
