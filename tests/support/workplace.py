"""A developer's repository and home folder, both scratch, and the `cairn` command run there."""

import asyncio
import gc
import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from unittest.mock import patch

import pytest

from cairn_cli import git
from cairn_cli.main import main
from cairn_runtime.settings import CacheSettings
from tests.support.instance import CAIRN, Ran, environment

_CACHE = CacheSettings().cache_dir  # not the scratch home's, where each test would compile the scanner's rules again


class Workplace:
    def __init__(self, folder, team):
        self.home, self.repo, self.team = folder / "home", folder / "repo", team
        self.home.mkdir()
        self.repo.mkdir()
        self.settings = {
            "url": team.writer.mcp_url,
            "token": team.writer.token,
            "hook_timeout": 60,
            "cache_dir": _CACHE,
        }
        self.git("init", "-q")

    def git(self, *arguments):
        who = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return subprocess.check_output(["git", *who, *arguments], cwd=self.repo, text=True).strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    def write(self, files):
        write_files(self.repo, files)

    def read(self, name):
        return (self.repo / name).read_bytes().decode()

    async def run(self, *arguments, status=0, **settings):
        return await self.typing("", *arguments, status=status, **settings)

    async def typing(self, text, *arguments, status=0, **settings):
        """In this process, with the text on standard input. Nothing else runs meanwhile."""
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", errors="backslashreplace") for _ in range(2))
        variables = environment(**self.settings | settings)
        with (
            tempfile.TemporaryFile("w+", encoding="utf-8") as typed,
            patch.dict(os.environ, variables, clear=True),
            patch.multiple(sys, argv=["cairn", *map(str, arguments)], stdin=typed, stdout=out, stderr=err),
            patch.object(os, "_exit", sys.exit),  # as a hook ends
            chdir(self.repo),
        ):
            typed.write(text)
            typed.seek(0)
            code, thresholds = 0, gc.get_threshold()
            try:
                main()
            except SystemExit as end:
                code = end.code or 0
            finally:
                gc.set_threshold(*thresholds)
        return _checked(Ran(code, *(stream.detach().getvalue().decode() for stream in (out, err))), status)

    async def start(self, *arguments, **settings):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        variables = environment(**self.settings | settings)
        return await asyncio.create_subprocess_exec(*CAIRN, *arguments, cwd=self.repo, env=variables, **pipes)

    async def in_new_process(self, text, *arguments, status=0, **settings):
        """As `typing`, for what only a process shows: its imports, its deadline, or several at once."""
        process = await self.start(*arguments, **settings)
        out, err = await process.communicate(text.encode())
        return _checked(Ran(process.returncode, out.decode(), err.decode()), status)

    async def json(self, *arguments, status=0, scope=None, **settings):
        ran = await self.run(*arguments, "--scope", scope or self.team.scope, "--json", status=status, **settings)
        return json.loads(ran.out)

    async def memories(self, scope=None):
        """By title, with their bodies."""
        agent = self.team.writer
        rows = await agent.list(scope=scope or self.team.scope, only_scope=True, status="any", limit=200)
        found = {}
        for row in rows["results"]:
            page = await agent.get(id=row["id"])
            memory = found[row["title"]] = page["memory"]
            while offset := page.get("next_offset"):
                page = await agent.get(id=row["id"], offset=offset)
                memory["body"] += page["memory"]["body"]
        return found


def _checked(ran, status):
    assert ran.status == status and "Traceback" not in ran.err, ran
    return ran


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def work(tmp_path, team, monkeypatch):
    place = Workplace(tmp_path, team)
    ask = git.ask  # a hook does without git's answer after a fraction of a second, which a busy machine can take
    monkeypatch.setattr(git, "ask", lambda *arguments, timeout_s=None: ask(*arguments))
    monkeypatch.setenv("HOME", str(place.home))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    return place
