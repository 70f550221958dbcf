"""What holds for a vendor's models by any route, told from the name that a gateway passes on."""

import re

from events.regex import regex

_CLAUDE = regex(r"claude|\banthropic[/.]", re.IGNORECASE)
_OPENAI = regex(r"(^|[/.:])(gpt-\d|chatgpt-|o\d($|-))", re.IGNORECASE)
_OPENS_IN_REASONING = regex(r"deepseek.?r1|\bqwq|[-_:]think(ing)?\b", re.IGNORECASE)


def is_claude(name: str) -> bool:
    return bool(_CLAUDE.search(name))


def is_openai(name: str) -> bool:
    """Only its hosted models: gpt-oss runs anywhere."""
    return bool(_OPENAI.search(name))


def opens_in_reasoning(name: str) -> bool:
    """Whether its chat template is known to put `<think>` in the prompt."""
    return bool(_OPENS_IN_REASONING.search(name))
