"""Finds text in what was sent, also where a file or a program had escaped it."""

import base64
import html
import quopri
import re
import unicodedata
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from store.errors import UsageError

_DEEPEST_NESTING = 3
_SHORTEST_BASE64_BYTES = 6
_BACKSLASHED = re.compile(
    r"(?P<bytes>(?:\\x[0-9a-fA-F]{2}|\\[0-3][0-7]{2})+)|(?P<units>(?:\\u[0-9a-fA-F]{4})+)"
    r"|\\U(?P<wide>[0-9a-fA-F]{8})|\\u\{(?P<braced>[0-9a-fA-F]{1,6})\}|\\(?P<one>.)"
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_OVERLONG_ENTITY = re.compile("&#[0-9]{100,}")
"""It names no character, and `html.unescape` raises for a number of thousands of digits."""
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)


def _unbackslash(found: re.Match[str]) -> str:
    if found["one"]:
        return _LETTERS.get(found["one"], found["one"])
    if found["units"]:
        return bytes.fromhex(found["units"].replace("\\u", "")).decode("utf-16-be", "replace")
    if not found["bytes"]:
        return chr(min(int(found["wide"] or found["braced"], 16), 0x10FFFF))
    codes = found["bytes"].split("\\")[1:]
    data = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in codes)
    try:
        return data.decode()
    except UnicodeDecodeError:  # Python's `ascii` writes é as \xe9.
        return data.decode("latin-1")


_UNESCAPERS: tuple[tuple[re.Pattern[str], Callable[[str], str]], ...] = (
    (re.compile(r"\\"), lambda text: _BACKSLASHED.sub(_unbackslash, text)),
    (re.compile(r"&#?\w+;"), lambda text: html.unescape(_OVERLONG_ENTITY.sub("", text))),
    (re.compile("%[0-9a-fA-F]{2}"), unquote),
    (re.compile(r"\w\+\w|%[0-9a-fA-F]{2}\+"), lambda text: unquote(text.replace("+", " "))),
    (
        re.compile("=[C-F][0-9A-F]=[89AB][0-9A-F]|=3D|=\n"),
        lambda text: quopri.decodestring(text.encode(errors="replace")).decode(errors="replace"),
    ),
    (re.compile('""'), lambda text: text.replace('""', '"')),
    (re.compile("''"), lambda text: text.replace("''", "'")),
)
"""Each way of escaping: what shows that it may be there, and how it is undone."""


def normal(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


def readings(text: str) -> Iterator[str]:
    """The text, and then each that it could stand for."""
    latest = list(dict.fromkeys((text, _LINE_NUMBER.sub("", text))))  # As read_file gives them.
    seen = set(latest)
    for depth in range(_DEEPEST_NESTING + 1):
        yield from map(normal, latest)
        if depth < _DEEPEST_NESTING:
            undone = (
                undo(each) for each in latest for sign, undo in _UNESCAPERS if sign.search(each)
            )
            latest = [each for each in dict.fromkeys(undone) if each not in seen]
            seen.update(latest)


class Needle:
    def __init__(self, text: str, *, is_regex: bool = False, ignores_case: bool = False) -> None:
        self.text, self.is_regex, self.ignores_case = text, is_regex, ignores_case
        flags = re.MULTILINE | (re.IGNORECASE if ignores_case else 0)
        try:
            self.pattern = re.compile(normal(text) if is_regex else re.escape(normal(text)), flags)
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"{text!r} is not a regular expression: {error}.") from None
        self._in_base64 = () if is_regex else tuple(_base64_forms(text.encode()))

    def is_in(self, text: str) -> bool:
        for reading in readings(text):
            if self.pattern.search(reading):
                return True
            unwrapped = reading.replace("\n", "")
            if any(form in unwrapped for form in self._in_base64):
                return True
        return False

    def describe(self) -> str:
        case = "in any letter case" if self.ignores_case else "in this letter case"
        what = "this regular expression" if self.is_regex else "this literal text"
        return f"{what} {case}, plain or escaped" + ", or in base64" * bool(self._in_base64)


def _base64_forms(data: bytes) -> Iterator[str]:
    """The characters that the bytes alone decide, for each of the three alignments."""
    for lead in range(3 if len(data) >= _SHORTEST_BASE64_BYTES else 0):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            encoded = encode(bytes(lead) + data).decode()
            yield encoded[-(-lead * 4 // 3) : (lead + len(data)) * 4 // 3]
