"""Values that are secret because of where they stand: after a secret's name, or in a URL."""

import re
from collections.abc import Iterator

from events.regex import regex
from store.config.detection.finding import SHORTEST_CHARACTERS, Finding, is_stand_in, looks_random

_DOTENV_NAME = regex(r"\.env(?:rc)?(?:[._-].*)?|.*\.env|\.flaskenv|\.dev\.vars", re.IGNORECASE)
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts")
_SECRET_NAME = regex(
    r"(?:^|_|API|APP|ACCESS|PRIVATE|MASTER|SIGNING)KEYS?(?:_|$)|TOKEN(?!S|IZ)|SECRET(?!AR)"
    r"|PASS(?:WORD|WD|PHRASE)|(?:^|_|DB)PASS(?:_|$)|CREDENTIAL|_(?:PWD|PAT|SALT|AUTH)$"
)
_HARMLESS_NAME = regex(
    r"_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|PORT|NAME|USER|USERNAME|TYPE|HEADER|PREFIX|FIELD"
    r"|ALGORITHM|ISSUER|AUDIENCE|REGION|LENGTH|SIZE|LIMIT|TTL|TIMEOUT|LIFETIME|EXPIRY|EXPIRATION"
    r"|EXPIRES(?:_IN)?|SECONDS|MINUTES|HOURS|DAYS|ENABLED|KEY_ID)$"
    r"|(?:PUBLIC|PUBLISHABLE|PRIMARY|FOREIGN|SORT|PARTITION|CACHE)_KEY"
)
_NO_SECRET = regex(
    r"true|false|yes|no|on|off|none|null|\d{0,3}|\$[A-Z_][A-Z0-9_]*|\$\w+/.*|.*\$[({].*|\{\{.*"
    r"|(?:~|\.\.?)/.*|(?:/[a-z0-9._-]+){2,}|-----[A-Z0-9 ]+-----"
)
"""Switches, counts, references to other variables, paths and a key's armour."""
_QUOTED = r""""(?P<double>(?:[^"\\NEWLINE]|\\.){0,32000})"|'(?P<single>[^'NEWLINE]{0,32000})'"""
_ENTRY = regex(
    r"^[ \t\ufeff]*+(?:#+[ \t]*+)?(?:export[ \t]+)?"
    r"(?P<name>[A-Za-z_][\w.-]*+)[ \t]*+(?:=|: )[ \t]*+"
    rf"(?:(?:{_QUOTED.replace('NEWLINE', '')})(?=[ \t\r;]*(?:#|$))"
    r"|(?P<bare>(?:[^\s#]|(?<==)#)(?:\S|[ \t]++(?=[^\s#]))*+))",
    re.MULTILINE,
)
_VALUE = regex(_QUOTED.replace("NEWLINE", r"\n") + r"""|(?P<bare>[^\s"'`\\]{1,32000})""")
_NAME_PARTS = ("KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "_PWD", "_PAT", "_SALT", "_AUTH")
_NAME_BEFORE = regex(r"(?<![A-Z0-9_])[A-Z][A-Z0-9_]*+\Z")
_LONGEST_NAME_CHARACTERS = 100
_CODE = regex(r"[(){}\[\]<>]|^[$%=]|^[A-Za-z_]\w*(?:\.[A-Za-z_]+\d?)+$|^[a-z]+(?:_[a-z]+\d?)+$")
_URL_PASSWORD = regex(r"://[^/:@\s\"']{0,200}:([^/\s\"']{1,200})@[\w\[]")


def is_dotenv(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(_DOTENV_NAME.fullmatch(name)) and not name.endswith(_SOURCE_SUFFIXES)


def find_in_dotenv(text: str) -> Iterator[Finding]:
    """In such a file the name decides, so a short or plain password is found too."""
    for entry in _ENTRY.finditer(text):
        name, (start, end) = entry["name"], entry.span(entry.lastgroup or 0)
        is_prose = entry[0].lstrip().startswith("#") and "=" not in text[entry.end("name") : start]
        if is_prose:
            continue
        if _is_secret_name(name):
            for line in re.compile(r"\S(?:[^\n]*\S)?").finditer(text, start, end):
                if not _NO_SECRET.fullmatch(line[0]) and not is_stand_in(line[0]):
                    yield Finding(name, line.span(), is_named=True)
        for url in _URL_PASSWORD.finditer(text, start, end):
            if not _NO_SECRET.fullmatch(url[1]) and not is_stand_in(url[1]):
                yield Finding(name, url.span(1), is_named=True)


def find_assignments(text: str) -> Iterator[Finding]:
    """`NAME=value` in any text, such as the output of `grep`. Code must not be taken for it."""
    signs = {
        found.end() - 1
        for part in _NAME_PARTS
        if part in text
        for found in re.finditer(part + r"[A-Z0-9_]{0,60}=", text)
    }
    reached = 0
    for sign in sorted(signs):
        if sign < reached:
            continue
        name = _NAME_BEFORE.search(text, max(0, sign - _LONGEST_NAME_CHARACTERS), sign)
        if name and _is_secret_name(name[0]) and (found := _VALUE.match(text, sign + 1)):
            start, reached = found.span(found.lastgroup or 0)
            value = text[start:reached]
            if found["bare"]:
                value = value.rstrip(",;.)")
            ends_line = found["bare"] == value and text[reached : reached + 1] in "\r\n"
            if _is_literal_secret(value, ends_line=ends_line):
                yield Finding(name[0], (start, start + len(value)), is_named=True)


def find_url_passwords(text: str) -> Iterator[Finding]:
    for url in _URL_PASSWORD.finditer(text):
        if _is_literal_secret(url[1], ends_line=False):
            yield Finding("URL_PASSWORD", url.span(1), is_named=True)


def _is_secret_name(name: str) -> bool:
    name = re.sub(r"[.-]", "_", name.upper())
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _is_literal_secret(value: str, *, ends_line: bool) -> bool:
    if len(value) < SHORTEST_CHARACTERS or _NO_SECRET.fullmatch(value) or is_stand_in(value):
        return False
    return not _CODE.search(value) and (ends_line or looks_random(value))
