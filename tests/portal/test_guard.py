"""Signing in, CSRF and escaping."""

import re
import uuid
from importlib import import_module
from pkgutil import walk_packages

import pytest

from cairn_portal import pages
from cairn_portal.visitor import Visitor


def routes(method):
    """Each route's path, and whether it is for someone who is signed in. The app finds its routers the same way."""
    modules = [import_module(module.name) for module in walk_packages(pages.__path__, f"{pages.__name__}.")]
    return [
        (route.path, Visitor in route.endpoint.__annotations__.values())
        for module in modules
        for route in getattr(getattr(module, "router", None), "routes", ())
        if method in route.methods
    ]


def filled(path, /, **values):
    return re.sub(r"{(\w+)[^}]*}", lambda name: values.get(name[1], str(uuid.UUID(int=1))), path)


async def test_a_link_works_once_and_only_by_post(cairn, org):
    await org.user("pat")
    link, person = await org.link("pat"), cairn.person()
    for _ in range(2):
        assert "Sign in</button>" in (await person.get(link)).text
    assert (await person.get("/")).status_code == 401
    await person.sign_in(link)
    assert (await person.get("/")).status_code == 200
    assert (await cairn.person().http.post(link)).status_code == 401

    cookie = person.cookie
    await person.post("/sign-out")
    assert (
        await cairn.http.get(cairn.portal_url, headers={"Cookie": f"{person.cookie_name}={cookie}"})
    ).status_code == 401


@pytest.mark.parametrize("forgery", ["no csrf token", "origin", "fetch site", "bearer", "token as cookie"])
async def test_only_the_maintainers_own_form_approves(cairn, team, forgery):
    memory = await team.note("A note.")
    review, token = await team.writer.ask_review(memory), team.maintainers_agent.token
    form = {"revision": 1, "decision": "approve", "csrf_token": team.maintainer.csrf_token}
    cookie = {"Cookie": f"{team.maintainer.cookie_name}={team.maintainer.cookie}"}
    forged_form, headers = {
        "no csrf token": (form | {"csrf_token": "é"}, cookie),
        "origin": (form, cookie | {"Origin": "http://127.0.0.1:1"}),
        "fetch site": (form, cookie | {"Sec-Fetch-Site": "same-site"}),
        "bearer": (form, {"Authorization": f"Bearer {token}"}),
        "token as cookie": (form, {"Cookie": f"{team.maintainer.cookie_name}={token}"}),
    }[forgery]
    assert (await cairn.http.post(review["url"], data=forged_form, headers=headers)).status_code == 403
    assert (await team.reader.read(memory))["trust"] == "unverified"
    assert (await cairn.http.post(review["url"], data=form, headers=cookie)).status_code == 303
    assert (await team.reader.read(memory))["trust"] == "approved"


async def test_text_stays_text(team):
    hostile = "<script>alert(1)</script>"
    memory = await team.note(hostile, title=hostile, tags=[hostile], source=hostile)
    review = (await team.writer.approve(id=memory["id"], revision=1, note=hostile))["review"]
    for url in ("/reviews", review["url"]):
        page = await team.maintainer.get(url)
        assert hostile not in page.text
        assert "&lt;script&gt;" in page.text
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")


async def test_every_post_refuses_a_bearer_token_and_another_site(cairn, team):
    cookie, form = (
        {"Cookie": f"{team.maintainer.cookie_name}={team.maintainer.cookie}"},
        {"csrf_token": team.maintainer.csrf_token},
    )
    forgeries = [
        ({"Authorization": f"Bearer {team.maintainers_agent.token}"}, "takes no token"),
        ({"Origin": "https://example.com"}, "another site"),
        ({"Origin": "null"}, "another site"),
        ({"Sec-Fetch-Site": "cross-site"}, "another site"),
    ]
    posts = sorted(routes("POST"), key=lambda route: route[0] == "/sign-out")
    assert len(posts) > 25
    for path, needs_sign_in in posts:
        url = cairn.portal_url + filled(path)
        for headers, why in forgeries:
            refused = await cairn.http.post(url, data=form, headers=cookie | headers)
            assert (refused.status_code, why in refused.text) == (403, True), path
        if needs_sign_in:
            assert "another sign-in" in (await cairn.http.post(url, headers=cookie)).text, path
            own = await cairn.http.post(url, data=form, headers=cookie)
            assert own.status_code < 500, path
            assert not re.search("takes no token|another site|another sign-in", own.text), path


