"""A form that is sent twice."""

import asyncio

import httpx2
from starlette.responses import PlainTextResponse

from toedac.server.resubmits import Resubmits


def replies(*rounds):
    """Each is the number of the call that made it. The posts of one round are sent together."""
    calls = []

    async def app(scope, receive, send):
        calls.append(await receive())
        response = PlainTextResponse(str(len(calls)), 409 if scope["path"] == "/no" else 200)
        await asyncio.sleep(0.01)
        await response(scope, receive, send)

    async def play():
        transport = httpx2.ASGITransport(Resubmits(app))
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:

            async def post(path, body="", cookie="me"):
                return int((await client.post(path, content=body, headers={"Cookie": cookie})).text)

            return [n for posts in rounds for n in await asyncio.gather(*(post(*p) for p in posts))]

    return asyncio.run(play())


def test_a_repeat_gets_the_first_response():
    assert replies([("/pause",), ("/pause",)], [("/pause",)]) == [1, 1, 1]


def test_what_is_meant_anew_is_carried_out():
    assert replies([("/pause",)], [("/resume",)], [("/pause",)]) == [1, 2, 3]
    assert replies([("/fix", "a")], [("/fix", "b")], [("/fix", "b", "you")]) == [1, 2, 3]
    assert replies([("/no",)], [("/no",)]) == [1, 2]
    assert replies([("/api/v1/tasks",)], [("/api/v1/tasks",)]) == [1, 2]
