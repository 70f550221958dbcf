"""What `troupe login mcp:NAME` stored, and the secrets that MCP servers are sent.

A login is kept beside the API keys, under its server's exact URL. So a repository that reuses a
server's name for another URL never gets the tokens. The SDK writes and reads each record.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from events.regex import regex
from store.config.mcp_servers import ServerConfig
from store.config.yamlfile import read_yaml, update_yaml_entry
from store.errors import TroupeError
from store.home import Home

_KEY = "mcp:logins"
_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret")
_SECRET_HEADER = regex(r"(?i)auth(orization)?$|cookie|key|token|secret|password")


def read_login(home: Home, url: str) -> str | None:
    return _logins(home).get(_name_for(url))


def swap_login(home: Home, url: str, expected: str | None, record: str | None) -> bool:
    """Stores `record` if `expected` is still stored: another session may refresh at this moment."""
    was_expected = False

    def swap(stored: object) -> object:
        nonlocal was_expected
        was_expected = (stored if isinstance(stored, str) else None) == expected
        return record if was_expected else stored

    update_yaml_entry(home.credentials, _KEY, _name_for(url), swap)
    return was_expected


def secrets_in_login(record: str) -> Iterator[str]:
    pending: list[object] = []
    with suppress(msgspec.DecodeError, RecursionError):
        pending.append(msgspec.json.decode(record))
    while pending:
        if isinstance(fields := pending.pop(), dict):
            yield from (
                fields[name] for name in _SECRET_FIELDS if isinstance(fields.get(name), str)
            )
            pending += fields.values()


def secrets_of_servers(
    home: Home, environment: Mapping[str, str], servers: Iterable[ServerConfig]
) -> dict[str, str]:
    """The servers' secrets, named as variables to be masked. An `Accept` header is no secret."""
    found: list[str] = []
    with suppress(TroupeError):  # A broken file is reported at the launch.
        found += (each for record in _logins(home).values() for each in secrets_in_login(record))
    for config in servers:
        headers = {k: value for k, value in config.headers.items() if _SECRET_HEADER.search(k)}
        sent = replace(config, command="", args=(), env={}, cwd="", url="", headers=headers)
        with suppress(TroupeError):
            sent = sent.expanded(environment)
        found += sent.secrets()
    return {f"MCP_TOKEN_{number}": secret for number, secret in enumerate(found, 1)}


def _logins(home: Home) -> dict[str, str]:
    logins = read_yaml(home.credentials).values.get(_KEY)
    pairs = logins.items() if isinstance(logins, dict) else ()
    return {name: record for name, record in pairs if isinstance(record, str)}


def _name_for(url: str) -> str:
    return sha256(url.encode(errors="replace")).hexdigest()[:32]
