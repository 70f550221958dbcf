"""Where settings come from, and which source wins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec.structs import FieldInfo

from events.settings import Settings
from events.units import format_duration, parse_duration_s, parse_size
from store.config.yamlfile import YamlError, read_yaml, update_yaml
from store.errors import UsageError

SERVERS_KEY = "mcpServers"
"""It shares the settings' files, but holds secrets, and so is never a setting."""

_ON, _OFF = ("on", "true", "yes", "1"), ("off", "false", "no", "0")


@cache
def setting_fields() -> dict[str, FieldInfo]:
    return {info.encode_name: info for info in msgspec.structs.fields(Settings)}


def describe_setting(name: str) -> str:
    return str(get_args(setting_fields()[name].type)[1].description)


def variable_of(name: str) -> str:
    return "TROUPE_" + name.upper().replace("-", "_")


def parse_setting(name: str, written: Any) -> Any:
    """The typed value of what a person wrote. Raises `UsageError`."""
    info = setting_fields().get(name)
    if info is None:
        close = get_close_matches(name.lower(), setting_fields(), n=1)
        raise UsageError(
            f"`{name}` is not a setting" + (f"; did you mean `{close[0]}`?" if close else "")
        )
    try:
        return _parse(info, written)
    except ValueError as error:
        raise UsageError(f"`{name}` must be {error}, not {written!r}") from None


def _parse(info: FieldInfo, written: Any) -> Any:
    kind = get_args(info.type)[0]
    if get_origin(kind) is tuple:
        items = written.split(",") if isinstance(written, str) else written
        if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
            raise ValueError("a list of strings")
        return [item.strip() for item in items if item.strip()]
    if not isinstance(written, str):
        raise ValueError("a single value")
    text = written.strip()
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            raise ValueError("one of " + ", ".join(get_args(kind)))
        return text.lower()
    if kind is bool:
        if text.lower() not in _ON + _OFF:
            raise ValueError("on or off")
        return text.lower() in _ON
    if info.name.endswith("_s"):
        return parse_duration_s(text)
    return parse_size(text) if kind is int else text


def format_setting(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return ", ".join(value)
    return format_duration(value) if setting_fields()[name].name.endswith("_s") else str(value)


@dataclass
class Layer:
    """The settings that one source gives. A bad one is left out, and told in `problems`."""

    origin: str
    values: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def file_layer(path: Path) -> Layer:
    layer = Layer(str(path))
    try:
        document = read_yaml(path)
    except YamlError as error:
        layer.problems.append(f"{error}. The file was skipped.")
        return layer
    for name in document.values:
        try:
            if name != SERVERS_KEY and (written := document.as_written(name)) is not None:
                layer.values[name] = parse_setting(name, written)
        except UsageError as error:
            layer.problems.append(f"{document.error(name, str(error))} (skipped)")
    return layer


def environment_layer(environment: Mapping[str, str]) -> Layer:
    layer = Layer("environment")
    for name in setting_fields():
        try:
            if written := environment.get(variable_of(name)):
                layer.values[name] = parse_setting(name, written)
        except UsageError as error:
            layer.problems.append(f"{variable_of(name)}: {error} (skipped)")
    return layer


def combine(layers: Sequence[Layer]) -> tuple[Settings, dict[str, str]]:
    """The settings in force, and the origin of each that is not a default. Later layers win.

    Only `deny` adds up, so that no layer lifts what another forbids.
    """
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for layer in layers:
        earlier, later = values.get("model"), layer.values.get("model")
        if earlier and later and earlier.partition("/")[0] != later.partition("/")[0]:
            # An endpoint named for one provider must never get another provider's key.
            values.pop("base-url", None)
            origins.pop("base-url", None)
        values |= layer.values
        origins |= dict.fromkeys(layer.values, layer.origin)
    denied = (pattern for layer in layers for pattern in layer.values.get("deny", ()))
    values["deny"] = list(dict.fromkeys(denied))
    return msgspec.convert(values, Settings), origins


def save_setting(path: Path, name: str, value: Any) -> None:
    is_duration = setting_fields()[name].name.endswith("_s")
    update_yaml(path, name, lambda _: format_duration(value) if is_duration else value)
