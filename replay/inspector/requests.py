"""Requests for the page. Each part and piece is sent once, and a request lists their numbers.

The text of a part is given away and not kept, so that a long session takes little memory.
"""

from collections.abc import Iterator
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from events.base import Record
from events.content import estimate_tokens, part_tokens
from events.requests import ReplyCompleted, RequestPrepared, RequestSent, Usage
from replay.audit.matching import normal, readings
from replay.audit.prefix import causes_of_break
from store.errors import TroupeError
from store.pieces import Runs, common_prefix
from store.readable.audit import Audit, AuditedRequest
from store.readable.labels import Origins
from store.readable.parts import RequestPart, piece_parts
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
    source_name: str = ""
    unescaped: str = ""
    """The other lines that the text could stand for, for a page that has no server to ask."""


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
    reply_tokens: int = 0
    """An estimate, for a server that reports no usage."""


class Requests:
    def __init__(self, session: Session, *, unescapes: bool) -> None:
        self.audit = Audit(session)
        self.problem = ""
        """Why some of the content cannot be shown."""
        self.pieces: list[list[tuple[int, int]]] = []
        """For each piece, its parts as (the part's number, message number within the piece)."""
        self._unescapes = unescapes
        self._new_parts: list[PagePart] = []
        self._numbers: dict[bytes, int] = {}
        """The number of each part, by its digest."""
        self._recent: dict[int, list[RequestPart]] = {}
        """The parts of some pieces. The next request is likely to have them too."""
        self._latest_pair: dict[int, list[int]] = {}
        """The pieces of the newest request and of its previous. Older ones are slow to list."""
        self._rows: dict[int, RequestRow] = {}
        self._latest_of_series: dict[tuple[int, str], tuple[int, list[int]]] = {}

    def apply(self, record: Record) -> RequestRow | None:
        """Take in a record, and return the row that it added or changed, if any."""
        if not (request := self.audit.apply(record)):
            return None
        if isinstance(event := record.event, RequestPrepared):
            for piece in range(len(self.pieces), len(self.audit.pieces.pieces)):
                self.pieces.append(list(self._numbered(piece, request.origins)))
            self._rows[event.request] = self._row(request)
        row = self._rows[request.prepared.request]
        if row.outcome != request.outcome:
            row.outcome, row.last_seq = request.outcome, record.seq
        row.sent, row.usage, row.cost_usd = request.sent, request.usage, request.cost_usd
        if isinstance(event, ReplyCompleted):
            row.reply_tokens = sum(map(part_tokens, event.parts))
        return row

    def take_new_parts(self) -> list[PagePart]:
        parts, self._new_parts = self._new_parts, []
        return parts

    def number_of(self, part: RequestPart) -> int:
        return self._numbers.get(_digest(part), -1)

    def pieces_in(self, request: int) -> list[int]:
        return self._latest_pair.get(request) or self.audit.pieces.numbers(request)

    def parts_of(self, piece: int) -> list[RequestPart]:
        if piece not in self._recent:
            self._recent[piece] = piece_parts(self.audit.pieces.pieces[piece], self.read_blob)
        return self._recent[piece]

    def parts_in(self, pieces: list[int], start: int = 0) -> list[RequestPart]:
        """The parts of `pieces[start:]`, with the numbers that their messages have in the whole."""
        parts: list[RequestPart] = []
        messages = 0
        for index, piece in enumerate(pieces):
            for part in self.parts_of(piece) if index >= start else ():
                parts.append(replace(part, message=part.message and part.message + messages))
            messages += max((message for _, message in self.pieces[piece]), default=0)
        return parts

    def read_blob(self, name: str) -> bytes:
        try:
            return self.audit.read_blob(name)
        except TroupeError as error:  # A lost blob need not hide the rest.
            self.problem = str(error)
            return f"[{error}]".encode()

    def _numbered(self, piece: int, origins: Origins) -> Iterator[tuple[int, int]]:
        for part in self.parts_of(piece):
            if (digest := _digest(part)) not in self._numbers:
                self._numbers[digest] = len(self._numbers)
                self._new_parts.append(self._part(part, origins))
            yield self._numbers[digest], part.message

    def _part(self, part: RequestPart, origins: Origins) -> PagePart:
        group = _GROUPS.get(part.source.kind, "files") if part.source else ""
        shortened = next(self.audit.shortened([part], origins), "")
        return PagePart(
            part.section,
            part.kind,
            origins.label(part.source),
            "tools" if part.section == "tools" else group,
            estimate_tokens(len(part.text.encode())) if part.source else 0,
            normal(part.text),
            part.name,
            part.role,
            shortened.replace(f"message {part.message}", "message {message}", 1),
            part.source.name if part.source and self._unescapes else "",
            _unescaped_lines(part.text) if self._unescapes else "",
        )

    def _row(self, audited: AuditedRequest) -> RequestRow:
        request = audited.prepared
        previous, old = self._latest_of_series.get(audited.series, (0, []))
        new = self.audit.pieces.numbers(request.request)
        self._latest_of_series[audited.series] = request.request, new
        self._latest_pair = {previous: old, request.request: new}
        for piece in self._recent.keys() - {*old, *new}:
            del self._recent[piece]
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
            tuple(self.audit.left_out(audited)),
            previous,
            self._causes(previous, request, old, new) if previous else (),
            audited.record.agent,
        )

    def _causes(
        self, previous: int, request: RequestPrepared, old: list[int], new: list[int]
    ) -> tuple[str, ...]:
        """Explain a broken prefix. Trimming breaks it every turn, so avoid comparing everything."""
        # Parts are compared, as pieces also differ when a protocol's cache marker moves on.
        tails = [
            [n for p in side[request.shared :] for n, _ in self.pieces[p]] for side in (old, new)
        ]
        same = common_prefix(*tails)
        before, after = (self._part_at(side[request.shared :], same) for side in (old, new))
        # Where one message takes the place of another, the rest has no bearing on the cause.
        if before and [part.section for part in (*before, *after)] != ["messages", "messages"]:
            before, after = self.parts_in(old), self.parts_in(new)
        return causes_of_break(self.audit, previous, request.request, before, after)

    def _part_at(self, pieces: list[int], index: int) -> list[RequestPart]:
        """A list of that one part, or of none if the pieces have too few."""
        for piece in pieces:
            if index < len(self.pieces[piece]):
                return [self.parts_of(piece)[index]]
            index -= len(self.pieces[piece])
        return []


def _digest(part: RequestPart) -> bytes:
    return blake2b(msgspec.json.encode(replace(part, message=0)), digest_size=16).digest()


def _unescaped_lines(text: str) -> str:
    """A query on the page is one line, so a reading's new lines are all that it could match."""
    plain, *others = readings(text)
    known = {end for line in plain.split("\n") for end in (line, line.partition("\t")[2])}
    lines = (line for other in others for line in other.split("\n") if line not in known)
    return "\n".join(dict.fromkeys(lines))
