"""The providers that are reached over HTTP. Hosted ones are in the order of discovery."""

from actors.llm.hosted.anthropic import ANTHROPIC
from actors.llm.hosted.gemini import GEMINI
from actors.llm.hosted.openai import OPENAI
from actors.llm.hosted.presets import DEEPSEEK, GROQ, OPENROUTER
from actors.llm.provider import Environment, Provider
from actors.llm.self_hosted.compat import COMPAT
from actors.llm.self_hosted.ollama import OLLAMA

PROVIDERS: dict[str, Provider] = {
    "anthropic": ANTHROPIC,
    "openai": OPENAI,
    "gemini": GEMINI,
    "openrouter": OPENROUTER,
    "deepseek": DEEPSEEK,
    "groq": GROQ,
    "compat": COMPAT,
    "ollama": OLLAMA,
}


def unknown_provider(model: str) -> str:
    """What is wrong with the provider in a `PROVIDER/NAME`, or nothing."""
    known = sorted([*PROVIDERS, "local"])
    if model.partition("/")[0] in known:
        return ""
    return f"Unknown provider in {model!r}. Write PROVIDER/NAME, with one of: {', '.join(known)}."


def api_key(provider: str, environment: Environment) -> str:
    """That provider's own key, or nothing."""
    variables = PROVIDERS[provider].key_variables if provider in PROVIDERS else ()
    return next(filter(None, (environment.get(name, "").strip() for name in variables)), "")
