import pytest

from actors.terminal.diff import highlight_diff
from actors.terminal.markdown.syntax import highlight
from actors.terminal.text import Segment, plain, width
from tests.kit.markdown import render


def shown(text, columns=80, ascii=False):
    return [plain(line) for line in render(text, columns, ascii)]


def styled(lines, role):
    return [text for line in lines for text, style in line if role in style.split()]


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("\n\n## A ##\ntext\n\n\n\nmore\n- a\n- b\n\n", "A||text||more||• a|• b"),
        ("Title\n===\nbody", "Title|━━━━━||body"),
        ("1. a\n  - b\n\n2. c\n\n   d", "1. a|   ◦ b||2. c||   d"),
        ("> a\n>\n> > b\n\nc", "│ a|│|│ │ b||c"),
        ("**over\nlines** and ``a`b``", "over|lines and a`b"),
        ("[a](http://x/é) <http://y> ![b](c.png)", "a (http://x/é) http://y b (c.png)"),
        ("text\n\n    a\n\n    b\n\nend", "text||╭─|a||b|╰─||end"),
        ("- ```\n  a\n  ```", "•|╭─|a|╰─"),
        ("1. a\n   ```\nif x:\n    y\n   ```", "1. a||╭─|if x:|    y|╰─"),
        ("````md\n```\n````", "╭─ md|```|╰─"),
        ("a\x1b[31mb\x1b]0;title\x07c\r\nd&#10;e", "abc|d e"),
    ],
)
def test_blocks_are_evenly_spaced_and_lose_their_markers(source, rows):
    assert shown(source) == rows.split("|")


def test_items_hang_and_the_plain_style_is_ascii():
    rows = shown("- [x] one two three four\n- b\n\n> c", 20, ascii=True)
    assert rows == ["[x] one two three", "    four", "- b", "", "| c"]


@pytest.mark.parametrize(
    "text",
    ["pkg/__init__.py", "2**n + 3**m", "Vec<Item>", "src/**/*.py", "a_b_c [/srv/data] *args"],
)
def test_code_like_text_stays_literal(text):
    assert shown(f"*see* {text} or `{text}`") == [f"see {text} or {text}"]


def test_emphasis_may_end_inside_a_word():
    assert styled(render("**R**ead **API**s in 2**n", 80), "strong") == ["R", "API"]


def test_emphasis_works_beside_cjk_punctuation():
    assert styled(render("**注意：**日本語", 80), "strong") == ["注意："]


def test_code_in_a_list_copies_clean():
    code = ["all:", "\tcc " + "-x " * 150, "", "  done"]
    source = "1. Run\n   ```make\n" + "".join(f"   {line}\n" for line in code) + "   ```\n"
    assert shown(source, 40)[3:-1] == code


@pytest.mark.parametrize(
    ("language", "opener", "closer", "role"),
    [
        ("python", 'def f():\n    """', '    """', "string"),
        ("c", "// note\n/*", "*/", "comment"),
        ("js", "/*", "*/", "comment"),
        ("js", "let a = `", "`;", "string"),
        ("go", "a := `", "`", "string"),
        ("bash", "cat <<'EOF'", "EOF", "string"),
        ("html", "<!--", "-->", "comment"),
    ],
)
def test_strings_and_comments_run_over_many_lines(language, opener, closer, role):
    body = "if it's 1\n" * 30
    lines = render(f"```{language}\n{opener}\n{body}{closer}\n" + "after\n" * 12 + "```", 80)
    assert "".join(styled(lines, role)).count("if it's 1") == 30
    assert "after" not in "".join(styled(lines, role))


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("css", "a {\n" + "  color: red;\n" * 20 + "}\n"),
        ("json", "[\n" + '  {\n    "a": 1,\n    "b": "c"\n  },\n' * 9 + "]\n"),
        ("yaml", "a:\n" + "  - b: 'c'\n" * 20),
    ],
)
def test_a_streamed_block_is_coloured_like_a_whole_one(language, code):
    assert render(f"```{language}\n{code}```", 80)[1:-1] == highlight(code, language)


def test_highlight_takes_a_file_name_or_an_unknown_language():
    assert styled(highlight("import os\n", "src/a.py"), "keyword") == ["import"]
    assert highlight("a\n\n\tb", "no-such") == [[Segment("a")], [], [Segment("\tb")]]


def test_a_table_aligns_cjk_and_keeps_every_cell():
    assert shown("a | n\n:-:|--:\n日本語 | 1\n`x|y` | 2 | 3\n| | 4") == [
        "  a    │     n",
        "───────┼──────",
        "日本語 │     1",
        " x|y   │ 2 | 3",
        "       │     4",
    ]


@pytest.mark.parametrize("columns", [12, 40, 80])
def test_a_table_loses_no_text_in_a_narrow_window(columns):
    row = f"| 日本語です | p \\| q | {'z' * 120} | 1 | 2 | 3 |"
    rows = shown(f"|a|b|c|d|e|f|\n{'|-' * 6}|\n{row}", columns)
    assert max(map(width, rows)) < columns
    assert [("".join(rows)).count(each) for each in "日す|z3f"] == [1, 1, 1, 120, 1, 1]


def test_a_diff_drops_its_headers_and_keeps_lines_that_look_like_them():
    lines = highlight_diff("--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n--- old\n+++ new\n same\n")
    assert lines == [
        [Segment("@@ -1,2 +1,2 @@", "hunk")],
        [Segment("--- old", "removed")],
        [Segment("+++ new", "added")],
        [Segment(" same")],
    ]
