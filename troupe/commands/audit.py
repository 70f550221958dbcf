"""`troupe audit`."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from events.requests import Usage
from events.units import counted, format_bytes, format_cost, format_share
from replay.audit.diff import diff_pieces
from replay.audit.gaps import gap_in
from replay.audit.prefix import broken_prefix
from replay.audit.report.totals import Totals
from store.errors import TroupeError, UsageError
from store.readable.audit import Audit, AuditedRequest
from store.readable.text import request_lines, safe_line
from troupe.commands.audit_connections import print_connections, print_hosts
from troupe.commands.audit_content import files, secrets
from troupe.commands.audit_grep import grep
from troupe.commands.audit_hooks import print_hook_counts, print_hooks
from troupe.commands.audit_report import cost_cell, report
from troupe.commands.common import (
    local_time,
    named_session,
    names_a_folder,
    print_json,
    print_table,
)
from troupe.commands.progress import progress

_TABLE_COLUMNS = 100
_MEASURES = ("size", "tokens", "cached", "cost", "outcome")


def run(arguments: Namespace) -> int:
    _check_flags(arguments)
    if arguments.grep is not None or arguments.secrets:
        try:
            return secrets(arguments) if arguments.secrets else grep(arguments)
        except TroupeError as error:  # Its usual status, 1, is an answer here.
            raise UsageError(str(error)) from None
    if arguments.files:
        return files(arguments)
    if _is_report(arguments):
        return report(arguments)
    with progress("Reading the log"):
        audit = Audit.of(session := named_session(arguments.id))
        gap = gap_in(session)
    if gap:
        print(safe_line(f"troupe: this may not be the whole session, as {gap}."), file=sys.stderr)
    connections = list(audit.connections.values())
    if arguments.hooks:
        print_hooks(audit.hooks.started, as_json=arguments.json)
    elif arguments.connections:
        print_connections(connections, as_json=arguments.json)
    elif arguments.diff:
        print(*map(safe_line, _diff_lines(audit, *arguments.diff)), sep="\n")
    elif arguments.raw:
        number = arguments.request
        if not audit.request(number).sent:
            print(f"troupe: request {number} was prepared, but never sent.", file=sys.stderr)
        sys.stdout.buffer.write(audit.body(number))
    elif arguments.request is not None and arguments.json:
        print_json(_fields_and_parts(audit, arguments.request))
    elif arguments.request is not None:
        print(*request_lines(audit.labelled(arguments.request)), sep="\n")
    elif arguments.json:
        for request in audit.requests.values():
            print_json(_fields(request))
    else:
        _print_requests(list(audit.requests.values()))
        if connections:
            print()
            print_hosts(connections)
        if hooks := audit.hooks.started:
            print()
            print_hook_counts(hooks)
    return 0


def _is_report(arguments: Namespace) -> bool:
    is_folder = names_a_folder(arguments.id)
    return arguments.all or is_folder or (arguments.since, arguments.until) != (None, None)


def _check_flags(arguments: Namespace) -> None:
    modes = arguments.request, arguments.diff, arguments.grep
    if sum(mode is not None for mode in modes) > 1:
        raise UsageError("Give only one of --request, --diff and --grep.")
    if arguments.connections and modes != (None, None, None):
        raise UsageError("--connections does not go with --request, --diff or --grep.")
    if arguments.hooks and (arguments.connections or modes != (None, None, None)):
        raise UsageError("--hooks does not go with --connections, --request, --diff or --grep.")
    if arguments.raw and arguments.request is None:
        raise UsageError("--raw needs --request N.")
    details = arguments.connections or arguments.hooks or modes[:2] != (None, None)
    scans = arguments.files, arguments.secrets
    if any(scans) and (all(scans) or details or arguments.grep is not None):
        raise UsageError("--files and --secrets are reports of their own. Give one at a time.")
    if details and _is_report(arguments):
        raise UsageError(
            "--request, --diff, --connections and --hooks show one whole session. They do not go "
            "with --all, --since, --until or a folder."
        )
    if (arguments.regex or arguments.ignore_case) and arguments.grep is None:
        raise UsageError("--regex and --ignore-case need --grep TEXT.")
    if arguments.grep == "":
        raise UsageError("--grep needs some text to look for.")
    if arguments.diff and arguments.json:
        raise UsageError("--diff has no JSON form. `--request N --json` gives each side's parts.")


def _diff_lines(audit: Audit, first: int, second: int) -> Iterator[str]:
    origins = audit.request(first).origins, audit.request(second).origins
    pieces = audit.pieces.pieces_of(first), audit.pieces.pieces_of(second)
    lines = list(diff_pieces(*pieces, audit.read_blob, origins))
    earlier, later = sorted((first, second))
    broken = broken_prefix(audit, earlier, later)
    if not lines:
        yield f"Requests {first} and {second} have the same body."
    else:
        yield from (*lines, "")
    if broken:
        size_bytes = len(audit.body(earlier))
        yield f"The cached prefix broke at byte {broken.offset_bytes:,} of {size_bytes:,}."
        yield f"  where  {broken.where}"
        yield from (f"  cause  {cause}" for cause in broken.causes)
    elif lines:
        yield f"Request {later} extends request {earlier}, so the cached prefix holds."


def _fields_and_parts(audit: Audit, number: int) -> dict[str, object]:
    request, parts, left_out = audit.labelled(number)
    labelled = [asdict(part) | {"label": request.origins.label(part.source)} for part in parts]
    return {**_fields(request), "parts": labelled, "left_out": left_out}


def _fields(request: AuditedRequest) -> dict[str, object]:
    prepared, sent = request.prepared, request.sent
    return {
        "n": prepared.request,
        "agent": request.record.agent,
        "turn": prepared.turn,
        "purpose": prepared.purpose,
        "attempt": prepared.attempt,
        "model": prepared.model.label,
        "endpoint": prepared.url,
        "time": request.record.time,
        "size_bytes": sent and sent.size_bytes,
        "sha256": sent and sent.sha256,
        **asdict(request.usage or Usage()),
        "cost_usd": request.cost_usd,
        "outcome": request.outcome,
    }


def _print_requests(requests: Sequence[AuditedRequest]) -> None:
    """Print the table. If it is too wide, list the models and endpoints once, in a legend below."""
    targets = [(safe_line(r.prepared.model.label), safe_line(r.prepared.url)) for r in requests]
    header = ["n", "time", "turn", "purpose", "model", "endpoint", *_MEASURES]
    rows = [_row(request, *target) for request, target in zip(requests, targets, strict=True)]
    widths = [max(map(len, cells)) for cells in zip(header, *rows, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= _TABLE_COLUMNS:
        print_table(header, rows)
        _print_totals(requests)
        return
    marks = {target: f"[{number}]" for number, target in enumerate(dict.fromkeys(targets), 1)}
    rows = [_row(request, marks[target]) for request, target in zip(requests, targets, strict=True)]
    print_table(["n", "time", "turn", "purpose", "to", *_MEASURES], rows)
    _print_totals(requests)
    print()
    print_table(["to", "model", "endpoint"], [[mark, *target] for target, mark in marks.items()])


def _print_totals(requests: Sequence[AuditedRequest]) -> None:
    totals = Totals()
    for request in requests:
        totals.add_request(request)
    if not totals.requests:
        return
    first, last = (local_time(requests[end].record.time) for end in (0, -1))
    print(
        f"Total: {counted(totals.requests, 'request')} sent, {format_bytes(totals.size_bytes)}, "
        f"{totals.input_tokens:,}+{totals.output_tokens:,} tokens, cost {cost_cell(totals)}; "
        + (first if first == last else f"{first} to {last}")
    )


def _row(request: AuditedRequest, *target: str) -> list[str]:
    prepared, sent, usage = request.prepared, request.sent, request.usage
    return [
        str(prepared.request),
        local_time(request.record.time, "%H:%M:%S"),
        str(request.turn),
        safe_line(request.purpose_label),
        *target,
        format_bytes(sent.size_bytes) if sent else "-",
        f"{usage.input_tokens}+{usage.output_tokens}" if usage and usage != Usage() else "-",
        format_share(usage.cached_tokens, usage.input_tokens)
        if usage and usage.input_tokens
        else "-",
        format_cost(request.cost_usd) if usage else "-",
        safe_line(request.outcome),
    ]
