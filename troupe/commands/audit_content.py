"""`troupe audit --files` and `--secrets`."""

from argparse import Namespace

from msgspec.structs import asdict

from events.units import counted
from replay.audit.report.files import UNTRACED, find_files
from replay.audit.report.secrets import UNSCANNED, find_sent_secrets
from store.readable.text import safe_line
from troupe.commands.audit_report import finish, scope
from troupe.commands.common import (
    corpus_to_audit,
    environment_with_keys,
    local_time,
    period_of,
    print_json,
    print_table,
)
from troupe.commands.progress import progress

_FOUND = 1


def files(arguments: Namespace) -> int:
    period, corpus = period_of(arguments), corpus_to_audit(arguments)
    with progress("Tracing files") as shown:
        found = find_files(shown.over(corpus), period)
    if arguments.json:
        for each in found.files:
            print_json({"type": "file", **asdict(each)})
    elif found.files:
        rows = [
            (e.path, e.destination, local_time(e.first_time), e.session, ", ".join(e.ways))
            for e in found.files
        ]
        header = ["file", "to", "first", "session", "by"]
        print_table(header, [[*map(safe_line, row)] for row in rows])
        print()
    count = counted(len({each.path for each in found.files}), "file")
    notes = f"{count} traced in {scope(found.coverage)}.", UNTRACED
    return finish(found.coverage, notes, as_json=arguments.json)


def secrets(arguments: Namespace) -> int:
    period, corpus = period_of(arguments), corpus_to_audit(arguments)
    environment = environment_with_keys()
    with progress("Scanning for secrets") as shown:
        found = find_sent_secrets(shown.over(corpus), environment, period)
    for each in found.secrets:
        if arguments.json:
            print_json({"type": "secret", **asdict(each)})
            continue
        when = local_time(each.first_time, "%Y-%m-%d %H:%M:%S")
        lines = (
            each.mask,
            f"  source  {each.source}",
            f"  to      {each.model} at {each.destination}",
            f"  first   {when}, session {each.session}, request {each.request}",
        )
        print(*map(safe_line, lines), "", sep="\n")
    if found.secrets:
        verdict = f"Secrets were sent: {counted(len(found.secrets), 'find')}"
    else:
        verdict = "Unknown: no secret found" if found.coverage.unread else "No secret found"
    notes = f"{verdict} in {scope(found.coverage)}.", UNSCANNED
    status = finish(found.coverage, notes, as_json=arguments.json)
    return _FOUND if found.secrets else status
