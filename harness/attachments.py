"""Keeps an attachment that the model cannot take from failing every later request."""

from events.content import MediaPart, Message, Part, Source, text_part
from events.model import Model
from events.requests import AskFailed, ModelAsked, ReplyCompleted
from events.runtime.routing import Listener, applies
from events.tools import ToolReturned
from events.turns import PromptResolved
from store.views.harness import Harness

REQUEST_MEDIA_BYTES = 22_000_000
"""As base64, just under the smallest limit that a provider puts on a request: 32 MB."""


class Attachments(Listener):
    name = "attachments"

    def __init__(self) -> None:
        self._any = False
        self._ask = ""
        self._untried: set[MediaPart] = set()
        """The attachments that have not yet been in a request that was answered."""
        self._failed: set[MediaPart] = set()

    @applies
    def _note_outcome(self, event: ModelAsked | ReplyCompleted | AskFailed) -> None:
        match event:
            case ModelAsked(purpose="turn"):
                self._ask = event.ask
            case ReplyCompleted() if event.ask == self._ask:
                self._untried.clear()
            case AskFailed() if event.ask == self._ask and event.failure.status:
                # Servers refuse media with any status, 500 included.
                if event.failure.kind not in ("auth", "billing") and event.failure.status != 429:
                    self._failed |= self._untried

    @applies
    def _add(self, event: PromptResolved | ToolReturned) -> None:
        parts = event.parts if isinstance(event, PromptResolved) else event.media
        if media := {part for part in parts if isinstance(part, MediaPart)}:
            self._any = True
            self._untried |= media
            self._failed -= media

    def _within_budget(self, messages: list[Message], model: Model) -> set[MediaPart]:
        """The newest that fit. Providers limit a request's bytes as well as its tokens."""
        room_bytes = max(REQUEST_MEDIA_BYTES, model.media_limit_bytes)
        sent = set()
        for part in (part for message in reversed(messages) for part in reversed(message.parts)):
            if (
                isinstance(part, MediaPart)
                and part.media_type in model.media
                and part not in self._failed
            ):
                room_bytes -= part.content.size_bytes
                if room_bytes >= 0:
                    sent.add(part)
        return sent

    def sendable(self, messages: list[Message], model: Model, harness: Harness) -> list[Message]:
        """With a note in the place of each attachment that has to stay out."""

        def stand_in(part: Part) -> Part:
            if not isinstance(part, MediaPart) or part in sent:
                return part
            note = harness.text("attachment-left-out", name=part.source.name)
            return text_part(f"\n{note}", Source("harness", "attachment-left-out"))

        if not self._any:
            return messages
        sent = self._within_budget(messages, model)
        return [
            Message(message.role, tuple(map(stand_in, message.parts)))
            if any(isinstance(part, MediaPart) for part in message.parts)
            else message
            for message in messages
        ]
