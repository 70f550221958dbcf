import pytest

from actors.terminal.colour import TRUECOLOR, detect_depth
from actors.terminal.text import Segment
from actors.terminal.theme import load_theme, theme_names
from store.errors import TroupeError


def luminance(rgb):
    linear = [c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in rgb]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(one, other):
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize(
    ("environment", "depth"),
    [
        ({"TERM": "xterm", "COLORTERM": "truecolor"}, TRUECOLOR),
        ({"TERM": "tmux-256color", "NO_COLOR": ""}, 256),
        ({"TERM": "linux"}, 16),
        ({"TERM": "dumb", "COLORTERM": "truecolor"}, 0),
        ({"TERM": "xterm-256color", "NO_COLOR": "1"}, 0),
    ],
)
def test_depth_follows_the_environment(environment, depth):
    assert detect_depth(environment) == depth


@pytest.mark.parametrize(
    ("name", "gray", "least"),
    [("auto", 0, 4.5), ("auto", 255, 4.1), ("dark", 0, 7), ("light", 255, 5.3)],
)
def test_text_stands_out_from_the_background(tmp_path, name, gray, least):
    for role, style in load_theme(name, tmp_path, TRUECOLOR).styles.items():
        if style.colour and role != "border":
            rgb = [int(part) for part in style.colour.split(";")[2:]]
            assert contrast(rgb, [gray] * 3) >= least, role


@pytest.mark.parametrize("name", ["auto", "dark", "light"])
def test_sixteen_colours_keep_their_hues(tmp_path, name):
    styles = load_theme(name, tmp_path, 16).styles
    roles = ("error", "ok", "warning", "accent", "keyword", "code")
    assert [int(styles[role].colour) % 10 for role in roles] == [1, 2, 3, 4, 5, 6]


def test_thinking_overrides_colour_and_keeps_bold(tmp_path):
    painted = load_theme("auto", tmp_path, 16).paint([Segment("x", "heading thinking")])
    assert painted == "\x1b[1;90mx\x1b[0m"


def test_no_control_character_but_tab_is_painted(tmp_path):
    line = [Segment("a\x1b[2J\tb\r\x9b\x07\x1b", "error"), Segment("[1m\udc80")]
    assert load_theme("auto", tmp_path, 0).paint(line) == "a\tb[1m?"


def test_a_users_theme_extends_a_built_in(tmp_path):
    (tmp_path / "mine.yaml").write_text('extends: plain\nok: "bold #00ff00"\n')
    theme = load_theme("mine", tmp_path, 256)
    assert theme_names(tmp_path) == ["auto", "dark", "light", "plain", "mine"]
    assert theme.ascii
    assert theme.paint([Segment("x", "ok"), Segment("y")]) == "\x1b[1;38;5;46mx\x1b[0my"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("eror: red", "Try error"),
        ("ok: #00ff00", "in quotes"),
        ("ok: greenish", "Use #rrggbb"),
        ("extends: mine", "one of auto"),
        ("ascii: maybe", "true or false"),
    ],
)
def test_a_mistake_names_its_line_and_its_fix(tmp_path, line, advice):
    (tmp_path / "mine.yaml").write_text(f"user: bold\n{line}\n")
    with pytest.raises(TroupeError, match=f"mine.yaml, line 2: .*{advice}"):
        load_theme("mine", tmp_path, 256)


def test_an_unknown_theme_lists_the_choices(tmp_path):
    with pytest.raises(TroupeError, match="auto, dark, light, plain"):
        load_theme("../nope", tmp_path / "missing", 256)
