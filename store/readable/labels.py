"""Labels each part of a request with where it came from, and lists what was left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from events.base import Event
from events.content import Content, Source, native_of
from events.harness import HarnessLoaded
from events.mcp import ServerToolsListed
from events.requests import Piece, ReplyCompleted, RequestPrepared, RequestSent
from events.tools import ToolReturned
from events.units import counted, format_bytes
from store.errors import TroupeError
from store.pieces import PieceStore, ReadBlob
from store.readable.parts import RequestPart, request_parts

_KINDS = {"typed": "typed text", "filler": "filler for an empty message"}


@dataclass(frozen=True)
class Origins:
    """Where the harness's entries came from when a request was prepared."""

    overrides: Mapping[str, str] = field(default_factory=dict)
    """The path of each entry that is not built in."""
    servers: Mapping[str, str] = field(default_factory=dict)
    """The MCP server of each tool's entry."""

    def label(self, source: Source | None) -> str:
        if source is None:
            return "protocol"
        kind = _KINDS.get(source.kind, source.kind)
        words = f"{kind} {source.name}".rstrip()
        if source.kind in ("typed", "rewrite") and source.name:
            words = f"{kind} in template {source.name}"
        elif source.kind == "harness" and source.name in self.overrides:
            words += f", from {self.overrides[source.name]}"
        elif source.kind == "harness" and source.name in self.servers:
            words = f"MCP server {self.servers[source.name]}"
        return f"{words}, turn {source.turn}" if source.turn else words


class LabelledPart(msgspec.Struct, frozen=True):
    part: RequestPart
    label: str


class LabelledRequest(msgspec.Struct, frozen=True):
    n: int
    turn: int
    purpose: str
    model: str
    endpoint: str
    sent: RequestSent | None
    parts: tuple[LabelledPart, ...]
    left_out: tuple[str, ...]


@dataclass
class _Noted:
    prepared: RequestPrepared
    origins: Origins
    sent: RequestSent | None = None


class Labeller:
    """The fold of a session's pieces, and of what the log knows about their sources."""

    def __init__(self) -> None:
        self.pieces = PieceStore()
        self.last_request = 0
        self._requests: dict[int, _Noted] = {}
        self._origins = Origins()
        self._whole_bytes: dict[str, int] = {}
        """The original size of each truncated tool result, by the blob or text that was sent."""
        self._first_signed: dict[str, int] = {}
        """For each purpose, the first request whose reply was signed."""

    def apply(self, event: Event) -> None:
        match event:
            case RequestPrepared():
                self.pieces.add(event)
                self.last_request = event.request
                self._requests[event.request] = _Noted(event, self._origins)
            case RequestSent():
                self._requests[event.request].sent = event
            case ReplyCompleted() if any(map(native_of, event.parts)):
                purpose = self._requests[event.request].prepared.purpose
                first = self._first_signed.get(purpose, event.request)
                self._first_signed[purpose] = min(first, event.request)
            case ToolReturned(full=Content() as full):
                self._whole_bytes[event.content.blob or event.content.text] = full.size_bytes
            case HarnessLoaded():
                paths = {**self._origins.overrides, **{e.name: e.path for e in event.entries}}
                kept = {name: p for name, p in paths.items() if p and name not in event.removed}
                self._origins = replace(self._origins, overrides=kept)
            case ServerToolsListed():
                servers = {f"tool-{tool.spec.name}": tool.server for tool in event.tools}
                self._origins = replace(self._origins, servers=servers)

    def origins(self, number: int) -> Origins:
        return self._noted(number).origins

    def pieces_of(self, number: int) -> list[Piece]:
        return self.pieces.pieces_of(self._noted(number).prepared.request)

    def labelled(self, number: int, read_blob: ReadBlob) -> LabelledRequest:
        noted = self._noted(number)
        request, parts = noted.prepared, request_parts(self.pieces_of(number), read_blob)
        return LabelledRequest(
            number,
            request.turn,
            request.purpose,
            request.model.label,
            request.url,
            noted.sent,
            tuple(LabelledPart(part, noted.origins.label(part.source)) for part in parts),
            (*self.left_out(request), *self.shortened(parts, noted.origins)),
        )

    def _noted(self, number: int) -> _Noted:
        if number not in self._requests:
            raise no_such_request(number, self.last_request)
        return self._requests[number]

    def left_out(self, request: RequestPrepared) -> Iterator[str]:
        """Describe what the request omits entirely."""
        for each in request.left_out:
            yield f"{counted(each.messages, 'message')}: {each.reason}"
        if self._first_signed.get(request.purpose, request.signed_from) < request.signed_from:
            yield (
                f"signed reasoning from before request {request.signed_from}: "
                "what preceded it has changed, so its signatures no longer hold"
            )

    def shortened(self, parts: Sequence[RequestPart], origins: Origins) -> Iterator[str]:
        """Describe what was cut from these parts, which need not be a whole request."""
        if any(part.source == Source("harness", "summaries-note") for part in parts):
            yield "the full text of the harness sections: summaries stand for it (/efficiency)"
        for part in parts:
            if part.source == Source("harness", "attachment-left-out"):
                yield f"an attachment of message {part.message}: the model did not accept it"
            elif part.kind == "result" and (whole := self._whole_bytes.get(part.blob or part.text)):
                sizes = f"{format_bytes(whole)} to {format_bytes(len(part.text.encode()))}"
                label = origins.label(part.source)
                yield f"part of message {part.message} ({label}): cut from {sizes}"


def no_such_request(number: int, last: int) -> TroupeError:
    known = f"1 to {last}" if last else "none"
    return TroupeError(f"There is no request {number}. This session's requests: {known}.")
