"""Everything that a session masks, gathered the same way for it and for its windows."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from store.config.keys import Keys
from store.config.mcp_logins import secrets_of_servers
from store.config.mcp_servers import ServerConfig
from store.config.secrets import Secrets
from store.config.trust import allowed_endpoints, allowed_servers
from store.home import Home


def keys_in(home: Home, folder: Path, environment: Mapping[str, str]) -> Keys:
    return Keys(environment, partial(allowed_endpoints, home, folder))


def session_secrets(
    keys: Keys, home: Home, folder: Path, added: Collection[ServerConfig] = (), *, detects: bool
) -> Secrets:
    """`added` are the MCP servers that no file lists, such as an editor's."""

    @cache
    def servers() -> list[ServerConfig]:
        return [*allowed_servers(home, folder).values(), *added]

    def headers() -> Iterator[tuple[str, str]]:
        yield from keys.headers()
        for server in servers():
            # A reference to a variable gives nothing away, and must stay readable.
            yield from (pair for pair in server.headers.items() if "${" not in pair[1])

    def of_servers() -> dict[str, str]:
        return secrets_of_servers(home, keys.environment, servers())

    return Secrets(keys.to_mask(), detects=detects, folder=folder, more=of_servers, headers=headers)
