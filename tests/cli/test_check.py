import pytest

from cairn_cli.check.anchors import WorkingTree
from tests.support.workplace import write_files


@pytest.mark.parametrize(
    ("code", "quote", "state"),
    [
        ("LIMIT = 50\n", "= 50", "ok"),
        ("LIMIT = 500\n", "= 50", "stale"),
        ("LIMIT = 50.5\n", "= 50", "stale"),
        ("LIMIT >= 50\n", "= 50", "stale"),
        ("MAX_LIMIT = 50\n", "LIMIT = 50", "stale"),
        ("\ufeff\r\n\r\n\tpool(\r\n\t\tsize=5\r\n\t)\r\n", "pool(size = 5)", "ok"),
        ("std::vector<int> a;", "std::vector", "ok"),
        ("# 每晚重建缓存前先加锁", "先加锁", "ok"),
        (b"caf\xe9", "caf", "unchecked"),
    ],
)
def test_a_quote_matches_on_whole_tokens(tmp_path, code, quote, state):
    write_files(tmp_path, {"src/a.py": code})
    assert WorkingTree(tmp_path).judge(f"./src\\a.py::{quote}").state == state


def test_an_anchor_never_reads_outside_the_working_tree(tmp_path):
    write_files(tmp_path, {"outside.txt": "word", "repo/inside.txt": "word", "repo/.git/config": "word"})
    (tmp_path / "repo/up").symlink_to(tmp_path)
    tree = WorkingTree(tmp_path / "repo")
    assert tree.judge("inside.txt::word").state == "ok"
    for path in ("../outside.txt", "up/outside.txt", "up/absent.txt", tmp_path / "outside.txt", ".git/config"):
        assert tree.judge(f"{path}::word").state == "unchecked"


async def test_check_follows_renames_and_flags_the_named_scopes_stale_notes_once(work, team, org):
    work.write({"db/pool.py": "SIZE = 50\n", "limits.py": "RETRIES = 3\n"})
    work.commit()
    await org.grant("wren", "", "writer")
    for scope in (org.name, "personal"):
        await team.writer.write("Elsewhere.", scope, anchors=["absent.py"])
    await team.note("The pool holds 50.", anchors=["db/pool.py::SIZE = 50", "db/"])
    retries = await team.note("Three tries.", anchors=["limits.py::RETRIES = 3"])
    work.git("mv", "db", "store")
    work.commit()
    work.git("mv", "store/pool.py", "store/pools.py")
    assert [found["detail"] for found in (await work.json("check"))["moved"]] == [
        "It is now store/pools.py.",
        "It is now store.",
    ]

    work.write({"limits.py": "RETRIES = 30\n"})
    assert "stale: Three tries." in (await work.run("check", "--scope", team.scope, status=1)).out
    assert "flags" not in await team.writer.read(retries)
    assert (await work.json("check", "--flag", status=1))["flagged"] == [retries["id"]]
    assert (await work.json("check", "--flag", status=1))["flagged"] == []
    assert (await team.writer.read(retries))["flags"] == [{"kind": "anchor", "count": 1}]
    assert "--scope" in (await work.run("check", status=2)).err


@pytest.mark.parametrize(
    ("anchor", "state"),
    [
        ("app/[id]/page.tsx", "ok"),
        ("app/[di]/page.tsx", "stale"),
        ("app/[id]/*.tsx::Page", "ok"),
        ("**/*.{py,tsx}::Page", "ok"),
        ("**/*.py::Page", "stale"),
        ("*.go", "stale"),
        ("src/a.py:1", "ok"),
        ("src/a.py:1:5::LIMIT", "ok"),
        ("src/a.py#L1-L9", "ok"),
        ("src/b.py:1", "stale"),
        ("notes:12::odd", "ok"),
    ],
)
def test_an_anchor_is_tried_literally_then_as_a_place_or_a_glob(tmp_path, anchor, state):
    files = {"app/[id]/page.tsx": "Page", "app/d/page.tsx": "", "src/a.py": "LIMIT", "notes:12": "odd", "notes": ""}
    write_files(tmp_path, files)
    assert WorkingTree(tmp_path).judge(anchor).state == state


