"""The docs name only what exists, and their examples run."""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest

from cairn_server.local.programs import postgres_programs
from tests.support.clients import Person, eventually
from tests.support.instance import cairn_up, environment
from tests.support.workplace import write_files

ROOT = Path(__file__).parents[2]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
PINNED = set((ROOT / "tests/pinned/interface.txt").read_text().splitlines())
NOT_A_SERVICES = re.compile(
    r"CAIRN_(TEST_\w+|BENCH_\w+|URL|TOKEN|DATA|SCOPE|TASK|OCCURRENCE|FORMER_DATABASE_URL"
    r"|HOOK_(TIMEOUT|MIN_TRUST|PROPOSE|SKILLS)|\w*_)"
)


def blocks(text):
    return re.findall(r"^ *```sh\n(.*?)```", text, re.MULTILINE | re.DOTALL)


def commands(text, program):
    inline = re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    lines = [line.partition(" #")[0].strip() for block in blocks(text) for line in block.splitlines()]
    return [line.partition(" -- ")[0].split() for line in inline + lines if line.startswith(f"{program} ")]


@pytest.mark.parametrize("page", sorted(PAGES))
def test_a_page_names_only_what_exists(page):
    text = PAGES[page]
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", text)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    if page == "CHANGELOG.md":  # it also names what was removed
        return
    makefiles = "".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("make/*.mk")))
    for words in commands(text, "make"):
        assert f"\n{words[1]}:" in makefiles, words
    for words in commands(text, "cairn"):
        name = "command cairn"
        for word in (word.strip("[]") for word in words[1:]):
            assert not word.startswith("--") or f"{name} {word}" in PINNED, words
            if f"{name} {word}" in PINNED and not word.startswith("-"):
                name = f"{name} {word}"
        assert name != "command cairn" or "--version" in words[1], words
    for variable in re.findall(r"CAIRN_[A-Z_]+", text):
        assert f"setting {variable}" in PINNED or NOT_A_SERVICES.fullmatch(variable), variable


@pytest.fixture(scope="module")
async def shell(tmp_path_factory):
    """Runs a script as a newcomer would, beside a `cairn up` on their own data folder, and returns what it printed."""
    home = tmp_path_factory.mktemp("home")
    (data := home / ".local/share/cairn").parent.mkdir(parents=True)
    variables = {name: value for name, value in environment().items() if not name.startswith("XDG_")} | {
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CAIRN_CACHE_DIR": str(postgres_programs().parents[1]),
        "CAIRN_HOOK_TIMEOUT": "60",  # on a busy machine, a hook would give up
    }

    async def run(script, folder):
        pipe = asyncio.subprocess.PIPE
        bash = await asyncio.create_subprocess_exec(
            "bash", "-exc", script, cwd=folder, env=variables, stdout=pipe, stderr=pipe
        )
        out, errors = await bash.communicate()
        assert bash.returncode == 0, errors.decode()
        return out.decode()

    async with cairn_up(data):
        yield run


async def approve_in_the_portal(url, sign_in_link):
    """An import's page, or the review of a new memory."""
    person = await Person(url.partition("/reviews")[0]).sign_in(sign_in_link)
    ticked = re.findall(r'name="(shown\.[^"]+)" value="([^"]+)" data-tick checked', (await person.get(url)).text)
    (await person.post(url, decision="approve", **dict(ticked or {"revision": 1}))).raise_for_status()
    await person.http.aclose()


async def test_the_tutorial_prints_what_its_page_shows(shell, tmp_path):
    async def is_embedded():
        return "embedding_backlog: 0" in await shell("cairn admin status", tmp_path)

    folder, printed = tmp_path, ""
    steps = re.findall(r"(?s)```(sh|text)\n(.*?)```|press \*\*Approve", PAGES["docs/first-day.md"])
    assert {kind for kind, _ in steps} == {"sh", "text", ""}
    for kind, text in steps:
        if kind == "sh":
            printed, folder = await shell(text, folder), tmp_path / "shop"
        elif kind == "text":
            for line in text.splitlines():
                assert re.search(f"(?m)^{'.*'.join(map(re.escape, line.split('…')))}$", printed), printed
        else:
            link = await shell("cairn admin login-link local admin", folder)
            await approve_in_the_portal(re.search(r"\S+/reviews/\S+", printed)[0], link.strip())
            await eventually(is_embedded)


async def test_the_examples_run_as_written(shell, tmp_path):
    """Every other block that needs only a local Cairn, in the order that a newcomer meets them."""
    repository = tmp_path / "repository"
    decision = "# 1. Use PostgreSQL\n\n## Status\n\nAccepted\n\n## Decision\n\nWe choose PostgreSQL, for transactions."
    write_files(repository, {"docs/adr/0001-use-postgresql.md": decision, "AGENTS.md": "# Rules\n\nLint first."})
    write_files(repository, {".cursor/rules/style.mdc": "Indent with tabs."})
    examples = [
        "git init -q",
        blocks(PAGES["README.md"])[1],
        blocks(PAGES["docs/concepts.md"])[0],
        "export CAIRN_TOKEN=$(cairn admin token create acme dana) CAIRN_SCOPE=acme/web",
        *blocks(PAGES["docs/import-export.md"]),
        blocks(PAGES["docs/clients.md"])[2],
        blocks(PAGES["docs/mirror.md"])[0].replace("/srv", str(tmp_path)),
    ]
    assert "We choose PostgreSQL" in await shell("\n".join(examples), repository)
