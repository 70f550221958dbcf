"""Users' text files, read as people save them and written back the same way."""

import codecs
import difflib
import io
import re
from collections import Counter
from typing import BinaryIO, TextIO

from msgspec import Struct

from events.content import repair

_SAMPLE_BYTES = 64 * 1024
_BOMS = (  # UTF-32 first: its little-endian mark starts with that of UTF-16.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LEGACY_ENCODINGS = (  # The ones still met. Rarer ones mostly win by accident.
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("koi8_r", "mac_roman", "cp932", "euc_jp", "gb18030", "big5", "cp949"),
)
_WESTERN = frozenset("àáâãäåæçèéêëìíîïñòóôõöøùúûüÿßœµªº")
_LINE_END = re.compile(r"\r\n|\r|\n")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")


class NotText(ValueError):
    """The bytes are binary data."""


class DecodedText(Struct, frozen=True):
    exact: str
    """With LF line ends. Bytes invalid in the encoding are lone surrogates, so edits keep them."""
    encoding: str
    bom: bytes
    line_ends: tuple[str, ...]
    """What each LF stands for."""

    @property
    def text(self) -> str:
        return repair(self.exact)

    def encode(self, edited: str) -> bytes:
        """Save an edited `exact` as this file was saved. Raises `UnicodeEncodeError`."""
        usual = Counter(self.line_ends).most_common(1)[0][0] if self.line_ends else "\n"
        if len(set(self.line_ends)) > 1:
            *lines, unfinished = edited.split("\n")
            kept = _match_lines(self.exact.split("\n")[:-1], lines)
            edited = "".join(
                line + (self.line_ends[kept[number]] if number in kept else usual)
                for number, line in enumerate(lines)
            )
            edited += unfinished
        else:
            edited = edited.replace("\n", usual)
        return self.bom + edited.encode(self.encoding, "surrogateescape")


def decode(data: bytes) -> DecodedText:
    encoding, bom = _detect(data)
    body = data[len(bom) :]
    try:
        saved = body.decode(encoding, "surrogateescape")
    except UnicodeDecodeError:  # UTF-16 or UTF-32, cut in mid-character.
        saved = body.decode(encoding, "replace")
    return DecodedText(with_lf(saved), encoding, bom, tuple(_LINE_END.findall(saved)))


def decode_stream(file: BinaryIO) -> TextIO:
    """`decode` for a seekable file of any size, judged by its start."""
    encoding, bom = _detect(file.read(_SAMPLE_BYTES * 16))
    file.seek(len(bom))
    return io.TextIOWrapper(file, encoding, errors="replace")


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _detect(data: bytes) -> tuple[str, bytes]:
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding, bom
    sample = data[:_SAMPLE_BYTES]
    if b"\0" in sample and not _has_only_stray_nuls(sample):
        return _unmarked_utf16(sample), b""
    if _is_mostly_utf8(data):
        return "utf-8", b""
    if len(_CONTROL.findall(sample.decode("latin-1"))) * 50 > len(sample):
        raise NotText("it holds binary data")
    return _legacy_encoding(data), b""


def _has_only_stray_nuls(sample: bytes) -> bool:
    """A crash can leave a few in a log."""
    rare = sample.count(0) * 50 <= len(sample)
    return rare and not _CONTROL.search(sample.replace(b"\0", b"").decode("latin-1"))


def _unmarked_utf16(sample: bytes) -> str:
    """Spaces, digits and line ends put their zero byte on one side, whatever the script."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    encoding = "utf-16-le" if odd > even else "utf-16-be"
    if len(sample) % 2 == 0 and max(even, odd) > max(4 * min(even, odd), len(sample) // 50):
        text = sample.decode(encoding, "replace")
        if not _CONTROL.search(text) and "\ufffd" not in text[:-1]:
            return encoding
    raise NotText("it holds binary data")


def _is_mostly_utf8(data: bytes) -> bool:
    """A few stray bytes, as in a log or a badly merged file, do not make another encoding."""
    try:
        data.decode()
    except UnicodeDecodeError:
        valid = data.decode(errors="ignore")
        stray_bytes = len(data) - len(valid.encode())
        wide_characters = len(valid) - len(valid.encode("ascii", "ignore"))
        return wide_characters >= 2 * stray_bytes
    return True


def _legacy_encoding(data: bytes) -> str:
    # Only lines beyond ASCII tell encodings apart, and they may come late in the file.
    telling = b"\n".join(line for line in data.splitlines() if not line.isascii())
    if len(telling) > _SAMPLE_BYTES:
        telling = telling[:_SAMPLE_BYTES].rsplit(b"\n", 1)[0]
    if _reads_as_western(telling):
        return "cp1252"
    import charset_normalizer

    best = charset_normalizer.from_bytes(telling, cp_isolation=list(_LEGACY_ENCODINGS)).best()
    return "cp1252" if best is None else best.encoding


def _reads_as_western(data: bytes) -> bool:
    """Statistics often take short Western text for Central European or Chinese."""
    text = data.decode("cp1252", "replace")
    letters = {letter.lower() for letter in text if letter.isalpha() and not letter.isascii()}
    another_script = re.search(r"[^\x00-\x7f]{4}|\ufffd", text)
    symbol_in_word = re.search(r"[a-z][³¹¾¿±¶ˆ‰Ÿ][a-z]", text)
    return letters <= _WESTERN and not another_script and not symbol_in_word


def _match_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For each new line that is an old one, kept or changed, the old one's index."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[~n] != new[~n]), shortest - head)
    kept = {n: n for n in range(head)}
    kept |= {len(new) - 1 - n: len(old) - 1 - n for n in range(tail)}
    matcher = difflib.SequenceMatcher(
        None, old[head : len(old) - tail], new[head : len(new) - tail]
    )
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        pairs = zip(range(new_start, new_end), range(old_start, old_end), strict=False)
        kept |= {head + new_index: head + old_index for new_index, old_index in pairs}
    return kept
