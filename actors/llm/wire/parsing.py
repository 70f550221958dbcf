"""What the stream parsers share: decoding events, and gathering them into a `Reply`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from actors.llm.wire.base import Delta, ModelError, Reply
from actors.llm.wire.errors import excerpt
from actors.llm.wire.framing import NdjsonSplitter, SseSplitter
from events.content import ToolCall, repair
from events.requests import Failure, Usage

T = TypeVar("T")

_CUT_SHORT = Failure("transient", "The connection closed before the answer ended. Try again.")
_CUT_EVENT = Failure("transient", "The server sent a broken or cut-off event. Try again.")
_NAMELESS_CALL = Failure("transient", "The model called a tool without naming it. Try again.")


def decode_json(payload: bytes, shape: type[T]) -> T:
    """Raises `ValueError`. Strings may hold lone surrogates, so repair those that are kept."""
    try:
        try:
            return msgspec.json.decode(payload, type=shape, strict=False)
        except ValueError:
            # msgspec refuses broken UTF-8 and lone surrogates, both of which models produce.
            value = json.loads(payload.decode(errors="replace"))
            return msgspec.convert(value, shape, strict=False)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def arguments_text(arguments: object) -> str:
    """Servers send a call's arguments either as JSON text or as the value itself."""
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


class _Prose:
    """Streamed text, in which a surrogate pair may be split between two events."""

    def __init__(self) -> None:
        self._chunks: list[str] = []
        self._high_surrogate = ""

    def add(self, chunk: str) -> str:
        if chunk.isascii() and not self._high_surrogate:
            self._chunks.append(chunk)
            return chunk
        chunk, self._high_surrogate = self._high_surrogate + chunk, ""
        if "\ud800" <= chunk[-1:] <= "\udbff":
            chunk, self._high_surrogate = chunk[:-1], chunk[-1]
        self._chunks.append(repair(chunk))
        return self._chunks[-1]

    def whole(self) -> str:
        return "".join(self._chunks) + repair(self._high_surrogate)


class CallDraft(Struct):
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    native: str = ""

    def complete(self) -> ToolCall:
        if not self.name:
            raise ModelError(_NAMELESS_CALL)
        arguments = repair("".join(self.fragments))
        if not arguments.strip():
            arguments = "{}"
        return ToolCall(repair(self.id), repair(self.name), arguments)


class EventParser(ABC):
    """Reads one response, however its bytes are split. `feed` and `finish` raise `ModelError`."""

    splitter: type[SseSplitter | NdjsonSplitter] = SseSplitter

    def __init__(self) -> None:
        self.done = False
        """The terminal event has come, so the rest of the body no longer matters."""
        self.calls: list[CallDraft] = []
        self.usage = Usage()
        self.finish_reason = ""
        self.had_unopened_reasoning = False
        """Whether the reply began with reasoning that only a closing tag marked."""
        self._splitter = self.splitter()
        self._text = _Prose()
        self._reasoning = _Prose()
        self._understood = False

    @abstractmethod
    def read(self, payload: bytes) -> Delta | None:
        """Gives None for an event that shows no progress. Raises `ValueError` if unreadable."""

    def expect_unopened_reasoning(self) -> None:  # noqa: B027
        """Called before a reply from a model whose last one `had_unopened_reasoning`."""

    def recast_text_as_reasoning(self) -> bool:
        """Whether there was any text."""
        text, self._text = self._text.whole(), _Prose()
        self._reasoning.add(text)
        return bool(text)

    def prose(self, text: str | None, reasoning: str | None, call_chars: int = 0) -> Delta:
        return Delta(self._text.add(text or ""), self._reasoning.add(reasoning or ""), call_chars)

    def feed(self, data: bytes) -> Iterator[Delta]:
        for payload in self._splitter.feed(data):
            if delta := self._read_checked(payload):
                yield delta

    def read_rest(self) -> list[Delta]:
        """What the end of the body brings. Only an event that it ends in can have been cut."""
        deltas = (self._read_checked(each, may_be_cut=True) for each in self._splitter.finish())
        return [delta for delta in deltas if delta]

    def finish(self) -> Reply:
        """Called at the end of the body; fails if the stream's terminal event never came."""
        self.read_rest()
        if not (self.done or self.finish_reason):
            raise ModelError(_CUT_SHORT)
        finish = repair(self.finish_reason) or "stop"
        truncated = finish in ("length", "content_filter")
        drafts = [] if truncated else [call for call in self.calls if call.name or call.fragments]
        calls = tuple(draft.complete() for draft in drafts)
        return Reply(self._text.whole(), self._reasoning.whole(), calls, self.usage, finish)

    def _read_checked(self, payload: bytes, *, may_be_cut: bool = False) -> Delta | None:
        if self.done:
            return None
        try:
            delta = self.read(payload)
        except (ValueError, RecursionError) as error:
            raise ModelError(self._unreadable(payload, error, may_be_cut)) from None
        self._understood = True
        return delta

    def _unreadable(self, payload: bytes, error: Exception, may_be_cut: bool) -> Failure:
        sample = excerpt(payload.decode(errors="replace"))
        if not (self._understood or payload.startswith(b"{")):
            message = f"The server sent no model stream: {sample}. Check --base-url."
        elif may_be_cut and not isinstance(error, msgspec.ValidationError):
            return _CUT_EVENT
        else:
            message = f"The server sent an event that cannot be read ({error}): {sample}"
        return Failure("rejected", message)
