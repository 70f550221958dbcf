"""What would have been sent under another harness, or with other settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from events.base import Event, Record
from events.harness import HarnessEntry, HarnessLoaded
from events.requests import Piece, RequestPrepared
from events.settings import SettingChanged, SettingsLoaded, apply_setting
from harness.loader import lay_over
from replay.check import Divergence, numbering, replay_engine
from replay.effects import Effects, first_difference
from store.errors import UsageError
from store.pieces import PieceStore
from store.sessions import Session


@dataclass
class Supposition:
    """Rewrites the observations that brought the harness and the settings into the log."""

    harness: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    _laid: dict[str, HarnessEntry] | None = field(default=None, init=False)

    def rewrite(self, record: Record) -> Record:
        return record._replace(event=self._rewritten(record.event))

    def _rewritten(self, event: Event) -> Event:
        match event:
            case HarnessLoaded() if self.harness:
                entries = {entry.name: entry for entry in event.entries}
                laid = self._overlay(self.harness, entries)
                removed = tuple(name for name in event.removed if name not in laid)
                return HarnessLoaded(tuple((entries | laid).values()), removed)
            case SettingsLoaded():
                settings = event.settings
                for name, value in self.settings.items():
                    settings = apply_setting(settings, SettingChanged(name, value))
                return replace(event, settings=settings)
        return event

    def _overlay(self, folder: Path, recorded: dict[str, HarnessEntry]) -> dict[str, HarnessEntry]:
        """The entries that the folder changes, laid over the first recorded harness."""
        if self._laid is None:
            entries, problems = lay_over(recorded, folder)
            self._laid = {
                name: entry for name, entry in entries.items() if entry is not recorded.get(name)
            }
            if problems or not self._laid:
                raise UsageError(" ".join(problems) or f"{folder} holds no harness file (*.yaml).")
        return self._laid


@dataclass(frozen=True)
class ChangedRequest:
    recorded: RequestPrepared
    before: list[Piece]
    after: list[Piece]


def what_if(
    session: Session, supposition: Supposition, request: int | None = None
) -> ChangedRequest | Divergence | None:
    """The first request that changes, or the decision that leads elsewhere before any does.

    Given a request, that one is rebuilt from the recorded state, whatever would have come before.
    """
    engine, store = replay_engine(session), PieceStore()
    # `Effects` must see every batch, and it does not when one request is rebuilt alone.
    compare = Effects().compare if request is None else first_difference
    for batch in session.reader().batches():
        recorded = list(_requests(batch))
        if request is not None and all(each.request != request for each in recorded):
            engine.restore([supposition.rewrite(record) for record in batch])
        else:
            observation = supposition.rewrite(batch[0])
            again = engine.observe(observation, numbering(batch))
            difference = compare(batch, again)
            divergence = difference and Divergence(*difference)
            if divergence or request is not None:
                return _compare(recorded, list(_requests(again)), store, request) or divergence
        for each in recorded:
            store.add(each)
    if request is not None:
        raise UsageError(f"There is no request {request}. `troupe audit` lists them.")
    return None


def _requests(batch: list[Record]) -> Iterator[RequestPrepared]:
    return (record.event for record in batch if isinstance(record.event, RequestPrepared))


def _compare(
    recorded: list[RequestPrepared],
    rebuilt: list[RequestPrepared],
    store: PieceStore,
    request: int | None,
) -> ChangedRequest | None:
    for old, new in zip(recorded, rebuilt, strict=False):
        if old.purpose != new.purpose:
            break
        before, after = store.resolve(old), store.resolve(new)
        if old.request == request or (request is None and before != after):
            return ChangedRequest(old, before, after)
        store.add(old)
    return None
