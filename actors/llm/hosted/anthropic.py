"""Anthropic, and what its models endpoint says of each model."""

from msgspec import Struct
from msgspec.structs import replace

from actors.llm.probes import ModelFacts, ProbedServer
from actors.llm.provider import Provider
from actors.llm.self_hosted.compat import COMPAT
from actors.llm.wire.messages import ADAPTIVE, ALWAYS_ADAPTIVE, BUDGET, NO_REASONING
from events.content import repair
from events.media import GIF, JPEG, PDF, PNG, WEBP
from events.regex import regex
from store.config.keys import AUTH_TOKEN

_DEFAULT_MODEL = "claude-sonnet-5-6"
_USUAL_WINDOW_TOKENS = 200_000
_IMAGES = (PNG, JPEG, GIF, WEBP)
_MEDIA = (*_IMAGES, PDF)
_MEDIA_LIMIT_BYTES = 7_500_000
"""This size becomes Anthropic's limit of 10 MB once it is encoded as base64."""
_DATE = regex(r"-\d{8}$")
_BEFORE_ADAPTIVE = regex(r"claude-(3-7-.*|[a-z]+-4(-[015])?)")


class _Support(Struct, frozen=True):
    supported: bool = False


class _ThinkingTypes(Struct, frozen=True):
    adaptive: _Support = _Support()
    enabled: _Support = _Support()
    disabled: _Support = _Support()


class _Thinking(Struct, frozen=True):
    types: _ThinkingTypes = _ThinkingTypes()


class _Capabilities(Struct):
    image_input: _Support = _Support()
    pdf_input: _Support = _Support()
    thinking: _Thinking = _Thinking()

    @property
    def media(self) -> tuple[str, ...]:
        images = _IMAGES if self.image_input.supported else ()
        return (*images, PDF) if self.pdf_input.supported else images

    @property
    def reasoning(self) -> str:
        types = self.thinking.types
        if types.adaptive.supported:
            return ADAPTIVE if types.disabled.supported else ALWAYS_ADAPTIVE
        return BUDGET if types.enabled.supported else NO_REASONING


class _Listed(Struct):
    id: str
    lifecycle: str | None = None
    max_input_tokens: int | None = None
    max_tokens: int | None = None
    capabilities: _Capabilities | None = None


async def _list(server: ProbedServer) -> list[_Listed] | None:
    """Newest first, in one page of the largest size. None if the server does not say."""
    listed = await server.ask_for_list("/v1/models?limit=1000", _Listed)
    return listed and [model for model in listed if model.lifecycle != "retired"]


async def _list_names(server: ProbedServer) -> list[str]:
    return [repair(model.id) for model in await _list(server) or ()]


async def _describe(server: ProbedServer, name: str) -> ModelFacts:
    """An alias is listed under its dated name."""
    listed = await _list(server) or ()
    found = next((m for m in listed if name in (m.id, _DATE.sub("", m.id))), _Listed(name))
    return await _facts(server, name, found)


async def _choose(server: ProbedServer) -> ModelFacts | None:
    """The newest Sonnet, else the first model that chats."""
    listed = await _list(server)
    if listed is None:
        listed = [_Listed(_DEFAULT_MODEL)]
    usable = [model for model in listed if "embed" not in model.id.lower()]
    chosen = min(usable, key=lambda model: "sonnet" not in model.id, default=None)
    return await _facts(server, repair(chosen.id), chosen) if chosen else None


async def _facts(server: ProbedServer, name: str, listed: _Listed) -> ModelFacts:
    abilities = listed.capabilities
    if not (abilities or listed.max_input_tokens or name.startswith("claude")):
        return await _local_facts(server, name)
    guess = BUDGET if _BEFORE_ADAPTIVE.fullmatch(_DATE.sub("", name)) else ALWAYS_ADAPTIVE
    return ModelFacts(
        name,
        listed.max_input_tokens or _USUAL_WINDOW_TOKENS,
        media=abilities.media if abilities else _MEDIA,
        media_limit_bytes=_MEDIA_LIMIT_BYTES,
        max_output_tokens=listed.max_tokens or 0,
        reasoning=abilities.reasoning if abilities else guess,
        is_window_a_guess=not listed.max_input_tokens,
    )


async def _local_facts(server: ProbedServer, name: str) -> ModelFacts:
    """Other servers that speak Messages describe their models as for Chat Completions."""
    versioned = replace(server, base_url=f"{server.base_url}/v1")
    facts = await COMPAT.describe(versioned, name)
    server.failure = versioned.failure
    return replace(facts, media=tuple(kind for kind in facts.media if kind in _MEDIA))


ANTHROPIC = Provider(
    "messages",
    _describe,
    _choose,
    _list_names,
    default_address=lambda environment: "https://api.anthropic.com",
    address_variable="ANTHROPIC_BASE_URL",
    key_variables=("ANTHROPIC_API_KEY", AUTH_TOKEN),
    pasted_suffixes=("/messages", "/v1"),
    is_hosted=True,
    caches=True,
    cheap="claude-haiku-5-5",
)
