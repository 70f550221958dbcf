"""The page of `inspect --all`: the report of `audit --all`, which leads into each session."""

import threading
from collections.abc import Callable, Mapping

from msgspec.structs import asdict

from replay.audit.corpus import Corpus
from replay.audit.period import Period
from replay.audit.report.coverage import Sessions
from replay.audit.report.files import UNTRACED, find_files
from replay.audit.report.secrets import UNSCANNED, find_sent_secrets
from replay.audit.report.totals import SessionTotals, build_report
from replay.inspector.document import report_page
from replay.inspector.live import LiveSession
from replay.inspector.server import Reply
from store.errors import TroupeError


class CorpusPages:
    def __init__(
        self,
        corpus: Corpus,
        period: Period,
        environment: Mapping[str, str],
        with_progress: Callable[[Corpus], Sessions],
    ) -> None:
        """Reads every session. The report is of this moment; a session's own page is live."""
        self._corpus, self._period, self._environment = corpus, period, environment
        self._shares: list[SessionTotals] = []
        self._opened: dict[int, LiveSession] = {}
        self._lock = threading.Lock()
        report = build_report(with_progress(corpus), period, self._shares.append)
        listed = (
            (number, share)
            for number, share in enumerate(self._shares)
            if share.totals.requests or share.problem
        )
        self._data = {
            "period": period.describe(),
            "read": report.coverage.sessions,
            "unread": report.coverage.unread,
            "total": report.total,
            "by": {grouping: list(rows.items()) for grouping, rows in report.by.items()},
            "reached": report.reached.in_order(),
            "unconfined": report.reached.unconfined_commands,
            "sessions": [_row(number, share) for number, share in listed],
        }

    def answer(self, path: str) -> Reply | None:
        match path.split("/", 2):
            case [""]:
                return Reply(b"".join(report_page(self._data)), "text/html")
            # These two read all the content, so they wait until they are asked for.
            case ["files"]:
                files = find_files(self._corpus, self._period)
                return Reply.of((files.files, files.coverage.unread, UNTRACED))
            case ["secrets"]:
                found = find_sent_secrets(self._corpus, self._environment, self._period)
                return Reply.of((found.secrets, found.coverage.unread, UNSCANNED))
            # Two bundles can have one id, so a session is named by its place in the report.
            case ["session", number, rest] if number.isdecimal() and len(number) < 10:
                if int(number) < len(self._shares):
                    return self._session(int(number)).answer(rest)
        return None

    def _session(self, number: int) -> LiveSession:
        with self._lock:
            if number not in self._opened:
                session = self._shares[number].session
                self._opened[number] = LiveSession(session, self._environment, has_report=True)
            return self._opened[number]


def _row(number: int, share: SessionTotals) -> dict[str, object]:
    try:
        prompt = share.session.overview().first_prompt
    except (TroupeError, OSError):  # The report names it among the unread.
        prompt = ""
    about = {"id": share.session.id, "folder": share.folder, "time": share.first_time}
    return {"number": number, "prompt": prompt[:100], **about, **asdict(share.totals)}
