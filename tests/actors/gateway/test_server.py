import json
import stat
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
import trio
from trio_websocket import ConnectionClosed, ConnectionRejected, open_websocket

from actors.gateway.address import Address, address_file, read_address
from actors.gateway.admission import NotAdmitted, admit
from actors.gateway.server import CLIENT_LIMIT
from events.questions import QuestionAnswered
from events.session import AttendanceChanged, NoticeRaised
from events.turns import LineSubmitted
from store.sessions import list_sessions
from tests.kit.made_up import github_token
from tests.kit.server_steps import Call, Say


@asynccontextmanager
async def listening(user):
    """The real program with open piped input, which ends with the block."""
    with user.start("--listen") as process, trio.fail_after(30):
        while not ((found := list_sessions(user.home, None)) and read_address(found[0])):
            await trio.sleep(0.02)
        yield read_address(found[0]), process
        await finish(process)


async def finish(process):
    process.stdin.close()
    await trio.to_thread.run_sync(process.stdout.read, abandon_on_cancel=True)
    assert await trio.to_thread.run_sync(process.wait, abandon_on_cancel=True) == 0


def connect(address, token, query="after=0", **headers):
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    return open_websocket(
        "127.0.0.1", address.port, f"/?{query}", use_ssl=False, extra_headers=pairs
    )


async def until(socket, kind):
    seen = [json.loads(await socket.get_message())]
    while seen[-1]["type"] != kind:
        seen.append(json.loads(await socket.get_message()))
    return seen


async def send(socket, kind, **fields):
    await socket.send_message(json.dumps({"type": kind, **fields}))


async def status_of(*arguments, **headers):
    with pytest.raises(ConnectionRejected) as caught:
        async with connect(*arguments, **headers):
            pass
    return caught.value.status_code


def test_a_foreign_host_is_refused_even_with_the_token():
    address = Address.fresh(4000)
    headers = [(b"authorization", f"Bearer {address.token}".encode())]
    assert not admit(address, "127.0.0.1:4000", "/", headers, 0).read_only
    with pytest.raises(NotAdmitted, match="Host"):
        admit(address, "rebound.example:4000", "/", headers, 0)


