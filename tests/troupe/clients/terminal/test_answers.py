from actors.terminal.keys.decoder import Pasted
from actors.terminal.keys.names import Key, Typed
from events.questions import Choice, QuestionAsked
from troupe.clients.terminal.answers import AnswerGate, Chosen

YES = Choice("y", "(y)es")
ASKED, NEXT = (QuestionAsked(name, "Run it?", (YES,), "n") for name in ("first", "second"))
Y, ENTER, CHOSEN = Typed("y"), Key("enter"), Chosen("first", YES)


def test_a_lone_key_answers_after_quiet_and_a_late_enter_sends_nothing():
    gate = AnswerGate()
    assert gate.sift([Y], ASKED, 5) == []
    assert gate.settle(ASKED, gate.deadline) == [CHOSEN]
    assert gate.sift([ENTER], None, 5.5) == []


def test_enter_confirms_at_once():
    gate = AnswerGate()
    assert gate.sift([Y], ASKED, 5) + gate.sift([ENTER], ASKED, 5.1) == [CHOSEN]


def test_a_key_among_others_is_text():
    gate = AnswerGate()
    assert gate.sift([Y], ASKED, 5) + gate.sift([Typed("a")], ASKED, 5.2) == [Y, Typed("a")]
    assert gate.sift([Y, ENTER], ASKED, 6) == [Y, ENTER]


def test_a_paste_or_a_burst_never_answers():
    for strokes in ([Pasted("y")], [Typed("yy")], [Y, Key("left")], [ENTER]):
        assert AnswerGate().sift(strokes, ASKED, 5) == strokes


def test_a_key_never_answers_a_question_that_came_after_it():
    gate = AnswerGate()
    gate.sift([Y], ASKED, 5)
    assert gate.settle(NEXT, gate.deadline) == [Y]
