import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.world.capture import KEPT_BYTES, Capture, as_displayed, head_and_tail


def test_a_character_split_between_reads_survives():
    capture = Capture()
    for byte in "one\n10%\r東京\x1b[K\n\n".encode():
        capture.feed(bytes([byte]))
    assert capture.full() == "one\n10%\r東京\x1b[K\n\n"
    assert capture.last_line() == "東京"


def test_huge_binary_output_keeps_both_ends_and_counts_the_rest():
    capture = Capture()
    capture.feed(b"start\0\xff")
    for _ in range(200):
        capture.feed(b"x" * 2**20)
    capture.feed(b"end")
    full = capture.displayed().decode()
    assert full.startswith(f"[binary output, {200 * 2**20 + 10:,} bytes]\nstart")
    assert f"{capture.size_bytes - 2 * KEPT_BYTES:,} bytes left out" in full
    assert full.endswith("xend")
    assert len(full) < 2 * KEPT_BYTES + 100


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("a\r\nb\tc\n", "a\nb\tc\n"),
        (" 10%\r100%\ndone", "100%\ndone"),
        ("longer\rab", "abnger"),
        ("longer\r\x1b[Kab", "ab"),
        ("longer\x1b[2K\x1b[1Gab", "ab"),
        ("cat\b\bu", "cut"),
        ("\x1b[1;31mred\x1b[0m\x1b(B\x1b[?25l\x07", "red"),
        ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\x1b]0;title\x07", "link"),
        ("a 1\nb 1\n\x1b[2Aa 2\nb 2\nend", "a 2\nb 2\nend"),
        ("x" * 5000 + "\x1b[Ky", "x" * 5000 + "y"),
    ],
)
def test_shows_what_a_terminal_would(written, shown):
    assert as_displayed(written) == shown


@settings(deadline=None)
@given(st.text("\x1b[]\r\n\b\0\x9b;1AKmx"))
def test_no_control_character_gets_through(text):
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", as_displayed(text))


@settings(deadline=None)
@given(st.text("a東\n", min_size=100), st.integers(40, 99))
def test_a_cut_fits_and_counts_exactly(text, limit_bytes):
    cut = head_and_tail(text, limit_bytes)
    head, count, tail = re.split(r"\n\[\.\.\. (\S+) bytes left out \.\.\.\]\n", cut)
    assert len(cut.encode()) <= limit_bytes
    assert text.startswith(head) and text.endswith(tail)
    assert len((head + tail).encode()) + int(count.replace(",", "")) == len(text.encode())


def test_the_cut_leaves_no_half_of_a_word():
    capture = Capture(kept_bytes=10)
    capture.feed(b"one secret-value middle secret-value two")
    assert capture.full() == "one\n[... 34 bytes left out ...]\ntwo"


def test_a_second_cut_counts_what_the_first_left_out():
    capture = Capture(kept_bytes=2000)
    capture.feed(b"abcdefghi\n" * 100_000 + b"end")
    cut = head_and_tail(capture.displayed(), 500)
    head, count, tail = re.split(r"\n\[\.\.\. (\S+) bytes left out \.\.\.\]\n", cut)
    assert len(head) + int(count.replace(",", "")) + len(tail) == capture.size_bytes
    assert len(cut) <= 500


def test_the_marker_of_a_calls_result_gives_the_call_that_reads_on():
    text = "".join(f"línea {number}\n" for number in range(5000))
    cut = head_and_tail(text, 1000, "call_7")
    head, offset = re.match(r'(?s)(.*)\n\[.*recall\(query="call_7\+(\d+)"\)', cut).groups()
    assert head == text[: int(offset)] and len(cut.encode()) <= 1000
