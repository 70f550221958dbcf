"""Where settings come from, and which source wins."""

import os
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct, field
from msgspec.structs import FieldInfo

from events.regex import regex
from events.settings import Settings
from events.units import format_duration, parse_duration_s, parse_size
from store.config.endpoints import BUILT_IN, ENDPOINTS_KEY
from store.config.patterns import split_patterns
from store.config.presets import PRESETS
from store.config.yamlfile import Document, YamlError, read_yaml, update_yaml
from store.errors import UsageError
from store.textfile import SMALL_FILE_LIMIT_BYTES

if TYPE_CHECKING:
    from store.config.hooks import WrittenHook

SERVERS_KEY = "mcpServers"
"""It shares the settings' files, but holds secrets, and so is never a setting."""
HOOKS_KEY = "hooks"
"""A command may hold a secret too."""

ADDING_UP = ("deny", "sandbox-read", "sandbox-write")
"""Lists to which every source adds, so that none lifts what another forbids or needs."""

_GUARDS = ("deny", "permission")
_NAMES_GUARD = regex(r"(?:^|[\r\n])[^#\r\n]*?\b(deny|permission)", re.IGNORECASE)
_NAMES_HOOK = regex(r"(?:^|[\r\n])[^#\r\n]*?PreToolUse", re.IGNORECASE)
_HOW_TO_WRITE = (
    'Write each once, with plain spaces and no tabs, as in `deny: [.env, "*.pem"]` and'
    " `permission: ask`. A pattern that starts with * needs quotes."
)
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
        value = _parse(info, written)
    except ValueError as error:
        raise UsageError(f"`{name}` must be {error}, not {written!r}") from None
    if name != "deny":
        return value
    try:
        return split_patterns(written if isinstance(written, str) else value)
    except ValueError as error:
        raise UsageError(str(error)) from None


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


class Layer(Struct):
    """The settings that one source gives. A bad one is left out, and told in `problems`."""

    origin: str
    values: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    unread_guards: list[str] = field(default_factory=list)
    """Problems that may have cost it a `deny` or `permission`. No session starts with one."""
    hooks: list["WrittenHook"] = field(default_factory=list)
    unread_hooks: list[str] = field(default_factory=list)
    """Problems that may have cost it a `PreToolUse` hook. No session starts with one either."""

    def take(self, name: str, written: Any) -> None:
        self.values[name] = value = parse_setting(name, written)
        for pattern in value if name == "deny" else ():
            if pattern.startswith("!"):
                self.problems.append(
                    f"{self.origin}: `deny` has no exceptions, so `{pattern}` was skipped."
                    " Name only the files to deny."
                )

    def skip(self, problem: str, *, is_guard: bool, note: str = " (skipped)") -> None:
        if is_guard:
            self.unread_guards.append(problem)
        else:
            self.problems.append(problem + note)


def file_layer(path: Path) -> Layer:
    layer = Layer(str(path))
    try:
        document = read_yaml(path)
    except YamlError as error:
        if not (is_guard := _may_name(_NAMES_GUARD, path)) and _may_name(_NAMES_HOOK, path):
            layer.unread_hooks.append(str(error))
        else:
            layer.skip(str(error), is_guard=is_guard, note=". The file was skipped.")
        return layer

    def skip_hook(problem: str, is_guard: bool, key: str = HOOKS_KEY) -> None:
        told = str(document.error(key, problem))
        if is_guard:
            layer.unread_hooks.append(told)
        else:
            layer.problems.append(f"{told} (skipped)")

    for name in document.values:
        try:
            if (
                name in (SERVERS_KEY, ENDPOINTS_KEY)
                or (written := document.as_written(name)) is None
            ):
                continue
            if name == HOOKS_KEY:
                from store.config.hooks import parse_hooks

                layer.hooks = parse_hooks(written, skip_hook)
            else:
                layer.take(name, written)
        except UsageError as error:
            if _NAMES_HOOK.search(f"{name} {document.values[name]}"):
                skip_hook(f"{error}. Hooks go under `hooks`", True, name)
            else:
                is_guard = _is_guard(name, document)
                layer.skip(str(document.error(name, str(error))), is_guard=is_guard)
    return layer


def _may_name(guard: re.Pattern[str], path: Path) -> bool:
    try:
        if not os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` can raise.)
            return False
        with path.open("rb") as file:
            data = file.read(16 * SMALL_FILE_LIMIT_BYTES)
            is_cut = bool(file.read(1))
    except OSError:
        return True
    # Without its NULs, UTF-16 spells these words as every other encoding does.
    return is_cut or bool(guard.search(data.replace(b"\0", b"").decode("ascii", "replace")))


def _is_guard(name: str, document: Document) -> bool:
    """Also a misspelt one, and one that is indented under another key."""
    if get_close_matches(name.lower(), _GUARDS, cutoff=0.75):
        return True
    if name not in document.nodes:
        return False
    key, value = document.nodes[name]
    return bool(_NAMES_GUARD.search(document.text[key.start_mark.index : value.end_mark.index]))


def environment_layer(environment: Mapping[str, str]) -> Layer:
    layer = Layer("environment")
    for name in setting_fields():
        try:
            if written := environment.get(variable_of(name)):
                layer.take(name, written)
        except UsageError as error:
            layer.skip(f"{variable_of(name)}: {error}", is_guard=name in _GUARDS)
    return layer


def require_guards(layers: Sequence[Layer]) -> None:
    """Raises `UsageError` if going on could send a denied file, or widen the mode."""
    if unread := [problem for layer in layers for problem in layer.unread_guards]:
        reason = "troupe does not start until it can read `deny` and `permission`."
        raise UsageError("\n".join([*unread, f"{reason} {_HOW_TO_WRITE}"]))
    if unread := [problem for layer in layers for problem in layer.unread_hooks]:
        reason = "troupe does not start until it can read the `PreToolUse` hooks."
        raise UsageError("\n".join([*unread, f"{reason} See docs/hooks.md."]))


def combine(layers: Sequence[Layer]) -> tuple[Settings, dict[str, str]]:
    """The settings in force, and the origin of each that is not a default. Later layers win."""
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for layer in layers:
        earlier, later = (
            each.get("model", "").partition("/")[0] for each in (values, layer.values)
        )
        if later and later != earlier and (earlier or later not in (*BUILT_IN, *PRESETS)):
            # An endpoint named for one provider must never get another provider's key.
            values.pop("base-url", None)
            origins.pop("base-url", None)
        values |= layer.values
        origins |= dict.fromkeys(layer.values, layer.origin)
    for name in ADDING_UP:
        items = (item for layer in layers for item in layer.values.get(name, ()))
        values[name] = list(dict.fromkeys(items))
    return msgspec.convert(values, Settings), origins


def save_setting(path: Path, name: str, value: Any) -> None:
    is_duration = setting_fields()[name].name.endswith("_s")
    update_yaml(path, name, lambda _: format_duration(value) if is_duration else value)
