"""API keys that `troupe login` stored. A key in the environment wins."""

from collections.abc import Mapping

from store.config.endpoints import BUILT_IN
from store.config.keys import AUTH_TOKEN, stored_variable
from store.config.yamlfile import read_yaml, update_yaml
from store.home import Home


def stored_keys(home: Home, environment: Mapping[str, str]) -> dict[str, str]:
    """The keys as environment variables, so that they are masked and kept from child processes."""
    document, found = read_yaml(home.credentials), {}
    if not document.values:
        return {}
    from actors.llm.providers import PROVIDERS, api_key

    without_token = {**environment, AUTH_TOKEN: ""}
    for name in document.values:
        if not isinstance(key := document.as_written(name), str):
            continue
        variables = PROVIDERS[name].key_variables if name in PROVIDERS else ()
        if name not in BUILT_IN:
            found[stored_variable(name)] = key
        elif variables and not api_key(name, without_token):
            # A gateway's token wins too. It takes the stored key's place, which discovery looks at.
            found[variables[0]] = api_key(name, environment) or key
    return found


def store_key(home: Home, entry: str, key: str) -> None:
    update_yaml(home.credentials, entry, lambda _: key)
