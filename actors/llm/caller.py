"""Sends one prepared request, and reports what comes back."""

import math
from collections.abc import Awaitable, Collection, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

import trio
from msgspec import Struct, field
from msgspec.structs import replace

from actors.llm import refusals
from actors.llm.access import ModelAccess
from actors.llm.families import opens_in_reasoning
from actors.llm.text_calls import with_text_as_calls
from actors.llm.wire import wire_for
from actors.llm.wire.base import Block, Delta, ModelError, Reply
from events.content import (
    BYTES_PER_TOKEN,
    CallPart,
    Content,
    Native,
    Part,
    ReasoningPart,
    Source,
    TextPart,
)
from events.regex import regex
from events.requests import (
    AnswerRestarted,
    CallArriving,
    ChunkReceived,
    Failure,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
)
from events.runtime.bus import Sender
from store.blobs import BlobError, Blobs
from store.pieces import Joiner
from store.readable.labels import Origins
from store.views.requests import RequestHistory

JOIN_INTERVAL_S = 0.03
_JOIN_LIMIT_DELTAS = 4096
_ENDLESS_TOKENS = 2_000_000
"""The limit where the turn has none. No model writes a reply of this size."""
_GRACE_TOKENS = 1000
"""An answer that is about to end is worth finishing."""
_ENDLESS = (
    "The answer was stopped at the turn's usage limit, after about {:,} tokens."
    " If it was meant to be that long, raise the limit with /effort."
)
_PORTABLE_ID = regex(r"[A-Za-z0-9_-]{1,40}")


class _Chunks:
    """Joins deltas into chunks. The first goes at once, so the answer starts without delay."""

    def __init__(self, port: Sender, request: RequestPrepared, limit_tokens: int) -> None:
        self._port, self._request = port, request.request
        self._is_shown = request.purpose == "turn"  # A side call counts only once it is whole.
        self._deltas: list[Delta] = []
        self._call_chars = self._all_chars = 0
        self._limit_tokens = limit_tokens or _ENDLESS_TOKENS
        self._limit_chars = (self._limit_tokens + _GRACE_TOKENS) * BYTES_PER_TOKEN
        self._arrived = trio.Event()
        self._has_shown_text = False

    def add(self, delta: Delta) -> Awaitable[None] | None:
        if self._all_chars > self._limit_chars:
            raise ModelError(Failure("endless", _ENDLESS.format(self._limit_tokens)))
        self._all_chars += len(delta.text) + len(delta.reasoning) + delta.call_chars
        if self._is_shown and (delta.text or delta.reasoning or delta.restarts):
            self._deltas.append(delta)
            self._arrived.set()
        if self._is_shown and delta.call_chars:
            self._call_chars += delta.call_chars
            self._arrived.set()
        return self.flush() if len(self._deltas) >= _JOIN_LIMIT_DELTAS else None

    async def flush(self) -> None:
        deltas, self._deltas = self._deltas, []
        if (at := next((i for i, each in enumerate(deltas) if each.restarts), None)) is not None:
            musing = "".join(each.reasoning + each.text for each in deltas[:at])
            self._port.post(ChunkReceived(self._request, reasoning=musing + deltas[at].reasoning))
            if self._has_shown_text:
                self._port.post(AnswerRestarted(self._request))
            deltas = [Delta(deltas[at].text), *deltas[at + 1 :]]
        if deltas:
            joined = Delta.joined(deltas)
            self._has_shown_text |= bool(joined.text)
            await self._port.publish(ChunkReceived(self._request, joined.text, joined.reasoning))

    async def flush_regularly(self) -> None:
        while True:
            await self._arrived.wait()
            self._arrived = trio.Event()
            if self._call_chars:
                self._port.flash(CallArriving(self._request, self._call_chars))
            await self.flush()
            await trio.sleep(JOIN_INTERVAL_S)


