"""What the presets' servers say of their models. The table is `store.config.presets`."""

import math
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from actors.llm.configured import BY_PROTOCOL, provider_of
from actors.llm.probes import (
    UNKNOWN_MEDIA,
    UNKNOWN_WINDOW_TOKENS,
    ModelFacts,
    ProbedServer,
    media_for,
)
from actors.llm.provider import Provider
from actors.llm.wire.options import LONG_IDS, MANY_TOOLS
from events.content import repair
from events.media import GIF, JPEG, MP3, PDF, PNG, WAV, WEBP
from events.model import Prices
from store.config.presets import PRESETS

_OPENROUTER_MEDIA = {"image": (PNG, JPEG, GIF, WEBP), "file": (PDF,), "audio": (MP3, WAV)}
_GROQ_REASONING = {"gpt-oss": "levels", "qwen3": "switch"}
_NOT_FOR_CHAT = ("embed", "guard", "orpheus", "tts", "whisper")


class _Architecture(Struct, frozen=True):
    input_modalities: tuple[str, ...] | None = None


class _Reasoning(Struct, frozen=True):
    mandatory: bool | None = None
    supported_efforts: tuple[str, ...] | None = None

    @property
    def efforts(self) -> tuple[str, ...]:
        levels = self.supported_efforts or ("low", "medium", "high")
        return tuple(each for each in levels if each != "none") + ("none",) * (not self.mandatory)


class _Listed(Struct):
    id: str
    context_length: int | None = None
    context_window: int | None = None
    max_context_length: int | None = None
    architecture: _Architecture | None = None
    supported_parameters: tuple[str, ...] | None = None
    reasoning: _Reasoning | bool | None = None
    pricing: dict[str, object] | None = None


class _Catalogue(Struct, frozen=True):
    preferred: str
    add_abilities: Callable[[ModelFacts, _Listed], ModelFacts]

    async def describe(self, server: ProbedServer, name: str) -> ModelFacts:
        by_name = await _list(server)
        # A suffix such as OpenRouter's `:nitro` picks a route to a listed model.
        return self._facts(name, by_name.get(name) or by_name.get(name.partition(":")[0]))

    async def choose(self, server: ProbedServer) -> ModelFacts:
        by_name = await _list(server)
        name = self.preferred if self.preferred in by_name else next(iter(by_name), self.preferred)
        return self._facts(name, by_name.get(name))

    def _facts(self, name: str, listed: _Listed | None) -> ModelFacts:
        listed = listed or _Listed(name)
        told = listed.context_length or listed.context_window or listed.max_context_length
        window_tokens = max(told or 0, 0)
        is_guess = not window_tokens
        facts = ModelFacts(name, window_tokens or UNKNOWN_WINDOW_TOKENS, is_window_a_guess=is_guess)
        return self.add_abilities(facts, listed)


async def _list(server: ProbedServer) -> dict[str, _Listed]:
    return {
        repair(model.id): model
        for model in await server.ask_for_list("/models", _Listed) or ()
        if model.id and not any(word in model.id for word in _NOT_FOR_CHAT)
    }


async def _list_names(server: ProbedServer) -> list[str]:
    return list(await _list(server))


def _openrouter_abilities(facts: ModelFacts, listed: _Listed) -> ModelFacts:
    efforts = listed.reasoning.efforts if isinstance(listed.reasoning, _Reasoning) else ()
    facts = replace(facts, efforts=efforts, prices=_listed_prices(listed.pricing or {}))
    inputs = (listed.architecture or _Architecture()).input_modalities
    media = UNKNOWN_MEDIA if inputs is None else media_for(_OPENROUTER_MEDIA, inputs)
    if (supported := listed.supported_parameters) is None:
        return replace(facts, media=media)
    reasoning = "levels" if "reasoning" in supported else "none"
    return replace(facts, media=media, tools="tools" in supported, reasoning=reasoning)


def _listed_prices(pricing: dict[str, object]) -> Prices | None:
    taken, given, read, written = (
        _per_million(pricing.get(key))
        for key in ("prompt", "completion", "input_cache_read", "input_cache_write")
    )
    return None if taken is None or given is None else Prices(taken, given, read, written)


def _per_million(per_token: object) -> float | None:
    """A router, whose price depends on the model that it picks, is listed at -1."""
    try:
        price = float(str(per_token)) * 1e6
    except ValueError:
        return None
    return round(price, 9) if 0 <= price < math.inf else None


def _deepseek_abilities(facts: ModelFacts, listed: _Listed) -> ModelFacts:
    if "flash" in listed.id:
        return replace(facts, media=(PNG, JPEG, GIF, WEBP), efforts=("low", "high"))
    return replace(facts, efforts=("high",))


def _groq_abilities(facts: ModelFacts, listed: _Listed) -> ModelFacts:
    """Its list tells no abilities. A model without vision is left to refuse an image itself."""
    kinds = (kind for family, kind in _GROQ_REASONING.items() if family in listed.id)
    # Qwen's reasoning was only on or off until the versions with a dot.
    efforts = ("none", "low", "medium", "high") if "qwen3." in listed.id else ()
    facts = replace(facts, reasoning=next(kinds, "none"), efforts=efforts)
    return replace(facts, media=(PNG, JPEG, WEBP), refused=(MANY_TOOLS,))


_ABILITIES = {
    "openrouter": _openrouter_abilities,
    "deepseek": _deepseek_abilities,
    "groq": _groq_abilities,
    "mistral": lambda facts, _: replace(facts, refused=(LONG_IDS,)),
}


def preset(name: str) -> Provider:
    row = PRESETS[name]
    base = BY_PROTOCOL[row.protocol]
    if row.protocol == "chat":
        catalogue = _Catalogue(row.default_model, _ABILITIES.get(name, lambda facts, _: facts))
        base = Provider("chat", catalogue.describe, catalogue.choose, _list_names)
    else:
        describe = base.describe
        base = replace(base, choose=lambda server: describe(server, row.default_model))
    return replace(provider_of(row, base), is_hosted=True)
