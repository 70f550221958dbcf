"""Google's Gemini API."""

import re

from msgspec import Struct

from actors.llm.probes import UNKNOWN_WINDOW_TOKENS, ModelFacts, ProbedServer
from actors.llm.provider import Provider
from actors.llm.wire.gemini import model_url, models_url
from events.content import repair
from events.media import JPEG, MP3, MP4, PDF, PNG, WAV, WEBP
from events.regex import regex

_PREFERRED = ("gemini-4-hydrogen", "gemini-flash-latest")
_PAGE_SIZE = 500
_MEDIA = (PNG, JPEG, WEBP, PDF, MP3, WAV, MP4)
_NOT_FOR_CHAT = regex("embed|tts|image|live|audio|transcribe|banana|robotics|computer-use")


class _Listed(Struct, rename="camel"):
    name: str = ""
    input_token_limit: int = 0
    output_token_limit: int = 0
    supported_generation_methods: tuple[str, ...] = ("generateContent",)
    thinking: bool | None = None


class _Listing(Struct):
    models: list[_Listed]


async def _describe(server: ProbedServer, name: str) -> ModelFacts:
    name = _bare(name)
    if server.is_versioned:  # Vertex tells no limits.
        return _facts(name, _Listed())
    return _facts(name, await server.ask(model_url(server.base_url, name), _Listed) or _Listed())


async def _choose(server: ProbedServer) -> ModelFacts:
    models = await _chat_models(server)
    name = next((name for name in (*_PREFERRED, *models) if name in models), _PREFERRED[0])
    return _facts(name, models.get(name, _Listed()))


async def _list_names(server: ProbedServer) -> list[str]:
    return list(await _chat_models(server))


async def _chat_models(server: ProbedServer) -> dict[str, _Listed]:
    if server.is_versioned:
        return {}
    listing = await server.ask(f"{models_url(server.base_url)}?pageSize={_PAGE_SIZE}", _Listing)
    return {
        _bare(model.name): model
        for model in (listing.models if listing else ())
        if "generateContent" in model.supported_generation_methods
        and model.name
        and not _NOT_FOR_CHAT.search(model.name)
    }


def _bare(name: str) -> str:
    return repair(name).removeprefix("models/")


def _facts(name: str, listed: _Listed) -> ModelFacts:
    is_guess = listed.input_token_limit <= 0
    return ModelFacts(
        name,
        UNKNOWN_WINDOW_TOKENS if is_guess else listed.input_token_limit,
        media=_MEDIA,
        max_output_tokens=listed.output_token_limit,
        reasoning=_reasoning(name, listed),
        is_window_a_guess=is_guess,
    )


def _reasoning(name: str, listed: _Listed) -> str:
    """The listing says whether a model reasons, but only its name says how to ask."""
    if listed.thinking is False or re.match(r"gemini-(1|2\.0)[.-]", name):
        return "none"
    if name.startswith("gemini-2.5"):
        return "budget"
    return "level" if listed.thinking or name.startswith("gemini-") else "none"


GEMINI = Provider(
    "gemini",
    _describe,
    _choose,
    _list_names,
    default_address=lambda environment: "https://generativelanguage.googleapis.com",
    address_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    pasted_suffixes=("/models", "/v1beta", "/v1"),
    is_hosted=True,
    cheap="gemini-3.5-flash-lite",
)