async def test_a_change_is_shown_the_notes_that_it_touches_and_fails_for_no_others(work, team):
    work.write({"db/pool.py": "import os\nSIZE = 50\n", "a,b.py": "x = 1\n", "other.py": ""})
    base = work.commit()
    pool = await team.approved("The pool holds 50.", title="Pool 100%\n::error::x", anchors=["db/pool.py::SIZE = 50"])
    layer = await team.approved("No SQL elsewhere.", anchors=["db/**/*.py"])
    draft = await team.note("One.", anchors=["a,b.py::x = 1"])
    await team.approved("Stale before.", anchors=["gone.py", "other.py"])
    work.write({"db/pool.py": "import os, re\nSIZE = 50\n", "db/new.py": "", "a,b.py": "x = 2\n"})

    found = await work.json("check", "--diff", base, status=1)
    assert {note["id"] for note in found["touched"]} == {pool["id"], layer["id"], draft["id"]}
    assert [finding["id"] for finding in found["stale"]] == [draft["id"]]
    options = ("--scope", team.scope, "--diff", base, "--format", "github", "--min-trust", "approved")
    lines = [line for line in (await work.run("check", *options)).out.splitlines() if line.lstrip().startswith("::")]
    assert sorted(line.partition(",title=")[0] for line in lines) == [
        "::notice file=db/new.py,line=1",
        "::notice file=db/pool.py,line=1",
        "::notice file=db/pool.py,line=2",
        "::warning file=a%2Cb.py,line=1",
    ]
    assert "Pool 100%25" in "".join(lines)
    assert "fetch-depth" in (await work.run("check", "--scope", team.scope, "--diff=--absent", status=2)).err
    assert "checked out" in (await work.run("check", "--scope", team.scope, "--diff=HEAD...absent", status=2)).err
    assert "fetch-depth" in (await work.run("check", "--scope", team.scope, "--diff=absent...HEAD", status=2)).err


async def test_a_flag_clears_and_moved_anchors_are_proposed_once(work, team, org):
    work.write({"db/pool.py": "SIZE = 5\n"})
    work.commit()
    pool = await team.approved("The pool holds 50.", anchors=["db/pool.py:1::SIZE = 50", "db/*.py"])
    assert (await work.json("check", "--flag", status=1))["flagged"] == [pool["id"]]
    work.write({"db/pool.py": "SIZE = 50\n"})
    work.commit()
    work.git("mv", "db", "store")
    assert (await work.json("check", "--flag"))["cleared"] == [pool["id"]]
    assert "flags" not in await team.writer.read(pool)

    refused = await work.json("check", "--fix", token=team.reader.token, status=1)
    assert f"cairn admin grant {team.scope} NAME writer" in refused["not_fixed"][0]["cause"]
    assert "/reviews/" in (await work.json("check", "--fix"))["fixed"][0]["review"]
    assert (await work.json("check", "--fix"))["fixed"] == []
    assert (await team.writer.read(pool))["anchors"] == pool["anchors"]
    assert (await team.writer.read(pool, revision=2))["anchors"] == ["store/pool.py:1::SIZE = 50", "store/*.py"]
    await org.scope("data")
    ran = await work.run("check", "--scope", org / "data", status=1)
    assert f"cairn admin grant {org / 'data'} NAME reader" in ran.err


async def test_an_anchor_from_another_repository_is_neither_checked_nor_flagged(work, team, tmp_path):
    work.write({"here.py": ""})
    here, absent = work.commit(), "1" * 40
    work.git("remote", "add", "origin", "git@example.com:someone/fork.git")
    work.git("remote", "add", "upstream", "ssh://git@example.com:2222/Acme/web.git")
    work.git("init", "-q", tmp_path / "other")
    foreign = [
        f"https://example.com/acme/api/blob/{absent}/AGENTS.md#testing",
        "https://example.com/acme/group/api/-/blob/HEAD/AGENTS.md?revision=2",
        f"https://example.com/acme/api/blob/{absent}/gone.py#L3",
        f"file://{tmp_path}/other/AGENTS.md",
    ]
    own_or_unknown = [
        f"https://example.com/acme/web/blob/{absent}/AGENTS.md",
        f"https://example.com/acme/former-name/blob/{here}/AGENTS.md",
        f"https://example.com/some/library/blob/{absent}/pool.py#L3",
        "https://example.com/acme/api/pull/7",
        f"file://{work.repo}/AGENTS.md",
        "",
    ]
    ids = [(await team.note("A note.", source=link, anchors=["gone.py"]))["id"] for link in foreign + own_or_unknown]
    found = await work.json("check", "--flag", status=1)
    assert (found["other_repository"], found["flagged"]) == (ids[: len(foreign)], ids[len(foreign) :])
