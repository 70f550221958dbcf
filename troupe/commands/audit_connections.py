"""The part of `troupe audit` that shows where sandboxed commands connected."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import asdict

from events.text import one_line
from events.units import format_bytes
from store.readable.connections import AuditedConnection, by_target
from store.readable.text import safe_line
from troupe.commands.common import local_time, print_json, print_table

_COMMAND_COLUMNS = 40


def _fields(connection: AuditedConnection) -> dict[str, object]:
    closed, refusal = connection.closed, connection.judged and connection.judged.refusal
    sent_bytes, received_bytes = connection.traffic or (None, None)
    return {
        **asdict(connection.wanted),
        "time": connection.time,
        "address": (closed and closed.address) or None,
        "sent_bytes": sent_bytes,
        "received_bytes": received_bytes,
        "outcome": connection.outcome,
        "reason": refusal or (closed and closed.error) or None,
    }


def _traffic_cells(connections: Sequence[AuditedConnection]) -> list[str]:
    known = [each.traffic for each in connections if each.traffic]
    if not known:
        return ["unknown", "unknown"]
    bound = "at least " * (len(known) < len(connections))
    return [bound + format_bytes(sum(sizes)) for sizes in zip(*known, strict=True)]


def print_hosts(connections: Sequence[AuditedConnection]) -> None:
    rows = []
    for target, group in by_target(connections).items():
        outcomes = Counter(each.outcome for each in group).items()
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes)
        rows.append([safe_line(target), *_traffic_cells(group), counts])
    print_table(["host", "sent", "received", "connections"], rows)


def print_connections(connections: Sequence[AuditedConnection], *, as_json: bool) -> None:
    if as_json:
        for each in connections:
            print_json(_fields(each))
        return
    rows = [
        [
            local_time(each.time, "%H:%M:%S"),
            safe_line(each.wanted.target),
            safe_line(each.closed.address if each.closed else "") or "-",
            *_traffic_cells([each]),
            each.outcome,
            safe_line(one_line(each.wanted.command, _COMMAND_COLUMNS)),
        ]
        for each in connections
    ]
    print_table(["time", "host", "address", "sent", "received", "outcome", "command"], rows)
