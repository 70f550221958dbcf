"""The state of the real views and actors at any event, built without deciding anything.

Actors cannot go back, so snapshots are kept on the way forward: a bounded number spread over the
log, and a few close to where the user has lately been.
"""

import pickle
from collections.abc import Sequence
from io import BytesIO

from actors.base import Views
from actors.cast import CAST
from events.base import Record
from events.runtime.engine import Engine, describe
from events.runtime.routing import Decider, Listener
from events.session import ActorFailed
from replay.debugger.values import is_frozen, is_state

_NEAR_EVENTS = 100
_SPREAD_SNAPSHOTS = 32
_NEAR_SNAPSHOTS = 8


class _Snapshot:
    """A deep copy that shares whatever cannot change, which is nearly all of the bytes."""

    def __init__(self, engine: Engine[Decider]) -> None:
        engine.roster.routes.clear()  # Their bound methods would be shared, and not copied.
        shared: list[object] = []
        is_copied: dict[type, bool] = {}

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                if (kind := type(value)) not in is_copied:
                    is_copied[kind] = is_state(value) and not is_frozen(value)
                if is_copied[kind]:
                    return None
                shared.append(value)
                return len(shared) - 1

        file = BytesIO()
        Pickler(file).dump(engine)
        self._data, self._shared = file.getvalue(), shared

    def engine(self) -> Engine[Decider]:
        shared = self._shared

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, index: int) -> object:
                return shared[index]

        engine: Engine[Decider] = Unpickler(BytesIO(self._data)).load()
        return engine


class Timeline:
    def __init__(self, records: Sequence[Record]) -> None:
        self.failures: dict[tuple[str, int], str] = {
            (event.failed, event.on): event.error
            for event in (record.event for record in records)
            if isinstance(event, ActorFailed) and event.stage == "apply"
        }
        """The error of each actor or view that could not apply an event, by its name and `seq`."""
        self._records = records
        self._engine: Engine[Decider] = Engine(CAST, Views, list)
        for name, seq in self.failures:
            self._engine.skipped[seq].add(name)
        self._seq = 0
        self._spread_events = max(len(records) // _SPREAD_SNAPSHOTS, 5 * _NEAR_EVENTS)
        self._spread = {0: _Snapshot(self._engine)}
        self._near: dict[int, _Snapshot] = {}

    def after(self, seq: int, agent: int = 0) -> dict[str, Listener]:
        """The views and actors by name, until the next call. A sub-agent's own are `name#N`."""
        snapshots = self._spread | self._near
        start = max(taken for taken in snapshots if taken <= seq)
        if not start <= self._seq <= seq:
            self._engine, self._seq = snapshots[start].engine(), start
        for record in self._records[self._seq : seq]:
            self._apply(record)
            if record.seq in snapshots:
                continue
            if record.seq % self._spread_events == 0:
                self._spread[record.seq] = _Snapshot(self._engine)
            elif record.seq % _NEAR_EVENTS == 0 and seq - record.seq < 2 * _NEAR_EVENTS:
                self._near[record.seq] = _Snapshot(self._engine)
                if len(self._near) > _NEAR_SNAPSHOTS:
                    del self._near[next(iter(self._near))]
        main, own = self._engine.roster.listeners(), self._engine.roster.listeners(agent)
        labelled = (
            (each.name if each in main else f"{each.name}#{agent}", each) for each in main + own
        )
        return {label: each for label, each in labelled if each.name}

    def _apply(self, record: Record) -> None:
        self._seq = record.seq
        # A debugger is needed most when an actor is broken, so a failure does not stop it.
        for name, error in self._engine.apply(record).items():
            self.failures[name, record.seq] = describe(error)
