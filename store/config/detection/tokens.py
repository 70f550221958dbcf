"""Tokens that their vendors mark with a prefix."""

import re
from collections.abc import Iterator

from events.regex import regex
from store.config.detection.finding import Finding

_ALNUM, _URL_SAFE = "[A-Za-z0-9]", "[A-Za-z0-9_-]"
_SHAPES = (
    ("ANTHROPIC_KEY", "sk-", rf"ant-[a-z]+\d\d-{_URL_SAFE}{{32,}}"),
    ("OPENROUTER_KEY", "sk-", r"or-v1-[0-9a-f]{48,}"),
    ("OPENAI_KEY", "sk-", rf"(?:proj|svcacct|admin)-{_URL_SAFE}{{32,}}"),
    ("API_KEY", "sk-", rf"{_ALNUM}{{32,}}"),
    ("STRIPE_KEY", "sk_", rf"(?:live|test)_{_ALNUM}{{24,}}"),
    ("STRIPE_KEY", "rk_", rf"(?:live|test)_{_ALNUM}{{24,}}"),
    ("WEBHOOK_SECRET", "whsec_", r"[A-Za-z0-9+/]{32,}=*"),
    ("GROQ_KEY", "gsk_", rf"{_ALNUM}{{48,}}"),
    ("XAI_KEY", "xai-", rf"{_ALNUM}{{64,}}"),
    ("HUGGING_FACE_TOKEN", "hf_", rf"{_ALNUM}{{34,}}"),
    ("GITHUB_TOKEN", "gh", rf"[pousr]_{_ALNUM}{{36,}}"),
    ("GITHUB_TOKEN", "github_pat_", r"[A-Za-z0-9_]{60,}"),
    ("GITLAB_TOKEN", "glpat-", rf"{_URL_SAFE}{{20,}}(?:\.{_ALNUM}+)*"),
    ("AWS_KEY_ID", "AKIA", r"[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    ("AWS_KEY_ID", "ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    ("GOOGLE_KEY", "AIza", rf"{_URL_SAFE}{{35}}(?![A-Za-z0-9+/])"),
    ("GOOGLE_SECRET", "GOCSPX-", rf"{_URL_SAFE}{{28,}}"),
    ("GOOGLE_TOKEN", "ya29.", rf"(?:c\.)?{_URL_SAFE}{{50,}}"),
    ("SLACK_TOKEN", "xox", r"[abeprs]-\d[A-Za-z0-9-]{20,}"),
    ("SLACK_TOKEN", "xapp-", r"\d-[A-Za-z0-9-]{20,}"),
    ("SLACK_WEBHOOK", "hooks.slack.com/services/", rf"T\w+/B\w+/{_ALNUM}{{20,}}"),
    ("NPM_TOKEN", "npm_", rf"{_ALNUM}{{36,}}"),
    ("PYPI_TOKEN", "pypi-", rf"AgE{_URL_SAFE}{{50,}}"),
    ("DOCKER_TOKEN", "dckr_pat_", rf"{_URL_SAFE}{{27,}}"),
    ("DIGITALOCEAN_TOKEN", "dop_v1_", r"[0-9a-f]{64}"),
    ("SENDGRID_KEY", "SG.", rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43,}}"),
    ("SHOPIFY_TOKEN", "shp", r"(?:at|ca|pa|ss)_[0-9a-f]{32}"),
    ("VAULT_TOKEN", "hvs.", rf"(?=[\w-]*\d){_URL_SAFE}{{24,}}"),
    ("AGE_KEY", "AGE-SECRET-KEY-", r"1[A-Z0-9]{58}"),
    ("JWT", "eyJ", rf"{_URL_SAFE}{{10,1000}}\.eyJ{_URL_SAFE}{{10,}}\.{_URL_SAFE}{{20,}}"),
)
"""Each has a kind, a literal prefix, which is quick to search for, and a pattern for the rest."""
_PREFIXES = tuple(dict.fromkeys(prefix for _, prefix, _ in _SHAPES))
_ESCAPE = regex(r"(?:\\[nrt]|%[0-9A-F]{2})$")
_LAST_WORD_CHARACTERS = 2000
_SHORTEST_PART_CHARACTERS = 12
_LONGEST_REST_CHARACTERS = 65


def find_tokens(text: str) -> Iterator[Finding]:
    present = {prefix for prefix in _PREFIXES if prefix in text}
    for kind, prefix, rest in _SHAPES:
        if prefix in present:
            for found in re.finditer(re.escape(prefix) + rest, text):
                if _starts_word(text, found.start()) and not _is_sample(found[0]):
                    yield Finding(kind, found.span())


def find_unfinished_token(text: str) -> Iterator[Finding]:
    """The start of a token at the very end of a text that was cut."""
    for word in re.findall(r"(?<![\w.-])[\w.-]+\Z", text[-_LAST_WORD_CHARACTERS:]):
        if len(word) < _SHORTEST_PART_CHARACTERS or not word.startswith(_PREFIXES):
            continue
        completions = " ".join(word + "0" * size for size in range(_LONGEST_REST_CHARACTERS))
        if any(find_tokens(completions)):
            yield Finding("TOKEN", (len(text) - len(word), len(text)), is_named=True)


def _starts_word(text: str, start: int) -> bool:
    """In a long run of base64, any prefix turns up by chance."""
    before = text[max(0, start - 3) : start]
    last = before[-1:]
    return not (last.isascii() and last.isalnum()) or bool(_ESCAPE.search(before))


def _is_sample(token: str) -> bool:
    """A long random token can hold a short stand-in by chance, so only plain signs count."""
    return "EXAMPLE" in token.upper() or "X" * 12 in token.upper()
