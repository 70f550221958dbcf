"""One session's live page: the page itself, the log's updates by long poll, and its questions."""

import re
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

import msgspec

from replay.inspector.actions import patch_text
from replay.inspector.answers import compare, search
from replay.inspector.document import session_page
from replay.inspector.feed import Feed, Update
from replay.inspector.server import POLL_TIMEOUT_S, Reply
from store.config.secrets import Secrets
from store.errors import TroupeError, explain
from store.log import is_being_written
from store.sessions import BundledSession, Session

_FOLLOW_INTERVAL_S = 0.1
_NUMBER = "([0-9]{1,9})"


class LiveSession:
    def __init__(
        self, session: Session, environment: Mapping[str, str], *, has_report: bool = False
    ) -> None:
        """Raises if the log cannot be read. `environment` has secrets to mask in diffs of files."""
        self._session, self._environment, self._has_report = session, environment, has_report
        self._feed = Feed(session, is_live=True)
        self._lock = threading.Lock()
        """Each request of the page has a thread of its own."""
        self._updates: list[bytes] = []
        self._state = (False, "")
        """Whether the session runs, and its problem, as the page last heard them."""
        # A bundle never grows, and to find its end is to unpack it all again.
        self._may_grow = not isinstance(session, BundledSession)
        self._add(self._read())

    def answer(self, path: str) -> Reply | None:
        if not path:
            updates = self._updates_after(0)
            page = session_page(updates, is_live=True, has_report=self._has_report)
            return Reply(b"".join(page), "text/html")
        if asked := re.fullmatch(rf"updates\?after={_NUMBER}", path):
            return Reply(b"[%b]" % b",".join(self._updates_after(int(asked[1]))))
        if asked := re.fullmatch(f"patch/{_NUMBER}", path):
            return Reply.of(self._patch(int(asked[1])))
        with self._lock:
            if asked := re.fullmatch(f"prose/{_NUMBER}", path):
                return Reply.of(self._feed.deferred_prose(int(asked[1])))
            if asked := re.fullmatch(f"diff/{_NUMBER}/{_NUMBER}", path):
                first, second = sorted(map(int, asked.groups()))
                return Reply.of(compare(self._feed.requests, first, second))
            if asked := re.fullmatch(rf"search\?from={_NUMBER}&q=(.+)", path):
                return Reply.of(search(self._feed.requests, unquote(asked[2]), int(asked[1])))
        return None

    def _patch(self, seq: int) -> str:
        with self._lock:
            taken, folder = self._feed.actions.checkpoint(seq)
        is_here = folder and not isinstance(self._session, BundledSession)
        secrets = Secrets(self._environment, detects=True, folder=Path(folder) if is_here else None)
        return patch_text(self._session, taken, secrets)

    def _updates_after(self, count: int) -> list[bytes]:
        deadline = time.monotonic() + POLL_TIMEOUT_S
        while True:
            with self._lock:
                self._follow()
                if len(self._updates) > count or time.monotonic() > deadline:
                    return self._updates[count:]
            time.sleep(_FOLLOW_INTERVAL_S)

    def _follow(self) -> None:
        try:
            if self._may_grow:
                self._add(self._read())
        except (TroupeError, OSError) as error:
            self._may_grow = False
            self._add(Update(self._session.id, problem=explain(error)))

    def _read(self) -> Update:
        # Asked first, so that a page is never told of the end before it has the last event.
        is_running = is_being_written(self._session.log)
        update = self._feed.read()
        update.is_running = is_running
        return update

    def _add(self, update: Update) -> None:
        state = update.is_running, update.problem
        if update.events or state != self._state or not self._updates:
            self._state = state
            self._updates.append(msgspec.json.encode(update))
