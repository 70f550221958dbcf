import math

import pytest

from actors.terminal.keys.decoder import Pasted
from actors.terminal.keys.names import Key, Typed
from events.questions import Choice, QuestionAsked
from tests.kit.server import Call, Say
from troupe.clients.pipe.feeder import answer_in
from troupe.clients.terminal.answers import AnswerGate, Chosen

YES, ALWAYS, NO = Choice("y", "(y)es"), Choice("a", "(a)lways"), Choice("n", "(n)o", "reason")
ASKED, NEXT = (QuestionAsked(name, "Run it?", (YES, ALWAYS, NO), "n") for name in "12")
Y, N, ENTER, CHOSEN = Typed("y"), Typed("n"), Key("enter"), Chosen("1", YES)


def test_an_approval_waits_for_enter_however_long():
    gate = AnswerGate()
    assert gate.sift([Y], ASKED, 5) == [Y] and gate.deadline == math.inf
    assert gate.sift([ENTER], ASKED, 500, "y") == [CHOSEN]


def test_a_refusal_answers_after_quiet():
    gate = AnswerGate()
    assert gate.sift([N], ASKED, 5) == []
    assert gate.settle(ASKED, gate.deadline) == [Chosen("1", NO)]


def test_a_choice_that_approves_nothing_answers_after_quiet_and_keeps_a_draft():
    kill, gate = Choice("k", "(k)ill"), AnswerGate()
    stalled = QuestionAsked("3", "No output", (Choice("i", "(i)ncrease"), kill), "k")
    assert gate.sift([Typed("k")], stalled, 5, "a draft") == []
    assert gate.settle(stalled, gate.deadline) == [Chosen("3", kill)]


@pytest.mark.parametrize("pause_s", [0.05, 0.4, 3])
@pytest.mark.parametrize("prose", ["actually", "use plan a", "okay", "yes but"])
def test_no_prose_approves_at_any_speed(prose, pause_s):
    gate, draft = AnswerGate(), ""
    for count, stroke in enumerate([*map(Typed, prose), ENTER]):
        passed = gate.sift([stroke], ASKED, count * pause_s, draft)
        assert not any(isinstance(each, Chosen) for each in passed)
        draft = prose[: count + 1]


def test_a_paste_or_a_burst_never_answers():
    for strokes in ([Pasted("y")], [Typed("yy")], [Y, Key("left")], [ENTER]):
        assert AnswerGate().sift(strokes, ASKED, 5) == strokes


def test_a_key_never_answers_a_question_that_came_after_it():
    gate = AnswerGate()
    gate.sift([Y], ASKED, 5)
    assert gate.sift([ENTER], NEXT, 6, "y") == []


@pytest.mark.parametrize(
    ("line", "key", "text"),
    [
        ("Y", "y", ""),
        ("always", "a", ""),
        ("no, use docs/", "n", "use docs/"),
        ("actually no", "n", "actually no"),
        ("a better way", "n", "a better way"),
        ("yikes", "n", "yikes"),
    ],
)
def test_without_the_editor_only_a_choice_s_key_or_word_approves(line, key, text):
    answer = answer_in(line, ASKED)
    assert (answer.key, answer.text) == (key, text)


def test_a_draft_makes_way_for_an_approval_and_comes_back(user, server):
    server.script(Say(calls=[Call("write_file", {"file_path": "a", "content": ""})]), Say("Made."))
    with user.terminal() as terminal:
        terminal.send("go\r")
        terminal.wait_for("(y)es")
        terminal.send("a")
        terminal.wait_for("Enter answers: (a)lways")
        terminal.send("ctually")
        terminal.wait_for("clear the line")
        terminal.send("\x15")
        terminal.wait_for(lambda shown: "ctually" not in shown.text())
        terminal.send("y")
        terminal.wait_for("Enter answers: (y)es")
        assert not (user.folder / "a").exists()
        terminal.send("\r")
        terminal.wait_for("Made.")
        terminal.send("\x19")
        terminal.wait_for("actually")


@pytest.mark.parametrize("pause_s", [0.1, 0.5])
def test_the_enter_after_a_key_does_not_skip_its_reason(pause_s):
    gate = AnswerGate()
    passed = gate.sift([N], ASKED, 5)
    if gate.deadline <= 5 + pause_s:
        passed += gate.settle(ASKED, gate.deadline)
    assert passed + gate.sift([ENTER], ASKED, 5 + pause_s) == [Chosen("1", NO)]
    assert gate.sift([ENTER], None, 5.1 + pause_s) == [ENTER]
