"""What a server offers, in troupe's own types."""

import re
from typing import NamedTuple

from events.content import ToolSpec
from events.mcp import PROMPT_PREFIX
from harness.templates import first_word
from store.errors import TroupeError


def command_of(server: str, prompt: str) -> str:
    """The name of the slash command that runs a prompt, which is always in lower case."""
    return re.sub(r"[^\w-]", "_", f"{PROMPT_PREFIX}{server}__{prompt}".lower())


class Argument(NamedTuple):
    name: str
    is_required: bool


class ServerPrompt(NamedTuple):
    name: str
    description: str
    arguments: tuple[Argument, ...]

    def usage(self, server: str) -> str:
        words = (each.name if each.is_required else f"[{each.name}]" for each in self.arguments)
        return " ".join((f"/{command_of(server, self.name)}", *words))

    def values(self, server: str, typed: str) -> dict[str, str]:
        """`name=value` sets that argument. Other words go in order, and the last takes the rest."""
        unset = [each.name for each in self.arguments]
        values: dict[str, str] = {}
        while unset and (typed := typed.strip()):
            name, is_named, rest = typed.partition("=")
            if is_named and name in unset:
                typed = rest
            else:
                name = unset[0]
            unset.remove(name)
            word, rest = first_word(typed)
            values[name], typed = (typed, "") if rest and not unset else (word, rest)
        if typed.strip() or any(each.is_required and each.name in unset for each in self.arguments):
            raise TroupeError(f"Usage: {self.usage(server)}")
        return values


class Offers(NamedTuple):
    tools: tuple[ToolSpec, ...] = ()
    prompts: tuple[ServerPrompt, ...] = ()
    resources: tuple[str, ...] = ()
    """Their URIs, and then the templates of further ones."""
    instructions: str = ""
    problems: tuple[str, ...] = ()
    """What had to be left out, and why."""


class Resource(NamedTuple):
    """A text, or else the bytes of a media type."""

    text: str = ""
    data: bytes = b""
    media_type: str = ""
