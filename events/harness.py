"""The text that shapes the model, as it was read from disk."""

from typing import Literal

from events.base import Event, SessionEvent, Value


class HarnessEntry(Value, frozen=True):
    name: str
    kind: Literal["preamble-section", "standalone"]
    body: str
    summary: str
    order: float = 0
    path: str = ""
    """Empty for a built-in."""
    replaces: str = ""
    """The kind of the built-in whose place it takes, if any."""


class HarnessLoaded(SessionEvent, frozen=True):
    """Only what differs from the harness that the log holds already."""

    entries: tuple[HarnessEntry, ...] = ()
    removed: tuple[str, ...] = ()


class Instructions(Value, frozen=True):
    """One AGENTS.md or CLAUDE.md."""

    path: str
    """From the repository's root. The user's own have their whole path."""
    text: str


class InstructionsLoaded(Event, frozen=True):
    """From the repository's root down to the working folder."""

    files: tuple[Instructions, ...] = ()


class SituationSeen(SessionEvent, frozen=True):
    """Where and when the work takes place. It is looked at before each line."""

    date: str
    system: str
    shell: str
    branch: str = ""
    """Empty outside a repository."""
    mode: str = ""
    """The permission mode. As it is logged, a what-if in another mode keeps the same prompt."""
    virtualenv: str = ""
    """The name of a Python environment in the folder that the user has not activated."""


class Skill(Value, frozen=True):
    name: str
    description: str
    path: str
    within: str = ""
    """For a repository's skill, the root that no link may lead out of."""


class SkillsListed(Event, frozen=True):
    skills: tuple[Skill, ...] = ()


class Template(Value, frozen=True):
    name: str
    description: str
    body: str


class TemplatesLoaded(Event, frozen=True):
    templates: tuple[Template, ...] = ()
