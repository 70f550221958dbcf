"""Requests for the page. Each part and piece is sent once, and a request lists their numbers."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from events.base import Record
from events.content import estimate_tokens
from events.requests import Piece, RequestPrepared, RequestSent, Usage
from replay.audit.prefix import causes_of_break
from store.pieces import Runs, common_prefix
from store.readable.audit import Audit, AuditedRequest
from store.readable.labels import Origins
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
    "MCP server": "project",
    "MCP prompt": "user",
    **dict.fromkeys(("harness", "separator", "filler", "judge"), "harness"),
}
"""The token plot's band for each kind of source. Unlisted kinds count as attached files."""


class PagePart(msgspec.Struct, omit_defaults=True):
    section: str
    kind: str
    label: str
    group: str
    tokens: int
    text: str
    name: str = ""
    role: str = ""
    shortened: str = ""
    """Says what was cut from this part. The page replaces `{message}` with the message's number."""


class RequestRow(msgspec.Struct, omit_defaults=True):
    """One request in the page's list. The row is sent again whenever its outcome changes."""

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
    """The number of the same agent's previous request with the same purpose, or 0."""
    causes: tuple[str, ...]
    """Why this request does not start with all of the previous one. Empty if it does."""
    agent: int = 0
    outcome: str = ""
    last_seq: int = 0
    sent: RequestSent | None = None
    usage: Usage | None = None
    cost_usd: float | None = None


class Requests:
    def __init__(self, session: Session) -> None:
        self.parts: list[PagePart] = []
        self.pieces: list[list[tuple[int, int]]] = []
        """For each piece, its parts as (index in `parts`, message number within the piece)."""
        self._audit = Audit(session)
        self._numbers: dict[RequestPart, int] = {}
        self._originals: list[RequestPart] = []
        """The request part that each entry of `parts` was made from."""
        self._rows: dict[int, RequestRow] = {}
        self._latest_of_series: dict[tuple[int, str], tuple[int, list[int]]] = {}

    def apply(self, record: Record) -> RequestRow | None:
        """Take in a record, and return the row that it added or changed, if any."""
        if not (request := self._audit.apply(record)):
            return None
        if isinstance(event := record.event, RequestPrepared):
            self.pieces += (list(self._numbered(piece, request.origins)) for piece in event.pieces)
            self._rows[event.request] = self._row(request)
        row = self._rows[request.prepared.request]
        if row.outcome != request.outcome:
            row.outcome, row.last_seq = request.outcome, record.seq
        row.sent, row.usage, row.cost_usd = request.sent, request.usage, request.cost_usd
        return row

    def _numbered(self, piece: Piece, origins: Origins) -> Iterator[tuple[int, int]]:
        for part in piece_parts(piece, self._audit.read_blob):
            original = replace(part, message=0)
            if original not in self._numbers:
                self._numbers[original] = len(self.parts)
                self._originals.append(original)
                self.parts.append(self._part(part, origins))
            yield self._numbers[original], part.message

    def _part(self, part: RequestPart, origins: Origins) -> PagePart:
        group = _GROUPS.get(part.source.kind, "files") if part.source else ""
        shortened = next(self._audit.shortened([part], origins), "")
        return PagePart(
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

    def _row(self, audited: AuditedRequest) -> RequestRow:
        request = audited.prepared
        previous, old = self._latest_of_series.get(audited.series, (0, []))
        new = self._audit.pieces.numbers(request.request)
        self._latest_of_series[audited.series] = request.request, new
        return RequestRow(
            request.request,
            audited.record.seq,
            request.turn,
            request.purpose,
            request.model.label,
            request.url,
            request.base,
            request.shared,
            request.runs,
            tuple(self._audit.left_out(audited)),
            previous,
            self._causes(previous, request, old, new) if previous else (),
            audited.record.agent,
        )

    def _causes(
        self, previous: int, request: RequestPrepared, old: list[int], new: list[int]
    ) -> tuple[str, ...]:
        """Explain a broken prefix. Trimming breaks it every turn, so avoid comparing everything."""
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
