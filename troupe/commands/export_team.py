"""`troupe export --format parquet` and `--format otlp`, for one session or for all."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from events.units import counted
from replay.export.team.activity import Activity
from replay.export.team.lineage import Lineage, forks_first
from replay.export.team.parquet import open_tables
from replay.export.team.spans import batches
from store.atomic import replacing
from store.checkpoints.report import some_of
from store.errors import TroupeError, UsageError, explain
from store.readable.text import safe_line
from store.sessions import Session
from troupe.commands.common import home, sessions_to_audit
from troupe.commands.progress import progress


def run(arguments: Namespace) -> int:
    output = None if arguments.output in (None, "-") else Path(arguments.output)
    if arguments.format == "parquet" and not output:
        raise UsageError("Parquet needs a folder, as in: -o tables")
    if arguments.to is not None and arguments.output:
        raise UsageError("Give -o FILE or --to URL, not both.")
    if not (sessions := sessions_to_audit(arguments)):
        raise TroupeError(f"There is no session in {home().root}, so nothing was exported.")
    export = _Export(sessions, arguments.with_content)
    try:
        if output and arguments.format == "parquet":
            export.to_tables(output)
        elif arguments.to is not None:
            export.to_collector(arguments.to)
        else:
            export.to_file(output)
    except BrokenPipeError:
        raise
    except OSError as error:
        place = output or "standard output"
        raise TroupeError(f"The export to {place} stopped: {explain(error)}.") from None
    finally:
        for line in (*export.notes, *export.problems):
            print(safe_line(line), file=sys.stderr)
    return int(bool(export.problems))


class _Export:
    def __init__(self, sessions: list[Session], with_content: bool) -> None:
        self._sessions, self._with_content = sessions, with_content
        self.notes: list[str] = []
        self.problems: list[str] = []

    def to_tables(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file, and Parquet needs a folder. Give another -o.")
        with open_tables(folder, self._with_content) as tables:
            what = self._each(tables.add)
            unchanged = f"; {counted(tables.unchanged, 'session')} had nothing new"
            self.notes.insert(
                0, f"Exported {what} to {folder}{unchanged * bool(tables.unchanged)}."
            )
            if not self._with_content and tables.holds_content():
                self.notes.append(f"Warning: {folder} still holds content from an earlier export.")

    def to_collector(self, url: str) -> None:
        from replay.export.team.collector import Collector

        collector = Collector(url, os.environ)
        self.notes.insert(0, f"Posted {self._each_batch(collector.post)} to {collector.shown}.")

    def to_file(self, path: Path | None) -> None:
        logs = (session.log for session in self._sessions if session.log.exists())
        if path and path.exists() and (not path.is_file() or any(map(path.samefile, logs))):
            raise UsageError(f"{path} is a session itself, or not a plain file. Give another -o.")
        opened = replacing(path.resolve(), mode=0o600) if path else nullcontext(sys.stdout.buffer)
        with opened as file:
            what = self._each_batch(lambda batch: file.writelines((batch, b"\n")))
        if path:
            self.notes.insert(0, f"Exported {what} to {path}.")

    def _each_batch(self, send: Callable[[bytes], None]) -> str:
        def add(activity: Activity) -> None:
            for batch in batches(activity, self._with_content):
                send(batch)

        return self._each(add)

    def _each(self, add: Callable[[Activity], None]) -> str:
        """Returns what was exported, in words."""
        lineage, sessions, requests = Lineage(), 0, 0
        with progress("Exporting sessions") as shown:
            for activity in lineage.activities(shown.over(forks_first(self._sessions))):
                add(activity)
                sessions, requests = sessions + 1, requests + len(activity.exchanges)
                if activity.problem:
                    self.problems.append(f"Not exported in full: {activity.id}: {activity.problem}")
        if lineage.imported:
            self.notes.append(
                f"Left out what was imported from bundles of {some_of(sorted(lineage.imported))}. "
                "Export those sessions where they ran, or export their bundles."
            )
        content = "with content" if self._with_content else "no content"
        return f"{counted(sessions, 'session')} ({counted(requests, 'request')}, {content})"
