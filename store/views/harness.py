"""The harness as the log recorded it, so that no decision depends on today's files."""

import re
from collections.abc import Collection, Iterable

from events.agents import AgentKind, AgentKindsListed
from events.content import Source, TextPart, text_part
from events.harness import (
    HarnessEntry,
    HarnessLoaded,
    Instructions,
    InstructionsLoaded,
    Skill,
    SkillsListed,
    Template,
    TemplatesLoaded,
)
from events.runtime.routing import Listener, applies

_LOOKING_TOOLS = (
    *("read_file", "list_files", "search_local", "bash_exec", "recall", "instruct", "load_skill"),
    *("web_search", "web_scraper", "memory_search", "memory_list"),
)
BUILT_IN_AGENTS = {"explore": _LOOKING_TOOLS, "general": None, "review": _LOOKING_TOOLS}


class Harness(Listener):
    name = "harness"

    def __init__(self) -> None:
        self.revision = 0
        """It grows with each change, so that text made from the harness can be kept until then."""
        self.entries: dict[str, HarnessEntry] = {}
        self.instructions: tuple[Instructions, ...] = ()
        self.skills: dict[str, Skill] = {}
        self.templates: dict[str, Template] = {}
        self.listed_agents: tuple[AgentKind, ...] = ()

    @property
    def agents(self) -> dict[str, AgentKind]:
        built_in = (
            AgentKind(name, entry.summary, entry.body, tools, only_looks=tools is not None)
            for name, tools in BUILT_IN_AGENTS.items()
            if (entry := self.entries.get(f"agent-{name}"))
        )
        return {kind.name: kind for kind in (*built_in, *self.listed_agents)}

    @applies
    def _load(
        self,
        event: HarnessLoaded
        | InstructionsLoaded
        | SkillsListed
        | TemplatesLoaded
        | AgentKindsListed,
    ) -> None:
        self.revision += 1
        match event:
            case HarnessLoaded():
                self.entries.update((entry.name, entry) for entry in event.entries)
                for name in event.removed:
                    del self.entries[name]
            case InstructionsLoaded():
                self.instructions = event.files
            case SkillsListed():
                self.skills = {skill.name: skill for skill in event.skills}
            case AgentKindsListed():
                self.listed_agents = event.kinds
            case TemplatesLoaded():
                self.templates = {template.name: template for template in event.templates}

    def changes_to(self, entries: dict[str, HarnessEntry]) -> HarnessLoaded:
        return HarnessLoaded(
            tuple(entry for name, entry in entries.items() if self.entries.get(name) != entry),
            tuple(name for name in self.entries if name not in entries),
        )

    def sections(self, without: Collection[str] = ()) -> list[HarnessEntry]:
        sections = (
            entry
            for entry in self.entries.values()
            if entry.kind == "preamble-section" and entry.name not in without
        )
        return sorted(sections, key=lambda entry: (entry.order, entry.name))

    def text(self, name: str, /, **values: object) -> str:
        """An entry's body with its `{placeholders}` filled. Other braces stay as they are."""
        body = self.entries[name].body if name in self.entries else ""
        return re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), body)

    def part(self, name: str, /, **values: object) -> TextPart:
        return text_part(self.text(name, **values), Source("harness", name))


def in_full(section: HarnessEntry) -> str:
    return f"# {section.name}\n{section.body}"


def not_among(kind: str, name: str, names: Iterable[str]) -> str:
    known = ", ".join(names)
    return f"There is no {kind} `{name}`. " + (f"Choose from: {known}." if known else "None exist.")
