"""The endpoints that a session may use, and the keys of theirs that it must hide."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from urllib.parse import urlsplit

from store.config.endpoints import BUILT_IN, VARIABLE, EndpointConfig, NamedEndpoints
from store.config.presets import PRESETS
from store.config.secrets import SECRET_NAME, STORED_KEY_PREFIX, without_credentials

AUTH_TOKEN = "ANTHROPIC_AUTH_TOKEN"


def login_entry(name: str, endpoint: EndpointConfig | None) -> str:
    """What a key is stored under. With the address, so that another `work` does not get it."""
    return f"{name}@{without_credentials(endpoint.base_url).rstrip('/')}" if endpoint else name


def stored_variable(entry: str) -> str:
    """A variable of troupe's own for a stored key, so that it is masked and no child has it."""
    return f"{STORED_KEY_PREFIX}{sha256(os.fsencode(entry)).hexdigest()[:16].upper()}_KEY"


class Keys:
    def __init__(
        self, environment: Mapping[str, str], read: Callable[[], NamedEndpoints] = NamedEndpoints
    ) -> None:
        self.environment, self._read = environment, read
        self.printed: list[str] = []
        """Every key that a `key-command` gave. One that was replaced may still be valid."""

    @cached_property
    def endpoints(self) -> NamedEndpoints:
        return self._read()

    def read_again(self) -> None:
        self.endpoints = self._read()

    def withholding(self, models: Iterable[str]) -> dict[str, str]:
        """The environment without the variables that these models use.

        Other programs may rely on those variables, so they are left alone until troupe does.
        """
        withheld = set()
        for name in {model.partition("/")[0] for model in models}:
            if name == "anthropic":
                withheld.add(AUTH_TOKEN)
            elif name and name not in BUILT_IN:
                endpoint = self.endpoints.by_name.get(name) or PRESETS.get(name)
                withheld.update(endpoint.variables if endpoint else ())
        return {name: value for name, value in self.environment.items() if name not in withheld}

    def to_mask(self) -> dict[str, str]:
        """The environment, and each endpoint's secrets under names that mark them as such."""
        secrets = list(self.printed)
        for endpoint in self.endpoints.by_name.values():
            secrets.append(self.environment.get(endpoint.key_env, ""))
            query = (pair.partition("=") for pair in urlsplit(endpoint.base_url).query.split("&"))
            secrets += (value for name, _, value in query if SECRET_NAME.search(name))
        for header, value in self.headers():
            if SECRET_NAME.search(header):
                secrets.append(value.rpartition(" ")[2])
        named = {f"ENDPOINT_KEY_{number}": secret for number, secret in enumerate(secrets, 1)}
        return {**self.environment, **named}

    def headers(self) -> Iterator[tuple[str, str]]:
        """Each endpoint's headers, with their variables filled in."""
        for name, value in self.endpoints.headers:
            yield name, VARIABLE.sub(lambda found: self.environment.get(found[1], ""), value)
