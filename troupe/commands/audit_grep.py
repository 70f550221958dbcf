"""`troupe audit --grep`."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from events.content import repair
from events.units import counted
from replay.audit.matching import Needle
from replay.audit.period import ALWAYS
from replay.audit.report.coverage import Coverage
from replay.audit.sent import Sighting, search_sessions
from store.readable.audit import AuditedRequest
from store.readable.text import safe_line
from troupe.commands.audit_report import scope
from troupe.commands.common import corpus_to_audit, local_time, period_of
from troupe.commands.progress import progress

_SENT, _NEVER, _UNKNOWN = 0, 1, 2


def grep(arguments: Namespace) -> int:
    text, as_json = repair(arguments.grep), arguments.json
    needle = Needle(text, is_regex=arguments.regex, ignores_case=arguments.ignore_case)
    coverage, corpus = Coverage(period_of(arguments)), corpus_to_audit(arguments)
    found: list[tuple[float, bytes | str]] = []
    count = 0
    with progress("Searching sessions") as shown:
        for searched in search_sessions(shown.over(corpus), needle, coverage):
            for sighting in searched.sightings.values():
                # Only its words are kept, as a sighting holds on to its requests' content.
                words = (_sighting_json if as_json else _sighting_text)(searched.session, sighting)
                found.append((sighting.requests[0].record.time, words))
                count += len(sighting.requests)
    for _, words in sorted(found):
        if isinstance(words, bytes):
            sys.stdout.buffer.write(words)
        else:
            print(words)
    for each in coverage.unread:
        warning = f"troupe: session {each.session} could not be searched in full: {each.problem}"
        print(safe_line(warning), file=sys.stderr)
    print(_verdict(coverage, count, needle), file=sys.stderr if as_json else sys.stdout)
    return _SENT if found else _UNKNOWN if coverage.unread else _NEVER


def _verdict(coverage: Coverage, count: int, needle: Needle) -> str:
    unread, searched = len(coverage.unread), scope(coverage)
    gap = f"; {counted(unread, 'session')} could not be searched in full" if unread else ""
    if count:
        return f"Sent: in {count:,} of {searched}{gap}."
    never = "Never sent" if coverage.period == ALWAYS else "Not sent in this period"
    verdict = f"Unknown: not in {searched}{gap}." if unread else f"{never}: searched {searched}."
    flags = ["--regex"] * (not needle.is_regex) + ["--ignore-case"] * (not needle.ignores_case)
    wider = f" {' and '.join(flags)} can look wider." if flags else ""
    return (
        f"{verdict}\nThe bodies of requests to models were searched for {needle.describe()}.{wider}"
    )


def _numbers(requests: Sequence[AuditedRequest]) -> list[int]:
    return sorted(request.prepared.request for request in requests)


def _ranges(requests: Sequence[AuditedRequest]) -> str:
    runs = groupby(enumerate(_numbers(requests)), lambda pair: pair[1] - pair[0])
    numbers = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in numbers)


def _sighting_text(session: str, sighting: Sighting) -> str:
    return "".join(f"{safe_line(line)}\n" for line in _sighting_lines(session, sighting))


def _sighting_json(session: str, sighting: Sighting) -> bytes:
    return msgspec.json.encode(_sighting_fields(session, sighting)) + b"\n"


def _sighting_lines(session: str, sighting: Sighting) -> Iterator[str]:
    first = sighting.requests[0]
    yield f"session {session}"
    yield f"  to        {sighting.model} at {sighting.endpoint}"
    yield f"  requests  {_ranges(sighting.requests)}"
    if sighting.unanswered:
        yield f"  no reply  {_ranges(sighting.unanswered)}, which may not have arrived"
    when = local_time(first.record.time, "%Y-%m-%d %H:%M:%S")
    yield f"  first     {when}, turn {first.turn}"
    yield from (f"  source    {label}" for label in sighting.sources)


def _sighting_fields(session: str, sighting: Sighting) -> dict[str, object]:
    return {
        "session": session,
        "model": sighting.model,
        "endpoint": sighting.endpoint,
        "requests": _numbers(sighting.requests),
        "unanswered": _numbers(sighting.unanswered),
        "first_time": sighting.requests[0].record.time,
        "sources": list(sighting.sources),
    }
