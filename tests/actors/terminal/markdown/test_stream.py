import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.terminal.markdown.stream import MarkdownStream
from actors.terminal.text import line_width, plain
from tests.kit.markdown import render

SAMPLE = Path(__file__).with_name("sample.md").read_text()
FRAGMENTS = [
    *["\n", "\n", "\n\n", "\r\n", " ", "    ", "\t", "- ", "1. ", "> ", "# ", "---", "[x] "],
    *["*", "**", "_", "`", "~~", "[", "](", ")", "\\", "<br>", "&#10;", "|", "|a|b|\n|-|-|\n"],
    *["\n```\n", "\n```py\n", '"""', "\x1b", "\x1b[", "\x1b]", "\x07", "31m", "\x1b\\"],
    *["word", "日本語", "some words " * 30, "x" * 300, "|c|d|\n" * 21],
]
documents = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)
LONG_BLOCKS = {
    "fence": ("```python\n", "x = f(1)  # note\n"),
    "string": ('```python\n"""\n', "it's text\n"),
    "list": ("", "- an *item*\n"),
    "table": ("|a|b|\n|-|-|\n", "|one|`two`|\n"),
    "paragraph": ("**", "a line of text\n"),
    "line": ("[", "some *more* words "),
    "word": ("", "abcdefghijklmnop"),
}


def chunks(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


@settings(deadline=None, max_examples=120)
@given(documents | st.just(SAMPLE), st.lists(st.integers(1, 300), min_size=1), st.integers(8, 90))
def test_finished_lines_do_not_depend_on_the_chunks(text, sizes, columns):
    stream, lines, rest = MarkdownStream(columns), [], text
    for size in sizes:
        lines += stream.feed(rest[:size])
        rest = rest[size:]
        tail = stream.tail(5)
        assert len(tail) <= 5
        assert all(line_width(row) < columns for row in tail)
    lines += [line for character in rest for line in stream.feed(character)] + stream.finish()
    assert lines == render(text, columns)
    assert all(plain(line).replace("\t", "").isprintable() for line in lines)


@settings(deadline=None, max_examples=60)
@given(documents, st.integers(8, 90))
def test_only_code_is_as_wide_as_the_window(text, columns):
    in_code = False
    for line in render(text, columns):
        in_code = plain(line).startswith("╭─") or (in_code and plain(line) != "╰─")
        assert in_code or line_width(line) < columns


def test_markers_never_flash_in_the_tail():
    stream = MarkdownStream(60)
    for character in SAMPLE.replace("2**n + 3**m", "").replace("\\|", ""):
        stream.feed(character)
        screen = "\n".join(map(plain, stream.tail(30)))
        assert not any(marker in screen for marker in ("**", "`", "##", "~~", "](", "|")), screen


def test_the_tail_shows_what_is_not_finished():
    stream = MarkdownStream(20)
    assert stream.feed("one two three four **fi") == []
    assert [plain(row) for row in stream.tail(9)] == ["one two three four", "fi"]
    stream.columns = 40
    assert [plain(row) for row in stream.finish()] == ["one two three four **fi"]


def test_a_long_line_keeps_its_words_and_its_emphasis():
    rows = [plain(row) for row in render("some **bold _words_** and `a b` " * 200, 50)]
    assert " ".join(rows) == ("some bold words and a b " * 200).strip()


def work_to_stream(text):
    """Work is counted as the calls made and the characters passed to them."""
    stream, work, finished = MarkdownStream(80), 0, 0

    def count(frame, event, _):
        nonlocal work
        if event == "call":
            work += 50 + sum(len(each) for each in frame.f_locals.values() if type(each) is str)

    sys.setprofile(count)
    try:
        for chunk in chunks(text, 300):
            finished += len(stream.feed(chunk))
            stream.tail(10)
    finally:
        sys.setprofile(None)
    return work, finished, len(stream.finish())


@pytest.mark.parametrize("block", LONG_BLOCKS)
def test_work_is_linear_and_lines_flow_inside_one_block(block):
    start, unit = LONG_BLOCKS[block]
    render(start + unit, 80)  # Imports are not a part of the work.
    short, _, _ = work_to_stream(start + unit * 150)
    long, finished, held = work_to_stream(start + unit * 750)
    assert long < short * 5 * 1.4
    assert held < 20 < finished


def test_calls_are_linear_in_the_stars_of_a_line_that_may_be_a_table_row():
    def calls_for(count):
        events = []
        sys.setprofile(lambda frame, event, _: events.append(event))
        try:
            render("|x| = " + "2*x*y + " * count, 80)
        finally:
            sys.setprofile(None)
        return events.count("call")

    render("*a*", 80)  # Imports are not a part of the work.
    assert calls_for(200) < calls_for(40) * 5 * 1.4
