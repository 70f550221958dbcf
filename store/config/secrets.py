"""Keeping secrets out of the log."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from events.regex import regex

if TYPE_CHECKING:
    from store.config.detection.finding import KnownValue
    from store.config.detection.headers import Header

KEY_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "TROUPE_API_KEY",
)
STORED_KEY_PREFIX = "TROUPE_LOGIN_"
"""Starts the name of a variable that holds a stored key of any other provider or endpoint."""
HIDDEN = "***"
SECRET_NAME = regex(
    r"auth(?!ors?\b)|cookie|credential|jwt|key(?!word)|pass|pwd|secret|session|signature|token"
    r"|\b(?:app_?id|sig)\b",
    re.IGNORECASE,
)
"""Finds a header, a URL's parameter or an MCP server's option whose value must not be shown."""


def without_credentials(url: str) -> str:
    """A URL without its user, password and query."""
    return re.sub(r"^(\w+://)?[^/]*@", r"\1", url.partition("?")[0])


def is_provider_key(variable: str) -> bool:
    return variable in KEY_VARIABLES or variable.startswith(STORED_KEY_PREFIX)


def child_environment(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not is_provider_key(name)}


MASK = regex(r"\[masked:\w+\]")
_SECRET_VARIABLE = regex(
    r"(?:^|_)(?:API)?KEY(?:_|$)|TOKEN(?!S|IZ)|SECRET|PASS(?:WORD|WD|PHRASE)?(?:_|$)|CREDENTIAL|APP_ID$|(?:^|_)PAT$"
)
"""Narrower than `SECRET_NAME`, because these variables' values are masked in every text, and those
of `GIT_AUTHOR_NAME` or `XDG_SESSION_TYPE` must stay readable."""
_NAMES_A_PLACE = regex(r"_(?:FILE|PATH|DIR|URL|ENDPOINT)$")
_URL_PASSWORD = regex(r"://[^/:@\s]*:([^/@\s]+)@")
LISTEN_TOKEN_PREFIX = "troupe_listen_"
"""The gateway's tokens are in no variable, so they are known by their shape."""
_LISTEN_TOKEN = regex(LISTEN_TOKEN_PREFIX + "[0-9a-f]{16,}")


class Hidden(NamedTuple):
    start: int
    end: int
    mask: str


def with_masks(text: str, hidden: Iterable[Hidden]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, mask in hidden:
        parts += text[position:start], mask
        position = end
    return "".join([*parts, text[position:]])


class Secrets:
    """Masks the values of secret-looking environment variables, and the tokens of `--listen`.

    If it `detects`, it also masks what the detector finds, and the secrets in `folder`'s files.
    Those are read once, on first use, so an instance serves one piece of work. The detector is
    imported then too, as a launch may not need it.
    """

    def __init__(
        self,
        environment: Mapping[str, str],
        *,
        detects: bool = False,
        folder: Path | None = None,
        more: Callable[[], Mapping[str, str]] = dict,
        headers: Callable[[], Iterable[tuple[str, str]]] = tuple,
    ) -> None:
        """On first use, `more` gives further secret variables, and `headers` names with values."""
        self._more, self._read_headers = more, headers
        self._environment, self._detects, self._folder = environment, detects, folder

    def without_files(self) -> "Secrets":
        return Secrets(
            self._environment, detects=self._detects, more=self._more, headers=self._read_headers
        )

    def find(self, text: str, path: str = "", *, is_cut: bool = False) -> list[Hidden]:
        """The secrets in order. `path` names the file that the text is from, if any."""
        from store.config.detection.find import find_secrets, merged
        from store.config.detection.finding import Finding
        from store.config.detection.tokens import find_unfinished_token

        found = [each for known in self._in_environment for each in known.find(text)]
        found += (Finding("LISTEN_TOKEN", m.span(), True) for m in _LISTEN_TOKEN.finditer(text))
        found += (each for header in self._headers for each in header.find(text))
        if self._detects:
            # Of several names for one value, the one beside it is the best.
            detected = list(find_secrets(text, path))
            found += (each for known in self._in_files if known.lead for each in known.find(text))
            found += (each for each in detected if each.is_named)
            found += (e for known in self._in_files if not known.lead for e in known.find(text))
            found += detected
        if is_cut:
            for known in (*self._in_environment, *self._in_files):
                found += known.find_at_ends(text)
            found += find_unfinished_token(text) if self._detects else ()
        return [Hidden(*each.span, each.mask_in(text)) for each in merged(found)]

    def mask(self, text: str, path: str = "") -> str:
        return with_masks(text, self.find(text, path)) if text else text

    def mask_excerpt(self, text: str) -> str:
        """Also masks the part of a secret that is left where an excerpt starts or ends."""
        return with_masks(text, self.find(text, is_cut=True))

    @cached_property
    def _in_environment(self) -> "list[KnownValue]":
        from store.config.detection.finding import SHORTEST_CHARACTERS, KnownValue

        known = []
        for name, value in (*sorted(self._environment.items()), *self._more().items()):
            values = _URL_PASSWORD.findall(value)
            if _SECRET_VARIABLE.search(name.upper()) and not _NAMES_A_PLACE.search(name.upper()):
                values += value.splitlines()  # A key of many lines may be read a page at a time.
            for secret in map(str.strip, values):
                if len(secret) >= SHORTEST_CHARACTERS and not secret.startswith("-----"):
                    known.append(KnownValue(secret, name))
        return known

    @cached_property
    def _headers(self) -> "list[Header]":
        from store.config.detection.headers import Header

        return [Header(*pair) for pair in dict.fromkeys(self._read_headers())]

    @cached_property
    def _in_files(self) -> "list[KnownValue]":
        from store.config.detection.nearby import values_near

        return values_near(self._folder) if self._detects and self._folder else []
