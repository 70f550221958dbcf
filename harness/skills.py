"""Finding skills. Only their names and descriptions go into the system prompt."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from events.content import repair
from events.harness import Skill, Template
from harness.loader import first_sentence
from harness.markdown import Page, Reader
from harness.places import Names, Place
from harness.templates import template_of
from store.errors import TroupeError

MOST_SKILLS = 100
_NAME_CHARACTERS = 64
_DESCRIPTION_CHARACTERS = 1024


class FoundSkills(NamedTuple):
    skills: tuple[Skill, ...]
    commands: tuple[Template, ...]
    """The skills that only the user may start, as slash commands."""
    problems: list[str]


def find_skills(places: Iterable[Place], reader: Reader) -> FoundSkills:
    skills: dict[str, Skill] = {}
    commands: dict[str, Template] = {}
    names, problems = Names(), []
    for place in places:
        folder, within = place.folder, place.within
        paths = sorted(folder.glob("[!.]*/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"))
        if len(paths) > MOST_SKILLS:
            problems.append(f"{folder} has over {MOST_SKILLS} skills. The rest were skipped.")
        for path in paths[:MOST_SKILLS]:
            try:
                page = reader.page(path, within)
                skill = _skill(page, path, within)
                if not names.take(skill.name, path, place):
                    continue
                if page.is_for_user_only:
                    name = "-".join(skill.name.lower().split())
                    body = f"(From the skill in {repair(str(path.parent))}.)\n\n{page.body}"
                    commands.setdefault(name, template_of(name, page._replace(body=body)))
                else:
                    skills[skill.name] = skill
            except TroupeError as error:
                problems.append(f"{error}. The skill was skipped.")
    return FoundSkills(tuple(skills.values()), tuple(commands.values()), problems)


def _skill(page: Page, path: Path, within: Path | None) -> Skill:
    if not page.body:
        raise TroupeError(f"{path} holds no instructions")
    return Skill(
        (page.name or repair(path.parent.name))[:_NAME_CHARACTERS],
        (page.description or first_sentence(page.body))[:_DESCRIPTION_CHARACTERS],
        repair(str(path)),
        repair(str(within or "")),
    )
