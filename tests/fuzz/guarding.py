"""Properties of the parsers that a guard or the audit rests on, and of an editor's messages."""

import html
import json
import re
from itertools import pairwise
from urllib.parse import quote

import trio
import trio.testing
from msgspec import Struct

from actors.hooks.answers import TEXT_LIMIT_BYTES, Ending, read_answer
from actors.world.sandbox.passage import Passage, Refused
from actors.world.sandbox.proxy import serve
from events.hooks import HookReturned
from replay.audit.matching import Needle
from store.config.detection.find import find_secrets
from store.config.hooks import MOMENTS
from store.config.secrets import Secrets
from tests.fuzz.holding import file_holding, loggable
from troupe.clients.acp import requests
from troupe.clients.acp.rpc import Peer

TOKEN = "ghp_" + "a1B2c3" * 6


def secrets(data):
    """Masks keep the lines as they are, and no text hides a token that follows it."""
    text, detector = f"{data.decode(errors='replace')}\n{TOKEN}\n", Secrets({}, detects=True)
    for path in ("", ".env"):
        found = detector.find(text, path, is_cut=True)
        assert all(first.end <= second.start for first, second in pairwise(found))
        for start, end, mask in found:
            assert start < end and "\n" not in text[start:end]
            assert re.fullmatch(r"\[masked:\w+\]", mask)
        assert any(start <= text.rindex(TOKEN) and end == len(text) - 1 for start, end, _ in found)
    return len(list(find_secrets(text))) > 1


def hook_answer(data):
    """Only an answer that was read whole lets a call through unasked."""
    stdout = data.decode(errors="replace")
    for moment in MOMENTS:
        answer = read_answer(HookReturned(1, "h"), moment, Ending(0, stdout), str)
        texts = (answer.reason, answer.context, answer.message, answer.problem)
        assert all("\x1b" not in each and len(each) < 2 * TEXT_LIMIT_BYTES for each in texts)
        assert loggable(answer) and (answer.reason or answer.verdict != "block")
        assert answer.verdict != "allow" or (moment == "PreToolUse" and not answer.problem)
        assert moment != "PreToolUse" or not answer.problem or answer.verdict == "block"
    return stdout.startswith("{") and not answer.problem


def proxy_request(data):
    """The streams are in memory and the judge refuses all, so no name is even looked up."""
    passage = Passage()

    async def refuse(_):
        assert re.fullmatch(r"[a-z0-9_.:-]{1,253}", passage.host) and 0 < passage.port < 2**16
        raise Refused(passage.host)

    async def converse():
        client, server = trio.testing.memory_stream_pair()
        await client.send_all(data)
        await client.send_eof()
        await serve(server, passage, refuse)
        return b"".join([chunk async for chunk in client])

    answer = trio.run(converse)
    assert answer[:12] in (b"HTTP/1.1 400", b"HTTP/1.1 403") or not (answer or data.strip())
    return bool(loggable(passage)) and answer.startswith(b"HTTP/1.1 403")


async def _echo(parameters):
    return parameters


_METHODS = {
    name: (kind, _echo)
    for name, kind in vars(requests).items()
    if isinstance(kind, type) and issubclass(kind, Struct)
}


def acp(data):
    """Each kind of parameters is a method here. No line ends the serving, or is troupe's fault."""

    async def converse(peer):
        async with trio.open_nursery() as nursery:
            await peer.serve(_METHODS, nursery)
        await peer.flush()

    with file_holding("in", data + b'\n{"id":"last","method":"Struct"}\n') as path:
        with path.open("rb") as source, path.with_name("out").open("wb") as sink:
            trio.run(converse, Peer(source.fileno(), sink.fileno()))
        answers = list(map(json.loads, path.with_name("out").read_bytes().splitlines()))
    errors = [answer["error"] for answer in answers if "error" in answer]
    assert any(answer["id"] == "last" for answer in answers)
    assert all(error["code"] != -32603 for error in errors), errors
    return not errors


_ESCAPES = (json.dumps, ascii, quote, html.escape, lambda text: json.dumps(json.dumps(text)))


def unescaping(data):
    """Text is found however a program escaped it, and whatever was sent before it."""
    text = data[:300].decode(errors="replace")
    needle = Needle(text)
    assert needle.is_in(f"sent {text} here")
    for escape in _ESCAPES:
        assert needle.is_in(escape(text)), escape
    assert Needle("a b/é").is_in(f"{text}\n\n{quote('a b/é')}")
    return bool(text)
