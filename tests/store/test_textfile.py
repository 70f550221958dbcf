import gzip
import io
import struct
import subprocess
import sys

import pytest

from store.textfile import NotText, decode, decode_stream, encoding_note

WESTERN = "Grüße aus Köln, “café” — 5 €\nVoilà, c’est déjà très naïf, señor.\n"
SAMPLES = [
    *((WESTERN, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")),
    *((WESTERN, name) for name in ("utf-16-le", "utf-16-be")),
    ("imię;miasto\nŁukasz;Łódź\n", "cp1250"),
    ("\ufeffcafé\n", "utf-16-be"),
    ("BM25 starts as a bitmap does, and \x1b[1mthis\x1b[0m is bold\n", "utf-8"),
    ("a line of a log\n" * 9 + "\0after a crash\n", "utf-8"),
    ("plain\n" * 20_000 + "señor\n", "cp1252"),
    ("Привет, это обычный текстовый файл.\nВторая строка тоже на русском языке.\n", "cp1251"),
    ("Zażółć gęślą jaźń.\nTo jest zwykły plik, który został zapisany wcześniej.\n", "cp1250"),
    ("これは普通のテキストファイルです。\n二行目も日本語で書かれています。\n", "cp932"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("text", "encoding"), SAMPLES, ids=[name for _, name in SAMPLES])
def test_reads_and_writes_back_as_saved(text, encoding, line_end):
    data = text.replace("\n", line_end).encode(encoding)
    decoded = decode(data)
    assert decoded.text == decode_stream(io.BytesIO(data)).read() == text.removeprefix("\ufeff")
    assert decoded.encode(decoded.exact) == data


def test_a_stray_byte_neither_garbles_a_long_utf8_file_nor_is_lost():
    lines = "crème brûlée\n" * 100_000
    data = lines.encode() + b"\xff\n"
    decoded = decode(data)
    assert decoded.text == lines + "\ufffd\n"
    assert decoded.encode("new\n" + decoded.exact) == b"new\n" + data


@pytest.mark.parametrize(
    "data",
    [b"\xe9\n", "Grüße, it’s naïve\n".encode("cp1252"), "crème brûlée ".encode() + b"\xff\n"],
)
def test_a_doubtful_guess_is_named_and_an_edit_keeps_every_other_byte(data):
    decoded = decode(data)
    assert decoded.encoding in encoding_note(decoded.encoding)
    assert decoded.encode("new\n" + decoded.exact) == b"new\n" + data


def test_utf8_files_do_not_load_chardet():
    code = "import sys, harness.loader as l; l.load_builtins(); sys.exit('chardet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_lines_keep_their_own_ends_when_others_come_and_go():
    assert decode(b"a\nb\r\nc\nd\n").encode("b\nc\nnew\nd\n") == b"b\r\nc\nnew\nd\n"


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(b"text", mtime=0),
        bytes(64),
        struct.pack("<40H", *range(40)),
        b"\xff\1\2\3",
    ],
)
def test_binary_is_refused(data):
    with pytest.raises(NotText):
        decode(data)


def test_a_coloured_log_in_a_legacy_encoding_is_text():
    line = "\x1b[31mLa crème brûlée du café était déjà prête.\x1b[0m\n"
    assert decode((line * 5).encode("cp1252")).text == line * 5
