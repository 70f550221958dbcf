"""Finds text in the prompts and answers of a session's main agent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.content import Content, Part, TextPart
from events.history import TurnsImported
from events.regex import regex
from events.requests import ChunkReceived, ModelAsked, ReplyCompleted
from events.turns import PromptResolved, SteeringTaken, TurnStarted
from store.blobs import BlobError
from store.lines import decode_line
from store.sessions import SUB_AGENT_FIELD, Session

_SAID = ("typed", "rewrite", "paste", "model")
_KINDS = (
    *(TurnStarted, SteeringTaken, PromptResolved, TurnsImported),
    *(ModelAsked, ChunkReceived, ReplyCompleted, CommandIssued, CommandFinished),
)
_WANTED = regex('"type":"({})"'.format("|".join(k.type_name() for k in _KINDS)).encode())
_CHUNK, _REPLY = ChunkReceived.type_name().encode(), ReplyCompleted.type_name().encode()
_ENVELOPE_LIMIT_BYTES = 200
_PREVIEW_BEFORE, _PREVIEW_AFTER = 20, 40


class SearchHit(Struct, frozen=True):
    preview: str
    saved_names: tuple[str, ...]


def search(session: Session, text: str) -> SearchHit | None:
    """Find the first match, ignoring case and differences in white space."""
    pattern = re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)
    for content in _said(session):
        with suppress(BlobError):
            if found := pattern.search(said := session.blobs.get_text(content)):
                start, end = max(found.start() - _PREVIEW_BEFORE, 0), found.end() + _PREVIEW_AFTER
                preview = "..." * (start > 0) + said[start:end] + "..." * (end < len(said))
                return SearchHit(" ".join(preview.split()), _saved_names(session))
    return None


def _events(session: Session) -> Iterator[Event]:
    """Decode only the relevant lines. No hash is checked, so this is fast and survives damage."""
    with session.log.open("rb") as file:
        for line in _wanted_lines(file):
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                yield decode_line(line)[0].event


def _wanted_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Filter the lines. Chunks are kept only if no completed reply repeats their text."""
    chunks: list[bytes] = []
    for line in lines:
        found = _WANTED.search(line, 0, _ENVELOPE_LIMIT_BYTES)
        if found and SUB_AGENT_FIELD not in line[: found.start()]:
            if found[1] == _CHUNK:
                chunks.append(line)
                continue
            if found[1] != _REPLY:
                yield from chunks
            chunks = []
            yield line
    yield from chunks


def _said(session: Session) -> Iterator[Content]:
    ask = ""
    unfinished: dict[int, str] = defaultdict(str)
    for event in _events(session):
        match event:
            case ChunkReceived():
                unfinished[event.request] += event.text
            case TurnStarted() | SteeringTaken():
                yield Content(event.text)
            case ModelAsked(purpose="turn"):
                ask = event.ask
            case PromptResolved():
                yield from _spoken(event.parts)
            case ReplyCompleted() if event.ask == ask:
                yield from _spoken(event.parts)
            case TurnsImported():
                for message in (message for turn in event.turns for message in turn.messages):
                    yield from _spoken(message.parts)
    yield from map(Content, unfinished.values())


def _spoken(parts: tuple[Part, ...]) -> Iterator[Content]:
    return (p.content for p in parts if isinstance(p, TextPart) and p.source.kind in _SAID)


def _saved_names(session: Session) -> tuple[str, ...]:
    """List the names given to `/save`. They come from the log, as the files may have moved."""
    names: dict[int, str] = {}
    for event in _events(session):
        if isinstance(event, CommandIssued) and event.name == "save":
            names[event.command] = event.arguments.strip()
        elif isinstance(event, CommandFinished) and event.failed:
            names.pop(event.command, None)
    return tuple(dict.fromkeys(names.values()))
