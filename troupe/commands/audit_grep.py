"""`troupe audit --grep`."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import groupby

from events.content import repair
from events.units import counted
from replay.audit.matching import Needle
from replay.audit.sent import Searched, Sighting, count_once, search_session
from store.readable.audit import AuditedRequest
from store.readable.text import safe_line
from troupe.commands.common import local_time, print_json, sessions_to_audit
from troupe.commands.progress import progress

_SENT, _NEVER, _UNKNOWN = 0, 1, 2


def grep(arguments: Namespace) -> int:
    text, as_json = repair(arguments.grep), arguments.json
    needle = Needle(text, is_regex=arguments.regex, ignores_case=arguments.ignore_case)
    sessions = sessions_to_audit(arguments.id, everywhere=arguments.all)
    with progress("Searching sessions") as shown:
        results = [search_session(session, needle) for session in shown.over(sessions)]
    count_once(results)
    found = [(each.session, sighting) for each in results for sighting in each.sightings.values()]
    for session, sighting in sorted(found, key=lambda pair: pair[1].requests[0].record.time):
        if as_json:
            print_json(_sighting_fields(session, sighting))
        else:
            print(*map(safe_line, _sighting_lines(session, sighting)), "", sep="\n")
    unread = [each for each in results if each.problem]
    for each in unread:
        warning = f"troupe: session {each.session} could not be searched in full: {each.problem}"
        print(safe_line(warning), file=sys.stderr)
    print(_verdict(results, len(unread), needle), file=sys.stderr if as_json else sys.stdout)
    return _SENT if found else _UNKNOWN if unread else _NEVER


def _verdict(results: Sequence[Searched], unread: int, needle: Needle) -> str:
    requests = counted(sum(len(each.requests) for each in results), "request")
    scope = f"{requests} in {counted(len(results), 'session')}"
    gap = f"; {counted(unread, 'session')} could not be searched in full" if unread else ""
    if count := sum(len(seen.requests) for each in results for seen in each.sightings.values()):
        return f"Sent: in {count:,} of {scope}{gap}."
    verdict = f"Unknown: not in {scope}{gap}." if unread else f"Never sent: searched {scope}."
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


def _sighting_lines(session: str, sighting: Sighting) -> Iterator[str]:
    first = sighting.requests[0]
    yield f"session {session}"
    yield f"  to        {sighting.model} at {sighting.endpoint}"
    yield f"  requests  {_ranges(sighting.requests)}"
    if sighting.unanswered:
        yield f"  no reply  {_ranges(sighting.unanswered)}, which may not have arrived"
    when = local_time(first.record.time, "%Y-%m-%d %H:%M:%S")
    yield f"  first     {when}, turn {first.prepared.turn}"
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
