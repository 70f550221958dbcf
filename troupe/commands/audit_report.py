"""`troupe audit --all`."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from msgspec.structs import asdict

from events.units import counted, format_bytes, format_cost, format_count
from replay.audit.report.coverage import Coverage
from replay.audit.report.reached import Contact, Reached
from replay.audit.report.totals import Totals, build_report
from store.readable.text import safe_line
from troupe.commands.common import corpus_to_audit, period_of, print_json, print_table
from troupe.commands.progress import progress

UNKNOWN = 2
_MEASURES = ("requests", "sent", "tokens in", "cached", "tokens out", "cost")
_WAYS = {"web": "web tool", "mcp": "MCP server", "command": "sandboxed command"}


def report(arguments: Namespace) -> int:
    period, corpus = period_of(arguments), corpus_to_audit(arguments)
    with progress("Reading sessions") as shown:
        found = build_report(shown.over(corpus), period)
    if arguments.json:
        for grouping, rows in found.by.items():
            for name, totals in rows.items():
                print_json({"type": grouping, "name": name, **asdict(totals)})
        for contact in found.reached.in_order():
            print_json({"type": "reached", **asdict(contact)})
        unconfined = {"unconfined_commands": found.reached.unconfined_commands}
        print_json({"type": "total", **asdict(found.total), **unconfined})
        return finish(found.coverage, [], as_json=True)
    table: list[list[str]] = []
    for grouping, rows in found.by.items():
        table += [grouping, *_MEASURES], *(_row(*row) for row in rows.items()), [""] * 7
    if found.total.requests:
        print_table(table[0], [*table[1:], _row("total", found.total)])
        print()
    _print_reached(found.reached)
    notes = [f"{scope(found.coverage)}."]
    if unpriced := found.total.unpriced_requests:
        notes.append(f"The cost of {counted(unpriced, 'request')} is unknown: no prices or usage.")
    if unconfined_count := found.reached.unconfined_commands:
        commands = counted(unconfined_count, "command")
        notes.append(f"The model ran {commands} outside a sandbox, where hosts are not recorded.")
    return finish(found.coverage, notes, as_json=False)


def scope(coverage: Coverage) -> str:
    requests = counted(coverage.requests, "request") + coverage.period.describe()
    return f"{requests} in {counted(coverage.sessions, 'session')}"


def finish(coverage: Coverage, notes: Iterable[str], *, as_json: bool) -> int:
    """End a report with what it rests on, and return the status that this calls for."""
    if as_json:
        unread = [each._asdict() for each in coverage.unread]
        counts = {"sessions": coverage.sessions, "requests": coverage.requests}
        print_json({"type": "coverage", **coverage.period._asdict(), **counts, "unread": unread})
    out = sys.stderr if as_json else sys.stdout
    for note in notes:
        print(note, file=out)
    if not coverage.unread:
        return 0
    sessions = counted(len(coverage.unread), "session")
    print(f"Incomplete: {sessions} could not be read in full, so more may have left.", file=out)
    for each in coverage.unread:
        print(safe_line(f"  {each.session}: {each.problem}"), file=out)
    return UNKNOWN


def cost_cell(totals: Totals) -> str:
    if not totals.unpriced_requests:
        return format_cost(totals.cost_usd)
    return f"at least {format_cost(totals.cost_usd)}" if totals.cost_usd else "unknown"


def _row(name: str, totals: Totals) -> list[str]:
    return [
        safe_line(name),
        f"{totals.requests:,}",
        format_bytes(totals.size_bytes),
        format_count(totals.input_tokens),
        f"{totals.cached_tokens / totals.input_tokens:.0%}" if totals.input_tokens else "-",
        format_count(totals.output_tokens),
        cost_cell(totals),
    ]


def _print_reached(reached: Reached) -> None:
    rows = [
        [safe_line(each.destination), _WAYS[each.way], each.count, each.refused, *_traffic(each)]
        for each in reached.in_order()
    ]
    if rows:
        print_table(["other destination", "way", "times", "refused", "sent", "received"], rows)
        print()


def _traffic(contact: Contact) -> list[str]:
    if contact.unmeasured and contact.unmeasured == contact.count:
        return ["unknown", "unknown"]
    bound = "at least " * bool(contact.unmeasured)
    return [bound + format_bytes(size) for size in (contact.sent_bytes, contact.received_bytes)]
