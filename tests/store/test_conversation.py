from events.base import Record
from events.model import Model
from events.requests import AnswerRestarted, ChunkReceived, RequestPrepared
from events.turns import TurnFinished, TurnStarted
from store.views.conversation import Conversation


def test_a_retry_that_has_only_reasoned_keeps_the_failed_attempts_words():
    model = Model("compat", "m", "chat", "", 1000)
    first, retry = (RequestPrepared(n, "ask", 1, "turn", model, "", n) for n in (1, 2))
    conversation = Conversation()
    for event in (
        *(TurnStarted(1, "go", 1), first, ChunkReceived(1, "Begun")),
        *(retry, ChunkReceived(2, "Hm"), AnswerRestarted(2), TurnFinished(1, "failed")),
    ):
        conversation.hear(Record(0, 0, "test", None, event))
    assert conversation.last_answer().text == "Begun"
