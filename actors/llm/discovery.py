"""Turns what the user named, or did not name, into a `Model`."""

from pathlib import Path

import trio

from actors.llm import families, prices
from actors.llm.access import ModelAccess
from actors.llm.probes import PATIENT_TIMEOUT_S, ModelFacts, ProbedServer
from actors.llm.provider import Environment, Provider
from actors.llm.providers import PROVIDERS, api_key
from actors.llm.wire.base import ModelError
from events.content import repair
from events.model import REVISION, Model
from store.config.endpoints import BUILT_IN
from store.config.keys import AUTH_TOKEN, Keys


async def resolve(
    name: str, base_url: str, access: ModelAccess, price_cache: Path | None = None
) -> Model | None:
    """None means that nothing was named, no key is set and nothing is running.

    A named model resolves even while its server is down. Credentials in the address stay with
    `access`, and out of the `Model`.
    """
    name = repair(name).strip()
    provider, _, model_name = name.partition("/")
    if not name:
        # An address alone is never given a hosted provider's key.
        keyed = _with_keys(access.keys.environment)
        provider = "compat" if base_url else next(iter(keyed), "ollama")
    asked = access.provider(name or provider)
    server = await access.server(provider, base_url)
    if name or provider != "ollama":
        server.timeout_s = PATIENT_TIMEOUT_S
    if facts := await (asked.describe(server, model_name) if model_name else asked.choose(server)):
        return await _model(provider, asked, server, facts, price_cache)
    if not name and provider == "ollama":
        return None
    reason = f" {server.failure.message}" if server.failure else ""
    raise ModelError.rejected(
        f"Found no model at {server.base_url}.{reason} To name one, pass --model {provider}/NAME."
    )


async def list_models(addresses: dict[str, str], access: ModelAccess) -> dict[str, list[str] | str]:
    """The names at each of these providers, or why there are none. An empty address is its own."""
    found: dict[str, list[str] | str] = dict.fromkeys(addresses, "")

    async def ask(provider: str) -> None:
        try:
            server = await access.server(provider, addresses[provider])
            names = await access.provider(provider).list_names(server)
            reason = server.failure.message if server.failure else "It lists no model."
            found[provider] = names or reason
        except ModelError as error:
            found[provider] = str(error)

    async with trio.open_nursery() as nursery:
        for provider in addresses:
            nursery.start_soon(ask, provider)
    return found


def addresses_to_list(name: str, base_url: str, keys: Keys) -> dict[str, str]:
    """The provider in use, each that discovery could pick, and the named endpoints.

    A `key-command` may ask for a password, so it is not run just for a list.
    """
    provider = name.partition("/")[0] or ("compat" if base_url else "")
    named = keys.endpoints.by_name
    own = {provider: base_url} if provider in (*PROVIDERS, *named) else {}
    quiet = [each for each, endpoint in named.items() if not endpoint.key_command]
    others = *_with_keys(keys.environment), *quiet, "ollama"
    return {each: own.get(each, "") for each in (*own, *others)}


def _with_keys(environment: Environment) -> list[str]:
    """Not by a later preset's key or a gateway's token, which may be set for another program."""
    environment = {**environment, AUTH_TOKEN: ""}
    return [
        name
        for name, provider in PROVIDERS.items()
        if provider.is_hosted and name in BUILT_IN and api_key(name, environment)
    ]


async def _model(
    name: str, provider: Provider, server: ProbedServer, facts: ModelFacts, price_cache: Path | None
) -> Model:
    listed = prices.Listed(0)
    if provider.is_hosted:
        listed = await trio.to_thread.run_sync(
            prices.look_up, name, facts.name, price_cache, abandon_on_cancel=True
        )
    is_claude = families.is_claude(facts.name)
    return Model(
        name,
        facts.name,
        provider.protocol,
        server.base_url,
        (facts.is_window_a_guess and listed.window_tokens) or facts.window_tokens,
        facts.tools,
        facts.small,
        media=facts.media,
        media_limit_bytes=facts.media_limit_bytes,
        caches=provider.caches or is_claude or families.is_openai(facts.name),
        cheap=provider.cheap,
        max_output_tokens=facts.max_output_tokens,
        reasoning=facts.reasoning,
        prices=facts.prices or listed.prices,
        revision=REVISION,
        efforts=facts.efforts,
        binds_prefix=is_claude,
        refused=facts.refused,
        doubt=server.doubt,
        is_versioned=server.is_versioned,
    )
