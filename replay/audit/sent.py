"""Whether some text was ever sent, to whom, and from which source."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from events.content import Source
from events.requests import Piece, RequestSent
from replay.audit.corpus import Claims
from replay.audit.matching import Needle, normal
from replay.audit.reading import LABELS, OUTCOMES, SessionReading
from replay.audit.report.coverage import Coverage, Sessions
from store.errors import TroupeError
from store.pieces import ReadBlob
from store.readable.audit import AuditedRequest
from store.readable.parts import RequestPart, piece_parts

_KEPT_CHARACTERS = 200_000


@dataclass
class Sighting:
    """The requests of one session that took the text to one model at one endpoint."""

    model: str
    endpoint: str
    requests: list[AuditedRequest] = field(default_factory=list)
    sources: dict[str, None] = field(default_factory=dict)
    """The labels of the sources that held the text, in order of first appearance."""

    @property
    def unanswered(self) -> list[AuditedRequest]:
        """The requests that got no reply, so the log cannot show that they arrived."""
        return [request for request in self.requests if not request.arrived]


@dataclass
class Searched:
    session: str
    sightings: dict[tuple[str, str], Sighting] = field(default_factory=dict)
    problem: str = ""
    """Why some of the session could not be searched."""


def search_sessions(sessions: Sessions, needle: Needle, coverage: Coverage) -> Iterator[Searched]:
    """Search every request that each session sent. A damaged log is searched up to the damage.

    A fork's inherited requests are searched too, since its parent may have lost a blob.
    """
    sieve = _Sieve(needle)
    for reading, claims in coverage.read(sessions, ()):
        search, last_seq = _SessionSearch(needle, claims), 0
        for record in reading.records():
            last_seq = record.seq
            if isinstance(record.event, RequestSent):
                coverage.count(reading.audit.requests[record.event.request], claims)
        pieces = enumerate(reading.audit.pieces.pieces)
        if suspects := {n for n, piece in pieces if sieve.may_hold(piece, reading.audit.read_blob)}:
            # Only now do the sources' labels and the requests' outcomes matter.
            again = SessionReading(reading.session, (*LABELS, *OUTCOMES))
            for record in again.records():
                if isinstance(record.event, RequestSent) and record.seq <= last_seq:
                    request = again.audit.requests[record.event.request]
                    if coverage.period.holds(request.record.time):
                        search.look_in(request, again, suspects)
            reading.problem = reading.problem or again.problem
        yield Searched(reading.session.id, search.sightings, reading.problem)


class _SessionSearch:
    def __init__(self, needle: Needle, claims: Claims) -> None:
        self.sightings: dict[tuple[str, str], Sighting] = {}
        self._needle, self._claims = needle, claims
        self._matches: dict[int, list[tuple[Source | None, str]]] = {}

    def look_in(self, request: AuditedRequest, reading: SessionReading, suspects: set[int]) -> None:
        audit = reading.audit
        numbers = suspects.intersection(audit.pieces.numbers(request.prepared.request))
        for new in numbers - self._matches.keys():
            self._matches[new] = []
            try:
                self._matches[new] += sources_holding(
                    audit.pieces.pieces[new], self._needle, audit.read_blob
                )
            except TroupeError as error:  # A lost blob need not hide the other pieces.
                reading.problem = str(error)
        matches = [match for piece in sorted(numbers) for match in self._matches[piece]]
        if not (matches and self._claims.is_first("sighted", *request.record[:2])):
            return
        target = request.prepared.model.label, request.prepared.url
        sighting = self.sightings.setdefault(target, Sighting(*target))
        sighting.requests.append(request)
        for source, note in matches:
            sighting.sources[request.origins.label(source) + note] = None


class _Sieve:
    """Picks the few pieces that may hold the text, far quicker than parsing each into parts."""

    def __init__(self, needle: Needle) -> None:
        self._needle = needle
        self._cleared: set[str] = set()
        """Texts that lack the needle. Every session repeats the harness and the syntax."""
        self._cleared_characters = 0

    def may_hold(self, piece: Piece, read_blob: ReadBlob) -> bool:
        spans = piece.spans
        try:
            texts = [
                read_blob(s.blob).decode(errors="replace") if s.blob else s.text for s in spans
            ]
        except TroupeError:
            return True
        names = [span.source.name for span in spans if span.source]
        if new := {*texts, *names} - self._cleared:
            if any(map(self._needle.is_in, new)):
                return True
            self._remember(new)
        if len(names) < 2:
            return False
        said = [t for t, s in zip(texts, spans, strict=True) if s.source and s.encoding != "base64"]
        whole = "".join(said)
        if "\r" in whole or not whole.isascii():
            whole = "".join(map(normal, said))
        return bool(self._needle.pattern.search(whole))

    def _remember(self, texts: set[str]) -> None:
        self._cleared |= texts
        self._cleared_characters += sum(map(len, texts))
        if self._cleared_characters > _KEPT_CHARACTERS:
            self._cleared, self._cleared_characters = set(), 0


def sources_holding(
    piece: Piece, needle: Needle, read_blob: ReadBlob
) -> Iterator[tuple[Source | None, str]]:
    """Yield each source that holds the text, with a note to follow its label."""
    parts = piece_parts(piece, read_blob)
    sources = dict.fromkeys(_holders(parts, needle))
    for part in parts:
        is_stored_media = part.kind == "media" and part.blob
        text = read_blob(part.blob).decode(errors="replace") if is_stored_media else part.text
        if part.source not in sources and needle.is_in(text):
            sources[part.source] = None
    yield from ((source, "") for source in sources)
    for source in dict.fromkeys(part.source for part in parts):
        if source and source not in sources and needle.pattern.search(normal(source.name)):
            yield source, " (by its name)"
    if not sources and any(needle.is_in(span.text) for span in piece.spans if not span.source):
        yield None, ""


def _holders(parts: list[RequestPart], needle: Needle) -> Iterator[Source | None]:
    """Yield the source of every part that a match overlaps. A match can span several parts."""
    texts = ["" if part.kind == "media" else normal(part.text) for part in parts]
    whole, end = "".join(texts), 0
    matches = [found.span() for found in needle.pattern.finditer(whole)]
    for part, text in zip(parts, texts, strict=True):
        start, end = end, end + len(text)
        if text and any(first < end and last > start for first, last in matches):
            yield part.source
