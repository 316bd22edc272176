"""Serving HTTP."""

import asyncio

import pytest
from starlette.responses import PlainTextResponse

from cairn_runtime import web

WHOLE = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"


@pytest.mark.parametrize("sent", [b"", b"GET / HT", b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nab"])
async def test_a_connection_that_never_finishes_a_request_is_closed_and_a_slow_answer_is_not(monkeypatch, sent):
    monkeypatch.setattr(web._Impatient, "request_wait_s", 1)
    others_were_closed = asyncio.Event()

    async def app(scope, receive, send):
        await others_were_closed.wait()
        await PlainTextResponse("ok")(scope, receive, send)

    async with web.serving_privately(app, web.bind("127.0.0.1:0")) as address:
        (patient, asking), (idle, stalling) = [await asyncio.open_connection(*address.split(":")) for _ in range(2)]
        asking.write(WHOLE)
        stalling.write(sent)
        assert await asyncio.wait_for(idle.read(), 30) == b""
        others_were_closed.set()
        assert await patient.readline() == b"HTTP/1.1 200 OK\r\n"
        asking.close()
        stalling.close()
