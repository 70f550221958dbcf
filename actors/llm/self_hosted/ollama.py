"""Ollama, which tells a model's abilities, and lets each request set the window."""

import re

from msgspec import Struct

from actors.llm.addresses import ollama_address
from actors.llm.probes import ModelFacts, ProbedServer, media_for
from actors.llm.provider import Provider
from events.content import repair
from events.media import JPEG, PNG, WAV, WEBP

OLLAMA_WINDOW_TOKENS = 65_536
"""What Ollama advises for agents, and no more, since it reserves memory for all of it."""
_OWN_WINDOWS_TOKENS = (0, 2048, 4096, 8192, 32_768)
"""Ollama loads a model with one of these unasked. Any other was chosen, as on the server alone."""
_MEDIA = {"vision": (PNG, JPEG, WEBP), "audio": (WAV,)}
_ARCHITECTURES_WITH_LEVELS = ("gptoss", "gpt-oss")
_CANDIDATE_LIMIT = 20


class _Tag(Struct):
    name: str
    context_length: int = 0
    remote_host: str = ""


class _Tags(Struct):
    models: list[_Tag]


class _Shown(Struct):
    capabilities: tuple[str, ...] = ("completion", "tools")
    """An older Ollama lists none, and refuses tools when they are sent."""
    parameters: str = ""
    model_info: dict[str, object] | None = None

    @property
    def trained_tokens(self) -> int:
        facts = self.model_info or {}
        size = facts.get(f"{facts.get('general.architecture')}.context_length")
        return size if isinstance(size, int) and size > 0 else 0

    @property
    def reasoning(self) -> str:
        if "thinking" not in self.capabilities:
            return "none"
        architecture = (self.model_info or {}).get("general.architecture")
        return "levels" if architecture in _ARCHITECTURES_WITH_LEVELS else "switch"

    @property
    def configured_tokens(self) -> int:
        setting = re.search(r"^num_ctx\s+(\d{1,9})\b", self.parameters, re.MULTILINE)
        return int(setting[1]) if setting else 0


async def _describe(server: ProbedServer, name: str) -> ModelFacts:
    return await _facts(server, name, await _show(server, name))


async def _choose(server: ProbedServer) -> ModelFacts | None:
    """The first model that calls tools, else the first that chats; never a cloud model."""
    names = [repair(tag.name) for tag in await _tags(server, "tags") if not tag.remote_host]
    chosen = None
    for name in names[:_CANDIDATE_LIMIT]:
        shown = await _show(server, name)
        if "tools" in shown.capabilities:
            chosen = name, shown
            break
        if "completion" in shown.capabilities:
            chosen = chosen or (name, shown)
    return await _facts(server, *chosen) if chosen else None


async def _list_names(server: ProbedServer) -> list[str]:
    return [repair(tag.name) for tag in await _tags(server, "tags")]


async def _tags(server: ProbedServer, page: str) -> list[_Tag]:
    listing = await server.ask(f"{server.base_url}/api/{page}", _Tags)
    return listing.models if listing else []


async def _show(server: ProbedServer, name: str) -> _Shown:
    return await server.ask(f"{server.base_url}/api/show", _Shown, {"model": name}) or _Shown()


async def _facts(server: ProbedServer, name: str, shown: _Shown) -> ModelFacts:
    """The window is never a guess, since each request sets it."""
    running = await _tags(server, "ps")
    loaded = [tag.context_length for tag in running if tag.name in (name, f"{name}:latest")]
    variable = re.fullmatch(r"\W*(\d{1,9})\W*", server.environment.get("OLLAMA_CONTEXT_LENGTH", ""))
    chosen_tokens = shown.configured_tokens or (int(variable[1]) if variable else 0)
    loaded_tokens = next((each for each in loaded if each not in _OWN_WINDOWS_TOKENS), 0)
    wanted_tokens = chosen_tokens or max(loaded_tokens, 0) or OLLAMA_WINDOW_TOKENS
    window_tokens = min(wanted_tokens, shown.trained_tokens or wanted_tokens)
    media = media_for(_MEDIA, shown.capabilities)
    tools = "tools" in shown.capabilities
    return ModelFacts(name, window_tokens, tools, media, reasoning=shown.reasoning)


OLLAMA = Provider(
    "ollama",
    _describe,
    _choose,
    _list_names,
    default_address=lambda environment: ollama_address(environment.get("OLLAMA_HOST", "")),
    pasted_suffixes=("/api/chat", "/api", "/v1"),
)
