"""Prompt templates: markdown files with `$1` and `$@`."""

from collections.abc import Iterable
from pathlib import Path

from events.commands import COMMANDS
from events.harness import Template
from events.regex import regex
from harness.loader import first_sentence
from harness.markdown import Page, Reader
from harness.places import Names, Place
from store.errors import TroupeError

_DESCRIPTION_CHARACTERS = 60
_NAME = regex(r"[A-Za-z][\w-]*")
_PLACEHOLDER = regex(r"\$(@|[1-9](?!\d))")
_ARGUMENTS = regex(r"\$ARGUMENTS(?:\[([0-8])\]|\b)")
# Not a shell's rules, by which the apostrophe of "don't" would open a quotation.
_WORD = regex(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


def template_files(place: Place) -> list[Path]:
    """Other agents let subfolders sort commands, without changing their names."""
    return sorted(place.folder.glob("**/" * place.is_shared + "[!.]*.[Mm][Dd]"))


def load_templates(
    places: Iterable[Place], reader: Reader
) -> tuple[dict[str, Template], list[str]]:
    templates: dict[str, Template] = {}
    names, problems = Names(), []
    found = [(path, place) for place in places for path in template_files(place)]
    for path, place in found:
        name = path.stem.lower()
        try:
            if not _NAME.fullmatch(name):
                raise TroupeError(f"{path} needs another name: a letter, then no space or dot")
            page = reader.page(path, place.within)
            if not page.body:
                raise TroupeError(f"{path} holds no prompt")
            if not names.take(name, path, place):
                continue
        except TroupeError as error:
            problems.append(f"{error}. The template was skipped.")
            continue
        templates[name] = template_of(name, page)
        if name in COMMANDS and not COMMANDS[name].is_later:
            problems.append(f"/{name} is a built-in command. Rename {path} to run it as one.")
    return templates, problems


def template_of(name: str, page: Page) -> Template:
    description = page.description or first_sentence(page.body)[:_DESCRIPTION_CHARACTERS]
    body = _ARGUMENTS.sub(lambda found: f"${int(found[1]) + 1}" if found[1] else "$@", page.body)
    return Template(name, description, body)


def first_word(arguments: str) -> tuple[str, str]:
    """The word that they start with, without its quotes, and the rest."""
    word = _WORD.match(arguments)
    return (word[word.lastindex or 0], arguments[word.end() :]) if word else ("", arguments)


def fill(template: Template, arguments: str) -> str:
    """Whatever no placeholder takes goes at the end, so that nothing typed is lost."""
    words = list(_WORD.finditer(arguments))
    values = {str(place): word[word.lastindex or 0] for place, word in enumerate(words, 1)}
    values["@"] = arguments
    text = _PLACEHOLDER.sub(lambda found: values.get(found[1], ""), template.body)
    used = _PLACEHOLDER.findall(template.body)
    taken = len(words) if "@" in used else max(map(int, used), default=0)
    return f"{text}\n\n{arguments[words[taken].start() :]}" if taken < len(words) else text