class Caller(Struct):
    _blobs: Blobs
    _access: ModelAccess
    _requests: RequestHistory
    _refusal_cache: Path
    _opens_in_reasoning: dict[str, bool] = field(default_factory=dict)
    """For each model, whether its last reply began with reasoning that no tag opened."""
    _joiners: dict[str, Joiner] = field(default_factory=dict)
    _claimed_ids: set[str] = field(default_factory=set)
    """Another agent's reply may be on its way to the log, with the same ids for its calls."""

    async def call(
        self,
        port: Sender,
        request: RequestPrepared,
        idle_timeout_s: float,
        tools: Collection[str],
        limit_tokens: int,
    ) -> None:
        """`tools` names those that the reply may call by writing the call as text."""
        number, ask = request.request, request.ask
        chunks = _Chunks(port, request, limit_tokens)
        outcome: ReplyCompleted | RequestFailed
        async with trio.open_nursery() as nursery:
            nursery.start_soon(chunks.flush_regularly)
            try:
                reply = await self._send(port, request, chunks, idle_timeout_s)
                reply = with_text_as_calls(reply, tools) if tools else reply
                blocks = list(self._with_unique_ids(number, reply))
                parts = await trio.to_thread.run_sync(tuple, self._parts(request, blocks))
                ending = reply.finish, reply.finish_detail
                outcome = ReplyCompleted(number, ask, parts, reply.usage, *ending)
                if request.model.refused:
                    cache = self._refusal_cache
                    await trio.to_thread.run_sync(refusals.remember, request.model, cache)
            except ModelError as error:
                outcome = RequestFailed(number, ask, error.failure)
            except BlobError as error:
                failure = Failure("rejected", self._about_damage(request, error))
                outcome = RequestFailed(number, ask, failure)
            nursery.cancel_scope.cancel()
        await chunks.flush()
        await port.publish(outcome)

    def _about_damage(self, request: RequestPrepared, error: BlobError) -> str:
        pieces = self._requests.pieces.pieces_of(request.request)
        spans = (span for piece in pieces for span in piece.spans if span.blob == error.name)
        what = next((Origins().label(span.source) for span in spans), "some content")
        return (
            f"The request cannot be built, as the stored copy of {what} is damaged ({error})."
            " Attach or read the same content again to mend it, or take it out with /drop."
        )

    async def _send(
        self, port: Sender, request: RequestPrepared, chunks: _Chunks, idle_timeout_s: float
    ) -> Reply:
        pieces = self._requests.pieces.pieces_of(request.request)
        joiner = self._joiners.setdefault(request.purpose, Joiner(self._blobs.get))

        def join() -> tuple[bytes, str]:
            body = joiner.join(pieces)
            return body, sha256(body).hexdigest()

        delivery = await self._access.delivery(request.model)
        body, digest = await trio.to_thread.run_sync(join)
        await port.publish(RequestSent(request.request, digest, len(body)))
        wire = wire_for(request.model.protocol)
        parser, route = wire.parser(), request.model.route
        if self._opens_in_reasoning.get(route, opens_in_reasoning(request.model.name)):
            parser.expect_unopened_reasoning()
        try:
            reply = await delivery.transport.stream(
                request.url,
                delivery.headers,
                body,
                parser,
                idle_timeout_s=idle_timeout_s or math.inf,
                on_delta=chunks.add,
            )
        except ModelError as error:
            failure = await self._access.after_failure(request.model, delivery, error.failure)
            raise ModelError(failure) from None
        self._access.note_success(request.model, delivery)
        if parser.had_unopened_reasoning or reply.text.strip():  # Bare calls show nothing.
            self._opens_in_reasoning[route] = parser.had_unopened_reasoning
        return reply

    def _with_unique_ids(self, request: int, reply: Reply) -> Iterator[Block]:
        """Some servers give a call no id, the same one every time, or one that others refuse."""
        seen = set()
        for index, block in enumerate(reply.in_order()):
            if call := block.call:
                if call.id and call in seen:  # The server sent one call twice.
                    continue
                seen.add(call)
                is_repeated = call.id in self._claimed_ids or call.id in self._requests.call_ids
                if is_repeated or not _PORTABLE_ID.fullmatch(call.id):
                    call = replace(call, id=f"call_r{request}_{index}")
                self._claimed_ids.add(call.id)
            yield replace(block, call=call)

    def _parts(self, request: RequestPrepared, blocks: Sequence[Block]) -> Iterator[Part]:
        source = Source("model", request.model.label, request.turn)
        # Decisions read the text of a side call's reply, so that stays in the event.
        keep = self._blobs.put_text if request.purpose == "turn" else Content.inline
        for block in blocks:
            native = Native(request.request, block.native) if block.native else None
            if block.call:
                yield CallPart(source, block.call, native)
            elif block.text.strip() or native:
                kind = ReasoningPart if block.kind == "reasoning" else TextPart
                yield kind(source, keep(block.text), native)
