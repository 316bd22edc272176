"""The outside parties of notifications, on loopback: a webhook's endpoint and a mail server."""

import asyncio
import json
from contextlib import asynccontextmanager
from email import message_from_bytes, policy

from aiohttp import web
from aiosmtpd.smtp import SMTP

from tests.support.clients import eventually


class Endpoint:
    """Answers with `status`, or not at all while that is None."""

    def __init__(self):
        self.status, self.requests, self.url = 204, [], ""
        self.headers = {}

    async def answer(self, request):
        status = self.status
        self.requests.append((dict(request.headers), await request.read(), status))
        if status is None:
            await asyncio.Event().wait()
        return web.Response(status=status, headers={"Location": f"{self.url}/elsewhere"} | self.headers)

    @property
    def accepted(self):
        return [json.loads(body) for _, body, status in self.requests if status == 204]

    async def until(self, holds):
        async def check():
            return holds(self)

        await eventually(check, 120)


@asynccontextmanager
async def endpoint():
    receiver, app = Endpoint(), web.Application()
    app.router.add_post("/{path:.*}", receiver.answer)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    receiver.url = f"http://127.0.0.1:{runner.addresses[0][1]}/hook/key123"
    try:
        yield receiver
    finally:
        await runner.cleanup()


class Mailbox:
    def __init__(self):
        self.mails, self.url = [], ""
        self.raw = {}  # the last mail to each address, as it came
        self.refusals = {}  # a reply by recipient, or under "sender" for every mail

    async def handle_MAIL(self, server, session, envelope, address, options):
        if "sender" not in self.refusals:
            envelope.mail_from = address
        return self.refusals.get("sender", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        self.raw[envelope.rcpt_tos[0]] = envelope.content
        return "250 OK"

    async def first_for(self, address, saying=""):
        async def find():
            return [mail for to, mail in self.mails if to == [address] and saying in mail.get_content()]

        return (await eventually(find, 120))[0]


@asynccontextmanager
async def mailbox():
    box = Mailbox()
    server = await asyncio.get_running_loop().create_server(lambda: SMTP(box, hostname="localhost"), "127.0.0.1", 0)
    box.url = f"smtp+plain://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        yield box
    finally:
        server.close()
