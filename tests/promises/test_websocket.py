"""A client that follows the release's account of the protocol, and imports nothing of troupe's."""

import json

import pytest
import trio
from trio_websocket import ConnectionClosed, ConnectionRejected, open_websocket_url

from tests.kit.server import Call, Say
from tests.promises.comparing import fields, outline


class Client:
    def __init__(self, socket):
        self._socket, self.heard = socket, []

    async def send(self, **message):
        await self._socket.send_message(json.dumps(message))

    async def until(self, kind):
        while True:
            self.heard.append(message := json.loads(await self._socket.get_message()))
            if message["type"] == kind:
                return message


def connect(url, token, query="", headers=()):
    headers = [("Authorization", f"Bearer {token}"), *headers]
    return open_websocket_url(f"{url}/?{query}", extra_headers=headers)


async def listening(user):
    while not (found := list(user.home.root.glob("vault/*/sessions/*/listen.json"))):
        await trio.sleep(0.05)
    return json.loads(found[0].read_text())


async def refusal(*arguments):
    try:
        async with connect(*arguments):
            return None
    except ConnectionRejected as rejected:
        return rejected.status_code


async def converse(user):
    """All that the client was told, and the statuses of the connections that were refused."""
    touch = Say(calls=[Call("bash_exec", {"command": "touch made"})])
    user.server.script(touch, "No.", touch, "Yes.", Say("held", hold_after_chars=2))
    listen = await listening(user)
    url, token = listen["url"], listen["token"]
    async with connect(url, token, "after=0&name=bot") as socket:
        client = Client(socket)
        for key in "na":
            await client.send(type="prompt", text="touch it", shown="touch")
            asked = await client.until("question_asked")
            await client.send(type="answer", asked=asked["seq"], key=key, text="a reason")
            await client.until("turn_finished")
        await client.send(type="prompt", text="wait")
        await client.until("chunk_received")
        await client.send(type="background")
        await client.send(type="cancel")
        last = (await client.until("turn_finished"))["seq"]
        for refused in ({"type": "nonsense"}, {"type": "prompt", "text": "! true"}):
            await client.send(**refused)
            await client.until("error")
        await client.send(type="prompt", text="/exit")
        with pytest.raises(ConnectionClosed):
            await client.until("nothing")
    numbers = [message["seq"] for message in client.heard if "seq" in message]
    assert numbers == list(range(1, len(numbers) + 1))
    async with connect(url, listen["read_only_token"], f"after={last - 1}") as socket:
        watcher = Client(socket)
        assert (await watcher.until("welcome"))["read_only"]
        assert (await watcher.until("turn_finished"))["seq"] == last
        await watcher.send(type="prompt", text="hi")
        await watcher.until("error")
    statuses = [
        await refusal(url, "wrong"),
        await refusal(url, token, "after=999999"),
        await refusal(url, token, "name=a%20b"),
        await refusal(url, token, "", [("Origin", "http://elsewhere.test")]),
    ]
    assert statuses == [401, 400, 400, 403]
    return client.heard


async def keep_reading(terminal):
    while True:
        terminal.lines()  # A terminal that nobody reads fills up, and blocks the program.
        await trio.sleep(0.05)


async def test_a_client_prompts_answers_cancels_and_reconnects(both):
    heard = []
    for user in both:
        with user.terminal("--listen") as terminal, trio.fail_after(60):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(keep_reading, terminal)
                heard.append(await converse(user))
                nursery.cancel_scope.cancel()
        assert (user.folder / "made").exists()
    old, new = heard
    assert outline(new) == outline(old)
    assert fields(old) - fields(new) == set()
