"""What the requests of all agents share: their numbering, their pieces and their calls' ids."""

from events.requests import ReplyCompleted, RequestPrepared
from events.runtime.routing import Listener, applies
from store.pieces import PieceStore


class RequestHistory(Listener):
    name = "requests"

    def __init__(self) -> None:
        self.last_number = 0
        self.pieces = PieceStore()
        self.call_ids: set[str] = set()

    @applies
    def _add(self, request: RequestPrepared) -> None:
        self.last_number = request.request
        self.pieces.add(request, self.record.agent)

    @applies
    def _note_calls(self, reply: ReplyCompleted) -> None:
        self.call_ids.update([call.id for call in reply.calls])
