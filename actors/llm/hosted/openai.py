"""OpenAI. Its list of models gives only names, so abilities are told from the name."""

import re

from msgspec import Struct

from actors.llm.probes import UNKNOWN_WINDOW_TOKENS, ModelFacts, ProbedServer
from actors.llm.provider import Provider
from events.content import repair
from events.media import GIF, JPEG, PDF, PNG, WEBP
from events.regex import regex

_PREFERRED = ("gpt-6.2-sol", "gpt-6.1-sol", "gpt-6-sol", "gpt-5.6-sol", "gpt-5.5")
_MEDIA = (PNG, JPEG, GIF, WEBP, PDF)
_TEXT_ONLY = regex(r"gpt-3|gpt-4(-\d|$)|o[13]-mini")
_NOT_FOR_CHAT = regex(
    "embed|whisper|tts|dall-e|image|audio|realtime|transcribe|moderation|sora|davinci|babbage"
)
_REASONING = (
    (r"gpt-[34]|chatgpt|gpt-.*-chat", "none"),
    (r"gpt-5-pro", "only-high"),
    (r"gpt-.*-pro", "from-medium"),
    (r"o\d|gpt-5(-|$)|gpt-.*-(codex|astra|cyber)|gpt-(6\.\d+|[7-9].*)-sol", "from-low"),
    (r"gpt-\d", "optional"),
)
"""The first match wins. Where it is in doubt that reasoning can be off, it is only lowered."""


class _Listed(Struct):
    id: str = ""


def _facts(name: str) -> ModelFacts:
    return ModelFacts(
        name,
        UNKNOWN_WINDOW_TOKENS,
        media=() if _TEXT_ONLY.match(name) else _MEDIA,
        reasoning=next((style for pattern, style in _REASONING if re.match(pattern, name)), ""),
        is_window_a_guess=True,
    )


async def _describe(server: ProbedServer, name: str) -> ModelFacts:
    return _facts(name)


async def _choose(server: ProbedServer) -> ModelFacts:
    names = await _list_names(server) or _PREFERRED
    return _facts(next((name for name in _PREFERRED if name in names), names[0]))


async def _list_names(server: ProbedServer) -> list[str]:
    path = "/models" if server.is_versioned else "/v1/models"
    names = (repair(model.id) for model in await server.ask_for_list(path, _Listed) or ())
    return [name for name in names if name and not _NOT_FOR_CHAT.search(name)]


OPENAI = Provider(
    "responses",
    _describe,
    _choose,
    _list_names,
    default_address=lambda environment: "https://api.openai.com",
    address_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    pasted_suffixes=("/responses", "/v1"),
    is_hosted=True,
    caches=True,
    cheap="gpt-6-luna",
)
