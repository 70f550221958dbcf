"""Writes the tables as `TABLE/day=YYYY-MM-DD/SESSION.parquet`.

A file's name says whose rows it holds. So writing a session again replaces its rows, and the
folders of several machines merge by copying.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from replay.export.team.activity import Activity
from replay.export.team.lineage import user_and_host
from replay.export.team.tables import TABLES, Row, columns, rows
from store.atomic import write_atomically
from store.errors import TroupeError

if TYPE_CHECKING:
    import duckdb

_NO_DAY = "1970-01-01"
_NO_EXTRA = (
    "Parquet needs troupe's `parquet` extra. In troupe's source folder, install it with "
    "`uv tool install --force '.[local,parquet]'` or `pipx install --force '.[local,parquet]'`."
)


class _Exported(NamedTuple):
    head: str | None
    with_content: bool
    problem: str | None


class Tables:
    def __init__(
        self, folder: Path, with_content: bool, engine: "duckdb.DuckDBPyConnection", scratch: Path
    ) -> None:
        self._folder, self._with_content = folder, with_content
        self._engine = engine
        self._scratch = scratch
        """DuckDB is given this path alone, as it would read the user's as a pattern or a URL."""
        exported = sorted(folder.glob("sessions/day=*/*.parquet"))
        self._exported = {path.stem: path for path in exported}
        self._kept_content = False
        self.unchanged = 0
        for table in TABLES:  # An engine refuses a table that has no file.
            if not (empty := self._path(table, _NO_DAY, "no-rows")).exists():
                self._write(table, empty, [])

    def add(self, activity: Activity) -> None:
        name = _file_name(activity.id)
        former = self._exported.pop(name, None)
        earlier = self._read(former) if former else None
        if earlier and earlier.head and earlier.head not in activity.heads:
            if activity.source.id == activity.id:
                activity.problem = (
                    f"{activity.problem or 'its log lacks the head that was exported before'}; "
                    "the earlier export of it was kept"
                )
            self._kept_content |= earlier.with_content
            self.unchanged += 1
        elif earlier == (activity.head, self._with_content, None):
            self.unchanged += 1
        else:
            if former and earlier and self._with_content and not earlier.with_content:
                # Should this run stop midway, the old row must not say that there is no content.
                self._write("sessions", former, [])
            # The session's own row goes last, since it says that the others are in place.
            for table in reversed(TABLES):
                paths = list(self._write_days(table, activity, name))
            if former and former not in paths:
                self._write("sessions", former, [])  # Unlike a removal, this survives a merge.

    def holds_content(self) -> bool:
        """Whether a session that this run did not write again came with its content."""
        others = map(self._read, self._exported.values())
        return self._kept_content or any(row and row.with_content for row in others)

    def _read(self, path: Path) -> _Exported | None:
        import duckdb

        self._scratch.write_bytes(path.read_bytes())
        with suppress(duckdb.Error):  # A damaged file is written again.
            query = "SELECT head, with_content, problem FROM read_parquet(?)"
            if row := self._engine.execute(query, [str(self._scratch)]).fetchone():
                return _Exported(*row)
        return None

    def _write_days(self, table: str, activity: Activity, name: str) -> Iterator[Path]:
        user, host = user_and_host(activity)
        days: dict[str, list[Row]] = {}
        for row in rows(table, activity, self._with_content):
            for column in ("time", "ended"):
                if isinstance(time := row.get(column), float | int):
                    row[column] = datetime.fromtimestamp(time, UTC).isoformat()
            day = str(row["time"] or _NO_DAY)[:10]
            days.setdefault(day, []).append(
                row | {"session": activity.id, "user": user, "host": host}
            )
        for day, of_day in days.items():
            self._write(table, path := self._path(table, day, name), of_day)
            yield path

    def _path(self, table: str, day: str, name: str) -> Path:
        return self._folder / table / f"day={day}" / f"{name}.parquet"

    def _write(self, table: str, path: Path, of_day: list[Row]) -> None:
        shape = msgspec.json.encode([columns(table)]).decode()
        self._engine.execute(
            f"COPY (SELECT unnest(from_json($rows, '{shape}'), recursive := true)) "
            "TO $path (FORMAT parquet, COMPRESSION zstd)",
            {"rows": msgspec.json.encode(of_day).decode(), "path": str(self._scratch)},
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, self._scratch.read_bytes(), mode=0o600)


@contextmanager
def open_tables(folder: Path, with_content: bool) -> Iterator[Tables]:
    try:
        import duckdb
    except ImportError:
        raise TroupeError(_NO_EXTRA) from None
    with TemporaryDirectory(prefix="troupe-export-") as scratch:
        config: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": scratch,
            "threads": 1,
        }
        try:
            with duckdb.connect(config=config) as engine:
                engine.execute("SET enable_progress_bar = false")
                yield Tables(folder, with_content, engine, Path(scratch, "table.parquet"))
        except duckdb.Error as error:
            raise TroupeError(f"DuckDB could not write a table: {error}") from None


def _file_name(session: str) -> str:
    """A bundle can give its session any id, and that must not choose where a file goes."""
    is_plain = re.fullmatch(r"[0-9a-z]{1,40}", session)
    return session if is_plain else sha256(session.encode()).hexdigest()