async def test_only_a_client_with_a_token_gets_in_and_bad_messages_change_nothing(user):
    async with listening(user) as (address, _):
        assert stat.S_IMODE(address_file(user.session).stat().st_mode) == 0o600
        assert await status_of(address, "") == 401
        assert await status_of(address, "wrong") == 401
        assert await status_of(address, address.token, origin="https://page.example") == 403
        assert await status_of(address, address.token, "after=99999") == 400
        async with await trio.open_tcp_stream("127.0.0.1", address.port) as stream:
            await stream.send_all(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            assert b" 400" in await stream.receive_some()
        async with connect(address, address.read_only_token) as socket:
            await send(socket, "prompt", text="hi")
            assert "read-only" in (await until(socket, "error"))[-1]["message"]
        async with connect(address, address.token) as socket:
            for bad in (
                "{",
                '{"type":"exit_requested"}',
                '{"type":"prompt","text":" "}',
                '{"type":"prompt","text":"/harness edit tone"}',
                '{"type":"answer","asked":1,"key":"y"}',
            ):
                await socket.send_message(bad)
                await until(socket, "error")
            with pytest.raises(ConnectionClosed):
                await send(socket, "prompt", text="x" * 2**24)
                await until(socket, "never")
        async with AsyncExitStack() as stack:
            for _ in range(CLIENT_LIMIT):
                socket = await stack.enter_async_context(connect(address, address.token, ""))
            assert await status_of(address, address.token) == 503
    assert user.events(LineSubmitted) == []
    assert not address_file(user.session).exists()
    log = user.session.log.read_text()
    assert address.token not in log and address.read_only_token not in log
    assert [notice for notice in user.events(NoticeRaised) if notice.level == "error"] == []


async def test_twenty_clients_get_every_event_in_order_though_one_never_reads(user, server):
    server.script(Say(reasoning="word " * 100_000, text="done", chunk_chars=5000))
    received = []

    async with listening(user) as (address, process), AsyncExitStack() as stack:
        stuck = await stack.enter_async_context(
            await trio.open_tcp_stream("127.0.0.1", address.port)
        )
        await stuck.send_all(
            f"GET /?after=0 HTTP/1.1\r\nHost: {address.host}\r\nUpgrade: websocket\r\n"
            f"Connection: Upgrade\r\nSec-WebSocket-Key: {'A' * 22}==\r\n"
            f"Sec-WebSocket-Version: 13\r\nAuthorization: Bearer {address.token}\r\n\r\n".encode()
        )
        sockets = [
            await stack.enter_async_context(connect(address, address.token)) for _ in range(19)
        ]
        await send(sockets[0], "prompt", text="go")

        async def follow(socket):
            seen = await until(socket, "turn_finished")
            received.append([message["seq"] for message in seen[1:]])

        async with trio.open_nursery() as nursery:
            for socket in sockets:
                nursery.start_soon(follow, socket)
        process.stdin.close()
        await until(sockets[0], "session_closed")
        assert await trio.to_thread.run_sync(process.wait, abandon_on_cancel=True) == 0
        assert b" 101" in await stuck.receive_some()
    assert received == [list(range(1, received[0][-1] + 1))] * 19
    assert [line.by for line in user.events(LineSubmitted)] == ["client-2"]


async def test_of_two_answers_the_first_counts(user, server):
    server.script(Say(calls=[Call("write_file", {"file_path": "a.txt", "content": "A"})]), "Done.")
    with user.terminal("--listen", "--new") as main, trio.fail_after(30):
        main.wait_for("Listening")
        address = read_address(user.session)
        async with connect(address, address.token, "name=phone") as socket:
            await send(socket, "prompt", text="write it")
            asked = (await until(socket, "question_asked"))[-1]["seq"]
            await send(socket, "answer", asked=asked, key="?")
            assert "one of" in (await until(socket, "error"))[-1]["message"]
            await send(socket, "answer", asked=asked, key="y")
            await send(socket, "answer", asked=asked, key="n")
            assert "not waiting" in (await until(socket, "error"))[-1]["message"]
        main.wait_for("Done.")
        assert "phone> write it" in main.text() and "(from phone)" in main.text()
    assert (user.folder / "a.txt").read_text() == "A"


WRITE = Say(calls=[Call("write_file", {"file_path": "a.txt", "content": "A"})])


async def test_a_question_waits_only_for_a_client_that_says_it_can_answer(user, server):
    server.script(WRITE, "Refused.", WRITE, "Written.")
    async with (
        listening(user) as (address, _),
        connect(address, address.read_only_token, "answers=1"),
        connect(address, address.token, "") as silent,
    ):
        await send(silent, "prompt", text="write it")
        await until(silent, "turn_finished")
        assert user.events(AttendanceChanged) == [] and not (user.folder / "a.txt").exists()
        async with connect(address, address.token, "answers=1") as socket:
            await send(socket, "prompt", text="write it")
            asked = (await until(socket, "question_asked"))[-1]["seq"]
            await send(socket, "answer", asked=asked, key="y")
            await until(socket, "turn_finished")
    assert [answer.unattended for answer in user.events(QuestionAnswered)] == [True, False]
    assert (user.folder / "a.txt").read_text() == "A"


async def test_a_question_gets_its_safe_answer_when_the_last_such_client_leaves(user, server):
    server.script(WRITE, "Refused.")
    async with listening(user) as (address, _), connect(address, address.token) as watcher:
        async with connect(address, address.token, "answers=1") as last:
            async with connect(address, address.token, "answers=1"):
                await send(last, "prompt", text="write it")
                await until(last, "question_asked")
            await trio.sleep(0.2)
            assert user.events(QuestionAnswered) == []
        await until(watcher, "turn_finished")
    assert [change.attended for change in user.events(AttendanceChanged)] == [True, False]
    assert [answer.unattended for answer in user.events(QuestionAnswered)] == [True]
    assert not (user.folder / "a.txt").exists()


async def test_a_tool_that_reads_the_tokens_shows_them_to_neither_model_nor_log(user, server):
    server.script(Say(calls=[Call("read_file", {"file_path": "copy.json"})]), "Read.")
    async with listening(user) as (address, _), connect(address, address.token) as socket:
        user.write("copy.json", address_file(user.session).read_text())
        await send(socket, "prompt", text="read it")
        await until(socket, "turn_finished")
    files = [path for path in user.session.folder.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"[masked:LISTEN_TOKEN]" in stored
    assert address.token.encode() not in stored and address.read_only_token.encode() not in stored


async def test_a_client_is_warned_of_a_secret_in_its_prompt(user):
    prompt = f"use {github_token()}"
    async with listening(user) as (address, _), connect(address, address.token) as socket:
        await send(socket, "prompt", text=prompt)
        assert "holds a secret (GITHUB_TOKEN_" in str(await until(socket, "turn_finished"))
    assert user.sent()[-1] == ("user", prompt)
