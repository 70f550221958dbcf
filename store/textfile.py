"""Users' text files, read as people save them and written back the same way."""

import codecs
import difflib
import io
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from msgspec import Struct

from events.content import repair
from events.regex import regex

SMALL_FILE_LIMIT_BYTES = 1_000_000
_SAMPLE_BYTES = 1024 * 1024
FILE_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
"""The candidates for a guess. Rarer encodings are left out, since they mostly win by accident."""
_BOM = "\ufeff"
_LINE_END = regex(r"\r\n|\r|\n")


class NotText(ValueError):
    """The bytes or the file cannot be read as text. The message says why."""


class DecodedText(Struct, frozen=True):
    exact: str
    """With LF line ends. Bytes invalid in the encoding are lone surrogates, so edits keep them."""
    encoding: str
    bom: str
    line_ends: tuple[str, ...]
    """The line end that the file has in the place of each LF."""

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
        return (self.bom + edited).encode(self.encoding, "surrogateescape")


def guess_encoding(data: bytes, candidates: tuple[str, ...] = FILE_ENCODINGS) -> str:
    """The name of a Python codec. Raises `NotText`."""
    # Valid UTF-8 needs no guess, so settings and harness files do not pay for loading chardet.
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return "utf-8"
    import chardet

    sample = data.replace(b"\x1b[", b"")  # chardet would take a coloured log for binary data.
    guess = chardet.detect(
        sample, include_encodings=candidates, max_bytes=_SAMPLE_BYTES, compat_names=False
    )["encoding"]
    # chardet takes some short archives for UTF-16 without a byte order mark. Text has no NULs.
    if guess is None or (guess.startswith("utf-16-") and "\0" in data.decode(guess, "ignore")):
        raise NotText("it holds binary data")
    if guess in ("utf-16", "utf-32"):  # These codecs would save in this machine's byte order.
        return guess + ("-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be")
    return guess.removesuffix("-sig")


def encoding_note(encoding: str) -> str:
    """Goes beside a file's name or text, so that a wrong guess shows. UTF-8 needs none."""
    return "" if encoding == "utf-8" else f"read as {encoding}"


def decode(data: bytes, encoding: str = "") -> DecodedText:
    """Guesses the encoding unless it is given. Raises `NotText`."""
    encoding = encoding or guess_encoding(data)
    try:
        saved = data.decode(encoding, "surrogateescape")
    except UnicodeDecodeError:  # UTF-16 or UTF-32, cut in mid-character.
        saved = data.decode(encoding, "replace")
    bom = _BOM if saved.startswith(_BOM) else ""
    return DecodedText(with_lf(saved[len(bom) :]), encoding, bom, tuple(_LINE_END.findall(saved)))


def decode_stream(file: BinaryIO) -> TextIO:
    """Like `decode`, for a seekable file of any size. Its start decides the encoding."""
    encoding = guess_encoding(file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES))
    file.seek(0)
    stream = io.TextIOWrapper(file, encoding, errors="replace")
    if stream.read(1) != _BOM:
        stream.seek(0)
    return stream


def read_small_file(path: Path) -> str:
    """The text of a settings or harness file. Raises `OSError` or `NotText`."""
    if path.exists() and not path.is_file():  # Opening a FIFO would block.
        raise NotText("is not a regular file")
    with path.open("rb") as file:
        data = file.read(SMALL_FILE_LIMIT_BYTES + 1)
    if len(data) > SMALL_FILE_LIMIT_BYTES:
        raise NotText("is over the limit of 1 MB")
    try:
        return decode(data).text
    except NotText:
        raise NotText("is not a text file") from None


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def shared_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many lines two texts share at their start, and how many more at their end."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    return head, next((n for n in range(shortest - head) if old[~n] != new[~n]), shortest - head)


def _match_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For each new line that is an old one, kept or changed, the old one's index."""
    head, tail = shared_ends(old, new)
    kept = {n: n for n in range(head)}
    kept |= {len(new) - 1 - n: len(old) - 1 - n for n in range(tail)}
    matcher = difflib.SequenceMatcher(
        None, old[head : len(old) - tail], new[head : len(new) - tail]
    )
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        pairs = zip(range(new_start, new_end), range(old_start, old_end), strict=False)
        kept |= {head + new_index: head + old_index for new_index, old_index in pairs}
    return kept
