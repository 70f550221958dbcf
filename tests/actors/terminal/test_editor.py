import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from actors.terminal.line.buffer import MARK, Buffer, Paste
from actors.terminal.line.editor import Editor
from actors.terminal.line.history import Search
from actors.terminal.line.layout import lay_out
from events.screen import DraftChanged

SCIENTIST = "\U0001f469\u200d\U0001f52c"
BIG = Paste.of("paste:0123abcd", "line\n" * 40)
SMALL = Paste.of("paste:89abcdef", "one\ntwo")
KEYS = """left right up down home end alt+b alt+f backspace delete ctrl+u ctrl+k ctrl+w alt+d
    alt+backspace ctrl+y ctrl+t ctrl+j ctrl+o ctrl+_"""
texts = st.lists(
    st.sampled_from(["a", "word", " ", "\n", "\t", "東", "e\u0301", SCIENTIST, "\x1b", "\x9b"])
).map("".join)
steps = st.lists(st.sampled_from([*KEYS.split(), BIG, SMALL]) | texts.map(Buffer.of_text))
quick = settings(deadline=None, max_examples=60)


def edited(steps, editor=None):
    editor = editor or Editor()
    for step in steps:
        if isinstance(step, str):
            editor.press(step, 20)
        else:
            editor.insert(Buffer(MARK, (step,)) if isinstance(step, Paste) else step)
    return editor


def plain(rows):
    return ["".join(segment.text for segment in row) for row in rows]


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("one two|", "alt+b ctrl+b", "one| two"),
        ("|one, two", "alt+f ctrl+right", "one, two|"),
        ("a\nb c|\nd", "ctrl+u", "a\n|\nd"),
        ("a|b\nc", "ctrl+k ctrl+k", "a|c"),
        ("cat a/b.py |", "ctrl+w", "cat |"),
        ("cat a/b.py|", "alt+backspace", "cat a/b.|"),
        ("a b c|", "ctrl+w ctrl+w ctrl+a ctrl+y", "b c|a "),
        ("|one two", "alt+d ctrl+_", "|one two"),
        ("teh|", "ctrl+t", "the|"),
        ("abc|", "shift+home shift+right shift+right shift+left", "a|bc"),
        (f"a{SCIENTIST}|", "backspace", "a|"),
        ("|cafe\u0301 x", "alt+f", "cafe\u0301| x"),
        ("東京\nabcd|e", "up", "東京|\nabcde"),
        ("first second third|", "up", "first| second third"),
        ("fi|rst second third", "down", "first second th|ird"),
    ],
)
def test_readline_keys(before, keys, after):
    start = Buffer(before.replace("|", ""), (), before.index("|"))
    editor = Editor()
    editor.change(start)
    view = edited(keys.split(), editor).view()
    assert f"{view.text[: view.cursor]}|{view.text[view.cursor :]}" == after


@quick
@given(steps)
def test_pastes_stay_whole_and_undo_leads_back_to_nothing(steps):
    editor = edited(steps)
    view, pastes = editor.view(), editor.buffer.pastes
    assert 0 <= view.cursor <= len(view.text)
    assert [view.text[start:end] for start, end in view.pastes] == [p.shown for p in pastes]
    assert not any(start < view.cursor < end for start, end in view.pastes)
    assert [p.id for p in Buffer.of_line(editor.buffer.line()).pastes] == [p.id for p in pastes]
    assert edited(["ctrl+_"] * len(steps), editor).buffer.text == ""


@quick
@given(steps, st.sampled_from(["ctrl+u", "ctrl+k", "ctrl+w", "alt+d"]))
def test_what_is_cut_is_put_back(steps, cut):
    editor = edited([*steps, "left"])
    before = editor.buffer
    if edited([cut], editor).buffer != before:
        after = edited(["ctrl+y"], editor).buffer
        assert (after.text, after.pastes) == (before.text, before.pastes)


@quick
@given(steps, st.integers(2, 40), st.integers(1, 9))
def test_the_layout_fits_the_window(steps, columns, max_rows):
    rows, row, column = lay_out(edited(steps).view(), columns, max_rows)
    assert row < len(rows) <= max_rows and column < columns
    assert all(0 <= wcswidth(text) < columns and "\x1b" not in text for text in plain(rows))


@quick
@given(st.text("ab \n", max_size=80), st.data())
def test_wrapping_loses_nothing_and_the_cursor_is_on_its_character(text, data):
    cursor = data.draw(st.integers(0, len(text)))
    draft = DraftChanged(text=f"{text[:cursor]}X{text[cursor:]}", cursor=cursor)
    rows, row, column = lay_out(draft, 14, 100)
    assert plain(rows)[row][column] == "X"
    assert "".join("".join(plain(rows)).split()) == "you>" + "".join(draft.text.split())


@pytest.mark.parametrize("separator", [" ", "\n"])
def test_a_huge_draft_scrolls_round_the_cursor(separator):
    text = separator.join(map(str, range(200_000)))
    rows, row, column = lay_out(DraftChanged(text=text, cursor=text.index("123456")), 40, 7)
    assert (len(rows), row) == (7, 3) and plain(rows)[row][column:].startswith("123456")


def test_browsing_history_loses_neither_the_draft_nor_an_edit():
    editor = edited([Buffer.of_text("draft"), "up", "backspace", "up"], Editor(history=["a", "bc"]))
    seen = [edited([key], editor).buffer.text for key in ("up", "down", "down", "down")]
    assert seen == ["a", "b", "draft", "draft"]


def test_an_opened_paste_is_not_a_command():
    editor = edited([Paste.of("paste:00000000", "!echo\nhi"), "ctrl+o"])
    assert editor.buffer.line() == "\\!echo\nhi"


def test_search_goes_both_ways_and_skips_repeats():
    search = Search(["Make one", "other", "make two", "x", "make two"], 5, -1, "")
    search.type("make")
    seen = [search.view().text]
    for step in (-1, -1, 1):
        search.again(step)
        seen.append(search.view().text)
    assert seen == ["make two", "Make one", "Make one", "make two"]
    search.type("?")
    assert search.match is None and "no newer match" in search.view().hint
