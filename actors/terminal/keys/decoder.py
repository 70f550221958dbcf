"""Turns the terminal's bytes into keys, text and pastes, however the reads split them.

Some input is ambiguous until more comes or none does: ESC may begin a sequence, and a line may be
the first of a paste whose markers were lost. The caller calls `flush` after `patience_s` of quiet.
"""

import codecs
import re
from collections.abc import Iterator

from msgspec import Struct

from actors.terminal.keys.names import Key, Typed, character_key, sequence_key, terminfo_keys
from events.content import TEXT_LIMIT_BYTES
from events.regex import regex
from store.textfile import with_lf

_BURST_GAP_S = 0.025
_ESCAPE_WAIT_S = 0.05
_SEQUENCE_WAIT_S = 0.5
_LOST_END_MARKER_S = 5
_MOST_TYPED_CHARS = 240

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
# With extended keys on, tmux sends a paste's line ends and tabs as keys: Enter, Ctrl+J and so on.
_ENCODED_CONTROL = r"\x1b\[(?:(9|10|13)(?:;1)?u|(10[569]);5u|27;1;(9|10|13)~|27;5;(10[569])~)"
_TEXT = regex(r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]+")
_REPORT = r"(?:\][0-9]|P[0-9>!]|_G)[^\x07\x1b]{0,4096}"
_RXVT_SHIFTED = r"\[[0-9]{1,2}\$"  # In any other sequence, more would follow the `$`.
_SEQUENCE = regex(
    rf"(\x1b?)(\x1b(?:{_RXVT_SHIFTED}|\[\[?+[0-?]{{0,256}}[ -/]{{0,8}}[@-~]|O[0-9;]{{0,8}}[@-~]))"
)
_WHOLE_REPORT = regex(rf"\x1b{_REPORT}(?:\x07|\x1b\\)")
_UNFINISHED = regex(
    rf"\x1b\x1b?(?:\[\[?[0-?]{{0,256}}[ -/]{{0,8}}|O[0-9;]{{0,8}})?"
    rf"|\x1b(?:[\]P_]|{_REPORT}\x1b?)"
)


class Pasted(Struct, frozen=True):
    text: str
    """The pasted text, with its line ends changed to LF."""


class PasteRefused(Struct, frozen=True):
    size_bytes: int


Stroke = Key | Typed | Pasted | PasteRefused


class Decoder:
    def __init__(self, term: str = "") -> None:
        self._term = term
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread = ""
        self._in_paste = False
        self._pieces: list[str] = []
        """The text so far of a paste, or of a burst of plain text that may turn out to be one."""
        self._size_bytes = 0

    @property
    def patience_s(self) -> float:
        if self._in_paste:
            return _LOST_END_MARKER_S
        if self._unread:
            return _SEQUENCE_WAIT_S if len(self._unread) > 2 else _ESCAPE_WAIT_S
        return _BURST_GAP_S if self._size_bytes else float("inf")

    def feed(self, data: bytes) -> list[Stroke]:
        text = self._unread + self._utf8.decode(data)
        strokes: list[Stroke] = []
        index = 0
        while index < len(text):
            step = self._read_paste if self._in_paste else self._read_keys
            if (after := step(text, index, strokes)) == index:
                break
            index = after
        self._unread = text[index:]
        # A character that arrives alone was typed, so deliver it without waiting.
        if not self._in_paste and len(self._pieces) == 1 and len(self._pieces[0]) == 1:
            strokes += self._take_text()
        return strokes

    def flush(self) -> list[Stroke]:
        unread, self._unread = self._unread, ""
        if self._in_paste:
            self._gather(unread)
            return self._take_text()
        escapes = [] if unread.strip("\x1b") else [Key("escape")] * len(unread)
        return [*self._take_text(), *escapes]

    def _read_paste(self, text: str, index: int, strokes: list[Stroke]) -> int:
        end = text.find(_PASTE_END, index)
        if end >= 0:
            self._gather(text[index:end])
            strokes += self._take_text()
            return end + len(_PASTE_END)
        end = max(len(text) - len(_PASTE_END) + 1, index)  # The rest may begin the marker.
        self._gather(text[index:end])
        return end

    def _read_keys(self, text: str, index: int, strokes: list[Stroke]) -> int:
        if found := _TEXT.match(text, index):
            self._gather(found[0])
            return found.end()
        strokes += self._take_text()
        if text[index] != "\x1b":
            strokes.append(character_key(text[index]))
            return index + 1
        if found := _WHOLE_REPORT.match(text, index):
            return found.end()
        if found := _SEQUENCE.match(text, index):
            if found[2] == _PASTE_START:
                self._in_paste = True
            elif key := sequence_key(found[2]) or terminfo_keys(self._term).get(found[2]):
                strokes.append(Key(f"alt+{key.name}") if found[1] and isinstance(key, Key) else key)
            return found.end()
        if _UNFINISHED.fullmatch(text, index):
            return index
        if text[index + 1] == "\x1b":
            strokes.append(Key("escape"))
            return index + 1
        pair = text[index : index + 2]
        # The Linux console sends Shift+Tab as others send Alt+Tab.
        own_key = terminfo_keys(self._term).get(pair) if pair == "\x1b\t" else None
        strokes.append(own_key or character_key(pair[1], alt=True))
        return index + 2

    def _gather(self, piece: str) -> None:
        self._size_bytes += len(piece.encode())
        if self._size_bytes > TEXT_LIMIT_BYTES:
            self._pieces.clear()
        elif piece:
            self._pieces.append(piece)

    def _take_text(self) -> list[Stroke]:
        text, size_bytes, is_marked = "".join(self._pieces), self._size_bytes, self._in_paste
        self._pieces, self._size_bytes, self._in_paste = [], 0, False
        if size_bytes > TEXT_LIMIT_BYTES:
            return [PasteRefused(size_bytes)]
        if text and (is_marked or _is_unmarked_paste(text)):
            return [Pasted(with_lf(re.sub(_ENCODED_CONTROL, _control, text)))]
        return list(_typing(text))


def _control(key: re.Match[str]) -> str:
    return chr(int(next(filter(None, key.groups()))) % 32)


def _is_unmarked_paste(burst: str) -> bool:
    """Guess whether a burst was pasted. Pasted line ends are CR; a short burst's LF is Ctrl+J."""
    body = burst.rstrip("\r\n")
    return "\r" in body or (len(body) > _MOST_TYPED_CHARS and ("\n" in body or "\t" in body))


def _typing(burst: str) -> Iterator[Stroke]:
    for part in re.findall(r"[\r\n\t]|[^\r\n\t]+", burst.replace("\r\n", "\r")):
        yield character_key(part) if part in "\r\n\t" else Typed(part)
