"""Turns what the user named, or did not name, into a `Model`."""

from pathlib import Path

import trio

from actors.llm import families, prices
from actors.llm.probes import PATIENT_TIMEOUT_S, ModelFacts, ProbedServer
from actors.llm.provider import Environment
from actors.llm.providers import PROVIDERS, api_key, unknown_provider
from actors.llm.transport import Transport
from actors.llm.wire import wire_for
from actors.llm.wire.base import ModelError
from events.content import repair
from events.model import REVISION, Model


async def resolve(
    name: str,
    base_url: str,
    environment: Environment,
    transport: Transport,
    price_cache: Path | None = None,
) -> Model | None:
    """None means that nothing was named, no key is set and nothing is running.

    A named model resolves even while its server is down. Credentials in the address stay with
    `transport`, and out of the `Model`.
    """
    name = repair(name).strip()
    provider, _, model_name = name.partition("/")
    if not name:
        # An address alone is never given a hosted provider's key.
        provider = "compat" if base_url else next(iter(_with_keys(environment)), "ollama")
    if provider not in PROVIDERS:
        raise ModelError.rejected(unknown_provider(name) or f"{name} is not reached over HTTP.")
    server = _server(provider, base_url, environment, transport)
    if name or provider != "ollama":
        server.timeout_s = PATIENT_TIMEOUT_S
    asked = PROVIDERS[provider]
    if facts := await (asked.describe(server, model_name) if model_name else asked.choose(server)):
        return await _model(provider, server, facts, price_cache)
    if not name and provider == "ollama":
        return None
    reason = f" {server.failure.message}" if server.failure else ""
    raise ModelError.rejected(
        f"Found no model at {server.base_url}.{reason} To name one, pass --model {provider}/NAME."
    )


async def list_models(
    addresses: dict[str, str], environment: Environment, transport: Transport
) -> dict[str, list[str] | str]:
    """The names at each of these providers, or why there are none. An empty address is its own."""
    found: dict[str, list[str] | str] = dict.fromkeys(addresses, "")

    async def ask(provider: str) -> None:
        try:
            server = _server(provider, addresses[provider], environment, transport)
            names = await PROVIDERS[provider].list_names(server)
            reason = server.failure.message if server.failure else "It lists no model."
            found[provider] = names or reason
        except ModelError as error:
            found[provider] = str(error)

    async with trio.open_nursery() as nursery:
        for provider in addresses:
            nursery.start_soon(ask, provider)
    return found


def addresses_to_list(name: str, base_url: str, environment: Environment) -> dict[str, str]:
    """The provider in use, each that has a key, and Ollama."""
    provider = name.partition("/")[0] or ("compat" if base_url else "")
    own = {provider: base_url} if provider in PROVIDERS else {}
    return {each: own.get(each, "") for each in (*own, *_with_keys(environment), "ollama")}


def _with_keys(environment: Environment) -> list[str]:
    return [
        name
        for name, provider in PROVIDERS.items()
        if provider.is_hosted and api_key(name, environment)
    ]


def _server(
    name: str, base_url: str, environment: Environment, transport: Transport
) -> ProbedServer:
    provider, key = PROVIDERS[name], api_key(name, environment)
    if provider.is_hosted and not (key or base_url):
        raise ModelError.rejected(
            f"{name} needs a key. Set {provider.key_variables[0]}, or run `troupe login {name}`."
        )
    address = base_url or provider.default_address(environment)
    if not address:
        raise ModelError.rejected(
            f"{name} needs an address. Pass --base-url, like http://127.0.0.1:1234/v1."
        )
    address = transport.keep_credentials(address)
    for suffix in provider.pasted_suffixes:
        if address.partition("://")[2].endswith(suffix):
            address = address.removesuffix(suffix)
    headers = wire_for(provider.protocol).headers(key)
    return ProbedServer(transport, address, headers, environment=environment)


async def _model(
    name: str, server: ProbedServer, facts: ModelFacts, price_cache: Path | None
) -> Model:
    provider, listed = PROVIDERS[name], prices.Listed(0)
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
    )
