"""What holds for a vendor's models by any route, told from the name that a gateway passes on."""

import re

from events.regex import regex

_CLAUDE = regex(r"claude|\banthropic[/.]", re.IGNORECASE)
_OPENAI = regex(r"(^|[/.:])(gpt-\d|chatgpt-|o\d($|-))", re.IGNORECASE)


def is_claude(name: str) -> bool:
    return bool(_CLAUDE.search(name))


def is_openai(name: str) -> bool:
    """Only its hosted models: gpt-oss runs anywhere."""
    return bool(_OPENAI.search(name))
