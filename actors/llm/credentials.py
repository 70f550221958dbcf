"""API keys that `troupe login` stored. A key in the environment wins."""

from collections.abc import Mapping

from actors.llm.providers import PROVIDERS, api_key
from store.config.yamlfile import read_yaml, update_yaml
from store.home import Home


def stored_keys(home: Home, environment: Mapping[str, str]) -> dict[str, str]:
    """The keys as environment variables, so that they are masked and kept from child processes."""
    document = read_yaml(home.credentials)
    return {
        provider.key_variables[0]: key
        for name, provider in PROVIDERS.items()
        if provider.key_variables
        and isinstance(key := document.as_written(name), str)
        and not api_key(name, environment)
    }


def store_key(home: Home, provider: str, key: str) -> None:
    update_yaml(home.credentials, provider, lambda _: key)
