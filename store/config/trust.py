"""A repository's own settings, and how much of them the user has agreed to."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import get_args

import msgspec

from events.settings import Permission, Settings
from store.config.mcp_servers import ServerConfig, Servers
from store.config.secrets import without_credentials
from store.config.settings import Layer, file_layer, format_setting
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
    """Names of the settings that need trust. Every server does."""
    agreed: str
    """The digest that the user last trusted."""

    @property
    def needs_trust(self) -> bool:
        return bool(self.guarded or self.servers.by_name)

    @property
    def digest(self) -> str:
        parts = {name: self.written.values[name] for name in self.guarded}, self.servers.by_name
        return sha256(json.dumps(msgspec.to_builtins(parts), sort_keys=True).encode()).hexdigest()

    @property
    def is_trusted(self) -> bool:
        return self.agreed == self.digest

    @property
    def layer(self) -> Layer:
        """The settings that apply."""
        left_out = () if self.is_trusted else self.guarded
        values = {k: value for k, value in self.written.values.items() if k not in left_out}
        problems = self.written.problems + self.servers.problems
        return Layer(self.written.origin, values, problems, self.written.unread_guards)

    def guarded_names(self) -> list[str]:
        return [*self.guarded, *(f"the MCP server {name}" for name in self.servers.by_name)]

    def describe(self) -> Iterator[str]:
        """All that trust would let in, without its secrets."""
        for name in self.guarded:
            value = format_setting(name, self.written.values[name])
            yield f"{name}: {without_credentials(value) if name.endswith('-url') else value}"
        for name, server in self.servers.by_name.items():
            first, *rest = server.describe()
            yield f"MCP server {name}: {first}"
            yield from (f"  {line}" for line in rest)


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
    return Repository(written, servers, guarded, agreed)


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
    repository = load_repository(home, folder)
    added = repository.servers.by_name if repository.is_trusted else {}
    return dict(sorted((servers.by_name | added).items()))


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
    return next(
        (place for place in (folder, *folder.parents) if os.path.lexists(place / ".git")), folder
    )
