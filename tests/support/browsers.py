"""Real Chromium, signed in, and the accessibility checker axe."""

from contextlib import asynccontextmanager
from functools import cache

from tests.support.npm import node_modules

_TIMEOUT_MS = 60_000
_FAST = 100  # a page that answers a form holds its buttons back by an animation, which every press would wait for


@cache
def _axe_source():
    return (node_modules("axe-core@4.14.1") / "axe-core/axe.min.js").read_text(encoding="utf-8")


async def serious_violations(page, only=()):
    """By all of axe's rules, or by `only` these."""
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(_axe_source())
    options = {"preload": False, "resultTypes": ["violations"]} | ({"runOnly": list(only)} if only else {})
    found = await page.evaluate("options => axe.run(options).then(r => r.violations)", options)
    return [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]


async def press(page, name, role="button"):
    """Clicks, and waits for the page that follows."""
    async with page.expect_navigation():
        await page.get_by_role(role, name=name, exact=True).first.click()
    return await page.inner_text("main")


async def _animate_at(page, rate):
    devtools = await page.context.new_cdp_session(page)
    await devtools.send("Animation.enable")
    await devtools.send("Animation.setPlaybackRate", {"playbackRate": rate})


async def double_click(page, name):
    """The worst case: the second half falls on the page that the first half opened."""
    button = page.get_by_role("button", name=name, exact=True).first
    await button.click(trial=True)
    box = await button.bounding_box()
    await page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    # A busy machine must not stretch the gap between the halves past what a page waits for.
    await _animate_at(page, 0)
    async with page.expect_navigation():
        await page.mouse.down()
        await page.mouse.up()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await _animate_at(page, _FAST)
    await page.wait_for_load_state("networkidle")


@asynccontextmanager
async def signed_in(chromium, org, name, javascript=True):
    """Fails on a script error, a dialog, a breach of the content security policy, or a request to another host."""
    faults, portal_url = [], org.instance.portal_url

    async with await chromium.new_context(java_script_enabled=javascript, base_url=portal_url) as context:
        context.set_default_timeout(_TIMEOUT_MS)
        page = await context.new_page()
        page.on("request", lambda request: request.url.startswith(f"{portal_url}/") or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        await _animate_at(page, _FAST)
        await page.goto(await org.link(name))
        await press(page, "Sign in")
        yield page
    assert faults == []


class Tab:
    """A Chromium page that is driven as `Firefox` is, for a test that runs in both."""

    def __init__(self, page):
        self._page, self.goto, self.value = page, page.goto, page.evaluate

    async def back(self):
        await self._page.go_back()
        return await self._page.inner_text("main")

    async def click(self, selector, text=""):
        await self._page.locator(selector, has_text=text).first.click()

    async def press(self, text):
        async with self._page.expect_navigation(wait_until="load"):
            await self._page.locator("main a, main button").get_by_text(text, exact=True).first.click()
        return await self._page.inner_text("main")

    async def fill(self, name, text):
        await self._page.locator(f"[name={name}]").fill(text)
