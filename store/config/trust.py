"""A repository's own settings, and how much of them the user has agreed to."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from events.settings import Permission, Settings
from store.config.endpoints import NamedEndpoints, read_endpoints
from store.config.keys import AUTH_TOKEN
from store.config.mcp_files import Servers
from store.config.mcp_servers import ServerConfig
from store.config.presets import PRESETS
from store.config.secrets import Secrets, is_provider_key, with_masks, without_credentials
from store.config.settings import HOOKS_KEY, Layer, file_layer, format_setting
from store.config.yamlfile import YamlError, read_yaml, update_yaml
from store.home import Home

HARMLESS = ("deny", "notify", "notify-min", "refine", "theme", "thinking")
"""A list of what is allowed, so that a new setting needs trust until someone decides otherwise."""
_ONLY_FORBIDS = ("deny",)
"""What a file that a command made may set unasked. The user may have added to it since."""
_MADE_BY_COMMANDS = "made-by-commands"

_SETTINGS, _MCP_JSON, PERMISSIONS = ".troupe/settings.yaml", ".mcp.json", "permissions.yaml"
_MODES_NARROW_TO_WIDE = get_args(Permission)


class Repository(msgspec.Struct, frozen=True):
    written: Layer
    servers: Servers
    guarded: tuple[str, ...]
    """Names of the settings that need trust. Every server, endpoint and hook does."""
    agreed: str
    """The digest that the user last trusted."""
    endpoints: NamedEndpoints

    @property
    def needs_trust(self) -> bool:
        return bool(self.guarded_names())

    @property
    def digest(self) -> str:
        servers = {name: server.for_digest() for name, server in self.servers.by_name.items()}
        parts = [{name: self.written.values[name] for name in self.guarded}, servers]
        if self.endpoints.by_name:  # Trust that was given to a file without any still holds.
            parts.append(self.endpoints.by_name)
        if self.written.hooks:
            parts.append({HOOKS_KEY: self.written.hooks})
        return sha256(json.dumps(msgspec.to_builtins(parts), sort_keys=True).encode()).hexdigest()

    @property
    def is_trusted(self) -> bool:
        return self.agreed == self.digest

    @property
    def layer(self) -> Layer:
        """The settings that apply."""
        left_out = () if self.is_trusted else self.guarded
        values = {k: value for k, value in self.written.values.items() if k not in left_out}
        problems = self.written.problems + self.servers.problems + self.endpoints.problems
        hooks = self.written.hooks if self.is_trusted else []
        return replace(self.written, values=values, problems=problems, hooks=hooks)

    def guarded_names(self) -> list[str]:
        return [
            *self.guarded,
            *(f"the MCP server {name}" for name in self.servers.by_name),
            *(f"the endpoint {name}" for name in self.endpoints.by_name),
            *[HOOKS_KEY] * bool(self.written.hooks),
        ]

    def describe(self) -> Iterator[str]:
        """All that trust would let in, without its secrets."""
        for name in self.guarded:
            value = format_setting(name, self.written.values[name])
            yield f"{name}: {without_credentials(value) if name.endswith('-url') else value}"
        for kind, listed in ("MCP server", self.servers), ("endpoint", self.endpoints):
            for name, config in listed.by_name.items():
                first, *rest = config.describe()
                yield f"{kind} {name}: {first}"
                yield from (f"  {line}" for line in rest)
        for hook in self.written.hooks:
            matcher = f" for {hook.matcher}" if hook.matcher else ""
            yield f"{hook.moment} hook{matcher}: {_without_tokens(hook.command)}"


def _without_tokens(command: str) -> str:
    """Only what cannot be shell code is hidden, so that a mask disguises nothing."""
    found = Secrets({}, detects=True).find(command)
    tokens = (each for each in found if re.fullmatch(r"[\w.+=-]+", command[each.start : each.end]))
    return with_masks(command, tokens)


def load_repository(home: Home, folder: Path) -> Repository:
    settings_root, json_root = (_root_with(name, folder) for name in (_SETTINGS, _MCP_JSON))
    written = file_layer(settings_root / _SETTINGS)
    for place in _places_in_repository(folder):
        if place != settings_root:
            _add_denied(written, file_layer(place / _SETTINGS))
    servers = Servers()
    servers.read(json_root / _MCP_JSON, json_root)
    servers.read(settings_root / _SETTINGS, settings_root)
    agreed, made = "", None
    with suppress(YamlError):  # It is reported where its rules are read.
        kept = read_yaml(home.project(folder) / PERMISSIONS)
        agreed, made = str(kept.as_written("trusted") or ""), kept.values.get(_MADE_BY_COMMANDS)
    settings_folder = os.path.relpath((settings_root / _SETTINGS).parent, folder)
    harmless = set(
        _ONLY_FORBIDS if isinstance(made, list) and settings_folder in made else HARMLESS
    )
    if mode := written.values.get("permission"):
        own_mode = file_layer(home.settings).values.get("permission", Settings().permission)
        if _MODES_NARROW_TO_WIDE.index(mode) <= _MODES_NARROW_TO_WIDE.index(own_mode):
            harmless.add("permission")
    guarded = tuple(name for name in written.values if name not in harmless)
    return Repository(written, servers, guarded, agreed, _endpoints_in(settings_root, home))


def _endpoints_in(root: Path, home: Home) -> NamedEndpoints:
    """Trusted or not, a repository takes over neither a name nor a key that has another use."""
    path = root / _SETTINGS
    if os.path.realpath(path) == os.path.realpath(home.settings):
        return NamedEndpoints()
    found = read_endpoints(path, root)
    own = read_endpoints(home.settings) if found.by_name else NamedEndpoints()
    others = [*PRESETS.values(), *own.by_name.values()]
    keys = {AUTH_TOKEN, *(name for each in others for name in each.variables)}
    for name, endpoint in list(found.by_name.items()):
        if name in (*PRESETS, *own.by_name, *own.left_out):
            found.skip(name, path, "a preset, or an endpoint of your own, has that name")
        elif taken := [
            each for each in endpoint.variables if each in keys or is_provider_key(each)
        ]:
            found.skip(name, path, f"{taken[0]} is another provider's key")
    return found


def allowed_endpoints(home: Home, folder: Path) -> NamedEndpoints:
    """The user's endpoints and, if it is trusted, the repository's."""
    allowed, repository = read_endpoints(home.settings), load_repository(home, folder)
    if repository.is_trusted:  # Otherwise a stranger could choose what the model may not see.
        allowed.headers += repository.endpoints.headers
    for name, reason in repository.endpoints.left_out.items():
        if name not in (*PRESETS, *allowed.by_name):
            allowed.left_out.setdefault(name, reason)
    for name, endpoint in repository.endpoints.by_name.items():
        if repository.is_trusted:
            allowed.by_name[name] = endpoint
        else:
            allowed.left_out[name] = (
                f"The endpoint {name} is in this repository's settings, which are not trusted."
                " See /trust."
            )
    return allowed


def _places_in_repository(folder: Path) -> list[Path]:
    """The folder and those above it, up to the outermost repository, as this may be a submodule."""
    places = [folder, *folder.parents]
    while len(places) > 1 and not os.path.lexists(places[-1] / ".git"):
        places.pop()
    return places


def _add_denied(layer: Layer, other: Layer) -> None:
    layer.unread_guards += other.unread_guards
    if denied := other.values.get("deny"):
        layer.values["deny"] = [*layer.values.get("deny", ()), *denied]


def allowed_servers(home: Home, folder: Path) -> dict[str, ServerConfig]:
    """The user's servers and, if it is trusted, the repository's, in the order of their names."""
    servers = Servers()
    servers.read(home.settings, folder)
    added: dict[str, ServerConfig] = {}
    # Every masking asks, and most repositories have neither file.
    places = product((folder, repository_root(folder)), (_SETTINGS, _MCP_JSON))
    if any(os.path.lexists(f"{place}/{name}") for place, name in places):
        repository = load_repository(home, folder)
        added = repository.servers.by_name if repository.is_trusted else {}
    return dict(sorted((servers.by_name | added).items()))


def repository_settings(folder: Path) -> Path:
    return _root_with(_SETTINGS, folder) / _SETTINGS


def save_trust(project: Path, digest: str) -> None:
    """An empty digest ends the trust."""
    update_yaml(project / PERMISSIONS, "trusted", lambda _: digest)


def remember_made(project: Path, names: Sequence[str]) -> None:
    """Settings in a folder that a confined command made wait for trust, even the harmless ones."""

    def added(known: object) -> list[object]:
        earlier = known if isinstance(known, list) else []
        return [*earlier, *(name for name in folders if name not in earlier)]

    if folders := [name for name in names if Path(name).name == Path(_SETTINGS).parent.name]:
        update_yaml(project / PERMISSIONS, _MADE_BY_COMMANDS, added)


def _root_with(name: str, folder: Path) -> Path:
    # Unlike `Path.exists`, this is false, and no error, in a folder that may not be searched.
    return folder if os.path.lexists(folder / name) else repository_root(folder)


def repository_root(folder: Path) -> Path:
    """Outside a Git repository, the folder itself."""
    place = str(folder)  # Every call asks several times, and pathlib would triple the cost.
    while not os.path.lexists(f"{place}/.git"):
        if place == (place := os.path.dirname(place) or "."):  # noqa: PTH120
            return folder
    return Path(place)
