"""Any server of Chat Completions, such as llama.cpp, vLLM or LM Studio."""

from msgspec import Struct

from actors.llm.probes import (
    UNKNOWN_MEDIA,
    UNKNOWN_WINDOW_TOKENS,
    ModelFacts,
    ProbedServer,
    media_for,
)
from actors.llm.provider import Provider
from events.content import repair
from events.media import GIF, JPEG, MP3, MP4, PNG, WAV

_LLAMA_MEDIA = {"vision": (PNG, JPEG, GIF), "audio": (WAV, MP3), "video": (MP4,)}


class _Window(Struct):
    """The size of the context window, for which each server has its own field."""

    max_model_len: int | None = None
    context_length: int | None = None
    context_window: int | None = None
    n_ctx: int | None = None

    @property
    def tokens(self) -> int:
        sizes = (self.max_model_len, self.context_length, self.context_window, self.n_ctx)
        return next((size for size in sizes if size and size > 0), 0)


class _Listed(_Window):
    id: str = ""


class _LlamaProps(Struct):
    default_generation_settings: _Window
    modalities: dict[str, object] | None = None

    @property
    def media(self) -> tuple[str, ...]:
        if self.modalities is None:
            return UNKNOWN_MEDIA
        return media_for(_LLAMA_MEDIA, [name for name, has in self.modalities.items() if has])


class _StudioInstance(Struct):
    config: _Window
    id: str = ""


class _StudioModel(Struct):
    key: str = ""
    loaded_instances: tuple[_StudioInstance, ...] = ()


class _StudioListing(Struct):
    models: list[_StudioModel]


async def _describe(server: ProbedServer, name: str) -> ModelFacts:
    listed = await _list(server)
    return await _facts(server, next((m for m in listed if m.id == name), _Listed(id=name)))


async def _choose(server: ProbedServer) -> ModelFacts | None:
    listed = await _list(server)
    first = next((model for model in listed if model.id and "embed" not in model.id.lower()), None)
    return await _facts(server, first) if first else None


async def _list_names(server: ProbedServer) -> list[str]:
    return [repair(model.id) for model in await _list(server) if model.id]


async def _list(server: ProbedServer) -> list[_Listed]:
    return await server.ask_for_list("/models", _Listed) or []


async def _facts(server: ProbedServer, model: _Listed) -> ModelFacts:
    """llama.cpp and LM Studio tell the window only on pages of their own."""
    root = server.base_url.removesuffix("/v1")
    window_tokens, media = model.tokens, UNKNOWN_MEDIA
    if not window_tokens:
        if props := await server.ask(f"{root}/props", _LlamaProps):
            window_tokens, media = props.default_generation_settings.tokens, props.media
        else:
            window_tokens = await _studio_window(server, root, model.id)
    return ModelFacts(
        repair(model.id),
        window_tokens or UNKNOWN_WINDOW_TOKENS,
        media=media,
        is_window_a_guess=not window_tokens,
    )


async def _studio_window(server: ProbedServer, root: str, name: str) -> int:
    studio = await server.ask(f"{root}/api/v1/models", _StudioListing)
    for model in studio.models if studio else ():
        for instance in model.loaded_instances:
            if name in (model.key, instance.id):
                return instance.config.tokens
    return 0


COMPAT = Provider(
    "chat",
    _describe,
    _choose,
    _list_names,
    key_variables=("TROUPE_API_KEY",),
    pasted_suffixes=("/chat/completions",),
)
