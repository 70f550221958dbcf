"""What a turn's request holds, as a fold of the log."""

from typing import NamedTuple

import msgspec

from events.base import Event
from events.content import (
    Message,
    Source,
    TextPart,
    ToolSpec,
    estimate_tokens,
    part_tokens,
    text_part,
)
from events.mcp import Listing
from events.model import Model
from events.requests import ChunkReceived, LeftOut
from events.settings import Settings, apply_setting
from events.tools import ToolsOffered
from harness.attachments import Attachments
from harness.system import SystemPrompt, describe_tools
from store.views.conversation import Conversation
from store.views.excerpt import View, merge_neighbours, view_of
from store.views.harness import Harness

# A small model reads slowly, and fills in every argument that it is shown.
STARTER_TOOLS = {
    "read_file": ("file_path",),
    "list_files": ("path",),
    "write_file": ("file_path", "content"),
    "edit_file": ("file_path", "old_string", "new_string"),
    "bash_exec": ("command",),
}
_TOOL_FRAMING_BYTES = 70


class Composed(NamedTuple):
    system: tuple[TextPart, ...]
    tools: tuple[ToolSpec, ...]
    messages: list[Message]
    left_out: tuple[LeftOut, ...] = ()

    @property
    def tool_tokens(self) -> int:
        texts = (tool.name + tool.description + tool.schema for tool in self.tools)
        return estimate_tokens(sum(len(text) + _TOOL_FRAMING_BYTES for text in texts))


class Prompt:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self.harness = Harness()
        self.settings = Settings()
        self.listing = Listing()
        self._system = SystemPrompt()
        self._tools: tuple[ToolSpec, ...] = ()
        self._attachments = Attachments()

    def apply(self, event: Event) -> None:
        self.conversation.apply(event)
        if isinstance(event, ChunkReceived):
            return
        self.harness.apply(event)
        self.settings = apply_setting(self.settings, event)
        self.listing.apply(event)
        self._system.apply(event)
        self._attachments.apply(event)
        if isinstance(event, ToolsOffered):
            self._tools = event.tools

    def view(self, model: Model) -> View:
        return view_of(self.conversation, self.settings.context, with_calls=model.tools)

    def fixed_tokens(self, model: Model) -> int:
        """Of all but the conversation."""
        fixed = self._fixed(model)
        return sum(map(part_tokens, fixed.system)) + fixed.tool_tokens

    def compose(self, model: Model) -> Composed:
        view = self.view(model)
        messages = [entry.message for entry in view.entries]
        if view.summary:
            preface = text_part(
                self.harness.text("summary-preface") + "\n\n", Source("harness", "summary-preface")
            )
            summary = TextPart(Source("summary", view.summary.kind), view.summary.content)
            # After a prompt whose work it tells of, or the model would start that work again.
            covers_prompt = bool(view.entries) and view.entries[0].number <= view.summary.through
            messages.insert(int(covers_prompt), Message("user", (preface, summary)))
        elif messages and messages[0].role != "user":
            messages.insert(0, Message("user", (self.harness.part("dropped-prompt"),)))
        messages = self._attachments.sendable(merge_neighbours(messages), model, self.harness)
        return self._fixed(model)._replace(messages=messages, left_out=tuple(view.left_out))

    def _fixed(self, model: Model) -> Composed:
        of_servers = (tool.spec for tool in self.listing.listed.tools)
        tools = (*self._tools, *of_servers) if model.tools else ()
        if model.small:
            tools = tuple(_for_starter(tool) for tool in tools if tool.name in STARTER_TOOLS)
        system = self._system.parts(self.harness, self.settings, model)
        return Composed(system, describe_tools(self.harness, tools, briefly=model.small), [])


def _for_starter(tool: ToolSpec) -> ToolSpec:
    schema = msgspec.json.decode(tool.schema)
    schema["properties"] = {name: schema["properties"][name] for name in STARTER_TOOLS[tool.name]}
    return ToolSpec(tool.name, msgspec.json.encode(schema).decode())
