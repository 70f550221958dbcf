import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.terminal.keys.decoder import Decoder, Pasted, PasteRefused
from actors.terminal.keys.names import Key, Typed
from events.content import TEXT_LIMIT_BYTES

START, END = b"\x1b[200~", b"\x1b[201~"


def decode(*reads):
    decoder = Decoder()
    return [stroke for data in reads for stroke in decoder.feed(data)] + decoder.flush()


@pytest.mark.parametrize(
    ("name", "encodings"),
    [
        ("ctrl+c", "\x03 \x1b[99;5u \x1b[99;133u \x1b[27;5;99~"),
        ("ctrl+_", "\x1f \x1b[27;6;95~"),
        ("ctrl+-", "\x1b[45;6u"),
        ("escape", "\x1b \x1b[27u"),
        ("enter", "\r \x1bOM \x1b[57414u"),
        ("shift+enter", "\x1b[13;2u \x1b[27;2;13~"),
        ("alt+enter", "\x1b\r \x1b[13;3u"),
        ("shift+tab", "\x1b[Z \x1b[9;2u \x1b[27;2;9~"),
        ("alt+b", "\x1bb \x1b[98;3u"),
        ("alt+ctrl+h", "\x1b\x08 \x1b[104;7u \x1b[27;7;104~"),
        ("alt+backspace", "\x1b\x7f \x1b[127;3u"),
        ("up", "\x1b[A \x1bOA \x1b[1;129A"),
        ("alt+left", "\x1b[1;3D \x1b\x1b[D"),
        ("ctrl+right", "\x1b[1;5C \x1bOc"),
        ("home", "\x1b[H \x1bOH \x1b[1~ \x1b[7~"),
        ("delete", "\x1b[3~"),
    ],
)
def test_a_key_has_one_name_in_every_encoding_and_split(name, encodings):
    for encoding in encodings.encode().split(b" "):
        assert decode(encoding) == decode(*(bytes([byte]) for byte in encoding)) == [Key(name)]


@pytest.mark.parametrize(
    "report",
    [
        *(b"\x1b[12;40R", b"\x1b[?62;4c", b"\x1b[I", b"\x1b[<0;1;1M", b"\x1b[15~", b"\x1b[201~"),
        *(b"\x1b]11;rgb:00/00/00\x07", b"\x1bP>|xterm\x1b\\", b"\x1b[55296u", b"\x1b[9999999u"),
    ],
)
def test_reports_and_unknown_sequences_are_swallowed(report):
    assert decode(b"a", report[:4], report[4:], b"b") == [Typed("a"), Typed("b")]


def test_a_key_by_itself_does_not_wait():
    assert Decoder().feed(b"\r") == [Key("enter")]


@pytest.mark.parametrize("reads", [[b"red\rgreen\rblue"], [b"red\r", b"\ngreen\r\n", b"blue"]])
def test_lines_without_markers_are_one_paste(reads):
    assert decode(*reads) == [Pasted("red\ngreen\nblue")]


def test_one_line_and_enter_in_a_burst_is_typing():
    assert decode(b"hello\r") == [Typed("hello"), Key("enter")]


@settings(deadline=None, max_examples=60)
@given(st.text().filter(lambda text: text and "\r" not in text), st.integers(1, 9))
def test_a_paste_is_whole_however_it_is_split(text, size):
    data = START + text.encode() + END
    reads = (data[start : start + size] for start in range(0, len(data), size))
    assert decode(*reads) == [Pasted(text)]


def test_a_paste_whose_end_is_lost_arrives_after_quiet():
    assert decode(START + b"one\rtwo") == [Pasted("one\ntwo")]


def test_a_paste_over_the_limit_is_refused_and_keys_work_after_it():
    strokes = decode(START, b"x" * TEXT_LIMIT_BYTES, b"y" + END + b"\x01")
    assert strokes == [PasteRefused(TEXT_LIMIT_BYTES + 1), Key("ctrl+a")]


@settings(deadline=None, max_examples=60)
@given(st.lists(st.binary(max_size=4) | st.sampled_from([b"\x1b", b"[", b"O", b";", b"u", START])))
def test_no_noise_wedges_the_keyboard(reads):
    decoder = Decoder()
    for data in reads:
        decoder.feed(data)
    decoder.flush()
    assert decoder.feed(b"\x03")[-1] == Key("ctrl+c")


@pytest.mark.parametrize(
    ("term", "data", "names"),
    [
        ("rxvt", b"\x1b[d", ["left"]),
        ("rxvt-unicode-256color", b"\x1b[3$", ["delete"]),
        ("linux", b"\x1b\t", ["shift+tab"]),
        ("linux", b"\x1b[[A", []),
        ("xterm", b"\x1b\t", ["alt+tab"]),
        ("no-such-terminal", b"\x1b[d", []),
    ],
)
def test_a_terminals_own_keys_are_read_and_the_next_letter_is_kept(term, data, names):
    assert Decoder(term).feed(data + b"x") == [*map(Key, names), Typed("x")]


def test_common_keys_and_pastes_do_not_load_terminfo():
    program = (
        "import sys; from actors.terminal.keys.decoder import Decoder;"
        f"Decoder('rxvt').feed({START + b'a' + END + bytes([27]) + b'[A'!r});"
        "sys.exit('blessed' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
