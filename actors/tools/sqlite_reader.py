"""Runs one statement on a SQLite file that it cannot change."""

import csv
import io
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import trio
from msgspec.structs import replace

from actors.tools import files
from actors.tools.base import Output, ToolContext, ToolError
from events.media import ATTACHMENT_LIMIT_BYTES
from events.tools import Plan
from events.units import counted, format_bytes

ROWS_LIMIT = 200
_CELL_CHARACTERS = 1000
_STEPS_BETWEEN_CHECKS = 10_000
_READING_ACTIONS = (
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_RECURSIVE,
    sqlite3.SQLITE_SELECT,
)
_DESCRIBING_PRAGMAS = (
    "foreign_key_check foreign_key_list index_info index_list index_xinfo integrity_check"
    " quick_check table_info table_list table_xinfo"
)
_VALUE_PRAGMAS = (
    "application_id data_version database_list encoding foreign_keys freelist_count journal_mode"
    " page_count page_size schema_version user_version"
)
"""With an argument, these would set the value."""


def query(database: str, statement: str, plan: Plan, context: ToolContext) -> Output:
    path = files.approved_path(replace(plan, subject=database), context.folder)
    with files.open_regular(path) as file:
        judged = os.fstat(file.fileno())
    try:
        with closing(_connect(path)) as connection:
            if not _is_open(judged):
                raise ToolError(f"{database} was replaced just now. Call the tool again.")
            return _table(connection.execute(statement), context)
    except sqlite3.Error as error:
        is_refusal = "authoriz" in str(error)
        advice = " sql_query only reads: use SELECT, on this one file." if is_refusal else ""
        raise ToolError(f"SQLite: {str(error).rstrip('.')}.{advice}") from error


def _is_open(file: os.stat_result) -> bool:
    """SQLite opens by name and follows links, so it may have got another file."""
    for descriptor in Path("/dev/fd").iterdir():
        with suppress(OSError):
            if os.path.samestat(os.fstat(int(descriptor.name)), file):
                return True
    return False


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, ATTACHMENT_LIMIT_BYTES)
    connection.set_authorizer(_authorize)
    # It raises once the call is cancelled, and a handler that raises ends the statement.
    connection.set_progress_handler(trio.from_thread.check_cancelled, _STEPS_BETWEEN_CHECKS)
    return connection


def _authorize(action: int, subject: str | None, argument: str | None, *_: str | None) -> int:
    """A read-only connection would still attach files, `VACUUM INTO` one, and fill temp tables."""
    name = (subject or "").lower()
    if action == sqlite3.SQLITE_PRAGMA:
        reads = name in _DESCRIBING_PRAGMAS.split() or (
            name in _VALUE_PRAGMAS.split() and argument is None
        )
    elif action == sqlite3.SQLITE_UPDATE:
        reads = name == "sqlite_master"  # Opening a virtual table compiles this, and never runs it.
    else:
        reads = action in _READING_ACTIONS
    return sqlite3.SQLITE_OK if reads else sqlite3.SQLITE_DENY


def _table(cursor: sqlite3.Cursor, context: ToolContext) -> Output:
    lines = [_line(column[0] for column in cursor.description or ())]
    room_bytes = context.page_bytes - len(lines[0].encode())
    for row in cursor:
        line = _line(_cell(value, context) for value in row)
        room_bytes -= len(line.encode())
        if len(lines) > ROWS_LIMIT or (room_bytes < 0 and len(lines) > 1):
            summary = f"first {counted(len(lines) - 1, 'row')}"
            note = f"[The {summary} only. Narrow the query, or go on with LIMIT and OFFSET.]"
            return Output("".join(lines) + note, summary=summary)
        lines.append(line)
    summary = counted(len(lines) - 1, "row")
    return Output(f"{''.join(lines)}[{summary}]", summary=summary)


def _line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _cell(value: object, context: ToolContext) -> str:
    if isinstance(value, bytes):
        return f"[blob of {format_bytes(len(value))}]"
    text = "NULL" if value is None else context.secrets.mask(str(value))
    if len(text) > _CELL_CHARACTERS:
        return f"{text[:_CELL_CHARACTERS]}… [{len(text):,} characters; substr() reads on]"
    return text
