import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.tools.base import ToolError
from actors.tools.loose_match import loose_matches, restyled
from tests.actors.tools.bench import Bench

GO = 'func f() {\n\tif ok {\n\t\tsay("hi")\t// greet\n\t}\n}\n'
PYTHON = "class A:\n    def f(self):\n        a = 1\n\n        return a\n"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "work")


@pytest.mark.parametrize(
    ("text", "old", "new", "was", "becomes"),
    [
        (
            GO,
            '    if ok {\n        say("hi") // greet\n',
            '    if ok {\n        for {\n            say("ho") // greet\n        }\n',
            '\t\tsay("hi")\t// greet\n',
            '\t\tfor {\n\t\t\tsay("ho")\t// greet\n\t\t}\n',
        ),
        (GO, '        say("hi") // greet', '        say("ho") // greet', "hi", "ho"),
        (GO, "  if ok {", "  if ok {\n    a()", "ok {", "ok {\n\t\ta()"),
        (GO, "say(“hi”)", "say(“hi”, “you”)", '"hi"', '"hi", "you"'),
        (GO, 'if ok {\n        say("hi")', 'if no {\n        say("hi")', "ok", "no"),
        (GO, "2\t\tif ok {", "2\t\tif no {\n3\t\t\ta()", "ok {", "no {\n\t\ta()"),
        (GO, "2: if ok {", "2: if no {", "ok", "no"),
        (PYTHON, "a = 1\nreturn a", "a = 2\nreturn a", "1", "2"),
        (
            PYTHON,
            "a = 1\nreturn a",
            "if b:\n    a = 1\nreturn a",
            "a = 1\n\n",
            "if b:\n            a = 1\n",
        ),
        (PYTHON, "def f(self):\n    a = 1", "def f(self):\n    a = 1\nb = 2", "1", "1\n    b = 2"),
        (
            PYTHON,
            "def f(self):\na = 1",
            "def g(self):\na = 2",
            "f(self):\n        a = 1",
            "g(self):\n        a = 2",
        ),
        (PYTHON, "\t\ta = 1\n", "", "        a = 1\n", ""),
        (PYTHON, "\t\ta = 1", "\t\tif b:\n\t\t\ta = 1", "a = 1", "if b:\n            a = 1"),
        (
            "It’s “so” – cafe\u0301\u200b\xa0now…\n",
            'It\'s "so" - café now...',
            'It\'s "not" - café now...',
            "so",
            "not",
        ),
        ("a = 1  \nb = 2", "a = 1\nb = 2\n", "a = 1\nb = 3\n", "2", "3"),
    ],
)
async def test_the_only_loose_match_is_changed_in_the_files_style(
    bench, text, old, new, was, becomes
):
    path = bench.put("a", text)
    output = await bench.call("edit_file", file_path="a", old_string=old, new_string=new)
    assert path.read_text() == text.replace(was, becomes)
    assert "apart from white space" in output.text or "Line numbers" in output.text


@pytest.mark.parametrize(
    ("text", "old", "new", "problem"),
    [
        ("\tx = 1\n\t\tx = 1\n", "  x = 1", "  x = 2", "lines 1, 2"),
        ("5 apples\n", "3 apples", "3 pears", "is not in"),
        ("\tmax = 10\n", "  x = 1\n", "  x = 2\n", "is not in"),
        ("if a:\n\tb\nc\n", "if a:\n  b\n  c", "if a:\n  b\n  c\n    d", "unclear"),
    ],
)
async def test_there_is_no_guess(bench, text, old, new, problem):
    path = bench.put("a", text)
    with pytest.raises(ToolError, match=problem):
        await bench.call("edit_file", file_path="a", old=old, new=new, replace_all=True)
    assert path.read_text() == text


async def test_several_edits_are_made_in_order_or_not_at_all(bench):
    path = bench.put("a", "one two\n")
    edits = [{"old_string": "one", "new_string": "1"}, {"old_string": "1 two", "new_string": "12"}]
    with pytest.raises(ToolError, match=r"No edit was made.*Edit 3 of 3: old_string is not in"):
        await bench.call("edit_file", file_path="a", edits=[*edits, edits[0]])
    assert path.read_text() == "one two\n"
    await bench.call("edit_file", file_path="a", edits=json.dumps(edits), old="", new="")
    assert bench.backups == [(path, b"one two\n", b"12\n")]


async def test_an_empty_old_string_makes_a_file_but_never_replaces_one(bench):
    await bench.call("edit_file", file_path="a", old_string="", new_string="one")
    with pytest.raises(ToolError, match="holds:\none"):
        await bench.call("edit_file", file_path="a", old_string="", new_string="two")


LINES = st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a b", "c", "d(e)"])), max_size=5)


@settings(deadline=None, derandomize=True)
@given(LINES.filter(bool), LINES, st.sampled_from(["  ", "    "]))
def test_an_edit_with_spaces_does_what_one_with_tabs_would(old, new, spaces):
    def written(lines, unit):
        return "".join(f"{unit * (depth + 1)}{text}\n" for depth, text in lines)

    text = f"start\n{written(old, chr(9))}end\n"
    [span] = loose_matches(text, written(old, spaces))
    (start, end), styled = restyled(text, span, written(old, spaces), written(new, spaces))
    assert text[:start] + styled + text[end:] == f"start\n{written(new, chr(9))}end\n"


async def test_a_misquoted_part_of_a_long_line_is_answered_with_that_line(bench):
    line = "if exponent < len(suffix) and format % (abs_bytes / base**exponent) == format % base:"
    bench.put("a.py", "pass\n" * 900 + line + "\n")
    with pytest.raises(ToolError, match="nearest text is in lines 898-"):
        await bench.call(
            "edit_file", file_path="a.py", old_string="if exp < len(suffix) and", new_string=""
        )
