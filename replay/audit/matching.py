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
_MOST_WORDS = 8
_SHORTEST_BASE64_BYTES = 6
_BACKSLASHED = re.compile(
    r"(?P<bytes>(?:\\x[0-9a-fA-F]{2}|\\[0-3][0-7]{2})+)|(?P<units>(?:\\u[0-9a-fA-F]{4})+)"
    r"|\\U(?P<wide>[0-9a-fA-F]{8})|\\u\{(?P<braced>[0-9a-fA-F]{1,6})\}|\\(?P<one>.)"
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_OVERLONG_ENTITY = re.compile("&#[0-9]{100,}")
"""It names no character, and `html.unescape` raises for a number of thousands of digits."""
_BACKSLASHED_CODE = re.compile(r"\\[xuU0-3]")
_BACKSLASHED_BREAK = re.compile(r"\\+[rn]?")
_ESCAPED_SOFT_BREAK = re.compile(r"=\r?\\+[rn]")
_ENTITY = re.compile(r"&#?\w+;")
_PERCENT = re.compile("%[0-9a-fA-F]{2}")
_QUOTED_PRINTABLE = re.compile("=(?:[C-F][0-9A-F]=[89AB][0-9A-F]|3D|\r?\n)")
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
    (_ENTITY, lambda text: html.unescape(_OVERLONG_ENTITY.sub("", text))),
    (_PERCENT, unquote),
    (re.compile(r"\w\+\w|%[0-9a-fA-F]{2}\+"), lambda text: unquote(text.replace("+", " "))),
    (
        _QUOTED_PRINTABLE,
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


def unescaped(text: str) -> list[str]:
    """The text without line numbers, and the same as the inside of a JSON string."""
    plain = _LINE_NUMBER.sub("", text)
    return [plain, _BACKSLASHED.sub(_unbackslash, plain)] if "\\" in plain else [plain]


class Needle:
    def __init__(self, text: str, *, is_regex: bool = False, ignores_case: bool = False) -> None:
        self.text, self.is_regex, self.ignores_case = text, is_regex, ignores_case
        flags = re.MULTILINE | (re.IGNORECASE if ignores_case else 0)
        try:
            self.pattern = re.compile(normal(text) if is_regex else re.escape(normal(text)), flags)
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"{text!r} is not a regular expression: {error}.") from None
        self._in_base64 = () if is_regex else tuple(_base64_forms(text.encode()))
        self._base64_ends = {form[1:].replace("+", "") for form in self._in_base64}
        """For the quick test, which ignores each `+`, since form encoding makes it a space."""
        words = [] if is_regex else re.findall("[A-Za-z0-9]{3,}", normal(text))
        self._words = [re.compile(word[1:], flags) for word in words[:_MOST_WORDS]]

    def is_in(self, text: str) -> bool:
        return not self._is_ruled_out(text) and self.is_in_a_reading(text)

    def _is_ruled_out(self, text: str) -> bool:
        """A quick test that spares most texts their many readings.

        Without codes, unescaping makes no letter or digit, and only drops backslashes between
        them. So each of the needle's words must be in the text once those are gone, but for its
        first letter, which may have been taken for the `n` of a `\\n`.
        """
        if not self._words or _may_hold_codes(text):
            return False
        for start in {text, _LINE_NUMBER.sub("", text)} if "\t" in text else (text,):
            flat = _BACKSLASHED_BREAK.sub("", start).replace("\N{KELVIN SIGN}", "K")  # As NFC does.
            if all(word.search(flat) for word in self._words):
                return False
            if any(map(_unwrapped(flat).replace("+", "").__contains__, self._base64_ends)):
                return False
        return True

    def is_in_a_reading(self, text: str) -> bool:
        if self.pattern.search(text):  # A reading has no CRLF, and its accents are composed.
            return True
        for reading in readings(text):
            if self.pattern.search(reading):
                return True
            if self._in_base64 and any(map(_unwrapped(reading).__contains__, self._in_base64)):
                return True
        return False

    def describe(self) -> str:
        case = "in any letter case" if self.ignores_case else "in this letter case"
        what = "this regular expression" if self.is_regex else "this literal text"
        encoded = ", or in base64" + " as you typed it" * self.ignores_case
        return f"{what} {case}, plain or escaped" + encoded * bool(self._in_base64)


def _unwrapped(text: str) -> str:
    """Base64 is often broken into lines, which YAML and XML also indent with spaces."""
    return text.replace("\r", "").replace("\n", "").replace(" ", "")


def _may_hold_codes(text: str) -> bool:
    """Whether some escape may spell a letter by its code, also after backslashes are undone."""
    if "\\" in text:
        if _BACKSLASHED_CODE.search(text) or _ESCAPED_SOFT_BREAK.search(text):
            return True
        text = text.replace("\\", "")
    return bool(_ENTITY.search(text) or _PERCENT.search(text) or _QUOTED_PRINTABLE.search(text))


def _base64_forms(data: bytes) -> Iterator[str]:
    """The characters that the bytes alone decide, for each of the three alignments."""
    for lead in range(3 if len(data) >= _SHORTEST_BASE64_BYTES else 0):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            encoded = encode(bytes(lead) + data).decode()
            yield encoded[-(-lead * 4 // 3) : (lead + len(data)) * 4 // 3]
