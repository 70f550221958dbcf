"""Makes a provider of an endpoint that the settings or the presets describe."""

from msgspec.structs import replace

from actors.llm.hosted.anthropic import ANTHROPIC
from actors.llm.hosted.gemini import GEMINI
from actors.llm.hosted.openai import OPENAI
from actors.llm.probes import ModelFacts, ProbedServer, media_for
from actors.llm.provider import Provider
from actors.llm.self_hosted.compat import COMPAT
from actors.llm.self_hosted.ollama import OLLAMA
from events.media import GIF, JPEG, MP3, MP4, PDF, PNG, WAV, WEBP
from events.model import Prices
from store.config.endpoints import EndpointConfig, ModelConfig

_MEDIA = {"image": (PNG, JPEG, GIF, WEBP), "pdf": (PDF,), "audio": (MP3, WAV), "video": (MP4,)}


async def _describe_for_responses(server: ProbedServer, name: str) -> ModelFacts:
    """Unlike OpenAI, other servers of Responses may tell the window, as for Chat Completions."""
    versioned = replace(server, base_url=server.base_url + ("" if server.is_versioned else "/v1"))
    told, facts = await COMPAT.describe(versioned, name), await OPENAI.describe(server, name)
    server.failure = versioned.failure
    return replace(
        facts, window_tokens=told.window_tokens, is_window_a_guess=told.is_window_a_guess
    )


async def _choose_for_responses(server: ProbedServer) -> ModelFacts | None:
    names = await OPENAI.list_names(server)
    return await _describe_for_responses(server, names[0]) if names else None


BY_PROTOCOL = {
    "chat": COMPAT,
    "responses": replace(OPENAI, describe=_describe_for_responses, choose=_choose_for_responses),
    "messages": ANTHROPIC,
    "gemini": GEMINI,
    "ollama": OLLAMA,
}


def named_provider(endpoint: EndpointConfig) -> Provider:
    base = BY_PROTOCOL[endpoint.protocol]
    if default := next(filter(None, [endpoint.default_model, *endpoint.named_models]), ""):
        describe = base.describe
        base = replace(base, choose=lambda server: describe(server, default))
    return replace(provider_of(endpoint, base), endpoint=endpoint)


def provider_of(endpoint: EndpointConfig, base: Provider) -> Provider:
    """`base` asks the server about its models. What `endpoint` says of one wins."""

    async def describe(server: ProbedServer, name: str) -> ModelFacts:
        return _as_configured(await base.describe(server, name), endpoint, server)

    async def choose(server: ProbedServer) -> ModelFacts | None:
        facts = await base.choose(server)
        return facts and _as_configured(facts, endpoint, server)

    async def list_names(server: ProbedServer) -> list[str]:
        return list(dict.fromkeys([*endpoint.named_models, *await base.list_names(server)]))

    return Provider(
        endpoint.protocol,
        describe,
        choose,
        list_names,
        default_address=lambda environment: endpoint.base_url,
        key_variables=(endpoint.key_env,) if endpoint.key_env else (),
        pasted_suffixes=BY_PROTOCOL[endpoint.protocol].pasted_suffixes,
        cheap=endpoint.cheap_model,
    )


def _as_configured(facts: ModelFacts, endpoint: EndpointConfig, server: ProbedServer) -> ModelFacts:
    about = endpoint.about(facts.name)
    if about.window:
        facts = replace(facts, window_tokens=about.window, is_window_a_guess=False)
        server.failure = None  # The window is no guess, even if the server did not answer.
    usual_reasoning = "effort" if endpoint.protocol == "chat" else ""
    return replace(
        facts,
        max_output_tokens=about.max_output or facts.max_output_tokens,
        tools=facts.tools if about.tools is None else about.tools,
        small=bool(about.small),
        media=facts.media if about.media is None else media_for(_MEDIA, about.media),
        reasoning=about.reasoning or facts.reasoning or usual_reasoning,
        efforts=facts.efforts if about.efforts is None else about.efforts,
        prices=_prices(about) or facts.prices,
    )


def _prices(about: ModelConfig) -> Prices | None:
    if not (prices := about.prices):
        return None
    return Prices(prices.input, prices.output, prices.cache_read, prices.cache_write)
