"""The six tables and their rows. Columns may be added; none changes its type or meaning."""

from collections.abc import Iterator
from functools import cache
from posixpath import join

from events.requests import Usage
from events.tools import FileBackedUp
from events.workspace import CheckpointTaken
from replay.audit.report.totals import known_cost_usd
from replay.export.team.activity import Activity, Call

Row = dict[str, object]

_COMMON = "session user host time:TIMESTAMPTZ"
_COLUMNS = {
    "sessions": "ended:TIMESTAMPTZ folder origin turns:BIGINT events:BIGINT head problem "
    "copied_from with_content:BOOLEAN first_prompt",
    "requests": "request:BIGINT agent:BIGINT agent_name turn:BIGINT purpose attempt:BIGINT model "
    "endpoint size_bytes:BIGINT sha256 input_tokens:BIGINT cached_tokens:BIGINT "
    "cache_write_tokens:BIGINT output_tokens:BIGINT cost_usd:DOUBLE elapsed_s:DOUBLE outcome reply",
    "parts": "request:BIGINT position:BIGINT section kind role name source source_name "
    "size_bytes:BIGINT text",
    "calls": "call_id request:BIGINT agent:BIGINT turn:BIGINT tool mcp_server path sandbox "
    "elapsed_s:DOUBLE outcome result_bytes:BIGINT arguments result",
    "file_changes": "turn:BIGINT call_id author path how files:BIGINT",
    "connections": "via call_id destination port:BIGINT address sent_bytes:BIGINT "
    "received_bytes:BIGINT outcome command",
}
TABLES = tuple(_COLUMNS)
CONTENT_COLUMNS = frozenset(("first_prompt", "reply", "text", "arguments", "result", "command"))

_PLAINLY_NAMED = frozenset(
    {"file", "project instructions", "harness", "skill", "agent", "judge", "model", "summary"}
    | {"tool result", "MCP server", "MCP prompt", "typed", "rewrite"}
)
"""Any other source's name counts as content: it may be a command line or a URL."""


@cache
def columns(table: str) -> dict[str, str]:
    """Each column's name and SQL type."""
    named = (column.partition(":") for column in f"{_COMMON} {_COLUMNS[table]}".split())
    return {name: kind or "VARCHAR" for name, _, kind in named}


def rows(table: str, activity: Activity, with_content: bool) -> Iterator[Row]:
    """Without `session`, `user` and `host`. An empty or missing value stands for NULL."""
    for row in _ROWS[table](activity, with_content):
        yield {
            name: value
            for name, value in row.items()
            if value != "" and (with_content or name not in CONTENT_COLUMNS)
        }


def _sessions(activity: Activity, with_content: bool) -> Iterator[Row]:
    turns = [turn for turn in activity.turns if not turn.record.agent]
    yield {
        "time": activity.started,
        "ended": activity.ended,
        "folder": activity.folder,
        "origin": activity.origin,
        "turns": len(turns),
        "events": activity.events,
        "head": activity.head,
        "problem": activity.problem,
        "copied_from": "" if activity.source.id == activity.id else activity.source.id,
        "with_content": with_content,
        "first_prompt": turns[0].prompt if turns else "",
    }


def _requests(activity: Activity, with_content: bool) -> Iterator[Row]:
    for exchange in activity.exchanges.values():
        request = exchange.request
        prepared, sent, usage = request.prepared, request.sent, request.usage
        counts = (name for name in Usage.__struct_fields__ if name.endswith("_tokens"))
        yield {
            "time": request.record.time,
            "request": prepared.request,
            "agent": request.record.agent,
            "agent_name": exchange.turn and exchange.turn.agent_name,
            "turn": prepared.turn,
            "purpose": prepared.purpose,
            "attempt": prepared.attempt,
            "model": prepared.model.label,
            "endpoint": prepared.url,
            "size_bytes": sent and sent.size_bytes,
            "sha256": sent and sent.sha256,
            **{name: getattr(usage, name) for name in counts if usage},
            "cost_usd": known_cost_usd(request),
            "elapsed_s": _elapsed_s(request.record.time, exchange.ended),
            "outcome": request.outcome,
            "reply": activity.answer(exchange) if with_content else "",
        }


