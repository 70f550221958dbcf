"""The prompter's work on disk."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import trio

from actors.base import Abilities, Host
from events.agents import AgentKindsListed
from events.base import Event
from events.content import repair
from events.harness import InstructionsLoaded, SkillsListed, TemplatesLoaded
from events.session import NoticeRaised
from events.settings import Settings
from harness.agents import find_agents
from harness.instructions import InstructionFiles
from harness.loader import BUILTIN, lay_over, load_builtins
from harness.markdown import Reader
from harness.places import places_of
from harness.skills import find_skills
from harness.templates import load_templates
from store.atomic import write_atomically
from store.errors import TroupeError
from store.home import make_private_folder
from store.views.harness import Harness

_NEW_SECTION = b"kind: preamble-section\nbody: |\n  \n"


def read_changes(known: Harness, settings: Settings, host: Host) -> Iterator[Event]:
    """Where the files differ from what the log holds, and a warning for each problem."""
    reader = Reader(
        host.deny_list(settings), host.secrets(settings), host.home.real_places(host.folder)
    )
    places = places_of(host.home, host.folder, host.environment)
    entries, of_entries = lay_over(load_builtins(), host.home.harness)
    files = InstructionFiles(places.root, reader, places.user_home)
    files.add_own(host.home.root / "AGENTS.md")
    for place in reversed((host.folder, *host.folder.parents)):
        if place.is_relative_to(places.root):
            files.add_folder(place)
    instructions, of_instructions = tuple(files.found), files.problems
    skills, commands, of_skills = find_skills(places.skills, reader)
    by_name, of_templates = load_templates(places.commands, reader)
    templates = (*by_name.values(), *(each for each in commands if each.name not in by_name))
    agents, of_agents = find_agents(places.agents, reader)
    changes = known.changes_to(entries)
    if changes.entries or changes.removed:
        yield changes
    if instructions != known.instructions:
        yield InstructionsLoaded(instructions)
    if skills != tuple(known.skills.values()):
        yield SkillsListed(skills)
    if templates != tuple(known.templates.values()):
        yield TemplatesLoaded(templates)
    if agents != known.listed_agents:
        yield AgentKindsListed(agents)
    of_settings = [
        f"`disabled-sections` names `{name}`, which is not a section. See /harness list."
        for name in settings.disabled_sections
        if name not in entries or entries[name].kind == "standalone"
    ]
    for problem in (
        *of_entries,
        *of_instructions,
        *of_skills,
        *of_templates,
        *of_agents,
        *of_settings,
    ):
        yield NoticeRaised(repair(problem), "warning")


async def edit_entry(name: str, known: Harness, host: Host, window: Abilities) -> str:
    """Opens the user's copy, and says what came of it. Raises `TroupeError` or `OSError`."""
    entry = known.entries.get(name)
    if not (entry or re.fullmatch(r"\w[\w-]*", name)):
        raise TroupeError("A new section's name takes only letters, digits, - and _.")
    path = Path(entry.path) if entry and entry.path else host.home.harness / f"{name}.yaml"
    seed = await trio.to_thread.run_sync(_seed, path)
    if window.editor is None:
        return f"There is no terminal for an editor. Edit {path}, then run /harness reload."
    try:
        await window.editor(path)
    finally:
        # An untouched copy would only keep later versions of the built-in from the user.
        if is_untouched := path.is_file() and path.read_bytes() == seed:
            path.unlink()
    return "Nothing changed." if is_untouched else f"Edited {path}."


def _seed(path: Path) -> bytes | None:
    """Creates the file if it is missing, and then gives the bytes that it wrote."""
    if os.path.lexists(path):
        return None
    builtin = BUILTIN / path.name
    seed = builtin.read_bytes() if builtin.is_file() else _NEW_SECTION
    make_private_folder(path.parent)
    write_atomically(path, seed, mode=0o600)
    return seed
