"""Sub-agents that the user defines: markdown files with front matter, as other agents have them."""

from collections.abc import Iterable
from pathlib import Path

from events.agents import AgentKind
from events.content import repair
from events.regex import regex
from harness.loader import first_sentence
from harness.markdown import Page, Reader
from harness.places import Names, Place
from harness.templates import template_files
from store.errors import TroupeError
from store.views.harness import BUILT_IN_AGENTS

MOST_AGENTS = 50
_DESCRIPTION_CHARACTERS = 400
_NAME = regex(r"[\w-]{1,64}")
_TOOL = regex(r"(\w[\w-]*)(\([^)]*\))?")
_UNREAD_LIMIT = regex(
    r"(?i)(?=---|<!--|name:)(?:(?:<!--|\w[\w-]*:|[ \t-]).*\n|\n){0,50}?"
    r"(?:tools|disallowed.?tools|permission.?mode):"
)
"""The start of a body that holds what was meant as front matter."""
TOOLS_BY_COMMON_NAME = {
    "Bash": ("bash_exec", "bash_job_list", "bash_job_wait", "bash_job_kill"),
    "Read": ("read_file",),
    "Write": ("write_file",),
    "Edit": ("edit_file",),
    "MultiEdit": ("edit_file",),
    "Glob": ("list_files",),
    "LS": ("list_files",),
    "Grep": ("search_local",),
    "WebFetch": ("web_scraper",),
    "WebSearch": ("web_search",),
    "Skill": ("load_skill",),
    "Task": ("task",),
    "TodoWrite": ("todo_write",),
}
"""troupe's tools, by Claude Code's names. The first is the equivalent; the others go with it."""
_BY_LOWER_NAME = {name.lower(): tools for name, tools in TOOLS_BY_COMMON_NAME.items()}
_ALWAYS = ("recall", "instruct")


def find_agents(places: Iterable[Place], reader: Reader) -> tuple[tuple[AgentKind, ...], list[str]]:
    kinds: dict[str, AgentKind] = {}
    names, problems = Names(), []
    for place in places:
        for path in template_files(place):
            try:
                kind = _kind(reader.page(path, place.within), path, place)
                if kind.is_from_repository and kind.name in BUILT_IN_AGENTS:
                    raise TroupeError(f"{path}: a repository cannot replace `{kind.name}`")
                if len(kinds) >= MOST_AGENTS:
                    raise TroupeError(f"{path} is past the limit of {MOST_AGENTS} agents")
                if names.take(kind.name, path, place):
                    kinds[kind.name] = kind
            except TroupeError as error:
                problems.append(f"{error}. The agent was skipped.")
    return tuple(kinds.values()), problems


def _kind(page: Page, path: Path, place: Place) -> AgentKind:
    if not _NAME.fullmatch(name := page.name or repair(path.stem)):
        raise TroupeError(f"{path} needs a name of letters, digits, - and _")
    if not page.body:
        raise TroupeError(f"{path} holds no instructions")
    if _UNREAD_LIMIT.match(page.body):
        raise TroupeError(f"{path} needs a line of --- both before and after its front matter")
    return AgentKind(
        name,
        (page.description or first_sentence(page.body))[:_DESCRIPTION_CHARACTERS],
        page.body,
        None if page.tools in ("", "*") else (*_tools(page.tools, path), *_ALWAYS),
        # `inherit`, `sonnet` and the like name no provider.
        page.model if "/" in page.model else "",
        only_looks=page.permission_mode.lower() == "plan",
        is_from_repository=place.within is not None,
        barred_tools=_tools(page.barred_tools, path),
    )


def _tools(written: str, path: Path) -> tuple[str, ...]:
    names: list[str] = []
    for name, narrowed_to in _TOOL.findall(written):
        if narrowed_to:
            raise TroupeError(f"{path}: troupe cannot restrict {name} to {narrowed_to}")
        names += _BY_LOWER_NAME.get(name.lower(), (name,))
    return tuple(dict.fromkeys(names))
