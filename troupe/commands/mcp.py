"""`troupe mcp add|list|remove`, and `troupe login mcp:NAME`."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from events.text import printable
from store.config.mcp_files import SERVER_LIMIT, Servers, parse_server
from store.config.mcp_logins import read_login, swap_login
from store.config.mcp_servers import ServerConfig
from store.config.settings import SERVERS_KEY
from store.config.trust import allowed_servers, load_repository, repository_settings
from store.config.yamlfile import read_yaml, update_yaml_entry
from store.errors import TroupeError, UsageError
from troupe.commands.common import home, working_folder

_NAME = re.compile(r"\w[\w.-]{0,63}")
_URL = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
_NEEDS_TRUST = "It starts once you /trust this repository."


def run(arguments: Namespace) -> int:
    if arguments.action == "list":
        print(
            printable("\n".join(_listing())) or "No MCP server is set up. See `troupe mcp add -h`."
        )
        return 0
    path = repository_settings(working_folder()) if arguments.project else home().settings
    if arguments.action == "add":
        _add(arguments, path)
    else:
        _remove(arguments.name, path)
    return 0


def _add(arguments: Namespace, path: Path) -> None:
    name, entry = arguments.name, _entry(arguments)
    if not _NAME.fullmatch(name):
        raise UsageError("A server's name takes up to 64 letters, digits, `_`, `-` and `.`.")
    try:
        config = parse_server(entry, working_folder())
    except ValueError as error:
        raise UsageError(f"The server was not added: {error}.") from None
    listed = read_yaml(path).values.get(SERVERS_KEY)
    if isinstance(listed, dict) and len(listed) >= SERVER_LIMIT:
        raise TroupeError(f"{path} already lists {SERVER_LIMIT} servers, which is the limit.")

    def add_once(earlier: object) -> object:
        if earlier is not None:
            raise TroupeError(f"{path} already has the MCP server {name}. Remove it first.")
        return entry

    update_yaml_entry(path, SERVERS_KEY, name, add_once)
    print(f"Added {name} to {path}.")
    print(_NEEDS_TRUST if arguments.project else "A running session starts it at /mcp reload.")
    if arguments.project and config.secrets():
        print("That file now holds a secret. Write ${VARIABLE} in its place before you commit.")
    if config.url and not config.sends_own_credentials:
        print(f"If it needs a login: troupe login mcp:{name}")


def _entry(arguments: Namespace) -> dict[str, object]:
    words, transport = arguments.words, arguments.transport
    if not words:
        raise UsageError("Give the server's URL, or its command after `--`.")
    entry: dict[str, object] = {"type": transport}
    if transport in ("http", "sse") or (not transport and "://" in words[0]):
        if len(words) > 1 or not (_URL.fullmatch(words[0]) or words[0].startswith("${")):
            raise UsageError(
                "A remote server takes one URL, which starts with http:// or https://."
            )
        if arguments.env:
            raise UsageError("--env is for a command. A remote server takes --header.")
        entry |= {
            "url": words[0],
            "headers": _pairs(arguments.header, ":", "--header 'NAME: VALUE'"),
        }
    else:
        if arguments.header:
            raise UsageError("--header is for a URL. A command takes --env.")
        env = _pairs(arguments.env, "=", "--env NAME=VALUE")
        entry |= {"command": words[0], "args": words[1:], "env": env}
    return {key: value for key, value in entry.items() if value}


def _pairs(written: list[str] | None, separator: str, form: str) -> dict[str, str]:
    pairs = [each.partition(separator) for each in written or ()]
    if not all(found and re.fullmatch(r"[\w.-]+", name) for name, found, _ in pairs):
        raise UsageError(f"Write it as {form}.")  # What was typed may be a secret.
    return {name: value.strip() for name, _, value in pairs}


def _remove(name: str, path: Path) -> None:
    folder, before = working_folder(), Servers()
    before.read(path, folder)

    def remove(entry: object) -> None:
        if entry is None:
            origin = load_repository(home(), folder).servers.origins.get(name)
            advice = "`troupe mcp list` names them."
            if origin:
                how = "edit that file" if origin.suffix == ".json" else "add --project"
                advice = f"It is in {origin}, so {how}."
            raise TroupeError(f"{path} has no MCP server {name}. {advice}")

    update_yaml_entry(path, SERVERS_KEY, name, remove)
    print(f"Removed {name} from {path}.")
    url = _url_of(before.by_name[name]) if name in before.by_name else ""
    is_shared = url in map(_url_of, allowed_servers(home(), folder).values())
    if (
        not is_shared
        and (login := read_login(home(), url))
        and swap_login(home(), url, login, None)
    ):
        print("Its login was deleted here. To revoke it too, use the service's own settings.")


def _listing() -> Iterator[str]:
    folder, own = working_folder(), Servers()
    read_yaml(home().settings)  # A broken file must not pass for one without servers.
    own.read(home().settings, folder)
    repository = load_repository(home(), folder)
    for problem in (*own.problems, *repository.written.problems, *repository.servers.problems):
        print(f"troupe: {printable(problem)}", file=sys.stderr)
    for servers in (own, repository.servers):
        for name, origin in servers.origins.items():
            config, note = servers.by_name.get(name), ""
            if config is None:
                note = ", disabled"
            elif servers is not own and not repository.is_trusted:
                note = ", needs /trust"
            elif servers is own and repository.is_trusted and name in repository.servers.by_name:
                note = ", replaced by the repository's"
            elif config.url and read_login(home(), _url_of(config)):
                note = ", has a login"
            yield f"{name} ({origin}{note})"
            yield from (f"  {line}" for line in (config.describe() if config else ()))


def _url_of(config: ServerConfig) -> str:
    with suppress(TroupeError):
        return config.expanded(os.environ).url
    return config.url


def log_in(name: str) -> int:
    folder = working_folder()
    read_yaml(home().credentials)  # If it is broken, say so before the user has signed in.
    servers = allowed_servers(home(), folder)
    if name not in servers:
        if name in load_repository(home(), folder).servers.by_name:
            raise TroupeError(f"{name} is this repository's server. {_NEEDS_TRUST}")
        raise UsageError(f"There is no MCP server {name!r}. `troupe mcp list` names them.")
    config = servers[name].expanded(os.environ)
    if not config.url:
        raise UsageError(f"{name} is a program on this machine, so it gets its keys from `env`.")
    if config.sends_own_credentials:
        raise UsageError(f"{name} has an Authorization header. Remove it to log in with OAuth.")
    import trio

    from actors.tools.mcp.sdk import oauth

    trio.run(oauth.log_in, name, config, home())
    print(f"Logged in to {name}. The tokens are in {home().credentials}.")
    return 0
