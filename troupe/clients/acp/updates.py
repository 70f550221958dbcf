"""What troupe tells an editor about a session."""

from typing import Literal

from msgspec import Struct

CallStatus = Literal["pending", "in_progress", "completed", "failed"]


class _Wire(Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class Text(_Wire, frozen=True, tag="text"):
    text: str


class CallText(_Wire, frozen=True, tag="content"):
    content: Text


class Diff(_Wire, frozen=True, tag="diff"):
    path: str
    old_text: str | None
    new_text: str


class Location(_Wire, frozen=True):
    path: str
    line: int | None = None


class Update(_Wire, frozen=True, tag_field="sessionUpdate"):
    pass


class Chunk(Update, frozen=True):
    content: Text


class UserChunk(Chunk, frozen=True, tag="user_message_chunk"):
    pass


class MessageChunk(Chunk, frozen=True, tag="agent_message_chunk"):
    pass


class ThoughtChunk(Chunk, frozen=True, tag="agent_thought_chunk"):
    pass


class CallChanged(Update, frozen=True, tag="tool_call_update"):
    tool_call_id: str
    title: str
    kind: str
    status: CallStatus
    content: tuple[CallText | Diff, ...]
    locations: tuple[Location, ...] = ()
    raw_input: object = None


class CallAnnounced(CallChanged, frozen=True, tag="tool_call"):
    pass


class PlanEntry(_Wire, frozen=True):
    content: str
    status: str
    priority: str


class PlanChanged(Update, frozen=True, tag="plan"):
    entries: tuple[PlanEntry, ...]


class Hint(_Wire, frozen=True):
    hint: str


class Command(_Wire, frozen=True):
    name: str
    description: str
    input: Hint | None = None


class CommandsChanged(Update, frozen=True, tag="available_commands_update"):
    available_commands: tuple[Command, ...]


class ModeChanged(Update, frozen=True, tag="current_mode_update"):
    current_mode_id: str


class Cost(_Wire, frozen=True):
    amount: float
    currency: str


class UsageChanged(Update, frozen=True, tag="usage_update"):
    used: int
    size: int
    cost: Cost | None = None
