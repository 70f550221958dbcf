"""The providers that are reached over HTTP. Hosted ones are in the order of discovery."""

from actors.llm.hosted.anthropic import ANTHROPIC
from actors.llm.hosted.gemini import GEMINI
from actors.llm.hosted.openai import OPENAI
from actors.llm.hosted.presets import preset
from actors.llm.provider import Environment, Provider
from actors.llm.self_hosted.compat import COMPAT
from actors.llm.self_hosted.ollama import OLLAMA
from store.config.endpoints import NamedEndpoints
from store.config.keys import login_entry, stored_variable
from store.config.presets import PRESETS

PROVIDERS: dict[str, Provider] = {
    "anthropic": ANTHROPIC,
    "openai": OPENAI,
    "gemini": GEMINI,
    **{name: preset(name) for name in PRESETS},
    "compat": COMPAT,
    "ollama": OLLAMA,
}


def unknown_provider(model: str, endpoints: NamedEndpoints) -> str:
    """What is wrong with the provider in a `PROVIDER/NAME`, or nothing."""
    name, known = model.partition("/")[0], sorted({*PROVIDERS, *endpoints.by_name, "local"})
    if name in endpoints.left_out:
        return endpoints.left_out[name]
    if name in known:
        return ""
    return f"Unknown provider in {model!r}. Write PROVIDER/NAME, with one of: {', '.join(known)}."


def key_of(name: str, provider: Provider, environment: Environment) -> str:
    """That provider's own key, or nothing. A `key-command` is not run."""
    variables = (*provider.key_variables, stored_variable(login_entry(name, provider.endpoint)))
    return next(filter(None, (environment.get(each, "").strip() for each in variables)), "")


def api_key(name: str, environment: Environment) -> str:
    return key_of(name, PROVIDERS[name], environment) if name in PROVIDERS else ""
