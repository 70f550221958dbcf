"""Requests for the page: each part and piece once, and a request as its runs of pieces."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from events.base import Record
from events.content import estimate_tokens
from events.requests import (
    AskWithdrawn,
    Piece,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
    Usage,
)
from replay.audit.prefix import causes_of_break
from replay.audit.requests import Audit
from store.pieces import Runs, common_prefix
from store.readable.parts import RequestPart, piece_parts
from store.readable.text import text_lines
from store.sessions import Session

_GROUPS = {
    "typed": "user",
    "rewrite": "user",
    "model": "model",
    "tool result": "results",
    "shell": "results",
    "summary": "summaries",
    "memory": "project",
    "project instructions": "project",
    "skill": "project",
    **dict.fromkeys(("harness", "separator", "filler", "judge"), "harness"),
}
"""The band of the plot for each kind of source. The rest are what a prompt refers to."""


class Part(msgspec.Struct, omit_defaults=True):
    section: str
    kind: str
    label: str
    group: str
    tokens: int
    text: str
    name: str = ""
    role: str = ""
    shortened: str = ""
    """What is missing from it. `{message}` stands for its message's number."""


class Row(msgspec.Struct, omit_defaults=True):
    """A request. It is sent again as it is answered."""

    n: int
    seq: int
    turn: int
    purpose: str
    model: str
    url: str
    base: int
    shared: int
    runs: Runs
    left_out: tuple[str, ...]
    previous: int
    """The last request with the same purpose."""
    causes: tuple[str, ...]
    """Why it does not start with all of that one. Empty if it does."""
    outcome: str = ""
    last_seq: int = 0
    sent: RequestSent | None = None
    usage: Usage | None = None
    cost_usd: float | None = None


class Requests:
    def __init__(self, session: Session) -> None:
        self.parts: list[Part] = []
        self.pieces: list[list[tuple[int, int]]] = []
        """Of each part in a piece: its number, and its message counted within the piece."""
        self._audit = Audit(session)
        self._labeller = self._audit.labeller
        self._numbers: dict[RequestPart, int] = {}
        self._originals: list[RequestPart] = []
        """What each of `parts` was made from."""
        self._rows: dict[int, Row] = {}
        self._latest_of_ask: dict[str, int] = {}
        self._latest_of_purpose: dict[str, tuple[int, list[int]]] = {}

    def apply(self, record: Record) -> Row | None:
        """The request that the record began or changed."""
        self._audit.apply(record)
        match event := record.event:
            case RequestPrepared():
                number = self._latest_of_ask[event.ask] = event.request
                self.pieces += (list(self._numbered(piece, number)) for piece in event.pieces)
                self._rows[number] = self._row(event, record.seq)
            case RequestSent() | ReplyCompleted() | RequestFailed():
                number = event.request
            case AskWithdrawn() if event.ask in self._latest_of_ask:
                number = self._latest_of_ask.pop(event.ask)
            case _:
                return None
        row, request = self._rows[number], self._audit.requests[number]
        if row.outcome != request.outcome:
            row.outcome, row.last_seq = request.outcome, record.seq
        row.sent, row.usage, row.cost_usd = request.sent, request.usage, request.cost_usd
        return row

    def _numbered(self, piece: Piece, request: int) -> Iterator[tuple[int, int]]:
        for part in piece_parts(piece, self._audit.read_blob):
            original = replace(part, message=0)
            if original not in self._numbers:
                self._numbers[original] = len(self.parts)
                self._originals.append(original)
                self.parts.append(self._part(part, request))
            yield self._numbers[original], part.message

    def _part(self, part: RequestPart, request: int) -> Part:
        group = _GROUPS.get(part.source.kind, "files") if part.source else ""
        origins = self._labeller.origins(request)
        shortened = next(self._labeller.shortened([part], origins), "")
        return Part(
            part.section,
            part.kind,
            origins.label(part.source),
            "tools" if part.section == "tools" else group,
            estimate_tokens(len(part.text.encode())) if part.source else 0,
            "\n".join(text_lines(part)),
            part.name,
            part.role,
            shortened.replace(f"message {part.message}", "message {message}", 1),
        )

    def _row(self, request: RequestPrepared, seq: int) -> Row:
        previous, old = self._latest_of_purpose.get(request.purpose, (0, []))
        new = self._audit.pieces.numbers(request.request)
        self._latest_of_purpose[request.purpose] = request.request, new
        return Row(
            request.request,
            seq,
            request.turn,
            request.purpose,
            request.model.label,
            request.url,
            request.base,
            request.shared,
            request.runs,
            tuple(self._labeller.left_out(request)),
            previous,
            self._causes(previous, request, old, new) if previous else (),
        )

    def _causes(
        self, previous: int, request: RequestPrepared, old: list[int], new: list[int]
    ) -> tuple[str, ...]:
        """Trimming breaks the prefix at every turn, so whole requests are compared only rarely."""
        # Parts are compared, as pieces also differ when a protocol's cache marker moves on.
        before, after = self._parts_in(old[request.shared :]), self._parts_in(new[request.shared :])
        same = common_prefix(before, after)
        before, after = before[same : same + 1], after[same : same + 1]
        # Where one message takes the place of another, the rest has no bearing on the cause.
        if before and [part.section for part in (*before, *after)] != ["messages", "messages"]:
            before, after = self._parts_in(old), self._parts_in(new)
        return causes_of_break(self._audit, previous, request.request, before, after)

    def _parts_in(self, pieces: list[int]) -> list[RequestPart]:
        return [self._originals[part] for piece in pieces for part, _ in self.pieces[piece]]
