"""Keeping secrets out of the log."""

import re
from collections.abc import Mapping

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
HIDDEN = "***"
SECRET_NAME = re.compile(
    r"auth(?!ors?\b)|cookie|credential|jwt|key(?!word)|pass|pwd|secret|session|signature|token"
    r"|\b(?:app_?id|sig)\b",
    re.IGNORECASE,
)
"""Finds a header, a URL's parameter or an MCP server's option whose value must not be shown."""


def without_credentials(url: str) -> str:
    """A URL without its user, password and query."""
    return re.sub(r"^(\w+://)?[^/]*@", r"\1", url.partition("?")[0])


def child_environment(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in KEY_VARIABLES}


MASK = re.compile(r"\[masked:\w+\]")
_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:API)?KEY(?:_|$)|TOKEN(?!S|IZ)|SECRET|PASS(?:WORD|WD|PHRASE)?(?:_|$)|CREDENTIAL|APP_ID$|(?:^|_)PAT$"
)
"""Narrower than `SECRET_NAME`, because these variables' values are masked in every text, and those
of `GIT_AUTHOR_NAME` or `XDG_SESSION_TYPE` must stay readable."""
_NAMES_A_PLACE = re.compile(r"_(?:FILE|PATH|DIR|URL|ENDPOINT)$")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
LISTEN_TOKEN_PREFIX = "troupe_listen_"
"""The gateway's tokens are in no variable, so they are known by their shape."""
_LISTEN_TOKEN = re.compile(LISTEN_TOKEN_PREFIX + "[0-9a-f]{16,}")
_SHORTEST_CHARACTERS = 8
"""Masking a shorter value would mangle ordinary text."""


class Secrets:
    """The values of secret-looking environment variables, and the tokens of `--listen`."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._masks: dict[str, str] = {}
        for name, value in sorted(environment.items()):
            values = _URL_PASSWORD.findall(value)
            if _SECRET_VARIABLE.search(name.upper()) and not _NAMES_A_PLACE.search(name.upper()):
                values += value.splitlines()  # A key of many lines may be read a page at a time.
            for secret in map(str.strip, values):
                if len(secret) >= _SHORTEST_CHARACTERS and not secret.startswith("-----"):
                    self._masks.setdefault(secret, "[masked:" + re.sub(r"\W", "_", name) + "]")

    def mask(self, text: str) -> str:
        for secret in sorted(self._masks, key=len, reverse=True):
            text = text.replace(secret, self._masks[secret])
        return _LISTEN_TOKEN.sub("[masked:LISTEN_TOKEN]", text)

    def mask_excerpt(self, text: str) -> str:
        """Also masks the part of a secret that is left where an excerpt starts or ends."""
        text = self.mask(text)
        for secret, mask in self._masks.items():
            for size in range(min(len(secret), len(text)), _SHORTEST_CHARACTERS - 1, -1):
                if text.endswith(secret[:size]):
                    text = text[:-size] + mask
                if text.startswith(secret[-size:]):
                    text = mask + text[size:]
        return text
