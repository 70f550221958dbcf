"""How each provider is reached: its address, and the key and headers that go there alone."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import urlsplit

import trio
from msgspec import Struct
from msgspec.structs import replace

from actors.llm.addresses import split_credentials
from actors.llm.configured import named_provider
from actors.llm.key_command import printed_key
from actors.llm.probes import ProbedServer
from actors.llm.provider import Provider
from actors.llm.providers import PROVIDERS, key_of, unknown_provider
from actors.llm.transport import Transport
from actors.llm.wire import wire_for
from actors.llm.wire.base import ModelError
from events.model import Model
from events.regex import regex
from events.requests import Failure
from store.config.endpoints import VARIABLE, EndpointConfig
from store.config.keys import Keys

_AT_VERTEX = regex(r"/publishers/[^/]+$")


class Delivery(NamedTuple):
    """What a request is sent with."""

    transport: Transport
    headers: dict[str, str]
    key: str = ""


class _Printed(Struct):
    """A key that a `key-command` gave."""

    key: str
    is_on_trial: bool = False
    """It replaced a refused key, and no reply has shown it to be better."""


class ModelAccess:
    def __init__(self, keys: Keys, transport: Transport) -> None:
        self.keys, self._transport = keys, transport
        self.local_keys: dict[str, str] = {}
        """The key of the embedded model's server, by its address."""
        self._printed: dict[tuple[str, str, str], _Printed] = {}
        self._named: set[tuple[str, str]] = set()
        """Each named endpoint that was found, with its address."""
        self._locks: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)

    def provider(self, model: str) -> Provider:
        """Of a `PROVIDER/NAME`, or of a provider's name alone. Raises `ModelError`."""
        name = model.partition("/")[0]
        endpoints = self.keys.endpoints
        if endpoint := endpoints.by_name.get(name):
            return named_provider(endpoint)
        if problem := unknown_provider(model, endpoints):
            raise ModelError.rejected(problem)
        if name not in PROVIDERS:
            raise ModelError.rejected(f"{model} is not reached over HTTP.")
        return PROVIDERS[name]

    async def server(self, name: str, base_url: str) -> ProbedServer:
        """The server to ask about a provider's models. An empty `base_url` is its own."""
        provider, environment = self.provider(name), self.keys.environment
        from_variable = environment.get(provider.address_variable, "").strip()
        has_key = bool(key_of(name, provider, environment))
        if provider.is_hosted and not (has_key or base_url or from_variable):
            raise ModelError.rejected(_needs_key(name, provider))
        written = base_url or from_variable or provider.default_address(environment)
        if not written:
            raise ModelError.rejected(
                f"{name} needs an address. Pass --base-url, like http://127.0.0.1:1234/v1."
            )
        source = provider.address_variable if from_variable and not base_url else "--base-url"
        full = split_credentials(written, source)[0]
        if base_url or not provider.endpoint:
            self._transport.keep_credentials(written)
        address = _without_pasted_suffixes(full, provider)
        if provider.endpoint:
            self._named.add((name, address))
        delivery = await self._delivery(name, provider, address)
        server = ProbedServer(
            delivery.transport, address, delivery.headers, environment=environment
        )
        server.is_versioned = not base_url and _is_versioned(full, address, provider.protocol)
        return server

    async def delivery(self, model: Model) -> Delivery:
        """For a request. The endpoint is looked up anew, since trust in it may have ended."""
        if model.provider == "local":
            key = self.local_keys.get(model.base_url, "")
            return Delivery(self._transport, wire_for(model.protocol).headers(key), key)
        name, provider = model.provider, self.provider(model.provider)
        if (name, model.base_url) in self._named and not provider.endpoint:
            # A preset of the same name must not send its key there.
            raise ModelError.rejected(f"The endpoint {name} is no longer in the settings.")
        return await self._delivery(name, provider, model.base_url)

    async def _delivery(self, name: str, provider: Provider, address: str) -> Delivery:
        wire, endpoint = wire_for(provider.protocol), provider.endpoint
        key = key_of(name, provider, self.keys.environment)
        if not endpoint:
            return Delivery(self._transport, wire.headers(key), key)
        if not _is_own(address, provider):
            return Delivery(self._transport, wire.headers(""))
        if endpoint.key_command:
            key = await self._printed_key(name, endpoint)
        elif endpoint.key_env and not key:
            raise ModelError.rejected(_needs_key(name, provider))
        headers = wire.headers("" if endpoint.key_header else key)
        if key and (header := endpoint.key_header.lower()):
            headers[header] = f"Bearer {key}" if header == "authorization" else key
        for header, value in endpoint.headers.items():
            headers[header.lower()] = self._filled(name, value)
        return Delivery(self._transport.only_for(endpoint.base_url), headers, key)

    def _filled(self, name: str, header_value: str) -> str:
        environment = self.keys.environment
        if unset := [each for each in VARIABLE.findall(header_value) if not environment.get(each)]:
            raise ModelError.rejected(f"A header of {name} needs {unset[0]}, which is not set.")
        return VARIABLE.sub(lambda found: environment[found[1]].strip(), header_value).strip()

    async def _printed_key(self, name: str, endpoint: EndpointConfig, refused: str = "") -> str:
        """Requests that need a key at the same time share one run of the command."""
        async with self._locks[name]:
            printed = self._printed.get(_slot(name, endpoint))
            if not printed or printed.key == refused:
                self._printed.pop(_slot(name, endpoint), None)
                key = await printed_key(name, endpoint, self.keys.environment)
                self.keys.printed.append(key)
                printed = self._printed[_slot(name, endpoint)] = _Printed(key, bool(refused))
            return printed.key

    def note_success(self, model: Model, delivery: Delivery) -> None:
        for (name, *_), printed in self._printed.items():
            if (name, printed.key) == (model.provider, delivery.key):
                printed.is_on_trial = False

    async def after_failure(self, model: Model, delivery: Delivery, failure: Failure) -> Failure:
        """Says where a refused key came from. If its command gives another, that is tried."""
        if failure.kind != "auth" or model.provider == "local":
            return failure
        name, provider = model.provider, self.provider(model.provider)
        endpoint = provider.endpoint
        if endpoint and not _is_own(model.base_url, provider):
            advice = f"The key and headers of {name} go only to its own base-url."
        elif endpoint and endpoint.key_command:
            if await self._has_new_key(name, endpoint, delivery.key):
                message = f"{name} refused its key, and its key-command gave a new one."
                return replace(failure, message=message, has_new_key=True)
            advice = f"It comes from the key-command of {name}."
        elif endpoint or provider.key_variables:
            variables = provider.key_variables
            used = [each for each in variables if self.keys.environment.get(each, "").strip()]
            sources = [*(used or variables)[:1], f"`troupe login {name}`"]
            advice = f"It comes from {', or else '.join(sources)}."
        else:
            return failure
        return replace(failure, message=f"{failure.message} {advice}")

    async def _has_new_key(self, name: str, endpoint: EndpointConfig, refused: str) -> bool:
        printed = self._printed.get(_slot(name, endpoint))
        has_had_its_chance = printed and printed.key == refused and printed.is_on_trial
        if not has_had_its_chance and await self._printed_key(name, endpoint, refused) != refused:
            return True
        self._printed.pop(_slot(name, endpoint), None)  # The user may log in before they ask again.
        return False


def _slot(name: str, endpoint: EndpointConfig) -> tuple[str, str, str]:
    return name, endpoint.base_url, endpoint.key_command


def _needs_key(name: str, provider: Provider) -> str:
    return f"{name} needs a key. Set {provider.key_variables[0]}, or run `troupe login {name}`."


def _is_own(address: str, provider: Provider) -> bool:
    own = split_credentials(provider.default_address({}))[0]
    return address == _without_pasted_suffixes(own, provider)


def _without_pasted_suffixes(address: str, provider: Provider) -> str:
    for suffix in provider.pasted_suffixes:
        if address.partition("://")[2].endswith(suffix):
            address = address.removesuffix(suffix)
    return address


def _is_versioned(written: str, address: str, protocol: str) -> bool:
    """OpenAI's SDK adds no `/v1` to an address, and Vertex has its version before the project."""
    if protocol == "responses":
        return bool(urlsplit(address).path) and not written.startswith(f"{address}/v1")
    return protocol == "gemini" and bool(_AT_VERTEX.search(address))
