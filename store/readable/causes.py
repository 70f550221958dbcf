"""The events that can make a request differ from the one before it, and what to call each."""

from collections.abc import Callable
from typing import Any

from events.base import Event
from events.harness import HarnessLoaded, InstructionsLoaded, SkillsListed
from events.history import ChatCleared, MessageDropped, SummaryAdopted, SummaryUndone
from events.mcp import ServerToolsListed
from events.memory import MemoryIndexed
from events.model import ModelSelected, OptionRefused
from events.rewind import ChatRewindUndone, ChatRewound
from events.settings import SettingChanged, SettingsLoaded
from events.tools import ToolsOffered

Cause = tuple[list[str], str]
"""The areas of a request that an event can change, and the event in words."""

_SETTING_AREAS = {
    "thinking": ["parameters"],
    "disabled-sections": ["harness"],
    "efficiency": ["harness"],
    "effort": ["harness"],
    "context": ["messages"],
}


def _harness_changed(event: HarnessLoaded) -> Cause:
    names = [*(entry.name for entry in event.entries), *event.removed]
    tools = ["tools"] if any(name.startswith("tool-") for name in names) else []
    return ["harness", *tools], f"the harness changed: {', '.join(names)}"


def _setting_changed(event: SettingChanged) -> Cause:
    return _SETTING_AREAS.get(event.name, []), f"the setting {event.name} became {event.value}"


CAUSES: dict[type[Event], Callable[[Any], Cause]] = {
    HarnessLoaded: _harness_changed,
    SettingChanged: _setting_changed,
    SettingsLoaded: lambda _: (["parameters", "harness"], "the settings were loaded again"),
    ModelSelected: lambda e: (["parameters", "tools"], f"{e.model.label} was selected again"),
    OptionRefused: lambda e: (
        ["parameters", "tools", "messages"],
        f"the server refused {e.option}",
    ),
    InstructionsLoaded: lambda _: (["project"], "the project's instructions changed"),
    SkillsListed: lambda _: (["project", "tools"], "the list of skills changed"),
    MemoryIndexed: lambda _: (["memory"], "the memory index changed"),
    ToolsOffered: lambda _: (["tools"], "the tool list changed"),
    ServerToolsListed: lambda _: (["tools"], "the tool list changed"),
    SummaryAdopted: lambda e: (["messages"], f"a {e.kind} replaced older messages"),
    SummaryUndone: lambda _: (["messages"], "a summary was undone"),
    MessageDropped: lambda e: (["messages"], f"/drop took from message {e.message}"),
    ChatCleared: lambda _: (["messages"], "/clear"),
    ChatRewound: lambda e: (["messages"], f"a rewind to before turn {e.turn}"),
    ChatRewindUndone: lambda _: (["messages"], "a rewind was undone"),
}