def _parts(activity: Activity, with_content: bool) -> Iterator[Row]:
    for number, exchange in activity.exchanges.items():
        for position, part in enumerate(activity.new_parts(exchange), 1):
            source, is_stored_media = part.source, part.kind == "media" and part.blob
            is_named = source and (with_content or source.kind in _PLAINLY_NAMED)
            data = activity.read_blob(part.blob) if is_stored_media else part.text.encode()
            yield {
                "time": exchange.request.record.time,
                "request": number,
                "position": position,
                "section": part.section,
                "kind": part.kind,
                "role": part.role,
                "name": part.name,
                "source": source and source.kind,
                "source_name": source.name if source and is_named else "",
                "size_bytes": len(data),
                "text": part.text,
            }


def _calls(activity: Activity, with_content: bool) -> Iterator[Row]:
    for call in activity.calls.values():
        prepared, plan, result = call.exchange.request.prepared, call.plan, call.result
        yield {
            "time": call.record.time,
            "call_id": call.asked.id,
            "request": prepared.request,
            "agent": call.record.agent,
            "turn": prepared.turn,
            "tool": call.asked.name,
            "mcp_server": call.mcp_server,
            "path": plan and plan.path,
            "sandbox": plan and plan.confinement,
            "elapsed_s": _elapsed_s(call.started, call.ended),
            "outcome": call.outcome,
            "result_bytes": result and result.size_bytes,
            "arguments": call.asked.arguments,
            "result": activity.text_of(result) if result and with_content else "",
        }


def _file_changes(activity: Activity, _: bool) -> Iterator[Row]:
    listed = set()
    for record, folder in activity.changes:
        if isinstance(taken := record.event, CheckpointTaken) and taken.before:
            call_id = taken.call if taken.call in activity.calls else ""
            row = {"time": record.time, "turn": taken.turn, "call_id": call_id, "author": taken.by}
            for file in taken.files:
                listed.add((call_id, path := join(folder, file.path)))
                yield {**row, "path": path, "how": file.how, "files": 1}
            if taken.unlisted:
                yield {**row, "files": taken.unlisted}
    # Checkpoints miss an edit to an ignored file or outside the folder, and old logs have none.
    for record, folder in activity.changes:
        if isinstance(edit := record.event, FileBackedUp):
            call, path = activity.calls.get(edit.call), join(folder, edit.path)
            if call and call.outcome == "ok" and (edit.call, path) not in listed:
                yield {
                    "time": record.time,
                    "turn": _main_turn(call),
                    "call_id": edit.call,
                    "author": "edit",
                    "path": path,
                    "how": "modified" if edit.before_blob else "created",
                    "files": 1,
                }


def _main_turn(call: Call) -> int:
    turn = call.exchange.turn
    return _main_turn(turn.parent) if turn and turn.parent else call.exchange.request.prepared.turn


def _connections(activity: Activity, _: bool) -> Iterator[Row]:
    for each in activity.connections.values():
        sent_bytes, received_bytes = each.traffic or (None, None)
        yield {
            "time": each.time,
            "via": "command",
            "destination": each.wanted.host,
            "port": each.wanted.port,
            "address": each.closed and each.closed.address,
            "sent_bytes": sent_bytes,
            "received_bytes": received_bytes,
            "outcome": each.outcome,
            "command": each.wanted.command,
        }
    for call in activity.calls.values():
        destination = call.mcp_server or (call.plan and call.plan.host)
        if call.started and destination:
            for time, host, stopped in [(call.started, destination, ""), *call.steps]:
                yield {
                    "time": time,
                    "via": "mcp" if call.mcp_server else "web",
                    "call_id": call.asked.id,
                    "destination": host,
                    "outcome": stopped or call.outcome,
                }
    for time, via, destination in activity.fetches:
        yield {"time": time, "via": via, "destination": destination}


def _elapsed_s(started: float | None, ended: float | None) -> float | None:
    return round(ended - started, 3) if started and ended else None


_ROWS = {
    "sessions": _sessions,
    "requests": _requests,
    "parts": _parts,
    "calls": _calls,
    "file_changes": _file_changes,
    "connections": _connections,
}
