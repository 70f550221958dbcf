"""A round: the calls of one reply, and the message that holds their results."""

from events.content import Content, MediaPart, Message, ResultPart, Source, TextPart, ToolCall
from events.tools import CallEnding, ToolFinished, ToolReturned


class Round:
    """Gathers the results of one reply's calls into the message that answers it."""

    def __init__(self, calls: tuple[ToolCall, ...]) -> None:
        self.calls = {call.id: call for call in calls}
        self._returned: dict[str, ToolReturned] = {}
        self._results: dict[str, ResultPart] = {}
        self._media: list[MediaPart] = []
        self._instructions: dict[Source, TextPart] = {}

    def take(self, event: CallEnding, turn: int) -> None:
        if isinstance(event, ToolReturned):
            self._returned[event.call] = event
        elif event.call in self.calls:
            returned = None if event.note else self._returned.get(event.call)
            content = returned.content if returned else Content.inline(event.note)
            source, failed = Source("tool result", event.tool, turn), event.outcome != "ok"
            source = Source("hook", event.blocked_by, turn) if event.blocked_by else source
            self._results[event.call] = ResultPart(source, event.call, event.tool, content, failed)
            if returned:
                self._media += returned.media
                self._instructions.update((part.source, part) for part in returned.instructions)

    def message(self, turn: int, *, with_media: bool = True) -> Message:
        for call in self.calls.values():
            if call.id not in self._results:  # Only a failed tool runner leaves one out.
                self.take(ToolFinished(call.id, call.name, "unknown", "outcome unknown"), turn)
        results = map(self._results.__getitem__, self.calls)
        media = self._media if with_media else ()
        return Message("user", (*results, *media, *self._instructions.values()))
