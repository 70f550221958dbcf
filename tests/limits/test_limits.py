"""Each limit, just past it, through the real program under a cap on memory and time."""

import json
import os
import struct
import zipfile
import zlib
from hashlib import sha256

import pytest
from trio_websocket import ConnectionClosed

from actors.gateway.protocol import MESSAGE_LIMIT_BYTES
from actors.llm.wire.framing import EVENT_LIMIT_BYTES
from actors.world.capture import KEPT_BYTES
from events.tools import ToolReturned
from events.turns import LineSubmitted, PromptRefused
from tests.actors.gateway.test_server import connect, listening, send, until
from tests.actors.world.http.site import open_site
from tests.kit.server import Call, Raw, Say
from tests.troupe.test_bundles import export, members, pack

TEXT_BYTES, ATTACHMENT_BYTES = 16_000_000, 50_000_000


def test_a_paste_is_left_out_and_the_draft_stays(user):
    with user.terminal() as terminal:
        terminal.wait_for("test-model")
        terminal.send("before ")
        terminal.wait_for("before")
        terminal.send(f"\x1b[200~{'x' * (TEXT_BYTES + 1)}\x1b[201~")
        terminal.wait_for("limit of 16 MB")
        terminal.send("after\r")
        terminal.wait_for(lambda _: user.server.requests)
    assert user.sent() == [("user", "before after")]


def test_references_downloads_and_long_prompts_are_handed_back(user, server):
    server.window_tokens = 4000
    os.truncate(user.write("big.txt", ""), TEXT_BYTES + 1)
    os.truncate(user.write("big.mp4", ""), ATTACHMENT_BYTES + 1)
    user.write("long.txt", "x" * TEXT_BYTES)

    def of_unstated_length(exchange):
        exchange.start_stream("image/png")
        for _ in range(50):
            exchange.send_chunk(bytes(ATTACHMENT_BYTES // 50))
        exchange.send_chunk(b"x")
        exchange.end_stream()

    with open_site() as site:
        site.pages["/a.png"] = of_unstated_length
        limits = {
            "@big.txt": "16 MB",
            "@big.mp4": "50 MB",
            f"@{site.url}/a.png": "50 MB",
            "@long.txt": "4k-token window",
            "word " * 4000 + "end": "4k-token window",
        }
        done = user.run(input="\n".join([*limits, "hi\n"]), status=None)
    for (text, limit), refused in zip(limits.items(), user.events(PromptRefused), strict=True):
        assert refused.text == text and limit in refused.reason and limit in done.err
    assert len(server.requests) == 1 and user.sent() == [("user", "hi")]


def test_piped_input_is_not_sent_in_part(user, server):
    done = user.run("-p", "review", input="x" * (TEXT_BYTES + 1), status=None)
    assert done.returncode and "limit of 16 MB" in done.err and not server.requests


def test_tool_output_larger_than_memory_keeps_both_ends(user, server):
    flood = f"echo first; yes {'x' * 200} | head -c 450000000; echo last"
    server.script(Say(calls=[Call("bash_exec", {"command": flood})]), "Seen.")
    assert "Seen." in user.run("--permission", "full-access", "-p", "go").out
    kept = user.session.blobs.get_text(user.events(ToolReturned)[0].full)
    assert "first\n" in kept[:100] and "last" in kept[-100:]
    assert abs(len(kept) - 2 * KEPT_BYTES) < 1000


def test_a_stream_event_ends_the_turn_and_the_text_before_it_stays(user, server):
    events = ({"choices": [{"delta": {"content": t}}]} for t in ("Kept.", "x" * EVENT_LIMIT_BYTES))
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    server.script(Raw(body.encode(), headers={"content-type": "text/event-stream"}), "Fine.")
    done = user.run(input="one\ntwo\n", status=None)
    assert "16 MB limit" in done.err and "Kept." in done.out and "Fine." in done.out


async def test_a_websocket_message_closes_that_connection_alone(user):
    async with listening(user) as (address, _):
        async with connect(address, address.token) as socket:
            with pytest.raises(ConnectionClosed) as closed:
                await send(socket, "prompt", text="x" * MESSAGE_LIMIT_BYTES)
                await until(socket, "never")
        assert str(MESSAGE_LIMIT_BYTES) in closed.value.reason.reason
        async with connect(address, address.token) as socket:
            await send(socket, "prompt", text="hi")
            await until(socket, "turn_finished")
    assert [line.text for line in user.events(LineSubmitted)] == ["hi"]


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 1_000_001, "limit of 1 MB"),
        ("a: " + "[" * 50 + "]" * 50, "limit of 50 levels"),
        (ALIASES, "limit of 200,000 values"),
    ],
    ids=["size", "depth", "aliases"],
)
def test_a_yaml_file_is_skipped_and_never_overwritten(user, text, limit):
    path = user.write_home(user.home.settings.name, text)
    done = user.run(input="/effort quick\nhi\n", status=None)
    assert limit in done.err and user.sent() == [("user", "hi")]
    assert path.read_text() == text


def add_zeros(path, name, size_mb, declared_bytes):
    """A member that unpacks to `size_mb`, made by repeating one deflated megabyte."""
    packer = zlib.compressobj(wbits=-15)
    megabyte = packer.compress(bytes(10**6)) + packer.flush(zlib.Z_FULL_FLUSH)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(name, megabyte * size_mb + packer.flush())
    data = bytearray(path.read_bytes())
    entry = data.rindex(b"PK\x01\x02")
    struct.pack_into("<H", data, entry + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<I", data, entry + 24, declared_bytes)
    path.write_bytes(data)


def test_a_bundle_that_is_too_large_lies_or_leaves_its_place_opens_no_session(user, server):
    server.script(answer := "A long answer. " * 300)
    user.run("-p", "hi")
    good = members(path := export(user))
    blob = f"blobs/{sha256(answer.encode()).hexdigest()}"
    for name, declared_bytes, told in [
        (blob, 4_001_000_000, "limit of 4 GB"),
        (blob, 100, "is damaged"),
        ("events.jsonl", 100, "is damaged"),
        (blob, 3_000_000_000, "out of memory"),
    ]:
        pack(path, {other: data for other, data in good.items() if other != name})
        add_zeros(path, name, 4001, declared_bytes)
        assert told in user.run("--resume", path, "-p", "x", status=1).err
    for outside in ("blobs/../../escaped", f"{user.folder}/escaped"):
        pack(path, good | {outside: "x"})
        assert "does not belong" in user.run("--resume", path, "-p", "x", status=1).err
    assert not list(user.folder.parent.rglob("escaped"))
    assert list(user.session.folder.parent.iterdir()) == [user.session.folder]
