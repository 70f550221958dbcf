"""Named endpoints: the form in which settings and presets describe a model server."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, replace

from events.regex import regex
from events.units import parse_size
from store.config.secrets import HIDDEN, without_credentials
from store.config.yamlfile import YamlError, read_yaml
from store.errors import explain_invalid

if TYPE_CHECKING:
    import yaml

ENDPOINTS_KEY = "endpoints"
"""It shares the settings' files, but holds secrets, and so is never a setting."""
BUILT_IN = (
    *("anthropic", "openai", "gemini", "openrouter", "deepseek", "groq"),
    *("compat", "ollama", "local"),
)
"""The names that no endpoint may take. It may take a later preset's, so a new one breaks none."""
REASONING_STYLES = {
    "chat": ("effort", "template", "thinking", "enabled"),
    "responses": ("optional", "from-low", "from-medium", "only-high"),
    "messages": ("adaptive", "always-adaptive", "budget"),
    "gemini": ("level", "budget"),
    "ollama": ("switch", "levels"),
}
"""Each protocol, with the ways in which it can ask a model to reason."""

VARIABLE = regex(r"\$\{(\w+)\}")
_NAME = regex(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_VARIABLE_NAME = regex(r"[A-Z_][A-Z0-9_]*|[a-z_]+")
"""Narrow enough that a key, pasted in its variable's place, is not repeated in a message."""
_HEADER_NAME = regex(r"[A-Za-z0-9_.-]+")
_SET_BY_HTTP = ("content-length", "transfer-encoding", "connection")

Price = Annotated[float, Meta(ge=0, le=1e6)]
Tokens = Annotated[int, Meta(gt=0, le=10**9)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class _Form(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """A misspelt field is an error, since it may be the one that says where a key goes."""


class PriceConfig(_Form, frozen=True):
    input: Price
    output: Price
    cache_read: Price | None = None
    cache_write: Price | None = None


class ModelConfig(_Form, frozen=True):
    """What is left as None is asked of the server, or guessed."""

    window: Tokens | None = None
    max_output: Tokens | None = None
    tools: bool | None = None
    small: bool | None = None
    media: tuple[Literal["image", "pdf", "audio", "video"], ...] | None = None
    reasoning: str | None = None
    efforts: tuple[Effort, ...] | None = None
    prices: PriceConfig | None = None


class EndpointConfig(_Form, frozen=True):
    base_url: str
    protocol: str = "chat"
    key_env: str = ""
    key_command: str = ""
    key_header: str = ""
    """The header for the key, where it is not the protocol's own."""
    cwd: str = ""
    """Where `key_command` runs. Empty is the user's home, where no repository can plant a file."""
    headers: dict[str, str] = {}
    default_model: str = ""
    cheap_model: str = ""
    models: dict[str, ModelConfig] = {}
    """By name, or by a pattern with `*`."""

    @property
    def variables(self) -> list[str]:
        """The environment variables whose values it is sent."""
        in_headers = (name for value in self.headers.values() for name in VARIABLE.findall(value))
        return [*filter(None, [self.key_env]), *in_headers]

    @property
    def named_models(self) -> list[str]:
        return [name for name in self.models if "*" not in name]

    def about(self, model: str) -> ModelConfig:
        """All the entries that match, of which the later ones win."""
        about = ModelConfig()
        for pattern, entry in self.models.items():
            if pattern == model or fnmatchcase(model, pattern):
                about = replace(about, **{k: v for k, v in asdict(entry).items() if v is not None})
        return about

    def describe(self) -> Iterator[str]:
        """Lines for the user to judge it by. They show variables, but no header's own text."""
        yield f"{self.protocol} at {without_credentials(self.base_url)}"
        if self.key_env:
            yield f"is sent the key in {self.key_env}"
        if self.key_command:
            yield f"runs {self.key_command} in {self.cwd or '~'}"
        for name, value in self.headers.items():
            yield f"{name}: {' '.join(m[0] for m in VARIABLE.finditer(value)) or HIDDEN}"


class NamedEndpoints(Struct):
    by_name: dict[str, EndpointConfig] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each of the others cannot be used. No preset of the same name stands in for one."""
    problems: list[str] = field(default_factory=list)
    headers: list[tuple[str, str]] = field(default_factory=list)
    """As written, even in a skipped entry, which is the one that a model is asked to look at."""

    def skip(self, name: str, path: Path, reason: str) -> None:
        self.by_name.pop(name, None)
        self.problems.append(f"{path}: the endpoint `{name}` was skipped: {reason}.")
        if name not in BUILT_IN:
            self.left_out[name] = self.problems[-1]


def read_endpoints(path: Path, folder: Path | None = None) -> NamedEndpoints:
    """A `cwd` is taken from `folder`, if one is given."""
    found = NamedEndpoints()
    entries: object = {}
    with suppress(YamlError):  # It is reported where its settings are read.
        if written := read_yaml(path).nodes.get(ENDPOINTS_KEY):
            entries = _as_meant(written[1])
    if not isinstance(entries, dict):
        found.problems.append(f"{path}: `{ENDPOINTS_KEY}` must map names to endpoints (skipped)")
        return found
    for name, entry in entries.items():
        if isinstance(entry, dict) and isinstance(headers := entry.get("headers"), dict):
            found.headers += ((header, str(value)) for header, value in headers.items())
        try:
            endpoint = _parse(name, entry)
        except ValueError as error:
            found.skip(name, path, explain_invalid(error))
        else:
            cwd = str(folder / endpoint.cwd) if folder else endpoint.cwd
            found.by_name[name] = replace(endpoint, cwd=cwd)
    return found


def _parse(name: str, entry: object) -> EndpointConfig:
    if name in BUILT_IN:
        raise ValueError("a provider has that name")
    if not _NAME.fullmatch(name):
        raise ValueError("a name holds only letters, digits, dots, dashes and underscores")
    endpoint = msgspec.convert(entry, EndpointConfig, strict=False)
    if endpoint.protocol not in REASONING_STYLES:
        raise ValueError(f"`protocol` must be one of {', '.join(REASONING_STYLES)}")
    if not _is_address(endpoint.base_url):
        raise ValueError("`base-url` must be an address like https://gateway.example.com/v1")
    if endpoint.key_env and endpoint.key_command:
        raise ValueError("give `key-env` or `key-command`, not both")
    if endpoint.key_env and not _VARIABLE_NAME.fullmatch(endpoint.key_env):
        raise ValueError("`key-env` must be a variable's name, like WORK_KEY")
    for header in (*endpoint.headers, *filter(None, [endpoint.key_header])):
        if not _HEADER_NAME.fullmatch(header) or header.lower() in _SET_BY_HTTP:
            raise ValueError("a header's name is not one that can be set")
    for header, value in endpoint.headers.items():
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"the header {header} holds a character that HTTP cannot send")
    styles = ("none", *REASONING_STYLES[endpoint.protocol])
    if any(model.reasoning not in (None, *styles) for model in endpoint.models.values()):
        raise ValueError(f"`reasoning` must be one of {', '.join(styles)}")
    return endpoint


def _is_address(text: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(text)
        is_plain = text.isprintable() and " " not in text and parts.port != 0
        return is_plain and parts.scheme in ("http", "https") and bool(parts.hostname)
    return False


def _as_meant(node: "yaml.Node", key: str = "", parent: str = "") -> object:
    """Values stay as they were written, since YAML would read a header's `010` as 8.

    An empty field is an absent one, and `window: 128k` is a number.
    """
    import yaml

    if isinstance(node, yaml.MappingNode):
        return {
            str(name.value): _as_meant(value, str(name.value), key)
            for name, value in node.value
            if key == "models" or not value.tag.endswith(":null")
        }
    if isinstance(node, yaml.SequenceNode):
        return [_as_meant(item) for item in node.value]
    if node.tag.endswith(":null"):
        return {}
    text = str(node.value).strip()
    if parent != "headers" and key in ("window", "max-output"):
        with suppress(ValueError):
            return parse_size(text)
    if parent != "headers" and node.tag.endswith(":bool"):
        is_on = text.lower() in ("true", "yes", "on")
        return "none" if key == "reasoning" and not is_on else is_on
    return text
