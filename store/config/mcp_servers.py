"""`mcpServers` as people write it: reading it, filling in variables, and showing it safely."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from store.config.secrets import HIDDEN, SECRET_NAME, is_provider_key
from store.config.settings import SERVERS_KEY
from store.config.yamlfile import YamlError, read_yaml
from store.errors import TroupeError
from store.textfile import NotText, read_small_file

SERVER_LIMIT = 64

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
# Only what cannot be shell code or a variable is hidden in a command, so hiding disguises nothing.
_TOKEN = r"[\w.+/=~%:-]+"
_SECRET_IN_WORD = re.compile(
    rf"(://[\w.%-]*:|://(?=[\w.%-]+@))([\w.+=~%-]+)(?=@)|([?&][\w.-]+=|Bearer |Basic "
    rf"|(?:{SECRET_NAME.pattern})[\w-]*=)({_TOKEN})",
    re.IGNORECASE,
)


class ServerConfig(msgspec.Struct, frozen=True):
    """Keys that other clients add are ignored."""

    type: str = ""
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}

    def expanded(self, environment: Mapping[str, str]) -> "ServerConfig":
        """With `${VAR}` and `${VAR:-default}` filled in. Raises `TroupeError`."""

        def value_of(found: re.Match[str]) -> str:
            name, default = found.groups()
            if is_provider_key(name):
                raise TroupeError(
                    f"{name} is a provider's key, which no server is given."
                    " If this one needs it, export it under another name"
                )
            if default is None and name not in environment:
                raise TroupeError(f"the variable {name} is not set")
            return environment.get(name) or default or ""

        fill = partial(_VARIABLE.sub, value_of)
        return replace(
            self,
            command=fill(self.command),
            args=tuple(map(fill, self.args)),
            env={name: fill(value) for name, value in self.env.items()},
            cwd=fill(self.cwd),
            url=fill(self.url),
            headers={name: fill(value) for name, value in self.headers.items()},
        )

    def secrets(self) -> list[str]:
        found: list[str] = []

        def note(secret: str) -> str:
            found.append(secret)
            return secret

        self._concealed(note)
        return found

    def describe(self) -> Iterator[str]:
        """Lines for the user to judge it by."""
        shown = self._concealed(lambda _: HIDDEN)
        yield shown.url or shlex.join([shown.command, *shown.args])
        if shown.command:
            yield f"in {shown.cwd}"
        yield from (f"{name}={shlex.quote(value)}" for name, value in shown.env.items())
        yield from (f"{name}: {value}" for name, value in shown.headers.items())

    def _concealed(self, hide: Callable[[str], str]) -> "ServerConfig":
        def within(word: str) -> str:
            return _SECRET_IN_WORD.sub(lambda m: (m[1] or m[3]) + hide(m[2] or m[4]), word)

        def variable(found: re.Match[str]) -> str:
            name, default = found.groups()
            return f"${{{name}:-{hide(default)}}}" if default else found[0]

        def whole(value: str) -> str:
            """Variables stay in view: the user must see which of them would be sent."""
            if _VARIABLE.search(value):
                return _VARIABLE.sub(variable, value)
            secret = value.removeprefix("Bearer ").removeprefix("Basic ")
            return value.removesuffix(secret) + hide(secret)

        def argument(before: str, word: str) -> str:
            follows_flag = re.fullmatch(r"--[\w-]+", before) and SECRET_NAME.search(before)
            return hide(word) if follows_flag and re.fullmatch(_TOKEN, word) else within(word)

        return replace(
            self,
            args=tuple(map(argument, ("", *self.args), self.args)),
            env={
                name: whole(value) if SECRET_NAME.search(name) else within(value)
                for name, value in self.env.items()
            },
            url=within(self.url),
            headers={name: whole(value) for name, value in self.headers.items()},
        )


@dataclass
class Servers:
    """The servers read so far. A bad entry is left out, and described in `problems`."""

    by_name: dict[str, ServerConfig] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def read(self, path: Path, folder: Path) -> None:
        """Add a file's servers. A `cwd` is taken from `folder`."""
        try:
            entries = _entries(path)
        except YamlError as error:
            self.problems.append(f"{error}. Its MCP servers were skipped.")
            return
        for name, entry in entries.items():
            if isinstance(entry, dict) and entry.get("disabled") is True:
                continue
            try:
                self.by_name[str(name)] = _parse(entry, folder)
            except (ValueError, RecursionError) as error:
                problem = str(error).replace("`$.", "`")
                self.problems.append(f"{path}: the MCP server `{name}` was skipped: {problem}")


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
        document = msgspec.json.decode(read_small_file(path), type=dict[str, object])
    except (OSError, NotText, msgspec.DecodeError, RecursionError) as error:
        raise YamlError(path, str(error)) from None
    return document.get(SERVERS_KEY)


def _parse(entry: object, folder: Path) -> ServerConfig:
    server = msgspec.convert(_scalars_as_text(entry), ServerConfig)
    if server.type not in ("", "stdio", "http", "streamable-http", "streamableHttp"):
        raise ValueError("`type` must be stdio or http")
    if bool(server.command) == bool(server.url):
        raise ValueError("it needs either `command` or `url`")
    is_anchored = server.cwd.startswith(("${", "~"))
    return server if is_anchored else replace(server, cwd=str(folder / server.cwd))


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
