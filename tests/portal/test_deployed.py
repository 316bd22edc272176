"""A portal of its own in front of the real services: with one of them down, and behind an HTTPS proxy."""

import asyncio
import socket
import ssl
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest

from cairn_identity import app as identity
from cairn_memory import app as memory
from cairn_portal import app as portal
from cairn_runtime.web import bind
from cairn_search import app as search
from tests.portal.test_guard import filled, routes
from tests.support.browsers import press
from tests.support.certificates import Authority
from tests.support.clients import Person
from tests.support.pages import hidden_values, text_in, words


@pytest.fixture(scope="module")
def nowhere():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unanswered.getsockname()[1]}"


@pytest.fixture(scope="module")
async def peers(cairn, nowhere):
    logins, addresses = await cairn.logins(), {"embedder_address": nowhere}
    async with AsyncExitStack() as stack:
        for name, app, more in (("identity", identity, {}), ("memory", memory, {}), ("search", search, addresses)):
            settings = app.Settings(database_url=logins[name], listen="127.0.0.1:0", database_connections=2, **more)
            addresses[f"{name}_address"] = await stack.enter_async_context(app.running(settings))
        yield addresses


@pytest.mark.parametrize("down", ["identity", "memory", "search"])
async def test_each_page_works_or_says_to_try_again_and_no_form_is_lost(team, peers, nowhere, down):
    note = await team.note("A note.")
    known = {"memory_id": note["id"], "review_id": (await team.writer.ask_review(note))["id"], "path": team.scope}
    edit = f"/memories/{note['id']}/edit"
    form = hidden_values(await team.maintainer.get(edit))
    paths = [path for path, needs_sign_in in routes("GET") if needs_sign_in] + ["/memories?query=note"]
    async with portal.running(portal.Settings(listen="127.0.0.1:0", **peers | {f"{down}_address": nowhere})) as address:
        person = Person(f"http://{address}")
        async with person.http:
            person.http.cookies[portal.Settings().cookie_name] = team.maintainer.cookie
            *answers, saved = await asyncio.gather(
                *(person.get(filled(path, **known)) for path in paths),
                person.post("/new", csrf_token=form["csrf_token"], scope=team.scope, body="An hour's work."),
            )
    pages = dict(zip(paths, answers, strict=True))
    for path, page in pages.items():
        assert page.status_code < 500 or (page.status_code == 503 and "try again" in words(page)), path
    assert pages["/memories?query=note"].status_code == 503 or down == "memory"
    if down == "search":
        assert "Search did not answer" in words(pages["/reviews/{review_id}"])
        assert words(saved).startswith("Saved.")
    else:
        assert pages["/reviews/{review_id}"].status_code == 503
        assert (saved.status_code, text_in(saved, "body")) == (503, "An hour's work.")


@asynccontextmanager
async def https_proxy(listener, address, folder):
    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()
        writer.close()

    async def forward(reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection(*address.split(":"))
        await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

    Authority().issue(folder, "portal")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    async with await asyncio.start_server(forward, sock=listener, ssl=tls):
        yield


async def test_behind_https_the_cookie_is_secure_and_forms_work(cairn, team, peers, chromium, tmp_path):
    note, listener = await team.note("A note.", title="Proxied"), bind("127.0.0.1:0")
    await team.writer.ask_review(note)
    public = f"https://127.0.0.1:{listener.getsockname()[1]}"
    async with (
        portal.running(portal.Settings(listen="127.0.0.1:0", portal_url=public, **peers)) as address,
        https_proxy(listener, address, tmp_path),
        await chromium.new_context(ignore_https_errors=True) as context,
    ):
        page = await context.new_page()
        await page.goto((await team.org.link("mai")).replace(cairn.portal_url, public))
        await press(page, "Sign in")
        cookies = await context.cookies()
        assert {(c["name"][:7], c["secure"], c["httpOnly"], c["sameSite"]) for c in cookies} == {
            ("__Host-", True, True, "Lax")
        }
        await press(page, "Proxied", "link")
        assert "mai approved this" in await press(page, "Approve")
        assert page.url.startswith(public)
        await press(page, "Sign out")
        assert not {c["value"] for c in await context.cookies()} & {c["value"] for c in cookies}
