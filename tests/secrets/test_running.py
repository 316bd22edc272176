"""`cairn run`, as a process among pipes and at a terminal."""

import asyncio
import fcntl
import os
import select
import signal
import subprocess
import sys
import termios

import pytest

from tests.support.instance import CAIRN, environment

VALUE = "zq7-Lm2-Rk93-xTw1"


@pytest.fixture
async def work(work, team, monkeypatch):
    (work.home / "op").write_text(f"#!/bin/sh\n[ -t 0 ] || cat >/dev/null\necho {VALUE}\n")
    (work.home / "op").chmod(0o755)
    monkeypatch.setenv("PATH", f"{work.home}{os.pathsep}{os.environ['PATH']}")
    for name in ("A_KEY", "B_KEY"):
        await team.approved(name, kind="secret", title=name, spec={"reference": "op://a/b/c"})
    work.write({".cairn.toml": f'scope = "{team.scope}"\n'})
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, as would ours
    yield work
    signal.signal(signal.SIGINT, before)


def run(script):
    return "run", "--secret", "A_KEY", "--", "sh", "-c", script


async def test_names_statuses_and_failures(work, capfd):
    script = 'echo "$A_KEY"; echo "<$B_KEY>" >&2; echo "$@"'
    await work.run("run", "--secret", "A_KEY", "B_KEY", "--", "sh", "-c", script, "sh", "--scope", "--", "x")
    assert tuple(capfd.readouterr()) == ("***\n--scope -- x\n", "<***>\n")
    assert "No such file" in (await work.run("run", "--secret", "A_KEY", "--", "no-such-program", status=127)).err
    missing = await work.run("run", "--secret", "A_KEY", "--scope", "personal", "--", "touch", "ran", status=1)
    assert work.team.scope in missing.err and not (work.repo / "ran").exists()

    left = await work.run(*run("mkfifo f; cat f & echo bye"))
    (work.repo / "f").write_text("")
    assert (capfd.readouterr().out, "left a process running" in left.err) == ("bye\n", True)


async def test_output_is_masked_across_chunks_and_not_delayed_and_signals_pass(work):
    script = (
        f"trap 'echo caught; exec cat' INT; printf 'Name: {VALUE[:9]}'; read name; printf '{VALUE[9:]} %s\\n' $name; "
        "while sleep 0.05; do :; done"
    )
    process = await work.start(*run(script))
    async with asyncio.timeout(60):
        assert await process.stdout.readexactly(6) == b"Name: "
        process.stdin.write(b"ada\n")
        assert await process.stdout.readline() == b"*** ada\n"
        process.send_signal(signal.SIGINT)
        assert await process.stdout.readline() == b"caught\n"
        process.terminate()
        assert await process.wait() == -signal.SIGTERM


async def test_a_reader_that_leaves_ends_the_command(work):
    variables = environment(**work.settings)
    pipeline = ["sh", "-c", '"$@" | head -n 1', "sh", *CAIRN, *run('exec yes "$A_KEY"')]
    ran = await asyncio.to_thread(
        subprocess.run, pipeline, env=variables, cwd=work.repo, capture_output=True, timeout=60
    )
    assert (ran.stdout, ran.stderr) == (b"***\n", b"")


_INTERACTIVE = """
import getpass, os, signal, sys
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"size %d\\n" % os.get_terminal_size().columns))
print(all(map(os.isatty, range(3))), os.get_terminal_size().columns)
print(os.environ["A_KEY"], file=open("/dev/tty", "w"), flush=True)
print("length", len(getpass.getpass("PIN: ")))
try:
    input("more: ")
except KeyboardInterrupt:
    sys.exit(7)
"""


async def test_an_interactive_command_has_a_terminal_whose_output_is_masked(work):
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 91))
    modes, seen = termios.tcgetattr(terminal), bytearray()
    process = subprocess.Popen(
        [*CAIRN, "run", "--secret", "A_KEY", "--", sys.executable, "-c", _INTERACTIVE],
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        env=environment(**work.settings),
        cwd=work.repo,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )

    def read_until(ending):
        while not seen.endswith(ending):
            assert select.select([screen], [], [], 60)[0], seen
            seen.extend(os.read(screen, 1024))

    def talk():
        read_until(b"PIN: ")
        os.write(screen, b"1234\r")
        read_until(b"more: ")
        os.write(screen, b"z")  # which the secret starts with too
        read_until(b"z")
        termios.tcsetwinsize(screen, (24, 120))
        read_until(b"size 120\r\n")
        os.write(screen, b"\x03")
        return process.wait(60)

    try:
        assert await asyncio.to_thread(talk) == 7
        assert bytes(seen) == b"True 91\r\n***\r\nPIN: \r\nlength 4\r\nmore: zsize 120\r\n"
        assert termios.tcgetattr(terminal) == modes
    finally:
        process.kill()
        for descriptor in (screen, terminal):
            os.close(descriptor)
