"""The first lines, the footer, calls' lines, diffs and the list of choices."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.renderer import blocks
from actors.renderer.answer import Prose
from actors.renderer.banner import Banner
from actors.renderer.overview import footer_line
from actors.renderer.standing import Standing
from actors.renderer.transcript import Transcript
from actors.terminal.diff import FileDiff
from actors.terminal.text import Segment, line_width, plain
from actors.terminal.theme import load_theme, theme_or_default
from events.base import Record
from events.model import Model, Prices
from events.questions import Choice, QuestionAnswered, QuestionAsked
from events.requests import ReplyCompleted, RequestPrepared, Usage
from events.sandbox import SandboxProbed
from events.settings import Settings
from events.turns import SessionIdled, TurnFinished, TurnStarted
from tests.kit.server import Call, Say

DIFF = (
    "--- a.py\tabc\n+++ a.py\n@@ -9,3 +9,3 @@\n def f():\n-    return 360\n+    return 3600\n x\n"
    "@@ -40 +40 @@\n--- old\n+++ new\n"
)


def read(name):
    return Call("read_file", {"file_path": name})


def shown(*events):
    transcript = Transcript(100, lambda content: content.text)
    for seq, event in enumerate(events, 1):
        transcript.show(event, seq)
    return [plain(line) for line in transcript.take()]


def test_a_working_session_and_its_resume(user, server):
    user.env["TROUPE_PERMISSION"] = "ask"
    user.write("AGENTS.md", "Be brief.")
    user.write(".git/HEAD", "ref: refs/heads/topic\n")
    user.write_home("skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships\n---\nx")
    user.write("a.py", "hour = 360\n")
    edit = Call("edit_file", {"file_path": "a.py", "old_string": "360", "new_string": "3600"})
    server.script(
        Say(calls=[read("a.py"), Call("search_local", {"query": "hour"})]),
        Say(calls=[read("AGENTS.md")]),
        Say(calls=[read("gone.py"), edit]),
        Say("Fixed.", usage=Usage(16_000, 10)),
    )
    with user.terminal(columns=120) as terminal:
        terminal.wait_for("  model    compat/test-model")
        start = (
            "branch   topic",
            "mode     ask",
            "sandbox  off",
            "loaded   AGENTS.md",
            "skills   ship",
        )
        assert [fact for fact in start if fact not in terminal.text()] == []
        terminal.send("go\r")
        terminal.wait_for("until you leave: edit any file here")
        terminal.send("\x1b[B")
        terminal.wait_for("❯ (y)es, once")
        terminal.send("\x1b[B")
        terminal.wait_for("❯ for this (s)ession")
        assert not user.events(QuestionAnswered)
        terminal.send("\r")
        terminal.wait_for(" cached")
        text, footer = terminal.text(), terminal.lines()[terminal.cursor.row + 1]
        assert (
            '✓ Read 2 files, ran 1 search\n  a.py, "hour" (1 match), AGENTS.md\n✗ gone.py' in text
        )
        assert "  1 -hour = 360\n  1 +hour = 3600" in text
        assert "✓ a.py · edit_file" in text
        assert re.fullmatch(r"compat/test-model · mode: ask \(Shift\+Tab\) · context \d+%", footer)
        terminal.send("/status\r")
        terminal.wait_for(f"session  {user.session.id}, 1 turn")
        terminal.wait_for("context  16k of")
        terminal.send("\x04")
        assert terminal.wait_exit() == 0
    assert [answer.key for answer in user.events(QuestionAnswered)] == ["s"]
    with user.terminal("--continue", columns=120) as terminal:
        terminal.wait_for(footer)
        assert [fact for fact in start if fact not in terminal.text()] == []


def test_a_diff_has_numbers_colour_and_marked_words():
    lines = list(FileDiff(DIFF).lines(80))
    assert [plain(line).rstrip() for line in lines] == [
        "   9  def f():",
        "  10 -    return 360",
        "  10 +    return 3600",
        "  11  x",
        "      …",
        "  40 --- old",
        "  40 +++ new",
    ]
    assert [text for text, style in lines[2] if "added-word" in style] == ["3600"]
    assert [text for text, style in lines[2] if "keyword" in style] == ["return"]


@given(st.lists(st.text("ab 界(", max_size=60), min_size=2, max_size=2), st.integers(12, 40))
def test_a_diff_that_is_asked_about_loses_no_character(texts, columns):
    diff = f"--- a.py\n+++ a.py\n@@ -1 +1 @@\n-{texts[0]}\n+{texts[1]}\n"
    lines = list(blocks.file_change(diff, columns, is_whole=True))
    assert "".join(plain(line[2:]) for line in lines) == "".join(texts)
    assert max(map(line_width, lines)) < columns


def test_a_new_file_shows_its_size_and_first_lines_but_all_when_asked():
    diff = "--- /dev/null\n+++ b\n@@ -0,0 +1,50 @@\n" + "+é\n" * 50
    lines = [plain(line) for line in blocks.file_change(diff, 80, is_whole=False)]
    assert (lines[0], lines[-1]) == ("  new file · 50 lines, 150 B", "  … 40 more lines")
    assert len(list(blocks.file_change(diff, 80, is_whole=True))) == 51


@pytest.mark.parametrize(("depth", "painted"), [(256, "\x1b[48;5;22m"), (16, "x")])
def test_a_background_needs_256_colours(tmp_path, depth, painted):
    line = [Segment("x", "added-line")]
    assert load_theme("dark", tmp_path, depth).paint(line).startswith(painted)


def test_a_narrow_footer_gives_up_the_model_s_name_first():
    model = Model("openrouter", "a-model-with-a-very-long-name", "chat", "", 1000)
    standing = Standing(0, Settings(permission="full-access"), model=model, context_tokens=250)
    standing.cost_usd = 1.5
    assert plain(footer_line(standing, 50)) == "a-mode… · mode: full-access · context 25% · $1.50"


def test_inline_code_in_reasoning_keeps_its_colour():
    prose = Prose(80, ascii=False, is_reasoning=True)
    *_, line = [*prose.feed("Try `x` now."), *prose.finish()]
    assert Segment("x", "code") in line and "thinking" in line[-1].style


def test_the_cost_counts_every_agent_once_and_admits_what_it_lacks():
    priced = Model("openai", "m", "responses", "", 1000, prices=Prices(1000, 0))
    standing, records = Standing(model=priced), []
    for agent, model, tokens in (
        (0, priced, 100),
        (1, priced, 900),
        (2, replace(priced, prices=None), 5),
    ):
        request = RequestPrepared(agent, f"ask{agent}", 1, "turn", model, "")
        reply = ReplyCompleted(agent, request.ask, usage=Usage(tokens, 0))
        for event in (request, reply):
            records.append(Record(len(records) + 1, 0, "llm", None, event, agent))
    for record in (*records, *records):  # A resume shows the last turns again.
        standing.hear(record)
    assert plain(footer_line(standing, 80)).endswith("context 10% · $1.00 or more")


def test_a_sandbox_that_is_found_late_is_named_but_never_in_mid_turn():
    standing, probed = Standing(), SandboxProbed("bubblewrap")
    standing.settings, standing.sandbox = Settings(permission="sandbox"), probed

    def told(*events):
        banner = Banner()
        news = (list(banner.news(event, standing, 80, is_last=False)) for event in events)
        return ["".join(plain(lines[0]).strip() for _, lines in each) for each in news]

    assert told(probed, SessionIdled()) == ["sandbox: bubblewrap", ""]
    assert told(TurnStarted(1, "hi", 1), probed, SessionIdled()) == ["", "", "sandbox: bubblewrap"]


def test_an_answer_is_echoed_with_the_brackets_of_its_rule():
    always = Choice("a", "(a)lways for this folder: edit app/(a)/page.tsx")
    lines = shown(QuestionAsked("q", "Allow it?", (always,), "a"), QuestionAnswered("q", "a"))
    assert lines[-1] == "> always for this folder: edit app/(a)/page.tsx"


def test_a_turn_s_usage_is_shown_whatever_counts_the_server_gave():
    request = RequestPrepared(1, "ask", 1, "turn", Model("compat", "m", "chat", "", 1000), "")
    reply = ReplyCompleted(1, "ask", usage=Usage(1, cached_tokens=10**400, output_tokens=10**400))
    assert shown(request, reply, TurnFinished(1, "answered"))[-1].endswith("% of context")


def test_a_broken_theme_that_is_named_plain_gives_way_to_the_built_in_one(tmp_path):
    (tmp_path / "plain.yaml").write_text("eror: red\n")
    theme, problem = theme_or_default("plain", tmp_path, {})
    assert theme.ascii and "`eror` is not a role" in problem
