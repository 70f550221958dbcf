from events.base import Record
from events.content import Content, MediaPart, Message, Source
from events.model import Model
from events.turns import PromptResolved
from harness.attachments import Attachments
from store.views.harness import Harness


def test_the_oldest_attachments_give_way_when_a_request_would_be_too_many_bytes():
    model = Model(
        "anthropic", "m", "messages", "", 200_000, media=("image/png",), media_limit_bytes=7_500_000
    )
    parts = tuple(
        MediaPart(
            Source("file", f"{n}.png"), Content(blob=str(n), size_bytes=7_000_000), "image/png"
        )
        for n in range(5)
    )
    attachments = Attachments()
    attachments.hear(Record(1, 0, "references", None, PromptResolved(1, parts)))
    [message] = attachments.sendable([Message("user", parts)], model, Harness())
    assert [isinstance(part, MediaPart) for part in message.parts] == [
        False,
        False,
        True,
        True,
        True,
    ]
