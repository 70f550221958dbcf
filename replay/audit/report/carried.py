"""The content that a session's requests carried, each piece once for each destination."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from events.base import Record
from events.content import Content
from events.harness import SkillsListed
from events.requests import ReplyCompleted, RequestSent, Span
from events.tools import CallInspected, ToolFinished, ToolReturned
from replay.audit.corpus import Claims
from replay.audit.matching import unescaped
from replay.audit.reading import LABELS, Kinds, SessionReading
from replay.audit.report.coverage import Coverage, Sessions
from replay.audit.report.totals import destination_of
from store.errors import TroupeError
from store.readable.audit import AuditedRequest

_PATH_ARGUMENT = re.compile(r'"(?:\w*[pP]ath|file\w*)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_KINDS: Kinds = (*LABELS, ReplyCompleted, CallInspected, ToolReturned, ToolFinished, SkillsListed)


class CallResult(NamedTuple):
    path: str
    """The file that the call was for, if any."""
    is_ok: bool


class Carried:
    """One session, with what its log says of the calls behind its tools' results."""

    def __init__(self, reading: SessionReading, claims: Claims, coverage: Coverage) -> None:
        self.reading, self.claims = reading, claims
        self.skills: dict[str, str] = {}
        """The path of each skill."""
        self._coverage = coverage
        self._paths: dict[tuple[int, str], str] = {}
        self._results: dict[str, list[CallResult]] = {}

    def spans(self) -> Iterator[tuple[AuditedRequest, str, Span]]:
        """Each span that has a source, with its first request in the period to a destination."""
        audit, seen = self.reading.audit, dict[str, set[int]]()
        for record in self.reading.records():
            if not isinstance(record.event, RequestSent):
                self._note(record)
                continue
            request = audit.requests[record.event.request]
            self._coverage.count(request, self.claims)
            if self._coverage.period.holds(request.record.time):
                destination = destination_of(request.prepared.url)
                known = seen.setdefault(destination, set())
                for number in sorted(set(audit.pieces.numbers(record.event.request)) - known):
                    known.add(number)
                    spans = audit.pieces.pieces[number].spans
                    yield from ((request, destination, span) for span in spans if span.source)

    def results_in(self, span: Span) -> list[CallResult]:
        """The calls that returned this content. There is none for an imported conversation."""
        return self._results.get(span.blob or span.text, [])

    def text_of(self, span: Span) -> str:
        try:
            data = self.reading.audit.read_blob(span.blob) if span.blob else None
        except TroupeError as error:  # A lost blob need not hide the other pieces.
            self.reading.problem = str(error)
            return ""
        return span.text if data is None else data.decode(errors="replace")

    def _note(self, record: Record) -> None:
        match event := record.event:
            case ReplyCompleted():  # A call that fails as it is inspected never gets a plan.
                for call in event.calls:
                    named = _PATH_ARGUMENT.search(call.arguments)
                    self._paths[record.agent, call.id] = unescaped(named[1])[-1] if named else ""
            case CallInspected():
                self._paths[record.agent, event.call] = event.plan.path
            case ToolReturned():
                path = self._paths.pop((record.agent, event.call), "")
                result = CallResult(path, event.outcome == "ok")
                for content in (event.content, *(part.content for part in event.media)):
                    self._add(content, result)
            case ToolFinished() if event.note:
                self._add(Content(event.note), CallResult("", is_ok=False))
            case SkillsListed():
                self.skills.update((skill.name, skill.path) for skill in event.skills)

    def _add(self, content: Content, result: CallResult) -> None:
        self._results.setdefault(content.blob or content.text, []).append(result)


def each_carried(sessions: Sessions, coverage: Coverage) -> Iterator[Carried]:
    for reading, claims in coverage.read(sessions, _KINDS):
        yield Carried(reading, claims, coverage)
