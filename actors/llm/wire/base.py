"""The small interface that every wire protocol implements. All of it is free of I/O."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from actors.llm.wire.options import MANY_TOOLS, TOOL_LIMIT, schema_name
from actors.llm.wire.schemas import portable_schema
from events.base import Value
from events.content import Message, Source, TextPart, ToolCall, ToolSpec
from events.model import Model
from events.requests import Failure, Span, Usage
from events.settings import Thinking

if TYPE_CHECKING:
    from actors.llm.wire.parsing import EventParser


class Quoted(Struct, frozen=True):
    """A JSON string made of spans, so that its text keeps its sources and blobs stay unread."""

    spans: tuple[Span, ...]


Json: TypeAlias = (
    Mapping[str, "Json"] | Sequence["Json"] | str | int | float | bool | Quoted | Span | None
)
"""A request body. Plain values are syntax; a bare `Span` holds JSON text that goes in as it is."""


class Parameters(Value, frozen=True, cache_hash=True):
    """Everything in a request except its conversation."""

    model: Model
    system: tuple[TextPart, ...]
    tools: tuple[ToolSpec, ...] = ()
    thinking: Thinking = "auto"
    may_call: bool = True
    """If not, the tools are left out, or forbidden where the history needs them listed."""
    only_reads: bool = False
    """The reply is of no use, so it is to be as short as can be."""
    answer_schema: str = ""
    """The JSON Schema that the reply's text must fit, as JSON text."""

    @property
    def offers_tools(self) -> bool:
        return self.may_call and self.model.tools and bool(self.tools)

    @property
    def schema_span(self) -> Span | None:
        """The answer's schema, unless there is none or the server has refused it."""
        if not self.answer_schema or schema_name(self.answer_schema) in self.model.refused:
            return None
        return Span(self.answer_schema, source=Source("harness", "output-schema"))

    @property
    def usable_tools(self) -> tuple[ToolSpec, ...]:
        if not self.model.tools:
            return ()
        if not self.model.revision:
            return self.tools
        taken = self.tools[:TOOL_LIMIT] if MANY_TOOLS in self.model.refused else self.tools
        return tuple(replace(tool, schema=portable_schema(tool.schema)) for tool in taken)


class Delta(Value, frozen=True):
    """Progress in a stream. An empty one shows that it is alive."""

    text: str = ""
    reasoning: str = ""
    call_chars: int = 0
    """How many characters of a tool call's arguments arrived. The call is used only when whole."""
    restarts: bool = False
    """The text before this delta was reasoning."""

    @classmethod
    def joined(cls, deltas: Sequence["Delta"]) -> "Delta":
        return cls("".join(d.text for d in deltas), "".join(d.reasoning for d in deltas))


class Block(Value, frozen=True):
    """One part of a reply, with the provider's data that must go back with it."""

    kind: Literal["reasoning", "text", "call"]
    text: str = ""
    call: ToolCall | None = None
    native: str = ""
    """JSON text. It comes back as the part's `native.data`, for as long as it is valid."""


class Reply(Value, frozen=True):
    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    """An id is empty where the server gave none."""
    usage: Usage = Usage()
    finish: str = "stop"
    blocks: tuple[Block, ...] = ()
    """The reply in order, from a protocol where order or native data matter."""
    finish_detail: str = ""

    def in_order(self) -> tuple[Block, ...]:
        calls = (Block("call", call=call) for call in self.calls)
        return self.blocks or (Block("reasoning", self.reasoning), Block("text", self.text), *calls)


class ModelError(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure

    @classmethod
    def rejected(cls, message: str) -> "ModelError":
        """An error that would only come again if the request were retried."""
        return cls(Failure("rejected", message))


class Wire(ABC):
    """One wire protocol. The defaults are what most protocols have in common."""

    path: str
    """The path that follows the model's base URL."""
    parser: "type[EventParser]"
    messages_key = "messages"
    binds_prefix = False
    """Whether a signature holds only while all that preceded it is unchanged."""

    def url(self, model: Model) -> str:
        return model.base_url + (self.path.removeprefix("/v1") if model.is_versioned else self.path)

    def headers(self, api_key: str) -> dict[str, str]:
        bearer = {"authorization": f"Bearer {api_key}"} if api_key else {}
        return {"content-type": "application/json", **bearer}

    @abstractmethod
    def fields(self, parameters: Parameters) -> dict[str, Json]:
        """Every top-level field of the body but the message list."""

    def opening(self, parameters: Parameters) -> list[Json]:
        """The items of the message list that precede the conversation."""
        return []

    @abstractmethod
    def items(self, message: Message, model: Model) -> list[Json]:
        """One message as items of the list. It depends on no neighbour, so it can be cached.

        Reasoning and native data reach it only if they are this model's own and still valid,
        so an assistant's message may have no part left. It must give at least one item.
        """
