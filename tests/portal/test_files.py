"""Files in the portal."""

import re

from tests.memory.test_files import binary, text
from tests.portal.test_upkeep import press, report
from tests.support.pages import link, words

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


async def test_no_file_is_served_so_that_it_could_run(team):
    files = [text("a.html", "<script>alert(1)</script>"), text("b.png", "alert(1)"), text("c.svg", SVG)]
    memory = await team.note("Files.", files=[*files, binary("d.js", b"GIF89a=1;\0")])
    page = await team.maintainer.get(f"/memories/{memory['id']}")
    assert "<script>alert" not in page.text
    served = [await team.maintainer.get(url) for url in re.findall('href="([^"]+)" download', page.text)]
    assert {
        r.url.path.rpartition("/")[2]: (r.headers["content-type"], r.headers["content-disposition"][:6]) for r in served
    } == {
        "a.html": ("application/octet-stream", "attach"),
        "b.png": ("application/octet-stream", "attach"),
        "c.svg": ("image/svg+xml", "attach"),
        "d.js": ("image/gif", "inline"),
    }
    await team.org.user("out", "data")
    outsider = await team.org.browser("out")
    for reply in served:
        assert reply.headers["content-security-policy"].startswith("sandbox;")
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert (await outsider.get(reply.url)).status_code == 404


async def test_what_cannot_be_shown_among_others_is_decided_on_its_own_page(team):
    lines = "a b c\n" * 170_000 + "The end."
    skill = await team.note("Use it.", kind="skill", title="long", files=[text("long.md", lines)])
    review = await team.writer.ask_review(skill)
    together = await team.maintainer.get("/reviews/together")
    assert 'name="shown.' not in together.text and "Open it by its title" in words(together)
    alone = await team.maintainer.get(review["url"])
    assert "Not shown here, but covered by your decision: long.md" in words(alone)
    assert "The end." in (await team.maintainer.get(link(alone, "Read it"))).text


async def test_a_promotions_decider_reads_just_the_offered_files(team):
    skill = await team.approved("Use it.", kind="skill", title="up", files=[text("run.py", f"print('{team.scope}')")])
    (other,) = (await team.note("Another.", files=[text("a", "Not offered.")]))["files"]
    await team.org.user("ada", "", "maintainer")
    above = await team.org.browser("ada")
    review = (await team.writer.promote(id=skill["id"], revision=1))["review"]
    assert f"print('{team.scope}')" in words(await above.get(review["url"]))
    assert (await above.get(f"/files/{other['sha256']}/a")).status_code == 404


async def test_settling_a_conflict_approves_no_file_unseen(team):
    rule, new = await team.approved("Retries stop at three."), await team.note("At five.", files=[text("a.sh", "x")])
    await report(team, new, rule)
    page = await team.maintainer.get((await team.writer.ask_review(new))["url"])
    assert "approve it alone first" in words(await press(team.maintainer, page, "Approve this and replace the other"))
    assert (await team.reader.read(new))["trust"] == "unverified"
