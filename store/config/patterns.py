"""Reads a `deny` pattern as its writer meant it. Where that is unclear, every reading applies."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from events.regex import regex

_MOST_READINGS = 256
_BRACES = regex(r"\{([^{}]*,[^{}]*)\}")
_HOME = regex(r"(~|\$HOME|\$\{HOME\})(?=/|$)")
_QUOTES = "'\"\u2018\u2019\u201c\u201d`"
_MISTAKES = (
    (r"\x00", "holds a NUL character, which no file's name can"),
    (r"\[:[a-z]+:\]", "has a named class, which is not supported; write a range, such as [0-9]"),
    (r"^-", "starts with a dash; in a list, put a space after each dash"),
    (r"^\^|.\$$|\.\*\\\.", "looks like a regular expression; write it as in .gitignore"),
    (r"^(?!\$\{?HOME\b)\$\{?[A-Z_]+\}?/", "names a variable; write the path out, or start with ~/"),
    (r"(?<!\\)\[[^\]]*$", "has a [ that is never closed; write \\[ for the character"),
    (r"(?<!\\)\{[^}]*$", "has a { that is never closed; write \\{ for the character"),
    (r"(?<!\\)\\$", "ends with a backslash; use / after a folder"),
)


def split_patterns(written: str | list[str]) -> list[str]:
    """The patterns in a list or a line. Raises `ValueError` for one that would match nothing."""
    is_line = isinstance(written, str)
    items = re.split(r"\n|,(?![^{]*\})", written) if isinstance(written, str) else written
    patterns: list[str] = []
    for item in filter(None, map(str.strip, items)):
        # `.env a.pem` is two files that lack a comma, or one with a space in its name.
        words = [word for word in re.split(r"(?<!\\)[\s;,]+(?![^{]*\})", item) if word]
        are_names = is_line or all(re.search(r"[.*]|^[^/]+/$", word) for word in words)
        patterns += [item, *words] if are_names else [item]
    for pattern in patterns:
        for mistake, remedy in _MISTAKES:
            if re.search(mistake, pattern):
                raise ValueError(f"The pattern `{pattern}` {remedy}")
        for low, high in re.findall(r"(\w)-(\w)", "".join(re.findall(r"\[.*?\]", pattern))):
            if low > high and re.search(r"[*?]", pattern):
                raise ValueError(f"The pattern `{pattern}` has the backward range {low}-{high}")
        spellings = islice(without_braces(pattern), _MOST_READINGS + 1)
        # Each pair of braces is a level of recursion, so they are counted first.
        if pattern.count("{") > _MOST_READINGS or len(list(spellings)) > _MOST_READINGS:
            raise ValueError(f"The pattern `{pattern}` has over {_MOST_READINGS} alternatives")
    return list(dict.fromkeys(patterns))


def readings(pattern: str, home: str) -> set[str]:
    """Lines of a `.gitignore` that together match all that the pattern may mean."""
    if pattern.startswith("!"):
        return set()
    visible = "".join(letter for letter in pattern if unicodedata.category(letter) != "Cf")
    spellings = {pattern, *islice(without_braces(visible.strip(_QUOTES)), _MOST_READINGS)}
    spellings |= {re.sub(r"\\(?=[\w.])", "/", each) for each in spellings}
    # A name such as `[id].ts` holds brackets of its own.
    spellings |= {re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", each) for each in spellings}
    return {_as_line(each, home) for each in spellings if each}


def escape(path: str) -> str:
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", path)


def caseless(text: str) -> str:
    """The same for any letter case, and however an accent is stored."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


def without_braces(pattern: str) -> Iterator[str]:
    if not (found := _BRACES.search(pattern)):
        yield pattern
        return
    for choice in found[1].split(","):
        yield from without_braces(
            pattern[: found.start()] + choice.strip() + pattern[found.end() :]
        )


def _as_line(pattern: str, home: str) -> str:
    if found := _HOME.match(pattern):
        pattern = escape(home) + pattern[found.end() :]
    elif re.match(r"~\w[\w.-]*/", pattern):
        pattern = os.path.expanduser(pattern)  # noqa: PTH111
    # An anchored line is tried from the folder and from each folder above it, so `..` is covered.
    is_anchored = pattern.partition("/")[0] in ("", ".", "..")
    path = posixpath.normpath("/" + pattern.lstrip("/"))
    if path == "/":
        return "*"
    line = (path if is_anchored else path[1:]) + "/" * pattern.endswith("/")
    return "\\" + line if line[0] in "#!" else line
