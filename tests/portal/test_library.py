"""Reading imported files in the portal."""

import base64
import html
import re

import pytest

from tests.memory.test_files import text
from tests.support.browsers import press, serious_violations, signed_in
from tests.support.pages import link, words
from tests.support.workplace import work

__all__ = ["work"]

REMOTE = "https://git.example.com/acme/web"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
FILLER = "Wait for the shelf to cool.\n\n" * 60
SITE = {
    "README.md": "# Pottery\n\nAll about it.\n",
    "docs/README.md": (
        "# Handbook\n\nRead [firing](guides/fire#cone-six), [glazes](kiln.rst) and [the code](../src/kiln.py#L3).\n\n"
        "![Chart](chart.png) ![Far](https://example.com/far.png) https://example.com/bare\n\n- [x] Sweep\n- [ ] Load\n\n"
        ":::warning Hot\nWear gloves.\n:::\n"
    ),
    "docs/chart.png": PNG,
    "docs/guides/01-über firing.md": (
        f"---\nid: fire\n---\n# Firing\n\n## Bisque\n\n### Example\n\n{FILLER}## Cone 6 {{#cone-six}}\n\n{FILLER}"
        f"### Example\n\nA pyrometer reads the heat.\n\n{FILLER}"
    ),
    "docs/kiln.rst": "Glazes\n======\n\nSee :ref:`dipping`.\n\nMixing\n~~~~~~\n\nSieve it.\n\n.. toctree::\n\n   /templates\n",
    "docs/templates.rst": "Coats\n=====\n\nThin ones.\n\n.. _dipping:\n\nHow to dip\n----------\n\nQuickly.\n",
}


@pytest.fixture
def imported(work):
    work.git("remote", "add", "origin", f"{REMOTE}.git")

    async def run(files, *options):
        work.write(files)
        commit = work.commit()
        await work.json("import", ".", "--sync", *options)
        return commit

    return run


def agents_file(*names):
    return {"AGENTS.md": "".join(f"## {name}\n\nAlways mind the {name.lower()}.\n\n" for name in names)}


async def test_a_file_reads_in_its_order_whichever_commit_each_section_came_from(team, work, imported):
    await imported(agents_file("Clay", "Wheel", "Kiln", "Shop"))
    clay = (await work.memories())["Clay"]
    await team.maintainer.approve(await team.writer.ask_review(clay))
    await imported(agents_file("Kiln", "Glaze", "Clay", "Wheel"))

    tree = await team.maintainer.get("/library")
    assert "git.example.com/acme/web AGENTS.md 4 sections partly approved" in words(tree)
    page = await team.maintainer.get(link(tree, "<bdi>AGENTS.md"))
    assert re.findall(r"(cited|approved) .*? mind the (\w+)", words(page)) == [
        *(("cited", "kiln"), ("cited", "glaze"), ("approved", "clay"), ("cited", "wheel"))
    ]
    assert (await team.reader.read(clay))["revision"] == 1

    await team.org.user("out", "data")
    outsider = await team.org.browser("out")
    assert team.scope not in words(await outsider.get("/library"))
    for path in (page.url.path, f"/library?scope={team.scope}"):
        assert (await outsider.get(path)).status_code == 404


async def test_rows_name_their_file_and_a_filter_takes_a_plain_path(team, imported):
    await imported(SITE)
    note = await team.note("## Cited\n\nOnly cited.", source=f"{REMOTE}/blob/HEAD/src/kiln.py")

    async def files(source):
        page = await team.maintainer.get(f"/memories?source={source}")
        return sorted(map(html.unescape, re.findall(r'href="/library/[^>]*><bdi>(.*?)<', page.text)))

    for path in ("docs/guides", "./docs/guides/", "01-über firing.md"):
        assert await files(path) == ["docs/guides/01-über firing.md"]
    assert (await files("acme/web"), await files("uides"), len(await files(REMOTE))) == ([], [], 6)
    assert "1 file in" in words(await team.maintainer.get("/library?path=guides/"))
    assert "kiln.py" not in words(await team.maintainer.get("/library"))
    opened = await team.maintainer.get(f"/library/{note['id']}", follow_redirects=True)
    assert opened.url.path == f"/memories/{note['id']}"


async def test_a_link_opens_a_file_that_the_memory_holds(team):
    note = await team.approved("See [the steps](more/steps.md).", files=[text("more/steps.md", "Wedge it.")])
    page = await team.maintainer.get(f"/memories/{note['id']}")
    (address,) = re.findall('href="([^"]*)"[^>]*>the steps<', page.text)
    assert "Wedge it." in words(await team.maintainer.get(address))


async def test_a_site_is_read_by_its_own_links(team, chromium, imported):
    commit = await imported(SITE)

    async def is_at(said):
        return (
            await page.locator(".prose")
            .get_by_text(said)
            .last.evaluate("element => Math.abs(element.getBoundingClientRect().top - 50) < 50")
        )

    async def is_accessible():
        for width, scheme in ((360, "dark"), (1200, "light")):
            await page.set_viewport_size({"width": width, "height": 800})
            await page.emulate_media(color_scheme=scheme)
            assert await serious_violations(page) == []
            assert await page.evaluate("document.documentElement.scrollWidth") <= width

    async with signed_in(chromium, team.org, "rui") as page:
        await press(page, "Library", "link")
        await is_accessible()
        await press(page, "README.md", "link")
        await press(page, "Next: Handbook", "link")
        await is_accessible()
        assert await page.get_by_alt_text("Chart").evaluate("image => image.naturalWidth") == 1
        assert [await box.is_checked() for box in await page.get_by_role("checkbox").all()] == [True, False]
        assert (await page.inner_text(".callout.caution")).split() == ["Hot", "Wear", "gloves."]
        assert await page.locator(".prose a[href^=http]").evaluate_all("links => links.map(link => link.href)") == [
            *(f"{REMOTE}/blob/{commit}/src/kiln.py#L3", "https://example.com/far.png", "https://example.com/bare")
        ]
        await press(page, "firing", "link")
        assert await is_at("Cone 6")
        await page.get_by_role("navigation", name="On this page").get_by_text("Bisque").click()
        assert await is_at("Bisque")
        await is_accessible()

        await press(page, "Previous: Coats", "link")
        await press(page, "Previous: Glazes", "link")
        assert await page.locator(".prose h2").all_inner_texts() == ["Mixing"]
        assert await page.locator(".prose li a").all_inner_texts() == ["Coats"]
        await press(page, "How to dip", "link")
        assert await page.evaluate("document.querySelector(':target').nextElementSibling.innerText") == "How to dip"

        await page.goto("/memories?query=pyrometer")
        await press(page, "Firing", "link")
        assert await is_at("A pyrometer reads")


async def test_the_menu_folds_on_a_phone_without_a_script(team, chromium):
    async with signed_in(chromium, team.org, "rui", javascript=False) as page:
        await page.set_viewport_size({"width": 360, "height": 800})
        assert (await page.locator("body > header").bounding_box())["height"] < 80
        assert not await page.get_by_role("link", name="Library").is_visible()
        await page.get_by_role("button", name="Menu").click()
        assert "Nothing is imported" in await press(page, "Library", "link")
