"""Whether some text was ever sent, to whom, and from which source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from events.content import Source
from events.requests import Piece, RequestSent
from events.rewind import SessionBranched
from replay.audit.gaps import Gaps
from replay.audit.matching import Needle, normal
from store.errors import TroupeError, explain
from store.pieces import ReadBlob
from store.readable.audit import Audit, AuditedRequest
from store.readable.parts import RequestPart, piece_parts
from store.sessions import Session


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
    requests: list[AuditedRequest] = field(default_factory=list)
    branchings: int = 0
    """The number of forks between this session and the original that it descends from."""
    sightings: dict[tuple[str, str], Sighting] = field(default_factory=dict)
    problem: str = ""
    """Why some of the session could not be searched."""


def search_session(session: Session, needle: Needle) -> Searched:
    """Search every request that a session sent. A damaged log is searched up to the damage."""
    searched = Searched(session.id)
    try:
        search, reader = _SessionSearch(session, needle, searched), session.reader()
        gaps = Gaps(session)
        for record in reader.records():
            gaps.apply(record)
            search.audit.apply(record)
            if isinstance(record.event, RequestSent):
                search.look_in(record.event.request)
            elif isinstance(record.event, SessionBranched):
                searched.branchings += 1
        searched.problem = searched.problem or gaps.found(reader)
    except (TroupeError, OSError) as error:
        searched.problem = explain(error)
    except LookupError:
        searched.problem = "its log cites a request or a piece that it does not hold"
    return searched


def count_once(results: Iterable[Searched]) -> None:
    """Remove the requests that a fork copied from its parent, so that each is counted once."""

    def unclaimed(requests: list[AuditedRequest]) -> list[AuditedRequest]:
        return [each for each in requests if (each.record.time, each.sent) not in claimed]

    claimed: set[tuple[float, RequestSent | None]] = set()
    for searched in sorted(results, key=lambda each: each.branchings):
        searched.requests = unclaimed(searched.requests)
        for target, sighting in list(searched.sightings.items()):
            sighting.requests = unclaimed(sighting.requests)
            if not sighting.requests:
                del searched.sightings[target]
        if not searched.problem:  # A partial search may have missed the text.
            claimed.update((each.record.time, each.sent) for each in searched.requests)


class _SessionSearch:
    def __init__(self, session: Session, needle: Needle, searched: Searched) -> None:
        self.audit = Audit(session)
        self._needle = needle
        self._searched = searched
        self._seen: set[int] = set()
        self._matches: dict[int, list[tuple[Source | None, str]]] = {}

    def look_in(self, number: int) -> None:
        request = self.audit.request(number)
        self._searched.requests.append(request)
        numbers = set(self.audit.pieces.numbers(number))
        for new in numbers - self._seen:
            piece = self.audit.pieces.pieces[new]
            try:
                if matches := list(_matches(piece, self._needle, self.audit.read_blob)):
                    self._matches[new] = matches
            except TroupeError as error:  # A lost blob need not hide the other pieces.
                self._searched.problem = str(error)
        self._seen |= numbers
        if not (matching := sorted(numbers.intersection(self._matches))):
            return
        target = request.prepared.model.label, request.prepared.url
        sighting = self._searched.sightings.setdefault(target, Sighting(*target))
        sighting.requests.append(request)
        for source, note in (match for piece in matching for match in self._matches[piece]):
            sighting.sources[request.origins.label(source) + note] = None


def _matches(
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
