"""Reads lists of MCP servers, in the forms that troupe and other clients write."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from events.content import repair
from store.config.mcp_servers import ServerConfig
from store.config.settings import SERVERS_KEY
from store.config.yamlfile import YamlError, read_yaml
from store.errors import explain_invalid
from store.textfile import NotText, read_small_file

SERVER_LIMIT = 64

_JSON_KEYS = (SERVERS_KEY, "servers", "mcp_servers")
_SPELLINGS = {"serverUrl": "url", "httpUrl": "url", "transport": "type", "environment": "env"}
_TYPES = ("", "stdio", "http", "streamable-http", "streamableHttp", "streamable_http", "sse")
_TYPES_THAT_SAY_NOTHING = ("local", "remote")
_LENIENT_LIMIT_CHARACTERS = 100_000
"""The parser that takes comments is slow, and the file is read at each launch."""


class Servers(Struct):
    """The servers read so far. A bad entry is left out, and described in `problems`."""

    by_name: dict[str, ServerConfig] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    origins: dict[str, Path] = field(default_factory=dict)
    """The file that lists each server, whether or not it is disabled."""

    def read(self, path: Path, folder: Path) -> None:
        """Add a file's servers. A `cwd` is taken from `folder`."""
        try:
            entries = _entries(path)
        except YamlError as error:
            self.problems.append(f"{error}. Its MCP servers were skipped.")
            return
        for name, entry in ((repair(str(name)), entry) for name, entry in entries.items()):
            if _is_disabled(entry):
                self.origins.setdefault(name, path)
                continue
            try:
                self.by_name[name], self.origins[name] = parse_server(entry, folder), path
            except ValueError as error:
                self.problems.append(f"{path}: the MCP server `{name}` was skipped: {error}")


def _is_disabled(entry: object) -> bool:
    return isinstance(entry, dict) and (
        str(entry.get("disabled")).lower() == "true" or str(entry.get("enabled")).lower() == "false"
    )


def _entries(path: Path) -> dict[object, object]:
    entries = None
    if path.suffix == ".json":
        entries = _json_entries(path)
    else:
        with suppress(YamlError):  # It is reported where its settings are read.
            entries = read_yaml(path).values.get(SERVERS_KEY)
    if entries is None:
        return {}
    if not isinstance(entries, dict) or len(entries) > SERVER_LIMIT:
        raise YamlError(path, f"`{SERVERS_KEY}` must map up to {SERVER_LIMIT} names to servers")
    return entries


def _json_entries(path: Path) -> object:
    try:
        if not path.is_file():
            return None
        document = _decode_json(read_small_file(path))
    except (OSError, NotText, ValueError, RecursionError) as error:
        raise YamlError(path, str(error).replace("<string>:", "line ")) from None
    if not isinstance(document, dict):
        raise YamlError(path, f"expected an object that holds `{SERVERS_KEY}`")
    if keys := [key for key in _JSON_KEYS if key in document]:
        return document[keys[0]]
    # A plugin's file has its servers at the top level.
    entries = {name: entry for name, entry in document.items() if isinstance(entry, dict)}
    if not any({"command", "url", *_SPELLINGS} & entry.keys() for entry in entries.values()):
        raise YamlError(path, f"it has no `{SERVERS_KEY}`, and no server at its top level")
    return entries


def _decode_json(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        if len(text) > _LENIENT_LIMIT_CHARACTERS:
            raise
        import json5  # Editors allow comments and trailing commas.

        return json5.loads(text)


def parse_server(entry: object, folder: Path) -> ServerConfig:
    """Raises `ValueError`."""
    try:
        plain = _in_our_words(_scalars_as_text(entry))
        server = msgspec.convert(plain, ServerConfig, strict=False)
        msgspec.json.encode(server)  # An escape can make half of a character, which has no UTF-8.
    except (ValueError, RecursionError) as error:
        raise ValueError(explain_invalid(error)) from None
    if server.type not in _TYPES:
        raise ValueError("`type` must be stdio, http or sse")
    if bool(server.command) == bool(server.url):
        raise ValueError("it needs either `command` or `url`")
    if server.oauth.client_secret and not (server.oauth.client_id and server.oauth.issuer):
        # Otherwise the server could name any host as the one to send the secret to.
        raise ValueError("`oauth.clientSecret` needs `oauth.clientId` and `oauth.issuer`")
    cwd = server.cwd if server.cwd.startswith(("${", "~")) else str(folder / server.cwd)
    return replace(server, cwd=cwd, folder=str(folder))


def _in_our_words(entry: Any) -> object:
    if not isinstance(entry, dict):
        return entry
    if not {"command", "url"} & entry.keys() or entry.get("type") in _TYPES_THAT_SAY_NOTHING:
        entry = {
            ours: entry[theirs] for theirs, ours in _SPELLINGS.items() if theirs in entry
        } | entry
    elif entry.get("transport") == "sse":
        entry = {"type": "sse"} | entry
    if entry.get("type") in _TYPES_THAT_SAY_NOTHING:
        del entry["type"]
    if isinstance(words := entry.get("command"), list) and words and "args" not in entry:
        entry |= {"command": words[0], "args": words[1:]}
    if not isinstance(entry.get("oauth"), dict):  # Some clients take a plain true or false.
        entry.pop("oauth", None)
    return entry


def _scalars_as_text(value: object) -> object:
    """`PORT: 8080` and `DEBUG: true` are meant as text."""
    match value:
        case dict():
            return {key: _scalars_as_text(item) for key, item in value.items() if item is not None}
        case list():
            return [_scalars_as_text(item) for item in value]
        case int() | float():
            return str(value).lower()
    return value