async def test_a_token_opens_no_page(cairn, team):
    token = team.maintainers_agent.token
    for path in (path for path, needs_sign_in in routes("GET") if needs_sign_in):
        headers = {"Authorization": f"Bearer {token}", "Cookie": f"{team.maintainer.cookie_name}={token}"}
        page = await cairn.http.get(cairn.portal_url + filled(path), headers=headers)
        assert page.status_code in (303, 401), path
        assert "Sign out" not in page.text


async def test_hidden_and_missing_answer_alike_on_every_route(team):
    memory = await team.note("Only the web team knows this.")
    review = await team.writer.ask_review(memory)
    await team.org.user("oli", "data", "maintainer")
    outsider, nothing = await team.org.browser("oli"), str(uuid.uuid4())
    hidden = {"memory_id": memory["id"], "review_id": review["id"], "path": team.scope}
    absent = {"memory_id": nothing, "review_id": nothing, "path": team.org / "wob"}
    form = {"revision": 1, "base_revision": 1, "decision": "approve", "reason": "x", "name": "oli", "role": "reader"}

    async def answer(method, path, values):
        url = filled(path, **values)
        page = await (outsider.get(url) if method == "GET" else outsider.post(url, **form))
        return page.status_code, re.sub("|".join(values.values()), "", page.text)

    named = [(method, path) for method in ("GET", "POST") for path, _ in routes(method)]
    named = [route for route in named if re.search("{(memory_id|review_id|path)", route[1])]
    for method, path in [*named, ("GET", "/dashboard?scope={path}"), ("GET", "/new?supersedes={memory_id}")]:
        status, text = await answer(method, path, hidden)
        assert (status, text) == await answer(method, path, absent), path
        assert status == 404, path


@pytest.mark.parametrize("bad", ["\x00", "9" * 3000], ids=["nul", "long"])
async def test_bad_input_is_never_a_crash(team, bad):
    await team.org.grant("mai", "", "maintainer")
    memory = await team.note("A note.")
    review = await team.writer.ask_review(memory)
    known = {"memory_id": memory["id"], "review_id": review["id"], "path": team.scope, "name": "rui"}
    asked = {
        "/reviews": "scope type raised_by offset all",
        "/conflicts": "scope memory_id offset",
        "/inbox": "scope",
        "/new": "scope supersedes",
        "/memories/{memory_id}/edit": "base_revision expected_revision",
        "/reviews/together": "review scope",
        "/reviews/{review_id}": "after",
        "/memories": "query scope kinds tags min_trust status author since as_of sort cursor source max_trust",
        "/memories/{memory_id}": "revision as_of like",
        "/memories/{memory_id}/history": "from",
        "/audit": "scope actor action target since before before_id",
        "/dashboard": "scope",
        "/tokens": "agent",
    }
    for path, names in asked.items():
        for name in names.split():
            assert (await team.maintainer.get(filled(path, **known), **{name: bad})).status_code < 500, (path, name)
    texts = (
        "title body tags reason note why name email description agent member flags shown held_to expires query of_scope"
    )
    form = dict.fromkeys(texts.split(), bad) | {"revision": 1, "base_revision": 1, "expected_revision": 1}
    for path in (path for path, needs_sign_in in routes("POST") if needs_sign_in and path != "/sign-out"):
        assert (await team.maintainer.post(filled(path, **known), **form)).status_code < 500, path
