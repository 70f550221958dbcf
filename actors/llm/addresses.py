"""Server addresses, and the credentials that people put in them."""

from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import SplitResult, unquote, unquote_plus, urlsplit

from actors.llm.wire.base import ModelError
from actors.world.http.addresses import Unprinted, basic_authorization
from store.config.secrets import HIDDEN, SECRET_NAME

_OLLAMA_PORT = 11434
_REACHED_AT = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_PUBLIC_HEADERS = ("content-type", "anthropic-version", "anthropic-beta")
_SHORTEST_SECRET_CHARS = 4
"""Hiding a shorter value, such as the 1 of `?v=1`, would only garble the message."""


class Credentials(Unprinted, frozen=True):
    userinfo: str = ""
    query: str = ""

    def headers(self) -> dict[str, str]:
        if not self.userinfo:
            return {}
        user, _, password = self.userinfo.partition(":")
        return {"authorization": basic_authorization(unquote(user), unquote(password))}

    def redact(self, message: str, headers: Mapping[str, str]) -> str:
        """Servers echo the keys that they refuse, so their words are cleaned too."""
        values = [*self.userinfo.split(":", 1)]
        values += [pair.split("=", 1)[-1] for pair in self.query.split("&")]
        values += [
            value.rpartition(" ")[2]
            for name, value in [*headers.items(), *self.headers().items()]
            if SECRET_NAME.search(name)
        ]
        values += [value for name, value in headers.items() if name not in _PUBLIC_HEADERS]
        secrets = {*values, *map(unquote, values), *map(unquote_plus, values)}
        for secret in sorted(secrets, key=lambda each: (-len(each), each)):
            if len(secret) >= _SHORTEST_SECRET_CHARS:
                message = message.replace(secret, HIDDEN)
        return message


def split_credentials(url: str, source: str = "--base-url") -> tuple[str, Credentials]:
    """The address that may be shown and logged, and the rest. A missing scheme is http."""
    parts = _parse(url, source, "http://127.0.0.1:1234/v1")
    userinfo, _, host = parts.netloc.rpartition("@")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}", Credentials(userinfo, parts.query)


def ollama_address(host_variable: str) -> str:
    """OLLAMA_HOST as a URL. It also sets where Ollama listens, hence `0.0.0.0` and `:11434`."""
    text = host_variable.strip().strip("\"'").strip()
    has_scheme = "://" in text
    if text.isdecimal():
        text = f":{text}"
    elif not has_scheme and "::" in text and "[" not in text:
        text = f"[{text}]"
    if not text or text.startswith(":"):
        text = _REACHED_AT[""] + text
    parts = _parse(text, "OLLAMA_HOST", f"127.0.0.1:{_OLLAMA_PORT}")
    host = parts.hostname or ""
    host = _REACHED_AT.get(host, host)
    netloc = "".join(parts.netloc.rpartition("@")[:2]) + (f"[{host}]" if ":" in host else host)
    # As in Ollama's own client, a scheme brings its own default port.
    if port := parts.port or (None if has_scheme else _OLLAMA_PORT):
        netloc += f":{port}"
    return parts._replace(netloc=netloc).geturl()


def _parse(text: str, setting: str, example: str) -> SplitResult:
    text = text.strip()
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"http://{text}")
        has_host = parts.hostname and " " not in parts.hostname and parts.port != 0
        if parts.scheme in ("http", "https") and has_host and text.isprintable():
            return parts
    # The text is not repeated: where it cannot be parsed, a password cannot be told from the rest.
    message = f"{setting} is not an http or https address. Write it like {example}."
    raise ModelError.rejected(message)
