"""Assembling the system prompt and the tools' descriptions."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from events.agents import TASK_TOOL, AgentKind
from events.content import Source, TextPart, ToolSpec, text_part
from events.harness import HarnessEntry, HarnessLoaded
from events.history import SummaryAdopted
from events.mcp import ServerInstructions
from events.memory import MemoryIndexed
from events.model import Model, ModelSelected
from events.requests import ModelAsked, ReplyCompleted
from events.rewind import SessionBranched
from events.runtime.routing import Listener, applies
from events.settings import SettingChanged
from harness.situation import Facts, listed
from store.views.harness import Harness, in_full
from store.views.model import ModelStatus
from store.views.session import SessionStatus

_SMALL_INDEX_ENTRIES = 3


class SystemPrompt(Listener):
    """Knows when one agent's system prompt must carry every section in full."""

    name = "system_prompt"

    def __init__(self, status: ModelStatus) -> None:
        self.is_due_in_full = True
        """True until a request with every section in full has been answered."""
        self._status = status
        self._ask = ""

    @applies
    def _note_answer(self, event: ModelAsked | ReplyCompleted) -> None:
        if isinstance(event, ReplyCompleted):
            self.is_due_in_full &= event.ask != self._ask
        elif event.purpose == "turn":
            self._ask = event.ask

    @applies
    def _note_change(
        self,
        event: HarnessLoaded | SummaryAdopted | SessionBranched | SettingChanged | ModelSelected,
    ) -> None:
        match event:
            case SettingChanged():
                self.is_due_in_full |= event.name == "disabled-sections"
            case ModelSelected():
                self.is_due_in_full |= event.model.label != self._status.label_before
            case _:
                self.is_due_in_full = True

    def parts(
        self,
        harness: Harness,
        session: SessionStatus,
        model: Model,
        facts: Facts,
        kind: AgentKind | None,
        of_servers: Iterable[ServerInstructions],
    ) -> tuple[TextPart, ...]:
        settings, folder = session.settings, session.opened.folder
        stays_full = (
            model.caches if settings.efficiency == "auto" else settings.efficiency == "full"
        )
        # A model without tools could not call `instruct`.
        is_full = not model.small and (stays_full or self.is_due_in_full or not model.tools)
        # A small model would copy the folder's path into its arguments.
        parts = [harness.part("identity-starter" if model.small else "identity", folder=folder)]
        parts += (_section(each, is_full) for each in harness.sections(settings.disabled_sections))
        if not model.small:
            if not is_full:
                parts.append(_paragraph(harness, "summaries-note"))
            parts.append(_paragraph(harness, f"effort-{settings.effort}"))
            if model.tools:
                if settings.context == "trim" and not kind and "trim-note" in harness.entries:
                    parts.append(_paragraph(harness, "trim-note"))
                parts += _skills(harness)
                parts += _of_servers(harness, of_servers)
        parts += _instructions(harness)
        if kind:
            parts.append(_paragraph(harness, "sub-agent"))
            parts.append(text_part(f"\n\n{kind.instructions}", Source("agent", kind.name)))
        if facts and not model.small:
            parts.append(_paragraph(harness, "situation", facts=listed(facts)))
        return (*parts, *memory_index(harness, session.memory_index, small=model.small))


def _section(section: HarnessEntry, is_full: bool) -> TextPart:
    text = f"\n\n{in_full(section)}" if is_full else f"\n- {section.name}: {section.summary}"
    return text_part(text, Source("harness", section.name))


def _paragraph(harness: Harness, name: str, /, **values: object) -> TextPart:
    return text_part(f"\n\n{harness.text(name, **values)}", Source("harness", name))


def _skills(harness: Harness) -> Iterator[TextPart]:
    if harness.skills:
        yield _paragraph(harness, "skills-preamble")
    for skill in harness.skills.values():
        yield text_part(f"\n- {skill.name}: {skill.description}", Source("skill", skill.name))


def _of_servers(harness: Harness, instructions: Iterable[ServerInstructions]) -> Iterator[TextPart]:
    for each in instructions:
        yield _paragraph(harness, "mcp-instructions", server=each.server)
        yield text_part(f"\n{each.text}", Source("MCP server", each.server))


def _instructions(harness: Harness) -> Iterator[TextPart]:
    """Never summarised: they are the user's rules, and no tool could give them back."""
    for file in harness.instructions:
        yield _paragraph(harness, "instructions-preface", path=file.path)
        yield text_part(f"\n{file.text}", Source("project instructions", file.path))


def memory_index(harness: Harness, index: MemoryIndexed, *, small: bool) -> tuple[TextPart, ...]:
    """It ends the system prompt, so that what precedes it is the same in every session."""
    listed = index.entries[:_SMALL_INDEX_ENTRIES] if small else index.entries
    if not listed:
        return ()
    parts = [_paragraph(harness, "memory-index")]
    for entry in listed:
        parts.append(text_part(f"\n- {entry.key}: {entry.preview}", Source("memory", entry.key)))
    if count := index.omitted + len(index.entries) - len(listed):
        more = harness.text("memory-index-more", count=count)
        parts.append(text_part(f"\n{more}", Source("harness", "memory-index-more")))
    return tuple(parts)


def describe_tools(
    harness: Harness, tools: Iterable[ToolSpec], *, briefly: bool
) -> tuple[ToolSpec, ...]:
    described = []
    for tool in tools:
        if tool.name == "load_skill" and not harness.skills:
            continue
        if entry := harness.entries.get(f"tool-{tool.name}"):
            tool = replace(tool, description=entry.summary if briefly else entry.body)
        if tool.name == TASK_TOOL:
            kinds = "".join(f"\n- {k.name}: {k.description}" for k in harness.agents.values())
            tool = replace(tool, description=tool.description + kinds)
        described.append(tool)
    return tuple(described)
