"""Prompt templates: markdown files with `$1` and `$@`."""

import re
from pathlib import Path

from events.commands import COMMANDS
from events.harness import Template
from harness.loader import first_sentence
from harness.markdown import Reader
from store.errors import TroupeError

_DESCRIPTION_CHARACTERS = 60
_NAME = re.compile(r"[A-Za-z][\w-]*")
_PLACEHOLDER = re.compile(r"\$(@|[1-9](?!\d))")
# Not a shell's rules, by which the apostrophe of "don't" would open a quotation.
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


def template_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[Mm][Dd]"))


def load_templates(folder: Path, reader: Reader) -> tuple[tuple[Template, ...], list[str]]:
    templates: dict[str, Template] = {}
    problems = []
    for path in template_files(folder):
        name = path.stem.lower()
        try:
            if not _NAME.fullmatch(name) or name in templates:
                raise TroupeError(f"{path} needs a name of its own: a letter, then no space or dot")
            page = reader.page(path)
            if not page.body:
                raise TroupeError(f"{path} holds no prompt")
        except TroupeError as error:
            problems.append(f"{error}. The template was skipped.")
            continue
        description = page.description or first_sentence(page.body)[:_DESCRIPTION_CHARACTERS]
        templates[name] = Template(name, description, page.body)
        if name in COMMANDS and not COMMANDS[name].is_later:
            problems.append(f"/{name} is a built-in command. Rename {path} to run it as one.")
    return tuple(templates.values()), problems


def fill(template: Template, arguments: str) -> str:
    """Whatever no placeholder takes goes at the end, so that nothing typed is lost."""
    words = list(_WORD.finditer(arguments))
    values = {str(place): word[word.lastindex or 0] for place, word in enumerate(words, 1)}
    values["@"] = arguments
    text = _PLACEHOLDER.sub(lambda found: values.get(found[1], ""), template.body)
    used = _PLACEHOLDER.findall(template.body)
    taken = len(words) if "@" in used else max(map(int, used), default=0)
    return f"{text}\n\n{arguments[words[taken].start() :]}" if taken < len(words) else text
