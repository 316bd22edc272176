"""Stock Firefox over WebDriver BiDi. Playwright drives only its own build, or one newer than a distribution's."""

import asyncio
import itertools
import json
from contextlib import asynccontextmanager, suppress

from websockets.asyncio.client import connect

from tests.support.clients import eventually
from tests.support.instance import stop


class Failed(Exception):
    pass


class Firefox:
    """One tab."""

    def __init__(self, socket):
        self._socket, self._ids, self._tab = socket, itertools.count(), None

    async def _send(self, method, **params):
        await self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(await asyncio.wait_for(self._socket.recv(), 120))
        if reply["type"] != "success" or reply["result"].get("type") == "exception":
            raise Failed(reply)
        return reply["result"]

    async def start(self):
        await self._send("session.new", capabilities={})
        self._tab = (await self._send("browsingContext.create", type="tab"))["context"]
        # Firefox scrolls by itself a moment after typing and after Back, which would move what is being clicked.
        await self._send("browsingContext.setViewport", context=self._tab, viewport={"width": 1366, "height": 2400})

    async def _evaluate(self, expression):
        target = {"context": self._tab}
        return (await self._send("script.evaluate", expression=expression, target=target, awaitPromise=True))["result"]

    async def value(self, expression):
        return (await self._evaluate(expression)).get("value")

    async def goto(self, url):
        await self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    async def _leave(self, going):
        """Returns the text of the page that follows."""
        await self.value("window.isLeft = true; addEventListener('pageshow', () => { isLeft = false })")
        await going()

        async def arrived():
            with suppress(Failed):  # between two pages
                return await self.value("!window.isLeft && document.readyState == 'complete'")

        await eventually(arrived)
        return await self.value("document.querySelector('main').innerText")

    async def back(self):
        return await self._leave(lambda: self._send("browsingContext.traverseHistory", context=self._tab, delta=-1))

    async def _act(self, kind, *actions):
        await self._send(
            "input.performActions", context=self._tab, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    async def click(self, selector, text=""):
        element = await self._evaluate(f"""(async () => {{
            document.getAnimations().forEach(animation => animation.finish());
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find(element => [element.innerText, ""].includes({json.dumps(text)}));
            found.scrollIntoView({{block: "center"}});
            return found;
        }})()""")
        origin = {"type": "element", "element": {"sharedId": element["sharedId"]}}
        pressing = ({"type": half, "button": 0} for half in ("pointerDown", "pointerUp"))
        # Two quick clicks with no move between them are a double click, whose second half the portal ignores.
        away = {"type": "pointerMove", "x": 0, "y": 0}
        await self._act("pointer", away, away | {"origin": origin}, *pressing)

    async def press(self, text):
        return await self._leave(lambda: self.click("main a, main button", text))

    async def fill(self, name, text):
        await self.click(f"[name={name}]")
        await self.value(
            f"document.activeElement.select(); document.execCommand('insertText', false, {json.dumps(text)})"
        )


@asynccontextmanager
async def running_firefox(program, profile):
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')  # it must call nobody
    arguments = ("--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")
    quiet = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(program, *arguments, stdout=quiet, stderr=quiet)

    async def port():
        with suppress(FileNotFoundError, ValueError):
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())["ws_port"]

    try:
        async with connect(f"ws://127.0.0.1:{await eventually(port, 120)}/session", proxy=None) as socket:
            firefox = Firefox(socket)
            await firefox.start()
            yield firefox
    finally:
        await stop(process)
