"""The docs name only what exists, and their examples run."""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest

from cairn_cli.local.programs import postgres_programs
from tests.support.instance import cairn_up, environment
from tests.support.workplace import write_files

ROOT = Path(__file__).parents[1]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
PINNED = set((ROOT / "tests/pinned/interface.txt").read_text().splitlines())
NOT_A_SERVICES = re.compile(r"CAIRN_(TEST_\w+|BENCH_\w+|URL|TOKEN|SCOPE|HOOK_(TIMEOUT|MIN_TRUST|PROPOSE)|\w*_)")


def blocks(text):
    return re.findall(r"^ *```sh\n(.*?)```", text, re.MULTILINE | re.DOTALL)


def commands(text, program):
    inline = re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    lines = [line.partition(" #")[0].strip() for block in blocks(text) for line in block.splitlines()]
    return [line.split() for line in inline + lines if line.startswith(f"{program} ")]


@pytest.mark.parametrize("page", sorted(PAGES))
def test_a_page_names_only_what_exists(page):
    text = PAGES[page]
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", text)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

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


async def test_the_examples_run_as_written(tmp_path):
    """Every block that needs only a local Cairn, in the order that a newcomer meets them."""
    repository, home = tmp_path / "repository", tmp_path / "home"
    decision = "# 1. Use PostgreSQL\n\n## Status\n\nAccepted\n\n## Decision\n\nWe choose PostgreSQL, for transactions."
    write_files(repository, {"docs/adr/0001-use-postgresql.md": decision, "AGENTS.md": "# Rules\n\nLint first."})
    write_files(repository, {".cursor/rules/style.mdc": "Indent with tabs."})
    (data := home / ".local/share/cairn").parent.mkdir(parents=True)
    as_a_team = """
        cairn admin scope create acme/platform; cairn admin scope create acme/web; cairn admin user create acme lead
        cairn admin grant acme lead maintainer --cascade; export CAIRN_TOKEN=$(cairn admin token create acme lead)
    """
    examples = [
        blocks(PAGES["README.md"])[1],
        as_a_team,
        "export CAIRN_SCOPE=acme/web; ID=$(cairn add --json '# Consequences' | grep -oE '[0-9a-f-]{36}' | head -1)",
        blocks(PAGES["docs/clients.md"])[1].replace(" ID ", " $ID "),
        blocks(PAGES["docs/import-export.md"])[0],
        blocks(PAGES["docs/sign-in.md"])[1],
        blocks(PAGES["docs/mirror.md"])[0].replace("/srv", str(tmp_path)),
    ]
    variables = {name: value for name, value in environment().items() if not name.startswith("XDG_")} | {
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CAIRN_CACHE_DIR": str(postgres_programs().parents[1]),
    }
    async with cairn_up(data):
        script = "git init -q\n" + "\n".join(examples)
        pipe = asyncio.subprocess.PIPE
        shell = await asyncio.create_subprocess_exec(
            "bash", "-exc", script, cwd=repository, env=variables, stdout=pipe, stderr=pipe
        )
        out, errors = await shell.communicate()
    assert shell.returncode == 0, errors.decode()
    assert "We choose PostgreSQL" in out.decode()
